//! Pairs each stand-in with what it covers, by revision.

use std::collections::{BTreeMap, VecDeque};

use super::{
    input::{Cover, Eviction},
    workload::Workload,
};
use crate::{Action, Cause, count};

#[derive(Default)]
pub struct Covers {
    /// The stand-in of each unit that has one.
    pub of_unit: BTreeMap<usize, usize>,
    /// The stand-ins that stay until a successor serves.
    pub of_vacancies: Vec<usize>,
    /// The serving units that could have a stand-in, and have none. The most urgent is first.
    pub uncovered: Vec<usize>,
    unwanted: Vec<usize>,
}

impl Covers {
    pub fn assign(workload: &Workload) -> Self {
        let Workload { units, drain, .. } = workload;
        let mut free = BTreeMap::<_, VecDeque<_>>::new();
        for at in workload.stand_ins() {
            free.entry(units[at].revision).or_default().push_back(at);
        }
        // Surge that the floor needs cannot give up its slot, so a stand-in has to.
        let others = workload.select(|unit, it| it.is_stand_in || !workload.is_spare(unit));
        let others = count(others.into_iter().filter(|&at| workload.serves(at)));
        let needed = workload.budget.floor.saturating_sub(others);
        let mut slots = workload.surge(|at| workload.serves(at)).min(needed)..workload.budget.surge;
        let mut take = |revision| {
            let queue = free.get_mut(&revision).filter(|queue| !queue.is_empty())?;
            slots.next().and_then(|_| queue.pop_front())
        };

        let mut covers = Self::default();
        let places = drain.vacancies.iter().filter(|it| it.index < workload.goal.replicas);
        let places = places.filter(|_| workload.is_ordinal());
        covers.of_vacancies.extend(places.filter_map(|vacancy| take(vacancy.revision)));
        // The evictor's next try takes these. An ordinal one has left a vacancy already.
        let broken = workload.select(|unit, state| {
            let is_down = !unit.is_serving() && !unit.is_leaving();
            is_down && state.eviction != Eviction::NotAsked && !workload.is_ordinal()
        });
        let asked = [Eviction::Granted, Eviction::Asked].map(|stage| workload.evictions(stage));
        for at in asked.into_iter().flatten().chain(broken) {
            if drain.states[at].is_stand_in || drain.states[at].cover != Cover::Possible {
                continue;
            }
            match take(units[at].revision) {
                Some(stand_in) => _ = covers.of_unit.insert(at, stand_in),
                None => covers.uncovered.extend(units[at].is_serving().then_some(at)),
            }
        }
        covers.unwanted = free.into_values().flatten().collect();
        covers
    }

    /// The unit's stand-in, if that serves.
    pub fn serving_for(&self, workload: &Workload, unit: usize) -> Option<usize> {
        self.of_unit.get(&unit).copied().filter(|&stand_in| workload.serves(stand_in))
    }

    /// Removes the stand-ins that cover nothing, as the floor allows.
    pub fn remove_the_rest(&self, workload: &mut Workload) -> Vec<Action> {
        let (mut serving, mut removals) = (workload.serving(), Vec::new());
        for &unit in &self.unwanted {
            let left = serving - u32::from(workload.serves(unit));
            if !workload.units[unit].is_serving() || left >= workload.budget.floor {
                (serving, workload.is_spent[unit]) = (left, true);
                workload.removed.insert(unit);
                removals.push(Action::Remove { unit, cause: Cause::Surge });
            }
        }
        removals
    }
}
