//! One rollout over several subsets.

use anyhow::{Result, ensure};
use serde_json::json;
use tidegate_testbed::wait;

use super::{Child, count_in, numbered, rests_at, shop};
use crate::Verdict::{Done, Held, Waiting};
use crate::scenarios::checks::{condition, has_condition, list, text};
use crate::scenarios::{MISSING, V1, V2};
use crate::{Bounds, Census, Manifest, Scenario, Stage};

const BUDGET: &str = "tidegate.dev/max-unavailable";
const THREE: [(&str, usize); 3] = [("a", 2), ("b", 2), ("c", 2)];

pub(super) fn scenarios() -> Vec<Scenario> {
    let of = |child: Child| {
        let name = |what| format!("spread::{what}_with_a_{}", child.field());
        [
            Scenario::new(name("one_budget_holds_over_all_subsets"), async move |stage| {
                one_budget(stage, child).await
            }),
            Scenario::new(name("settings_restart_nothing"), async move |stage| {
                settings(stage, child).await
            }),
        ]
    };
    let others = [
        Scenario::new("spread::a_child_that_cannot_be_clamped_rolls_alone", alone),
        Scenario::new("spread::a_patch_rolls_only_its_subset", patched),
        Scenario::new("spread::manual_partitions_keep_replicas_back", partitions),
        Scenario::new("spread::a_refused_child_holds_up_no_other", refused),
        Scenario::new("spread::a_stateful_set_under_on_delete_is_held", on_delete),
        Scenario::new("spread::groups_roll_to_exclusive_topology_within_the_budget", exclusive),
    ];
    Child::ALL.into_iter().flat_map(of).chain(others).collect()
}

/// Each child's own budget is larger than the common one, where its kind has one to set.
fn generous(child: Child, manifest: Manifest) -> Manifest {
    let path = match child {
        Child::CloneSet => "updateStrategy/maxUnavailable",
        Child::Deployment => "strategy/rollingUpdate/maxUnavailable",
        Child::LeaderWorkerSet => "rolloutStrategy/rollingUpdateConfiguration/maxUnavailable",
        Child::StatefulSet => "updateStrategy/rollingUpdate/maxUnavailable",
    };
    manifest.set(&child.setting(path), 2)
}

async fn one_budget(stage: &Stage, child: Child) -> Result<()> {
    let manifest = generous(child, shop(child, numbered(&THREE))?).annotate(BUDGET, "1");
    let mut shop = stage.deploy(manifest).await?;
    rests_at(&shop, V1, &THREE).await?;
    shop.keep_within(Bounds::new(5, 9));

    stage.say("A bad release stops in the first subset.").await;
    shop.edit(|shop| shop.on(MISSING)).await?;
    shop.says(Waiting, &["subset a", "cannot pull image", "b waits for its turn"]).await?;

    shop.edit(|shop| shop.on(V2)).await?;
    rests_at(&shop, V2, &THREE).await?;
    let has = |subset, release| move |now: &Census| count_in(now, subset, release) > 0;
    shop.pods.never_saw("the bad release in b", has("b", MISSING))?;
    shop.pods.saw_in_order(&[
        ("a rolls", &has("a", V2)),
        ("b rolls", &has("b", V2)),
        ("c rolls", &has("c", V2)),
    ])
}

async fn exclusive(stage: &Stage) -> Result<()> {
    let (child, label) = (Child::LeaderWorkerSet, "example.com/rack");
    // A new group needs a rack without old pods, which may each have taken one.
    for rack in 0..13 {
        stage.add_node(|node| node.label(label, &format!("rack-{rack}"))).await?;
    }
    // Of two groups, this rounds to nothing.
    let own_budget = child.setting("rolloutStrategy/rollingUpdateConfiguration/maxUnavailable");
    let manifest = shop(child, numbered(&THREE))?.set(&own_budget, "25%").annotate(BUDGET, "1");
    let mut shop = stage.deploy(stage.on_own_nodes(manifest)).await?;
    let before = rests_at(&shop, V1, &THREE).await?;
    shop.keep_within(Bounds::new(5, 6));

    let annotations = format!("/spec/template/{}/metadata/annotations", child.field());
    let topology = json!({ "leaderworkerset.sigs.k8s.io/exclusive-topology": label });
    shop.edit(|shop| shop.set(&annotations, topology)).await?;
    let after = rests_at(&shop, V1, &THREE).await?;
    ensure!(after.pods_on(V1).is_disjoint(&before.pods_on(V1)), "a group was not replaced");
    Ok(())
}

async fn alone(stage: &Stage) -> Result<()> {
    let recreate = Child::Deployment.setting("strategy/type");
    let manifest = shop(Child::Deployment, numbered(&THREE))?.set(&recreate, "Recreate");
    let mut shop = stage.deploy(manifest.annotate(BUDGET, "1")).await?;
    rests_at(&shop, V1, &THREE).await?;
    shop.keep_within(Bounds::new(4, 6));
    shop.edit(|shop| shop.on(V2)).await?;
    rests_at(&shop, V2, &THREE).await.map(drop)
}

async fn settings(stage: &Stage, child: Child) -> Result<()> {
    let mut shop = stage.deploy(shop(child, numbered(&[("a", 2)]))?).await?;
    let before = rests_at(&shop, V1, &[("a", 2)]).await?;
    shop.keep_within(Bounds::new(2, 2));
    let (field, value) = match child {
        Child::LeaderWorkerSet => ("startupPolicy", json!("LeaderReady")),
        _ => ("minReadySeconds", json!(1)),
    };
    shop.edit(|shop| generous(child, shop).set(&child.setting(field), value.clone())).await?;
    ensure!(rests_at(&shop, V1, &[("a", 2)]).await? == before, "a pod was replaced");
    let children = list(stage, "clonesets,deployments,statefulsets,lws").await?;
    ensure!(children[0]["spec"][field] == value, "{field} did not reach the child");
    Ok(())
}

async fn patched(stage: &Stage) -> Result<()> {
    let zones = [("zone-a", 2), ("zone-b", 2), ("zone-c", 2)];
    let mut nodes = Vec::new();
    for (zone, _) in zones {
        nodes.push(stage.add_node(|node| node.label("topology.kubernetes.io/zone", zone)).await?);
    }
    let mut shop = stage.deploy(stage.on_own_nodes(Manifest::example("zones")?)).await?;
    let before = rests_at(&shop, V1, &zones).await?;
    for pod in list(stage, "pods").await? {
        let is_in_c = text(&pod, "/metadata/labels/apps.kruise.io~1subset-name") == "zone-c";
        ensure!((text(&pod, "/spec/containers/0/env/0/value") == "large") == is_in_c);
        ensure!((text(&pod, "/spec/nodeName") == nodes[2]) == is_in_c);
    }
    let patch = "/spec/topology/subsets/2/patch/spec/containers/0";
    let misspelt =
        shop.refuses(|shop| shop.set(&format!("{patch}/imagePulPolicy"), "Never")).await?;
    misspelt.mentions(&["spec.topology.subsets[2].patch", "imagePulPolicy"])?;

    shop.keep_within(Bounds::new(5, 6));
    shop.edit(|shop| shop.set(&format!("{patch}/image"), "localhost/app:missing")).await?;
    shop.says(Waiting, &["subset zone-c", "cannot pull image"]).await?;
    has_condition(&shop, "UnitedDeploymentUpdated", "False", "UnitedDeploymentRevisionUpdating")
        .await?;
    shop.shows("/status/subsetStatuses/2/updatedReplicas", 1).await?;
    shop.edit(|shop| shop.set(&format!("{patch}/image"), "localhost/app:v2")).await?;
    let after = shop.rests(Done, &[V1.serving(4), V2.serving(2)]).await?;
    ensure!(after.pods_on(V1).is_subset(&before.pods_on(V1)), "another subset rolled");
    Ok(())
}

async fn partitions(stage: &Stage) -> Result<()> {
    let partitions = "/spec/updateStrategy/manualUpdate/partitions";
    let mut shop = stage.deploy(shop(Child::CloneSet, numbered(&THREE))?).await?;
    rests_at(&shop, V1, &THREE).await?;
    shop.edit(|shop| shop.on(V2).set(partitions, json!({ "a": 1, "b": 9 }))).await?;
    let census = shop.rests(Done, &[V1.serving(3), V2.serving(3)]).await?;
    ensure!(["a", "b", "c"].map(|subset| count_in(&census, subset, V1)) == [1, 2, 0]);
    shop.shows("/status/updateStatus/currentPartitions", json!({ "a": 1, "b": 2, "c": 0 })).await?;
    shop.edit(|shop| shop.unset(partitions)).await?;
    rests_at(&shop, V2, &THREE).await?;
    has_condition(&shop, "UnitedDeploymentUpdated", "True", "UnitedDeploymentRevisionUpdated").await
}

async fn refused(stage: &Stage) -> Result<()> {
    stage.kubectl(&["create", "quota", "children", "--hard=count/deployments.apps=2"]).await?;
    wait::until("the quota to be counted", || async {
        ensure!(list(stage, "quota").await?[0]["status"]["used"].is_object());
        Ok(())
    })
    .await?;
    let shop = stage.deploy(shop(Child::Deployment, numbered(&THREE))?).await?;
    has_condition(&shop, "SubsetProvisioned", "False", "FailedCreate").await?;
    shop.pods.until("the other subsets", |now| now.serving() == 4).await?;
    ensure!(text(&condition(&shop, "SubsetFailure").await?, "/2").contains("exceeded quota"));

    stage.kubectl(&["delete", "quota", "children"]).await?;
    rests_at(&shop, V1, &THREE).await?;
    ensure!(condition(&shop, "SubsetFailure").await?.is_null(), "the failure is still told");
    Ok(())
}

async fn on_delete(stage: &Stage) -> Result<()> {
    let strategy = Child::StatefulSet.setting("updateStrategy/type");
    let manifest = shop(Child::StatefulSet, numbered(&[("a", 1)]))?.set(&strategy, "OnDelete");
    let mut shop = stage.deploy(manifest).await?;
    let before = rests_at(&shop, V1, &[("a", 1)]).await?;
    shop.edit(|shop| shop.on(V2)).await?;
    shop.says(Held, &["until they are deleted"]).await?;
    stage.preempt(before.names_on(V1)[0]).await?;
    rests_at(&shop, V2, &[("a", 1)]).await.map(drop)
}
