//! From the template and a subset to that subset's workload.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{ChildKind, Subset, UnitedDeploymentSpec, keys, strategic_merge};
use crate::{
    FieldError, StringMap,
    json::{self, append, entry},
    template::{Template, items},
};

pub(super) const NODE_TERMS: &[&str] = &[
    "spec",
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
];

/// A subset's workload, still without its name, replicas, partition and revision.
#[derive(Clone, Debug, PartialEq)]
pub struct Child {
    pub kind: ChildKind,
    pub labels: StringMap,
    pub annotations: StringMap,
    pub finalizers: Vec<String>,
    /// Always an object.
    pub spec: Value,
}

impl UnitedDeploymentSpec {
    /// The workload of `subset`. It fails where the patch cannot be applied.
    pub fn child(&self, subset: &Subset) -> Result<Child, FieldError> {
        let chosen = self.template.chosen()?;
        let (kind, template) = (chosen.kind, chosen.template);

        let mut selector = self.selector.clone();
        selector.match_labels.insert(keys::SUBSET.into(), subset.name.clone());
        let mut labels = template.labels();
        labels.extend(selector.match_labels.clone());
        let mut annotations = template.annotations();
        let patch = subset.patch.as_ref().map(|patch| patch.to_value().to_string());
        annotations.insert(keys::PATCH.into(), patch.unwrap_or_default());

        let mut spec = template.spec();
        if kind != ChildKind::LeaderWorkerSet {
            *entry(&mut spec, &["selector"]) = json!(selector);
        }
        let pods = kind.pod_templates(&spec);
        for (path, pod) in &pods {
            let pod = subset.pod(pod, pods.iter().map(|(_, pod)| pod)).map_err(|error| {
                FieldError::new(
                    format!("{}.patch{}", self.path_of(subset), error.path),
                    error.message,
                )
            })?;
            *entry(&mut spec, path) = pod;
        }
        Ok(Child { kind, labels, annotations, finalizers: template.finalizers(), spec })
    }

    pub(super) fn path_of(&self, subset: &Subset) -> String {
        let index = self.topology.subsets.iter().position(|other| other == subset);
        format!("spec.topology.subsets[{}]", index.unwrap_or_default())
    }
}

impl Subset {
    /// Whether its patch overrides any part of the edit of a pod template from `old` to `new`.
    pub fn overrides(&self, old: &Value, new: &Value) -> bool {
        let overrides = |patch: &Template| strategic_merge::overrides(&patch.to_value(), old, new);
        self.patch.as_ref().is_some_and(overrides)
    }

    /// The template `pod`, one of the `group`, as it is in this subset.
    fn pod<'a>(
        &self,
        pod: &Value,
        group: impl Iterator<Item = &'a Value> + Clone,
    ) -> Result<Value, FieldError> {
        let mut pod = pod.clone();
        self.add_node_term(&mut pod);
        append(&mut pod, &["spec", "tolerations"], self.tolerations.iter().map(Template::to_value));
        if let Some(patch) = &self.patch {
            let patch = without_foreign_containers(patch.to_value(), &pod, group);
            pod = strategic_merge::apply(pod, &patch)?;
        }
        *entry(&mut pod, &["metadata", "labels", keys::SUBSET]) = self.name.as_str().into();
        Ok(pod)
    }

    /// A node must meet one of a pod's terms, so the subset's requirements go into each.
    fn add_node_term(&self, pod: &mut Value) {
        let ours = self.node_selector_term.as_ref().map(Template::to_value).unwrap_or_default();
        let lists = ["matchExpressions", "matchFields"];
        if lists.iter().all(|list| items(&ours[list]).is_empty()) {
            return;
        }
        let mut terms = items(json::at(pod, NODE_TERMS)).to_vec();
        if terms.is_empty() {
            terms.push(json!({}));
        }
        for term in &mut terms {
            for list in lists {
                append(term, &[list], items(&ours[list]).iter().cloned());
            }
        }
        *entry(pod, NODE_TERMS) = terms.into();
    }

    /// A pod template with the node term and tolerations as written, and nothing else of note.
    pub(super) fn placement(&self) -> Option<Value> {
        let term = self.node_selector_term.as_ref().filter(|term| **term != Template::default());
        if term.is_none() && self.tolerations.is_empty() {
            return None;
        }
        let containers = json!([{ "name": "any", "image": "any" }]);
        let mut pod =
            json!({ "spec": { "containers": containers, "tolerations": self.tolerations } });
        append(&mut pod, NODE_TERMS, term.map(Template::to_value));
        Some(pod)
    }
}

/// One patch serves leader and workers. What it says of a container that only the other has is
/// not meant to add that container to `pod`.
fn without_foreign_containers<'a>(
    mut patch: Value,
    pod: &Value,
    group: impl Iterator<Item = &'a Value> + Clone,
) -> Value {
    for list in ["containers", "initContainers"] {
        let all = group.clone().flat_map(|pod| items(&pod["spec"][list]));
        let mut foreign = HashSet::<&Value>::from_iter(all.map(|container| &container["name"]));
        for container in items(&pod["spec"][list]) {
            foreign.remove(&container["name"]);
        }
        if let Some(Value::Array(entries)) = patch.pointer_mut(&format!("/spec/{list}")) {
            entries.retain(|entry| !foreign.contains(&entry["name"]));
        }
    }
    patch
}
