//! What the user asks for.

use crate::{Amount, Revision};

/// The wanted state of a workload, and the limits on the way there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Goal {
    /// Whether units have an index.
    pub identity: Identity,
    /// The revision of the present template.
    pub target: Revision,
    /// The number of units wanted, R.
    pub replicas: u32,
    /// How many units may exist above R.
    pub max_surge: Amount,
    /// How many of R may be taken out of service.
    pub max_unavailable: Amount,
    /// How many units stay off the target: for ordinal units, those below this index.
    pub partition: Amount,
    /// Stops replacement and new surge. Scaling and repair go on, on the stable revision.
    pub paused: bool,
    /// Whether outdated units are replaced unasked.
    pub updates: Updates,
    /// How long surge goes first on a full cluster.
    pub surge_first: SurgeFirst,
    /// Whether minReadySeconds is a wait or a hold. Only the verdict depends on it.
    pub min_ready: MinReady,
    /// Whether terminating units count against the ceiling.
    pub replacement: Replacement,
    /// Creates wait while this many units of their revision are not [available] or, off the target,
    /// not serving. A percentage rounds up, and the limit is at least one.
    ///
    /// [available]: crate::Health::Available
    pub scale_up_limit: Option<Amount>,
}

impl Goal {
    /// A goal that replaces one unit at a time, with no surge, partition or pause.
    #[must_use]
    pub fn new(identity: Identity, target: Revision, replicas: u32) -> Self {
        Self {
            identity,
            target,
            replicas,
            max_surge: Amount::Count(0),
            max_unavailable: Amount::Count(1),
            partition: Amount::Count(0),
            paused: false,
            updates: Updates::default(),
            surge_first: SurgeFirst::default(),
            min_ready: MinReady::default(),
            replacement: Replacement::default(),
            scale_up_limit: None,
        }
    }
}

/// How units are told apart. Each goes with one API's rounding; surge and partition round up in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    /// Each has an index, and at rest they are 0..R. As in a LeaderWorkerSet, maxUnavailable rounds
    /// down.
    Ordinal,
    /// Any unit is as good as another. As in a CloneSet, maxUnavailable rounds down only if there is
    /// surge, and a partition below 100% leaves at least one of several replicas to update.
    Anonymous,
}

/// Who starts the replacement of a unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Updates {
    /// The planner.
    #[default]
    Automatic,
    /// The user, by deleting it. It comes back on the target, proven or not.
    OnDelete,
}

/// The wait after which a rollout that finds no room for surge may spend maxUnavailable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SurgeFirst {
    /// Nobody set it. With surge allowed, the last serving unit is never taken down.
    #[default]
    Default,
    /// The user set it, and so accepts that the last serving unit may go.
    Explicit,
    /// The user set it to zero: maxUnavailable is spent from the start.
    Off,
}

/// What minReadySeconds is being used for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MinReady {
    /// It will pass soon.
    #[default]
    Wait,
    /// It is so long that the user means to end it with an edit, as in a blue-green release.
    Hold,
}

impl MinReady {
    /// An hour or more is a hold.
    #[must_use]
    pub fn from_seconds(seconds: u64) -> Self {
        if seconds >= 3600 { Self::Hold } else { Self::Wait }
    }
}

/// When a terminating unit gives up its place under the ceiling. Its index is taken until it is
/// gone, either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Replacement {
    /// At once.
    #[default]
    TerminationStarted,
    /// When it is gone.
    TerminationComplete,
}
