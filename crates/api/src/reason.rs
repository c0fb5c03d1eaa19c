//! The one word that says why, in `status.rollout.reason` and in an event.

use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// Each prints as its name. `docs/reference.md` says what it means and what to do about it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(const_into_str)]
#[non_exhaustive]
pub enum Reason {
    // A rollout that goes well.
    Progressing,
    Complete,
    NotReady,
    MinReadySeconds,
    Terminating,
    UpdatingInPlace,
    LifecycleHook,
    WaitingForSubset,
    Paused,
    OnDelete,

    // Evictions.
    Draining,
    DrainBlocked,

    // Guarded releases.
    Pulling,
    Soaking,
    NoData,
    MetricsUnavailable,
    AwaitingApproval,
    PolicyMissing,
    PolicyConflict,
    InvalidPolicy,
    BadQuery,
    CannotPull,
    RollingBack,
    RolledBack,
    ReleaseFailed,

    // Pods that do not run.
    ImagePullBackOff,
    CrashLoopBackOff,
    CannotStart,
    PodFailed,
    RestartBackOff,
    ReplicaRestartBudgetExceeded,
    StuckTerminating,
    NoRoom,
    NoTopology,
    Regrouping,
    ClaimsInUse,

    // Writes that are refused.
    FailedCreate,
    FailedUpdate,
    FailedResize,
    FailedDelete,

    // A spec that cannot be carried out.
    InvalidSpec,
    NotInPlace,
    SelectorMismatch,
    NoBudget,
    NoGangScheduler,
    KindNotServed,
    TotalNotMet,
    ScalerConflict,
    ProgressDeadlineExceeded,

    // Takeovers, restores and lost records.
    NotObserved,
    LeftToUpstream,
    Moving,
    TakingOver,
    Restoring,
    StableRevisionLost,
    RevisionLost,
    UnreadableStatus,
    UnreadableUpdate,

    // Only in events, which tell of a write that was made.
    CreatingRevision,
    RestoredRevision,
    SuccessfulCreate,
    SuccessfulDelete,
    SuccessfulUpdatePodReCreate,
    SuccessfulUpdatePodInPlace,
    UpdateWithoutDraining,
    PreparingDelete,
    Revived,
    PrunedPodsToDelete,
    GroupsProgressing,
    GroupsUpdating,
    AllGroupsReady,
    GroupUnschedulable,
    GroupRestartBackoff,
    RecreateGroup,
    RecreatePod,
    SuccessfulUpdateSubset,
    RollingUpdateStarted,
    RollingUpdateCompleted,
    ScalingUp,
    ScalingDown,
    LWSDeleted,
    ScalerCreated,
    ScalerDeleted,
    EvictionGranted,
    EvictionWithdrawn,
    EvictionLapsed,
    ReleaseStarted,
    StepPassed,
    ReadingFailed,
    ReleaseAccepted,
}

impl Reason {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub const fn as_str(self) -> &'static str {
        self.into_str()
    }

    /// Whether a release visibly fails: its pods cannot start, or they crash.
    ///
    /// Lack of room is no failure, since a node may be on its way. Nor is a failed write, which
    /// may work when it is tried again. Where waiting cannot help, the verdict is Blocked.
    pub const fn is_failure(self) -> bool {
        matches!(
            self,
            Self::ImagePullBackOff
                | Self::CrashLoopBackOff
                | Self::CannotStart
                | Self::PodFailed
                | Self::RestartBackOff
                | Self::ReplicaRestartBudgetExceeded
                | Self::ProgressDeadlineExceeded
        )
    }
}
