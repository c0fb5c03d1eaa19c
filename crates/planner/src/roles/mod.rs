//! Several roles that work only within one revision, such as prefill and decode.
//!
//! Each slice has a child for each revision and role. A child never rolls, so [`step`] only says
//! how many groups each should have. Any subset of its changes may be applied, in any order.
//!
//! | Word | Meaning |
//! |---|---|
//! | whole | A revision of which each role has a serving group, in one slice |
//! | usable | A group that serves in a whole revision |
//! | proven | The target, while it is whole or stable |
//! | fallback | The old revision that keeps a slice's capacity while the target is unproven |
//! | lone | A role of one group with no surge, which cannot be replaced without an outage |

pub mod drain;
mod input;
mod memory;
mod observe;
mod phase;
mod resize;
mod roll;
mod share;
mod slice;
mod trial;

pub use self::{
    input::{Child, Goal, Role},
    memory::{Memory, Room},
    share::Share,
};
use self::{phase::Phase, slice::Slice};

/// The next step towards a goal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// For each child, in the order in which they were given.
    pub sizes: Vec<Vec<u32>>,
    /// How things stand.
    pub verdict: Verdict,
    /// To be stored before any size is applied, and passed to the next call.
    pub memory: Memory,
}

/// How things stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Some size changes.
    Progressing,
    /// A group has yet to turn ready, or to go.
    Waiting,
    /// A new group has no room, and all that may make way for it is gone.
    NoRoom,
    /// Every role has exactly its groups, all new and serving.
    Done,
}

/// Decides the size of every child.
///
/// Each slice must list a child for every role of the target, of the stable revision and of any
/// revision that it runs. One that does not exist has the size 0.
#[must_use]
pub fn step(goal: &Goal, memory: &Memory, slices: &[Vec<Child>]) -> Step {
    let mut slices = Vec::from_iter(slices.iter().map(|children| Slice::new(goal, children)));
    let is_proven_by_a_slice = slices.iter().any(|slice| slice.is_whole(goal.target));
    let memory = memory.observe(goal, &slices, is_proven_by_a_slice);
    let is_proven = is_proven_by_a_slice || memory.stable == Some(goal.target);
    let shares = goal.shares(crate::count(&slices));
    let reached = shares.iter().take_while(|share| !share.is_empty()).count();
    let first_to_try = first_to_try(goal, &slices[..reached]);
    let mut slices_down = slices.iter().filter(|slice| slice.is_down()).count();
    let mut lacks_room = false;

    for (position, slice) in slices.iter_mut().enumerate() {
        let may_try = is_proven || slice.runs(goal.target) || first_to_try == Some(position);
        let (was_down, phase) = (slice.is_down(), slice.phase(&memory, is_proven));
        let may_go_down = was_down || slices_down == 0;
        lacks_room |= slice.lacks_room(phase.arriving(goal));
        slice.begin(&memory);
        match phase {
            _ if goal.roles.iter().all(|role| role.replicas == 0) => slice.keep_only(|_| false),
            Phase::Return { fallback } if may_try && position < reached => {
                slice.return_to(fallback)
            }
            _ if let Share::Part(share) = &shares[position]
                && let Some(fallback) = phase.fallback().or(memory.stable) =>
            {
                slice.roll_partly(fallback, share, may_try);
            }
            Phase::Roll { fallback } => slice.roll(fallback, may_go_down),
            Phase::Trial { fallback } | Phase::Return { fallback } => {
                slice.try_target(fallback, may_try, may_go_down);
            }
        }
        slices_down += usize::from(!was_down && slice.is_down());
    }

    let verdict = if slices.iter().any(Slice::changes) {
        Verdict::Progressing
    } else if slices.iter().all(Slice::is_done) {
        Verdict::Done
    } else if lacks_room && memory.room != Room::Awaited && !slices.iter().any(Slice::frees_room) {
        Verdict::NoRoom
    } else {
        Verdict::Waiting
    };
    Step { sizes: slices.into_iter().map(|slice| slice.sizes).collect(), verdict, memory }
}

/// How many groups of each child of a slice are usable.
#[must_use]
pub fn usable(goal: &Goal, children: &[Child]) -> Vec<u32> {
    let slice = Slice::new(goal, children);
    let own = |(at, child): (_, &Child)| {
        if slice.is_whole(child.revision) { slice.serving(at) } else { 0 }
    };
    children.iter().enumerate().map(own).collect()
}

/// The slice that tries an unproven target, unless one does already.
fn first_to_try(goal: &Goal, slices: &[Slice]) -> Option<usize> {
    // A lone role takes its slice down, and one that is down has nothing to lose.
    let has_a_lone_role = goal.roles.iter().any(Role::is_lone);
    let down = slices.iter().position(|slice| has_a_lone_role && slice.is_down());
    slices.iter().all(|slice| !slice.runs(goal.target)).then(|| down.unwrap_or(0))
}
