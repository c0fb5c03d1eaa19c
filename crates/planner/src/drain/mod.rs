//! Evictions, as rollouts of one unit each under the workload's own budgets.
//!
//! Take 2 ordinal units with maxSurge 1 and maxUnavailable 0, and a drain of the first one's node.
//!
//! | Units | What happens |
//! |---|---|
//! | `0 1` | Its eviction is asked for. A *stand-in* is created, on the same revision. |
//! | `0 1 2` | The stand-in serves, so the eviction is granted. The unit counts as down from now on. |
//! | `1 2` | The evictor has removed it, which leaves a *vacancy*. Its *successor* is created. |
//! | `0 1 2` | The successor serves. The stand-in covers the next unit, or goes. |
//!
//! An anonymous stand-in needs no successor, as it takes the vacancy itself. The drain has the
//! first call on the budgets, and the rollout is planned with what is left.

mod cover;
mod explain;
mod grants;
mod input;
mod rollout;
mod slots;
mod workload;

use self::{cover::Covers, workload::Workload};
pub use self::{
    explain::Wait,
    input::{Cover, Drain, Eviction, State, Vacancy},
};
use crate::{
    GiveBack, Goal, Memory, Plan, Promotion, Unit, Verdict, census::Census, count, plan_with,
};

/// The next step of a drain, and of any rollout beside it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Its verdict leaves the evictions out. [`wait`](Self::wait) tells of them.
    pub plan: Plan,
    /// See [`plan_with`].
    pub give_back: GiveBack,
    /// To be stored before any action is applied. A grant may be lost, as an action may.
    pub drain: Drain,
    /// So many of the plan's first actions create stand-ins.
    pub new_stand_ins: usize,
    /// `None` if no serving unit is to be evicted.
    pub wait: Option<Wait>,
}

/// Like [`plan_with`], for a workload whose units may be being evicted.
#[must_use]
pub fn step(
    goal: &Goal,
    promotion: Promotion,
    memory: &Memory,
    give_back: GiveBack,
    units: &[Unit],
    drain: &Drain,
) -> Step {
    if drain.is_idle() {
        let (plan, give_back) = plan_with(goal, promotion, memory, give_back, units);
        return Step { plan, give_back, drain: drain.clone(), new_stand_ins: 0, wait: None };
    }
    let mut workload = Workload::observe(goal, units, drain);
    let covers = Covers::assign(&workload);
    let removals = covers.remove_the_rest(&mut workload);
    grants::decide(&mut workload, &covers);
    let stand_ins = slots::fill(&mut workload, &covers);

    let new_stand_ins = stand_ins.created.len();
    let own = stand_ins.created.into_iter().chain(stand_ins.displaced).chain(removals).collect();
    // The rollout is told that units with a grant are down, but they still serve.
    let serving = count(units.iter().filter(|unit| unit.is_serving())).min(goal.replicas);
    let memory = &memory.having_served(serving);
    let (mut plan, give_back) =
        rollout::plan(&mut workload, &covers, own, promotion, memory, give_back);
    plan.memory = plan.memory.having_served(serving);
    plan.verdict = match plan.actions.as_slice() {
        [] => crate::explain::idle(&Census::take(goal, &plan.memory, units)),
        _ => Verdict::Progressing,
    };
    // A spare unit may hold the place, so that no successor comes.
    if plan.actions.is_empty() && units.iter().all(Unit::is_serving) {
        workload.drain.vacancies.clear();
    }
    let wait = explain::wait(&workload, &plan);
    Step { plan, give_back, drain: workload.drain, new_stand_ins, wait }
}
