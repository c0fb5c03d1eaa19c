//! From counts and percentages to the figures that a plan keeps to.

use crate::{Goal, Identity, Lifecycle, Replacement, SurgeFirst, Unit, narrow};

/// A number of units, given outright or as a share of the replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Amount {
    /// This many.
    Count(u32),
    /// This many for every hundred replicas.
    Percent(u32),
}

impl Amount {
    pub(crate) fn rounded_down(self, replicas: u32) -> u32 {
        narrow(self.hundredths(replicas) / 100)
    }

    pub(crate) fn rounded_up(self, replicas: u32) -> u32 {
        narrow(self.hundredths(replicas).div_ceil(100))
    }

    fn hundredths(self, replicas: u32) -> u64 {
        match self {
            Self::Count(count) => u64::from(count) * 100,
            Self::Percent(percent) => u64::from(percent) * u64::from(replicas),
        }
    }
}

impl From<u32> for Amount {
    fn from(count: u32) -> Self {
        Self::Count(count)
    }
}

/// A goal's limits, as counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Budget {
    /// maxSurge, S.
    pub surge: u32,
    /// maxUnavailable, U. It is 1 where S and U would both be 0.
    pub unavailable: u32,
    /// The partition, at most R.
    pub partition: u32,
    /// No serving unit is taken down if fewer than this would be left: R-U, or 1 where the last
    /// serving unit is protected.
    pub floor: u32,
    /// Nothing is created above this: R+S.
    pub ceiling: u32,
}

impl Goal {
    /// The limits as counts. [`Plan::budget`](crate::Plan::budget) differs only after a rollout's
    /// wait for room has run out.
    #[must_use]
    pub fn budget(&self) -> Budget {
        self.budget_from(self.replicas)
    }

    /// The limits, with U and the floor measured from `capacity` in place of R.
    pub(crate) fn budget_from(&self, capacity: u32) -> Budget {
        let surge = self.max_surge.rounded_up(self.replicas);
        let unavailable = match (surge, self.identity) {
            (0, Identity::Anonymous) => self.max_unavailable.rounded_up(capacity).max(1),
            (0, Identity::Ordinal) => self.max_unavailable.rounded_down(capacity).max(1),
            _ => self.max_unavailable.rounded_down(capacity),
        };
        let protects_last = surge > 0 && capacity > 0 && self.surge_first == SurgeFirst::Default;
        Budget {
            surge,
            unavailable,
            partition: self.partition_count(),
            floor: capacity.saturating_sub(unavailable).max(protects_last.into()),
            ceiling: self.replicas.saturating_add(surge),
        }
    }

    /// Every unit does, except a terminating one under [`Replacement::TerminationStarted`].
    pub(crate) fn counts_against_the_ceiling(&self, unit: &Unit) -> bool {
        unit.lifecycle != Lifecycle::Terminating
            || self.replacement == Replacement::TerminationComplete
    }

    fn partition_count(&self) -> u32 {
        let most = match (self.identity, self.partition) {
            (Identity::Anonymous, Amount::Percent(..100)) if self.replicas > 1 => self.replicas - 1,
            _ => self.replicas,
        };
        self.partition.rounded_up(self.replicas).min(most)
    }
}
