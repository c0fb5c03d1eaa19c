//! `leaderworkerset.x-k8s.io/v1`: replicas that are each a group of pods.

mod check_policies;
pub mod keys;
mod policies;
mod status;
mod validate;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{
    policies::{
        Identity, PlacementPolicy, PlacementType, ReplacementPolicy, RestartBackoff,
        SubGroupPlacement, TerminationPolicy, topology,
    },
    status::{GroupRestart, IndexSet, LeaderWorkerSetStatus},
};
pub use crate::compat::leader_worker_set::*;

use crate::{
    Amount, Count,
    quantity::Quantity,
    resources::{Resources, requests},
    template::{Template, containers_mut},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[allow(clippy::duplicated_attributes, reason = "each printer column has a type")]
#[kube(
    group = "leaderworkerset.x-k8s.io",
    version = "v1",
    kind = "LeaderWorkerSet",
    root = "FullLeaderWorkerSet",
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
#[non_exhaustive]
pub struct FullSpec {
    /// The number of groups.
    #[serde(default = "crate::one")]
    pub replicas: Count,
    /// What a group is made of. An edit here starts a rollout. In a LeaderWorkerSet, an edit of
    /// the retention policy, maxGroupRestarts or restartBackoff does not.
    pub leader_worker_template: GroupTemplate,
    #[serde(default)]
    pub rollout_strategy: RolloutStrategy,
    /// Whether workers start once their leader exists, or once it is ready.
    #[serde(default)]
    pub startup_policy: StartupPolicy,
    #[serde(default)]
    pub network_config: NetworkConfig,
    /// Ordinal (the default) numbers the groups, and Hash gives each a random name. It cannot be changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group_identity: Option<Identity>,
    /// Whether a new group waits until the one that it replaces is gone (PostTermination, the
    /// default), or starts at once (Immediate, only with Hash).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group_replacement_policy: Option<ReplacementPolicy>,
    /// Whether workers are stopped after their leader (Sequential, the default), or with it (Parallel).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod_termination_policy: Option<TerminationPolicy>,
    /// Gives each group, or subgroup, a value of a node label to itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement_policy: Option<PlacementPolicy>,
    /// Accepted only as one plain gang for each replica, through Volcano. It cannot be changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scheduling: Option<Template>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct GroupTemplate {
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
    /// After so many recreations, a group that fails again stays down until it is told to recover.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_group_restarts: Option<Count>,
    /// How long after its start a group that failed is recreated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restart_backoff: Option<RestartBackoff>,
}

impl FullSpec {
    pub fn identity(&self) -> Identity {
        self.group_identity.unwrap_or_default()
    }
}

impl GroupTemplate {
    /// Without the restart limit and the backoff, which are in no revision.
    pub fn for_a_revision(&self) -> Self {
        Self { max_group_restarts: None, restart_backoff: None, ..self.clone() }
    }

    pub fn leader(&self) -> &Template {
        self.leader_template.as_ref().unwrap_or(&self.worker_template)
    }

    /// Of a whole group.
    pub fn requests(&self) -> Resources {
        let workers = requests(&self.worker_template).times(self.size.get().saturating_sub(1));
        requests(self.leader()).merge(workers, std::ops::Add::add)
    }

    pub fn leader_requests_tpus(&self) -> bool {
        has_tpu_container(self.leader())
    }

    fn requests_tpus(&self) -> bool {
        self.leader_requests_tpus() || has_tpu_container(&self.worker_template)
    }

    /// Kueue's mark on the templates of a set that it manages.
    pub fn kueue_parent(&self) -> Option<String> {
        let mark =
            |template: &Template| template.annotations().remove(keys::KUEUE_SUSPENDING_PARENT);
        mark(&self.worker_template).or_else(|| mark(self.leader()))
    }

    pub fn is_under_kueue(&self) -> bool {
        self.kueue_parent().is_some()
    }
}

fn has_tpu_container(template: &Template) -> bool {
    containers_mut(&mut template.spec()).any(|container| requests_tpus(container))
}

pub fn requests_tpus(container: &Value) -> bool {
    let tpus = |list| Quantity::try_from(&container["resources"][list]["google.com/tpu"]);
    ["limits", "requests"].into_iter().any(|list| tpus(list).is_ok_and(|tpus| !tpus.is_zero()))
}

// Go clients write an unset enum as "", hence the aliases.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RestartPolicy {
    #[default]
    #[serde(alias = "")]
    RecreateGroupOnPodRestart,
    RecreateGroupAfterStart,
    #[serde(alias = "Default")]
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SubGroupPolicy {
    /// Whether the leader belongs to the first subgroup, or to none.
    #[serde(default)]
    pub sub_group_policy_type: SubGroupPolicyType,
    /// The number of pods in a subgroup. It divides size or size - 1, and cannot be changed.
    pub sub_group_size: Count,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SubGroupPolicyType {
    #[default]
    #[serde(alias = "")]
    LeaderWorker,
    LeaderExcluded,
}

/// What becomes of the claims when the set is deleted, and when it is scaled in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct RetentionPolicy {
    pub when_deleted: Retention,
    pub when_scaled: Retention,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Retention {
    #[default]
    #[serde(alias = "")]
    Retain,
    Delete,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct RolloutStrategy {
    pub r#type: RolloutStrategyType,
    pub rolling_update_configuration: RollingUpdateConfiguration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RolloutStrategyType {
    #[default]
    #[serde(alias = "")]
    RollingUpdate,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct RollingUpdateConfiguration {
    /// Groups below this index stay on the stable revision.
    pub partition: Count,
    /// How many groups may be down during a rollout. A percentage rounds down.
    pub max_unavailable: Amount,
    /// How many extra groups a rollout may make. A percentage rounds up.
    pub max_surge: Amount,
}

impl Default for RollingUpdateConfiguration {
    fn default() -> Self {
        Self {
            partition: Count::ZERO,
            max_unavailable: Amount::Count(1),
            max_surge: Amount::Count(0),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum StartupPolicy {
    #[default]
    #[serde(alias = "")]
    LeaderCreated,
    LeaderReady,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct NetworkConfig {
    /// Whether the groups share one headless Service, or each has its own.
    pub subdomain_policy: SubdomainPolicy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SubdomainPolicy {
    #[default]
    #[serde(alias = "")]
    Shared,
    UniquePerReplica,
}
