//! How things stand. A `unit` is a position in the slice that was passed to [`plan`](crate::plan).
//!
//! `Display` leaves the unit unnamed, for the caller to put its name in front.

use std::fmt;

/// How a workload stands with respect to its goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// There are actions, and each has its cause.
    Progressing,
    /// Something should happen by itself.
    Waiting(Wait),
    /// The user asked it to stop here.
    Held(Hold),
    /// It cannot go on unless something is changed.
    Blocked(Blocker),
    /// Exactly R units, all serving, and none outdated.
    Done,
}

/// What should happen by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Wait {
    /// The unit is starting or broken.
    NotReady { unit: usize },
    /// The unit has no room.
    NoRoom { unit: usize },
    /// The unit has not yet been ready for minReadySeconds.
    MinReady { unit: usize },
    /// The unit is being updated in place.
    Updating { unit: usize },
    /// A hook holds the unit.
    Hook { unit: usize },
    /// The unit is not gone yet.
    Terminating { unit: usize },
}

/// How the user stopped a rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Hold {
    /// It is paused.
    Paused,
    /// The unit is ready, and minReadySeconds is a [hold](crate::MinReady::Hold).
    MinReady { unit: usize },
    /// The unit stays on its revision until the user deletes it.
    OnDelete { unit: usize },
}

/// What stands in the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Blocker {
    /// The unit has no room, and all that may be done to make some has been done.
    NoRoom { unit: usize, remedy: Remedy },
    /// The unit may only be updated in place, and cannot be.
    NotInPlace { unit: usize },
}

/// What would make room. A larger cluster or a smaller template always would.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Remedy {
    /// Nothing else: this workload has no room to give up.
    AddRoom,
    /// Delete this outdated unit, unless it is only starting: it holds room and does not serve.
    Delete { unit: usize },
    /// Raise maxUnavailable `to` this count.
    RaiseMaxUnavailable { to: u32 },
    /// Let the last serving unit go: set the surge-first wait, and raise maxUnavailable to
    /// `max_unavailable` if that is given.
    AllowDowntime { max_unavailable: Option<u32> },
}

impl Verdict {
    /// The unit that the verdict is about, if there is one.
    #[must_use]
    pub fn unit(&self) -> Option<usize> {
        match *self {
            Self::Progressing | Self::Held(Hold::Paused) | Self::Done => None,
            Self::Waiting(
                Wait::NotReady { unit }
                | Wait::NoRoom { unit }
                | Wait::MinReady { unit }
                | Wait::Updating { unit }
                | Wait::Hook { unit }
                | Wait::Terminating { unit },
            )
            | Self::Held(Hold::MinReady { unit } | Hold::OnDelete { unit })
            | Self::Blocked(Blocker::NoRoom { unit, .. } | Blocker::NotInPlace { unit }) => {
                Some(unit)
            }
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Progressing => f.write_str("progressing"),
            Self::Waiting(wait) => wait.fmt(f),
            Self::Held(hold) => hold.fmt(f),
            Self::Blocked(blocker) => blocker.fmt(f),
            Self::Done => f.write_str("done"),
        }
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotReady { .. } => "not ready",
            Self::NoRoom { .. } => "waiting for room",
            Self::MinReady { .. } => "not yet ready for minReadySeconds",
            Self::Updating { .. } => "being updated in place",
            Self::Hook { .. } => "held by a lifecycle hook",
            Self::Terminating { .. } => "still terminating",
        })
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Paused => "paused",
            Self::MinReady { .. } => "held by minReadySeconds; lower it to go on",
            Self::OnDelete { .. } => "outdated until it is deleted",
        })
    }
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoRoom { remedy, .. } => write!(f, "no room; {remedy}"),
            Self::NotInPlace { .. } => f.write_str(
                "cannot be updated in place; revert the template or allow it to be recreated",
            ),
        }
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("add capacity or change the template")?;
        match self {
            Self::AddRoom => Ok(()),
            Self::Delete { .. } => f.write_str(", or delete the old replica if it is broken"),
            Self::RaiseMaxUnavailable { to } => write!(f, ", or raise maxUnavailable to {to}"),
            Self::AllowDowntime { max_unavailable } => {
                f.write_str(", or accept downtime: set the surge-first timeout")?;
                max_unavailable.map_or(Ok(()), |to| write!(f, " and raise maxUnavailable to {to}"))
            }
        }
    }
}
