//! Released names that tidegate itself no longer uses. They know only the first three kinds.

use std::{fmt, str::FromStr};

use kube::core::{ApiResource, ObjectMeta};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    FieldError, Findings,
    clone_set::CloneSetSpec,
    extensions::Extensions,
    kinds::{self, KindInfo, UnknownKind},
    template::Template,
    united_deployment::{ChildKind, UnitedDeploymentSpec},
};

/// One of the first three APIs. [`kinds::ALL`] has every one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    LeaderWorkerSet,
    CloneSet,
    UnitedDeployment,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::LeaderWorkerSet, Self::CloneSet, Self::UnitedDeployment];

    /// Its row in the table.
    pub fn info(self) -> &'static KindInfo {
        match self {
            Self::LeaderWorkerSet => &kinds::LEADER_WORKER_SET,
            Self::CloneSet => &kinds::CLONE_SET,
            Self::UnitedDeployment => &kinds::UNITED_DEPLOYMENT,
        }
    }

    fn of(info: &KindInfo) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.info() == info)
    }

    pub fn resource(self) -> ApiResource {
        self.info().resource()
    }

    pub fn definition_name(self) -> String {
        self.info().definition_name()
    }

    pub fn value_name(self) -> &'static str {
        self.info().chart_key
    }

    pub fn singular(self) -> &'static str {
        self.info().singular
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info().fmt(f)
    }
}

impl FromStr for Kind {
    type Err = UnknownKind;

    fn from_str(name: &str) -> Result<Self, UnknownKind> {
        Self::of(kinds::named(name)?).ok_or_else(|| UnknownKind(name.to_owned()))
    }
}

impl ChildKind {
    /// Use [`kinds::of_child`].
    pub fn api(self) -> Option<Kind> {
        Kind::of(kinds::of_child(self)?)
    }
}

impl Extensions {
    /// Use [`Extensions::of`].
    pub fn read(kind: Kind, metadata: &ObjectMeta) -> Result<Self, FieldError> {
        Self::of(kind.info(), metadata)
    }
}

/// Use [`kinds::Spec`].
pub trait WorkloadSpec: Serialize + DeserializeOwned {
    const KIND: Kind;

    fn check(&self, metadata: &ObjectMeta, findings: &mut Findings);
    fn check_edit(&self, old: Option<&Self>, metadata: &ObjectMeta, findings: &mut Findings);
    fn pod_templates(&self) -> Vec<(String, Value)>;
    fn claim_templates(&self) -> (String, Vec<Template>);
}

macro_rules! workload_spec {
    ($spec:ty, $kind:expr) => {
        impl WorkloadSpec for $spec {
            const KIND: Kind = $kind;

            fn check(&self, metadata: &ObjectMeta, findings: &mut Findings) {
                kinds::Spec::check(self, metadata, findings);
            }

            fn check_edit(&self, old: Option<&Self>, metadata: &ObjectMeta, all: &mut Findings) {
                kinds::Spec::check_edit(self, old, metadata, all);
            }

            fn pod_templates(&self) -> Vec<(String, Value)> {
                kinds::Spec::pod_templates(self)
            }

            fn claim_templates(&self) -> (String, Vec<Template>) {
                kinds::Spec::claim_templates(self).pop().unwrap_or_default()
            }
        }
    };
}

workload_spec!(CloneSetSpec, Kind::CloneSet);
workload_spec!(UnitedDeploymentSpec, Kind::UnitedDeployment);

/// Use the methods of [`KindInfo`], and [`kinds::read`].
pub mod admission {
    use super::*;

    pub fn default(kind: Kind, object: &mut Value) {
        kind.info().default(object);
    }

    pub fn validate(kind: Kind, new: &Value, old: Option<&Value>) -> Findings {
        kind.info().validate(new, old)
    }

    pub fn read<S: WorkloadSpec>(
        metadata: &ObjectMeta,
        spec: &Value,
    ) -> Result<(S, Extensions), FieldError> {
        let spec: S = crate::decode("spec", spec)?;
        let extensions = Extensions::read(S::KIND, metadata)?;
        let mut findings = Findings::default();
        spec.check(metadata, &mut findings);
        findings.errors.into_iter().next().map_or(Ok((spec, extensions)), Err)
    }
}

/// Use the methods of [`KindInfo`].
pub mod crd {
    use kube::CustomResourceExt;

    use super::*;

    pub fn of(kind: Kind) -> Value {
        kind.info().definition()
    }

    pub fn worker_set() -> Value {
        serde_json::json!(crate::worker_set::WorkerSet::crd())
    }

    pub fn pruned_status_field(kind: Kind, installed: &Value) -> Option<String> {
        kind.info().pruned_status_field(installed)
    }
}

/// Use [`takeover`](crate::takeover).
pub mod upstream {
    use k8s_openapi::jiff::Timestamp;

    use super::Kind;
    pub use crate::takeover::{Custody, Traces, disaggregated_sets};
    use crate::{reason::Reason, takeover};

    pub const LEFT_TO_UPSTREAM: &str = Reason::LeftToUpstream.as_str();

    pub fn lease_name(kind: Kind) -> &'static str {
        kind.info().upstream_lease.unwrap_or_default()
    }

    #[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
    pub enum Obstacle {
        #[error("{}", takeover::Obstacle::Running(.0.clone()))]
        Running(String),
        #[error("{}", takeover::Obstacle::DisaggregatedSet(.0.clone()))]
        DisaggregatedSet(String),
        #[error("{}", takeover::Obstacle::StoredVersion(.0.clone()))]
        StoredVersion(String),
        #[error("{}", takeover::Obstacle::NotAsked(.0.info()))]
        NotAsked(Kind),
    }

    impl Traces {
        /// Use [`Traces::obstacles_to`].
        pub fn obstacles(&self, kind: Kind, now: Timestamp) -> Vec<Obstacle> {
            let as_released = |obstacle| match obstacle {
                takeover::Obstacle::Running(lease) => Obstacle::Running(lease),
                takeover::Obstacle::DisaggregatedSet(set) => Obstacle::DisaggregatedSet(set),
                takeover::Obstacle::StoredVersion(version) => Obstacle::StoredVersion(version),
                takeover::Obstacle::NotAsked(_) => Obstacle::NotAsked(kind),
            };
            self.obstacles_to(kind.info(), now).into_iter().map(as_released).collect()
        }
    }
}

/// LeaderWorkerSet as of upstream's v0.10. `FullSpec` has every field.
pub mod leader_worker_set {
    use kube::{CustomResource, core::ObjectMeta};
    use schemars::JsonSchema;
    use serde::{Deserialize, Serialize};
    use serde_json::Value;

    use super::{Kind, WorkloadSpec};
    use crate::{
        Count, Findings,
        kinds::Spec,
        leader_worker_set::{
            FullSpec, GroupTemplate, LeaderWorkerSetStatus, NetworkConfig, RestartPolicy,
            RetentionPolicy, RolloutStrategy, StartupPolicy, SubGroupPolicy,
        },
        resources::Resources,
        template::Template,
    };

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
    #[allow(clippy::duplicated_attributes, reason = "each printer column has a type")]
    #[kube(
        group = "leaderworkerset.x-k8s.io",
        version = "v1",
        kind = "LeaderWorkerSet",
        shortname = "lws",
        namespaced,
        doc = "Runs replicas that are each a group of pods: a leader and its workers.",
        status = "LeaderWorkerSetStatus",
        scale(
            spec_replicas_path = ".spec.replicas",
            status_replicas_path = ".status.replicas",
            label_selector_path = ".status.hpaPodSelector"
        ),
        printcolumn(name = "Ready", type_ = "integer", json_path = ".status.readyReplicas"),
        printcolumn(name = "Desired", type_ = "integer", json_path = ".spec.replicas"),
        printcolumn(name = "Up-to-date", type_ = "integer", json_path = ".status.updatedReplicas"),
        printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
    )]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    pub struct LeaderWorkerSetSpec {
        /// The number of groups.
        #[serde(default = "crate::one")]
        pub replicas: Count,
        /// What a group is made of. Any edit here starts a rollout.
        pub leader_worker_template: LeaderWorkerTemplate,
        #[serde(default)]
        pub rollout_strategy: RolloutStrategy,
        /// Whether workers start once their leader exists, or once it is ready.
        #[serde(default)]
        pub startup_policy: StartupPolicy,
        #[serde(default)]
        pub network_config: NetworkConfig,
        /// Accepted only as Ordinal.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub group_identity: Option<GroupIdentity>,
        /// Accepted only as PostTermination.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub group_replacement_policy: Option<GroupReplacementPolicy>,
    }

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    pub struct LeaderWorkerTemplate {
        /// The leader's pod template. Without it, the leader is made from workerTemplate.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub leader_template: Option<Template>,
        /// The workers' pod template.
        pub worker_template: Template,
        /// The number of pods in a group, the leader included.
        #[serde(default = "crate::one")]
        pub size: Count,
        /// Whether the whole group is recreated when one of its pods or containers restarts.
        #[serde(default)]
        pub restart_policy: RestartPolicy,
        /// Divides each group into subgroups. It cannot be added or removed later.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub sub_group_policy: Option<SubGroupPolicy>,
        /// Claims made for every pod, leaders included.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub volume_claim_templates: Vec<Template>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub persistent_volume_claim_retention_policy: Option<RetentionPolicy>,
    }

    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub enum GroupIdentity {
        #[serde(alias = "")]
        Ordinal,
    }

    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
    pub enum GroupReplacementPolicy {
        #[serde(alias = "")]
        PostTermination,
    }

    impl LeaderWorkerTemplate {
        fn full(&self) -> GroupTemplate {
            let own = self.clone();
            GroupTemplate {
                leader_template: own.leader_template,
                worker_template: own.worker_template,
                size: own.size,
                restart_policy: own.restart_policy,
                sub_group_policy: own.sub_group_policy,
                volume_claim_templates: own.volume_claim_templates,
                persistent_volume_claim_retention_policy: own
                    .persistent_volume_claim_retention_policy,
                max_group_restarts: None,
                restart_backoff: None,
            }
        }

        pub fn leader(&self) -> &Template {
            self.leader_template.as_ref().unwrap_or(&self.worker_template)
        }

        pub fn requests(&self) -> Resources {
            self.full().requests()
        }

        pub fn leader_requests_tpus(&self) -> bool {
            self.full().leader_requests_tpus()
        }

        pub fn kueue_parent(&self) -> Option<String> {
            self.full().kueue_parent()
        }

        pub fn is_under_kueue(&self) -> bool {
            self.full().is_under_kueue()
        }
    }

    impl LeaderWorkerSetSpec {
        fn full(&self) -> FullSpec {
            FullSpec {
                replicas: self.replicas,
                leader_worker_template: self.leader_worker_template.full(),
                rollout_strategy: self.rollout_strategy,
                startup_policy: self.startup_policy,
                network_config: self.network_config,
                group_identity: None,
                group_replacement_policy: None,
                pod_termination_policy: None,
                placement_policy: None,
                scheduling: None,
            }
        }
    }

    impl WorkloadSpec for LeaderWorkerSetSpec {
        const KIND: Kind = Kind::LeaderWorkerSet;

        fn check(&self, metadata: &ObjectMeta, findings: &mut Findings) {
            self.full().check(metadata, findings);
        }

        fn check_edit(&self, old: Option<&Self>, metadata: &ObjectMeta, findings: &mut Findings) {
            self.full().check_edit(old.map(Self::full).as_ref(), metadata, findings);
        }

        fn pod_templates(&self) -> Vec<(String, Value)> {
            self.full().pod_templates()
        }

        fn claim_templates(&self) -> (String, Vec<Template>) {
            self.full().claim_templates().pop().unwrap_or_default()
        }
    }
}
