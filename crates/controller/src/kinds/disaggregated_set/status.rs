//! The counts and conditions of the status, and the figures for metrics.

use tidegate_api::{Count, disaggregated_set::RoleStatus, status::Condition};
use tidegate_planner::{Unit, roles::Goal};

use super::{Pass, slices::Slot};
use crate::model::capacity::{Capacity, UnitState};

/// A group counts as updated if it is of the revision with the hash `spec`.
pub fn role_statuses(pass: &Pass, goal: &Goal, spec: &str, slots: &[Slot]) -> Vec<RoleStatus> {
    let in_all_slices = |count: u32| Count::new(count.saturating_mul(pass.spec.slices.get()));
    let roles = pass.spec.roles.iter().zip(&goal.roles).enumerate();
    let statuses = roles.map(|(position, (role, wanted))| {
        let sum = |figure: &dyn Fn(&Slot) -> u32| {
            Count::new(
                slots.iter().filter(|slot| slot.seen.role == position).map(figure).sum::<u32>(),
            )
        };
        let mut status = RoleStatus::default();
        status.name.clone_from(&role.name);
        status.replicas = sum(&|slot| slot.live_groups());
        status.ready_replicas = sum(&|slot| slot.count(Unit::is_serving));
        status.updated_replicas =
            sum(&|slot| if slot.name.revision == spec { slot.live_groups() } else { 0 });
        status.available_replicas = sum(&|slot| slot.usable);
        status.desired_replicas = in_all_slices(wanted.replicas);
        status.min_available_replicas =
            in_all_slices(wanted.replicas.saturating_sub(wanted.unavailable));
        status
    });
    statuses.collect()
}

pub fn conditions(pass: &Pass, roles: &[RoleStatus]) -> Vec<Condition> {
    let is_ready = roles.iter().all(|role| {
        [role.replicas, role.ready_replicas, role.updated_replicas] == [role.desired_replicas; 3]
    });
    let (reason, message) = match is_ready {
        true => ("AllRolesReady", "every role has all its groups, updated and ready"),
        false => ("RolloutInProgress", "a role has yet to have all its groups, updated and ready"),
    };
    let minimum =
        match roles.iter().find(|role| role.available_replicas < role.min_available_replicas) {
            None => (true, "MinimumReplicasAvailable", "every role has its minimum".into()),
            Some(role) => {
                (false, "MinimumReplicasUnavailable", format!("{} is below its minimum", role.name))
            }
        };
    let mut conditions = pass.status.conditions.clone();
    for condition in [
        Condition::new("Available", is_ready, reason, message),
        Condition::new("Progressing", !is_ready, reason, message),
        Condition::new("MinimumReplicasAvailable", minimum.0, minimum.1, &minimum.2),
    ] {
        condition.set_in(&mut conditions, &pass.clock.time());
    }
    conditions
}

/// Over all roles and slices. A group counts as serving only if it is usable.
pub fn capacity(pass: &Pass, goal: &Goal, slots: &[Slot]) -> Capacity {
    let replicas = goal.roles.iter().map(|role| role.replicas).fold(0, u32::saturating_add);
    let mut capacity = Capacity {
        desired: replicas.saturating_mul(pass.spec.slices.get()),
        floor: Some(goal.floor(pass.spec.slices.get())),
        ..Capacity::default()
    };
    for slot in slots {
        match slot.seen.revision == goal.target {
            true => capacity.updated += slot.usable,
            false => capacity.outdated += slot.count(|_| true),
        }
        for group in &slot.groups {
            let state = match UnitState::of(group) {
                UnitState::Serving if slot.usable == 0 => UnitState::NotReady,
                state => state,
            };
            capacity.add(slot.name.revision, state);
        }
    }
    capacity
}
