use kube::core::DynamicObject;
use tidegate_api::leader_worker_set::keys;

use super::render::{SAFE_TO_EVICT, pod_name};
use crate::{
    cache::{Record, annotation, label},
    pod::PodState,
};

/// A leader or a worker.
pub struct Member {
    pub group: u32,
    /// Its index within the group. The leader's is 0.
    pub position: u32,
    /// The size of its group.
    pub size: u32,
    /// The hash of its revision.
    pub revision: String,
    pub leader_uid: Option<String>,
    pub has_exclusive_topology: bool,
    pub has_eviction_mark: bool,
    pub state: PodState,
}

impl Record for Member {
    fn read(pod: &DynamicObject) -> Option<Self> {
        let metadata = &pod.metadata;
        let group = label(metadata, keys::GROUP_INDEX)?.parse().ok()?;
        let position = label(metadata, keys::WORKER_INDEX)?.parse().ok()?;
        // A copy of a member, as `kubectl debug` makes, is none.
        if metadata.name != Some(pod_name(label(metadata, keys::NAME)?, group, position)) {
            return None;
        }
        Some(Self {
            group,
            position,
            size: annotation(metadata, keys::SIZE).and_then(|size| size.parse().ok()).unwrap_or(1),
            revision: label(metadata, keys::REVISION).unwrap_or_default().into(),
            leader_uid: annotation(metadata, keys::LEADER_UID).map(String::from),
            has_exclusive_topology: annotation(metadata, keys::EXCLUSIVE_TOPOLOGY).is_some(),
            has_eviction_mark: annotation(metadata, SAFE_TO_EVICT).is_some(),
            state: PodState::read(pod),
        })
    }
}
