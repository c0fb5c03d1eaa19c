//! Chooses the units to remove or update in place. Nothing else in a rollout takes one down.

use crate::census::Census;
use crate::pace::{Pace, Stage, replicas_given_up, trial_size};
use crate::{Action, Cause, Identity, Unit, UpdateMethod, count};

/// The units that a plan takes down, and what that leaves for it to create.
#[derive(Default)]
pub(crate) struct Retired {
    pub actions: Vec<Action>,
    pub updated_in_place: u32,
    pub spares_removed: u32,
    /// The marked units that stable does not make up for yet.
    pub marked_in_places: u32,
    /// The units that are still to be replaced after this plan, spare ones aside.
    pub left_to_replace: u32,
}

pub(crate) fn retire(census: &Census, pace: &Pace) -> Retired {
    let mut removals = Removals::new(census, pace);
    let marked = removals.remove_marked();

    // In a trial, a marked unit that cannot go yet waits for the target like any old one: a stable
    // stand-in would take the target's surge slot.
    let waits = |unit: &&&Unit| pace.stage == Stage::Trial && unit.revision != census.goal.target;
    let waiting = count(marked.iter().filter(waits));
    removals.retired.marked_in_places = count(&census.marked) - count(&marked) + waiting;

    let old = removals.scale_in_old();
    let old = removals.replace_old(old, pace.most_old.saturating_sub(waiting));
    removals.retired.left_to_replace =
        count(old.iter().chain(&marked).filter(|unit| !census.is_spare(unit)));
    removals.trim_new();
    removals.retired
}

/// Tracks what would be left if every action so far were applied.
struct Removals<'a> {
    census: &'a Census<'a>,
    pace: &'a Pace,
    live: u32,
    serving: u32,
    counting: u32,
    /// What the removals so far have relied on to count, and later ones must leave.
    relied_on: u32,
    retired: Retired,
}

impl<'a> Removals<'a> {
    fn new(census: &'a Census<'a>, pace: &'a Pace) -> Self {
        Self {
            census,
            pace,
            live: census.live_count(),
            serving: count(census.units.iter().filter(|unit| unit.is_serving())),
            counting: count(census.units.iter().filter(|unit| census.counts(unit))),
            relied_on: 0,
            retired: Retired::default(),
        }
    }

    /// Returns the marked units that have to stay for now.
    fn remove_marked(&mut self) -> Vec<&'a Unit> {
        let census = self.census;
        let mut marked = census.marked.clone();
        self.sort(&mut marked, |unit| unit.scale_in_rank);
        marked.retain(|unit| !self.remove(unit, census.budget.floor, Cause::Marked));
        marked
    }

    /// Removes the outdated units that there is no place for, and returns the others.
    fn scale_in_old(&mut self) -> Vec<&'a Unit> {
        let mut old = self.census.old.clone();
        let excess = count(&old).saturating_sub(self.census.places());
        self.shed(&mut old, excess, Cause::Scale);
        old
    }

    /// Makes way for the target until `most` outdated units are left, and returns those that stay.
    fn replace_old(&mut self, mut old: Vec<&'a Unit>, most: u32) -> Vec<&'a Unit> {
        let (census, pace) = (self.census, self.pace);
        let mut due = count(&old).saturating_sub(most);
        if due > 0 {
            self.sort(&mut old, |unit| unit.update_rank);
        }
        old.retain(|unit| {
            let goes = (due > 0 || pace.discards(census, unit)) && self.replace(unit);
            due = due.saturating_sub(goes.into());
            !goes
        });
        old
    }

    /// Removes the new units that the goal has no use for, and those above the ceiling.
    fn trim_new(&mut self) {
        let census = self.census;
        let cause = if census.rollout.is_some() { Cause::Surge } else { Cause::Scale };
        let mut new = census.new.clone();
        if census.goal.identity == Identity::Ordinal {
            let mut spare: Vec<_> = new.extract_if(.., |unit| census.is_spare(unit)).collect();
            let excess = count(&spare).saturating_sub(self.spares_wanted(&spare));
            self.shed(&mut spare, excess, cause);
            new.extend(spare);
        } else {
            let excess = count(&new).saturating_sub(census.places());
            self.shed(&mut new, excess, cause);
        }
        self.shed(&mut new, self.live.saturating_sub(census.budget.ceiling), cause);
        self.give_back(new);
    }

    /// Removes the units without room that an unproven target had in place of stable ones.
    fn give_back(&mut self, mut new: Vec<&Unit>) {
        let census = self.census;
        if census.given_back.is_none() || self.pace.stage != Stage::Trial {
            return;
        }
        let excess = count(&new).saturating_sub(trial_size(census));
        new.retain(|unit| !unit.has_room());
        // Stable should get its own indices back.
        new.sort_by_key(|unit| (census.is_spare(unit), unit.index));
        for unit in new.into_iter().take(excess as usize) {
            self.remove(unit, 0, Cause::Surge);
        }
    }

    /// An ordinal surge unit stays until the units that it covers for count.
    fn spares_wanted(&self, spare: &[&Unit]) -> u32 {
        let census = self.census;
        let to_replace = self.retired.left_to_replace.max(self.pace.least_old);
        // Without its proof the target would be on trial again, and give places back to stable.
        let proof =
            census.is_proven_by_surge_alone() && replicas_given_up(census) < census.places();
        to_replace.max(covering(census, spare)).max(proof.into()).min(census.budget.surge)
    }

    /// Removes up to `excess` of `units`, which nothing will replace, as the floor allows.
    fn shed(&mut self, units: &mut Vec<&Unit>, mut excess: u32, cause: Cause) {
        if excess == 0 {
            return;
        }
        self.sort(units, |unit| unit.scale_in_rank);
        units.retain(|unit| {
            let goes = excess > 0 && self.remove(unit, 0, cause);
            excess -= u32::from(goes);
            !goes
        });
    }

    fn replace(&mut self, unit: &Unit) -> bool {
        let cause = if unit.is_serving() { Cause::Replace } else { Cause::Broken };
        if !self.may_update_in_place(unit) {
            return self.remove(unit, self.pace.replace_floor, cause);
        }
        let spent = self.spend(unit, self.pace.replace_floor);
        if spent {
            self.retired.updated_in_place += 1;
            self.retired
                .actions
                .push(Action::UpdateInPlace { unit: self.census.position(unit), cause });
        }
        spent
    }

    fn may_update_in_place(&self, unit: &Unit) -> bool {
        let (census, updated) = (self.census, self.retired.updated_in_place);
        let has_place = match census.goal.identity {
            Identity::Ordinal => !census.is_spare(unit),
            Identity::Anonymous => updated < census.places().saturating_sub(count(&census.new)),
        };
        unit.update == UpdateMethod::InPlace && has_place && updated < self.pace.allowance
    }

    fn remove(&mut self, unit: &Unit, must_count: u32, cause: Cause) -> bool {
        let spent = self.spend(unit, must_count);
        if spent {
            self.live = self.live.saturating_sub(1);
            self.retired.spares_removed += u32::from(self.census.is_spare(unit));
            self.retired.actions.push(Action::Remove { unit: self.census.position(unit), cause });
        }
        spent
    }

    /// Takes a unit out of service, if that leaves the floor serving and `must_count` counting.
    fn spend(&mut self, unit: &Unit, must_count: u32) -> bool {
        if !unit.is_serving() {
            return true;
        }
        let (counts, must_count) = (self.census.counts(unit), must_count.max(self.relied_on));
        if self.serving <= self.census.budget.floor || (counts && self.counting <= must_count) {
            return false;
        }
        self.serving -= 1;
        self.counting -= u32::from(counts);
        if counts {
            self.relied_on = must_count;
        }
        true
    }

    /// The least valuable unit comes first.
    fn sort(&self, units: &mut Vec<&Unit>, rank: fn(&Unit) -> u32) {
        let mut valued =
            Vec::from_iter(units.drain(..).map(|unit| (self.worth(unit, rank(unit)), unit)));
        valued.sort_unstable_by_key(|&(worth, _)| worth);
        units.extend(valued.into_iter().map(|(_, unit)| unit));
    }

    fn worth(&self, unit: &Unit, rank: u32) -> u64 {
        let census = self.census;
        let traits = [
            unit.is_serving(),
            census.counts(unit),
            !census.is_spare(unit),
            unit.revision == census.stable,
            unit.has_room(),
        ];
        let worth = traits.into_iter().fold(0, |worth, has| worth << 1 | u64::from(has));
        let preference = match census.goal.identity {
            Identity::Ordinal => u32::MAX - unit.index,
            Identity::Anonymous => rank,
        };
        worth << u32::BITS | u64::from(preference)
    }
}

/// The spare units that stand in for a replica that does not count yet.
fn covering(census: &Census, spare: &[&Unit]) -> u32 {
    // After the wait, surge neither holds room that a replica needs nor queues for it.
    let starved = |unit: &&Unit| census.wait_expired() && !unit.has_room();
    let placed = || census.new.iter().filter(|unit| !census.is_spare(unit));
    if census.rollout.is_none() || placed().chain(&census.kept).any(starved) {
        return 0;
    }
    let unsettled =
        census.places().saturating_sub(count(placed().filter(|unit| census.counts(unit))));
    unsettled.min(count(spare.iter().filter(|unit| !starved(unit))))
}
