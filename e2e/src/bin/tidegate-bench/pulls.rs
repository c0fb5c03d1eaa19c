//! How long a replica is out of service in a release without surge, with and without pre-pull.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Context, Result};
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::json;
use tidegate_testbed::{NodeSpec, manifest::items};

use crate::lab::{Lab, Room};
use crate::loads::{groups, running};
use crate::row;

const REPLICAS: usize = 3;

pub async fn compare(lab: &Lab) -> Result<()> {
    let (without, with) =
        tokio::try_join!(time_out_of_service(lab, false), time_out_of_service(lab, true))?;
    row("A replica's outage, with a pull of 20 s and a start of 4 s", format!("{without:.1} s"));
    row("  with pre-pull", format!("{with:.1} s"));
    Ok(())
}

/// In seconds, on average. Each replica has a node of its own.
async fn time_out_of_service(lab: &Lab, pre_pull: bool) -> Result<f64> {
    let (owner, room) = (format!("pre-pull-{pre_pull}"), lab.room().await?);
    for number in 0..REPLICAS {
        let node = NodeSpec::named(&format!("{owner}-{number}")).reserved_for(&owner);
        lab.testbed.as_ref().context("no testbed")?.kubelets().add_node(node).await?;
    }
    let on = |tag| {
        let mut pod = running(&format!("localhost/app:{tag}"), 0);
        for field in ["nodeSelector", "tolerations"] {
            pod[field] = NodeSpec::placement(&owner)[field].take();
        }
        pod["containers"][0]["ports"] = json!([{ "containerPort": 8080, "hostPort": 8080 }]);
        let mut set = groups("load", REPLICAS, 1, pod);
        set["metadata"]["labels"] = json!({ "app": "load" });
        set["spec"]["rolloutStrategy"] =
            json!({ "rollingUpdateConfiguration": { "maxSurge": 0, "maxUnavailable": 1 } });
        set
    };
    let steps = json!([{ "replicas": 1, "soak": "0s" }]);
    let spec = json!({ "selector": { "matchLabels": { "app": "load" } }, "steps": steps, "prePull": pre_pull });
    let policy = json!({ "apiVersion": "tidegate.dev/v1alpha1", "kind": "RolloutPolicy", "metadata": { "name": "load" }, "spec": spec });
    room.create_all(&[policy]).await?;
    room.time_rollout(&on("v1")).await?;

    let release = on("large");
    Ok(tokio::try_join!(seconds_missing(&room), room.time_rollout(&release))?.0 / REPLICAS as f64)
}

/// Summed over the replicas, from a watch of the pods, until each of them has come back.
async fn seconds_missing(room: &Room) -> Result<f64> {
    let own = watcher::Config::default().labels("leaderworkerset.sigs.k8s.io/name");
    let mut pods = watcher(room.api::<Pod>(), own).default_backoff().applied_objects().boxed();
    let (mut missing, mut back, mut seconds, mut last) = (HashSet::new(), 0, 0.0, Instant::now());
    while back < REPLICAS {
        let pod = pods.next().await.context("the watch ended")??;
        seconds += std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64()
            * missing.len() as f64;
        let is_ready = items(&json!(pod.status)["conditions"])
            .iter()
            .any(|it| it["type"] == "Ready" && it["status"] == "True");
        if pod.metadata.deletion_timestamp.is_some() {
            missing.insert(pod.name_any());
        } else if is_ready {
            back += usize::from(missing.remove(&pod.name_any()));
        }
    }
    Ok(seconds)
}
