use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Count, is_default,
    status::{Condition, RolloutStatus},
};

/// The counts are of pods that are neither terminating nor finished, surge included.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CloneSetStatus {
    pub observed_generation: i64,
    pub replicas: Count,
    pub ready_replicas: Count,
    /// Ready for minReadySeconds.
    pub available_replicas: Count,
    pub updated_replicas: Count,
    pub updated_ready_replicas: Count,
    #[serde(skip_serializing_if = "is_default")]
    pub updated_available_replicas: Count,
    /// Replicas less partition.
    #[serde(skip_serializing_if = "is_default")]
    pub expected_updated_replicas: Count,
    /// The template's revision.
    pub update_revision: String,
    /// The last revision that all pods were on.
    pub current_revision: String,
    pub collision_count: Count,
    pub label_selector: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    pub rollout: RolloutStatus,
    /// Present while pods keep failing, and their replacement is slowed down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_failures: Option<PodFailures>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodFailures {
    /// How many times in a row failed pods were replaced.
    pub rounds: Count,
    /// When the last round began.
    pub time: Time,
}
