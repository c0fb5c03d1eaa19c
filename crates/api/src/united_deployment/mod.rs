//! `apps.kruise.io/v1alpha1` UnitedDeployment: one workload per subset of the nodes.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Count, Findings, Kind, WorkloadSpec, status::RolloutStatus};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "apps.kruise.io",
    version = "v1alpha1",
    kind = "UnitedDeployment",
    shortname = "ud",
    namespaced,
    doc = "Runs one workload per subset of the nodes, and shares replicas among them.",
    status = "UnitedDeploymentStatus"
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct UnitedDeploymentSpec {
    /// The total over all subsets. Without it, each subset follows its own number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replicas: Option<Count>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UnitedDeploymentStatus {
    pub observed_generation: i64,
    pub rollout: RolloutStatus,
}

impl WorkloadSpec for UnitedDeploymentSpec {
    const KIND: Kind = Kind::UnitedDeployment;

    fn check(&self, _: &kube::core::ObjectMeta, findings: &mut Findings) {
        findings.refuse("spec", "is not implemented in this version");
    }

    fn check_edit(&self, _: Option<&Self>, _: &kube::core::ObjectMeta, _: &mut Findings) {}

    fn pod_templates(&self) -> Vec<(String, serde_json::Value)> {
        Vec::new()
    }
}
