//! What a simulated node offers.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Node;
use serde_json::{Value, json};

const RESERVED: &str = "testbed.tidegate.dev/reserved-for";

/// A node with more CPU and memory than any test needs.
#[derive(Debug, Clone)]
pub struct NodeSpec {
    pub(super) name: String,
    labels: BTreeMap<String, String>,
    capacity: BTreeMap<String, String>,
    taints: Vec<Value>,
}

impl NodeSpec {
    pub fn named(name: &str) -> Self {
        let (labels, capacity, taints) = Default::default();
        Self { name: name.to_owned(), labels, capacity, taints }
            .label("kubernetes.io/hostname", name)
            .label("kubernetes.io/os", "linux")
            .capacity("cpu", "1000")
            .capacity("memory", "4Ti")
            .capacity("pods", "1000")
    }

    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.to_owned(), value.to_owned());
        self
    }

    pub fn capacity(mut self, resource: &str, quantity: &str) -> Self {
        self.capacity.insert(resource.to_owned(), quantity.to_owned());
        self
    }

    pub fn gpus(self, count: u32) -> Self {
        self.capacity("nvidia.com/gpu", &count.to_string())
    }

    /// Keeps off every pod but those with the [`placement`](Self::placement) of this `owner`.
    pub fn reserved_for(mut self, owner: &str) -> Self {
        self.taints.push(json!({ "key": RESERVED, "value": owner, "effect": "NoSchedule" }));
        self.label(RESERVED, owner)
    }

    /// The fields of a pod spec that send it to the nodes reserved for `owner`, and only there.
    pub fn placement(owner: &str) -> Value {
        json!({
            "nodeSelector": { RESERVED: owner },
            "tolerations": [{ "key": RESERVED, "value": owner }],
        })
    }

    pub(super) fn object(&self) -> serde_json::Result<Node> {
        serde_json::from_value(json!({
            "metadata": { "name": self.name, "labels": self.labels },
            "spec": { "taints": self.taints },
            "status": {
                "capacity": self.capacity,
                "allocatable": self.capacity,
                "conditions": [{ "type": "Ready", "status": "True", "reason": "KubeletReady" }],
            },
        }))
    }
}
