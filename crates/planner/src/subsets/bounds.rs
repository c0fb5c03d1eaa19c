//! Allocation that fills the subsets in list order, between their minimums and maximums.
//!
//! A percentage seldom comes to a whole number. It aims at the nearest, and lets the one on the
//! other side stand, so that a change of the total need not move a replica between subsets.

use super::{Room, Subset, narrow, sum};
use crate::Amount;

/// A bound, as whole numbers.
#[derive(Clone, Copy)]
struct Bound {
    down: u32,
    nearest: u32,
    up: u32,
}

impl Bound {
    fn of(amount: Amount, total: u32) -> Self {
        let nearest = match amount {
            Amount::Count(count) => count,
            Amount::Percent(percent) => narrow((u64::from(percent) * u64::from(total) + 50) / 100),
        };
        Self { down: amount.rounded_down(total), nearest, up: amount.rounded_up(total) }
    }
}

/// A subset while it is being filled.
struct SubsetFill {
    min: Bound,
    max: Bound,
    current: u32,
    /// The most that it has room for.
    room: u32,
    count: u32,
}

struct Filling {
    subsets: Vec<SubsetFill>,
    left: u32,
}

impl Filling {
    fn new(total: u32, subsets: &[Subset]) -> Self {
        let empty = |subset: &Subset| SubsetFill {
            min: Bound::of(subset.min.unwrap_or(Amount::Count(0)), total),
            max: Bound::of(subset.max.unwrap_or(Amount::Count(u32::MAX)), total),
            current: subset.current,
            room: match subset.room {
                Room::Open => u32::MAX,
                Room::Full { holds } => holds.min(subset.current),
            },
            count: 0,
        };
        Self { subsets: subsets.iter().map(empty).collect(), left: total }
    }

    /// Raises each subset in turn to its `level`, while replicas last.
    fn raise(mut self, level: impl Fn(&SubsetFill) -> u32) -> Self {
        for subset in &mut self.subsets {
            let added = level(subset).saturating_sub(subset.count).min(self.left);
            subset.count += added;
            self.left -= added;
        }
        self
    }

    /// Grants the minimums, and leaves what is `kept` where it is, as far as the bounds allow.
    fn keep(self, kept: impl Fn(&SubsetFill) -> u32) -> Self {
        // Where the minimums cannot all be met, nothing is moved to meet some.
        let counted =
            self.subsets.iter().map(|subset| subset.min.down.saturating_sub(subset.count));
        let is_overbooked = sum(counted) > self.left.into();
        // From the firmest claim to the weakest, and at each a replica in place before a new one.
        self.raise(|subset| kept(subset).min(subset.min.down))
            .raise(|subset| if is_overbooked { kept(subset).min(subset.min.up) } else { 0 })
            .raise(|subset| subset.min.down)
            .raise(|subset| kept(subset).min(subset.min.nearest))
            .raise(|subset| kept(subset).min(subset.max.nearest))
            .raise(|subset| kept(subset).min(subset.max.up.max(subset.min.up)))
            .raise(|subset| subset.min.nearest)
    }

    /// Like [`Self::raise`], but what a subset has no room for is not taken from what is left.
    fn reserve(mut self, level: impl Fn(&SubsetFill) -> u32) -> Self {
        for subset in &mut self.subsets {
            let raised = level(subset).clamp(subset.count, subset.count.saturating_add(self.left));
            self.left -= raised.min(subset.room) - subset.count.min(subset.room);
            subset.count = raised;
        }
        self
    }

    /// Whether no subset has more than its minimum while an earlier one could take more.
    fn is_in_order(&self) -> bool {
        let from_first_gap =
            self.subsets.iter().skip_while(|subset| subset.count >= subset.max.down);
        from_first_gap.skip(1).all(|subset| subset.count <= subset.min.up)
    }

    fn counts(&self) -> Vec<u32> {
        self.subsets.iter().map(|subset| subset.count).collect()
    }
}

/// The first filling that is in order, of three that move ever more replicas.
pub(super) fn in_order(total: u32, subsets: &[Subset]) -> Vec<u32> {
    let keeping = |kept: fn(&SubsetFill) -> u32| {
        Filling::new(total, subsets).keep(kept).raise(|subset| subset.max.nearest)
    };
    // A subset behind one that could take more may keep only its minimum, rounded up.
    let minimums_first = Filling::new(total, subsets)
        .keep(|subset| subset.current.min(subset.min.up))
        .keep(|subset| subset.current)
        .raise(|subset| subset.max.nearest);
    let from_current = [keeping(|subset| subset.current), minimums_first];
    from_current.into_iter().find(Filling::is_in_order).unwrap_or_else(|| keeping(|_| 0)).counts()
}

pub(super) fn overflowing(total: u32, subsets: &[Subset]) -> Vec<u32> {
    Filling::new(total, subsets)
        .keep(|subset| subset.current.min(subset.room))
        .raise(|subset| subset.max.nearest.min(subset.room))
        // There is no room anywhere. The demand stays, where a node autoscaler can see it.
        .raise(|subset| subset.max.nearest.min(subset.current))
        .raise(|subset| subset.max.nearest)
        .counts()
}

pub(super) fn with_stand_ins(total: u32, subsets: &[Subset]) -> Vec<u32> {
    if subsets.iter().all(|subset| subset.room == Room::Open) {
        return in_order(total, subsets);
    }
    let mut filling = Filling::new(total, subsets)
        .reserve(|subset| subset.min.nearest)
        .reserve(|subset| subset.max.nearest.min(subset.current.max(subset.room)));
    // Where every subset is full, the reserved replicas are the demand.
    filling.left = narrow(u64::from(total).saturating_sub(sum(filling.counts())));
    filling.raise(|subset| subset.max.nearest).counts()
}
