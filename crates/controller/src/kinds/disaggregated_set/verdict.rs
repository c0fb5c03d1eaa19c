//! Says how things stand, down to the role and the pod that the rest waits for.

use std::time::Duration;

use tidegate_api::{
    disaggregated_set::{RolesMemory, Room},
    reason::Reason,
    status::Verdict,
};
use tidegate_planner::{Unit, roles};

use super::{Pass, slices::Slot};
use crate::children::holdup::Holdup;

/// The scheduler needs a moment to give away the room that was made.
const BLOCKED_AFTER: Duration = Duration::from_secs(10);

/// `memory` is that of this pass.
pub fn verdict(
    pass: &Pass,
    goal: &roles::Goal,
    planned: roles::Verdict,
    memory: &RolesMemory,
    slots: &[Slot],
) -> Holdup {
    let progressing = |message| Holdup::new(Verdict::Progressing, Reason::Progressing, message);
    let is_behind = |slot: &Slot| match slot.child.filter(|_| slot.is_filled()) {
        Some(child) => !child.is_observed || slot.seen.revision != goal.target,
        None => slot.seen.revision == goal.target,
    };
    match (planned, first_holdup(pass, goal, slots)) {
        (_, Some(holdup @ Holdup { reason: Reason::Draining | Reason::DrainBlocked, .. })) => {
            holdup
        }
        (roles::Verdict::Progressing, _) => progressing("scaling the roles"),
        (roles::Verdict::Done, _) if !slots.iter().any(is_behind) => Holdup::new(
            Verdict::Done,
            Reason::Complete,
            "every role is ready, and none is outdated",
        ),
        (roles::Verdict::NoRoom, Some(Holdup { reason: Reason::NoRoom, message, .. }))
            if is_blocked(pass, memory) =>
        {
            let message = format!("{}. {message}", remedy(pass, goal, memory));
            Holdup::new(Verdict::Blocked, Reason::NoRoom, message)
        }
        (_, Some(holdup)) => holdup,
        (_, None) => progressing("its children are at work"),
    }
}

fn is_blocked(pass: &Pass, memory: &RolesMemory) -> bool {
    let since = memory.room_made_time.as_ref();
    memory.room == Room::GivenBack
        || since.is_some_and(|at| pass.clock.has_passed(BLOCKED_AFTER, at.0))
}

fn remedy(pass: &Pass, goal: &roles::Goal, memory: &RolesMemory) -> String {
    let surges =
        |role: &roles::Role| role.surge > 0 && (role.unavailable == 0 || role.replicas == 1);
    match pass.spec.roles.iter().zip(&goal.roles).find(|(_, role)| surges(role)) {
        Some((role, _)) => format!(
            "{} cannot make way for a new group: add nodes, or give it maxSurge 0 and maxUnavailable 1",
            role.name
        ),
        None if memory.room == Room::GivenBack => {
            "making room did not help, so the old groups are back: add nodes, or ask for less"
                .into()
        }
        None => "the budgets make no more room: add nodes, or raise maxUnavailable".into(),
    }
}

/// The cause that others follow from: a failure before a lack of room, and the target's first.
fn first_holdup(pass: &Pass, goal: &roles::Goal, slots: &[Slot]) -> Option<Holdup> {
    let is_unsettled = |slot: &&Slot| {
        slot.is_draining()
            || (slot.count(Unit::is_serving), slot.groups.len()) != (slot.size, slot.size as usize)
    };
    let held = slots
        .iter()
        .filter(is_unsettled)
        .filter_map(|slot| Some((slot, slot.child?.holdup.as_ref()?)));
    let (slot, Holdup { verdict, reason, message }) = held.min_by_key(|(slot, holdup)| {
        let is_routine = matches!(holdup.reason, Reason::NotReady | Reason::Terminating);
        let is_old = slot.seen.revision != goal.target;
        let is_a_drain = holdup.reason == Reason::Draining;
        (
            holdup.verdict != Verdict::Blocked,
            !is_a_drain,
            is_routine,
            is_old,
            !holdup.reason.is_failure(),
        )
    })?;
    let slice = match pass.spec.slices.get() {
        1 => String::new(),
        _ => format!(" of slice {}", slot.name.slice),
    };
    let age = if slot.seen.revision == goal.target { "" } else { "the old " };
    Some(Holdup::new(*verdict, *reason, format!("{age}{}{slice}: {message}", slot.name.role)))
}
