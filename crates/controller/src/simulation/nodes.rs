//! A scheduler that counts GPUs, and volumes that one node can have at a time.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use serde_json::Value;
use tidegate_api::json::text;

use super::{
    CLAIM,
    kubelet::{self, Probes, set_condition},
    object::{claims, holds, is_terminating, name},
    store::Store,
};
use crate::model::clock::Clock;

#[derive(Default)]
pub struct Nodes {
    /// Of each node.
    pub gpus: Vec<u64>,
    pub cordoned: Vec<String>,
    pub probes: Probes,
    /// What the last tick went by.
    seen: (usize, Vec<u64>, Vec<String>, Probes),
    alarm: Option<Timestamp>,
    /// By name, the version of each running pod that has nothing left to do.
    at_rest: HashMap<String, Option<String>>,
}

impl Nodes {
    pub fn with_gpus(gpus: Vec<u64>) -> Self {
        Self { gpus, ..Self::default() }
    }

    /// When there is next something to do, if ever.
    pub fn due(&self, store: &Store) -> Option<Timestamp> {
        let (version, gpus, cordoned, probes) = &self.seen;
        let is_same = (*version, gpus, cordoned, *probes)
            == (store.version(), &self.gpus, &self.cordoned, self.probes);
        if is_same { self.alarm } else { Some(store.now) }
    }

    /// One second's work.
    pub fn tick(&mut self, store: &mut Store) {
        self.seen = (store.version(), self.gpus.clone(), self.cordoned.clone(), self.probes);
        let clock = &Clock::at(store.now);
        let mut pods = Vec::from_iter(store.objects("Pod").map(Arc::clone));
        pods.retain(|pod| {
            self.at_rest.get(name(pod.json())) != Some(&pod.metadata().resource_version)
        });
        pods.sort_by(|a, b| a.metadata().uid.cmp(&b.metadata().uid));
        for pod in pods.iter().map(|pod| pod.json()) {
            if !is_terminating(pod) {
                self.tend(pod.clone(), store, clock);
            } else if kubelet::has_stopped(pod, clock) {
                store.remove("Pod", name(pod));
            }
        }
        let is_free = |claim: &&Value| {
            let mut placed = store.all("Pod").filter(|pod| !pod["spec"]["nodeName"].is_null());
            is_terminating(claim) && !placed.any(|pod| claims(pod).any(|used| used == name(claim)))
        };
        for claim in Vec::from_iter(store.all(CLAIM).filter(is_free).cloned()) {
            store.remove(CLAIM, name(&claim));
        }
        self.alarm = clock.alarm();
    }

    fn tend(&mut self, mut pod: Value, store: &mut Store, clock: &Clock) {
        if pod["spec"]["nodeName"].is_null() {
            self.schedule(store, &mut pod, clock);
        }
        if !pod["spec"]["nodeName"].is_null() && can_mount(store, &pod) {
            kubelet::run(&mut pod, self.probes, clock);
        }
        let (name, is_ready) = (name(&pod).to_owned(), holds(&pod, "Ready"));
        let will_exit = text(&pod["spec"]["containers"][0]["image"]).contains(":flap");
        store.put(pod);
        if is_ready && !will_exit {
            let version = store.object("Pod", &name).unwrap().metadata().resource_version.clone();
            self.at_rest.insert(name, version);
        }
    }

    /// The node with the fewest pods gets it. No node has a label to select.
    fn schedule(&self, store: &Store, pod: &mut Value, clock: &Clock) {
        let pinned = pod.pointer("/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/0/matchFields/0/values/0");
        let nodes = self.gpus.iter().enumerate().filter_map(|(number, &all)| {
            let node = format!("node-{number}");
            let others = store.all("Pod").filter(|other| other["spec"]["nodeName"] == node);
            let (count, used) = others.fold((0, 0), |(count, used), o| (count + 1, used + gpus(o)));
            (used + gpus(pod) <= all
                && pinned.is_none_or(|name| *name == node)
                && !self.cordoned.contains(&node))
            .then_some((count, node))
        });
        let missing = claims(pod).find(|claim| store.get(CLAIM, claim).is_none_or(is_terminating));
        let (reason, why) = match (missing, nodes.min()) {
            _ if !pod["spec"]["schedulingGates"].is_null() => ("SchedulingGated", String::new()),
            (Some(claim), _) => {
                ("Unschedulable", format!("persistentvolumeclaim {claim:?} not found"))
            }
            _ if !pod["spec"]["nodeSelector"].is_null() => {
                ("Unschedulable", "2 node(s) didn't match Pod's node affinity/selector".into())
            }
            (_, None) if self.cordoned.len() >= self.gpus.len() => {
                ("Unschedulable", "2 node(s) were unschedulable".into())
            }
            (_, None) => ("Unschedulable", "2 Insufficient nvidia.com/gpu".into()),
            (_, Some((_, node))) => {
                pod["spec"]["nodeName"] = node.into();
                set_condition(pod, "PodScheduled", true, clock);
                return;
            }
        };
        let condition = set_condition(pod, "PodScheduled", false, clock);
        condition["reason"] = reason.into();
        condition["message"] = format!("0/2 nodes are available: {why}. preemption: no.").into();
    }
}

pub fn gpus(pod: &Value) -> u64 {
    let limits = &pod["spec"]["containers"][0]["resources"]["limits"];
    limits["nvidia.com/gpu"].as_u64().unwrap_or_default()
}

fn can_mount(store: &Store, pod: &Value) -> bool {
    let is_attached_elsewhere = |claim: &str| {
        store.all("Pod").any(|other| {
            claims(other).any(|held| held == claim)
                && other["spec"]["nodeName"] != pod["spec"]["nodeName"]
                && holds(other, "PodReadyToStartContainers")
        })
    };
    holds(pod, "PodReadyToStartContainers")
        || claims(pod).filter_map(|claim| store.get(CLAIM, claim)).all(|claim| {
            let is_shared = claim["spec"]["accessModes"][0] == "ReadWriteMany";
            !is_terminating(claim) && (is_shared || !is_attached_elsewhere(name(claim)))
        })
}
