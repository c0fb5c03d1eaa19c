//! A RolloutPolicy, from a file or from the cluster.

use serde::Deserialize;
use serde_json::Value;
use tidegate_api::{
    FieldError, StringMap,
    json::text,
    rollout_policy::{self, RolloutPolicySpec},
};

#[derive(Clone)]
pub struct Policy {
    pub name: String,
    /// One that has none may be applied to any.
    namespace: Option<String>,
    pub spec: RolloutPolicySpec,
}

impl Policy {
    pub fn read(policy: &Value) -> Result<Self, FieldError> {
        let name = text(&policy["metadata"]["name"]).into();
        Ok(Self {
            name,
            namespace: namespace_of(policy).map(String::from),
            spec: rollout_policy::read(policy)?,
        })
    }

    pub fn shares_a_namespace_with(&self, workload: &Value) -> bool {
        self.namespace
            .as_deref()
            .zip(namespace_of(workload))
            .is_none_or(|(own, other)| own == other)
    }

    pub fn selects(&self, workload: &Value) -> bool {
        let labels = StringMap::deserialize(&workload["metadata"]["labels"]).unwrap_or_default();
        self.shares_a_namespace_with(workload) && self.spec.selects(&labels)
    }
}

fn namespace_of(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty())
}
