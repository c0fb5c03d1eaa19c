//! The means that other scenarios rely on do what they claim.

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;
use tidegate_testbed::{Fault, Values};

use super::V1;
use crate::Verdict::Done;
use crate::{Manifest, Observer, Scenario, Stage, Traffic};

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("harness::tags_act_alike_on_both_back_ends", tags),
        Scenario::new("harness::a_pod_with_a_claim_runs", claim),
        Scenario::new("harness::the_client_notices_an_outage", outage).kind_only(),
        Scenario::new("harness::a_worker_can_await_its_leader", awaits_leader).kind_only(),
        Scenario::new("harness::a_node_fills_up_and_its_kubelet_can_fail", own_node).local_only(),
        Scenario::new("harness::the_operator_takes_other_values", other_values)
            .local_only()
            .alone(),
    ]
}

/// A bare pod, so that no controller is involved.
fn pod(name: &str, tag: &str) -> Manifest {
    let container = json!({
        "name": "app",
        "image": format!("localhost/app:{tag}"),
        "readinessProbe": { "httpGet": { "path": "/ready", "port": 8080 }, "periodSeconds": 1 },
    });
    let workload = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "name": name, "labels": { "app": "bare" } },
        "spec": { "terminationGracePeriodSeconds": 1, "containers": [container] },
    });
    Manifest { workload, companions: Vec::new() }
}

async fn reaches(pods: &Observer, name: &str, state: &str) -> Result<()> {
    let what = format!("{name} to be {state}");
    pods.until(&what, |now| now.has(name, |pod| pod.state() == state)).await.map(drop)
}

async fn tags(stage: &Stage) -> Result<()> {
    let pods = Observer::start(stage, "app=bare").await?;
    for tag in ["unready", "slow", "missing", "crash"] {
        stage.apply(&pod(tag, tag).workload).await?;
    }
    reaches(&pods, "slow", "serving").await?;
    reaches(&pods, "missing", "ImagePullBackOff").await?;
    reaches(&pods, "crash", "CrashLoopBackOff").await?;
    pods.never_saw("the unready pod serves", |then| then.has("unready", |pod| pod.is_serving()))
}

async fn claim(stage: &Stage) -> Result<()> {
    let pods = Observer::start(stage, "app=bare").await?;
    let claim = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": { "name": "data" },
        "spec": { "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Mi" } } },
    });
    let volumes = json!([{ "name": "data", "persistentVolumeClaim": { "claimName": "data" } }]);
    stage.apply(&claim).await?;
    stage.apply(&pod("user", "v1").set_in_pods("/volumes", volumes).workload).await?;
    reaches(&pods, "user", "serving").await
}

async fn outage(stage: &Stage) -> Result<()> {
    let pods = Observer::start(stage, "app=bare").await?;
    let spec =
        json!({ "selector": { "app": "bare" }, "ports": [{ "port": 80, "targetPort": 8080 }] });
    let metadata = json!({ "name": "bare" });
    stage
        .apply(
            &json!({ "apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec }),
        )
        .await?;
    stage.apply(&pod("first", "v1").workload).await?;
    let traffic = Traffic::start(stage, "bare").await?;

    stage.say("Replace the only pod, with a gap.").await;
    stage.kubectl(&["delete", "pod", "first"]).await?;
    stage.apply(&pod("second", "slow").workload).await?;
    reaches(&pods, "second", "serving").await?;

    let report = traffic.lost_nothing().await.err().map(|error| error.to_string());
    ensure!(report.as_ref().is_some_and(|r| r.contains("requests failed")), "it said {report:?}");
    Ok(())
}

async fn awaits_leader(stage: &Stage) -> Result<()> {
    let manifest = Manifest::example("zero-downtime")?
        .set("/spec/leaderWorkerTemplate/size", 2)
        .set_in_pods("/containers/0/args", json!(["await-leader"]));
    stage.deploy(manifest).await?.rests(Done, &[V1.serving(1)]).await?;
    let log = stage.kubectl(&["logs", "llm-0-1"]).await?;
    ensure!(log.contains(&format!("reached llm-0.llm.{}", stage.namespace())), "it logged {log:?}");
    Ok(())
}

async fn own_node(stage: &Stage) -> Result<()> {
    let node = stage.add_node(|node| node.gpus(8)).await?;
    let kubelets = stage.testbed()?.kubelets();
    let pods = Observer::start(stage, "app=bare").await?;
    for (name, state) in [("first", "serving"), ("second", "Unschedulable")] {
        let gpus = json!({ "nvidia.com/gpu": 8 });
        let pod = pod(name, "v1").set_in_pods("/containers/0/resources/limits", gpus);
        stage.apply(&stage.on_own_nodes(pod).workload).await?;
        reaches(&pods, name, state).await?;
    }

    stage.say("A pod that the kubelet evicts leaves its GPUs to the next.").await;
    stage.inflict("first", Fault::Evict).await?;
    reaches(&pods, "first", "ended").await?;
    reaches(&pods, "second", "serving").await?;

    stage
        .say("With its kubelet stopped, a pod outlasts one that is deleted later elsewhere.")
        .await;
    kubelets.stop(&node)?;
    stage.api::<Pod>().delete("second", &Default::default()).await?;
    stage.apply(&pod("elsewhere", "v1").workload).await?;
    reaches(&pods, "elsewhere", "serving").await?;
    stage.kubectl(&["delete", "pod", "elsewhere"]).await?;
    reaches(&pods, "second", "stopping").await?;
    kubelets.start(&node)?;
    pods.until("the pod to go", |now| !now.has("second", |_| true)).await.map(drop)
}

async fn other_values(stage: &Stage) -> Result<()> {
    let operator = stage.testbed()?.operator();
    operator.stop().await?;
    ensure!(operator.get("/healthz").await.is_err(), "a stopped operator answers");

    operator.upgrade(&Values::default().set("logFormat=json")).await?;
    stage.deploy(Manifest::example("bad-release")?).await?.rests(Done, &[V1.serving(1)]).await?;
    let log = operator.log().await?;
    ensure!(log.lines().last().is_some_and(|line| line.starts_with('{')), "it logs no JSON");
    Ok(())
}
