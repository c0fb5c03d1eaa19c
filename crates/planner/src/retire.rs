//! Chooses the units to remove or update in place. Nothing else takes a unit down.

use crate::census::{Census, Member};
use crate::pace::Pace;
use crate::{Action, Cause, Identity, Unit, UpdateMethod, count};

/// The units that a plan takes down, and what that leaves for it to create.
#[derive(Default)]
pub(crate) struct Retired {
    pub actions: Vec<Action>,
    pub updated_in_place: u32,
    pub marked_removed: u32,
    /// The units that are still to be replaced after this plan, spare ones aside.
    pub left_to_replace: u32,
}

pub(crate) fn retire(census: &Census, pace: &Pace) -> Retired {
    let mut ledger = Ledger::open(census, pace);
    let marked = ledger.remove_marked();
    let old = ledger.scale_in_old();
    let old = ledger.replace_old(old);
    ledger.retired.left_to_replace =
        count(old.iter().chain(&marked).filter(|unit| !census.is_spare(unit)));
    ledger.trim_new();
    ledger.retired
}

/// Tracks what would be left if every action so far were applied.
struct Ledger<'a> {
    census: &'a Census<'a>,
    pace: &'a Pace,
    live: u32,
    serving: u32,
    counting: u32,
    retired: Retired,
}

impl<'a> Ledger<'a> {
    fn open(census: &'a Census<'a>, pace: &'a Pace) -> Self {
        Self {
            census,
            pace,
            live: count(census.live()),
            serving: count(census.live().filter(|unit| unit.is_serving())),
            counting: count(census.live().filter(|unit| census.counts(unit))),
            retired: Retired::default(),
        }
    }

    /// Returns the marked units that have to stay for now.
    fn remove_marked(&mut self) -> Vec<Member<'a>> {
        let census = self.census;
        let mut marked = census.marked.clone();
        marked.sort_by_cached_key(|unit| self.scale_in_order(unit));
        marked.retain(|unit| !self.remove(unit, census.budget.floor, Cause::Marked));
        self.retired.marked_removed = count(&census.marked) - count(&marked);
        marked
    }

    /// Removes the outdated units that there is no seat for, and returns the others.
    fn scale_in_old(&mut self) -> Vec<Member<'a>> {
        let mut old = self.census.old.clone();
        let excess = count(&old).saturating_sub(self.census.seats());
        self.shed(&mut old, excess, Cause::Scale);
        old
    }

    /// Makes way for the target as far as the pace allows, and returns the units that stay.
    fn replace_old(&mut self, mut old: Vec<Member<'a>>) -> Vec<Member<'a>> {
        let (census, pace) = (self.census, self.pace);
        let mut due = count(&old).saturating_sub(pace.most_old);
        old.sort_by_cached_key(|unit| self.order(unit, unit.update_rank));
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
            let excess = count(&new).saturating_sub(census.seats());
            self.shed(&mut new, excess, cause);
        }
        self.shed(&mut new, self.live.saturating_sub(census.budget.ceiling), cause);
    }

    /// An ordinal surge unit stays until the units that it covers for count.
    fn spares_wanted(&self, spare: &[Member]) -> u32 {
        let census = self.census;
        let mut wanted = self.retired.left_to_replace;
        if census.rollout.is_some() {
            // After the wait, surge neither holds room that a replica needs nor queues for it.
            let starved = |unit: &Unit| census.wait_expired() && !unit.has_room();
            let settled = |unit: &&Member| census.counts(unit) || starved(unit);
            let seated = census.new.iter().filter(|unit| !census.is_spare(unit));
            let uncovered = census.seats().saturating_sub(count(seated.filter(settled)));
            wanted = wanted.max(uncovered.min(count(spare.iter().filter(|unit| !starved(unit)))));
        }
        wanted.min(census.budget.surge)
    }

    /// Removes up to `excess` of `units`, which nothing will replace, as the floor allows.
    fn shed(&mut self, units: &mut Vec<Member>, mut excess: u32, cause: Cause) {
        if excess == 0 {
            return;
        }
        units.sort_by_cached_key(|unit| self.scale_in_order(unit));
        units.retain(|unit| {
            let goes = excess > 0 && self.remove(unit, 0, cause);
            excess -= u32::from(goes);
            !goes
        });
    }

    fn replace(&mut self, unit: &Member) -> bool {
        let cause = if unit.is_serving() { Cause::Replace } else { Cause::Broken };
        if !self.may_update_in_place(unit) {
            return self.remove(unit, self.pace.replace_floor, cause);
        }
        let spent = self.spend(unit, self.pace.replace_floor);
        if spent {
            self.retired.updated_in_place += 1;
            self.retired.actions.push(Action::UpdateInPlace { unit: unit.position, cause });
        }
        spent
    }

    fn may_update_in_place(&self, unit: &Unit) -> bool {
        let (census, updated) = (self.census, self.retired.updated_in_place);
        let has_seat = match census.goal.identity {
            Identity::Ordinal => !census.is_spare(unit),
            Identity::Anonymous => updated < census.seats().saturating_sub(count(&census.new)),
        };
        unit.update == UpdateMethod::InPlace && has_seat && updated < self.pace.allowance
    }

    fn remove(&mut self, unit: &Member, must_count: u32, cause: Cause) -> bool {
        let spent = self.spend(unit, must_count);
        if spent {
            self.live = self.live.saturating_sub(1);
            self.retired.actions.push(Action::Remove { unit: unit.position, cause });
        }
        spent
    }

    /// Takes a unit out of service, if that leaves the floor serving and `must_count` counting.
    fn spend(&mut self, unit: &Unit, must_count: u32) -> bool {
        if !unit.is_serving() {
            return true;
        }
        let counts = self.census.counts(unit);
        if self.serving <= self.census.budget.floor || (counts && self.counting <= must_count) {
            return false;
        }
        self.serving -= 1;
        self.counting -= u32::from(counts);
        true
    }

    fn scale_in_order(&self, unit: &Member) -> impl Ord + use<> {
        self.order(unit, unit.scale_in_rank)
    }

    /// The least valuable unit sorts first.
    fn order(&self, unit: &Member, rank: u32) -> impl Ord + use<> {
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
