//! Which pods go first.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::clones;
use crate::Verdict::{Done, Waiting};
use crate::scenarios::checks::{gated, list, open_gate, serving, text};
use crate::scenarios::{V1, V2};
use crate::{Bounds, Census, Manifest, Release, Scenario, Stage, Workload};

pub(super) fn scenarios() -> Vec<Scenario> {
    [
        Scenario::new("clones::named_and_cheap_pods_are_scaled_in_first", chosen),
        Scenario::new("clones::a_scale_in_keeps_the_zones_even", spread),
        Scenario::new("clones::the_heaviest_pod_is_updated_first", async |stage| {
            let heavy =
                json!({ "weight": 50, "matchSelector": { "matchLabels": { "rank": "r2" } } });
            updated_first(stage, json!({ "weightPriority": [heavy] }), 2).await
        }),
        Scenario::new("clones::the_highest_number_is_updated_first", async |stage| {
            updated_first(stage, json!({ "orderPriority": [{ "orderedKey": "rank" }] }), 3).await
        }),
        Scenario::new("clones::scattered_pods_are_spaced_through_the_rollout", scattered),
    ]
    .map(Scenario::local_only)
    .into()
}

/// Runs `kubectl VERB pod NAME CHANGE` before the pods turn ready, so that the operator has seen
/// the changes once it has seen them serve.
async fn serving_after<'a>(
    stage: &'a Stage,
    manifest: Manifest,
    verb: &str,
    changes: &[&str],
) -> Result<(Workload<'a>, Census)> {
    let web = stage.deploy(gated(manifest)).await?;
    let starting = web.rests(Waiting, &[V1.unready(4)]).await?;
    for (pod, change) in starting.names_on(V1).into_iter().zip(changes) {
        stage.kubectl(&[verb, "pod", pod, change]).await?;
    }
    for pod in starting.names_on(V1) {
        open_gate(stage, pod).await?;
    }
    let census = web.rests(Done, &[V1.serving(4)]).await?;
    Ok((web, census))
}

async fn chosen(stage: &Stage) -> Result<()> {
    let cost = "controller.kubernetes.io/pod-deletion-cost=-5";
    let (mut web, before) = serving_after(stage, clones(4)?, "annotate", &[cost]).await?;
    let &[cheap, named, labelled, kept] = before.names_on(V1).as_array().context("not four")?;
    web.keep_within(Bounds::new(2, 4));
    let patch = json!({ "spec": { "replicas": 3, "scaleStrategy": { "podsToDelete": [named] } } });
    stage.kubectl(&["patch", "clone/web", "--type=merge", "--patch", &patch.to_string()]).await?;
    ensure!(web.rests(Done, &[V1.serving(3)]).await?.names_on(V1) == [cheap, labelled, kept]);
    web.shows("/spec/scaleStrategy/podsToDelete/0", Value::Null).await?;
    web.edit(|web| web.set("/spec/replicas", 2)).await?;
    ensure!(web.rests(Done, &[V1.serving(2)]).await?.names_on(V1) == [labelled, kept]);

    stage.say("A pod that is marked while the replicas stay is replaced.").await;
    web.keep_within(Bounds::new(1, 2));
    stage.kubectl(&["label", "pod", labelled, "apps.kruise.io/specified-delete=true"]).await?;
    web.pods
        .until("a replacement", |now| now.live().count() == 2 && !now.has(labelled, |_| true))
        .await
        .map(drop)
}

async fn spread(stage: &Stage) -> Result<()> {
    // By node, the pods of the zone with one node would be the crowded ones.
    let lone = stage.add_node(|node| node.label("zone", "a")).await?;
    for _ in 0..4 {
        stage.add_node(|node| node.label("zone", "b")).await?;
    }
    let even = json!([{
        "topologyKey": "zone",
        "maxSkew": 1,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": { "matchLabels": { "app": "web" } },
    }]);
    let manifest = stage.on_own_nodes(clones(8)?).set_in_pods("/topologySpreadConstraints", even);
    let (mut web, _) = serving(stage, manifest).await?;
    web.edit(|web| web.set("/spec/replicas", 4)).await?;
    web.rests(Done, &[V1.serving(4)]).await?;
    web.pods.until("the others to go", |now| now.units.len() == 4).await?;
    let pods = list(stage, "pods").await?;
    let in_a = pods.iter().filter(|pod| text(pod, "/spec/nodeName") == lone).count();
    ensure!(in_a == 2, "zone a has {in_a} of 4");
    Ok(())
}

async fn updated_first(stage: &Stage, priority: Value, first: usize) -> Result<()> {
    let manifest = clones(4)?.strategy("partition", 3).strategy("priorityStrategy", priority);
    let ranks = ["rank=r0", "rank=r1", "rank=r2", "rank=r3"];
    let (mut web, before) = serving_after(stage, manifest, "label", &ranks).await?;
    let names = before.names_on(V1);
    web.edit(|web| web.on(V2).unset("/spec/template/spec/readinessGates")).await?;
    let after = web.rests(Done, &[V1.serving(3), V2.serving(1)]).await?;
    ensure!(!after.names_on(V1).contains(&names[first]), "another pod went first");
    Ok(())
}

async fn scattered(stage: &Stage) -> Result<()> {
    let scatter = json!([{ "key": "role", "value": "primary" }]);
    let manifest =
        clones(4)?.strategy("type", "InPlaceIfPossible").strategy("scatterStrategy", scatter);
    let (mut web, before) = serving_after(stage, manifest, "label", &["role=primary"; 2]).await?;
    let primaries = &before.names_on(V1)[..2];
    let release = Release::Cpu("20m");
    for (partition, updated_primaries) in [(3, 0), (2, 1), (1, 1), (0, 2)] {
        web.edit(|web| web.on(release).strategy("partition", partition)).await?;
        let shares = [Release::Cpu("10m").serving(partition), release.serving(4 - partition)];
        let now = web.rests(Done, &shares).await?;
        let found = now.names_on(release).iter().filter(|pod| primaries.contains(pod)).count();
        ensure!(
            found == updated_primaries,
            "{found} primaries are updated at partition {partition}"
        );
    }
    Ok(())
}
