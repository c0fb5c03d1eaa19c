//! One total over several workloads.
//!
//! [`step`] decides for all of them, in three parts: [`allocate`] says how many replicas each subset
//! should have, [`keep_serving`] and [`hand_over`] how many each child may have on the way there, and
//! [`take_turns`] which children may roll, and how fast.

mod allocation;
mod bounds;
mod drain;
mod handover;
mod scale_in;
mod shares;
mod step;
mod turns;

pub use allocation::{Room, Scheduling, Subset, allocate};
pub use drain::Serving;
pub use handover::{ChildSize, Holding, ScaleIn, hand_over};
pub use scale_in::keep_serving;
pub use step::{Child, ChildStep, ChildUnit, Step, step};
pub use turns::{
    Allowance, Change, ChildRollout, Exposure, Turn, Turns, take_turns, take_turns_exposed,
};

pub use crate::compat::{Holder, Roller};
use crate::narrow;

/// A sum of replicas, which may be more than any one count can hold.
fn sum(counts: impl IntoIterator<Item = u32>) -> u64 {
    counts.into_iter().map(u64::from).sum()
}
