//! From a total and the subsets' rules to a count for each.

use super::{bounds, shares};
use crate::Amount;

/// A subset's rules, and how it stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Subset<'a> {
    /// Settles a tie that nothing else does: the last in the alphabet gets the replica.
    pub name: &'a str,
    /// Its own count. Those without one share the remainder evenly.
    pub replicas: Option<Amount>,
    /// Granted in list order, before any subset gets more.
    pub min: Option<Amount>,
    /// It is filled up to this before the next gets more than its minimum.
    pub max: Option<Amount>,
    /// What it was last allocated.
    pub current: u32,
    /// How many of those are not ready.
    pub unready: u32,
    /// Whether it can take more. Fixed scheduling does not ask.
    pub room: Room,
}

/// Whether a subset's nodes can take more replicas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Room {
    /// As far as is known.
    #[default]
    Open,
    /// No.
    Full {
        /// The replicas that did find room.
        holds: u32,
    },
}

/// What becomes of replicas that find no room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheduling {
    /// They wait.
    Fixed,
    /// They move on to the next subset with room, and stay there.
    Adaptive,
    /// They wait, and later subsets run stand-ins meanwhile, above the total.
    Reserving,
}

/// The replicas that each of `subsets` should have.
///
/// - They add up to `total`, stand-ins aside, unless fixed numbers or maximums rule that out.
/// - A higher total shrinks no subset and a lower one grows none, unless a percentage would be missed
///   by a whole replica.
/// - If the current counts keep to the rules, they stay.
///
/// The time that it takes does not depend on the total.
#[must_use]
pub fn allocate(total: Option<u32>, scheduling: Scheduling, subsets: &[Subset]) -> Vec<u32> {
    let total = total.unwrap_or_default();
    let is_bounded = subsets.iter().any(|subset| subset.min.is_some() || subset.max.is_some());
    match scheduling {
        Scheduling::Fixed if !is_bounded => shares::share_out(total, subsets),
        Scheduling::Fixed => bounds::in_order(total, subsets),
        Scheduling::Adaptive => bounds::overflowing(total, subsets),
        Scheduling::Reserving => bounds::with_stand_ins(total, subsets),
    }
}
