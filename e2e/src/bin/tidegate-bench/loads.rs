//! The workloads that are measured.

use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

/// A pod that no scheduler takes, so that its creation is all that costs anything.
pub fn parked() -> Value {
    json!({ "schedulerName": "none", "containers": [container("localhost/app:v1", 0)] })
}

/// Each `release` is another revision.
pub fn running(image: &str, release: usize) -> Value {
    json!({ "terminationGracePeriodSeconds": 0, "containers": [container(image, release)] })
}

/// This pod with 20 kB of environment variables, which differ from one `workload` to the next.
pub fn with_settings(mut pod: Value, workload: &str) -> Value {
    let setting =
        |n| json!({ "name": format!("SETTING_{n:03}"), "value": format!("{workload:-<166}") });
    pod["containers"][0]["env"] = (0..100).map(setting).collect();
    pod
}

pub fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| &status.conditions).flatten();
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

fn container(image: &str, release: usize) -> Value {
    json!({
        "name": "app",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "env": [{ "name": "RELEASE", "value": release.to_string() }],
        "readinessProbe": { "httpGet": { "path": "/ready", "port": 8080 }, "periodSeconds": 1 },
    })
}

pub fn groups(name: &str, replicas: usize, size: usize, pod: Value) -> Value {
    json!({
        "apiVersion": "leaderworkerset.x-k8s.io/v1",
        "kind": "LeaderWorkerSet",
        "metadata": { "name": name },
        "spec": {
            "replicas": replicas,
            "leaderWorkerTemplate": { "size": size, "workerTemplate": { "spec": pod } },
        },
    })
}

/// Three roles, each of two groups of two.
pub fn roles(slices: usize, pod: Value) -> Value {
    let mut spec = groups("", 2, 2, pod)["spec"].take();
    spec["rolloutStrategy"] =
        json!({ "rollingUpdateConfiguration": { "maxSurge": 1, "maxUnavailable": 0 } });
    let roles = ["encode", "prefill", "decode"].map(|name| json!({ "name": name, "spec": spec }));
    json!({
        "apiVersion": "disaggregatedset.x-k8s.io/v1",
        "kind": "DisaggregatedSet",
        "metadata": { "name": "load" },
        "spec": { "slices": slices, "roles": roles },
    })
}

/// It replaces one pod at a time, with surge.
pub fn clones(name: &str, replicas: usize, pod: Value) -> Value {
    let mut set = selecting(("apps.kruise.io/v1alpha1", "CloneSet"), name, replicas, pod);
    set["spec"]["updateStrategy"] = json!({ "maxSurge": 1, "maxUnavailable": 0 });
    set
}

/// Whether the operator runs it, and not Kubernetes itself.
pub fn is_served(workload: &Value) -> bool {
    workload["apiVersion"] != "apps/v1"
}

pub fn deployment(replicas: usize) -> Value {
    selecting(("apps/v1", "Deployment"), "load", replicas, parked())
}

pub fn stateful_set(replicas: usize) -> Value {
    let mut set = selecting(("apps/v1", "StatefulSet"), "load", replicas, parked());
    set["spec"]["podManagementPolicy"] = "Parallel".into();
    set
}

fn selecting((api_version, kind): (&str, &str), name: &str, replicas: usize, pod: Value) -> Value {
    json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": { "name": name },
        "spec": {
            "replicas": replicas,
            "selector": { "matchLabels": { "app": name } },
            "template": { "metadata": { "labels": { "app": name } }, "spec": pod },
        },
    })
}
