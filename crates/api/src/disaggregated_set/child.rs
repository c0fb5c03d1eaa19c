//! From a role to the LeaderWorkerSet that runs it, and back.

use std::fmt;

use serde_json::{Value, json};

use super::{Placement, PlacementType, Role, RoleMetadata, keys};
use crate::{
    Count, StringMap,
    eviction::LENT_SURGE,
    json::{append, at, entry, set},
    leader_worker_set::FullSpec,
    template::items,
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const NEAR: &[&str] = &["spec", "affinity", "podAffinity", REQUIRED];
const APART: &[&str] = &["spec", "affinity", "podAntiAffinity", REQUIRED];

/// What tells one child from another. It prints as the child's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct ChildName<'a> {
    pub set: &'a str,
    pub slice: u32,
    pub revision: &'a str,
    pub role: &'a str,
}

impl<'a> ChildName<'a> {
    pub fn new(set: &'a str, slice: u32, revision: &'a str, role: &'a str) -> Self {
        Self { set, slice, revision, role }
    }

    /// From a child's labels. A child from before upstream had slices has no such label, and is in
    /// slice 0.
    pub fn read(labels: &'a StringMap) -> Option<Self> {
        let slice = labels.get(keys::SLICE).map_or(Some(0), |slice| slice.parse().ok())?;
        let label = |key| labels.get(key).map(String::as_str);
        Some(Self::new(label(keys::NAME)?, slice, label(keys::REVISION)?, label(keys::ROLE)?))
    }

    fn labels(self) -> StringMap {
        let Self { set, slice, revision, role } = self;
        let values = [set, role, &slice.to_string(), revision, &format!("{set}-{slice}-{role}")]
            .map(String::from);
        keys::LABELS.map(String::from).into_iter().zip(values).collect()
    }
}

impl fmt::Display for ChildName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}-{}", self.set, self.slice, self.revision, self.role)
    }
}

impl Role {
    /// Its `metadata` and `spec`. A child never rolls, so it gets none of the role's budgets.
    pub fn child(&self, name: ChildName, size: Count, placement: Option<&Placement>) -> Value {
        let mut child = self.clone();
        child.metadata.labels.extend(name.labels());
        (child.spec.replicas, child.spec.rollout_strategy) = (size, Default::default());
        child.edit_pods(|pod| {
            for (key, value) in name.labels() {
                *entry(pod, &["metadata", "labels", &key]) = value.into();
            }
            placement.into_iter().for_each(|placement| placement.add_to(pod, name));
        });
        let mut metadata = json!(child.metadata);
        metadata["name"] = name.to_string().into();
        json!({ "metadata": metadata, "spec": child.spec })
    }

    /// The role that a child was made from, as far as the child tells.
    pub fn of_child(labels: &StringMap, annotations: &StringMap, spec: FullSpec) -> Option<Self> {
        let (name, mut annotations) = (labels.get(keys::ROLE)?.clone(), annotations.clone());
        annotations.remove(LENT_SURGE);
        let replicas =
            annotations.remove(keys::INITIAL_REPLICAS).and_then(|text| text.parse().ok());
        let mut role = Self {
            name,
            metadata: RoleMetadata {
                labels: labels.clone(),
                annotations,
                ..RoleMetadata::default()
            },
            spec: FullSpec { replicas: replicas.unwrap_or(spec.replicas), ..spec },
            scaling: None,
            sub_roles: Vec::new(),
        };
        role.remove_labels();
        role.edit_pods(remove_placement);
        Some(role)
    }
}

impl Placement {
    fn add_to(&self, pod: &mut Value, ChildName { set, slice, .. }: ChildName) {
        let test = |key, operator, value: &str| json!({ "key": key, "operator": operator, "values": [value] });
        let exists = |key| json!({ "key": key, "operator": "Exists" });
        let term = |tests: Vec<Value>| json!({ "labelSelector": { "matchExpressions": tests }, "topologyKey": self.topology });
        let (same_set, own) = (test(keys::NAME, "In", set), &slice.to_string());
        if self.r#type == PlacementType::None {
            return;
        }
        append(pod, NEAR, [term(vec![same_set.clone(), test(keys::SLICE, "In", own)])]);
        // Pods from before upstream had slices have no such label, and belong to slice 0.
        let is_labelled = (slice == 0).then(|| exists(keys::SLICE));
        let other_slices =
            [same_set].into_iter().chain(is_labelled).chain([test(keys::SLICE, "NotIn", own)]);
        append(pod, APART, [term(other_slices.collect())]);
        if self.r#type == PlacementType::ExclusiveTopology {
            let other_sets =
                vec![exists(keys::NAME), test(keys::NAME, "NotIn", set), exists(keys::SLICE)];
            append(pod, APART, [term(other_sets)]);
        }
    }
}

fn remove_placement(pod: &mut Value) {
    for path in [NEAR, APART] {
        let is_the_users = |term: &&Value| {
            let tests = items(&term["labelSelector"]["matchExpressions"]);
            tests.iter().all(|test| test["key"] != keys::SLICE)
        };
        let kept = Vec::from_iter(items(at(pod, path)).iter().filter(is_the_users).cloned());
        set(pod, path, if kept.is_empty() { Value::Null } else { kept.into() });
    }
}
