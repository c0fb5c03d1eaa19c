//! Guarded releases, as a pure function of a workload's replicas, its policy and its status.
//!
//! A kind describes itself as a [`Subject`], and is given a [`Course`], by which it adjusts the
//! planner's goal. The guard itself writes nothing but the status and its pull pods.
//!
//! | Module | Decides |
//! |---|---|
//! | [`release`] | When a release begins and ends, and what an order does to it |
//! | [`steps`] | How an open release gets from step to step |
//! | [`pull`] | Which images to pull where, before a step |
//! | [`faults`], [`readings`] | The built-in check, and the outcome of each reading |
//! | [`words`], [`waits`] | The verdict |

mod faults;
mod policy;
mod pull;
mod pull_pod;
mod readings;
mod release;
mod steps;
mod subject;
mod waits;
mod words;

use std::collections::BTreeSet;

use jiff::Timestamp;
use tidegate_api::{
    kinds::KindInfo,
    rollout_policy::{PULL_POD, Phase, Release},
    status::RolloutStatus,
};
use tidegate_planner::{Amount, Promotion};

use self::{faults::Watched, policy::Policy, pull_pod::PullPod, words::Standing};
pub use self::{
    pull::{Images, templates_in_use},
    readings::{Answer, Answers, Questions},
    subject::{Member, Subject},
};
use crate::model::{
    api_error::ApiError,
    clock::Clock,
    event::Event,
    failure::Failures,
    object::{Cached, View},
    options::Options,
    resource::Resource,
    scope::Scope,
    source::{Source, Watch},
    step::{Step, Write},
    workload::WorkloadMeta,
};

/// What the guard reads besides the workload's own objects.
#[derive(Default)]
pub struct Objects {
    /// All those of the namespace.
    policies: View<Policy>,
    pull_pods: View<PullPod>,
}

impl Objects {
    pub fn watch(watches: &mut impl Watch, kind: &'static KindInfo, options: &Options) {
        if options.rollout_policies {
            watches.watch::<Policy>(Resource::Policy, Scope::Namespace);
            watches.watch::<PullPod>(Resource::PullPod, Scope::OwnedBy(PULL_POD, kind));
        }
    }

    pub async fn observe(source: &impl Source, options: &Options) -> Result<Self, ApiError> {
        if !options.rollout_policies {
            return Ok(Self::default());
        }
        let pull_pods = source.view(Resource::PullPod).await?;
        Ok(Self { policies: source.peek(Resource::Policy), pull_pods })
    }
}

/// What is kept from pass to pass. A restart loses it, so that no reading spans a downtime.
#[derive(Default)]
pub struct Memory {
    /// When this operator first looked at the workload.
    pub since: Option<Timestamp>,
    pub watched: Watched,
    pub answers: Option<Answers>,
}

/// The guard of one workload, during one pass.
pub struct Guard<'a> {
    pub workload: &'a WorkloadMeta,
    pub options: &'a Options,
    pub clock: &'a Clock,
    pub failures: &'a Failures,
    pub random_seed: u64,
    pub objects: &'a Objects,
    pub memory: &'a Memory,
    pub stored: Option<&'a Release>,
}

/// How far a workload may go towards its spec.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Course {
    #[default]
    Unguarded,
    UpTo(Amount),
    Paused,
    /// The stable revision is the target.
    RollBack,
}

/// The guard's decision.
#[derive(Debug, Default)]
pub struct Guarded {
    pub release: Option<Release>,
    pub course: Course,
    pub steps: Vec<Step>,
    pub events: Vec<Event>,
    /// To be put to Prometheus, for a reading that is due.
    pub questions: Option<Questions>,
    pub watched: Watched,
    standing: Option<Standing>,
    /// The names of the pull pods that are still of use.
    pulling: BTreeSet<String>,
}

impl<'a> Guard<'a> {
    /// Whether this pass is to aim at the stable revision. A kind must know that before it can
    /// describe its replicas, so the pass that rejects a release only pauses it.
    pub fn rolls_back(&self) -> bool {
        self.stored().is_some_and(|release| release.phase == Phase::RolledBack)
    }

    /// The hash of the revision to aim at in the place of the spec's.
    pub fn fallback<'s>(&self, status: &'s RolloutStatus) -> Option<&'s str> {
        status.stable_revision.as_deref().filter(|_| self.rolls_back())
    }

    /// Whether a policy selects the workload, or has left a release on it.
    pub fn applies(&self) -> bool {
        self.stored().is_some() || self.policies().next().is_some()
    }

    /// `subject` is asked only if the guard [`applies`](Self::applies).
    pub fn judge<'s>(&self, subject: impl FnOnce() -> Subject<'s>) -> Guarded {
        let mut guarded =
            if self.applies() { release::judge(self, &subject()) } else { Guarded::default() };
        let unwanted =
            self.objects.pull_pods.iter().filter(|pod| {
                !pod.meta.is_terminating() && !guarded.pulling.contains(&pod.meta.name)
            });
        let deletions = unwanted.map(|pod| Write::delete(Resource::PullPod, &pod.meta).into());
        guarded.steps.extend(deletions.collect::<Vec<Step>>());
        guarded
    }

    /// A child is never guarded itself: its parent is.
    fn is_on(&self) -> bool {
        self.options.rollout_policies && self.workload.parent.is_none()
    }

    fn stored(&self) -> Option<&'a Release> {
        self.stored.filter(|_| self.is_on())
    }

    /// Those that select the workload.
    fn policies(&self) -> impl Iterator<Item = &'a Cached<Policy>> {
        let all = self.objects.policies.iter().map(AsRef::as_ref);
        all.filter(|policy: &&Cached<Policy>| self.is_on() && policy.selects(&self.workload.labels))
    }
}

impl Course {
    pub fn promotion(self) -> Promotion {
        if self == Self::Unguarded { Promotion::Allowed } else { Promotion::Withheld }
    }
}
