//! One LeaderWorkerSet on its way back to upstream: what it has, and the next writes.

use anyhow::Result;
use k8s_openapi::api::{
    apps::v1::{ControllerRevision, StatefulSet},
    core::v1::Pod,
};
use kube::api::{ApiResource, ListParams};
use serde_json::{Value, json};
use tidegate_api::{
    json::text, kinds, leader_worker_set::keys, template::items, worker_set::WorkerSet,
};

use crate::cluster::{Cluster, as_controller, builtin, is_observed, is_owned_by};

pub struct Set {
    pub object: Value,
    pub pods: Vec<Value>,
    /// The StatefulSets' own are left out.
    pub revisions: Vec<Value>,
    /// Upstream's.
    stateful_sets: Vec<Value>,
    /// The empty StatefulSet that tidegate keeps for Kueue.
    pub placeholder: Option<Value>,
    worker_set: Option<Value>,
}

impl Set {
    /// Those in every namespace.
    pub async fn all(cluster: &Cluster) -> Result<Vec<Self>> {
        let labelled = async |resource: ApiResource| {
            cluster.list(&resource, ListParams::default().labels(keys::NAME)).await
        };
        let resource = kinds::LEADER_WORKER_SET.resource();
        let (sets, pods, revisions, stateful_sets, worker_sets) = tokio::try_join!(
            cluster.list(&resource, ListParams::default()),
            labelled(builtin::<Pod>()),
            labelled(builtin::<ControllerRevision>()),
            labelled(builtin::<StatefulSet>()),
            labelled(builtin::<WorkerSet>()),
        )?;
        let set = |object: Value| {
            let is_its = |other: &&Value| {
                other["metadata"]["labels"][keys::NAME] == object["metadata"]["name"]
                    && other["metadata"]["namespace"] == object["metadata"]["namespace"]
            };
            let its = |all: &[Value]| Vec::from_iter(all.iter().filter(is_its).cloned());
            let (placeholders, stateful_sets): (Vec<_>, _) = (its(&stateful_sets).into_iter())
                .partition(|it| it["spec"]["selector"]["matchLabels"][keys::NAME].is_null());
            Self {
                pods: its(&pods),
                revisions: its(&revisions)
                    .into_iter()
                    .filter(|it| is_owned_by(it, &object))
                    .collect(),
                stateful_sets,
                placeholder: placeholders.into_iter().find(|it| is_owned_by(it, &object)),
                worker_set: its(&worker_sets).pop(),
                object,
            }
        };
        Ok(sets.into_iter().map(set).collect())
    }

    pub fn is_hashed(&self) -> bool {
        self.object["spec"]["groupIdentity"] == "Hash"
    }

    /// Whether upstream has made its StatefulSet.
    pub fn is_seen_by_upstream(&self) -> bool {
        self.stateful_sets.iter().any(|it| is_owned_by(it, &self.object))
    }

    /// The pods that tidegate made or adopted, and that have not gone back.
    pub fn pods_left(&self) -> impl Iterator<Item = &Value> {
        self.pods.iter().filter(|pod| is_owned_by(pod, &self.object))
    }

    pub fn is_back(&self) -> bool {
        self.pods_left().next().is_none() && self.worker_set.is_none()
    }

    /// Gives each pod whose StatefulSet is there to that, and deletes the WorkerSet last.
    pub async fn hand_over(&self, cluster: &Cluster) -> Result<()> {
        for pod in self.pods_left() {
            if let Some(patch) = self.stateful_set_for(pod).and_then(adoption) {
                cluster.patch(&builtin::<Pod>(), pod, patch).await?;
            }
        }
        match &self.worker_set {
            Some(last) if self.pods.iter().all(|pod| !is_owned_by(pod, last)) => {
                cluster.delete(&builtin::<WorkerSet>(), last).await
            }
            _ => Ok(()),
        }
    }

    /// The set owns the leaders' StatefulSet, and each leader that of its workers.
    fn stateful_set_for(&self, pod: &Value) -> Option<&Value> {
        let (name, _) = text(&pod["metadata"]["name"]).rsplit_once('-')?;
        let owner = match pod["metadata"]["labels"][keys::WORKER_INDEX].as_str()? {
            "0" => &self.object,
            _ => self.pods.iter().find(|leader| leader["metadata"]["name"] == name)?,
        };
        self.stateful_sets
            .iter()
            .find(|it| it["metadata"]["name"] == name && is_owned_by(it, owner))
    }

    /// How often its containers have restarted.
    pub fn restarts(pod: &Value) -> u64 {
        let lists =
            ["initContainerStatuses", "containerStatuses"].map(|list| items(&pod["status"][list]));
        lists.into_iter().flatten().filter_map(|container| container["restartCount"].as_u64()).sum()
    }
}

/// One patch for the owner and both hashes: a StatefulSet replaces a pod of its own that lacks its
/// hash at once. `None` until its controller has worked that hash out.
fn adoption(stateful_set: &Value) -> Option<Value> {
    let (metadata, status) = (&stateful_set["metadata"], &stateful_set["status"]);
    let labels = json!({
        keys::CONTROLLER_REVISION: status["updateRevision"].as_str().filter(|_| is_observed(stateful_set))?,
        keys::REVISION: metadata["labels"][keys::REVISION].as_str()?,
    });
    Some(
        json!({ "metadata": { "ownerReferences": [as_controller(stateful_set)], "labels": labels } }),
    )
}
