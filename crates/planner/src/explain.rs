//! Says why a plan has no actions.

use crate::census::Census;
use crate::no_room::remedy;
use crate::{Blocker, Health, Hold, Lifecycle, MinReady, Unit, Updates, Verdict, Wait};

/// The verdict on a state in which there is nothing to do. The target's units come first, since
/// they are what a rollout waits for.
pub(crate) fn idle(census: &Census) -> Verdict {
    let target = census.goal.target;
    paused(census)
        .or_else(|| in_motion(census, |unit| unit.revision == target && !unit.is_leaving()))
        .or_else(|| in_motion(census, Unit::is_leaving))
        .or_else(|| awaits_min_ready(census, |unit| !census.counts(unit)))
        .or_else(|| no_room(census))
        .or_else(|| in_motion(census, |_| true))
        .or_else(|| held_by_scale_up_limit(census))
        .or_else(|| pinned(census))
        .unwrap_or(Verdict::Done)
}

fn paused(census: &Census) -> Option<Verdict> {
    (census.is_paused() && has_work_left(census)).then_some(Verdict::Held(Hold::Paused))
}

fn has_work_left(census: &Census) -> bool {
    !census.old.is_empty() || census.new.iter().any(|unit| census.is_spare(unit))
}

fn in_motion(census: &Census, among: impl Fn(&Unit) -> bool) -> Option<Verdict> {
    let candidates = census.units.iter().enumerate().filter(|(_, unit)| among(unit));
    let mut waits = candidates.filter_map(|(unit, state)| match state.lifecycle {
        Lifecycle::Terminating => Some(Wait::Terminating { unit }),
        Lifecycle::HeldForRemoval { .. } | Lifecycle::HeldForUpdate => Some(Wait::Hook { unit }),
        Lifecycle::Updating => Some(Wait::Updating { unit }),
        Lifecycle::Active | Lifecycle::Marked => {
            (state.health == Health::NotReady).then_some(Wait::NotReady { unit })
        }
    });
    waits.next().map(Verdict::Waiting)
}

fn awaits_min_ready(census: &Census, among: impl Fn(&Unit) -> bool) -> Option<Verdict> {
    let young = |unit: &Unit| unit.is_serving() && !unit.is_available() && among(unit);
    let unit = census.units.iter().position(young)?;
    Some(match census.goal.min_ready {
        MinReady::Wait => Verdict::Waiting(Wait::MinReady { unit }),
        MinReady::Hold => Verdict::Held(Hold::MinReady { unit }),
    })
}

fn no_room(census: &Census) -> Option<Verdict> {
    let without_room = census.units.iter().enumerate().filter(|(_, unit)| !unit.has_room());
    let (unit, state) =
        without_room.min_by_key(|(_, unit)| (unit.revision != census.goal.target, unit.health))?;
    Some(if census.wait_expired() && state.health == Health::NoRoomOverdue {
        Verdict::Blocked(Blocker::NoRoom { unit, remedy: remedy(census) })
    } else {
        Verdict::Waiting(Wait::NoRoom { unit })
    })
}

/// With every unit serving, only the scale-up limit can hold back a create.
fn held_by_scale_up_limit(census: &Census) -> Option<Verdict> {
    let unfinished = census.live_count() != census.goal.replicas
        || !census.marked.is_empty()
        || has_work_left(census);
    awaits_min_ready(census, |_| unfinished)
}

fn pinned(census: &Census) -> Option<Verdict> {
    let unit = census.position(census.pinned.first()?);
    Some(match census.goal.updates {
        Updates::OnDelete => Verdict::Held(Hold::OnDelete { unit }),
        Updates::Automatic => Verdict::Blocked(Blocker::NotInPlace { unit }),
    })
}
