use jiff::Timestamp;
use kube::core::{DynamicObject, ObjectMeta};
use serde_json::Value;
use tidegate_api::{StringMap, clone_set::keys, template::items};

use super::state::LifecycleState;
use crate::model::{
    history::UNKNOWN_REVISION,
    in_place::{self, InPlaceState},
    object::{Cached, Record, annotation, label},
    pod::{self, Phase, PodState},
};

pub struct Pod {
    /// The hash of its revision.
    pub revision: String,
    pub labels: StringMap,
    pub finalizers: Vec<String>,
    pub lifecycle_state: LifecycleState,
    pub lifecycle_since: Timestamp,
    /// What was decided when it was handed to the preDelete hook.
    pub keeps_claims: bool,
    was_adopted: bool,
    pub deletion_cost: i32,
    /// The node labels of its topology spread constraints.
    pub spread_by: Vec<String>,
    pub state: PodState,
    pub in_place_state: InPlaceState,
}

impl Record for Pod {
    fn unread(metadata: &ObjectMeta) -> &'static [&'static str] {
        pod::unread(metadata)
    }

    fn read(pod: &DynamicObject) -> Option<Self> {
        let metadata = &pod.metadata;
        let revision = label(metadata, keys::CONTROLLER_REVISION);
        let revision = revision.filter(|_| !is_half_updated(metadata)).unwrap_or(UNKNOWN_REVISION);
        let constraints = items(&pod.data["spec"]["topologySpreadConstraints"]).iter();
        Some(Self {
            revision: revision.rsplit('-').next()?.into(),
            labels: metadata.labels.clone().unwrap_or_default(),
            finalizers: metadata.finalizers.clone().unwrap_or_default(),
            lifecycle_state: LifecycleState::read(label(metadata, keys::LIFECYCLE_STATE)),
            lifecycle_since: parsed(annotation(metadata, keys::LIFECYCLE_TIMESTAMP)),
            keeps_claims: parsed(annotation(metadata, keys::KEEP_CLAIMS)),
            was_adopted: annotation(metadata, keys::ADOPTED).is_some(),
            deletion_cost: parsed(annotation(metadata, keys::DELETION_COST)),
            spread_by: constraints
                .filter_map(|c| Some(c["topologyKey"].as_str()?.into()))
                .collect(),
            state: PodState::read(pod),
            in_place_state: InPlaceState::read(pod),
        })
    }
}

/// Upstream labels a pod with its new revision first, and may have been stopped before the rest.
fn is_half_updated(metadata: &ObjectMeta) -> bool {
    let state: Value = parsed(annotation(metadata, keys::UPSTREAM_UPDATE_STATE));
    let batches = ["nextContainerImages", "nextContainerResources", "nextContainerRefMetadata"];
    annotation(metadata, keys::UPSTREAM_UPDATE_GRACE).is_some()
        || batches.iter().any(|left| state[left].as_object().is_some_and(|left| !left.is_empty()))
}

fn parsed<T: std::str::FromStr + Default>(text: Option<&str>) -> T {
    text.and_then(|text| text.parse().ok()).unwrap_or_default()
}

impl Cached<Pod> {
    /// What ties it to its claims.
    pub fn instance_id(&self) -> &str {
        self.labels.get(keys::INSTANCE_ID).map_or("", String::as_str)
    }

    /// Whether it came to the set without an owner, as from a backup.
    pub fn is_restored(&self) -> bool {
        self.meta.owners.is_empty() || self.was_adopted
    }

    pub fn has_finished(&self) -> bool {
        self.state.phase == Phase::Finished
    }

    pub fn is_active(&self) -> bool {
        !self.meta.is_terminating() && !self.has_finished()
    }

    pub fn ready_since(&self) -> Option<Timestamp> {
        self.state.ready_since.filter(|_| !self.in_place_state.has_closed_gate())
    }

    pub fn in_place(&self) -> in_place::Pod<'_> {
        in_place::Pod { meta: &self.meta, in_place_state: &self.in_place_state }
    }
}
