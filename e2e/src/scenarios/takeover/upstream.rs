//! Stands in for the upstream operators: their Leases, and the objects that they leave.

use std::collections::HashMap;

use anyhow::{Context, Result};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{Patch, PatchParams};
use kube::core::Request;
use serde_json::{Value, json};
use tidegate_testbed::{NodeSpec, manifest::items, repository};

use crate::Stage;
use crate::scenarios::checks::{has_field, text};

const GROUP_KEY: &str = "leaderworkerset.sigs.k8s.io/group-key";
/// Each by the namespace of upstream's default install.
const LEASES: [(&str, &str); 2] =
    [("lws-system", "b8b2488c.x-k8s.io"), ("kruise-system", "kruise-manager")];

/// Returns once tidegate has seen the Leases, and so leaves new workloads alone.
pub async fn start(stage: &Stage) -> Result<()> {
    stage.testbed()?.operator().stop().await?;
    for (namespace, name) in LEASES {
        hold_lease(stage, namespace, name, Timestamp::now()).await?;
    }
    stage.testbed()?.operator().start().await
}

pub async fn stop(stage: &Stage) -> Result<()> {
    for (namespace, name) in LEASES {
        let delete = ["delete", "lease", name, "--ignore-not-found", "--namespace", namespace];
        stage.cluster().kubectl.run(&delete, "").await?;
    }
    Ok(())
}

pub async fn hold_lease(
    stage: &Stage,
    namespace: &str,
    name: &str,
    renewed: Timestamp,
) -> Result<()> {
    let lease = json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": { "namespace": namespace, "name": name },
        "spec": { "holderIdentity": "upstream", "leaseDurationSeconds": 300, "renewTime": MicroTime(renewed) },
    });
    let namespace =
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace } });
    let apply = ["apply", "--server-side", "--filename=-"];
    stage.cluster().kubectl.run(&apply, &format!("{namespace}\n{lease}")).await.map(drop)
}

/// The one that the UnitedDeployment's first subset selects. It outlasts the scenario.
pub async fn add_node(stage: &Stage) -> Result<()> {
    const NAME: &str = "kind-worker";
    if stage.kubectl(&["get", "node", NAME, "--ignore-not-found"]).await?.is_empty() {
        stage.testbed()?.kubelets().add_node(NodeSpec::named(NAME)).await?;
    }
    Ok(())
}

/// The workload comes first.
pub fn objects(kind: &str) -> Result<Vec<Value>> {
    let lines =
        std::fs::read_to_string(repository().join(format!("e2e/upstream/{kind}.objects.jsonl")))?;
    Ok(lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

/// [`store`]s them, and waits until tidegate says that it leaves the workload alone.
pub async fn load(stage: &Stage, objects: &[Value]) -> Result<()> {
    store(stage, objects).await?;
    let workload = objects.first().context("no workload")?;
    let (kind, name) = (text(workload, "/kind"), text(workload, "/metadata/name"));
    has_field(stage, (kind, name), "/status/rollout/reason", "LeftToUpstream").await
}

/// Dependents are made first and without owners, so that no controller makes any of its own.
pub async fn store(stage: &Stage, objects: &[Value]) -> Result<()> {
    let mut uids = HashMap::new();
    let is_made_by_replica_set =
        |object: &Value| object["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet";
    let objects = Vec::from_iter(objects.iter().filter(|object| !is_made_by_replica_set(object)));
    for &object in objects.iter().rev() {
        uids.insert(text(object, "/metadata/uid"), create(stage, &portable(object)).await?);
    }
    for &object in &objects {
        let (api, name) = (stage.api_of(object)?, text(object, "/metadata/name"));
        let mut owners = items(&object["metadata"]["ownerReferences"]).to_vec();
        for owner in &mut owners {
            owner["uid"] = json!(uids.get(text(owner, "/uid")).context("an unknown owner")?);
        }
        let owned = Patch::Merge(json!({ "metadata": { "ownerReferences": owners } }));
        api.patch(name, &PatchParams::default(), &owned).await?;

        let open = |gate: &Value| json!({ "type": gate["conditionType"], "status": "True" });
        let gates = Vec::from_iter(items(&object["spec"]["readinessGates"]).iter().map(open));
        if !gates.is_empty() {
            let patch = Patch::Strategic(json!({ "status": { "conditions": gates } }));
            api.patch_status(name, &PatchParams::default(), &patch).await?;
        }
    }
    let workload = objects.first().context("no workload")?;
    let name = text(workload, "/metadata/name");
    let status = Patch::Merge(json!({ "status": workload["status"] }));
    stage.api_of(workload)?.patch_status(name, &PatchParams::default(), &status).await?;
    Ok(())
}

/// Makes the StatefulSet of that name as upstream does: for a set its leaders', for a leader its
/// workers'.
pub async fn make_stateful_set(stage: &Stage, name: &str, owner: &Value) -> Result<()> {
    let all = objects("leaderworkerset")?;
    let found = all.iter().find(|it| it["kind"] == "StatefulSet" && it["metadata"]["name"] == name);
    // A group's key is a hash of its namespace too.
    let mut stateful_set = portable(found.context("no such StatefulSet")?);
    if let Some(own) = owner["metadata"]["labels"][GROUP_KEY].as_str() {
        let recorded =
            stateful_set["metadata"]["labels"][GROUP_KEY].as_str().context("no group key")?;
        stateful_set = serde_json::from_str(&stateful_set.to_string().replace(recorded, own))?;
    }
    stateful_set["metadata"]["ownerReferences"] = controlled_by(owner);
    create(stage, &stateful_set).await.map(drop)
}

pub fn controlled_by(owner: &Value) -> Value {
    json!([{
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": true,
        "blockOwnerDeletion": true,
    }])
}

/// Encoded as Go does it, or a revision could never be patched. Returns its UID.
pub async fn create(stage: &Stage, object: &Value) -> Result<String> {
    let body =
        object.to_string().replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e");
    let request = Request::new(stage.api_of(object)?.resource_url())
        .create(&Default::default(), body.into())?;
    Ok(text(&stage.client().request(request).await?, "/metadata/uid").into())
}

/// Without what ties it to the cluster that it came from.
pub fn portable(object: &Value) -> Value {
    let mut object = object.clone();
    if object["kind"] == "PersistentVolumeClaim" {
        object["metadata"]["annotations"] = json!({});
    }
    let local = [
        ("metadata", &["namespace", "uid", "ownerReferences"][..]),
        ("spec", &["nodeName", "volumeName", "storageClassName"]),
    ];
    for (part, fields) in local {
        if let Some(part) = object.get_mut(part).and_then(Value::as_object_mut) {
            part.retain(|field, _| !fields.contains(&field.as_str()));
        }
    }
    object
}

/// The same objects in the middle of a rollout to v2: the pods whose names start with `updated`
/// are on it, and a partition keeps the others.
pub fn half_rolled(
    objects: &[Value],
    hash: &str,
    updated: &str,
    partition: &str,
) -> Result<Vec<Value>> {
    let on_v2 = |object: &Value| -> Result<Value> {
        Ok(serde_json::from_str(
            &object.to_string().replace("app:v1", "app:v2").replace(hash, "5c4d"),
        )?)
    };
    let mut all = Vec::new();
    for (position, object) in objects.iter().enumerate() {
        let name = text(object, "/metadata/name");
        if position == 0 {
            let mut workload = on_v2(object)?;
            *workload.pointer_mut(partition).context("no partition")? = 1.into();
            all.push(workload);
        } else if object["kind"] == "Pod" && name.starts_with(updated) {
            all.push(on_v2(object)?);
        } else if object["kind"] == "ControllerRevision" && name.contains(hash) {
            let mut second = on_v2(object)?;
            (second["revision"], second["metadata"]["uid"]) = (2.into(), "second".into());
            all.extend([object.clone(), second]);
        } else {
            all.push(object.clone());
        }
    }
    Ok(all)
}
