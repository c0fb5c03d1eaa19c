//! One DisaggregatedSet's status and steps.

use tidegate_api::{
    disaggregated_set::{DisaggregatedSetStatus, RolesMemory, Room},
    reason::Reason,
    status::{CurrentRollout, RolloutStatus, Verdict},
};
use tidegate_planner::{Revision, roles};

use super::{
    Objects, Pass,
    child::{self, Children},
    desired, drain,
    groups::Groups,
    guard,
    revision::Revisions,
    scaler::Scalers,
    slices::{self, Slot},
    status, verdict, waits, write,
};
use crate::{
    children::holdup::Holdup,
    model::{
        event::Event,
        pass::Decision,
        rollout::{Timing, overrule},
    },
};

pub fn decide(pass: &Pass, objects: &Objects) -> Decision<DisaggregatedSetStatus> {
    let children = child::own(pass.workload, &objects.children);
    let asked_for = Revisions::gather(pass, &objects.revisions, &children);
    let Some(spec) = &guard::rolled_back(pass, &asked_for, &children) else {
        return aim_at(&asked_for, &asked_for, pass, objects, &children);
    };
    let pass = &Pass { spec, ..*pass };
    aim_at(
        &Revisions::gather(pass, &objects.revisions, &children),
        &asked_for,
        pass,
        objects,
        &children,
    )
}

/// The target of `revisions` is the spec in `pass`, and that of `asked_for` is the user's spec.
/// They differ only during a rollback.
fn aim_at(
    revisions: &Revisions,
    asked_for: &Revisions,
    pass: &Pass,
    objects: &Objects,
    children: &Children,
) -> Decision<DisaggregatedSetStatus> {
    let timing = Timing { clock: pass.clock, waits: waits(pass.extensions, pass.options) };
    let (scalers, target) = (Scalers { pass, all: &objects.scalers }, revisions.target());
    let replicas = pass.spec.roles.iter().map(|role| scalers.replicas(role, children, target));
    let mut goal = desired(pass.spec, timing.waits).goal(revisions.target_id(), replicas);

    let mut slices = slices::gather(pass, revisions, children, &Groups::of(&objects.pods), timing);
    let guarded = Some(guard::judge(pass, asked_for, &mut goal, &slices));
    let step = plan(&goal, &recall(pass, revisions, timing), &mut slices);
    slices.iter_mut().for_each(|slots| drain::lend_surge(&goal, slots));
    let (grants, drain_holdup) = drain::decide(pass, &goal, &slices, timing);
    let mut steps =
        Vec::from_iter(slices.iter().flat_map(|slots| write::write_slice(pass, &goal, slots)));
    steps.extend(write::remove_slices(pass, children));
    steps.extend(grants);
    let slots = Vec::from_iter(slices.into_iter().flatten());

    let mut status = DisaggregatedSetStatus::default();
    status.memory = remember(pass, &step, target);
    status.role_statuses = status::role_statuses(pass, &goal, asked_for.target(), &slots);
    status.conditions = status::conditions(pass, &status.role_statuses);
    let stable = step.memory.stable.and_then(|id| revisions.hash(id));
    status.rollout.stable_revision = stable.map(String::from);
    let is_rolling = slots.iter().any(|slot| slot.name.revision != target && slot.is_filled());
    status.rollout.current = is_rolling.then(|| CurrentRollout {
        revision: target.into(),
        wait_expired: status.memory.room != Room::Awaited,
        ..CurrentRollout::default()
    });
    let mut events = Vec::from_iter(rollout_event(&pass.status.rollout, &status.rollout));
    let Holdup { verdict, reason, message } = match scalers.conflict() {
        Some(message) => Holdup::new(Verdict::Blocked, Reason::ScalerConflict, message),
        None => drain_holdup
            .unwrap_or_else(|| verdict::verdict(pass, &goal, step.verdict, &status.memory, &slots)),
    };
    // The refused create of the scaler takes this verdict's place, and so would hide it.
    if reason == Reason::ScalerConflict
        && pass.failures.all().next().is_some()
        && pass.status.rollout.verdict != verdict
    {
        events.push(Event::warning(Reason::ScalerConflict, &message));
    }
    overrule(&mut status.rollout, verdict, reason, message);

    if verdict == Verdict::Done {
        steps.extend(write::remove_stray_pods(pass, objects));
    }
    steps.extend(scalers.upkeep(&status.role_statuses));
    steps.extend(asked_for.upkeep(pass, stable));
    Decision {
        status,
        steps,
        events,
        capacity: Some(status::capacity(pass, &goal, &slots)),
        guarded,
    }
}

/// Gives each slot its size.
fn plan(goal: &roles::Goal, memory: &roles::Memory, slices: &mut [Vec<Slot>]) -> roles::Step {
    let seen = |slots: &Vec<Slot>| Vec::from_iter(slots.iter().map(|slot| slot.seen.clone()));
    let seen = Vec::from_iter(slices.iter().map(seen));
    let step = roles::step(goal, memory, &seen);
    for ((slots, seen), sizes) in slices.iter_mut().zip(&seen).zip(&step.sizes) {
        for ((slot, &size), usable) in slots.iter_mut().zip(sizes).zip(roles::usable(goal, seen)) {
            (slot.size, slot.usable) = (size, usable);
        }
    }
    step
}

fn recall(pass: &Pass, revisions: &Revisions, timing: Timing) -> roles::Memory {
    let RolesMemory { revision, inherited, room, room_made_time, .. } = &pass.status.memory;
    let was_in_vain = || {
        room_made_time
            .as_ref()
            .is_some_and(|at| pass.clock.has_passed(timing.wait_for_room(), at.0))
    };
    let mut memory = roles::Memory::default();
    (memory.stable, memory.is_inherited) = (revisions.stable, *inherited);
    // An earlier target that has no children left need only differ from every other.
    memory.target = revision.as_ref().map(|hash| revisions.id(hash).unwrap_or(Revision(u32::MAX)));
    memory.room = match room {
        Room::Made if !was_in_vain() => roles::Room::Made,
        Room::Made | Room::GivenBack => roles::Room::GivenBack,
        _ => roles::Room::Awaited,
    };
    memory
}

fn remember(pass: &Pass, step: &roles::Step, target: &str) -> RolesMemory {
    let mut memory = RolesMemory::default();
    (memory.revision, memory.inherited) = (Some(target.into()), step.memory.is_inherited);
    memory.room = match step.memory.room {
        roles::Room::Made => Room::Made,
        roles::Room::GivenBack => Room::GivenBack,
        _ => Room::Awaited,
    };
    let since = || pass.status.memory.room_made_time.clone().unwrap_or_else(|| pass.clock.time());
    memory.room_made_time = (step.verdict == roles::Verdict::NoRoom).then(since);
    memory
}

fn rollout_event(old: &RolloutStatus, new: &RolloutStatus) -> Option<Event> {
    match [old, new].map(|status| status.current.as_ref().map(|rollout| &rollout.revision)) {
        [before, Some(now)] if before != Some(now) => {
            Some(Event::normal(Reason::RollingUpdateStarted, format!("rolling to revision {now}")))
        }
        [Some(_), None] => {
            Some(Event::normal(Reason::RollingUpdateCompleted, "no older revision is left"))
        }
        _ => None,
    }
}
