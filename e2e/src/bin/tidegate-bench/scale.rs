//! Memory, latency and restarts, with many pods. Each size gets a cluster of its own.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};
use tidegate_testbed::{Operator, built, wait};

use crate::bare::Made;
use crate::lab::{Lab, PATIENCE, Room};
use crate::loads::{clones, groups, is_ready, parked, running, with_settings};
use crate::statistics::quantile;
use crate::{memory, row};

const PODS: usize = 10_000;
const QUICK: &str = "localhost/app:v1";
/// How long the operator is watched for writes when it should make none.
const AT_REST: Duration = Duration::from_secs(5);

pub async fn measure() -> Result<()> {
    for pods in [PODS / 10, PODS] {
        many_workloads(&Lab::with_default_values().await?, pods, |_| parked()).await?;
        let made = one_workload(&Lab::with_default_values().await?, pods).await?;
        bare_client(&Lab::with_default_values().await?, &made, pods).await?;
    }
    Ok(())
}

/// No two workloads have the same template, or the operator would hold it only once.
pub async fn with_large_templates() -> Result<()> {
    let template = |workload: &str| with_settings(parked(), workload);
    let bytes = template("load-100").to_string().len();
    let all = (bytes * PODS / 10) as f64 / 1_048_576.0;
    row(format!("Templates of {} kB", bytes / 1000), format!("{all:.1} MiB together"));
    many_workloads(&Lab::with_default_values().await?, PODS, template).await
}

pub async fn idle_and_among_strangers(lab: &Lab) -> Result<()> {
    let size = built("tidegate")?.metadata()?.len();
    row("The binary", format!("{:.1} MiB", size as f64 / 1_048_576.0));
    let (operator, room) = (lab.local_testbed()?.operator(), lab.room().await?);
    room.time_rollout(&clones("web", 2, running(QUICK, 0))).await?;
    room.time_rollout(&groups("llm", 2, 2, running(QUICK, 0))).await?;
    row("Memory, with two small workloads", memory(operator)?);

    let stranger = |n| json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": format!("other-{n}") }, "spec": parked() });
    room.create_all(&Vec::from_iter((0..PODS / 2).map(stranger))).await?;
    row(format!("  and {} pods of something else", PODS / 2), memory(operator)?);
    Ok(())
}

async fn many_workloads(lab: &Lab, pods: usize, template: fn(&str) -> Value) -> Result<()> {
    let (testbed, workloads) = (lab.local_testbed()?, pods / 10);
    let operator = testbed.operator();
    let load = |n: usize| match format!("load-{n}") {
        name if n.is_multiple_of(2) => groups(&name, 2, 5, template(&name)),
        name => clones(&name, 10, template(&name)),
    };
    // The EndpointSlice controller matches every pod with every Service of its namespace.
    let mut seconds = 0.0;
    for neighbours in Vec::from_iter((0..workloads).map(load)).chunks(100) {
        seconds += lab.room().await?.time_creation(neighbours, neighbours.len() * 10).await?;
    }
    row(format!("Create {pods} pods in {workloads} workloads"), format!("{seconds:.1} s"));

    let latencies = latencies(&lab.room().await?).await?;
    let [median, p99] = [0.5, 0.99].map(|share| quantile(latencies.clone(), share) * 1000.0);
    row(
        "  from a pod turning ready until the old one is deleted",
        format!("{median:.0} ms, p99 {p99:.0} ms"),
    );
    tokio::time::sleep(AT_REST).await;
    row("  writes at rest", writes_during_rest(operator).await?.to_string());
    row("  memory", memory(operator)?);

    let pod_lists = || operator.metric(&["tidegate_watch_lists_total{", "\"pods\""]);
    let before = pod_lists().await?;
    testbed.restart_api_server().await?;
    wait::until_within(PATIENCE, "every watch of pods to list anew", || async {
        ensure!(pod_lists().await? >= 2.0 * before, "not yet");
        Ok(())
    })
    .await?;
    row("  memory, after listing anew", memory(operator)?);

    operator.stop().await?;
    let began = Instant::now();
    operator.start().await?;
    wait::until("a pass over every workload", || async {
        let passes = operator.metric(&["tidegate_reconcile_duration_seconds_count"]).await?;
        ensure!(passes > workloads as f64, "there were {passes}");
        Ok(())
    })
    .await?;
    let seconds = began.elapsed().as_secs_f64();
    tokio::time::sleep(AT_REST).await;
    row(
        "  from a restart until every workload has had a pass",
        format!("{seconds:.1} s, {} writes", operator.writes().await?),
    );
    Ok(())
}

async fn writes_during_rest(operator: &Operator) -> Result<f64> {
    let before = operator.writes().await?;
    tokio::time::sleep(AT_REST).await;
    Ok(operator.writes().await? - before)
}

/// A hundred replacements, each timed between two events of one watch.
async fn latencies(room: &Room) -> Result<Vec<f64>> {
    room.time_rollout(&clones("probe", 10, running(QUICK, 0))).await?;
    let mut samples = Vec::new();
    let observe = async {
        let mut events = watcher(room.api::<Pod>(), Default::default()).default_backoff().boxed();
        let (mut seen_ready, mut turned_ready) = (HashSet::new(), None);
        while let Some(event) = events.try_next().await? {
            match event {
                watcher::Event::InitApply(pod) => drop(seen_ready.insert(pod.name_any())),
                watcher::Event::Apply(pod)
                    if is_ready(&pod) && seen_ready.insert(pod.name_any()) =>
                {
                    turned_ready = Some(Instant::now())
                }
                watcher::Event::Delete(_) => samples
                    .extend(turned_ready.take().map(|at: Instant| at.elapsed().as_secs_f64())),
                _ => {}
            }
        }
        anyhow::Ok(())
    };
    let roll = async {
        for release in 1..=10 {
            room.time_rollout(&clones("probe", 10, running(QUICK, release))).await?;
        }
        anyhow::Ok(())
    };
    tokio::select! {
        outcome = observe => outcome?,
        outcome = roll => outcome?,
    }
    Ok(samples)
}

async fn one_workload(lab: &Lab, pods: usize) -> Result<Made> {
    let operator = lab.local_testbed()?.operator();
    let (large, small) = (lab.room().await?, lab.room().await?);
    let roll =
        async |release| small.time_rollout(&clones("small", 1, running(QUICK, release))).await;
    roll(0).await?;
    let alone = roll(1).await?;

    let load = [clones("load", pods, parked())];
    let meanwhile = async {
        let any = kube::api::ListParams::default().limit(1);
        let has_begun =
            || async { large.api::<Pod>().list(&any).await?.items.pop().context("no pod yet") };
        wait::until("the first pod", has_begun).await?;
        roll(2).await
    };
    let before = operator.cpu_time()?;
    let (seconds, beside) = tokio::try_join!(large.time_creation(&load, pods), meanwhile)?;
    let cpu = (operator.cpu_time()? - before).as_secs_f64();
    row(format!("Create {pods} pods in one workload"), format!("{seconds:.1} s"));
    row("  the operator's processor time", format!("{cpu:.2} s"));
    row("  a one-replica rollout meanwhile", format!("{beside:.1} s; {alone:.1} s alone"));
    row("  memory", memory(operator)?);
    Made::read(&large).await
}

/// Shows how much of the growth is the API server's.
async fn bare_client(lab: &Lab, made: &Made, pods: usize) -> Result<()> {
    let room = lab.room().await?.writing_as_the_operator(lab);
    let copies = made.copies(&clones("load", pods, parked()), &room).await?;
    row("  the bare client", format!("{:.1} s", room.time_creation(&copies, pods).await?));
    Ok(())
}
