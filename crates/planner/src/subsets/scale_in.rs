//! A scale-in takes what does not serve first, in whichever subset that is.
//!
//! A child that would lose serving units keeps them, and one with units that do not serve goes
//! below its allocation instead. Once all that it has left serves, it grows back, as a move.

use std::ops::RangeInclusive;

use super::{ChildSize, ScaleIn, Subset, narrow, sum};
use crate::Amount;

impl Subset<'_> {
    /// The sizes that it may have for a while, with `allocated` of the `total`. Numbers and bounds
    /// hold, and a subset whose allocation has just risen gets all of it.
    #[must_use]
    pub fn leeway(&self, allocated: u32, total: u32) -> RangeInclusive<u32> {
        if matches!(self.replicas, Some(Amount::Count(_) | Amount::Percent(0))) {
            return allocated..=allocated;
        }
        let least = match self.min {
            _ if allocated > self.current => allocated,
            min => min.map_or(0, |min| min.rounded_down(total)),
        };
        let most = self.max.map_or(u32::MAX, |max| max.rounded_up(total));
        least.min(allocated)..=most.max(allocated)
    }
}

/// Shifts the targets of `children`, for [`hand_over`](super::hand_over), towards the units that
/// serve. Their sum stays, and each stays within its [`Subset::leeway`], or as it is without one.
pub fn keep_serving(children: &mut [ChildSize], leeways: &[RangeInclusive<u32>]) {
    let (mut can_keep, mut can_spare, mut awaited) = (Vec::new(), Vec::new(), 0);
    for (position, child) in children.iter().enumerate() {
        let leeway = leeways.get(position).cloned().unwrap_or(child.target..=child.target);
        let spare = child.can_spare(*leeway.start());
        let (_, size) = child.size_to_keep(u32::MAX);
        can_keep.push(size.min(*leeway.end()).saturating_sub(child.target));
        can_spare.push(spare);
        // A move has first claim on what is kept. Otherwise the units that its receiver is still
        // starting would be taken for broken ones.
        if spare == 0 && (child.receiving || child.target > child.replicas) {
            awaited += u64::from(child.lacks());
        }
    }
    let shifted = sum(can_keep.clone()).saturating_sub(awaited).min(sum(can_spare.clone()));
    let shares = in_turn(shifted, can_keep).zip(in_turn(shifted, can_spare));
    for (child, (kept, spared)) in children.iter_mut().zip(shares) {
        child.target = child.target + kept - spared;
    }
}

/// Gives each as much of `left` as its limit allows.
fn in_turn(mut left: u64, limits: Vec<u32>) -> impl Iterator<Item = u32> {
    limits.into_iter().map(move |limit| {
        let share = limit.min(narrow(left));
        left -= u64::from(share);
        share
    })
}

impl ChildSize {
    /// How far it can go below its target, down to `least`, and lose only units that do not serve.
    fn can_spare(&self, least: u32) -> u32 {
        let needed = match &self.scale_in {
            ScaleIn::FromTheTop(indices) => {
                indices.iter().rfind(|&&index| index < self.replicas).map_or(0, |index| index + 1)
            }
            ScaleIn::Unknown if self.serving > 0 => self.replicas,
            ScaleIn::UnreadyFirst | ScaleIn::Unknown => self.serving,
        };
        let has_unready = needed < self.replicas && !self.receiving && self.reserved == 0;
        if has_unready { self.target.saturating_sub(needed.max(least)) } else { 0 }
    }
}
