//! What is kept of a RolloutPolicy.

use kube::core::{DynamicObject, Selector, SelectorExt};
use serde::Deserialize;
use serde_json::json;
use tidegate_api::{
    FieldError, LabelSelector, StringMap,
    rollout_policy::{self, RolloutPolicySpec, RolloutPolicyStatus},
};

use crate::model::{hash::short_hash, object::Record};

pub struct Policy {
    selector: Selector,
    /// An invalid one, which got past admission, holds up the releases that it selects.
    pub spec: Result<RolloutPolicySpec, FieldError>,
    pub hash: String,
    pub status: RolloutPolicyStatus,
}

impl Record for Policy {
    fn read(policy: &DynamicObject) -> Option<Self> {
        let selector = LabelSelector::deserialize(&policy.data["spec"]["selector"]).ok()?.compile();
        let spec = rollout_policy::read(&policy.data);
        (!selector.selects_all()).then(|| Self {
            selector,
            hash: short_hash(&json!(spec.as_ref().ok()), 10),
            spec,
            status: Deserialize::deserialize(&policy.data["status"]).unwrap_or_default(),
        })
    }
}

impl Policy {
    pub fn selects(&self, labels: &StringMap) -> bool {
        self.selector.matches(labels)
    }
}
