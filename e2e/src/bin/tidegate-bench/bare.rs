//! The limit: a client that does nothing but repeat a controller's writes.

use anyhow::Result;
use k8s_openapi::api::core::v1::{Pod, Service};
use kube::ResourceExt;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::lab::Room;
use crate::loads::{is_served, parked};

/// What a controller made of a workload.
pub struct Made {
    services: Vec<Service>,
    pods: Vec<Pod>,
}

impl Made {
    pub async fn read(room: &Room) -> Result<Self> {
        let services = room.api().list(&Default::default()).await?.items;
        Ok(Self { services, pods: room.api().list(&Default::default()).await?.items })
    }

    /// As a client would create them in `room`.
    pub async fn copies(&self, workload: &Value, room: &Room) -> Result<Vec<Value>> {
        let owners =
            [stand_in(workload, "first", room).await?, stand_in(workload, "second", room).await?];
        let pods = self.pods.iter().map(|pod| copy_pod(&json!(pod), &owners));
        Ok(self.services.iter().map(copy_service).chain(pods).collect())
    }
}

/// A reference to an owner that makes no pods itself.
async fn stand_in(workload: &Value, name: &str, room: &Room) -> Result<Value> {
    let mut owner = workload.clone();
    owner["spec"]["replicas"] = 0.into();
    if !is_served(workload) {
        // Kubernetes' own controllers would disown the copies.
        owner = json!({ "apiVersion": "v1", "kind": "ConfigMap" });
    }
    owner["metadata"] = json!({ "name": name });
    let api = room.api_of(&owner)?;
    let uid = api.create(&Default::default(), &Deserialize::deserialize(&owner)?).await?.uid();
    Ok(
        json!({ "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid }),
    )
}

fn copy_service(service: &Service) -> Value {
    let selector = disguised(&json!(service)["spec"]["selector"]);
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": { "name": service.name_any() },
        "spec": { "clusterIP": "None", "publishNotReadyAddresses": true, "selector": selector },
    })
}

/// Without what the API server added.
fn copy_pod(pod: &Value, owners: &[Value]) -> Value {
    let (metadata, mut spec) = (&pod["metadata"], parked());
    spec["containers"][0]["env"] = pod["spec"]["containers"][0]["env"].clone();
    for field in ["hostname", "subdomain"] {
        spec[field] = pod["spec"][field].clone();
    }
    let mut references = metadata["ownerReferences"].clone();
    for (reference, owner) in references.as_array_mut().into_iter().flatten().zip(owners) {
        json_patch::merge(reference, owner);
    }
    let metadata = json!({
        "name": metadata["name"],
        "generateName": metadata["generateName"],
        "labels": disguised(&metadata["labels"]),
        "annotations": metadata["annotations"],
        "ownerReferences": references,
    });
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec })
}

/// With its labels as they are, the operator would watch the copy, at the bare client's cost.
fn disguised(labels: &Value) -> Value {
    let labels = labels.as_object().into_iter().flatten();
    labels.map(|(key, value)| (format!("x{key}"), value.clone())).collect()
}
