//! The replicas, counted from the pod objects alone. It shares no rule with the controller.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use kube::core::DynamicObject;
use tidegate_api::{
    disaggregated_set::keys::ROLE, json::text, leader_worker_set::keys, template::items,
};

use super::{
    object::{holds, is_terminating, name},
    store::Store,
};
use crate::model::object::{Cached, Record};

/// Those of every DisaggregatedSet here.
pub const ROLES: [&str; 2] = ["prefill", "decode"];

pub struct Pod {
    /// The name of the CloneSet or LeaderWorkerSet that it is for.
    pub workload: String,
    /// Its own name, or its leader's.
    pub replica: String,
    /// Under a DisaggregatedSet, what the names of its slice's children of its revision begin with.
    pub revision: Option<String>,
    size: usize,
    pub is_a_worker: bool,
    pub tag: String,
    is_ready: bool,
    /// Whether a readiness gate keeps it out of its Services. Its Ready condition follows later.
    pub is_drained: bool,
    /// Whether an update in place has begun that will drain and restart it.
    will_restart: bool,
    /// Whether the next request for its eviction passes.
    has_a_grant: bool,
}

impl Record for Pod {
    fn read(object: &DynamicObject) -> Option<Self> {
        let pod = &object.data;
        let (labels, annotations) = (&pod["metadata"]["labels"], &pod["metadata"]["annotations"]);
        let (workload, replica) = match labels[keys::NAME].as_str() {
            Some(set) => (set, format!("{set}-{}", text(&labels[keys::GROUP_INDEX]))),
            None => (name(pod).rsplit_once('-')?.0, name(pod).into()),
        };
        let gates = items(&pod["spec"]["readinessGates"]).iter();
        // That one only follows the workers' readiness.
        let mut gates = gates.filter(|gate| gate["conditionType"] != keys::GROUP_READY);
        (!is_terminating(pod) && labels["tidegate.dev/pull-pod"].is_null()).then(|| Self {
            workload: workload.into(),
            replica,
            revision: labels[ROLE]
                .as_str()
                .and_then(|role| Some(workload.strip_suffix(role)?.into())),
            size: text(&annotations[keys::SIZE]).parse().unwrap_or(1),
            is_a_worker: labels[keys::WORKER_INDEX].as_str().is_some_and(|index| index != "0"),
            tag: text(&pod["spec"]["containers"][0]["image"]).rsplit(':').next().unwrap().into(),
            is_ready: holds(pod, "Ready"),
            will_restart: text(&annotations["tidegate.dev/in-place-update"])
                .contains(r#""restarts":true"#),
            has_a_grant: text(&annotations["tidegate.dev/eviction-grant"]).contains("Granted")
                && text(&annotations["tidegate.dev/eviction-grant"])
                    .contains(text(&pod["metadata"]["uid"])),
            is_drained: gates.any(|gate| !holds(pod, text(&gate["conditionType"]))),
        })
    }
}

/// A pod, or the members of a group, that are not terminating.
pub struct Replica {
    pods: Vec<Arc<Cached<Pod>>>,
    /// Whether another role of its revision has no group that is ready.
    lacks_a_partner: bool,
}

impl Replica {
    /// The leader, if it is there.
    pub fn first(&self) -> &Cached<Pod> {
        &self.pods[0]
    }

    pub fn pods(&self) -> impl Iterator<Item = &Cached<Pod>> {
        self.pods.iter().map(AsRef::as_ref)
    }

    pub fn serves(&self) -> bool {
        self.is_ready() && !self.lacks_a_partner
    }

    pub fn is_ready(&self) -> bool {
        self.pods.len() == self.first().size
            && self.pods().all(|pod| pod.is_ready && !pod.is_drained)
    }

    /// Whether it serves, and the operator has not begun to take it out of service.
    pub fn serves_for_good(&self) -> bool {
        self.serves() && self.pods().all(|pod| !pod.will_restart) && !self.has_a_grant()
    }

    pub fn has_a_grant(&self) -> bool {
        self.pods().any(|pod| pod.has_a_grant)
    }
}

#[derive(Default)]
pub struct Census(pub Vec<Replica>);

impl Census {
    pub fn of(store: &Store) -> Self {
        let mut pods = Vec::from_iter(store.objects("Pod").filter_map(|pod| pod.record::<Pod>()));
        pods.sort_by(|a, b| a.replica.cmp(&b.replica));
        let groups = pods.chunk_by(|a, b| a.replica == b.replica);
        let mut all = Vec::from_iter(
            groups.map(|pods| Replica { pods: pods.into(), lacks_a_partner: false }),
        );
        let ready =
            all.iter().filter(|replica| replica.first().revision.is_some() && replica.is_ready());
        let ready = BTreeSet::from_iter(ready.map(|replica| replica.first().workload.clone()));
        for replica in &mut all {
            replica.lacks_a_partner = replica.first().revision.as_ref().is_some_and(|revision| {
                ROLES.iter().any(|role| !ready.contains(&format!("{revision}{role}")))
            });
        }
        Self(all)
    }

    pub fn serving(&self) -> usize {
        self.count(Replica::serves)
    }

    /// Without the groups whose leader has been deleted, as their workers are about to be.
    pub fn staying(&self) -> usize {
        self.count(|replica| !replica.first().is_a_worker)
    }

    pub fn count(&self, test: impl Fn(&Replica) -> bool) -> usize {
        self.0.iter().filter(|replica| test(replica)).count()
    }
}

/// By image tag, such as "3 v1, 1 v2*". A star is not serving.
impl std::fmt::Display for Census {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut counts = BTreeMap::<String, usize>::new();
        for replica in &self.0 {
            let star = if replica.serves() { "" } else { "*" };
            *counts.entry(format!("{}{star}", replica.first().tag)).or_default() += 1;
        }
        let parts = Vec::from_iter(counts.iter().map(|(tag, count)| format!("{count} {tag}")));
        f.write_str(&parts.join(", "))
    }
}
