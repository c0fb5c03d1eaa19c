//! RolloutPolicy: the steps and checks that guard the releases of the workloads that it selects.

mod order;
mod period;
pub mod query;
mod release;
mod validate;

use std::collections::BTreeMap;

use kube::{CustomResource, core::SelectorExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    order::{Command, Order},
    period::Period,
    release::{CheckStatus, Outcome, Phase, Release},
    validate::{read, validate},
};
use crate::{Amount, LabelSelector, StringMap};

pub const KIND: &str = "RolloutPolicy";
/// Its switch among the chart's `apis`.
pub const CHART_KEY: &str = "rolloutPolicy";

/// The only label of a pod that pulls the images of a release.
pub const PULL_POD: &str = "tidegate.dev/pull-pod";
/// On a UnitedDeployment's child: its stable revision stays until its parent's release ends.
pub const ON_PROBATION: &str = "uniteddeployment.tidegate.dev/on-probation";

/// So many failed readings, with no full soak between them, fail a release.
pub const FAILURES_THAT_REJECT: u32 = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[allow(clippy::duplicated_attributes, reason = "each printer column has a type")]
#[kube(
    group = "tidegate.dev",
    version = "v1alpha1",
    kind = "RolloutPolicy",
    plural = "rolloutpolicies",
    namespaced,
    doc = "Takes each release of the workloads that it selects through steps, and rolls back one \
           that fails its checks.",
    status = "RolloutPolicyStatus",
    printcolumn(name = "Selector", type_ = "string", json_path = ".spec.selector.matchLabels"),
    printcolumn(name = "On-Failure", type_ = "string", json_path = ".spec.onFailure"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct RolloutPolicySpec {
    /// Selects workloads of any served kind in this namespace, by their own labels.
    pub selector: LabelSelector,
    /// The rest of the replicas follow the last.
    #[serde(default = "one_step")]
    pub steps: Vec<Step>,
    /// Prometheus queries, beside the built-in check.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// The time between readings.
    #[serde(default = "Period::minutes::<1>")]
    pub interval: Period,
    /// A reading fails if more of the new replicas have restarted or lost readiness since the last.
    /// A percentage rounds down.
    #[serde(default = "a_tenth")]
    pub max_faulty: Amount,
    /// Fails a step that is short of its size, and has made no progress for this long.
    #[serde(default = "Period::minutes::<30>")]
    pub start_timeout: Period,
    /// Rollback, or Hold, which leaves a failed release as it is.
    #[serde(default)]
    pub on_failure: OnFailure,
    /// Whether new images are pulled on a replica's nodes before it is replaced.
    #[serde(default = "yes")]
    pub pre_pull: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Step {
    /// A number or a percentage. It is at least 1 and, short of "100%", leaves one old replica.
    pub replicas: Amount,
    /// For how long its readings must pass.
    #[serde(default = "Period::minutes::<5>")]
    pub soak: Period,
    /// Whether it then waits for `kubectl tidegate approve`.
    #[serde(default)]
    pub approval: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Check {
    /// A DNS label.
    pub name: String,
    /// PromQL. $canary and $stable stand for the label matchers of the new and the old pods, and
    /// $interval for the interval.
    pub query: String,
    /// No series may be below it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    /// No series may be above it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// What an answer with no series, or only NaN, counts as: Wait, Pass or Fail.
    #[serde(default)]
    pub no_data: NoData,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum NoData {
    #[default]
    Wait,
    Pass,
    Fail,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum OnFailure {
    #[default]
    Rollback,
    Hold,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct RolloutPolicyStatus {
    /// The last order for each workload, by `<kind>/<name>`. The plugin writes them.
    pub orders: BTreeMap<String, Order>,
}

impl RolloutPolicySpec {
    pub fn selects(&self, labels: &StringMap) -> bool {
        self.selector.compile().matches(labels)
    }
}

pub fn resource() -> kube::core::ApiResource {
    kube::core::ApiResource::erase::<RolloutPolicy>(&())
}

pub fn definition() -> serde_json::Value {
    crate::kinds::plain_definition::<RolloutPolicy>()
}

fn one_step() -> Vec<Step> {
    vec![Step { replicas: Amount::Count(1), soak: Period::minutes::<5>(), approval: false }]
}

fn a_tenth() -> Amount {
    Amount::Percent(10)
}

fn yes() -> bool {
    true
}
