//! From a child's spec to what the planner asks about it.

use serde_json::Value;
use tidegate_api::united_deployment::{Child, ChildKind, Subset};
use tidegate_planner::{
    Identity,
    subsets::{self, Exposure},
};

use super::controls;
use crate::model::rollout::amount;

pub fn identity(kind: ChildKind, spec: &Value) -> Identity {
    match kind {
        ChildKind::LeaderWorkerSet if spec["groupIdentity"] == "Hash" => Identity::Anonymous,
        ChildKind::StatefulSet | ChildKind::LeaderWorkerSet => Identity::Ordinal,
        ChildKind::CloneSet | ChildKind::Deployment => Identity::Anonymous,
    }
}

/// The rules of a subset that was last allocated `current` replicas.
pub fn rules(subset: &Subset, current: u32) -> subsets::Subset<'_> {
    subsets::Subset {
        name: &subset.name,
        replicas: subset.replicas.map(amount),
        min: subset.min_replicas.map(amount),
        max: subset.max_replicas.map(amount),
        current,
        ..subsets::Subset::default()
    }
}

/// How many units the child's controller will leave as they are.
pub fn kept(child: &Child, partition: u32) -> u32 {
    match child.kind {
        _ if controls::is_on_delete(child) => u32::MAX,
        ChildKind::Deployment => 0,
        _ => partition,
    }
}

/// How much of the edit of the pod templates from `old` to `new` reaches the subset's pods.
pub fn exposure(subset: &Subset, old: &[Value], new: &[Value]) -> Exposure {
    let old = old.iter().chain(std::iter::repeat(&Value::Null));
    let is_overridden = old.zip(new).any(|(old, new)| subset.overrides(old, new));
    if is_overridden { Exposure::Partial } else { Exposure::Full }
}
