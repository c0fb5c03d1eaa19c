//! What a kind implements, what one pass gives it, and what it answers.

use tidegate_api::{
    FieldError,
    extensions::Extensions,
    kinds::{KindInfo, Spec},
    reason::Reason,
    status::{RolloutStatus, Verdict},
    takeover::Obstacle,
};

use crate::model::{
    api_error::ApiError,
    capacity::Capacity,
    clock::Clock,
    desired::Desired,
    event::Event,
    failure::Failures,
    guard::{Guard, Guarded},
    options::Options,
    rollout,
    scope::Scope,
    source::{Source, Watch},
    status::Status,
    step::Step,
    workload::WorkloadMeta,
};

/// What is particular to a kind.
pub trait Reconciler: Sized + Send + Sync + 'static {
    type Spec: Spec + Send + Sync;
    type Status: Status;
    /// The objects that belong to one workload.
    type Objects: Send;
    /// What one pass hands to the next, and a restart of the operator loses.
    type Carried: Default + Send + Sync;

    /// Which pods are watched, and the workload that each belongs to.
    fn pods(kind: &'static KindInfo) -> Scope;

    /// What the spec asks for. [`decide`](Self::decide) must go by the same.
    fn desired(
        workload: &WorkloadMeta,
        spec: &Self::Spec,
        extensions: &Extensions,
        options: &Options,
    ) -> Result<Desired, FieldError>;

    fn watch(watches: &mut impl Watch, kind: &'static KindInfo, options: &Options);

    fn observe(
        source: &impl Source,
        kind: &'static KindInfo,
        options: &Options,
    ) -> impl Future<Output = Result<Self::Objects, ApiError>> + Send;

    fn decide(pass: &Pass<Self>, objects: &Self::Objects) -> Decision<Self::Status>;

    fn carry(_: &Pass<Self>, _: &Self::Objects, _: &Decision<Self::Status>) -> Self::Carried {
        Self::Carried::default()
    }
}

/// All that a decision may depend on, besides the workload's objects.
pub struct Pass<'a, R: Reconciler> {
    pub workload: &'a WorkloadMeta,
    pub spec: &'a R::Spec,
    pub extensions: &'a Extensions,
    pub status: &'a R::Status,
    pub options: &'a Options,
    pub carried: &'a R::Carried,
    /// A step that failed is tried again, with backoff, for as long as it is decided on.
    pub failures: &'a Failures,
    pub clock: &'a Clock,
    /// For the names of new pods.
    pub random_seed: u64,
    pub guard: &'a Guard<'a>,
}

#[derive(Debug)]
pub struct Decision<S> {
    pub status: S,
    pub steps: Vec<Step>,
    /// Published once the status is stored.
    pub events: Vec<Event>,
    /// `None` if the workload is left alone.
    pub capacity: Option<Capacity>,
    /// `None` leaves a release as it is.
    pub guarded: Option<Guarded>,
}

impl<S: Status> Decision<S> {
    /// Leaves the workload's objects alone, and says why.
    pub fn blocked(status: &S, reason: Reason, message: String) -> Self {
        let mut rollout = status.clone().rollout().clone();
        rollout::overrule(&mut rollout, Verdict::Blocked, reason, message);
        Self::only_reporting(status, rollout)
    }

    pub fn left_to_upstream(status: &S, obstacle: &Obstacle) -> Self {
        let message = format!("it is left to the upstream operator, as {obstacle}");
        Self::blocked(status, Reason::LeftToUpstream, message)
    }

    pub fn moving(status: &S) -> Self {
        let mut rollout = status.clone().rollout().clone();
        let message = "it is being moved to another API group, and nothing is repaired meanwhile: \
                       run `kubectl tidegate adopt` or `hand-back` again if that was interrupted";
        rollout::overrule(&mut rollout, Verdict::Waiting, Reason::Moving, message.into());
        Self::only_reporting(status, rollout)
    }

    pub fn only_reporting(status: &S, rollout: RolloutStatus) -> Self {
        let mut status = status.clone();
        *status.rollout() = rollout;
        Self { status, steps: Vec::new(), events: Vec::new(), capacity: None, guarded: None }
    }
}
