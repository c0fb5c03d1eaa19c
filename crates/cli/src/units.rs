//! A live workload's pods, gathered into the units that roll.

use std::collections::BTreeMap;

use anyhow::Result;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use serde_json::Value;
use tidegate_api::{
    Kind, LabelSelector, clone_set, decode, in_place::READINESS_GATE, json::text,
    leader_worker_set::keys as group, template::items, united_deployment::keys as subset,
};

use crate::cluster::{Cluster, builtin};

pub struct Unit {
    /// That of a group.
    pub index: Option<u32>,
    pub subset: Option<String>,
    /// The hash of its revision.
    pub revision: String,
    pub state: State,
    pub has_gate: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Serving,
    NotReady,
    Terminating,
}

pub async fn of(cluster: &Cluster, kind: Kind, workload: &Value) -> Result<Vec<Unit>> {
    let name = text(&workload["metadata"]["name"]);
    let selector = match kind {
        Kind::LeaderWorkerSet => format!("{}={name}", group::NAME),
        _ => decode::<LabelSelector>("spec.selector", &workload["spec"]["selector"])?
            .compile()
            .to_string(),
    };
    let pods = cluster.list(&builtin::<Pod>(), ListParams::default().labels(&selector)).await?;
    let is_its = |pod: &&Value| match kind {
        Kind::LeaderWorkerSet => true,
        Kind::CloneSet => is_owned_by(pod, workload),
        Kind::UnitedDeployment => label(pod, subset::REVISION)
            .and_then(|r| r.rsplit_once('-'))
            .is_some_and(|(parent, _)| parent == name),
    };
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for pod in pods
        .iter()
        .filter(is_its)
        .filter(|pod| !["Failed", "Succeeded"].contains(&text(&pod["status"]["phase"])))
    {
        let unit = label(pod, group::NAME).zip(label(pod, group::GROUP_INDEX));
        members.entry(unit.unwrap_or((text(&pod["metadata"]["name"]), ""))).or_default().push(pod);
    }
    Ok(members.values().filter_map(|pods| Unit::of(kind, pods)).collect())
}

impl Unit {
    /// Names sort a leader first.
    fn of(kind: Kind, pods: &[&Value]) -> Option<Self> {
        let first = pods.first()?;
        let revision = match kind {
            Kind::LeaderWorkerSet => group::REVISION,
            Kind::CloneSet => clone_set::keys::CONTROLLER_REVISION,
            Kind::UnitedDeployment => subset::REVISION,
        };
        let size = text(&first["metadata"]["annotations"][group::SIZE]).parse().unwrap_or(1);
        let is_ready = |pod: &&Value| {
            items(&pod["status"]["conditions"])
                .iter()
                .any(|c| c["type"] == "Ready" && c["status"] == "True")
        };
        let has_gate = |pod: &&Value| {
            items(&pod["spec"]["readinessGates"])
                .iter()
                .any(|gate| gate["conditionType"] == READINESS_GATE)
        };
        Some(Self {
            index: label(first, group::GROUP_INDEX).and_then(|index| index.parse().ok()),
            subset: label(first, subset::SUBSET).map(String::from),
            revision: label(first, revision)?.rsplit('-').next()?.into(),
            state: match pods.iter().any(|pod| pod["metadata"]["deletionTimestamp"].is_string()) {
                true => State::Terminating,
                false if pods.len() >= size && pods.iter().all(is_ready) => State::Serving,
                false => State::NotReady,
            },
            has_gate: pods.iter().all(has_gate),
        })
    }
}

pub fn label<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["labels"][key].as_str()
}

pub fn is_owned_by(object: &Value, owner: &Value) -> bool {
    items(&object["metadata"]["ownerReferences"])
        .iter()
        .any(|o| o["uid"] == owner["metadata"]["uid"])
}
