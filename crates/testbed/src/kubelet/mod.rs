//! Simulated kubelets. One watch serves them all, and hands each pod to a task of its own.

mod behaviour;
mod clock;
mod container;
mod images;
mod node;
mod pod;
#[cfg(test)]
mod tests;
mod worker;

use std::collections::{HashMap, HashSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::api::PostParams;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use clock::Clock;
pub use clock::Pace;
pub use node::NodeSpec;
pub use pod::Fault;
use worker::Worker;

use crate::wait;

const POD_NETWORK: Ipv4Addr = Ipv4Addr::new(10, 128, 0, 0);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Power {
    On,
    Off,
}

/// The kubelets of the nodes added through it. Pods on any other node are left alone.
#[derive(Clone)]
pub struct Kubelets {
    client: Client,
    pace: Pace,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    nodes: HashMap<String, watch::Sender<Power>>,
    /// By node.
    images: HashMap<String, images::Images>,
    /// By pod UID.
    workers: HashMap<String, Mailbox>,
    addresses_used: u32,
}

struct Mailbox {
    pod: watch::Sender<Pod>,
    faults: mpsc::UnboundedSender<Fault>,
}

impl Kubelets {
    pub(crate) fn new(client: Client, pace: Pace) -> Self {
        Self { client, pace, state: Arc::default() }
    }

    pub async fn add_node(&self, node: NodeSpec) -> Result<()> {
        self.state.lock().nodes.entry(node.name.clone()).or_insert(watch::Sender::new(Power::On));
        Api::all(self.client.clone()).create(&PostParams::default(), &node.object()?).await?;
        Ok(())
    }

    /// Freezes the node's pods: their status stays as it is, and deleted ones stay terminating.
    pub fn stop(&self, node: &str) -> Result<()> {
        self.switch(node, Power::Off)
    }

    pub fn start(&self, node: &str) -> Result<()> {
        self.switch(node, Power::On)
    }

    /// Hands the fault to the pod's kubelet. The pod's status shows it a moment later.
    pub async fn inflict(&self, pod: &Pod, fault: Fault) -> Result<()> {
        let uid = pod.uid().unwrap_or_default();
        wait::until(&format!("a kubelet to run {}", pod.name_any()), || async {
            let state = self.state.lock();
            Ok(state.workers.get(&uid).context("none does")?.faults.send(fault.clone())?)
        })
        .await
    }

    fn switch(&self, node: &str, power: Power) -> Result<()> {
        let state = self.state.lock();
        state.nodes.get(node).with_context(|| format!("no kubelet on {node}"))?.send_replace(power);
        Ok(())
    }

    pub(crate) async fn run(self) {
        let bound = watcher::Config::default().fields("spec.nodeName!=");
        let mut events = watcher(Api::all(self.client.clone()), bound).default_backoff().boxed();
        let mut tasks = JoinSet::new();
        let mut listed = HashSet::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Apply(pod)) => self.deliver(pod, &mut tasks),
                Ok(Event::Delete(pod)) => drop(self.state.lock().workers.remove(&uid(&pod))),
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(pod)) => {
                    listed.insert(uid(&pod));
                    self.deliver(pod, &mut tasks);
                }
                Ok(Event::InitDone) => {
                    self.state.lock().workers.retain(|id, _| listed.contains(id))
                }
                // The watcher tries again.
                Err(_) => {}
            }
            while tasks.try_join_next().is_some() {}
        }
    }

    fn deliver(&self, pod: Pod, tasks: &mut JoinSet<()>) {
        let mut state = self.state.lock();
        if let Some(mailbox) = state.workers.get(&uid(&pod)) {
            mailbox.pod.send_replace(pod);
            return;
        }
        let node = pod.spec.as_ref().and_then(|spec| state.nodes.get(spec.node_name.as_ref()?));
        let Some(power) = node.map(watch::Sender::subscribe) else { return };

        let node = pod.spec.as_ref().and_then(|spec| spec.node_name.clone()).unwrap_or_default();
        let images = state.images.entry(node).or_default().clone();
        state.addresses_used += 1;
        let ip = Ipv4Addr::from_bits(POD_NETWORK.to_bits() + state.addresses_used);
        let api = Api::namespaced(self.client.clone(), &pod.namespace().unwrap_or_default());
        let uid = uid(&pod);
        let (pod_sender, pod) = watch::channel(pod);
        let (fault_sender, faults) = mpsc::unbounded_channel();
        state.workers.insert(uid, Mailbox { pod: pod_sender, faults: fault_sender });
        tasks.spawn(Worker { api, pace: self.pace, ip, images, pod, faults, power }.run());
    }
}

fn uid(pod: &Pod) -> String {
    pod.uid().unwrap_or_default()
}
