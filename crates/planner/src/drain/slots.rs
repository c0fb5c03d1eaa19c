//! Finds a place under the ceiling for each stand-in that is missing.

use super::{
    cover::Covers,
    input::{Cover, Eviction},
    workload::Workload,
};
use crate::{Action, CREATE_BATCH, Cause, Lifecycle, Unit, count};

#[derive(Default)]
pub struct StandIns {
    pub created: Vec<Action>,
    /// The removals of a rollout's surge units, whose slots are needed.
    pub displaced: Vec<Action>,
}

pub fn fill(workload: &mut Workload, covers: &Covers) -> StandIns {
    let is_whole = workload.serving() >= workload.goal.replicas;
    let is_needed =
        |at: &&usize| !(is_whole && workload.drain.states[**at].eviction == Eviction::Granted);
    let mut wanted = Vec::from_iter(
        covers.uncovered.iter().filter(is_needed).map(|&at| workload.units[at].revision),
    );
    wanted.truncate(workload.budget.surge.min(CREATE_BATCH) as usize);

    let mut stand_ins = StandIns::default();
    let lacking = count(&wanted).saturating_sub(free_soon(workload));
    for unit in idle_surge(workload).into_iter().take(lacking as usize) {
        match wanted.iter().position(|&revision| revision == workload.units[unit].revision) {
            Some(at) => {
                wanted.remove(at);
                workload.drain.states[unit].is_stand_in = true;
            }
            None => stand_ins.displaced.push(Action::Remove { unit, cause: Cause::Surge }),
        }
    }

    let free =
        free_slots(workload, |at| workload.goal.counts_against_the_ceiling(&workload.units[at]));
    // Like any surge unit, it waits for the lowest index, as Kueue gives no quota to a higher one.
    let is_staying = |index| workload.at_index(index).is_some_and(|at| is_staying(workload, at));
    let indices = (workload.goal.replicas..u32::MAX).filter(|&index| !is_staying(index));
    for (&revision, index) in wanted.iter().zip(indices).take(free as usize) {
        if workload.at_index(index).is_none() {
            let index = workload.is_ordinal().then_some(index);
            stand_ins.created.push(Action::Create { revision, index, cause: Cause::Surge });
        }
    }
    workload.awaits_a_slot = stand_ins.created.len() < wanted.len();
    stand_ins
}

/// Whether there is a stand-in, or one can be made.
pub fn are_within_reach(workload: &Workload) -> bool {
    !workload.stand_ins().is_empty() || free_soon(workload) > 0 || !idle_surge(workload).is_empty()
}

fn is_staying(workload: &Workload, at: usize) -> bool {
    !workload.units[at].is_leaving() && !workload.removed.contains(&at)
}

/// The slots that are free once the units on their way out are gone.
fn free_soon(workload: &Workload) -> u32 {
    free_slots(workload, |at| is_staying(workload, at))
}

fn free_slots(workload: &Workload, is_counted: impl Fn(usize) -> bool) -> u32 {
    let stand_ins = workload.select(|_, state| state.is_stand_in).into_iter();
    let taken = count(stand_ins.filter(|&at| is_counted(at)));
    workload.budget.surge.saturating_sub(taken).saturating_sub(workload.surge(is_counted))
}

/// The rollout's surge units that do not serve, the worst first.
fn idle_surge(workload: &Workload) -> Vec<usize> {
    let may_be_surge = |unit: &Unit| match workload.is_ordinal() {
        true => workload.is_spare(unit),
        false => unit.revision == workload.goal.target,
    };
    let mut idle = workload.select(|unit, state| {
        let is_idle = unit.lifecycle == Lifecycle::Active && !unit.is_serving();
        is_idle && may_be_surge(unit) && !state.is_stand_in && state.cover != Cover::HasClaims
    });
    idle.sort_by_key(|&at| (workload.units[at].health, workload.units[at].scale_in_rank));
    idle.truncate(workload.surge(|at| is_staying(workload, at)) as usize);
    idle
}
