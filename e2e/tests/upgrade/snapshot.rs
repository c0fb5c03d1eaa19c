//! What an upgrade must leave alone in a namespace.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tidegate_e2e::Stage;
use tidegate_e2e::scenarios::checks::text;
use tidegate_testbed::manifest::items;

pub const POD: &str = "Pod";
pub const CLAIM: &str = "PersistentVolumeClaim";
const REVISION: &str = "ControllerRevision";

const KINDS: [(&str, &str); 10] = [
    ("v1", POD),
    ("v1", CLAIM),
    ("v1", "Service"),
    ("apps/v1", REVISION),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("apps.kruise.io/v1alpha1", "CloneSet"),
    ("apps.kruise.io/v1alpha1", "UnitedDeployment"),
    ("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet"),
];

/// The objects, by kind and name.
pub struct Snapshot(BTreeMap<(&'static str, String), Value>);

impl Snapshot {
    /// Fails while an object is being deleted.
    pub async fn take(stage: &Stage) -> Result<Self> {
        let mut objects = BTreeMap::new();
        for (version, kind) in KINDS {
            let api = stage.api_of(&json!({ "apiVersion": version, "kind": kind }))?;
            for object in api.list(&Default::default()).await? {
                let name = object.metadata.name.clone().unwrap_or_default();
                ensure!(object.metadata.deletion_timestamp.is_none(), "{kind} {name} is going");
                objects.insert((kind, name), json!(object));
            }
        }
        Ok(Self(objects))
    }

    pub fn all(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |((own, _), _)| *own == kind).map(|(_, object)| object)
    }

    /// The object with the UID of `earlier`.
    pub fn find(&self, earlier: &Value) -> Option<&Value> {
        self.0.values().find(|object| object["metadata"]["uid"] == earlier["metadata"]["uid"])
    }

    /// Fails if an object came, went or changed owners, or a pod was changed or restarted.
    pub fn is_same_as(&self, before: &Self) -> Result<()> {
        // A UnitedDeployment gains a revision for its subsets' patches.
        let others = self.0.keys().filter(|(kind, _)| *kind != REVISION);
        for key @ (kind, name) in before.0.keys().chain(others) {
            let [was, is] = [before, self].map(|at| at.0.get(key).map(|it| essence(kind, it)));
            ensure!(was == is, "{kind} {name} changed\nfrom {}\n  to {}", json!(was), json!(is));
        }
        Ok(())
    }
}

fn essence(kind: &str, object: &Value) -> Value {
    let metadata = &object["metadata"];
    let mut essence = json!({ "uid": metadata["uid"], "owners": metadata["ownerReferences"] });
    if kind == POD {
        essence["labels"] = metadata["labels"].clone();
        essence["restarts"] = json!(restarts(object));
        essence["spec"] = object["spec"].clone();
    }
    essence
}

/// By container.
pub fn restarts(pod: &Value) -> BTreeMap<&str, u64> {
    let lists = ["initContainerStatuses", "containerStatuses"];
    let statuses = lists.into_iter().flat_map(|list| items(&pod["status"][list]));
    statuses.map(|it| (text(it, "/name"), it["restartCount"].as_u64().unwrap_or(0))).collect()
}
