//! Which evictions may pass.

use std::cmp::Reverse;

use super::{
    cover::Covers,
    input::{Cover, Eviction},
    slots,
    workload::Workload,
};
use crate::{SurgeFirst, count};

pub fn decide(workload: &mut Workload, covers: &Covers) {
    let mut asked = workload.evictions(Eviction::Asked);
    // Those with a stand-in come first, or another unit would use up the capacity that it adds.
    asked.sort_by_key(|&unit| covers.serving_for(workload, unit).is_none());
    withdraw(workload);
    // Evicting a unit that does not serve costs nothing.
    for unit in workload.select(|unit, it| it.eviction == Eviction::Asked && !unit.is_serving()) {
        workload.drain.states[unit].eviction = Eviction::Granted;
    }

    let is_surge_first = workload.goal.surge_first != SurgeFirst::Off && workload.budget.surge > 0;
    let may_wait = is_surge_first && !is_stuck(workload);
    let has_a_slot = slots::are_within_reach(workload);
    let mut is_moving =
        !workload.drain.vacancies.is_empty() || !workload.evictions(Eviction::Granted).is_empty();
    let mut serving = workload.serving();
    for unit in asked {
        let (left, state) = (serving.saturating_sub(1), workload.drain.states[unit]);
        let is_free =
            left >= workload.goal.replicas || covers.serving_for(workload, unit).is_some();
        let will_be_free = may_wait
            && state.cover == Cover::Possible
            && (is_moving || has_a_slot && !state.is_stand_in);
        if left >= floor(workload, unit) && (is_free || !will_be_free) {
            workload.drain.states[unit].eviction = Eviction::Granted;
            workload.granted.insert(unit);
            (serving, is_moving, workload.is_spent[unit]) = (left, true, true);
        }
    }
}

/// Takes back the unused grants that the floor needs. That write may be lost, so their units
/// count as down until the next step.
fn withdraw(workload: &mut Workload) {
    let mut granted = workload.evictions(Eviction::Granted);
    granted.sort_by_key(|&unit| Reverse(floor(workload, unit)));
    let mut serving = workload.serving().saturating_add(count(&granted));
    for unit in granted {
        if serving > floor(workload, unit) {
            serving -= 1;
        } else {
            workload.drain.states[unit].eviction = Eviction::Asked;
        }
    }
}

/// How many units must be left serving when this one goes.
pub fn floor(workload: &Workload, unit: usize) -> u32 {
    match workload.drain.states[unit].cover {
        Cover::HasClaims => {
            workload.goal.replicas.saturating_sub(workload.budget.unavailable.max(1))
        }
        Cover::Possible | Cover::Impossible => workload.budget.floor,
    }
}

/// Whether a stand-in or a successor has been waited for in vain.
fn is_stuck(workload: &Workload) -> bool {
    // Any unit may be what keeps a successor from being created.
    let live = workload.select(|unit, _| !unit.is_leaving());
    let successors = workload.drain.vacancies.iter().flat_map(|vacancy| {
        workload.successor(vacancy).map_or_else(|| live.clone(), |successor| vec![successor])
    });
    // One that does not go keeps its slot or its index.
    let leaving = workload.select(|unit, _| unit.is_leaving());
    let mut awaited = workload.stand_ins().into_iter().chain(successors).chain(leaving);
    awaited.any(|at| workload.drain.states[at].is_stuck)
}
