//! A story: a workload at rest, and what then happens to it.

use crate::simulation::{cluster::Mishap, manifests::Manifest};

#[derive(Clone, Debug)]
pub struct Story {
    /// `None` if it is not a seeded one.
    pub seed: Option<u64>,
    pub setup: Setup,
    /// Each with the seconds until the next. With 0, only the operator gets to act.
    pub events: Vec<(Event, u32)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub subject: Subject,
    pub replicas: u32,
    pub surge: u32,
    pub unavailable: u32,
    pub in_place: bool,
    /// Over all subsets, if there are any.
    pub budget: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    CloneSet,
    LeaderWorkerSet,
    SubsetsOfCloneSets,
    SubsetsOfGroups,
    HashGroups,
    SubsetsOfHashGroups,
    Roles,
    SlicesOfHashRoles,
}

/// Calls a function that is generic over the [`Manifest`] of a [`Subject`].
macro_rules! with_manifest {
    ($subject:expr, $function:ident($($argument:expr),*)) => {{
        use $crate::simulation::{
            manifests::{CloneSets, HashGroups, LeaderWorkerSets, RolesOf, SubsetsOf},
            stories::story::Subject,
        };
        match $subject {
            Subject::CloneSet => $function::<CloneSets>($($argument),*),
            Subject::LeaderWorkerSet => $function::<LeaderWorkerSets>($($argument),*),
            Subject::SubsetsOfCloneSets => $function::<SubsetsOf<CloneSets>>($($argument),*),
            Subject::SubsetsOfGroups => $function::<SubsetsOf<LeaderWorkerSets>>($($argument),*),
            Subject::HashGroups => $function::<HashGroups>($($argument),*),
            Subject::SubsetsOfHashGroups => $function::<SubsetsOf<HashGroups>>($($argument),*),
            Subject::Roles => $function::<RolesOf<LeaderWorkerSets>>($($argument),*),
            Subject::SlicesOfHashRoles => $function::<RolesOf<HashGroups, 2>>($($argument),*),
        }
    }};
}
pub(super) use with_manifest;

impl Subject {
    pub const ALL: [Self; 8] = [
        Self::CloneSet,
        Self::LeaderWorkerSet,
        Self::SubsetsOfCloneSets,
        Self::SubsetsOfGroups,
        Self::HashGroups,
        Self::SubsetsOfHashGroups,
        Self::Roles,
        Self::SlicesOfHashRoles,
    ];

    /// How many workloads make its pods, at rest.
    pub fn parts(self) -> u32 {
        match self {
            Self::CloneSet | Self::LeaderWorkerSet | Self::HashGroups => 1,
            Self::SlicesOfHashRoles => 4,
            _ => 2,
        }
    }

    pub fn has_roles(self) -> bool {
        matches!(self, Self::Roles | Self::SlicesOfHashRoles)
    }

    pub fn has_subsets(self) -> bool {
        self.parts() > 1 && !self.has_roles()
    }

    pub fn has_hash_groups(self) -> bool {
        matches!(self, Self::HashGroups | Self::SubsetsOfHashGroups | Self::SlicesOfHashRoles)
    }

    pub fn has_groups(self) -> bool {
        !matches!(self, Self::CloneSet | Self::SubsetsOfCloneSets)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    // What users do.
    Release(Release),
    Restart,
    Scale(u32),
    Partition(u32),
    WhenScaled(Retention),
    /// Of the claim at this position, with its labels and owners.
    CopyClaim(usize),
    /// `kubectl drain` of the node with this number, which is given up after so many seconds.
    Drain(usize, u32),

    // What goes wrong.
    /// The pod at this position.
    LosePod(usize),
    DeleteRevision(usize),
    LoseStatus,
    /// The cluster is lost, and comes back from a backup with so many seconds between the kinds.
    Restore(Backup, u32),
    Refuse(Refused),
    /// From now on there are only so many GPUs more than are in use.
    FillCluster(u64),
    /// After so many writes.
    Operator(Mishap, u32),
    /// Ends refusals and cordons, and adds nodes.
    Mend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// The first, so this is an undo.
    V1,
    V2,
    /// A new image, and memory that is no whole number of bytes.
    Resized,
    Slow,
    NeverReady,
    Crashing,
    /// It asks for more GPUs than a node has.
    TooLarge,
    /// Its node selector matches no node.
    Mistyped,
    /// The one that ends every story.
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    Retain,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backup {
    /// Claims, then pods, and then the rest by name.
    InVelerosOrder,
    WithPodsLast,
    WithoutPods,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refused {
    /// Those that would change a pod's image.
    NewImages,
    Patches,
    Deletes,
    Creates,
}

impl Release {
    pub fn tag(self) -> &'static str {
        match self {
            Self::V1 => "v1",
            Self::V2 => "v2",
            Self::Resized => "resized",
            Self::Slow => "slow",
            Self::NeverReady => "unready",
            Self::Crashing => "crash",
            Self::TooLarge => "large",
            Self::Mistyped => "mistyped",
            Self::Last => "last",
        }
    }

    pub fn works(self) -> bool {
        self.fits() && !matches!(self, Self::NeverReady | Self::Crashing)
    }

    /// Those that fit differ only in what can change in place.
    pub fn fits(self) -> bool {
        !matches!(self, Self::TooLarge | Self::Mistyped)
    }

    /// Pods as users write them: two containers, whose names are not in alphabetical order.
    pub fn patch<R: Manifest>(self) -> String {
        let (tag, memory) = (self.tag(), if self == Self::Resized { "1.2Gi" } else { "1Gi" });
        let gpus = if self == Self::TooLarge { 10_000 } else { 1 };
        let selector = if self == Self::Mistyped { "{ pool: h1OO }" } else { "null" };
        R::pod(&format!(
            "nodeSelector: {selector}, containers: [
                {{ name: vllm, image: 'vllm:{tag}', resources: {{ limits: {{ nvidia.com/gpu: {gpus}, memory: {memory} }} }} }},
                {{ name: metrics, image: 'metrics:{tag}' }}
            ]"
        ))
    }
}

impl Event {
    fn is_a_rollout(self) -> bool {
        matches!(self, Self::Release(_) | Self::Restart)
    }

    fn is_a_fault(self) -> bool {
        use Event::{
            DeleteRevision, Drain, FillCluster, LosePod, LoseStatus, Operator, Refuse, Restore,
        };
        matches!(
            self,
            LosePod(_)
                | Drain(..)
                | DeleteRevision(_)
                | LoseStatus
                | Restore(..)
                | Refuse(_)
                | FillCluster(_)
                | Operator(..)
        )
    }
}

impl Setup {
    /// On [`Release::V1`], with a claim for each pod.
    pub fn manifest<R: Manifest>(&self) -> serde_json::Value {
        let mut patches = vec![R::with_claims(), Release::V1.patch::<R>()];
        patches.extend(self.in_place.then(R::in_place));
        patches.extend(self.budget.map(|budget| {
            format!("metadata: {{ annotations: {{ tidegate.dev/max-unavailable: '{budget}' }} }}")
        }));
        let patches = Vec::from_iter(patches.iter().map(String::as_str));
        R::web(self.replicas, self.surge, self.unavailable, &patches)
    }
}

impl Story {
    /// The releases and restarts after which a fault comes, before the next one does.
    pub fn faulted_rollouts(&self) -> usize {
        let rollouts = self.events.split(|(event, _)| event.is_a_rollout()).skip(1);
        rollouts.filter(|events| events.iter().any(|(event, _)| event.is_a_fault())).count()
    }

    pub fn title(&self) -> String {
        let seed = self.seed.map(|seed| format!("SEED={seed} ")).unwrap_or_default();
        format!("{seed}{:?}", self.setup)
    }
}
