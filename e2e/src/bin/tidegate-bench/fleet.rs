//! One image change across many workloads of running pods. Each size gets a cluster of its own.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::api::core::v1::Pod;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watch_object, watcher};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use tidegate_api::leader_worker_set::keys::{GROUP_INDEX, NAME};
use tidegate_e2e::{OPERATOR_NAME, OPERATOR_NAMESPACE};
use tidegate_testbed::{NodeSpec, Operator};
use tokio::time::{sleep, timeout};

use crate::lab::{Lab, PATIENCE};
use crate::loads::{clones, groups, is_ready, running};
use crate::{memory, row};

/// Of each workload: ten replicas of a CloneSet, or five groups of two.
const PODS: usize = 10;
/// A fifth of the replicas may be unavailable, and as many may be added.
const FLOOR: usize = 8;
const PER_NAMESPACE: usize = 100;
const IMAGES: [&str; 2] = ["localhost/app:v1", "localhost/app:v2"];
/// Long enough for the last status and event to be stored.
const CALM: Duration = Duration::from_secs(5);

struct Spent {
    cpu: Duration,
    requests: f64,
}

pub async fn compare() -> Result<()> {
    let (few, many) = (measure(100).await?, measure(1000).await?);
    let (cpu, requests) = (many.cpu.div_duration_f64(few.cpu), many.requests / few.requests);
    row("  times that of 100", format!("{cpu:.1} in CPU time, {requests:.1} in requests"));
    Ok(())
}

async fn measure(workloads: usize) -> Result<Spent> {
    let lab = Lab::with_default_values().await?;
    let testbed = lab.local_testbed()?;
    let operator = testbed.operator();
    for node in 0..20 {
        testbed.kubelets().add_node(NodeSpec::named(&format!("fleet-{node}"))).await?;
    }
    let rooms = try_join_all((0..workloads / PER_NAMESPACE).map(|_| lab.room())).await?;
    let mut pods = watcher(Api::all(testbed.client().clone()), watcher::Config::default())
        .default_backoff()
        .boxed();
    let mut fleet = Fleet::default();
    let mut release = async |image: &str| {
        let all = Vec::from_iter((0..PER_NAMESPACE).map(|n| workload(n, image)));
        let apply = async {
            for room in &rooms {
                room.apply_all(&all).await?;
            }
            anyhow::Ok(())
        };
        let follow = async {
            while fleet.count_on(image) < workloads {
                fleet.see(pods.try_next().await?.context("the watch ended")?)?;
            }
            Ok(())
        };
        let began = Instant::now();
        timeout(2 * PATIENCE, async { tokio::try_join!(apply, follow) }).await??;
        let took = began.elapsed();
        sleep(CALM).await;
        anyhow::Ok(took)
    };
    release(IMAGES[0]).await?;

    // A scrape costs CPU time, so both are outside the time that is measured.
    let before = (requests(operator, "").await?, operator.cpu_time()?);
    let mut longest_gap = Duration::ZERO;
    let took = tokio::select! {
        took = release(IMAGES[1]) => took?,
        lost = follow_lease(&lab, &mut longest_gap) => return Err(lost),
    };
    let cpu = operator.cpu_time()? - before.1;
    let spent = Spent { cpu, requests: requests(operator, "").await? - before.0 };
    row(
        format!("Change the image of {workloads} workloads of {PODS} pods"),
        format!("{:.0} s, and no floor broken", took.as_secs_f64()),
    );
    row(
        "  the operator's CPU time and requests",
        format!("{:.2} s, {}", cpu.as_secs_f64(), spent.requests),
    );
    row("  requests answered with 429", requests(operator, "\"429\"").await?.to_string());
    row("  the longest time between two renewals of the Lease", format!("{longest_gap:.1?}"));
    row("  memory", memory(operator)?);
    Ok(spent)
}

fn workload(number: usize, image: &str) -> Value {
    let (name, pod) = (format!("load-{number}"), running(image, number));
    let mut workload;
    if number.is_multiple_of(2) {
        workload = groups(&name, PODS / 2, 2, pod);
        workload["spec"]["rolloutStrategy"] =
            json!({ "rollingUpdateConfiguration": { "maxSurge": 1, "maxUnavailable": 1 } });
    } else {
        workload = clones(&name, PODS, pod);
        workload["spec"]["updateStrategy"] = json!({ "maxSurge": 2, "maxUnavailable": 2 });
    }
    workload
}

async fn requests(operator: &Operator, label: &str) -> Result<f64> {
    operator.metric(&["tidegate_api_requests_total{", label]).await
}

/// Ends only if the Lease changes hands, or cannot be watched.
async fn follow_lease(lab: &Lab, longest_gap: &mut Duration) -> anyhow::Error {
    let follow = async {
        let client = lab.local_testbed()?.client().clone();
        let leases = Api::<Lease>::namespaced(client, OPERATOR_NAMESPACE);
        let mut versions = watch_object(leases, OPERATOR_NAME).boxed();
        let mut last = None::<LeaseSpec>;
        loop {
            let now = versions.try_next().await?.flatten().and_then(|lease| lease.spec);
            let now = now.context("the Lease is gone")?;
            if let Some(last) = last.replace(now.clone()) {
                ensure!(last.holder_identity == now.holder_identity, "the Lease was lost");
                let (from, to) = last.renew_time.zip(now.renew_time).context("no renewTime")?;
                *longest_gap = to.0.duration_since(from.0).unsigned_abs().max(*longest_gap);
            }
        }
    };
    let Err(error): Result<std::convert::Infallible> = follow.await;
    error
}

/// The pods of every workload, as one watch shows them.
#[derive(Default)]
struct Fleet {
    workloads: HashMap<(String, String), Workload>,
    /// By image, how many workloads have just their ten pods on it, all of them ready.
    complete: HashMap<String, usize>,
}

#[derive(Default)]
struct Workload {
    pods: BTreeMap<String, Member>,
    has_served: bool,
}

struct Member {
    group: Option<String>,
    image: String,
    is_ready: bool,
}

impl Fleet {
    fn count_on(&self, image: &str) -> usize {
        self.complete.get(image).copied().unwrap_or_default()
    }

    /// Fails if a workload falls below its floor.
    fn see(&mut self, event: Event<Pod>) -> Result<()> {
        let (pod, is_gone) = match event {
            Event::Apply(pod) | Event::InitApply(pod) => (pod, false),
            Event::Delete(pod) => (pod, true),
            Event::InitDone => return Ok(()),
            Event::Init => {
                ensure!(self.workloads.is_empty(), "the watch has a gap, and may miss a fault");
                return Ok(());
            }
        };
        let labels = pod.labels();
        let name = labels.get(NAME).or(labels.get("app")).context("a pod has no workload")?;
        let key = (pod.namespace().unwrap_or_default(), name.clone());
        let workload = self.workloads.entry(key).or_default();
        if let Some(image) = workload.complete_on() {
            *self.complete.entry(image).or_default() -= 1;
        }
        if is_gone {
            workload.pods.remove(&pod.name_any());
        } else {
            workload.pods.insert(pod.name_any(), Member::of(&pod));
        }
        if let Some(image) = workload.complete_on() {
            *self.complete.entry(image).or_default() += 1;
            workload.has_served = true;
        }
        let serving = workload.serving();
        ensure!(!workload.has_served || serving >= FLOOR, "{name} fell to {serving} serving pods");
        Ok(())
    }
}

impl Workload {
    /// The pods of the replicas that serve. A group serves only if both of its pods are ready.
    fn serving(&self) -> usize {
        let ready = || self.pods.values().filter(|pod| pod.is_ready);
        let is_whole = |pod: &&Member| {
            let is_of_its_group = |it: &&Member| (&it.group, &it.image) == (&pod.group, &pod.image);
            pod.group.is_none() || ready().filter(is_of_its_group).count() == 2
        };
        ready().filter(is_whole).count()
    }

    fn complete_on(&self) -> Option<String> {
        let image = &self.pods.values().next()?.image;
        let are_alike = self.pods.values().all(|pod| pod.is_ready && pod.image == *image);
        (are_alike && self.pods.len() == PODS).then(|| image.clone())
    }
}

impl Member {
    fn of(pod: &Pod) -> Self {
        let container = pod.spec.as_ref().and_then(|spec| spec.containers.first());
        Self {
            group: pod.labels().get(GROUP_INDEX).cloned(),
            image: container.and_then(|it| it.image.clone()).unwrap_or_default(),
            is_ready: is_ready(pod) && pod.metadata.deletion_timestamp.is_none(),
        }
    }
}
