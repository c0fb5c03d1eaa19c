//! Node drains, by the real `kubectl drain`.

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};
use tidegate_testbed::{Values, wait};

use super::{
    V1,
    run_plugin::{Outcome, plugin},
};
use crate::Verdict::{Blocked, Done, Waiting};
use crate::{Bounds, Manifest, Note, Scenario, Stage, Traffic, Workload};

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("drains::four_groups_serve_throughout", four_groups).local_only(),
        Scenario::new("drains::a_disruption_budget_has_the_last_word", disruption_budget)
            .local_only(),
        Scenario::new("drains::with_no_room_it_says_what_to_change", no_room).local_only(),
        Scenario::new("drains::roles_and_subsets_keep_their_floors", parents).local_only(),
        Scenario::new("drains::a_dry_run_and_a_preview_change_nothing", previews).local_only(),
        Scenario::new("drains::they_go_on_without_tidegate", without_tidegate).local_only().alone(),
        Scenario::new("drains::an_upgrade_of_every_node_loses_no_request", upgrade)
            .kind_only()
            .alone(),
    ]
}

/// Runs `kubectl drain` to its end, and returns what it printed.
async fn drain(stage: &Stage, args: &[&str]) -> Result<String> {
    stage.kubectl(&[&["drain", "--timeout=150s", "--ignore-daemonsets"], args].concat()).await
}

/// With all its pods on one node, whose name is returned.
async fn packed(stage: &Stage, manifest: Manifest, units: usize) -> Result<(Workload<'_>, String)> {
    let node = stage.add_node(|node| node).await?;
    let workload = stage.deploy(stage.on_own_nodes(manifest)).await?;
    workload.rests(Done, &[V1.serving(units)]).await?;
    Ok((workload, node))
}

fn one_group() -> Result<Manifest> {
    Ok(Manifest::example("drain")?.set("/spec/replicas", 1))
}

/// The message of the 429 that an eviction of the pod gets.
async fn refusal(stage: &Stage, pod: &str) -> Result<String> {
    match stage.api::<Pod>().evict(pod, &Default::default()).await {
        Err(kube::Error::Api(status)) if status.code == 429 => Ok(status.message),
        other => anyhow::bail!("the eviction of {pod} ended with {other:?}"),
    }
}

pub async fn four_groups(stage: &Stage) -> Result<()> {
    stage.say("Four groups of three on one node, with maxSurge 1 and maxUnavailable 0.").await;
    let (llm, node) = packed(stage, Manifest::example("drain")?, 4).await?;
    stage.add_node(|node| node).await?;
    llm.keep_within(Bounds::new(4, 5));

    stage.say("kubectl drain: a fifth group covers while each of the four is evicted.").await;
    drain(stage, &[&node]).await?;
    llm.rests(Done, &[V1.serving(4)]).await?;
    // Had a request that came late taken a successor, there would be more.
    let made = llm.pods.ever(|_| true).len();
    ensure!(made == 3 * (4 + 4 + 1), "{made} pods were made");
    Ok(())
}

async fn disruption_budget(stage: &Stage) -> Result<()> {
    let (llm, node) = packed(stage, one_group()?, 1).await?;
    stage.add_node(|node| node).await?;
    llm.keep_within(Bounds::new(1, 2));
    let budget = |least: u32| {
        json!({
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": { "name": "llm" },
            "spec": { "minAvailable": least, "selector": {} },
        })
    };
    stage.apply(&budget(6)).await?;
    let pods = llm.pods.ever(|_| true);

    stage.say("tidegate grants the eviction, and the budget refuses it.").await;
    stage.kubectl(&["cordon", &node]).await?;
    wait::until("the budget to refuse", || async {
        let message = refusal(stage, "llm-0-1").await?;
        ensure!(message.contains("would violate the pod's disruption budget"), "{message}");
        Ok(())
    })
    .await?;
    llm.says(Waiting, &["a drain waits for the eviction of group 0"]).await?;
    let operator = stage.testbed()?.operator();
    let granted = ["tidegate_workload_evicting_units", stage.namespace(), "granted"];
    ensure!(operator.metric(&granted).await? == 1.0, "the metric does not show the grant");
    let census = llm.rests(Waiting, &[V1.serving(2)]).await?;
    ensure!(pods.iter().all(|uid| census.pods_on(V1).contains(uid.as_str())), "a pod was deleted");

    stage.apply(&budget(3)).await?;
    drain(stage, &[&node]).await?;
    llm.rests(Done, &[V1.serving(1)]).await.map(drop)
}

async fn no_room(stage: &Stage) -> Result<()> {
    let manifest = Manifest::example("drain")?.set("/spec/replicas", 2);
    let manifest = manifest.annotate("tidegate.dev/surge-first-timeout-seconds", "1");
    let (mut llm, node) = packed(stage, manifest, 2).await?;
    llm.keep_within(Bounds::new(2, 3));
    stage.kubectl(&["cordon", &node]).await?;

    let words = ["add capacity", "raise maxUnavailable to 1", "has no room"];
    wait::until("the 429 to say what to change", || async {
        let message = refusal(stage, "llm-0").await?;
        ensure!(words.iter().all(|word| message.contains(word)), "{message}");
        Ok(())
    })
    .await?;
    llm.says(Blocked, &words).await?;
    wait::until("an event", || async {
        let events =
            stage.kubectl(&["get", "events", "--field-selector=reason=DrainBlocked"]).await?;
        ensure!(events.contains("a drain cannot go on"), "{events}");
        Ok(())
    })
    .await?;

    stage.say("With a timeout, the drain goes on whatever it costs.").await;
    llm.keep_within(Bounds::new(0, 3));
    llm.edit(|llm| llm.annotate("tidegate.dev/drain-timeout-seconds", "1")).await?;
    drain(stage, &[&node]).await?;
    stage.kubectl(&["uncordon", &node]).await?;
    llm.rests(Done, &[V1.serving(2)]).await.map(drop)
}

async fn parents(stage: &Stage) -> Result<()> {
    let surging = json!({ "rollingUpdateConfiguration": { "maxSurge": 1, "maxUnavailable": 0 } });
    let roles = (0..2).fold(Manifest::example("roles")?, |set, role| {
        set.set(&format!("/spec/roles/{role}/spec/replicas"), 1)
            .set(&format!("/spec/roles/{role}/spec/rolloutStrategy"), surging.clone())
    });
    let subsets = Manifest::example("subsets-of-clonesets")?
        .annotate("tidegate.dev/max-unavailable", "1")
        .set("/spec/replicas", 2)
        .set("/spec/topology/subsets", json!([{ "name": "a" }, { "name": "b" }]))
        .set("/spec/template/cloneSetTemplate/spec/updateStrategy", json!({ "maxUnavailable": 1 }));
    let (roles, first) = packed(stage, roles, 2).await?;
    let (subsets, second) = packed(stage, subsets, 2).await?;
    stage.add_node(|node| node).await?;
    roles.keep_within(Bounds::new(1, 2));
    subsets.keep_within(Bounds::new(1, 2));

    // One kubectl would take the nodes in turn.
    stage.kubectl(&["cordon", &first, &second]).await?;
    let (first, second) = ([first.as_str()], [second.as_str()]);
    tokio::try_join!(drain(stage, &first), drain(stage, &second))?;
    roles.rests(Done, &[V1.serving(2)]).await?;
    subsets.rests(Done, &[V1.serving(2)]).await.map(drop)
}

async fn previews(stage: &Stage) -> Result<()> {
    let gpu = json!({ "nvidia.com/gpu": 2 });
    let manifest = Manifest::example("drain")?.set_in_pods("/containers/0/resources/limits", gpu);
    let node = stage.add_node(|node| node.gpus(24)).await?;
    let llm = stage.deploy(stage.on_own_nodes(manifest)).await?;
    llm.rests(Done, &[V1.serving(4)]).await?;
    let versions = ["get", "pods", "-o=jsonpath={..metadata.resourceVersion}"];
    let before = stage.kubectl(&versions).await?;

    let printed = drain(stage, &[&node, "--dry-run=server"]).await?;
    ensure!(printed.contains("drained (server dry run)"), "{printed}");
    let preview = plugin(stage, &["plan", "--drain", &node]).await?.exited(Outcome::Fine)?;
    preview.mentions(&[
        "4 of 4 groups hit: llm-0, llm-1",
        "1 group, 6 GPUs",
        "The webhook is on",
    ])?;
    let args = ["plan", "--drain", &node, "--fail-below=100%", "-o=json"];
    let preview: Value =
        serde_json::from_str(&plugin(stage, &args).await?.exited(Outcome::Fine)?.text)?;
    let figures = |state| {
        ["lowestServing", "surgeGpus", "waves"].map(|it| preview["items"][0][state][it].clone())
    };
    ensure!(
        figures("withWebhook") == [4, 6, 5] && figures("withoutWebhook") == [0, 0, 1],
        "{preview}"
    );
    let unknown = plugin(stage, &["plan", "--drain", "node/no-such"]).await?;
    unknown.exited(Outcome::Error)?.mentions(&["there is no node \"no-such\""])?;
    ensure!(stage.kubectl(&versions).await? == before, "a pod was changed");
    Ok(())
}

async fn without_tidegate(stage: &Stage) -> Result<()> {
    let (llm, node) = packed(stage, one_group()?, 1).await?;
    let operator = stage.testbed()?.operator();

    stage.say("With the webhook off, the preview fails a gate that it passes with it on.").await;
    let gate = ["plan", "--drain", &node, "--fail-below=1"];
    plugin(stage, &gate).await?.exited(Outcome::Fine)?;
    operator.upgrade(&Values::default().set("drains.enabled=false")).await?;
    plugin(stage, &gate).await?.exited(Outcome::Failed)?.mentions(&["The webhook is off"])?;

    stage
        .say("With it on again, and tidegate stopped, the node drains as if there were neither.")
        .await;
    operator.upgrade(&Values::default()).await?;
    operator.stop().await?;
    drain(stage, &[&node]).await?;
    llm.pods.until("no pod to be left", |now| now.units.is_empty()).await.map(drop)
}

/// The operator's own pods are evicted too.
async fn upgrade(stage: &Stage) -> Result<()> {
    let groups = Manifest::example("drain")?
        .set("/spec/replicas", 2)
        .set("/spec/leaderWorkerTemplate/size", 2);
    let budgets = json!({ "maxSurge": 1, "maxUnavailable": 0 });
    let single =
        Manifest::example("canary")?.set("/spec/replicas", 1).set("/spec/updateStrategy", budgets);
    let single = single.set_in_pods("/terminationGracePeriodSeconds", 3);
    let ports = json!([{ "port": 80, "targetPort": 8080 }]);
    let selector = &single.workload["spec"]["selector"]["matchLabels"];
    let spec = json!({ "selector": selector, "ports": ports });
    stage.apply(&json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": "single" }, "spec": spec })).await?;
    let (groups, single) = (stage.deploy(groups).await?, stage.deploy(single).await?);
    for (workload, replicas) in [(&groups, 2), (&single, 1)] {
        workload.rests(Done, &[V1.serving(replicas)]).await?;
        workload.keep_within(Bounds::new(replicas, replicas + 1));
    }
    let traffic =
        tokio::try_join!(Traffic::start(stage, "llm-http"), Traffic::start(stage, "single"))?;

    let workers = ["get", "nodes", "--selector=!node-role.kubernetes.io/control-plane", "-o=name"];
    let nodes = stage.kubectl(&workers).await?;
    ensure!(nodes.lines().count() > 1, "there is no second worker: {nodes}");
    for node in nodes.lines() {
        stage.journal().record(Note::Step(format!("Drain {node}.")));
        // Pods without an owner may be left from other scenarios.
        let drained = drain(stage, &[node, "--force", "--delete-emptydir-data"]).await;
        stage.kubectl(&["uncordon", node]).await?;
        drained?;
    }
    groups.rests(Done, &[V1.serving(2)]).await?;
    single.rests(Done, &[V1.serving(1)]).await?;
    tokio::try_join!(traffic.0.lost_nothing(), traffic.1.lost_nothing()).map(drop)
}
