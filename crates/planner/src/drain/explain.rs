//! Says what a drain waits for.

use super::{input::Eviction, workload::Workload};
use crate::{Health, Plan, Remedy, SurgeFirst, count};

/// What a drain waits for. A `unit` is a position among those that were passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Wait {
    /// The plan's actions.
    Actions,
    /// The unit is starting, is not yet available, or is on its way out.
    Unit { unit: usize },
    /// The unit may go, and its evictor has yet to take it.
    Evictor { unit: usize },
    /// No more units may be down, and none is on its way up. One may be `stuck`.
    Blocked { stuck: Option<usize>, remedy: Remedy },
}

pub fn wait(workload: &Workload, plan: &Plan) -> Option<Wait> {
    let (asked, granted) =
        (workload.evictions(Eviction::Asked), workload.evictions(Eviction::Granted));
    let evictor = granted.first().map(|&unit| Wait::Evictor { unit });
    if asked.is_empty() {
        return evictor;
    }
    // The most telling comes first: a stand-in, then a successor, and last a unit that is leaving.
    let mut down = workload.select(|unit, _| !unit.is_serving());
    down.sort_by_key(|&at| {
        let (unit, vacancies) = (&workload.units[at], &workload.drain.vacancies);
        let is_successor =
            workload.is_ordinal() && vacancies.iter().any(|it| it.index == unit.index);
        (unit.is_leaving(), !workload.drain.states[at].is_stand_in, !is_successor)
    });
    let (stuck, moving): (Vec<_>, Vec<_>) = down
        .into_iter()
        .partition(|&at| workload.drain.states[at].is_stuck && !workload.units[at].is_leaving());
    let moving = moving.first().map(|&unit| Wait::Unit { unit });
    let stand_in = moving.filter(
        |wait| matches!(*wait, Wait::Unit { unit } if workload.drain.states[unit].is_stand_in),
    );
    let is_withdrawn = asked.iter().any(|&unit| workload.is_spent[unit]);
    let actions = (!plan.actions.is_empty() || is_withdrawn).then_some(Wait::Actions);
    let blocked = Wait::Blocked { stuck: stuck.first().copied(), remedy: remedy(workload) };
    // The scale-up limit may hold back a missing replica until this one is available.
    let young = plan.verdict.unit().filter(|&unit| {
        workload.goal.scale_up_limit.is_some() && workload.units[unit].health == Health::Ready
    });
    let young = young.map(|unit| Wait::Unit { unit });
    Some(stand_in.or(evictor).or(actions).or(moving).or(young).unwrap_or(blocked))
}

/// What would let one more unit go.
fn remedy(workload: &Workload) -> Remedy {
    let (goal, budget) = (workload.goal, workload.budget);
    let serving = count(workload.units.iter().filter(|unit| unit.is_serving()));
    let needed = goal.replicas.saturating_sub(serving.saturating_sub(1));
    if serving == 1 && budget.surge > 0 && goal.surge_first == SurgeFirst::Default {
        Remedy::AllowDowntime { max_unavailable: (needed > budget.unavailable).then_some(needed) }
    } else {
        Remedy::RaiseMaxUnavailable { to: needed }
    }
}
