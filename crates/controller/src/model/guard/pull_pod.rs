//! A pod that only has its images pulled. Its command does not exist, so nothing runs in it.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::DynamicObject;
use serde_json::{Value, json};
use tidegate_api::{
    json::{append, text},
    rollout_policy::PULL_POD,
    template::items,
};

use crate::model::{object::Record, pod::PodState, workload::WorkloadMeta};

const COMMAND: &str = "/tidegate-only-pulls-this-image";
/// The fields of a template that decide whether, and how, a node may pull.
const COPIED: [&str; 5] =
    ["imagePullSecrets", "serviceAccountName", "runtimeClassName", "tolerations", "nodeSelector"];

pub struct PullPod {
    pub has_pulled: bool,
    pub state: PodState,
}

impl Record for PullPod {
    fn read(pod: &DynamicObject) -> Option<Self> {
        let statuses = items(&pod.data["status"]["containerStatuses"]);
        // A webhook may have added others.
        let mut own =
            items(&pod.data["spec"]["containers"]).iter().filter(|it| it["command"][0] == COMMAND);
        let has_pulled =
            own.all(|own| statuses.iter().any(|it| it["name"] == own["name"] && has_its_image(it)));
        Some(Self { has_pulled, state: PodState::read(pod) })
    }
}

/// A kubelet pulls before it configures, creates and starts a container, so any of these may fail.
fn has_its_image(status: &Value) -> bool {
    let failures = ["CreateContainerConfigError", "CreateContainerError", "RunContainerError"];
    !text(&status["imageID"]).is_empty()
        || failures.contains(&text(&status["state"]["waiting"]["reason"]))
}

fn containers(template: &Value) -> impl Iterator<Item = &Value> {
    ["initContainers", "containers"].into_iter().flat_map(|list| items(&template["spec"][list]))
}

/// For the images of `template` that none of the `old` templates has. `None` if there are none.
pub fn spec(template: &Value, old: &[Value]) -> Option<Value> {
    let known = BTreeSet::from_iter(old.iter().flat_map(containers).map(|it| text(&it["image"])));
    let images = containers(template).map(|it| (text(&it["image"]), &it["imagePullPolicy"]));
    let new = BTreeMap::from_iter(images.filter(|(image, _)| !known.contains(image)));
    let little = json!({ "cpu": "10m", "memory": "16Mi" });
    let pulling = new.iter().enumerate().map(|(number, (image, policy))| {
        json!({
            "name": format!("pull-{number}"),
            "image": image,
            "imagePullPolicy": policy,
            "command": [COMMAND],
            "resources": { "requests": little, "limits": little },
            "securityContext": { "allowPrivilegeEscalation": false, "capabilities": { "drop": ["ALL"] } },
        })
    });
    let mut spec = json!({
        "containers": Vec::from_iter(pulling),
        "restartPolicy": "Never",
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "terminationGracePeriodSeconds": 1,
        "securityContext": { "runAsNonRoot": true, "seccompProfile": { "type": "RuntimeDefault" } },
        "affinity": { "nodeAffinity": template["spec"]["affinity"]["nodeAffinity"] },
    });
    for field in COPIED {
        spec[field] = template["spec"][field].clone();
    }
    append(&mut spec, &["tolerations"], tolerations_for_devices(template));
    (!new.is_empty()).then_some(spec)
}

/// Admission gives these only to pods that ask for the device, as on GKE.
fn tolerations_for_devices(template: &Value) -> impl Iterator<Item = Value> {
    let limits = containers(template).filter_map(|it| it["resources"]["limits"].as_object());
    let devices =
        BTreeSet::from_iter(limits.flat_map(|all| all.keys()).filter(|key| key.contains('/')));
    devices
        .into_iter()
        .map(|key| json!({ "key": key, "operator": "Exists", "effect": "NoSchedule" }))
}

/// Affinity pins it to the `node`, as `nodeName` is refused once Kueue has added a gate.
pub fn render(workload: &WorkloadMeta, name: &str, spec: &Value, node: Option<&str>) -> Value {
    let mut spec = spec.clone();
    if let Some(node) = node {
        let term = json!({ "matchFields": [{ "key": "metadata.name", "operator": "In", "values": [node] }] });
        spec["affinity"]["nodeAffinity"] = json!({ "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": [term] } });
        spec["nodeSelector"] = Value::Null;
    }
    let owner = OwnerReference { controller: Some(false), ..workload.as_controller() };
    let annotations = json!({
        "sidecar.istio.io/inject": "false",
        "linkerd.io/inject": "disabled",
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
    });
    json!({
        "metadata": {
            "name": name,
            "labels": { PULL_POD: "true" },
            "annotations": annotations,
            "ownerReferences": [owner],
        },
        "spec": spec,
    })
}
