//! What a row of the table holds.

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
};

use kube::core::ApiResource;
use serde_json::{Value, json};

use super::definition;
use crate::{
    Findings,
    json::{at, entry},
    own_group,
    template::items,
    united_deployment::ChildKind,
};

/// One kind of workload.
#[non_exhaustive]
pub struct KindInfo {
    /// Its `kind`, such as `CloneSet`.
    pub name: &'static str,
    /// As flags and metrics have it: in lower case, and with its group if that is tidegate's own.
    pub singular: &'static str,
    /// As in `kubectl get clone`.
    pub short_name: &'static str,
    /// Any further short names in its CRD. The plugin accepts them, but prints only `short_name`.
    pub other_short_names: &'static [&'static str],
    /// Its key under `apis` and `takeover` in the chart's values.
    pub chart_key: &'static str,
    /// The `tidegate.dev/` annotations that it takes.
    pub extensions: &'static [&'static str],
    /// The field under which its maxSurge and maxUnavailable are set.
    pub strategy_field: &'static str,
    /// The label of its ControllerRevisions that holds their hash.
    pub revision_label: &'static str,
    /// The label of its pods whose value ends in that hash.
    pub pod_revision_label: &'static str,
    /// The name of the Lease that the upstream operator's leader holds, if the API has one.
    pub upstream_lease: Option<&'static str>,

    pub(super) resource: fn() -> ApiResource,
    pub(super) definition: fn() -> Value,
    pub(super) default: fn(&mut Value),
    pub(super) validate: fn(&Value, Option<&Value>) -> Findings,
    pub(super) pod_source: fn(&Value) -> Option<PodSource>,
    /// Takes a selector, and a pod template that matches it.
    pub(super) smallest_spec: fn(Value, Value) -> Value,
}

/// The part of a workload that its pods are made from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PodSource {
    /// The kind that makes the pods: the workload's own, or that of its children.
    pub kind: ChildKind,
    /// The fields that lead from the workload to that kind's `metadata` and `spec`.
    pub path: Vec<&'static str>,
    /// Whether they lead to a list, with a `metadata` and a `spec` for each role.
    pub is_a_list: bool,
}

impl PodSource {
    pub(super) fn at(kind: ChildKind, path: &[&'static str]) -> Self {
        Self { kind, path: path.into(), is_a_list: false }
    }

    /// Each object in the workload that has that kind's `metadata` and `spec`.
    pub fn templates<'a>(&self, workload: &'a Value) -> &'a [Value] {
        let found = at(workload, &self.path);
        if self.is_a_list { items(found) } else { std::slice::from_ref(found) }
    }

    /// The same, to be edited. Values that are not objects are left out.
    pub fn templates_mut<'a>(&self, workload: &'a mut Value) -> Vec<&'a mut Value> {
        let all = match (entry(workload, &self.path), self.is_a_list) {
            (Value::Array(list), true) => list.as_mut_slice(),
            (found, _) => std::slice::from_mut(found),
        };
        all.iter_mut().filter(|template| template.is_object()).collect()
    }
}

impl KindInfo {
    /// The group, version, kind and plural.
    pub fn resource(&self) -> ApiResource {
        (self.resource)()
    }

    /// Its CustomResourceDefinition.
    pub fn definition(&self) -> Value {
        let mut crd = definition::with_annotations((self.definition)(), self.extensions);
        if self.is_in_own_group() {
            crd["metadata"]["name"] = self.definition_name().into();
            crd["spec"]["group"] = own_group::NAME.into();
            crd["spec"]["names"]["shortNames"] = json!([self.short_name]);
        }
        crd
    }

    /// Whether it is of [`own_group::NAME`], which no other operator serves.
    pub fn is_in_own_group(&self) -> bool {
        self.upstream_lease.is_none()
    }

    pub fn definition_name(&self) -> String {
        let resource = self.resource();
        format!("{}.{}", resource.plural, resource.group)
    }

    /// The first of its status fields that the `installed` definition would prune.
    pub fn pruned_status_field(&self, installed: &Value) -> Option<String> {
        definition::pruned_status_field(&self.resource().version, &self.definition(), installed)
    }

    /// Fills in the defaults of the kind's own fields. A spec that cannot be read is left for
    /// [`validate`](Self::validate) to refuse.
    pub fn default(&self, object: &mut Value) {
        (self.default)(object);
    }

    /// Checks a new object, or an edit of `old`.
    pub fn validate(&self, new: &Value, old: Option<&Value>) -> Findings {
        (self.validate)(new, old)
    }

    /// `None` if the object has no template that tidegate runs.
    pub fn pod_source(&self, object: &Value) -> Option<PodSource> {
        (self.pod_source)(object)
    }

    /// A spec that admission accepts, whose pods have this name as their `app` label.
    pub fn smallest_spec(&self, app: &str) -> Value {
        let labels = json!({ "app": app });
        let template = json!({
            "metadata": { "labels": labels },
            "spec": { "containers": [{ "name": "app", "image": "app" }] },
        });
        (self.smallest_spec)(json!({ "matchLabels": labels }), template)
    }
}

impl fmt::Display for KindInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for KindInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.singular)
    }
}

/// No two rows have the same chart key, even if they differ only in their group.
impl Ord for KindInfo {
    fn cmp(&self, other: &Self) -> Ordering {
        self.chart_key.cmp(other.chart_key)
    }
}

impl PartialOrd for KindInfo {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for KindInfo {
    fn eq(&self, other: &Self) -> bool {
        self.chart_key == other.chart_key
    }
}

impl Eq for KindInfo {}

impl Hash for KindInfo {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.chart_key.hash(state);
    }
}
