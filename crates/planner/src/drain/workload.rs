//! The units, each with its part in the drain, and what this step has decided so far.

use std::collections::{BTreeMap, BTreeSet};

use super::input::{Drain, Eviction, State, Vacancy};
use crate::{Budget, Goal, Identity, Unit, Updates, count};

pub struct Workload<'a> {
    pub goal: &'a Goal,
    /// Measured from R, also after a rollout's wait for room has run out.
    pub budget: Budget,
    pub units: &'a [Unit],
    pub drain: Drain,
    /// For each unit, whether it has or had a grant, or this step removes it.
    pub is_spent: Vec<bool>,
    /// The stand-ins that this step removes.
    pub removed: BTreeSet<usize>,
    /// The units that this step gives a grant.
    pub granted: BTreeSet<usize>,
    /// Whether a stand-in is wanted that this step cannot create yet.
    pub awaits_a_slot: bool,
    /// The position of each ordinal unit, by its index.
    by_index: BTreeMap<u32, usize>,
}

impl<'a> Workload<'a> {
    pub fn observe(goal: &'a Goal, units: &'a [Unit], drain: &Drain) -> Self {
        let mut drain = drain.clone();
        drain.states.resize(units.len(), State::default());
        let is_spent = drain.states.iter().map(|it| it.eviction == Eviction::Granted).collect();
        let ordinal = units.iter().zip(0..).filter(|_| goal.identity == Identity::Ordinal);
        let by_index = ordinal.map(|(unit, at)| (unit.index, at)).collect();
        let mut workload = Self {
            goal,
            budget: goal.budget(),
            units,
            drain,
            is_spent,
            removed: BTreeSet::new(),
            granted: BTreeSet::new(),
            awaits_a_slot: false,
            by_index,
        };

        for (unit, state) in units.iter().zip(&mut workload.drain.states) {
            // Scaling up has made it a replica.
            let has_a_place = goal.identity == Identity::Ordinal && unit.index < goal.replicas;
            state.is_stand_in &= !has_a_place;
        }
        for vacancy in std::mem::take(&mut workload.drain.vacancies) {
            let stays_open = workload.stays_open(&vacancy);
            workload.drain.vacancies.extend(stays_open.then_some(vacancy));
        }
        workload
    }

    /// An anonymous stand-in that can take the vacancy does so.
    fn stays_open(&mut self, vacancy: &Vacancy) -> bool {
        if self.is_ordinal() {
            return match self.successor(vacancy) {
                Some(at) if self.units[at].is_serving() => false,
                _ if vacancy.index < self.goal.replicas => true,
                successor => successor.is_none() && self.needs_a_successor(vacancy),
            };
        }
        let heir =
            self.stand_ins().into_iter().find(|&at| self.units[at].revision == vacancy.revision);
        heir.inspect(|&at| self.drain.states[at].is_stand_in = false);
        heir.is_none() && self.needs_a_successor(vacancy)
    }

    /// For a vacancy that has no index among the replicas. Only the target has surge to keep.
    fn needs_a_successor(&self, vacancy: &Vacancy) -> bool {
        let live = self.select(|unit, state| !unit.is_leaving() && !state.is_stand_in);
        let unfilled = self.drain.vacancies.iter().filter(|it| self.successor(it).is_none());
        let is_on_target = vacancy.revision == self.goal.target;
        let most = if is_on_target { self.budget.ceiling } else { self.goal.replicas };
        self.keeps_revisions() && count(live) + count(unfilled) < most
    }

    /// Whether the rollout stands still. Left to itself, it would then repair a lost unit on
    /// another revision, or not at all.
    pub fn keeps_revisions(&self) -> bool {
        self.goal.paused || self.goal.updates == Updates::OnDelete
    }

    pub fn is_ordinal(&self) -> bool {
        self.goal.identity == Identity::Ordinal
    }

    /// The positions of the units that pass the test.
    pub fn select(&self, test: impl Fn(&Unit, &State) -> bool) -> Vec<usize> {
        (0..self.units.len()).filter(|&at| test(&self.units[at], &self.drain.states[at])).collect()
    }

    /// Those that are not on their way out, the healthiest first.
    pub fn stand_ins(&self) -> Vec<usize> {
        let mut all = self.select(|unit, state| state.is_stand_in && !unit.is_leaving());
        all.sort_by_key(|&at| (!self.serves(at), self.drain.states[at].is_stuck));
        all
    }

    /// The serving units whose eviction has got this far. Replicas come before surge.
    pub fn evictions(&self, eviction: Eviction) -> Vec<usize> {
        let mut all = self.select(|unit, state| state.eviction == eviction && unit.is_serving());
        all.retain(|at| !self.removed.contains(at));
        all.sort_by_key(|&at| self.drain.states[at].is_stand_in || self.is_spare(&self.units[at]));
        all
    }

    pub fn has_evictions(&self) -> bool {
        !self.select(|unit, it| it.eviction != Eviction::NotAsked && unit.is_serving()).is_empty()
    }

    /// Whether it serves, and will go on doing so.
    pub fn serves(&self, at: usize) -> bool {
        self.units[at].is_serving() && !self.is_spent[at]
    }

    pub fn serving(&self) -> u32 {
        count((0..self.units.len()).filter(|&at| self.serves(at)))
    }

    /// How many of the counted units are beyond the replicas, stand-ins aside.
    pub fn surge(&self, is_counted: impl Fn(usize) -> bool) -> u32 {
        let others = self.select(|_, state| !state.is_stand_in).into_iter();
        let others = others.filter(|&at| is_counted(at)).map(|at| &self.units[at]);
        let (spare, placed): (Vec<&Unit>, Vec<_>) = others.partition(|unit| self.is_spare(unit));
        if !self.is_ordinal() {
            return count(placed).saturating_sub(self.goal.replicas);
        }
        // A rollout may leave an index empty for as long as a spare unit makes up for it.
        let making_up =
            spare.iter().filter(|unit| unit.revision != self.goal.target || self.goal.paused);
        let empty = self.goal.replicas.saturating_sub(count(placed));
        let empty = if self.drain.vacancies.is_empty() { empty } else { 0 };
        count(&spare) - count(making_up).min(empty)
    }

    pub fn is_spare(&self, unit: &Unit) -> bool {
        self.is_ordinal() && unit.index >= self.goal.replicas
    }

    pub fn at_index(&self, index: u32) -> Option<usize> {
        self.by_index.get(&index).copied()
    }

    pub fn successor(&self, vacancy: &Vacancy) -> Option<usize> {
        self.at_index(vacancy.index).filter(|&at| !self.units[at].is_leaving())
    }
}
