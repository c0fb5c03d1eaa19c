//! Moves a CloneSet. Its pods and claims go from one owner to the other, and never lack one.
//!
//! OpenKruise cannot be told to leave one set alone, and adopts no pod. But a set that is paused,
//! may not scale up and reuses claims does nothing when pods come and go.

use anyhow::{Context, Result};
use k8s_openapi::api::{
    apps::v1::ControllerRevision,
    core::v1::{PersistentVolumeClaim, Pod},
};
use kube::api::{ApiResource, ListParams};
use serde_json::{Value, json};
use tidegate_api::{
    clone_set::keys::{CONTROLLER_REVISION, INSTANCE_ID, REVISION_HASH, TEMPLATE_HASH},
    json::{entry, merge_patch, text},
    own_group::MARK,
    protection,
    template::items,
};

use super::{
    Direction,
    note::{Note, is_moving},
    route::{Progress, Route, is_stopped_by_tidegate},
    wait::until,
};
use crate::{
    cluster::{as_controller, builtin, controller_of, is_owned_by, is_terminating},
    managers,
};

/// What a UnitedDeployment changes in a child as it moves. Both are merge patches.
pub struct ChildEdit {
    pub of_the_set: Value,
    pub of_each_pod: Value,
}

pub async fn transfer(route: &Route<'_>, edit: Option<&ChildEdit>) -> Result<()> {
    let (old, new) = match route.progress().await? {
        Progress::Done => return route.give_up_fields().await,
        Progress::NotBegun { .. } => (Some(route.await_rest().await?), None),
        Progress::Begun { old, new } => (old, new),
    };
    if let Some(old) = old {
        let old = if is_moving(&old) { old } else { stop(route, &old).await? };
        if new.is_none() {
            route.cluster.create(&route.to.kind.resource(), &copy(route, &old, edit)?).await?;
        }
        let new = route.await_operator(&route.to).await?;
        give_everything(route, &old, &new, edit).await?;
        retire(route, edit).await?;
    }
    route.finish().await
}

/// Keeps the old set from acting.
async fn stop(route: &Route<'_>, old: &Value) -> Result<Value> {
    let Route { cluster, from, .. } = route;
    let changes = json!({
        "metadata": { "labels": { protection::LABEL: null } },
        "spec": {
            "scaleStrategy": { "maxUnavailable": 0, "disablePVCReuse": false },
            "updateStrategy": { "paused": true },
        },
    });
    cluster.patch(&from.kind.resource(), old, Note::default().begin_on(old, changes)).await?;
    cluster.get(from).await
}

fn copy(route: &Route, old: &Value, edit: Option<&ChildEdit>) -> Result<Value> {
    let (mut new, mut note) = (route.copy(old), Note::of(old)?);
    note.generation = old["metadata"]["generation"].as_i64();
    note.origin = old["metadata"]["uid"].as_str().map(String::from);
    note.put_on(&mut new);
    edit.inspect(|edit| json_patch::merge(&mut new, &edit.of_the_set));
    Ok(new)
}

async fn give_everything(
    route: &Route<'_>,
    old: &Value,
    new: &Value,
    edit: Option<&ChildEdit>,
) -> Result<()> {
    let cluster = route.cluster;
    let (claims, pods) = (builtin::<PersistentVolumeClaim>(), builtin::<Pod>());
    let revisions = builtin::<ControllerRevision>();
    let left = async |resource, label| cluster.owned_by(old, resource, label).await;
    // A move that is called off may have nothing to take back, and no operator at that end.
    let has_any = !left(&pods, INSTANCE_ID).await?.is_empty()
        || !left(&claims, INSTANCE_ID).await?.is_empty();
    let old = if has_any { &route.await_operator(&route.from).await? } else { old };

    let mark = (route.direction == Direction::Adopt).then_some("true");
    let marking = json!({ "metadata": { "annotations": { MARK: mark } } });
    let mut of_each_pod = marking.clone();
    if let Some(edit) = edit {
        combine(&mut of_each_pod, &edit.of_each_pod);
    }
    let own_revision = own_revision(route, new).await?;
    if let Some(name) = own_revision {
        let labels = json!({ CONTROLLER_REVISION: name, TEMPLATE_HASH: name.rsplit('-').next() });
        combine(&mut of_each_pod, &json!({ "metadata": { "labels": labels } }));
    } else {
        // OpenKruise also uses a revision that has no owner, without adopting it.
        let query = ListParams::default().labels(REVISION_HASH);
        let is_in_use = |it: &Value| it["metadata"]["name"] == old["status"]["updateRevision"];
        let is_its =
            |it: &Value| is_owned_by(it, old) || (controller_of(it).is_none() && is_in_use(it));
        for revision in cluster.list(&revisions, query).await?.into_iter().filter(is_its) {
            give(route, &revisions, &revision, new, marking.clone()).await?;
        }
    }
    for (resource, patch) in [(&claims, marking), (&pods, of_each_pod)] {
        for object in left(resource, INSTANCE_ID).await? {
            give(route, resource, &object, new, patch.clone()).await?;
        }
    }
    // Only now that no pod names them, as the move may yet be called off.
    for revision in left(&revisions, REVISION_HASH).await? {
        cluster.delete(&revisions, &revision).await?;
    }
    // tidegate reads them from the API server. OpenKruise would replace a pod that it has not seen.
    if is_stopped_by_tidegate(new) {
        return Ok(());
    }
    until(&format!("OpenKruise to count the pods of {}", route.to), async || {
        let given = cluster.owned_by(new, &pods, INSTANCE_ID).await?;
        let counted = cluster.get(&route.to).await?["status"]["replicas"].take();
        let is_counted = counted == given.iter().filter(|pod| is_active(pod)).count();
        Ok(is_counted.then_some(()))
    })
    .await
}

/// The name of the new set's revision, which the pods must then bear. OpenKruise always has one.
/// tidegate has one only if a hand-back is being called off, and otherwise takes the old set's.
async fn own_revision<'a>(route: &Route<'_>, new: &'a Value) -> Result<Option<&'a str>> {
    let name = new["status"]["updateRevision"].as_str().filter(|name| !name.is_empty());
    if !is_stopped_by_tidegate(new) {
        return name.context("OpenKruise has named no revision").map(Some);
    }
    let own = route.cluster.owned_by(new, &builtin::<ControllerRevision>(), REVISION_HASH).await?;
    Ok(name.filter(|name| own.iter().any(|revision| revision["metadata"]["name"] == *name)))
}

/// Unlike a merge, it keeps the nulls of `more`.
fn combine(patch: &mut Value, more: &Value) {
    match more.as_object() {
        Some(fields) => fields.iter().for_each(|(key, inner)| combine(entry(patch, &[key]), inner)),
        None => *patch = more.clone(),
    }
}

fn is_active(pod: &Value) -> bool {
    !is_terminating(pod) && !["Succeeded", "Failed"].contains(&text(&pod["status"]["phase"]))
}

/// Makes `owner` the object's controller, in the same write as the `patch`.
async fn give(
    route: &Route<'_>,
    resource: &ApiResource,
    object: &Value,
    owner: &Value,
    mut patch: Value,
) -> Result<()> {
    let others = items(&object["metadata"]["ownerReferences"]).iter();
    let others = others.filter(|other| other["controller"] != true).cloned();
    patch["metadata"]["ownerReferences"] = others.chain([as_controller(owner)]).collect();
    route.cluster.patch_unless_gone(resource, object, patch).await
}

/// Deletes the old set, once the new one has what was written to it meanwhile.
async fn retire(route: &Route<'_>, edit: Option<&ChildEdit>) -> Result<()> {
    let Route { cluster, from, to, .. } = route;
    let (old, new) = tokio::try_join!(cluster.get(from), cluster.get(to))?;
    if Note::of(&new)?.generation.is_some_and(|copied| old["metadata"]["generation"] != copied) {
        let spec = merge_patch(&new["spec"], &copy(route, &old, edit)?["spec"]);
        cluster.patch(&to.kind.resource(), &new, json!({ "spec": spec })).await?;
    }
    managers::copy(cluster, &old, to, &new).await?;
    cluster.delete_alone(&from.kind.resource(), &old).await
}
