//! What a DisaggregatedSet decides of its children's [drains](crate::drain).
//!
//! A child runs its own, but the revisions of a role share its budgets. So it is lent the surge for
//! its stand-ins, and each of its evictions must also keep the floors of the whole slice.

use super::{
    input::{Child, Goal, Role},
    slice::Slice,
};
use crate::Identity;

/// What one child has, and needs, of its role's maxSurge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loan {
    /// It may be creating this many stand-ins right now.
    pub lent: u32,
    /// How many of its groups are to be evicted.
    pub asked: u32,
}

/// How much surge each child of a slice may have for stand-ins: `None` while that is being freed.
///
/// It lowers the `sizes` that [`step`](super::step) gave, where they would take what is lent, and
/// where an unproven target holds the slots with groups that serve no request.
#[must_use]
pub fn lend_surge(
    goal: &Goal,
    children: &[Child],
    loans: &[Loan],
    sizes: &mut [u32],
) -> Vec<Option<u32>> {
    let slice = Slice::new(goal, children);
    let is_on_trial = !slice.is_whole(goal.target) && !slice.is_down();
    let mut lent = vec![Some(0); children.len()];
    for (position, role) in goal.roles.iter().enumerate() {
        let all = slice.select(|child| child.role == position);
        let needed = |at: usize| loans[at].asked.max(loans[at].lent).min(role.surge);
        let trial = slice.find(goal.target, position).filter(|_| is_on_trial);
        let old = || all.iter().copied().filter(|&at| Some(at) != trial);
        let making_way = trial.filter(|_| old().any(|at| loans[at].asked > 0));
        if let Some(trial) = making_way {
            let taken = old().map(|at| sizes[at].max(children[at].size).saturating_add(needed(at)));
            sizes[trial] = sizes[trial].min(taken.fold(role.ceiling(), u32::saturating_sub));
        }

        let mut promised = Vec::from_iter(loans.iter().map(|loan| loan.lent));
        let left_for = |at: usize, sizes: &[u32], promised: &[u32]| {
            let taken = all.iter().filter(|&&other| other != at).map(|&other| {
                let size = sizes[other].max(children[other].size);
                children[other].most_groups_at(size).max(size.saturating_add(promised[other]))
            });
            taken.fold(role.ceiling(), u32::saturating_sub)
        };
        for &at in &all {
            let most = left_for(at, sizes, &promised).saturating_sub(promised[at]);
            sizes[at] = sizes[at].min(most.max(children[at].size));
        }
        for &at in all.iter().filter(|&&at| needed(at) > 0) {
            let free =
                left_for(at, sizes, &promised).saturating_sub(sizes[at].max(children[at].size));
            let is_being_freed = making_way.is_some_and(|trial| {
                trial != at && children[trial].most_groups_at(children[trial].size) > sizes[trial]
            });
            lent[at] = (free > 0 || !is_being_freed).then_some(free.min(needed(at)));
            promised[at] = promised[at].max(free.min(needed(at)));
        }
    }
    lent
}

/// Whether the child `at` this position of the `slice` may lose a group, so that it is as `after`.
#[must_use]
pub fn may_evict(
    goal: &Goal,
    slices: &[Vec<Child>],
    slice: usize,
    at: usize,
    after: &Child,
) -> bool {
    let mut changed = slices[slice].clone();
    changed[at] = after.clone();
    let (before, left) = (Slice::new(goal, &slices[slice]), Slice::new(goal, &changed));
    let keeps_its_floor = |(position, role): (usize, Role)| {
        left.usable(position) >= role.floor().max(1).min(before.usable(position))
    };
    // As in a rollout, a lone role takes one slice down at a time.
    let may_go_down = goal.roles.get(after.role).is_some_and(Role::is_lone)
        && !slices.iter().any(|children| Slice::new(goal, children).is_down());
    before.wanted_roles().into_iter().all(keeps_its_floor) || may_go_down
}

impl Child {
    /// Counts each serving stand-in with one of these indices in the place of a group that is down.
    pub fn count_stand_ins(&mut self, indices: &[u32]) {
        if self.identity == Identity::Anonymous {
            return;
        }
        for &index in indices.iter().filter(|&&index| index >= self.size) {
            let serves = |index| self.groups.iter().any(|it| it.index == index && it.is_serving());
            let Some(place) =
                (0..self.size).find(|&place| !serves(place)).filter(|_| serves(index))
            else {
                continue;
            };
            for group in &mut self.groups {
                if [index, place].contains(&group.index) {
                    group.index = if group.index == index { place } else { index };
                }
            }
        }
    }
}
