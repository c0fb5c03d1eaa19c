//! Lends the children surge for their stand-ins, and keeps their evictions within the floors.

use tidegate_api::{Count, eviction::Grant};
use tidegate_planner::roles::{self, Goal, drain::Loan};

use super::{Pass, slices::Slot};
use crate::{
    children::{
        evictions::{self, Proposal},
        holdup::Holdup,
    },
    model::{rollout::Timing, step::Step},
};

/// Gives each slot its loan, and lowers the sizes that would take it.
pub fn lend_surge(goal: &Goal, slots: &mut [Slot]) {
    if !slots.iter().any(Slot::is_draining) {
        return;
    }
    let seen = Vec::from_iter(slots.iter().map(|slot| slot.seen.clone()));
    let loans = Vec::from_iter(slots.iter().map(|slot| {
        let mut loan = Loan::default();
        loan.lent = slot.child.and_then(|child| child.lent_surge()).unwrap_or(0);
        loan.asked = slot.asked();
        loan
    }));
    let mut sizes = Vec::from_iter(slots.iter().map(|slot| slot.size));
    let lent = roles::drain::lend_surge(goal, &seen, &loans, &mut sizes);
    for ((slot, size), lent) in slots.iter_mut().zip(sizes).zip(lent) {
        (slot.size, slot.lent_surge) = (size, lent.filter(|_| slot.is_draining()));
    }
}

pub fn decide(
    pass: &Pass,
    goal: &Goal,
    slices: &[Vec<Slot>],
    timing: Timing,
) -> (Vec<Step>, Option<Holdup>) {
    let mut proposals = Vec::new();
    for (slice, slots) in slices.iter().enumerate().filter(|_| pass.options.drains) {
        for (position, slot) in slots.iter().enumerate() {
            proposals.extend(slot.members.iter().enumerate().filter_map(|(group, pods)| {
                let pods = pods.iter().map(|pod| (&pod.meta, pod.state.eviction.as_deref()));
                Proposal::of((slice, position, group), pods)
            }));
        }
    }
    if proposals.is_empty() {
        return (Vec::new(), None);
    }

    // What this pass removes is gone, and what it adds does not serve yet.
    let with_down = |slot: &Slot, down: &[usize]| {
        let mut child = slot.as_child(timing, |group| down.contains(&group));
        child.size = child.size.min(slot.size);
        child
    };
    let all_up = |slots: &Vec<Slot>| Vec::from_iter(slots.iter().map(|slot| with_down(slot, &[])));
    let mut seen = Vec::from_iter(slices.iter().map(all_up));
    let mut down = Vec::from_iter(slices.iter().map(|slots| vec![Vec::new(); slots.len()]));
    let decisions = evictions::decide(proposals, |proposal| {
        let (slice, position, group) = proposal.key;
        let more = [down[slice][position].as_slice(), &[group]].concat();
        let after = with_down(&slices[slice][position], &more);
        let goes = (proposal.is_granted() || slices[slice][position].is_settled())
            && roles::drain::may_evict(goal, &seen, slice, position, &after);
        if goes {
            (seen[slice][position], down[slice][position]) = (after, more);
        }
        goes
    });

    let pods = slices.iter().flatten().flat_map(|slot| slot.members.iter().flatten());
    let mut without_room = pods.filter_map(|pod| pod.state.no_room_since);
    let lacks_room =
        || without_room.any(|since| pass.clock.has_passed(timing.wait_for_room(), since));
    let holdup = decisions.holdup("its role", lacks_room);
    (decisions.steps, holdup)
}

impl Slot<'_> {
    /// How many of its groups someone wants evicted.
    fn asked(&self) -> u32 {
        let asked = self.members.iter().filter(|pods| {
            pods.iter().any(|pod| pod.state.eviction.is_some() && !pod.meta.is_terminating())
        });
        if self.is_draining() { Count::new(asked.count()).get() } else { 0 }
    }

    /// Whether its child has a drain under way, of which it tells in its status.
    pub fn is_draining(&self) -> bool {
        self.child.is_some_and(|child| child.stand_ins.is_some())
    }

    /// Whether its child has no groups left to remove. One that has might remove others, and keep
    /// the very group that is to be evicted.
    fn is_settled(&self) -> bool {
        let stand_ins = self.child.and_then(|child| child.stand_ins.as_ref()).map_or(0, Vec::len);
        self.size >= self.seen.size
            && self.live_groups() as usize <= self.seen.size as usize + stand_ins
    }

    pub fn has_a_grant(&self, group: usize) -> bool {
        let mut notes = self.members[group].iter().filter_map(|pod| pod.state.eviction.as_deref());
        notes.any(|notes| notes.grant == Some(Grant::Granted))
    }
}
