//! Why a child makes no progress, according to its own status.

use serde::Deserialize;
use serde_json::Value;
use tidegate_api::{
    reason::Reason,
    status::{RolloutStatus, Verdict},
    template::items,
};

use crate::model::rollout;

/// A verdict with its reason and message. A parent uses it for its own verdict too, even Done.
pub struct Holdup {
    pub verdict: Verdict,
    pub reason: Reason,
    pub message: String,
}

impl Holdup {
    pub fn new(verdict: Verdict, reason: Reason, message: impl Into<String>) -> Self {
        Self { verdict, reason, message: message.into() }
    }

    pub fn read(child: &Value) -> Option<Self> {
        if let Ok(rollout) = RolloutStatus::deserialize(&child["status"]["rollout"]) {
            // A later version of tidegate may have written a reason that this one does not know.
            let reason = rollout::reason(&rollout).unwrap_or(Reason::NotReady);
            let RolloutStatus { verdict, message, .. } = rollout;
            let is_moving = matches!(verdict, Verdict::Progressing | Verdict::Done);
            return (!is_moving).then_some(Self { verdict, reason, message });
        }
        let is_failure = |c: &&Value| c["type"] == "ReplicaFailure" && c["status"] == "True";
        let failure = items(&child["status"]["conditions"]).iter().find(is_failure)?;
        Some(Self::new(
            Verdict::Waiting,
            failure["reason"].as_str()?.parse().unwrap_or(Reason::FailedCreate),
            failure["message"].as_str()?,
        ))
    }
}
