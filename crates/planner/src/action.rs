//! What to do.

use std::fmt;

use crate::Revision;

/// One write. A `unit` is a position in the slice that was passed to [`plan`](crate::plan).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Action {
    /// Create a unit of `revision`, with an `index` exactly if units are ordinal.
    Create { revision: Revision, index: Option<u32>, cause: Cause },
    /// Remove a unit, or hand it to its removal hook.
    Remove { unit: usize, cause: Cause },
    /// Move a unit to the target where it stands, or hand it to its update hook.
    UpdateInPlace { unit: usize, cause: Cause },
    /// Take back a unit that a hook holds for removal, in place of creating one like it.
    Revive { unit: usize, cause: Cause },
}

/// Why an action is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The number of replicas changed.
    Scale,
    /// A replica is missing: it was lost, or an earlier plan did not get to it.
    Repair,
    /// A unit above the replicas is needed, or is needed no longer.
    Surge,
    /// An outdated unit gives way to the target.
    Replace,
    /// An outdated unit is not serving, so it goes at no cost.
    Broken,
    /// The user marked the unit for removal.
    Marked,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scale => "scaling",
            Self::Repair => "a replica is missing",
            Self::Surge => "surge",
            Self::Replace => "replacing an outdated revision",
            Self::Broken => "outdated and not serving",
            Self::Marked => "marked for removal",
        })
    }
}
