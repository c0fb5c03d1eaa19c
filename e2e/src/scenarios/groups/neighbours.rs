//! What Volcano, Kueue, the autoscaler and the garbage collector need. The first three are not
//! installed: these scenarios check the objects that they read.

use anyhow::{Result, ensure};
use serde_json::json;
use tidegate_testbed::{Values, wait};

use super::{get, groups, has_exactly, serving};
use crate::Verdict::{Done, Waiting};
use crate::scenarios::{MISSING, V1, V2};
use crate::{Bounds, Manifest, Scenario, Stage};

pub(super) fn scenarios() -> Vec<Scenario> {
    [
        Scenario::new("groups::kueue_gets_its_stateful_set_and_counts_surge", kueue),
        Scenario::new("groups::a_deleted_companion_returns_and_no_pod_is_lost", companion),
        Scenario::new("groups::an_orphaning_delete_and_apply_restart_nothing", orphaned),
        Scenario::new("groups::chart_values_add_pod_groups_and_safe_to_evict", chart_values)
            .alone(),
    ]
    .map(Scenario::local_only)
    .into()
}

fn under_kueue(manifest: Manifest) -> Manifest {
    let mark = json!({ "kueue.x-k8s.io/pod-suspending-parent": "leaderworkerset.x-k8s.io/leaderworkerset" });
    manifest
        .in_template("leaderTemplate/metadata/annotations", mark.clone())
        .in_template("workerTemplate/metadata/annotations", mark)
}

async fn is_made_anew(stage: &Stage, kind: &str) -> Result<()> {
    let uid =
        async || Ok::<_, anyhow::Error>(get(stage, kind, "llm").await?["metadata"]["uid"].clone());
    let old = uid().await?;
    stage.kubectl(&["delete", kind, "llm", "--wait=false"]).await?;
    wait::until(&format!("a new {kind}"), || async {
        ensure!(uid().await? != old, "it is the old one");
        Ok(())
    })
    .await
}

async fn kueue(stage: &Stage) -> Result<()> {
    let (mut llm, _) =
        serving(stage, under_kueue(groups(1, 2)?.surge_and_unavailable(1, 0))).await?;
    llm.keep_within(Bounds::new(1, 2));
    is_made_anew(stage, "statefulset").await?;
    let empty = get(stage, "statefulset", "llm").await?;
    ensure!(empty["spec"]["replicas"] == 0);
    ensure!(empty["metadata"]["labels"]["leaderworkerset.sigs.k8s.io/name"] == "llm");
    ensure!(empty["metadata"]["ownerReferences"][0]["kind"] == "LeaderWorkerSet");

    stage.say("While there is surge, the status gives it quota.").await;
    let counts = async |llm: &crate::Workload| {
        let status = llm.get().await?["status"].clone();
        Ok::<_, anyhow::Error>(json!([status["replicas"], status["updatedReplicas"]]))
    };
    llm.edit(|llm| llm.on(MISSING)).await?;
    llm.rests(Waiting, &[V1.serving(1), MISSING.unready(1)]).await?;
    ensure!(counts(&llm).await? == json!([2, null]));
    llm.edit(|llm| llm.on(V2)).await?;
    llm.rests(Done, &[V2.serving(1)]).await?;
    ensure!(counts(&llm).await? == json!([1, 1]));
    Ok(())
}

async fn workers_have_their_owners(stage: &Stage) -> Result<()> {
    wait::until("the workers' owners", || async {
        let (set, companion) =
            (get(stage, "lws", "llm").await?, get(stage, "workerset", "llm").await?);
        let owners = get(stage, "pod", "llm-0-1").await?["metadata"]["ownerReferences"].clone();
        let found = json!([0, 1].map(|n| [&owners[n]["uid"], &owners[n]["controller"]]));
        let wanted = json!([[set["metadata"]["uid"], false], [companion["metadata"]["uid"], true]]);
        ensure!(found == wanted, "they are {owners}");
        Ok(())
    })
    .await
}

async fn companion(stage: &Stage) -> Result<()> {
    let (llm, _) = serving(stage, groups(2, 2)?).await?;
    llm.keep_within(Bounds::new(2, 2));
    is_made_anew(stage, "workerset").await?;
    is_made_anew(stage, "service").await?;
    workers_have_their_owners(stage).await?;
    llm.rests(Done, &[V1.serving(2)]).await.map(drop)
}

async fn orphaned(stage: &Stage) -> Result<()> {
    let command = json!(["sh", "-c", "prepare && serve > log"]);
    let (mut llm, before) =
        serving(stage, groups(2, 2)?.set_in_pods("/containers/0/command", command)).await?;
    llm.keep_within(Bounds::new(2, 2));

    stage.kubectl(&["delete", "lws", "llm", "--cascade=orphan", "--timeout=90s"]).await?;
    llm.edit(|llm| llm).await?;
    ensure!(llm.rests(Done, &[V1.serving(2)]).await? == before, "a pod was replaced");
    workers_have_their_owners(stage).await?;

    llm.keep_within(Bounds::new(0, 2));
    stage.kubectl(&["delete", "lws", "llm"]).await?;
    has_exactly(stage, "pods,services,workersets,controllerrevisions", &[]).await
}

async fn chart_values(stage: &Stage) -> Result<()> {
    let (running, before) = serving(stage, groups(1, 2)?.set("/metadata/name", "running")).await?;
    install_pod_groups(stage).await?;
    let values = Values::default().set("gangScheduler=volcano").set("safeToEvict=true");
    stage.testbed()?.operator().upgrade(&values).await?;

    let manifest = groups(1, 3)?
        .set_in_pods("/containers/0/resources/requests/cpu", 0.5)
        .annotate("scheduling.volcano.sh/queue-name", "inference")
        .annotate("volcano.sh/preemptable", "false");
    serving(stage, manifest).await?;
    let worker = get(stage, "pod", "llm-0-2").await?["metadata"].clone();
    let name = format!(
        "llm-0-{}",
        worker["labels"]["leaderworkerset.sigs.k8s.io/template-revision-hash"]
            .as_str()
            .unwrap_or_default()
    );
    ensure!(worker["annotations"]["scheduling.k8s.io/group-name"] == name);
    let gang = get(stage, "podgroups.scheduling.volcano.sh", &name).await?;
    let wanted =
        json!({ "minMember": 3, "minResources": { "cpu": "1500m" }, "queue": "inference" });
    ensure!(gang["spec"] == wanted, "it is {gang}");
    ensure!(gang["metadata"]["annotations"] == json!({ "volcano.sh/preemptable": "false" }));
    ensure!(gang["metadata"]["ownerReferences"][0]["name"] == "llm-0");

    stage.say("Running pods are marked safe to evict, and none restarts.").await;
    wait::until("the mark", || async {
        let marks = get(stage, "pod", "running-0-1").await?["metadata"]["annotations"].clone();
        ensure!(marks["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "true");
        Ok(())
    })
    .await?;
    ensure!(running.rests(Done, &[V1.serving(1)]).await? == before, "a pod was replaced");
    Ok(())
}

/// A definition with the shape of Volcano's.
async fn install_pod_groups(stage: &Stage) -> Result<()> {
    let quantity = json!({ "x-kubernetes-int-or-string": true });
    let spec = json!({ "type": "object", "properties": {
        "minMember": { "type": "integer", "format": "int32" },
        "minResources": { "type": "object", "additionalProperties": quantity },
        "queue": { "type": "string", "default": "default" },
    } });
    let schema = json!({ "openAPIV3Schema": { "type": "object", "properties": { "spec": spec } } });
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": "podgroups.scheduling.volcano.sh" },
        "spec": {
            "group": "scheduling.volcano.sh",
            "scope": "Namespaced",
            "names": { "kind": "PodGroup", "plural": "podgroups" },
            "versions": [{ "name": "v1beta1", "served": true, "storage": true, "schema": schema }],
        },
    });
    stage.cluster().kubectl.run(&["apply", "--filename=-"], &definition.to_string()).await.map(drop)
}
