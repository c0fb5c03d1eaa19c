//! `apps.tidegate.dev`: CloneSets and UnitedDeployments beside those of OpenKruise's group.

mod kruise;
mod moves;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::checks::{get, list, text, uids};
use super::run_plugin::{Outcome, plugin};
use super::{V1, V2};
use crate::Verdict::Done;
use crate::{Manifest, Scenario, Stage};

const OWN_GROUP: &str = "apps.tidegate.dev/v1alpha1";

pub(super) fn scenarios() -> Vec<Scenario> {
    let with_a_stand_in = [
        Scenario::new("beside::a_clone_set_moves_and_returns", moves::clone_set),
        Scenario::new("beside::united_deployments_move_and_return", moves::united_deployments),
    ];
    let mut all = Vec::from(with_a_stand_in.map(|scenario| scenario.local_only().alone()));
    all.push(Scenario::new("beside::two_clone_sets_share_a_name", clone_sets));
    all.push(Scenario::new("beside::two_united_deployments_share_a_name", subsets).local_only());
    all
}

/// The same name, selector and template in both groups. Returns once both have rolled out.
async fn twice(stage: &Stage, manifest: Manifest, [theirs, ours]: [&str; 2]) -> Result<Manifest> {
    let own = manifest.clone().set("/apiVersion", OWN_GROUP);
    stage.apply(&manifest.workload).await?;
    stage.apply(&own.workload).await?;
    plugin(stage, &["status", theirs, ours, "--timeout=90s"]).await?.exited(Outcome::Fine)?;
    Ok(own)
}

/// The UIDs of the objects that have no owner, or whose owner is not of tidegate's group.
async fn not_ours(stage: &Stage, kinds: &str) -> Result<BTreeSet<String>> {
    let all = list(stage, kinds).await?;
    let others =
        all.iter().filter(|it| it["metadata"]["ownerReferences"][0]["apiVersion"] != OWN_GROUP);
    Ok(others.map(|it| text(it, "/metadata/uid").into()).collect())
}

async fn clone_sets(stage: &Stage) -> Result<()> {
    const ALL: &str = "pods,pvc,controllerrevisions";
    let manifest = Manifest::read("e2e/upstream/cloneset.yaml")?;
    let own = twice(stage, manifest, ["clone/web", "tclone/web"]).await?;
    let theirs = not_ours(stage, ALL).await?;
    ensure!((theirs.len(), uids(stage, ALL).await?.len()) == (5, 10), "they share an object");
    for name in ["clone", "cloneset", "clonesets"] {
        let group = get(stage, name, "web").await?["apiVersion"].take();
        ensure!(group == "apps.kruise.io/v1alpha1", "{name} now means {group}");
    }

    stage.say("The other set is deleted alone, and this one rolls and shrinks.").await;
    stage.kubectl(&["delete", "clone/web", "--cascade=orphan"]).await?;
    let web = stage.deploy(own.on(V2).set("/spec/replicas", 1)).await?;
    web.rests(Done, &[V1.serving(2), V2.serving(1)]).await?;
    ensure!(not_ours(stage, ALL).await? == theirs, "it took one of the other's objects");

    stage.say("Both come back as from a backup, and each finds its own.").await;
    let before = uids(stage, "pods").await?;
    let stored = web.get().await?;
    stage.kubectl(&["delete", "tclone/web", "--cascade=orphan"]).await?;
    stage.apply(&Manifest::read("e2e/upstream/cloneset.yaml")?.workload).await?;
    stage.apply(&as_written(stored)).await?;
    plugin(stage, &["status", "clone/web", "tclone/web"]).await?.exited(Outcome::Fine)?;
    web.rests(Done, &[V1.serving(2), V2.serving(1)]).await?;
    ensure!(uids(stage, "pods").await? == before, "a pod was replaced");
    Ok(())
}

fn as_written(mut stored: Value) -> Value {
    stored["metadata"] = serde_json::json!({ "name": stored["metadata"]["name"] });
    stored["status"].take();
    stored
}

async fn subsets(stage: &Stage) -> Result<()> {
    let manifest = moves::united("shop", "cloneSetTemplate")?;
    let own = twice(stage, manifest, ["ud/shop", "tud/shop"]).await?;
    let children = (uids(stage, "clone").await?, uids(stage, "tclone").await?);
    ensure!((children.0.len(), children.1.len()) == (2, 2), "each has children of its own group");
    let theirs = not_ours(stage, "pods,pvc,controllerrevisions").await?;

    let shop = stage.deploy(own.on(V2)).await?;
    shop.rests(Done, &[V1.serving(3), V2.serving(3)]).await?;
    ensure!(
        not_ours(stage, "pods,pvc,controllerrevisions").await? == theirs,
        "the other's changed"
    );
    let shown =
        plugin(stage, &["status", "tud/shop", "--output=json"]).await?.exited(Outcome::Fine)?;
    shown.mentions(&[r#""serving":3,"#])?;
    ensure!(!shown.text.contains("app:v1"), "it counts the other's pods: {}", shown.text);
    Ok(())
}
