//! Gets a UnitedDeployment's children ready for their new parent, with no pod restarted.
//!
//! OpenKruise writes its own name for the revision into each child's pod template, and a changed
//! template rolls. So a child that goes back gets that name first, together with its pods.

use anyhow::{Context, Result};
use k8s_openapi::api::{apps::v1::ReplicaSet, core::v1::Pod};
use kube::api::ApiResource;
use serde_json::{Value, json};
use tidegate_api::{
    clone_set::keys::CONTROLLER_REVISION,
    own_group::MARK,
    united_deployment::{
        ChildKind,
        keys::{APPLIED, REVISION, SUBSET, SUBSET_HASH},
    },
};

use super::{
    clone_set::{self, ChildEdit},
    note::{Note, is_moving},
    route::Route,
    wait::until,
};
use crate::{
    cluster::{builtin, is_observed},
    workload::{Target, maker},
};

pub struct Children<'a> {
    parent: &'a Route<'a>,
    pub kind: ChildKind,
    /// In the group that they come from.
    resource: ApiResource,
}

impl<'a> Children<'a> {
    pub fn of(parent: &'a Route<'a>, old: &Value) -> Result<Self> {
        let kind = maker(parent.from.kind, old)?.kind;
        let served = parent.from.kind.child(kind);
        let resource = served.map_or_else(|| kind.resource(), |served| served.resource());
        Ok(Self { parent, kind, resource })
    }

    pub async fn owned_by(&self, parent: &Value) -> Result<Vec<Value>> {
        self.parent.cluster.owned_by(parent, &self.resource, SUBSET).await
    }

    /// `None` unless the child is a CloneSet, and so moves too.
    pub fn route_of(&self, name: &str) -> Option<Route<'a>> {
        let Route { cluster, direction, from, .. } = self.parent;
        let child = Target { kind: from.kind.child(self.kind)?, name: name.into() };
        Route::new(cluster, *direction, child).ok()
    }

    /// `upstream_revision` is given if the child goes back to OpenKruise.
    pub async fn prepare(&self, name: &str, upstream_revision: Option<&str>) -> Result<()> {
        let edit = edit(upstream_revision);
        let cluster = self.parent.cluster;
        let child = cluster.find(&self.resource, name).await?;
        if let Some(route) = self.route_of(name)
            && (child.is_some() || cluster.find(&route.to.kind.resource(), name).await?.is_some())
        {
            return clone_set::transfer(&route, Some(&edit)).await;
        }
        // The new parent makes a deleted child again.
        let Some(child) = child else { return Ok(()) };
        if upstream_revision.is_none() {
            return cluster.patch(&self.resource, &child, edit.of_the_set).await;
        }
        if !is_moving(&child) {
            let pause = match self.kind {
                ChildKind::Deployment => json!({ "paused": true }),
                _ => json!({ "updateStrategy": { "type": "OnDelete", "rollingUpdate": null } }),
            };
            let patch = Note::default().begin_on(&child, json!({ "spec": pause }));
            cluster.patch(&self.resource, &child, patch).await?;
        }
        cluster.patch(&self.resource, &child, edit.of_the_set).await?;
        let child = self.await_status(name, "see its template", |_| true).await?;
        self.relabel(&child, edit.of_each_pod).await?;

        let is_updated = |status: &Value| {
            let [all, updated] = ["replicas", "updatedReplicas"].map(|it| status[it].as_u64());
            updated.unwrap_or_default() == all.unwrap_or_default()
        };
        let child = self.await_status(name, "count its pods as updated", is_updated).await?;
        cluster.patch(&self.resource, &child, Note::of(&child)?.undo_on(&child)).await
    }

    async fn await_status(
        &self,
        name: &str,
        what: &str,
        test: fn(&Value) -> bool,
    ) -> Result<Value> {
        until(&format!("the {} {name} to {what}", self.kind), async || {
            let child = self.parent.cluster.find(&self.resource, name).await?;
            let child = child.with_context(|| format!("the {} {name} was deleted", self.kind))?;
            Ok((is_observed(&child) && test(&child["status"])).then_some(child))
        })
        .await
    }

    /// Makes the pods pass for those of the child's new template.
    async fn relabel(&self, child: &Value, mut of_each_pod: Value) -> Result<()> {
        let (cluster, pods) = (self.parent.cluster, builtin::<Pod>());
        let owners = match self.kind {
            ChildKind::Deployment => self.relabel_replica_sets(child, &of_each_pod).await?,
            _ => {
                let revision = child["status"]["updateRevision"].clone();
                of_each_pod["metadata"]["labels"][CONTROLLER_REVISION] = revision;
                vec![child.clone()]
            }
        };
        for owner in owners {
            for pod in cluster.owned_by(&owner, &pods, SUBSET).await? {
                cluster.patch_unless_gone(&pods, &pod, of_each_pod.clone()).await?;
            }
        }
        Ok(())
    }

    /// A Deployment takes the oldest ReplicaSet with its template for the present one, so the
    /// empty ones go. Returns the others.
    async fn relabel_replica_sets(&self, child: &Value, of_each_pod: &Value) -> Result<Vec<Value>> {
        let (cluster, resource) = (self.parent.cluster, builtin::<ReplicaSet>());
        let all = cluster.owned_by(child, &resource, SUBSET).await?;
        let (empty, in_use): (Vec<_>, _) =
            all.into_iter().partition(|it| it["spec"]["replicas"] == 0);
        for replica_set in &empty {
            cluster.delete(&resource, replica_set).await?;
        }
        let labels = &of_each_pod["metadata"]["labels"];
        let patch =
            json!({ "metadata": { "labels": labels }, "spec": { "template": of_each_pod } });
        for replica_set in &in_use {
            cluster.patch(&resource, replica_set, patch.clone()).await?;
        }
        Ok(in_use)
    }
}

fn edit(upstream_revision: Option<&str>) -> ChildEdit {
    let Some(revision) = upstream_revision else {
        let of_the_set = json!({ "metadata": { "annotations": { MARK: "true" } } });
        return ChildEdit { of_the_set, of_each_pod: json!({}) };
    };
    let labels = json!({ REVISION: revision });
    let of_each_pod =
        json!({ "metadata": { "labels": labels, "annotations": { SUBSET_HASH: null } } });
    let of_the_set = json!({
        "metadata": { "labels": labels, "annotations": { MARK: null, APPLIED: null } },
        "spec": { "template": of_each_pod },
    });
    ChildEdit { of_the_set, of_each_pod }
}
