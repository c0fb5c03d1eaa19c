//! Whether giving up old units could make room for the target, as promise 6 asks.
//!
//! The planner gives them up once a unit of the target is [`Health::NoRoomOverdue`]. Where that
//! cannot help, the unit stays [`Health::NoRoom`] however long it waits.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tidegate_api::{Count, memory::RolloutMemory};
use tidegate_planner::{
    Action, Blocker, GiveBack, Goal, Health, Lifecycle, Memory, Plan, Promotion, Remedy, Unit,
    Verdict, Wait, plan_with,
};

use super::{Planning, volumes};
use crate::model::{history::Content, pod::Trouble, scheduling::Unscheduled};

/// Pods are tried again within 16 s of room being made. Groups that then share that room, so that
/// none is whole, begin to be placed one at a time after 30 s.
const SHORTEST_SECOND_WAIT: Duration = Duration::from_secs(50);

#[derive(Default)]
pub(super) struct Room {
    has_crashed: bool,
    /// The units that have waited for long enough, and that no old unit can make room for.
    blocked: BTreeMap<usize, Remedy>,
    awaited_volumes: BTreeMap<usize, Trouble>,
    /// The units that have had no room for the whole wait, whatever could be done about it.
    overdue: BTreeSet<usize>,
}

impl Room {
    /// Corrects the health of the `units`.
    pub fn judge<C: Content>(
        planning: &Planning<C>,
        goal: &Goal,
        memory: &Memory,
        units: &mut [Unit],
    ) -> Self {
        let mut room =
            Self { has_crashed: has_crashed(planning, memory, units), ..Self::default() };
        let waits = volumes::waits(planning.pods, planning.single_node_claims);
        for wait in &waits {
            let health = planning.timing.health(None, Some(wait.pod.meta.created));
            units[wait.pod.unit].health = units[wait.pod.unit].health.min(health);
            room.awaited_volumes.insert(wait.pod.unit, wait.trouble());
        }
        room.overdue =
            (0..units.len()).filter(|&at| units[at].health == Health::NoRoomOverdue).collect();
        let is_overdue =
            |unit: &Unit| (unit.revision, unit.health) == (goal.target, Health::NoRoomOverdue);
        if !units.iter().any(is_overdue) {
            return room;
        }

        let mismatched = planning.pods.iter().filter(|pod| {
            pod.state.unscheduled == Some(Unscheduled::Mismatched) && is_overdue(&units[pod.unit])
        });
        room.blocked.extend(mismatched.map(|pod| (pod.unit, Remedy::AddRoom)));
        if !waits.is_empty() {
            let (after_the_wait, _) =
                plan_with(goal, Promotion::Allowed, memory, give_back(planning), units);
            for wait in waits.iter().filter(|wait| is_overdue(&units[wait.pod.unit])) {
                let holders = BTreeSet::from_iter(wait.holders.iter().map(|pod| pod.unit));
                let remedy = remedy_if_held(&holders, &after_the_wait, units);
                room.blocked.extend(remedy.map(|remedy| (wait.pod.unit, remedy)));
            }
        }

        let is_proven = units
            .iter()
            .any(|unit| (unit.revision, unit.health) == (goal.target, Health::Available));
        for (position, unit) in units.iter_mut().enumerate().filter(|(_, unit)| is_overdue(unit)) {
            if room.blocked.contains_key(&position) || room.has_crashed && !is_proven {
                unit.health = Health::NoRoom;
            }
        }
        room
    }

    /// The planner would wait for ever for a unit that is never overdue.
    pub fn verdict(&self, plan: &Plan) -> Verdict {
        match plan.verdict {
            Verdict::Waiting(Wait::NoRoom { unit })
                if plan.memory.rollout.is_some()
                    && let Some(&remedy) = self.blocked.get(&unit) =>
            {
                Verdict::Blocked(Blocker::NoRoom { unit, remedy })
            }
            verdict => verdict,
        }
    }

    pub fn has_waited(&self, unit: usize) -> bool {
        self.overdue.contains(&unit)
    }

    /// What the unit's own pods do not tell.
    pub fn trouble(&self, unit: usize) -> Option<Trouble> {
        self.awaited_volumes.get(&unit).cloned()
    }

    pub fn remember<C: Content>(
        &self,
        planning: &Planning<C>,
        give_back: GiveBack,
        to: &mut RolloutMemory,
    ) {
        let clock = planning.timing.clock;
        to.crashed_revision = self.has_crashed.then(|| planning.history.target().hash.clone());
        match give_back {
            GiveBack::Waiting => {
                let since = planning.memory.room_made_time.clone().unwrap_or_else(|| clock.time());
                clock.has_passed(second_wait(planning), since.0);
                to.room_made_time = Some(since);
            }
            GiveBack::Done { unavailable } => {
                to.unavailable_given_back = Some(Count::new(unavailable));
            }
            _ => {}
        }
    }
}

/// The planner's [`GiveBack`], from the status.
pub(super) fn give_back<C>(planning: &Planning<C>) -> GiveBack {
    let has_passed = |since| planning.timing.clock.has_passed(second_wait(planning), since);
    match (planning.memory.unavailable_given_back, &planning.memory.room_made_time) {
        (Some(given_back), _) => GiveBack::Done { unavailable: given_back.get() },
        (None, Some(since)) if has_passed(since.0) && !planning.is_regrouping => GiveBack::WaitOver,
        (None, Some(_)) => GiveBack::Waiting,
        (None, None) => GiveBack::NotDue,
    }
}

fn second_wait<C>(planning: &Planning<C>) -> Duration {
    planning.timing.wait_for_room().max(SHORTEST_SECOND_WAIT)
}

/// A release that crashes had room. If its next pods have none, Kueue has most likely evicted it.
fn has_crashed<C: Content>(planning: &Planning<C>, memory: &Memory, units: &[Unit]) -> bool {
    let Planning { history, pods, .. } = planning;
    let earlier = planning.memory.crashed_revision.as_deref();
    let target = history.target_id();
    memory.stable.is_some_and(|stable| stable != target)
        && (earlier.is_some_and(|hash| history.is_target(hash))
            || pods.iter().any(|pod| pod.has_crashed && units[pod.unit].revision == target))
}

/// `None` if the plan frees the volume that these units hold.
fn remedy_if_held(holders: &BTreeSet<usize>, plan: &Plan, units: &[Unit]) -> Option<Remedy> {
    let removed = BTreeSet::from_iter(plan.actions.iter().filter_map(|action| match *action {
        Action::Remove { unit, .. } => Some(unit),
        _ => None,
    }));
    let goes = |unit: &usize| {
        removed.contains(unit)
            || matches!(
                units[*unit].lifecycle,
                Lifecycle::Terminating | Lifecycle::HeldForRemoval { .. }
            )
    };
    let serving = units.iter().filter(|unit| unit.is_serving()).count();
    match plan.verdict {
        _ if holders.iter().all(goes) => None,
        // The remedy makes one unit go, which is sure to be the holder only if there is no other.
        Verdict::Blocked(Blocker::NoRoom { remedy, .. }) if serving == 1 => Some(remedy),
        _ => Some(Remedy::AddRoom),
    }
}
