//! A live workload's pods, gathered into the replicas that roll.

use std::collections::BTreeMap;

use kube::core::DynamicObject;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidegate_api::{
    FieldError, LabelSelector, decode,
    disaggregated_set::keys::{ROLE, SLICE},
    kinds::KindInfo,
    leader_worker_set::keys::{GROUP_INDEX, NAME, SIZE, WORKER_INDEX},
    reason::Reason,
    united_deployment::{
        ChildKind,
        keys::{SUBSET, SUBSET_HASH},
    },
};

use crate::{
    children::serving::serving_since,
    kinds::{PerKind, for_kind},
    model::{
        group_name::GroupName,
        in_place::InPlaceState,
        object::{annotation, label},
        pass::Reconciler,
        pod::{Phase, PodState, Trouble},
        scope::Scope,
    },
};

/// A pod, or a group of pods.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replica {
    /// A group's name: its index, or the start of its key.
    pub group: Option<String>,
    /// That of an ordinal group.
    pub index: Option<u32>,
    /// Its subset or role.
    pub subset: Option<String>,
    /// The hash of its revision.
    pub revision: String,
    pub state: ReplicaState,
    /// Whether it can be taken out of its Services for a restart in place.
    pub has_gate: bool,
    /// The leader comes first.
    pub pods: Vec<Pod>,
    /// The hash of what its subset added to the template.
    pub(super) subset_hash: Option<String>,
    /// Its slice in a DisaggregatedSet, and otherwise 0.
    pub(super) slice: u32,
    /// Whether it is a CloneSet's pod with claims of its own.
    pub(super) has_claims: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pod {
    pub name: String,
    pub node: Option<String>,
    /// Why it does not serve, if it does not.
    pub reason: Option<Reason>,
    pub message: Option<String>,
}

impl Pod {
    fn of(maker: ChildKind, pod: &DynamicObject) -> Self {
        let state = PodState::read(pod);
        let (reason, message) = match state.trouble.as_deref() {
            _ if pod.metadata.deletion_timestamp.is_some() => (Some(Reason::Terminating), None),
            _ if serving_since(maker, pod, &state).is_some() => (None, None),
            Some(Trouble { reason, text }) => (Some(*reason), Some(text.clone())),
            None => (Some(Reason::NotReady), None),
        };
        let name = pod.metadata.name.clone().unwrap_or_default();
        Self { name, node: state.node, reason, message }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplicaState {
    Serving,
    /// Not ready, held by a hook, or being updated in place.
    NotReady,
    Terminating,
}

struct PodScope(fn(&'static KindInfo) -> Scope);

impl PerKind for PodScope {
    fn of<R: Reconciler>() -> Self {
        Self(R::pods)
    }
}

fn pod_scope(kind: &'static KindInfo) -> Option<Scope> {
    for_kind(kind).map(|PodScope(scope)| scope(kind))
}

/// A label selector that finds at least the workload's pods.
pub fn pod_selector(kind: &'static KindInfo, workload: &Value) -> Result<String, FieldError> {
    let name = workload["metadata"]["name"].as_str().unwrap_or_default();
    Ok(match pod_scope(kind) {
        Some(Scope::NamedBy(label)) => format!("{label}={name}"),
        _ => decode::<LabelSelector>("spec.selector", &workload["spec"]["selector"])?
            .compile()
            .to_string(),
    })
}

/// Those among `pods` that belong to the workload and have not finished.
pub fn replicas(kind: &'static KindInfo, workload: &Value, pods: &[Value]) -> Vec<Replica> {
    let Some((scope, source)) = pod_scope(kind).zip(kind.pod_source(workload)) else {
        return Vec::new();
    };
    let pods = pods.iter().filter_map(|pod| DynamicObject::deserialize(pod).ok());
    let own = pods.filter(|pod| {
        scope.key(&pod.metadata).is_some_and(|key| workload["metadata"]["name"] == key.name)
            && PodState::read(pod).phase != Phase::Finished
    });
    let mut by_replica = BTreeMap::<_, Vec<_>>::new();
    for pod in own {
        let group = label(&pod.metadata, NAME).zip(label(&pod.metadata, GROUP_INDEX));
        let group = group.map(|(set, index)| format!("{set}-{index}"));
        by_replica.entry(group.or(pod.metadata.name.clone())).or_default().push(pod);
    }
    for pods in by_replica.values_mut() {
        pods.sort_by_key(|pod| {
            label(&pod.metadata, WORKER_INDEX).and_then(|at| at.parse::<u32>().ok())
        });
    }
    by_replica.values().filter_map(|pods| Replica::of(kind, source.kind, pods)).collect()
}

/// A claim from a template is named after its pod.
fn has_own_claims(pod: &DynamicObject) -> bool {
    let suffix = format!("-{}", pod.metadata.name.as_deref().unwrap_or_default());
    PodState::read(pod).claims.iter().any(|claim| claim.ends_with(&suffix))
}

impl Replica {
    /// The leader comes first.
    fn of(kind: &KindInfo, maker: ChildKind, objects: &[DynamicObject]) -> Option<Self> {
        let first = &objects.first()?.metadata;
        let group = label(first, GROUP_INDEX).and_then(|name| name.parse::<GroupName>().ok());
        let size = annotation(first, SIZE).and_then(|size| size.parse().ok()).unwrap_or(1);
        let pods = Vec::from_iter(objects.iter().map(|pod| Pod::of(maker, pod)));
        let state = if pods.iter().any(|pod| pod.reason == Some(Reason::Terminating)) {
            ReplicaState::Terminating
        } else if pods.len() >= size && pods.iter().all(|pod| pod.reason.is_none()) {
            ReplicaState::Serving
        } else {
            ReplicaState::NotReady
        };
        Some(Self {
            group: group.map(|name| name.to_string()),
            index: group.and_then(GroupName::index),
            subset: label(first, SUBSET).or(label(first, ROLE)).map(String::from),
            revision: label(first, kind.pod_revision_label)?.rsplit('-').next()?.into(),
            state,
            has_gate: objects.iter().all(|pod| InPlaceState::read(pod).has_update_gate()),
            subset_hash: annotation(first, SUBSET_HASH).map(String::from),
            slice: label(first, SLICE).and_then(|slice| slice.parse().ok()).unwrap_or(0),
            has_claims: maker == ChildKind::CloneSet && objects.iter().any(has_own_claims),
            pods,
        })
    }

    /// Why one of its pods visibly fails, in words. One that is merely not ready yet does not.
    pub fn failure(&self) -> Option<&str> {
        let mut failing = self.pods.iter().filter(|pod| pod.reason.is_some_and(Reason::is_failure));
        failing.find_map(|pod| pod.message.as_deref())
    }
}
