//! Plans scaling, repair and any rollout, with what the drain leaves of the budgets.
//!
//! The rollout is shown the workload as if no one were draining it, but for two things: a stand-in
//! takes up its slot, and a unit with a grant is only as healthy as its stand-in.

use std::collections::BTreeSet;

use super::{
    cover::Covers,
    input::{Eviction, Vacancy},
    workload::Workload,
};
use crate::{
    Action, Cause, GiveBack, Health, Lifecycle, Memory, Plan, Promotion, Replacement, Revision,
    Unit, count, plan_with,
};

/// It holds its index and its place under the ceiling, and is otherwise overlooked.
const SET_ASIDE: Lifecycle = Lifecycle::HeldForRemoval { revivable: false };

/// The drain's `own` actions, and then the rollout's.
pub fn plan(
    workload: &mut Workload,
    covers: &Covers,
    own: Vec<Action>,
    promotion: Promotion,
    memory: &Memory,
    give_back: GiveBack,
) -> (Plan, GiveBack) {
    let mut shown = Vec::from_iter((0..workload.units.len()).map(|at| show(workload, covers, at)));
    shown.extend(own.iter().filter_map(|action| match *action {
        Action::Create { revision, index, .. } => {
            Some(Unit { lifecycle: SET_ASIDE, ..uncreated(revision, index.unwrap_or(0)) })
        }
        _ => None,
    }));
    let promised = promise_successors(workload, &mut shown);
    let (mut plan, next_give_back) = plan_with(workload.goal, promotion, memory, give_back, &shown);

    let mut actions = own;
    let successors = create_successors(workload, &promised, &plan.actions, &actions);
    let taken = BTreeSet::from_iter(actions.iter().filter_map(unit_of));
    let (serving, planned_creates) = (workload.serving(), creates(&plan.actions));
    plan.actions.retain(|action| {
        let is_taken = |unit| taken.contains(&unit) || promised.iter().any(|&(_, at)| at == unit);
        !unit_of(action).is_some_and(is_taken) && allows(workload, serving, action)
    });
    actions.extend(successors);
    actions.append(&mut plan.actions);
    plan.actions = actions;

    // A successor may never serve, and the release that would mend it needs the slot.
    if !workload.has_evictions() && taken.is_empty() && !workload.goal.paused {
        let stand_ins = workload.stand_ins();
        let unhindered = (0..)
            .zip(shown)
            .filter(|(at, unit)| !(stand_ins.contains(at) && unit.lifecycle == SET_ASIDE));
        let unhindered = Vec::from_iter(unhindered.map(|(_, unit)| unit));
        let (wished, _) = plan_with(workload.goal, promotion, memory, give_back, &unhindered);
        if creates(&wished.actions) > planned_creates {
            workload.drain.states.iter_mut().for_each(|state| state.is_stand_in = false);
        }
    }
    (plan, next_give_back)
}

fn show(workload: &Workload, covers: &Covers, at: usize) -> Unit {
    let (unit, state) = (workload.units[at], workload.drain.states[at]);
    // A stand-in may be the only unit left to show that the target works.
    let is_proof = unit.revision == workload.goal.target
        && covers.of_vacancies.contains(&at)
        && workload.serves(at);
    if state.is_stand_in && !unit.is_leaving() && !is_proof {
        Unit { lifecycle: SET_ASIDE, ..unit }
    } else if workload.is_spent[at] && !workload.granted.contains(&at) {
        let stand_in = covers.serving_for(workload, at).map(|it| workload.units[it].health);
        Unit { health: unit.health.min(stand_in.unwrap_or(Health::NotReady)), ..unit }
    } else {
        unit
    }
}

fn allows(workload: &Workload, serving: u32, action: &Action) -> bool {
    match *action {
        Action::Create { cause, index, .. } => {
            !(workload.awaits_a_slot
                && (cause == Cause::Surge || index >= Some(workload.goal.replicas)))
        }
        Action::Revive { unit, .. } => {
            !workload.awaits_a_slot && !workload.drain.states[unit].is_stand_in
        }
        // It was planned without this step's grants, as those may be lost.
        _ if !workload.granted.is_empty() => false,
        Action::Remove { unit, cause } | Action::UpdateInPlace { unit, cause } => {
            // Replacing such a unit is left to its evictor, who has to meet the disruption budgets.
            let has_a_grant = workload.is_spent[unit] && workload.units[unit].is_serving();
            let may_be_excess = !workload.is_ordinal() || workload.is_spare(&workload.units[unit]);
            let is_unwanted = cause == Cause::Marked
                || matches!(cause, Cause::Scale | Cause::Surge) && may_be_excess;
            !workload.drain.states[unit].is_stand_in
                && (!has_a_grant || is_unwanted && serving >= workload.budget.floor)
        }
    }
}

/// Where the rollout stands still, shows it each missing successor as on its way, on the revision of
/// the evicted unit. Returns those vacancies, each with its position among the `shown`.
fn promise_successors(workload: &Workload, shown: &mut Vec<Unit>) -> Vec<(Vacancy, usize)> {
    let unfilled = workload
        .drain
        .vacancies
        .iter()
        .filter(|vacancy| workload.keeps_revisions() && workload.successor(vacancy).is_none());
    let live = count(shown.iter().filter(|unit| !unit.is_leaving()));
    let unfilled = unfilled.take(workload.budget.ceiling.saturating_sub(live) as usize);
    let promise = |&vacancy: &Vacancy| {
        let successor = uncreated(vacancy.revision, vacancy.index);
        let at = workload.at_index(vacancy.index).unwrap_or(shown.len());
        match shown.get_mut(at) {
            Some(predecessor) => *predecessor = successor,
            None => shown.push(successor),
        }
        (vacancy, at)
    };
    unfilled.map(promise).collect()
}

/// Creates those that the rollout has a use for, once their predecessors are gone.
fn create_successors(
    workload: &mut Workload,
    promised: &[(Vacancy, usize)],
    planned: &[Action],
    own: &[Action],
) -> Vec<Action> {
    let present =
        workload.units.iter().filter(|unit| workload.goal.counts_against_the_ceiling(unit));
    let mut places = count(present) + creates(planned) + creates(own)..workload.budget.ceiling;
    let awaits_any = workload.goal.replacement == Replacement::TerminationComplete;
    let predecessors = workload.select(|unit, state| match state.eviction {
        Eviction::NotAsked => awaits_any && unit.lifecycle == Lifecycle::Terminating,
        Eviction::Asked | Eviction::Granted => unit.is_leaving(),
    });
    let mut successors = Vec::new();
    for &(vacancy, at) in promised {
        let index = workload.is_ordinal().then_some(vacancy.index);
        let is_taken = |action: &Action| matches!(action, Action::Create { index: other, .. } if *other == index);
        let has_to_wait = match index {
            Some(_) => at < workload.units.len() || own.iter().any(is_taken),
            None => !predecessors.is_empty(),
        };
        if !planned.iter().any(|action| unit_of(action) == Some(at)) {
            if has_to_wait || places.next().is_none() {
                continue;
            }
            let (revision, cause) = (vacancy.revision, Cause::Repair);
            successors.push(Action::Create { revision, index, cause });
            // An ordinal replica's stays open until it serves.
            if index.is_some_and(|index| index < workload.goal.replicas) {
                continue;
            }
        }
        let open = &mut workload.drain.vacancies;
        open.iter().position(|other| *other == vacancy).map(|closed| open.remove(closed));
    }
    successors
}

/// It is worth less than any unit that exists.
fn uncreated(revision: Revision, index: u32) -> Unit {
    Unit { index, ..Unit::new(revision, Health::NoRoom) }
}

fn creates(actions: &[Action]) -> u32 {
    count(actions.iter().filter(|action| matches!(action, Action::Create { .. })))
}

fn unit_of(action: &Action) -> Option<usize> {
    match *action {
        Action::Create { .. } => None,
        Action::Remove { unit, .. }
        | Action::UpdateInPlace { unit, .. }
        | Action::Revive { unit, .. } => Some(unit),
    }
}
