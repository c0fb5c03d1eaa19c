//! What the operator says about a rollout.

use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Verdict {
    Progressing,
    Waiting,
    Held,
    Blocked,
    Done,
}

/// `status.rollout`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Rollout {
    pub verdict: Verdict,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub message: String,
}

impl Rollout {
    /// Fails unless the status is about the present spec.
    pub fn of(object: &Value) -> Result<Self> {
        let generation = &object["metadata"]["generation"];
        let observed = &object["status"]["observedGeneration"];
        ensure!(observed == generation, "the status is of generation {observed}, not {generation}");
        Self::deserialize(&object["status"]["rollout"]).context("status.rollout")
    }
}

impl fmt::Display for Rollout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}: {}", self.verdict, self.message)
    }
}
