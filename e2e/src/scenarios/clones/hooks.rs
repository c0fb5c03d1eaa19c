//! Lifecycle hooks. The scenario plays the hook's controller.

use anyhow::{Result, ensure};
use serde_json::json;

use super::clones;
use crate::Verdict::{Done, Waiting};
use crate::scenarios::checks::{has_field, serving};
use crate::scenarios::{V1, V2};
use crate::{Bounds, Manifest, Scenario, Stage};

pub(super) fn scenarios() -> Vec<Scenario> {
    [
        Scenario::new("clones::pre_normal_holds_a_new_pod", pre_normal),
        Scenario::new("clones::pre_delete_holds_a_pod_and_a_revert_takes_it_back", pre_delete),
        Scenario::new("clones::the_update_hook_holds_a_pod_before_and_after", update),
    ]
    .map(Scenario::local_only)
    .into()
}

fn hooked(manifest: Manifest, hook: &str, mark_not_ready: bool) -> Manifest {
    let handler = json!({ "labelsHandler": { "held": "yes" }, "markPodNotReady": mark_not_ready });
    manifest.set(&format!("/spec/lifecycle/{hook}"), handler)
}

fn born_held(manifest: Manifest) -> Manifest {
    manifest.set("/spec/template/metadata/labels/held", "yes")
}

async fn is_at(stage: &Stage, pod: &str, state: &str) -> Result<()> {
    has_field(stage, ("pod", pod), "/metadata/labels/lifecycle.apps.kruise.io~1state", state).await
}

async fn label(stage: &Stage, pod: &str, label: &str) -> Result<()> {
    stage.kubectl(&["label", "pod", pod, label]).await.map(drop)
}

async fn pre_normal(stage: &Stage) -> Result<()> {
    let web = stage.deploy(hooked(clones(1)?, "preNormal", false)).await?;
    web.says(Waiting, &["PreparingNormal", "preNormal"]).await?;
    let census = web.rests(Waiting, &[V1.serving(1)]).await?;
    web.shows("/status/availableReplicas", 0).await?;
    label(stage, census.names_on(V1)[0], "held=yes").await?;
    is_at(stage, census.names_on(V1)[0], "Normal").await?;
    web.rests(Done, &[V1.serving(1)]).await.map(drop)
}

async fn pre_delete(stage: &Stage) -> Result<()> {
    let (mut web, before) =
        serving(stage, born_held(hooked(clones(1)?, "preDelete", true))).await?;
    let pod = before.names_on(V1)[0];
    web.keep_within(Bounds::new(0, 1));
    web.edit(|web| web.on(V2)).await?;
    is_at(stage, pod, "PreparingDelete").await?;
    web.rests(Waiting, &[V1.unready(1)]).await?;

    stage.say("Revert: the pod is not stranded.").await;
    web.edit(|web| web.on(V1)).await?;
    ensure!(web.rests(Done, &[V1.serving(1)]).await? == before, "it was replaced");

    web.edit(|web| web.on(V2)).await?;
    web.says(Waiting, &[pod, "preDelete"]).await?;
    label(stage, pod, "held-").await?;
    web.rests(Done, &[V2.serving(1)]).await.map(drop)
}

async fn update(stage: &Stage) -> Result<()> {
    let manifest = clones(1)?.strategy("type", "InPlaceIfPossible");
    let (mut web, before) =
        serving(stage, born_held(hooked(manifest, "inPlaceUpdate", true))).await?;
    let pod = before.names_on(V1)[0];
    web.keep_within(Bounds::new(0, 1));
    web.edit(|web| web.on(V2)).await?;
    is_at(stage, pod, "PreparingUpdate").await?;
    web.rests(Waiting, &[V1.unready(1)]).await?;

    stage.say("Revert: the pod is not stranded.").await;
    web.edit(|web| web.on(V1)).await?;
    web.rests(Done, &[V1.serving(1)]).await?;

    web.edit(|web| web.on(V2)).await?;
    is_at(stage, pod, "PreparingUpdate").await?;
    label(stage, pod, "held-").await?;
    is_at(stage, pod, "Updated").await?;
    web.rests(Waiting, &[V2.serving(1)]).await?;
    label(stage, pod, "held=yes").await?;
    ensure!(web.rests(Done, &[V2.serving(1)]).await?.pods_on(V2) == before.pods_on(V1));
    Ok(())
}
