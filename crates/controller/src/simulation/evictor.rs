//! `kubectl drain`, and the webhook that its requests meet.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tidegate_api::eviction::{self, Answer, Case};

use super::{kubelet::set_condition, nodes::Nodes, object::name, store::Store};
use crate::model::{
    clock::Clock,
    resource::Resource,
    step::{Verb, Write},
};

const RETRY: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Evictor {
    /// The pods that it has yet to evict. Like kubectl, it knows them by name alone.
    pub pods: Vec<String>,
    pub next_try: Timestamp,
    pub gives_up: Option<Timestamp>,
    /// Whether a disruption budget refuses all that the webhook lets pass.
    pub meets_a_budget: bool,
    /// The last 429.
    pub was_told: String,
}

impl Evictor {
    pub fn due(&self) -> Option<Timestamp> {
        (!self.pods.is_empty()).then_some(self.next_try)
    }

    pub fn take_on(&mut self, node: &str, store: &Store) {
        let on_it = store.all("Pod").filter(|pod| pod["spec"]["nodeName"] == node);
        self.pods.extend(on_it.map(|pod| name(pod).to_owned()));
        self.next_try = store.now;
    }

    /// Asks for each pod once. `look` is called after each request.
    pub fn try_all(&mut self, store: &mut Store, nodes: &Nodes, mut look: impl FnMut(&Store)) {
        self.next_try = store.now + RETRY;
        if self.gives_up.take_if(|end| *end <= store.now).is_some() {
            return self.pods.clear();
        }
        for pod in std::mem::take(&mut self.pods) {
            match review(&pod, store, nodes) {
                Answer::Wait(message) => {
                    self.was_told = message;
                    self.pods.push(pod);
                }
                Answer::Pass if self.meets_a_budget => self.pods.push(pod),
                Answer::Pass => evict(&pod, store),
                _ => {}
            }
            look(store);
        }
    }
}

fn evict(name: &str, store: &mut Store) {
    if let Some(mut pod) = store.get("Pod", name).cloned() {
        set_condition(&mut pod, "DisruptionTarget", true, &Clock::at(store.now));
        store.put(pod);
        store.delete("Pod", name);
    }
}

fn review(pod_name: &str, store: &mut Store, nodes: &Nodes) -> Answer {
    let Some(pod) = store.get("Pod", pod_name) else { return Answer::Gone(String::new()) };
    let find = |owner: Option<(&tidegate_api::kinds::KindInfo, String)>| {
        owner.and_then(|(kind, name)| store.get(kind.name, &name).cloned()).unwrap_or_default()
    };
    let mut case = Case::default();
    (case.now, case.pod, case.workload) =
        (store.now, pod.clone(), find(eviction::workload_of(pod)));
    case.parent = find(eviction::parent_of(&case.workload));
    if let Some(labels) = eviction::group_selector(pod) {
        let is_a_member = |other: &&Value| {
            labels.iter().all(|&(key, value)| other["metadata"]["labels"][key] == value)
        };
        case.members = store.all("Pod").filter(is_a_member).cloned().collect();
    }
    let is_cordoned = nodes.cordoned.iter().any(|node| pod["spec"]["nodeName"] == *node);
    case.node = json!({ "spec": { "unschedulable": is_cordoned } });

    let (answer, note) = case.answer();
    let write = note.map(|note| Write {
        resource: Resource::Pod,
        name: pod_name.into(),
        verb: Verb::Patch(kube::api::Patch::Merge(note)),
    });
    if write.is_some_and(|write| store.write(&write).is_err()) { Answer::Pass } else { answer }
}
