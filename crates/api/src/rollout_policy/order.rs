//! How a person steers a release. Orders stand in the policy's status, which GitOps tools leave alone.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Release;
use crate::{Count, kinds::KindInfo};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Order {
    /// Approve, Promote, Abort or Retry.
    pub command: Command,
    /// The id of the release. An order for any other is ignored.
    pub release: String,
    /// The step that it approves.
    pub step: Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Command {
    Approve,
    Promote,
    Abort,
    Retry,
}

impl Order {
    pub fn new(command: Command, release: &Release) -> Self {
        Self { command, release: release.id.clone(), step: release.step }
    }

    /// Its key among a policy's orders.
    pub fn key(kind: &KindInfo, workload: &str) -> String {
        format!("{}/{workload}", kind.singular)
    }

    pub fn applies_to(&self, release: &Release) -> bool {
        self.release == release.id
            && (self.command != Command::Approve || self.step == release.step)
    }
}
