use std::cmp::Reverse;

use kube::core::DynamicObject;
use tidegate_api::{StringMap, clone_set::keys};

use crate::{
    cache::{Cached, Record, annotation, label},
    pod::PodState,
};

const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

pub struct Pod {
    /// The hash of its revision.
    pub revision: String,
    pub labels: StringMap,
    pub deletion_cost: i32,
    pub state: PodState,
}

impl Record for Pod {
    fn read(pod: &DynamicObject) -> Option<Self> {
        let revision = label(&pod.metadata, keys::CONTROLLER_REVISION).unwrap_or_default();
        let cost = annotation(&pod.metadata, DELETION_COST).and_then(|cost| cost.parse().ok());
        Some(Self {
            revision: revision.rsplit('-').next()?.into(),
            labels: pod.metadata.labels.clone().unwrap_or_default(),
            deletion_cost: cost.unwrap_or_default(),
            state: PodState::read(pod),
        })
    }
}

/// The pod whose loss costs least comes first.
pub fn expendability(pod: &Cached<Pod>) -> impl Ord + use<> {
    let PodState { node, phase, ready_since, restarts, .. } = &pod.state;
    let progress = (node.is_some(), *phase, ready_since.is_some());
    (progress, pod.deletion_cost, Reverse((*ready_since, *restarts, pod.meta.created)))
}
