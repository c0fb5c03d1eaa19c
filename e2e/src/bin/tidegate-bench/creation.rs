//! How long it takes until all pods exist.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use tidegate_testbed::Options;

use crate::lab::{Lab, Room};
use crate::loads::{clones, deployment, groups, parked, stateful_set};
use crate::{median, row};

const PODS: usize = 800;

struct Run {
    seconds: f64,
    bare_seconds: f64,
    writes: Option<f64>,
}

/// Each run is followed by the bare client's, so that both meet the same API server.
pub async fn compare(lab: &Lab, runs: u8) -> Result<()> {
    for pods in [PODS / 10, PODS] {
        let contenders = [
            (format!("Create {} groups of 8", pods / 8), groups("load", pods / 8, 8, parked())),
            (format!("Create {pods} CloneSet pods"), clones("load", pods, parked())),
            (format!("Create {pods} Deployment pods"), deployment(pods)),
            (format!("Create {pods} StatefulSet pods"), stateful_set(pods)),
        ];
        for (what, workload) in contenders {
            let mut all = Vec::new();
            for _ in 0..runs {
                all.push(run(lab, &workload, pods).await?);
            }
            row(what, summary(&all, pods));
        }
    }
    Ok(())
}

/// One run, as the limit leaves nothing to chance.
pub async fn at_the_default_rate_limit() -> Result<()> {
    let lab = Lab::local(Options { default_rate_limit: true, ..Options::default() }).await?;
    for workload in [deployment(PODS), stateful_set(PODS)] {
        let kind = workload["kind"].as_str().unwrap_or_default();
        let what = format!("Create {PODS} {kind} pods, at the default rate limit");
        row(what, summary(&[run(&lab, &workload, PODS).await?], PODS));
    }
    Ok(())
}

async fn run(lab: &Lab, workload: &Value, pods: usize) -> Result<Run> {
    let (room, before) = (lab.room().await?, lab.writes().await?);
    let seconds = room.time_creation(std::slice::from_ref(workload), pods).await?;
    // The last status follows within a second.
    tokio::time::sleep(Duration::from_secs(2)).await;
    let writes = lab.writes().await?.zip(before).map(|(after, before)| after - before);

    let is_served = workload["apiVersion"] != "apps/v1";
    let (mut bare, mut owner) = (lab.room().await?, workload.clone());
    if is_served {
        owner["spec"]["replicas"] = 0.into();
        bare = bare.writing_as_the_operator(lab).await?;
    } else {
        // Kubernetes' controllers would disown the copies, and they run as the administrator here.
        owner = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "load" } });
    }
    let bare_seconds = bare.time_creation(&copy_pods(&room, &bare, &owner).await?, pods).await?;
    Ok(Run { seconds, bare_seconds, writes: writes.filter(|_| is_served) })
}

/// The pods of `from`, without what the API server added, and with an owner in `to`.
async fn copy_pods(from: &Room, to: &Room, owner: &Value) -> Result<Vec<Value>> {
    let stored =
        to.api_of(owner)?.create(&Default::default(), &Deserialize::deserialize(owner)?).await?;
    let owners = json!([{
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": stored.metadata.name,
        "uid": stored.metadata.uid,
        "controller": true,
        "blockOwnerDeletion": true,
    }]);
    let copy = |pod: Value| {
        let (metadata, mut spec) = (&pod["metadata"], parked());
        spec["containers"][0]["env"] = pod["spec"]["containers"][0]["env"].clone();
        for field in ["hostname", "subdomain"] {
            spec[field] = pod["spec"][field].clone();
        }
        let metadata = json!({
            "name": metadata["name"],
            "labels": metadata["labels"],
            "annotations": metadata["annotations"],
            "ownerReferences": owners,
        });
        json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec })
    };
    let pods = from.pods().list(&Default::default()).await?;
    Ok(pods.into_iter().map(|pod| copy(json!(pod))).map(out_of_sight).collect())
}

/// With its labels as they are, the operator would watch the copy, at the bare client's cost.
fn out_of_sight(mut pod: Value) -> Value {
    let labels = pod["metadata"]["labels"].as_object().into_iter().flatten();
    pod["metadata"]["labels"] =
        labels.map(|(key, value)| (format!("x{key}"), value.clone())).collect();
    pod
}

fn summary(runs: &[Run], pods: usize) -> String {
    let seconds = median(runs.iter().map(|run| run.seconds));
    let bare = median(runs.iter().map(|run| run.bare_seconds));
    let times =
        format!("{seconds:.2} s, {:.2} times the bare client's {bare:.2} s", seconds / bare);
    match runs.iter().map(|run| run.writes).collect::<Option<Vec<_>>>() {
        Some(writes) => format!("{times}; {:.3} writes a pod", median(writes) / pods as f64),
        None => times,
    }
}
