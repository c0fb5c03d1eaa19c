//! `kubectl tidegate adopt` and `hand-back`, on the objects that OpenKruise made and with a
//! stand-in for it.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use tidegate_testbed::{Values, manifest::items, wait};

use super::OWN_GROUP;
use super::kruise::Kruise;
use crate::Verdict::Done;
use crate::scenarios::checks::{get, has_exactly, has_field, list, text, uids};
use crate::scenarios::run_plugin::{Outcome, Printed, plugin};
use crate::scenarios::takeover::upstream;
use crate::scenarios::{V1, V2};
use crate::{Bounds, Manifest, Stage, Workload};

const WEB: &str = "e2e/upstream/cloneset.yaml";

fn beside() -> Values {
    Values::default().set("apis.cloneSet=false,apis.unitedDeployment=false")
}

/// Runs `script` in a cluster where the stand-in serves OpenKruise's group, from these objects on.
async fn beside_kruise(
    stage: &Stage,
    kind: &str,
    script: impl Future<Output = Result<()>>,
) -> Result<()> {
    stage.testbed()?.operator().upgrade(&beside()).await?;
    upstream::store(stage, &upstream::objects(kind)?).await?;
    let kruise = Kruise(stage);
    tokio::select! {
        outcome = script => outcome,
        never = kruise.run() => match never {},
    }
}

/// Each a little longer than the last, so that a command is cut off at one step after the other.
fn time_limits() -> impl Iterator<Item = String> {
    let milliseconds = std::iter::successors(Some(4), |last| Some(last + last / 4));
    milliseconds.take(45).map(|limit| format!("--timeout={limit}ms"))
}

async fn interrupted(stage: &Stage, command: &str, workload: &str) -> Result<Printed> {
    for (earlier, limit) in time_limits().enumerate() {
        let run = plugin(stage, &[command, workload, "--yes", &limit]).await?;
        if run.mentions(&["Timed out"]).is_err() {
            ensure!(earlier > 0, "it was never interrupted:\n{}", run.text);
            return run.exited(Outcome::Fine);
        }
    }
    bail!("`{command} {workload}` never ends")
}

async fn may_move(stage: &Stage, command: &str, workload: &str) -> Result<Printed> {
    wait::until(&format!("{workload} to be at rest"), || async {
        plugin(stage, &[command, workload, "--check"]).await?.exited(Outcome::Fine)
    })
    .await
}

/// The API versions of the owners of all objects of these kinds.
async fn owners(stage: &Stage, kinds: &str) -> Result<BTreeSet<String>> {
    let all = list(stage, kinds).await?;
    Ok(all.iter().map(|it| text(it, "/metadata/ownerReferences/0/apiVersion").into()).collect())
}

pub async fn clone_set(stage: &Stage) -> Result<()> {
    beside_kruise(stage, "cloneset", there_and_back(stage)).await
}

async fn there_and_back(stage: &Stage) -> Result<()> {
    // Without reuse, OpenKruise deletes a claim as soon as it has lost the pod.
    let recorded = (uids(stage, "pods,pvc").await?, get(stage, "clone", "web").await?);
    let manifest = Manifest::read(WEB)?
        // With the defaults that OpenKruise's admission adds, and the stand-in does not.
        .set("/spec/template", recorded.1["spec"]["template"].clone())
        .set("/spec/scaleStrategy", json!({ "disablePVCReuse": true, "maxUnavailable": 1 }))
        .set("/metadata/labels/policy.kruise.io~1delete-protection", "Always")
        .annotate("meta.helm.sh/release-name", "shop");
    stage.apply(&manifest.workload).await?;
    stage.kubectl(&["autoscale", "clone/web", "--min=2", "--max=2"]).await?;
    stage.kubectl(&["create", "pdb", "two", "--selector=app=web", "--min-available=2"]).await?;
    let own = manifest.set("/apiVersion", OWN_GROUP);
    let mut web = Workload::observe(stage, own.clone()).await?;
    may_move(stage, "adopt", "clone/web").await?.mentions(&[
        "the HorizontalPodAutoscaler web: set spec.scaleTargetRef.apiVersion to apps.tidegate.dev",
        "the Helm release shop",
        "the PodDisruptionBudget two",
    ])?;
    web.pods.until("upstream's pods", |now| now.serving() == 2).await?;
    web.keep_within(Bounds::new(2, 2));
    let (before, spec) = (recorded.0, get(stage, "clone", "web").await?["spec"].take());
    ensure!(before.len() == 4, "OpenKruise made two pods and two claims");

    stage.say("The role admin may not write revisions, so it cannot begin.").await;
    stage.kubectl(&["create", "rolebinding", "ada", "--clusterrole=admin", "--user=ada"]).await?;
    stage
        .kubectl(&["create", "role", "sets", "--verb=*", "--resource=clonesets.apps.kruise.io"])
        .await?;
    stage.kubectl(&["create", "rolebinding", "sets", "--role=sets", "--user=ada"]).await?;
    let refused = plugin(stage, &["adopt", "clone/web", "--yes", "--as=ada"]).await?;
    refused.exited(Outcome::Failed)?.mentions(&["you may not patch controllerrevisions"])?;

    stage.say("The set moves to tidegate.").await;
    interrupted(stage, "adopt", "clone/web").await?.mentions(&["clone/web is now tclone/web"])?;
    web.rests(Done, &[V1.serving(2)]).await?;
    has_exactly(stage, "clone", &[]).await?;
    ensure!(owners(stage, "pods,pvc,controllerrevisions").await? == [OWN_GROUP.into()].into());
    web.shows("/spec/scaleStrategy", spec["scaleStrategy"].clone()).await?;
    web.shows("/metadata/labels/policy.kruise.io~1delete-protection", "Always").await?;
    plugin(stage, &["adopt", "clone/web"]).await?.exited(Outcome::Fine)?;

    stage.say("Its manifest, with the new apiVersion, meets no conflict.").await;
    let edited = own
        .set("/spec/scaleStrategy/maxUnavailable", 2)
        .annotate("meta.helm.sh/release-name", "store");
    let apply = ["apply", "--server-side", "--field-manager=tidegate-e2e", "--filename=-", "-n"];
    let apply = [&apply[..], &[stage.namespace()]].concat();
    stage.cluster().kubectl.run(&apply, &edited.workload.to_string()).await?;
    web.rests(Done, &[V1.serving(2)]).await?;
    ensure!(uids(stage, "pods,pvc").await? == before, "something was replaced");

    stage.say("It cannot go back in the middle of a rollout.").await;
    web.keep_within(Bounds::new(2, 3));
    web.edit(|it| it.on(V2).set("/spec/updateStrategy/partition", 1)).await?;
    web.rests(Done, &[V1.serving(1), V2.serving(1)]).await?;
    let refused = plugin(stage, &["hand-back", "tclone/web", "--yes"]).await?;
    refused
        .exited(Outcome::Failed)?
        .mentions(&["a rollout is under way", "Nothing was changed"])?;
    web.edit(|it| it.set("/spec/updateStrategy/partition", 0)).await?;
    web.rests(Done, &[V2.serving(2)]).await?;

    stage.say("A hand-back is called off after each of its steps.").await;
    web.keep_within(Bounds::new(2, 2));
    let before = uids(stage, "pods,pvc").await?;
    for limit in time_limits() {
        let run = plugin(stage, &["hand-back", "tclone/web", "--yes", &limit]).await?;
        if run.mentions(&["Timed out"]).is_err() {
            break;
        }
        if list(stage, "tclone")
            .await?
            .iter()
            .any(|it| it["metadata"]["deletionTimestamp"].is_string())
        {
            break;
        }
        plugin(stage, &["adopt", "clone/web", "--yes"]).await?.exited(Outcome::Fine)?;
        may_move(stage, "hand-back", "tclone/web").await?;
        ensure!(uids(stage, "pods,pvc").await? == before, "{limit} cost a pod or a claim");
    }
    plugin(stage, &["hand-back", "tclone/web", "--yes"]).await?.exited(Outcome::Fine)?;
    may_move(stage, "adopt", "clone/web").await?;
    plugin(stage, &["adopt", "clone/web", "--yes"]).await?.exited(Outcome::Fine)?;

    stage.say("It goes back on a revision that tidegate named.").await;
    web.keep_within(Bounds::new(2, 4));
    web.edit(|it| it.on(V1)).await?;
    web.rests(Done, &[V1.serving(2)]).await?;
    web.keep_within(Bounds::new(2, 2));
    let before = uids(stage, "pods,pvc").await?;
    interrupted(stage, "hand-back", "tclone/web").await?;
    has_exactly(stage, "tclone", &[]).await?;
    has_field(stage, ("clone", "web"), "/spec/updateStrategy/paused", Value::Null).await?;
    may_move(stage, "adopt", "clone/web").await?;
    ensure!(owners(stage, "pods,pvc").await? == ["apps.kruise.io/v1alpha1".into()].into());

    stage.say("A move that cannot end is called off by the opposite command.").await;
    let operator = stage.testbed()?.operator();
    operator.upgrade(&beside().set("apis.tidegateCloneSet=false")).await?;
    let stuck = plugin(stage, &["adopt", "clone/web", "--yes", "--timeout=2s"]).await?;
    stuck.exited(Outcome::Failed)?.mentions(&["Timed out"])?;
    has_field(stage, ("clone", "web"), "/spec/updateStrategy/paused", true).await?;
    plugin(stage, &["hand-back", "clone/web", "--yes"]).await?.exited(Outcome::Fine)?;
    has_exactly(stage, "tclone", &[]).await?;
    has_field(stage, ("clone", "web"), "/spec/scaleStrategy/disablePVCReuse", true).await?;
    ensure!(uids(stage, "pods,pvc").await? == before, "something was replaced");
    Ok(())
}

/// Two subsets, of one and two replicas. They have claims, if their kind can.
pub fn united(name: &str, field: &str) -> Result<Manifest> {
    let labels = json!({ "app": name });
    let mut spec = Manifest::read(WEB)?
        .set("/spec/selector/matchLabels", labels.clone())
        .set("/spec/template/metadata/labels", labels.clone())
        .set_in_pods("/containers/0/resources/requests/memory", "1.2Mi")
        .unset("/spec/replicas")
        .unset("/spec/updateStrategy");
    let template = json!({ field: { "metadata": { "labels": labels }, "spec": spec.workload["spec"].take() } });
    Ok(Manifest::read("e2e/upstream/uniteddeployment.yaml")?
        .set("/metadata/name", name)
        .set("/spec/selector/matchLabels", labels)
        .set("/spec/template", template)
        .unset("/spec/topology/subsets/0/nodeSelectorTerm")
        .set("/spec/topology/subsets/1/patch/spec/containers/0/name", "web"))
}

pub async fn united_deployments(stage: &Stage) -> Result<()> {
    upstream::add_node(stage).await?;
    let all = async {
        let made = [united("db", "statefulSetTemplate")?, united("shop", "cloneSetTemplate")?];
        for manifest in &made {
            stage.apply(&manifest.workload).await?;
        }
        let recorded = Manifest::read("e2e/upstream/uniteddeployment.yaml")?;
        try_join_all(made.into_iter().chain([recorded]).map(|it| round_trip(stage, it))).await?;
        has_exactly(stage, "ud", &["api", "db", "shop"]).await?;
        has_exactly(stage, "tud,tclone", &[]).await?;
        cannot_be_called_off(stage).await
    };
    beside_kruise(stage, "uniteddeployment", all).await
}

/// The copy is by then the only object that has the spec.
async fn cannot_be_called_off(stage: &Stage) -> Result<()> {
    let (operator, before) = (stage.testbed()?.operator(), uids(stage, "pods,pvc").await?);
    operator.upgrade(&beside().set("apis.tidegateUnitedDeployment=false")).await?;
    wait::until("the old object to be deleted", || async {
        plugin(stage, &["adopt", "ud/db", "--yes", "--timeout=2s"])
            .await?
            .exited(Outcome::Failed)?;
        ensure!(list(stage, "ud").await?.len() == 2, "it is there");
        Ok(())
    })
    .await?;
    let refused = plugin(stage, &["hand-back", "ud/db", "--yes"]).await?;
    refused.exited(Outcome::Error)?.mentions(&["finish that first"])?;
    operator.upgrade(&beside()).await?;
    plugin(stage, &["adopt", "ud/db", "--yes"]).await?.exited(Outcome::Fine)?;
    may_move(stage, "hand-back", "tud/db").await?;
    ensure!(uids(stage, "pods,pvc").await? == before, "something was replaced");
    Ok(())
}

async fn round_trip(stage: &Stage, manifest: Manifest) -> Result<()> {
    let (name, target) = (manifest.name().to_owned(), format!("ud/{}", manifest.name()));
    let data = async || {
        let all = ["get", "pods,pvc", "--selector", &format!("app={name}"), "--output=json"];
        let all: Value = serde_json::from_str(&stage.kubectl(&all).await?)?;
        let live =
            items(&all["items"]).iter().filter(|it| it["metadata"]["deletionTimestamp"].is_null());
        anyhow::Ok(BTreeSet::from_iter(live.map(|it| text(it, "/metadata/uid").to_owned())))
    };
    let mut united = Workload::observe(stage, manifest.set("/apiVersion", OWN_GROUP)).await?;
    united.pods.until("upstream's pods", |now| now.serving() == 3).await?;
    may_move(stage, "adopt", &target).await?;
    united.keep_within(Bounds::new(3, 3));
    let before = data().await?;
    interrupted(stage, "adopt", &target).await?;
    united.rests(Done, &[V1.serving(3)]).await?;
    ensure!(data().await? == before, "{name} lost something to the adoption");

    united.keep_within(Bounds::new(0, 5));
    united.edit(|it| it.on(V2)).await?;
    united.rests(Done, &[V2.serving(3)]).await?;
    may_move(stage, "hand-back", &target).await?;
    united.keep_within(Bounds::new(3, 3));
    let before = data().await?;
    interrupted(stage, "hand-back", &target).await?;
    has_field(stage, ("ud", &name), "/status/updatedReplicas", 3).await?;
    may_move(stage, "adopt", &target).await?;
    ensure!(data().await? == before, "{name} lost something on its way back");
    Ok(())
}
