//! Taking workloads over from the upstream operators and handing them back, with no pod restarted.

mod command;
mod hand_back;
mod roles;
pub(super) mod upstream;
mod version_1;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tidegate_testbed::{Mischief, Values, repository, tool, wait};

use super::checks::{get, has_exactly, install_kind, serving, text, uids};
use super::clones::clones;
use super::groups::groups;
use super::run_plugin::{Outcome, plugin};
use super::{V1, V2};
use crate::Verdict::Done;
use crate::{Bounds, Manifest, Scenario, Stage, Workload};

const KINDS: [(&str, usize); 3] =
    [("leaderworkerset", 2), ("cloneset", 2), ("uniteddeployment", 3)];
const EXCLUSIVE: &str = "leaderworkerset.sigs.k8s.io/exclusive-topology";

pub(super) fn scenarios() -> Vec<Scenario> {
    [
        Scenario::new("takeover::it_waits_to_be_asked_and_restarts_no_pod", at_rest),
        Scenario::new("takeover::it_is_safe_to_kill_at_every_step_of_a_rollout", killed),
        Scenario::new("takeover::it_is_refused_for_what_tidegate_cannot_run", refused),
        Scenario::new("takeover::only_a_present_lease_in_upstreams_namespaces_counts", leases),
        Scenario::new("takeover::one_command_clears_the_way", command::clears_the_way),
        Scenario::new(
            "takeover::a_leader_without_labels_is_replaced",
            command::leader_without_labels,
        ),
        Scenario::new("takeover::an_exhausted_group_stays_so", version_1::exhausted_group),
        Scenario::new("takeover::hash_groups_leave_their_deployment", version_1::hash_groups),
        Scenario::new("takeover::roles_in_mid_rollout_keep_their_pods", roles::in_mid_rollout),
        Scenario::new("takeover::hand_back_names_the_harm_first", hand_back::names_the_harm),
        Scenario::new("takeover::hand_back_keeps_every_pod", hand_back::keeps_every_pod),
    ]
    .map(|scenario| scenario.local_only().alone())
    .into()
}

fn taking_over() -> Values {
    Values::default()
        .set("takeover.leaderWorkerSet=true,takeover.cloneSet=true,takeover.unitedDeployment=true")
}

async fn observe<'a>(stage: &'a Stage, kind: &str) -> Result<Workload<'a>> {
    Workload::observe(stage, Manifest::read(&format!("e2e/upstream/{kind}.yaml"))?).await
}

async fn is_left_alone(workload: &Workload<'_>, why: &str) -> Result<()> {
    wait::until(&format!("the status to mention {why:?}"), || async {
        let object = workload.get().await?;
        let message = text(&object, "/status/rollout/message");
        ensure!(
            message.contains("left to the upstream operator") && message.contains(why),
            "{message}"
        );
        Ok(())
    })
    .await
}

async fn at_rest(stage: &Stage) -> Result<()> {
    upstream::add_node(stage).await?;
    upstream::start(stage).await?;
    let mut workloads = Vec::new();
    for (kind, replicas) in KINDS {
        let mut objects = upstream::objects(kind)?;
        if kind == "cloneset" {
            // As OpenKruise stores a manifest that leaves it out.
            objects = serde_json::from_str(
                &json!(objects).to_string().replace("IfNotPresent", "Always"),
            )?;
        } else if kind == "leaderworkerset" {
            // Upstream's revision says nothing of it.
            objects[0]["metadata"]["annotations"][EXCLUSIVE] = "kubernetes.io/hostname".into();
        }
        let workload = observe(stage, kind).await?;
        upstream::load(stage, &objects).await?;
        workload.pods.until("upstream's pods", |now| now.serving() == replicas).await?;
        workload.keep_within(Bounds::new(replicas, replicas));
        is_left_alone(&workload, "still holds the Lease").await?;
        workloads.push((workload, replicas));
    }
    let before = uids(stage, "pods,pvc,services,deployments").await?;
    let check = plugin(stage, &["takeover", "--check"]).await?;
    check.exited(Outcome::Failed)?.mentions(&[
        "lws/llm",
        "clone/web",
        "ud/api",
        "still holds the Lease",
    ])?;

    stage.say("Upstream stops, but no takeover is asked for.").await;
    upstream::stop(stage).await?;
    for (workload, _) in &workloads {
        is_left_alone(workload, "takeover.").await?;
    }
    stage.testbed()?.operator().upgrade(&taking_over()).await?;
    for (workload, replicas) in &workloads {
        workload.rests(Done, &[V1.serving(*replicas)]).await?;
    }
    has_exactly(stage, "statefulsets", &[]).await?;

    stage.say("The original manifests are applied again.").await;
    for (workload, replicas) in &mut workloads {
        workload
            .edit(|original| original.unset("/spec/template/spec/containers/0/imagePullPolicy"))
            .await?;
        workload.rests(Done, &[V1.serving(*replicas)]).await?;
    }
    ensure!(
        uids(stage, "pods,pvc,services,deployments").await? == before,
        "something was replaced"
    );
    Ok(())
}

async fn killed(stage: &Stage) -> Result<()> {
    let rollouts = [
        (
            "leaderworkerset",
            "b9977cf89",
            "llm-1",
            "/spec/rolloutStrategy/rollingUpdateConfiguration/partition",
        ),
        ("cloneset", "bd79cff6d", "web-pz6s4", "/spec/updateStrategy/partition"),
    ];
    upstream::start(stage).await?;
    let mut workloads = Vec::new();
    for (kind, hash, updated, partition) in rollouts {
        let workload = observe(stage, kind).await?;
        let objects = upstream::half_rolled(&upstream::objects(kind)?, hash, updated, partition)?;
        upstream::load(stage, &objects).await?;
        workload.pods.until("upstream's pods", |now| now.serving() == 2).await?;
        workload.keep_within(Bounds::new(2, 3));
        workloads.push((workload, partition));
    }
    let before = uids(stage, "pods,pvc").await?;
    upstream::stop(stage).await?;

    let (operator, proxy) = (stage.testbed()?.operator(), stage.testbed()?.start_proxy(0).await?);
    operator.upgrade(&Values::default()).await?;
    proxy.set_odds(&[(Mischief::Kill, 1.0)]);
    // It may be killed before it has answered that it is ready.
    _ = operator.upgrade(&taking_over().set("concurrency=1")).await;
    let taken_over = async {
        for (workload, _) in &workloads {
            workload.rests(Done, &[V1.serving(1), V2.serving(1)]).await?;
        }
        anyhow::Ok(())
    };
    tokio::select! {
        outcome = taken_over => outcome?,
        never = operator.keep_alive() => match never {},
    }
    let kills = proxy.count(Mischief::Kill);
    ensure!(kills >= 10, "six pods and three StatefulSets took only {kills} writes");
    has_exactly(stage, "statefulsets", &[]).await?;
    ensure!(uids(stage, "pods,pvc").await? == before, "something was replaced");

    stage.say("The rollouts go on under tidegate.").await;
    drop(proxy);
    operator.stop().await?;
    stage
        .cluster()
        .kubectl
        .run(&["delete", "lease", "tidegate", "-n=tidegate-system", "--ignore-not-found"], "")
        .await?;
    operator.upgrade(&Values::default()).await?;
    for (workload, partition) in &mut workloads {
        workload.edit(|original| original.on(V2).set(partition, 0)).await?;
        workload.rests(Done, &[V2.serving(2)]).await?;
    }
    Ok(())
}

async fn refused(stage: &Stage) -> Result<()> {
    upstream::start(stage).await?;
    let (llm, web) = (observe(stage, "leaderworkerset").await?, observe(stage, "cloneset").await?);
    upstream::load(stage, &upstream::objects("leaderworkerset")?).await?;
    upstream::load(stage, &upstream::objects("cloneset")?).await?;
    let empty = Manifest::example("roles")?
        .set("/spec/roles/0/spec/replicas", 0)
        .set("/spec/roles/1/spec/replicas", 0);
    stage.apply(&empty.set("/metadata/name", "other").workload).await?;
    upstream::stop(stage).await?;
    let others = [
        ("apps.kruise.io/v1alpha1", "SidecarSet", json!({})),
        (
            "autoscaling.k8s.io/v1",
            "VerticalPodAutoscaler",
            json!({ "targetRef": { "kind": "LeaderWorkerSet", "name": "llm" } }),
        ),
    ];
    for (api_version, kind, spec) in others {
        install_kind(stage, api_version, kind).await?;
        stage.apply(&json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": "other" }, "spec": spec })).await?;
    }
    stage
        .testbed()?
        .operator()
        .upgrade(&Values::default().set("takeover.leaderWorkerSet=true"))
        .await?;
    is_left_alone(&llm, "the DisaggregatedSet").await?;
    is_left_alone(&web, "takeover.cloneSet").await?;

    stage.say("OpenKruise has stored v1beta1.").await;
    let definition = get(stage, "crd", "clonesets.apps.kruise.io").await?;
    let mut beta = definition["spec"]["versions"][0].clone();
    (beta["name"], beta["served"], beta["storage"]) =
        ("v1beta1".into(), false.into(), false.into());
    patch_definition(
        stage,
        &[],
        json!([{ "op": "add", "path": "/spec/versions/-", "value": beta }]),
    )
    .await?;
    store_versions(stage, &["v1alpha1", "v1beta1"]).await?;
    let (check, install) =
        (plugin(stage, &["takeover", "--check"]).await, install_dry_run(stage).await);
    store_versions(stage, &["v1alpha1"]).await?;
    patch_definition(stage, &[], json!([{ "op": "remove", "path": "/spec/versions/1" }])).await?;
    // Helm's next apply would conflict with the patches above.
    patch_definition(
        stage,
        &[],
        json!([{ "op": "replace", "path": "/metadata/managedFields", "value": [{}] }]),
    )
    .await?;

    ensure!(install?.contains("is stored as v1beta1"), "the chart did not refuse");
    check?.exited(Outcome::Failed)?.mentions(&["v1beta1", "SidecarSet", "no disruption budget"])?;
    stage.kubectl(&["delete", "disaggregatedset", "other"]).await.map(drop)
}

async fn leases(stage: &Stage) -> Result<()> {
    let (operator, here) = (stage.testbed()?.operator(), stage.namespace());
    let (now, day) = (Timestamp::now(), SignedDuration::from_hours(24));
    operator.stop().await?;
    upstream::hold_lease(stage, here, "kruise-manager", now).await?;
    upstream::hold_lease(stage, "lws-system", "b8b2488c.x-k8s.io", now + day).await?;
    operator.start().await?;
    serving(stage, clones(1)?).await?;
    serving(stage, groups(1, 1)?).await?;
    let check = plugin(stage, &["takeover", "--check"]).await?;
    check.mentions(&["In the way: nothing", &format!("{here}/kruise-manager is held, but")])?;

    stage.say("The chart is told that upstream runs in this namespace.").await;
    operator.upgrade(&Values::default().set(format!("upstreamNamespaces={{{here}}}"))).await?;
    let obstacle = format!("still holds the Lease {here}/kruise-manager");
    let new = stage.deploy(clones(1)?.set("/metadata/name", "new")).await?;
    is_left_alone(&new, &obstacle).await?;
    // The local operator is no pod, so the plugin would find no Deployment to read.
    let mut deployment = operator.deployment().await?;
    (deployment["metadata"]["namespace"], deployment["spec"]["replicas"]) = (here.into(), 0.into());
    stage.apply(&deployment).await?;
    let check = plugin(stage, &["takeover", "--check"]).await?;
    check.exited(Outcome::Failed)?.mentions(&[&obstacle])?;
    stage.kubectl(&["delete", "deployment/tidegate", "lease/kruise-manager"]).await?;
    upstream::stop(stage).await
}

async fn patch_definition(stage: &Stage, flags: &[&str], patch: serde_json::Value) -> Result<()> {
    let patch = format!("--patch={patch}");
    stage
        .kubectl(
            &[&["patch", "crd", "clonesets.apps.kruise.io", "--type=json", &patch], flags].concat(),
        )
        .await
        .map(drop)
}

async fn store_versions(stage: &Stage, versions: &[&str]) -> Result<()> {
    let patch = json!([{ "op": "replace", "path": "/status/storedVersions", "value": versions }]);
    patch_definition(stage, &["--subresource=status"], patch).await
}

/// What Helm says on standard error.
async fn install_dry_run(stage: &Stage) -> Result<String> {
    let (mut helm, home) = (tool("helm")?, tempfile::tempdir()?);
    helm.env("HOME", home.path()).env("KUBECONFIG", stage.cluster().kubectl.kubeconfig());
    helm.args(["install", "again", "--dry-run=server"]).arg(repository().join("charts/tidegate"));
    String::from_utf8(helm.output().await?.stderr).context("helm")
}
