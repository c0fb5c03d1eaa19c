//! How far the target may go for now: not at all, as far as a trial, or all the way.

use crate::census::Census;
use crate::{Identity, SurgeFirst, Unit, UpdateMethod, Updates, count};

/// The bounds on old and new units that this plan works towards.
pub(crate) struct Pace {
    pub stage: Stage,
    /// Outdated units beyond this many give way to the target.
    pub most_old: u32,
    /// Below this many outdated units, stable ones are created. Never above `most_old`, so that
    /// none is made only to be removed.
    pub least_old: u32,
    /// How many more units may be put on the target.
    pub allowance: u32,
    /// How many units must still count after a serving one is replaced.
    pub replace_floor: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Paused,
    /// The target is unproven, and gets only enough units to prove itself.
    Trial,
    Rolling,
}

impl Pace {
    pub fn of(census: &Census) -> Self {
        if census.is_paused() {
            Self::paused(census)
        } else if census.proven || census.goal.updates == Updates::OnDelete {
            Self::rolling(census)
        } else {
            Self::trial(census)
        }
    }

    fn paused(census: &Census) -> Self {
        Self {
            stage: Stage::Paused,
            most_old: census.seats(),
            least_old: census.seats().saturating_sub(seated_new(census)),
            allowance: 0,
            replace_floor: census.budget.floor,
        }
    }

    fn trial(census: &Census) -> Self {
        let (goal, budget) = (census.goal, census.budget);
        let surge_first =
            budget.surge > 0 && goal.surge_first != SurgeFirst::Off && !census.wait_expired();
        let added = census.rollout.map_or(0, |rollout| rollout.added_replicas);

        // The seats that the target may take from the stable revision.
        let mut ceded = added.saturating_add(if surge_first { 0 } else { budget.unavailable });
        if census.wait_expired() && budget.floor > 0 {
            // A last unit that the floor protects comes back on stable if it is lost.
            ceded = ceded.min(goal.replicas.saturating_sub(1));
        }
        let trial = ceded.saturating_add(budget.surge);
        // New units that a raised partition has overtaken use up the trial, but fill no seat.
        let on_target = |unit: &Unit| unit.revision == goal.target;
        let overtaken = count(census.kept.iter().filter(|unit| on_target(unit)));
        ceded = ceded.min(trial.saturating_sub(overtaken));
        Self {
            stage: Stage::Trial,
            most_old: census.seats().saturating_sub(ceded),
            least_old: census.seats().saturating_sub(ceded.max(seated_new(census))),
            allowance: trial.saturating_sub(count(census.live().filter(|unit| on_target(unit)))),
            replace_floor: if surge_first { goal.replicas } else { budget.floor },
        }
    }

    fn rolling(census: &Census) -> Self {
        Self {
            stage: Stage::Rolling,
            most_old: 0,
            least_old: 0,
            allowance: u32::MAX,
            replace_floor: census.budget.floor,
        }
    }

    /// Whether this outdated unit goes even if the target may not take its place. One that can be
    /// mended in place waits for its turn.
    pub fn discards(&self, census: &Census, unit: &Unit) -> bool {
        self.stage == Stage::Trial
            && !unit.is_serving()
            && unit.revision != census.stable
            && unit.update == UpdateMethod::Recreate
    }
}

/// The new units that stand for a replica. The others are surge, and stable makes up for them.
fn seated_new(census: &Census) -> u32 {
    let new = count(&census.new);
    let open_to_target = census.goal.replicas.saturating_sub(census.budget.partition);
    let surge = match census.goal.identity {
        _ if census.target_is_stable() => 0,
        Identity::Ordinal if census.proven => {
            count(census.new.iter().filter(|unit| census.is_spare(unit)))
        }
        // Partition would keep the stable unit, and a new one would be reverted.
        Identity::Anonymous if census.proven || new > open_to_target => 0,
        _ => new,
    };
    new - surge.min(census.budget.surge)
}
