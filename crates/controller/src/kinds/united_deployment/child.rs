//! What is kept of a child workload.

use kube::core::DynamicObject;
use serde::Deserialize;
use serde_json::Value;
use tidegate_api::{Count, StringMap, template::Template, united_deployment::keys};

use super::revision::Stamp;
use crate::{
    children::holdup::Holdup,
    model::object::{Record, label},
};

pub struct Child {
    pub subset: String,
    pub labels: StringMap,
    pub annotations: StringMap,
    /// As text, since most of it is a pod template.
    spec: Template,
    pub replicas: u32,
    /// That of its pod template.
    pub stamp: Stamp,
    /// Whether its controller has seen its present spec.
    pub is_observed: bool,
    /// Why its controller is not getting on, if it says.
    pub holdup: Option<Holdup>,
}

impl Record for Child {
    fn read(child: &DynamicObject) -> Option<Self> {
        let (metadata, spec) = (&child.metadata, &child.data["spec"]);
        let pod = spec.pointer("/leaderWorkerTemplate/workerTemplate").unwrap_or(&spec["template"]);
        let is_observed =
            child.data["status"]["observedGeneration"].as_i64() >= metadata.generation;
        Some(Self {
            subset: label(metadata, keys::SUBSET)?.into(),
            labels: metadata.labels.clone().unwrap_or_default(),
            annotations: metadata.annotations.clone().unwrap_or_default(),
            replicas: Count::deserialize(&spec["replicas"]).unwrap_or(Count::ONE).get(),
            stamp: Stamp::of_template(pod),
            spec: Template::deserialize(spec).unwrap_or_default(),
            is_observed,
            holdup: Holdup::read(&child.data).filter(|_| is_observed),
        })
    }
}

impl Child {
    pub fn spec(&self) -> Value {
        self.spec.to_value()
    }
}
