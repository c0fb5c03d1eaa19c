//! What scenarios of every kind look at.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tidegate_testbed::{manifest::items, wait};

use super::V1;
use crate::Verdict::Done;
use crate::cluster::OPERATOR_NAMESPACE;
use crate::{Census, Manifest, Stage, Workload};

/// Deploys a workload, and waits until all its replicas serve.
pub async fn serving(stage: &Stage, manifest: Manifest) -> Result<(Workload<'_>, Census)> {
    let replicas = manifest.workload["spec"]["replicas"].as_u64().context("no replicas")?;
    let workload = stage.deploy(manifest).await?;
    let census = workload.rests(Done, &[V1.serving(replicas.try_into()?)]).await?;
    Ok((workload, census))
}

pub async fn get(stage: &Stage, kind: &str, name: &str) -> Result<Value> {
    Ok(serde_json::from_str(&stage.kubectl(&["get", kind, name, "--output=json"]).await?)?)
}

/// Runs `kubectl` in the operator's namespace.
pub async fn system(stage: &Stage, args: &[&str], input: &str) -> Result<String> {
    stage.cluster().kubectl.run(&[args, &["--namespace", OPERATOR_NAMESPACE]].concat(), input).await
}

/// Sets a quota such as `pods=4`, and waits until it is in force.
pub async fn limit(stage: &Stage, hard: &str) -> Result<()> {
    stage.kubectl(&["create", "quota", "limit", "--hard", hard]).await?;
    wait::until("the quota to be counted", || async {
        ensure!(get(stage, "quota", "limit").await?["status"]["used"].is_object());
        Ok(())
    })
    .await
}

/// Waits until the namespace has just these objects of a kind.
pub async fn has_exactly(stage: &Stage, kind: &str, names: &[&str]) -> Result<()> {
    wait::until(&format!("{kind} {names:?}"), || async {
        let all = list(stage, kind).await?;
        let found = BTreeSet::from_iter(all.iter().map(|object| text(object, "/metadata/name")));
        ensure!(found == names.iter().copied().collect(), "there are {found:?}");
        Ok(())
    })
    .await
}

pub async fn has_event(stage: &Stage, reason: &str, words: &str) -> Result<()> {
    let selector = format!("--field-selector=reason={reason}");
    wait::until(&format!("a {reason} event with {words:?}"), || async {
        let events = stage.kubectl(&["get", "events", &selector]).await?;
        ensure!(events.contains(words), "there are:\n{events}");
        Ok(())
    })
    .await
}

/// A condition's status, reason and message.
pub async fn condition(workload: &Workload<'_>, kind: &str) -> Result<Value> {
    let object = workload.get().await?;
    let found = items(&object["status"]["conditions"]).iter().find(|c| c["type"] == kind);
    Ok(found.map_or(Value::Null, |c| json!([c["status"], c["reason"], c["message"]])))
}

pub async fn list(stage: &Stage, kind: &str) -> Result<Vec<Value>> {
    let list: Value = serde_json::from_str(&stage.kubectl(&["get", kind, "-o=json"]).await?)?;
    Ok(items(&list["items"]).to_vec())
}

pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// Of the objects that are not being deleted.
pub async fn uids(stage: &Stage, kind: &str) -> Result<BTreeSet<String>> {
    let all = list(stage, kind).await?;
    let live = all.iter().filter(|object| object["metadata"]["deletionTimestamp"].is_null());
    Ok(live.map(|object| text(object, "/metadata/uid").into()).collect())
}

/// The UID, node and address of each pod that a workload owns.
pub async fn places(stage: &Stage) -> Result<BTreeSet<[String; 3]>> {
    let pods = list(stage, "pods").await?;
    let owned = pods.iter().filter(|pod| pod["metadata"]["ownerReferences"].is_array());
    let fields = ["/metadata/uid", "/spec/nodeName", "/status/podIP"];
    Ok(owned.map(|pod| fields.map(|field| text(pod, field).into())).collect())
}

/// Waits until an object has `value` at a JSON pointer.
pub async fn has_field(
    stage: &Stage,
    (kind, name): (&str, &str),
    pointer: &str,
    value: impl Into<Value>,
) -> Result<()> {
    let wanted = value.into();
    wait::until(&format!("{pointer} of {kind} {name} to be {wanted}"), || async {
        let found = get(stage, kind, name).await?.pointer(pointer).cloned().unwrap_or_default();
        ensure!(found == wanted, "it is {found}");
        Ok(())
    })
    .await
}

/// Waits for a condition's status and reason.
pub async fn has_condition(
    workload: &Workload<'_>,
    kind: &str,
    status: &str,
    reason: &str,
) -> Result<()> {
    wait::until(&format!("{kind} to be {status}, {reason}"), || async {
        let found = condition(workload, kind).await?;
        ensure!(
            found[0] == status && found[1].as_str().unwrap_or_default() == reason,
            "it is {found}"
        );
        Ok(())
    })
    .await
}

/// A readiness gate that only [`open_gate`] opens, for a scenario that says when a pod is ready.
pub fn gated(manifest: Manifest) -> Manifest {
    manifest.set_in_pods("/readinessGates", json!([{ "conditionType": "example.com/go" }]))
}

pub async fn open_gate(stage: &Stage, pod: &str) -> Result<()> {
    let open =
        json!({ "status": { "conditions": [{ "type": "example.com/go", "status": "True" }] } });
    let pods = stage.api::<k8s_openapi::api::core::v1::Pod>();
    pods.patch_status(pod, &Default::default(), &kube::api::Patch::Strategic(open)).await?;
    Ok(())
}

/// Installs a definition that takes any object, in the place of another project's.
pub async fn install_kind(stage: &Stage, api_version: &str, kind: &str) -> Result<()> {
    let (group, version) = api_version.split_once('/').context("no group")?;
    let plural = format!("{}s", kind.to_lowercase());
    let anything = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    let name = format!("{plural}.{group}");
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": name, "annotations": { "api-approved.kubernetes.io": "unapproved" } },
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": { "kind": kind, "plural": plural },
            "versions": [{ "name": version, "served": true, "storage": true, "schema": { "openAPIV3Schema": anything } }],
        },
    });
    stage.cluster().kubectl.run(&["apply", "--filename=-"], &definition.to_string()).await?;
    stage.kubectl(&["wait", "crd", &name, "--for=condition=Established"]).await.map(drop)
}

/// Deletes an object, and waits for another of its name.
pub async fn is_made_anew(stage: &Stage, kind: &str, name: &str) -> Result<()> {
    let uid =
        async || Ok::<_, anyhow::Error>(get(stage, kind, name).await?["metadata"]["uid"].clone());
    let old = uid().await?;
    stage.kubectl(&["delete", kind, name, "--wait=false"]).await?;
    wait::until(&format!("a new {kind}"), || async {
        ensure!(uid().await? != old, "it is the old one");
        Ok(())
    })
    .await
}

/// What admission warns of. Fails unless it would admit the workload.
pub async fn warnings_of(stage: &Stage, manifest: &Manifest) -> Result<String> {
    let api = stage.api_of(&manifest.workload)?;
    let dry_run = kube::api::PostParams { dry_run: true, ..Default::default() };
    let request = kube::core::Request::new(api.resource_url())
        .create(&dry_run, manifest.workload.to_string().into())?;
    let response = stage.client().send(request.map(Into::into)).await?;
    ensure!(response.status().is_success(), "it was refused with {}", response.status());
    Ok(format!("{:?}", Vec::from_iter(response.headers().get_all("warning"))))
}
