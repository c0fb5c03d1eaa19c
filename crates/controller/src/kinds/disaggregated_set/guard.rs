//! A guarded release, of which each step is a share of every role.

use serde_json::{Value, json};
use tidegate_api::{
    disaggregated_set::{DisaggregatedSetSpec, Role},
    united_deployment::ChildKind,
};
use tidegate_planner::{
    Amount, Health, Unit,
    roles::{self, Goal, Share},
};

use super::{Pass, child::Children, revision::Revisions, slices::Slot};
use crate::model::guard::{Course, Guarded, Images, Member, Subject, templates_in_use};

/// The spec with the stable revision's roles, at the sizes and budgets that they have now.
pub fn rolled_back(
    pass: &Pass,
    revisions: &Revisions,
    children: &Children,
) -> Option<DisaggregatedSetSpec> {
    let stable = revisions.stable_hash().filter(|_| pass.guard.rolls_back())?;
    let mut spec = pass.spec.clone();
    spec.roles = revisions.roles(stable).into();
    for role in &mut spec.roles {
        if let Some(now) = pass.spec.roles.iter().find(|now| now.name == role.name) {
            (role.scaling, role.spec.replicas) = (now.scaling, now.spec.replicas);
            role.spec.rollout_strategy = now.spec.rollout_strategy;
        } else {
            // The revision has the size that it was first stored with, and its children the last.
            let own = children
                .iter()
                .filter(|(name, _)| (name.revision, name.role) == (stable, &role.name));
            let last = own.filter_map(|(_, child)| child.initial_replicas()).max();
            (role.scaling, role.spec.replicas) = (None, last.unwrap_or(role.spec.replicas));
        }
    }
    Some(spec).filter(|spec| !spec.roles.is_empty())
}

/// `revisions` are those of the spec as it is stored. Limits the `goal` to what the guard allows.
pub fn judge(pass: &Pass, revisions: &Revisions, goal: &mut Goal, slices: &[Vec<Slot>]) -> Guarded {
    let guarded = pass.guard.judge(|| subject(pass, revisions, goal, slices));
    goal.promotion = guarded.course.promotion();
    goal.step = match guarded.course {
        Course::UpTo(step) => Some(step),
        Course::Paused => Some(Amount::Count(0)),
        Course::Unguarded | Course::RollBack => None,
    };
    guarded
}

fn subject<'a>(
    pass: &'a Pass,
    revisions: &'a Revisions,
    goal: &'a Goal,
    slices: &'a [Vec<Slot>],
) -> Subject<'a> {
    let (revision, stable, count) =
        (revisions.target(), revisions.stable_hash(), pass.spec.slices.get());
    let up_to = |step| {
        let mut goal = goal.clone();
        goal.step = Some(step);
        goal
    };
    let images = move |step| {
        let reached =
            up_to(step).shares(count).iter().filter(|share| !Share::is_empty(share)).count();
        let old = Vec::from_iter(
            stable.into_iter().flat_map(|it| revisions.roles(it)).flat_map(templates),
        );
        let of_role = |role: &Role| {
            let slots = slices.iter().take(reached).flatten();
            // A new group may land in the place of any old one.
            let outdated =
                slots.filter(|it| it.name.role == role.name && it.name.revision != revision);
            let pods = outdated.flat_map(|slot| slot.members.iter().flatten());
            Images::between(&old, &templates(role), pods.map(|pod| &pod.state))
        };
        pass.spec.roles.iter().flat_map(of_role).collect()
    };
    let is_held_up = |slot: &Slot| {
        let lacks_room = slot.seen.groups.iter().any(|group| group.health <= Health::NoRoom);
        slot.is_draining() || slot.name.revision == revision && lacks_room
    };
    Subject {
        revision,
        stable,
        can_roll_back: stable.is_some(),
        replicas: up_to(Amount::Percent(100)).step_size(count),
        rolls: true,
        is_paused: false,
        is_held_up: slices.iter().flatten().any(is_held_up),
        members: slices.iter().flat_map(|slots| members(goal, slots)).collect(),
        size: Box::new(move |step| up_to(step).step_size(count)),
        images: Box::new(images),
    }
}

fn templates(role: &Role) -> Vec<Value> {
    templates_in_use(ChildKind::LeaderWorkerSet, &json!(role.spec))
}

/// A group serves only while its revision is whole in its slice.
fn members<'a>(goal: &Goal, slots: &'a [Slot]) -> Vec<Member<'a>> {
    let usable = roles::usable(goal, &Vec::from_iter(slots.iter().map(|slot| slot.seen.clone())));
    let members = slots.iter().zip(usable).flat_map(|(slot, usable)| {
        slot.groups.iter().zip(&slot.members).map(move |(group, pods)| {
            let serves = usable > 0 && Unit::is_serving(group);
            Member {
                revision: slot.name.revision,
                serving_since: pods
                    .iter()
                    .filter_map(|pod| pod.state.ready_since)
                    .max()
                    .filter(|_| serves),
                counts: serves,
                pods: pods.iter().map(|pod| (&pod.meta, &pod.state)).collect(),
            }
        })
    });
    members.collect()
}
