//! A default StorageClass whose volumes exist only as objects.

use anyhow::Result;
use futures::StreamExt;
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use k8s_openapi::api::storage::v1::StorageClass;
use kube::api::PostParams;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::{from_value, json};

use crate::wait;

/// The name that kind gives its default class.
const CLASS: &str = "standard";

pub async fn create_default_class(client: &Client) -> Result<()> {
    let annotations = json!({ "storageclass.kubernetes.io/is-default-class": "true" });
    let class: StorageClass = from_value(json!({
        "metadata": { "name": CLASS, "annotations": annotations },
        "provisioner": "tidegate.dev/testbed",
    }))?;
    Api::all(client.clone()).create(&PostParams::default(), &class).await?;
    Ok(())
}

/// Makes a volume for each claim on the default class. The controller manager binds the two.
pub async fn provision_claims(client: Client) {
    let volumes = Api::all(client.clone());
    let claims = watcher(Api::<PersistentVolumeClaim>::all(client), watcher::Config::default());
    let mut claims = claims.default_backoff().applied_objects().boxed();
    while let Some(event) = claims.next().await {
        let Some(claim) = event.ok().filter(wants_volume) else { continue };
        if let Err(error) = wait::until("a volume", || provision(&volumes, &claim)).await {
            eprintln!("testbed: claim {}: {error:#}", claim.name_any());
        }
    }
}

fn wants_volume(claim: &PersistentVolumeClaim) -> bool {
    claim.spec.as_ref().is_some_and(|spec| {
        spec.volume_name.is_none() && spec.storage_class_name.as_deref() == Some(CLASS)
    })
}

async fn provision(volumes: &Api<PersistentVolume>, claim: &PersistentVolumeClaim) -> Result<()> {
    let name = format!("pvc-{}", claim.uid().unwrap_or_default());
    let spec = json!(claim.spec);
    let volume = from_value(json!({
        "metadata": { "name": name },
        "spec": {
            "storageClassName": CLASS,
            "claimRef": claim.object_ref(&()),
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "capacity": spec["resources"]["requests"],
            "csi": { "driver": "testbed.tidegate.dev", "volumeHandle": name },
        },
    }))?;
    match volumes.create(&PostParams::default(), &volume).await {
        Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
        created => Ok(created.map(drop)?),
    }
}
