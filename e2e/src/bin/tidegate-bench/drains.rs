//! A drain of four groups, and what the eviction webhook costs the pods of other owners.

use std::time::Instant;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;
use tidegate_testbed::{Kubectl, NodeSpec, Testbed, Values};

use crate::lab::Lab;
use crate::loads::{groups, parked, running};
use crate::row;
use crate::statistics::median;

/// The stand-in and three successors start one after the other. Each takes 4 s, and kubectl finds
/// that out at its next try, 5 s after the last.
const IDEAL_SECONDS: f64 = 4.0 * 5.0;
const EVICTIONS: usize = 200;

pub async fn measure(lab: &Lab, image: &str, runs: u8) -> Result<()> {
    let testbed = lab.testbed.as_ref().context("no testbed")?;
    let mut times = Vec::new();
    for run in 0..runs {
        times.push(time_drain(lab, testbed, image, &format!("drained-{run}")).await?);
    }
    let seconds = median(times);
    row(
        "Drain a node that holds 4 groups of 3",
        format!("{seconds:.1} s, {:.2} times the ideal", seconds / IDEAL_SECONDS),
    );

    // In turns, so that a machine that slows down burdens both alike.
    let (operator, mut times) = (testbed.operator(), [Vec::new(), Vec::new()]);
    for is_on in [false, true, false, true] {
        operator.upgrade(&Values::default().set(format!("drains.enabled={is_on}"))).await?;
        times[usize::from(is_on)].extend(time_evictions(lab, EVICTIONS).await?);
    }
    let [off, on] = times.map(|times| median(times) * 1000.0);
    row(
        "Evict another owner's pod, at the median",
        format!("{on:.1} ms, {:.1} ms of it for the webhook", on - off),
    );
    let before = operator.memory()?.now;
    time_evictions(lab, 10 * EVICTIONS).await?;
    let grown = operator.memory()?.now.saturating_sub(before);
    row(
        format!("  the operator's memory after {} more", 10 * EVICTIONS),
        format!("{grown} KiB more"),
    );

    operator.freeze()?;
    row("  while the operator hangs", format!("{:.2} s", median(time_evictions(lab, 3).await?)));
    operator.kill()?;
    operator.stop().await?;
    row(
        "  while it is stopped",
        format!("{:.1} ms", median(time_evictions(lab, 20).await?) * 1000.0),
    );
    Ok(())
}

/// The seconds that `kubectl drain` takes. `owner` names the run's two nodes.
async fn time_drain(lab: &Lab, testbed: &Testbed, image: &str, owner: &str) -> Result<f64> {
    let add_node = async |name: String| {
        testbed.kubelets().add_node(NodeSpec::named(&name).reserved_for(owner)).await
    };
    let mut pod = running(image, 0);
    for field in ["nodeSelector", "tolerations"] {
        pod[field] = NodeSpec::placement(owner)[field].take();
    }
    let mut set = groups("load", 4, 3, pod);
    set["spec"]["rolloutStrategy"] =
        json!({ "rollingUpdateConfiguration": { "maxSurge": 1, "maxUnavailable": 0 } });
    add_node(owner.into()).await?;
    lab.room().await?.time_rollout(&set).await?;
    add_node(format!("{owner}-spare")).await?;

    let began = Instant::now();
    Kubectl::new(testbed.kubeconfig()).run(&["drain", owner, "--timeout=300s"], "").await?;
    Ok(began.elapsed().as_secs_f64())
}

/// The seconds that each eviction of a pod with no owner takes, one after the other.
async fn time_evictions(lab: &Lab, count: usize) -> Result<Vec<f64>> {
    let (room, names) =
        (lab.room().await?, Vec::from_iter((0..count).map(|n| format!("other-{n}"))));
    let pod = |name| json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": name }, "spec": parked() });
    room.create_all(&Vec::from_iter(names.iter().map(pod))).await?;
    let mut times = Vec::new();
    for name in &names {
        let began = Instant::now();
        room.api::<Pod>().evict(name, &Default::default()).await?;
        times.push(began.elapsed().as_secs_f64());
    }
    Ok(times)
}
