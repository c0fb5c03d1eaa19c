//! `status.rollout.release`: all that the guard remembers.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Period;
use crate::{Count, is_default, reason::Reason, status::RolloutStatus};

/// The release that a RolloutPolicy guards, until it has become the stable revision.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Release {
    /// Random. A retry gets a new one.
    pub id: String,
    /// The hash of the revision that is released.
    pub revision: String,
    /// The name of the policy.
    pub policy: String,
    /// A hash of the policy's spec, which tells of an edit.
    pub policy_hash: String,
    /// Pulling, Starting, Soaking, AwaitingApproval, Complete, Promoted, RolledBack or Failed.
    pub phase: Phase,
    /// From 1. One more than `steps` stands for the rest of the replicas.
    pub step: Count,
    /// How many steps the policy has.
    pub steps: Count,
    /// How many replicas the step puts on the release.
    pub size: Count,
    /// How long the step must soak.
    pub soak: Period,
    /// How long its readings have passed.
    pub soaked: Period,
    /// How long it has been short of its size, with no progress.
    pub waited: Period,
    /// A count of finished pulls and serving replicas. Each new high starts `waited` anew.
    pub most_progress: Count,
    /// The failed readings since the last full soak.
    pub failures: Count,
    /// The next reading is due one interval later.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reading_time: Option<Time>,
    /// The new replicas that have restarted or lost readiness since the last reading.
    #[serde(skip_serializing_if = "is_default")]
    pub faulty: Count,
    /// What befell the last of them.
    #[serde(skip_serializing_if = "is_default")]
    pub fault: String,
    /// The last reading of each check. The built-in one is first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<CheckStatus>,
    /// A hash for each node and set of images that has been pulled.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub pulled: BTreeSet<String>,
    /// The same for the pulls that were given up, as their pod could not run.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub skipped: BTreeSet<String>,
    /// Why it was rejected.
    #[serde(skip_serializing_if = "is_default")]
    pub cause: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Phase {
    #[default]
    Pulling,
    Starting,
    Soaking,
    AwaitingApproval,
    Complete,
    Promoted,
    RolledBack,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct CheckStatus {
    /// The check's name.
    pub name: String,
    /// Passed, Failed, Skipped, NoData, MetricsUnavailable or BadQuery.
    pub outcome: Outcome,
    /// Of the series that is furthest out of bounds, or nearest to them. It may be infinite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Its bounds, in words.
    pub limit: String,
    /// More about the outcome.
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
}

/// The later ones say more about a reading than the earlier.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[non_exhaustive]
pub enum Outcome {
    Skipped,
    #[default]
    Passed,
    NoData,
    MetricsUnavailable,
    BadQuery,
    Failed,
}

impl Release {
    /// That of a stored workload. One that cannot be read counts as lost.
    pub fn of(workload: &Value) -> Option<Self> {
        Self::deserialize(workload.pointer("/status/rollout/release")?).ok()
    }

    pub fn is_rejected(&self) -> bool {
        matches!(self.phase, Phase::RolledBack | Phase::Failed)
    }

    /// Whether it is rejected, and no later template waits for its rollback.
    pub fn rejects_the_spec(&self, rollout: &RolloutStatus) -> bool {
        self.is_rejected() && rollout.reason != Reason::RollingBack.as_str()
    }

    /// Whether it has nothing left to pass.
    pub fn is_accepted(&self) -> bool {
        matches!(self.phase, Phase::Complete | Phase::Promoted)
    }

    pub fn is_past_its_steps(&self) -> bool {
        self.step > self.steps
    }

    /// Such as "step 1 of 2".
    pub fn place(&self) -> String {
        match self.is_past_its_steps() {
            true => "after the last step".into(),
            false => format!("step {} of {}", self.step, self.steps),
        }
    }
}

impl std::fmt::Display for CheckStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, limit, message, .. } = self;
        match &self.value {
            Some(value) if message.is_empty() => {
                write!(f, "check {name} read {value}, and allows {limit}")
            }
            Some(value) => write!(f, "check {name} read {value}, and allows {limit} ({message})"),
            None => write!(f, "check {name}: {message}"),
        }
    }
}
