//! Keeps `metadata.managedFields` so that the next `helm upgrade` or server-side apply meets no
//! conflict.
//!
//! Whoever changes a field becomes its manager, and no one else may then apply another value. So
//! after each write, the plugin takes itself out of the list.

use anyhow::{Result, bail};
use kube::api::Patch;
use serde_json::{Value, json};
use tidegate_api::template::items;

use crate::{
    cluster::{Cluster, MANAGER, explain},
    workload::Target,
};

/// The operator writes the status meanwhile, which is a conflict too.
pub const ATTEMPTS: u32 = 10;

/// Who gets the fields that the plugin wrote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heir {
    Nobody,
    /// Whoever applies the manifest.
    Applier,
}

/// Gives `new`, which is `target` and a copy of `old` in another group, the managers of `old`.
pub async fn copy(cluster: &Cluster, old: &Value, target: &Target, new: &Value) -> Result<()> {
    let mut managers = items(&old["metadata"]["managedFields"]).to_vec();
    managers.retain(|entry| entry["subresource"] != "status");
    for entry in &mut managers {
        entry["apiVersion"] = new["apiVersion"].clone();
    }
    let patch = json!({ "metadata": { "managedFields": managers } });
    cluster.patch(&target.kind.resource(), new, patch).await
}

pub async fn give_up_fields(cluster: &Cluster, target: &Target, heir: Heir) -> Result<()> {
    for _ in 0..ATTEMPTS {
        let metadata = cluster.get(target).await?["metadata"].take();
        let (own, mut others): (Vec<_>, Vec<_>) =
            (items(&metadata["managedFields"]).iter().cloned())
                .partition(|entry| entry["manager"] == MANAGER);
        if own.is_empty() {
            return Ok(());
        }
        if heir == Heir::Applier {
            hand_to_the_applier(&own, &mut others);
        }
        let version = &metadata["resourceVersion"];
        let patch = json!({ "metadata": { "resourceVersion": version, "managedFields": others } });
        let api = cluster.api(&target.kind.resource());
        match api.patch(&target.name, &Default::default(), &Patch::Merge(patch)).await {
            Err(kube::Error::Api(status)) if status.is_conflict() => {}
            outcome => return outcome.map(drop).map_err(explain),
        }
    }
    bail!("{target} keeps changing")
}

/// A rollback may bring back a field that the manifest has dropped. With no manager, that field
/// would outlast every later apply.
fn hand_to_the_applier(own: &[Value], others: &mut [Value]) {
    let applies_the_spec = |entry: &&mut Value| {
        entry["operation"] == "Apply" && entry["fieldsV1"]["f:spec"].is_object()
    };
    let appliers = others.iter_mut().filter(applies_the_spec);
    if let Some(applier) = appliers.max_by_key(|entry| entry["fieldsV1"].to_string().len()) {
        own.iter().for_each(|own| json_patch::merge(&mut applier["fieldsV1"], &own["fieldsV1"]));
    }
}
