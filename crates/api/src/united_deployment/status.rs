use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Count, is_default,
    status::{Condition, RolloutStatus},
};

/// The counts are of pods, or of groups under a leaderWorkerSetTemplate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UnitedDeploymentStatus {
    pub observed_generation: i64,
    /// Reserved pods are left out.
    pub replicas: Count,
    pub ready_replicas: Count,
    /// On the present template, and their subset's present patch.
    pub updated_replicas: Count,
    pub updated_ready_replicas: Count,
    #[serde(skip_serializing_if = "is_default")]
    pub reserved_pods: Count,
    /// The last revision that all replicas were ready on.
    pub current_revision: String,
    pub label_selector: String,
    /// By subset, the replicas allocated to it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub subset_replicas: BTreeMap<String, Count>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subset_statuses: Vec<SubsetStatus>,
    pub update_status: UpdateStatus,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    pub rollout: RolloutStatus,
}

impl UnitedDeploymentStatus {
    pub fn subset(&self, name: &str) -> Option<&SubsetStatus> {
        self.subset_statuses.iter().find(|subset| subset.name == name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdateStatus {
    /// The template's revision.
    pub updated_revision: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub current_partitions: BTreeMap<String, Count>,
    /// The subset whose turn it is, where subsets roll one at a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rolling_subset: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SubsetStatus {
    pub name: String,
    /// The replicas allocated to it.
    pub replicas: Count,
    pub ready_replicas: Count,
    pub updated_replicas: Count,
    #[serde(skip_serializing_if = "is_default")]
    pub partition: Count,
    #[serde(skip_serializing_if = "is_default")]
    pub reserved_pods: Count,
    /// Replicas are moving here, and other subsets keep theirs until these are ready.
    #[serde(skip_serializing_if = "is_default")]
    pub receiving: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
