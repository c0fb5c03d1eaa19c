//! The companion that controls a LeaderWorkerSet's workers.
//!
//! A PodDisruptionBudget adds up the scale of its pods' controllers, and a LeaderWorkerSet's
//! scale counts groups. So the workers need a controller whose scale counts them.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Count;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "tidegate.dev",
    version = "v1",
    kind = "WorkerSet",
    namespaced,
    doc = "Tells disruption budgets how many workers the LeaderWorkerSet of the same name wants. \
           Only tidegate writes it.",
    status = "WorkerSetStatus",
    scale(spec_replicas_path = ".spec.replicas", status_replicas_path = ".status.replicas"),
    printcolumn(name = "Workers", type_ = "integer", json_path = ".spec.replicas"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
pub struct WorkerSetSpec {
    /// The number of workers wanted, over all groups.
    pub replicas: Count,
}

/// The scale subresource must name a status field. Budgets do not read it, so it is never written.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct WorkerSetStatus {
    #[serde(default)]
    pub replicas: Count,
}
