//! Chooses the units to create. A removal in the same plan may be lost, so it frees no place.

use crate::census::Census;
use crate::pace::Pace;
use crate::retire::Retired;
use crate::{Action, Cause, Identity, Lifecycle, Revision, Unit, count};

/// The most units that one plan creates.
pub const CREATE_BATCH: u32 = 500;

pub(crate) fn create(
    census: &Census,
    pace: &Pace,
    retired: &Retired,
    scaled_up: bool,
) -> Vec<Action> {
    let present = count(&census.old).saturating_add(retired.marked_in_places);
    let stable = pace.least_old.saturating_sub(present).saturating_add(census.missing_kept);
    let allowance = pace.allowance.saturating_sub(retired.updated_in_place);

    let useful = match census.goal.identity {
        Identity::Ordinal => {
            let placed = count(census.live().filter(|unit| !census.is_spare(unit)));
            let vacant = census.goal.replicas.saturating_sub(placed).saturating_sub(stable);
            vacant.saturating_add(missing_surge(census, retired))
        }
        Identity::Anonymous => {
            let new = count(&census.new).saturating_add(retired.updated_in_place);
            census.places().saturating_sub(new)
        }
    };
    let mut creates = Creates::new(census, scaled_up);
    creates.add(census.stable, 0, stable);
    creates.add(census.goal.target, stable, useful.min(allowance));
    creates.actions
}

/// The ordinal surge units to add. An index that this plan frees is worth waiting for.
fn missing_surge(census: &Census, retired: &Retired) -> u32 {
    let spare = count(census.new.iter().filter(|unit| census.is_spare(unit)));
    let wanted = retired.left_to_replace.min(census.budget.surge);
    wanted.saturating_sub(spare).saturating_sub(retired.spares_removed)
}

/// Adds units as the ceiling, the batch and the scale-up limit allow.
struct Creates<'a> {
    census: &'a Census<'a>,
    scaled_up: bool,
    /// The live units, with those added so far.
    live: u32,
    /// The places under the ceiling that leaving units hold.
    lingering: u32,
    actions: Vec<Action>,
}

impl<'a> Creates<'a> {
    fn new(census: &'a Census<'a>, scaled_up: bool) -> Self {
        let lingering = count(
            census.leaving.iter().filter(|unit| census.goal.counts_against_the_ceiling(unit)),
        );
        Self { census, scaled_up, live: census.live_count(), lingering, actions: Vec::new() }
    }

    /// Adds up to `wanted` units, leaving the first `skipped` vacant indices to others.
    fn add(&mut self, revision: Revision, skipped: u32, wanted: u32) {
        if wanted == 0 || self.live >= self.census.budget.ceiling {
            return;
        }
        let wanted = wanted.min(self.scale_up_room(revision));
        match self.census.goal.identity {
            Identity::Ordinal => self.add_ordinal(revision, skipped, wanted),
            Identity::Anonymous => self.add_anonymous(revision, wanted),
        }
    }

    fn add_ordinal(&mut self, revision: Revision, skipped: u32, wanted: u32) {
        let mut leaving = self.census.leaving.clone();
        leaving.sort_unstable_by_key(|unit| unit.index);
        let mut taken: Vec<_> = self.census.live().map(|unit| unit.index).collect();
        taken.sort_unstable();
        taken.dedup();
        for index in vacancies(&taken, skipped).take(wanted as usize) {
            match leaving.binary_search_by_key(&index, |unit| unit.index) {
                Ok(found) => self.succeed(leaving[found], revision),
                Err(_) if self.create(revision, Some(index)) => {}
                Err(_) => break,
            }
        }
    }

    /// A replica waits for its own index rather than take another, and keeps its place meanwhile.
    fn succeed(&mut self, leaving: &Unit, revision: Revision) {
        if !self.revive(leaving, revision, Some(leaving.index))
            && !self.census.goal.counts_against_the_ceiling(leaving)
        {
            self.lingering += 1;
        }
    }

    fn add_anonymous(&mut self, revision: Revision, mut wanted: u32) {
        for unit in &self.census.leaving {
            wanted -= u32::from(wanted > 0 && self.revive(unit, revision, None));
        }
        while wanted > 0 && self.create(revision, None) {
            wanted -= 1;
        }
    }

    fn create(&mut self, revision: Revision, index: Option<u32>) -> bool {
        let fits = self.live.saturating_add(self.lingering) < self.census.budget.ceiling
            && count(&self.actions) < CREATE_BATCH;
        if fits {
            let cause = self.cause(revision, index);
            self.actions.push(Action::Create { revision, index, cause });
            self.live += 1;
        }
        fits
    }

    fn revive(&mut self, unit: &Unit, revision: Revision, index: Option<u32>) -> bool {
        let fits = unit.lifecycle == Lifecycle::HeldForRemoval { revivable: true }
            && unit.revision == revision
            && self.live < self.census.budget.ceiling;
        if fits {
            let cause = self.cause(revision, index);
            self.actions.push(Action::Revive { unit: self.census.position(unit), cause });
            self.live += 1;
            self.lingering -= 1;
        }
        fits
    }

    fn scale_up_room(&self, revision: Revision) -> u32 {
        let goal = self.census.goal;
        goal.scale_up_limit.map_or(u32::MAX, |limit| {
            // A minReadySeconds that holds a release must not hold up repair on stable.
            let is_up = if revision == goal.target { Unit::is_available } else { Unit::is_serving };
            let starting = |unit: &&Unit| unit.revision == revision && !is_up(unit);
            let starting = count(self.census.live().filter(starting));
            limit.rounded_up(goal.replicas).max(1).saturating_sub(starting)
        })
    }

    fn cause(&self, revision: Revision, index: Option<u32>) -> Cause {
        let census = self.census;
        let on_target = revision == census.goal.target;
        if on_target && index.unwrap_or(self.live) >= census.goal.replicas {
            Cause::Surge
        } else if self.scaled_up {
            Cause::Scale
        } else if on_target && census.rollout.is_some() {
            Cause::Replace
        } else {
            Cause::Repair
        }
    }
}

/// The indices that are not in the ascending list `taken`, without the first `skipped` of them.
fn vacancies(taken: &[u32], skipped: u32) -> impl Iterator<Item = u32> {
    let first = taken.iter().fold(skipped, |at, &index| at.saturating_add((index <= at).into()));
    let mut taken = taken.iter().skip_while(move |&&index| index < first).peekable();
    (first..u32::MAX).filter(move |index| taken.next_if_eq(&index).is_none())
}
