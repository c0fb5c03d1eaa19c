//! Moves a UnitedDeployment. Its children lose their owner, and the new one adopts them.
//!
//! Neither operator acts on an object that is being deleted, so the old one is deleted first. A
//! finalizer keeps it, as it holds the spec.

use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::api::apps::v1::ControllerRevision;
use serde_json::{Value, json};
use tidegate_api::{
    clone_set::keys::REVISION_HASH,
    json::{append, text},
    own_group::MARK,
    protection,
    template::items,
    united_deployment::keys::SUBSET,
};
use tokio::time::sleep;

use super::{
    Direction,
    children::Children,
    note::{FINALIZER, Note, other_finalizers},
    rest::unfinished_rollout,
    route::{Progress, Route},
    wait::until,
};
use crate::{
    cluster::{as_controller, builtin, is_terminating},
    managers,
};

/// OpenKruise makes a second child for a subset whose orphan its watch has yet to show, and
/// nothing tells how far that watch is.
const WATCH_DELAY: Duration = Duration::from_secs(2);

pub async fn transfer(route: &Route<'_>) -> Result<()> {
    let Route { cluster, from, to, .. } = route;
    let (old, new) = match route.progress().await? {
        Progress::Done => return route.give_up_fields().await,
        Progress::NotBegun { .. } => (Some(begin(route).await?), None),
        Progress::Begun { old: Some(old), new: None } if !is_terminating(&old) => {
            // OpenKruise has gone on running it, so the note may be out of date.
            cluster.patch(&from.kind.resource(), &old, Note::of(&old)?.undo_on(&old)).await?;
            (Some(begin(route).await?), None)
        }
        Progress::Begun { old, new } => (old, new),
    };
    if let Some(old) = old {
        let new = match new {
            Some(new) => new,
            None => replace(route, &old).await?,
        };
        managers::copy(cluster, &old, to, &new).await?;
        // A pass that was under way may have taken a child back, which would go with the old object.
        let finalizers = Value::from_iter(other_finalizers(&orphan(route, &old).await?));
        let patch = json!({ "metadata": { "finalizers": finalizers } });
        cluster.patch(&from.kind.resource(), &old, patch).await?;
    }
    route.finish().await
}

/// Writes down what belongs to the old object, while that can still be told.
async fn begin(route: &Route<'_>) -> Result<Value> {
    let Route { cluster, from, .. } = route;
    let old = &route.await_rest().await?;
    let names =
        |all: Vec<Value>| all.iter().map(|it| text(&it["metadata"]["name"]).into()).collect();
    let mut note = Note::default();
    if route.direction == Direction::HandBack {
        note.upstream_revision = Some(upstream_revision(route, old).await?);
    }
    note.children = names(Children::of(route, old)?.owned_by(old).await?);
    note.revisions =
        names(cluster.owned_by(old, &builtin::<ControllerRevision>(), REVISION_HASH).await?);

    let now = cluster.get(from).await?;
    let is_unchanged = now["spec"] == old["spec"] && unfinished_rollout(&now).is_none();
    ensure!(is_unchanged, "{from} is no longer at rest");
    let mut patch =
        note.begin_on(&now, json!({ "metadata": { "labels": { protection::LABEL: null } } }));
    patch["metadata"]["finalizers"] = other_finalizers(&now).chain([FINALIZER.into()]).collect();
    cluster.patch(&from.kind.resource(), &now, patch).await?;
    cluster.get(from).await
}

/// Deletes the old object, and returns it once it owns nothing.
async fn orphan(route: &Route<'_>, old: &Value) -> Result<Value> {
    let Route { cluster, from, .. } = route;
    cluster.delete_alone(&from.kind.resource(), old).await?;
    until(&format!("the garbage collector to orphan the children of {from}"), async || {
        let is_done =
            |old: &Value| !items(&old["metadata"]["finalizers"]).contains(&"orphan".into());
        Ok(Some(cluster.get(from).await?).filter(is_done))
    })
    .await
}

/// Deletes the old object, prepares what it owned, and creates the new one.
async fn replace(route: &Route<'_>, old: &Value) -> Result<Value> {
    let Route { cluster, from, to, .. } = route;
    let old = orphan(route, old).await?;
    let (note, children) = (Note::of(&old)?, Children::of(route, &old)?);
    for name in &note.children {
        children.prepare(name, note.upstream_revision.as_deref()).await?;
    }
    let resource = builtin::<ControllerRevision>();
    for name in &note.revisions {
        let Some(revision) = cluster.find(&resource, name).await? else { continue };
        let marking = json!({ "metadata": { "annotations": { MARK: "true" } } });
        match route.direction {
            Direction::Adopt => cluster.patch(&resource, &revision, marking).await?,
            Direction::HandBack => cluster.delete(&resource, &revision).await?,
        }
    }
    if route.direction == Direction::HandBack {
        sleep(WATCH_DELAY).await;
    }
    // An autoscaler may have written to it meanwhile.
    cluster.create(&to.kind.resource(), &route.copy(&cluster.get(from).await?)).await
}

/// OpenKruise's name for the template's revision, which goes into every pod template. It is given
/// the template in an object with no subsets, whose selector matches no child.
async fn upstream_revision(route: &Route<'_>, old: &Value) -> Result<String> {
    let (cluster, resource) = (route.cluster, route.to.kind.resource());
    let generation = &old["metadata"]["generation"];
    let name = format!("moving-{}-{generation}", text(&old["metadata"]["uid"]));
    let mut selector = old["spec"]["selector"].clone();
    append(
        &mut selector,
        &["matchExpressions"],
        [json!({ "key": SUBSET, "operator": "DoesNotExist" })],
    );
    let empty = json!({
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": { "name": name, "ownerReferences": [as_controller(old)] },
        "spec": {
            "replicas": 0,
            "selector": selector,
            "template": old["spec"]["template"],
            "topology": { "subsets": [] },
        },
    });
    let empty = match cluster.find(&resource, &name).await? {
        Some(stored) => stored,
        None => cluster.create(&resource, &empty).await?,
    };
    let hash = until("OpenKruise to name the revision", async || {
        let all = cluster.owned_by(&empty, &builtin::<ControllerRevision>(), REVISION_HASH).await?;
        let mut names = all.iter().map(|revision| text(&revision["metadata"]["name"]));
        Ok(names.find_map(|full| full.strip_prefix(&name)).map(String::from))
    })
    .await?;
    cluster.delete(&resource, &empty).await?;
    Ok(format!("{}{hash}", route.to.name))
}
