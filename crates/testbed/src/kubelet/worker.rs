//! The task that runs one pod and reports on it.

use std::net::Ipv4Addr;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, PostParams, Preconditions};
use kube::{Api, ResourceExt};
use tokio::sync::{mpsc, watch};

use super::pod::{Fault, SimulatedPod};
use super::{Clock, Pace, Power};

const RETRY: Duration = Duration::from_millis(500);

pub struct Worker {
    pub api: Api<Pod>,
    pub pace: Pace,
    pub ip: Ipv4Addr,
    pub images: super::images::Images,
    /// The pod as last seen. Closed once the pod is gone.
    pub pod: watch::Receiver<Pod>,
    pub faults: mpsc::UnboundedReceiver<Fault>,
    pub power: watch::Receiver<Power>,
}

impl Worker {
    pub async fn run(mut self) {
        let mut simulated = SimulatedPod::new(&self.pod.borrow(), self.ip, &self.images);
        while self.power.wait_for(|power| *power == Power::On).await.is_ok() {
            let pod = self.pod.borrow_and_update().clone();
            simulated.advance(&pod, self.clock());
            let due = match self.report(&simulated, pod).await {
                Ok(()) => simulated.due(),
                Err(_) => Some(Timestamp::now() + RETRY),
            };
            tokio::select! {
                () = sleep_until(due) => {}
                changed = self.pod.changed() => if changed.is_err() { return },
                Some(fault) = self.faults.recv() => {
                    simulated.suffer(&fault, &self.pod.borrow(), self.clock());
                }
            }
        }
    }

    /// The write carries the pod's resourceVersion, so it never undoes another writer's condition.
    async fn report(&self, simulated: &SimulatedPod, mut pod: Pod) -> kube::Result<()> {
        let name = pod.name_any();
        let status = Some(simulated.status(&pod, self.clock()));
        if status != pod.status {
            pod.status = status;
            self.api.replace_status(&name, &PostParams::default(), &pod).await?;
        }
        let in_grace_period = pod.metadata.deletion_grace_period_seconds.is_some_and(|s| s > 0);
        if in_grace_period && simulated.has_stopped() {
            let same_pod = Preconditions { uid: pod.uid(), resource_version: None };
            let now = DeleteParams::default().grace_period(0).preconditions(same_pod);
            self.api.delete(&name, &now).await?;
        }
        Ok(())
    }

    fn clock(&self) -> Clock {
        Clock { now: Timestamp::now(), pace: self.pace }
    }
}

async fn sleep_until(due: Option<Timestamp>) {
    let Some(due) = due else { return std::future::pending().await };
    tokio::time::sleep(Timestamp::now().duration_until(due).try_into().unwrap_or_default()).await;
}
