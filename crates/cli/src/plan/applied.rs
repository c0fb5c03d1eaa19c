//! What a manifest makes of the live object. Only the server knows, so it is asked by a dry run.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use kube::api::{Patch, PatchParams, PostParams};
use serde_json::{Value, json};
use tidegate_api::{
    json::{merge_patch, text},
    template::items,
};

use crate::{
    cluster::{Cluster, explain, is_forbidden},
    manifest::{Manifest, without_nulls},
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// How the live object is kept up to date, going by who manages most of its spec.
enum Method<'a> {
    /// As this field manager. Helm 4 and Flux do so.
    ServerSide(&'a str),
    /// By a merge patch that also removes what only this earlier manifest had.
    Patch(Value),
}

impl<'a> Method<'a> {
    fn of(live: &'a Value) -> Self {
        let is_server_side = |entry: &Value| entry["operation"] == "Apply";
        let applies = |entry: &&Value| {
            let is_a_client =
                matches!(text(&entry["manager"]), "helm" | "kubectl-client-side-apply");
            (is_a_client || is_server_side(entry)) && entry["fieldsV1"]["f:spec"].is_object()
        };
        let share = |entry: &Value| entry["fieldsV1"]["f:spec"].to_string().len();
        let appliers = items(&live["metadata"]["managedFields"]).iter().filter(applies);
        match appliers.max_by_key(|entry| (share(entry), is_server_side(entry))) {
            Some(entry) if is_server_side(entry) => Self::ServerSide(text(&entry["manager"])),
            // Helm 3 keeps its last manifest in a Secret, but its fields tell as much.
            Some(entry) if entry["manager"] == "helm" => Self::Patch(outline(&entry["fieldsV1"])),
            _ => Self::Patch(last_applied(live).unwrap_or_default()),
        }
    }
}

/// An object with the fields that an entry of `managedFields` lists.
fn outline(fields: &Value) -> Value {
    let all = fields.as_object().into_iter().flatten();
    all.filter_map(|(key, below)| Some((key.strip_prefix("f:")?, outline(below)))).collect()
}

fn last_applied(live: &Value) -> Option<Value> {
    serde_json::from_str(text(&live["metadata"]["annotations"][LAST_APPLIED])).ok()
}

/// Changes nothing. Where the server cannot be asked, it adds to `warnings` and makes an estimate.
pub async fn apply(
    cluster: &Cluster,
    manifest: &Manifest,
    live: Option<&Value>,
    warnings: &mut BTreeSet<String>,
) -> Result<Value> {
    let error = match dry_run(cluster, manifest, live, warnings).await? {
        Ok(applied) => return Ok(applied),
        Err(error) => error,
    };
    let estimate = live.map_or_else(|| manifest.object(), |live| estimate(manifest, live));
    let why = match &error {
        _ if is_forbidden(&error) => "you may not write there".into(),
        // The same release may make the namespace, or admission may be down.
        kube::Error::Api(status) if status.code == 404 || status.code >= 500 => {
            status.message.clone()
        }
        _ => {
            // The same check gives the line too, where it can be made here.
            let own = manifest.kind.validate(&estimate, live).errors.into_iter().next();
            let theirs =
                || anyhow!("{}: {}: {}", manifest.source.file(), manifest.target(), explain(error));
            return Err(own.map_or_else(theirs, |own| manifest.blame(&own)));
        }
    };
    warnings.insert(format!(
        "the server made no dry run in the namespace {}, so this is an estimate, and the server \
         may refuse what it passes: {why}",
        cluster.namespace().unwrap_or_default()
    ));
    Ok(estimate)
}

async fn dry_run(
    cluster: &Cluster,
    manifest: &Manifest,
    live: Option<&Value>,
    warnings: &mut BTreeSet<String>,
) -> Result<kube::Result<Value>> {
    let (api, target) = (cluster.api(&manifest.kind.resource()), manifest.target());
    let mut sent = manifest.sent.clone();
    // One that was saved from a cluster may name an earlier version, or an earlier object.
    if let Some(metadata) = sent["metadata"].as_object_mut() {
        metadata
            .retain(|key, _| !["resourceVersion", "uid", "managedFields"].contains(&key.as_str()));
    }
    let outcome = match live.map(Method::of) {
        None => {
            let object = tidegate_api::decode("", &without_nulls(sent));
            let object = object.map_err(|error| manifest.blame(&error))?;
            api.create(&PostParams { dry_run: true, field_manager: None }, &object).await
        }
        Some(Method::Patch(last)) => {
            let patch = Patch::Merge(merge_patch(&last, &sent));
            api.patch(&target.name, &PatchParams::default().dry_run(), &patch).await
        }
        Some(Method::ServerSide(manager)) => {
            let (params, patch) = (PatchParams::apply(manager).dry_run(), Patch::Apply(sent));
            match api.patch(&target.name, &params, &patch).await {
                Err(kube::Error::Api(status)) if status.is_conflict() => {
                    let conflicts = status.message.replace('\n', " ");
                    warnings.insert(format!("{target} can be applied only by force: {conflicts}"));
                    api.patch(&target.name, &params.force(), &patch).await
                }
                outcome => outcome,
            }
        }
    };
    Ok(outcome.map(|applied| json!(applied)))
}

/// `kubectl apply` keeps what neither this manifest nor the last one has. Without a record of the
/// last, only the replicas are taken to be someone else's.
fn estimate(manifest: &Manifest, live: &Value) -> Value {
    let written = manifest.object();
    let (mut object, patch) = match last_applied(live) {
        Some(last) => (live.clone(), merge_patch(&last, &manifest.sent)),
        None if written["spec"]["replicas"].is_null() => {
            (written, json!({ "spec": { "replicas": live["spec"]["replicas"] } }))
        }
        None => return written,
    };
    json_patch::merge(&mut object, &patch);
    object
}
