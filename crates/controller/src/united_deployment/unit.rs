//! The children's pods, counted as replicas: a group under a LeaderWorkerSet, otherwise a pod.
//!
//! The children's own statuses would lag, and do not say which replicas are ready.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::core::{DynamicObject, ObjectMeta};
use tidegate_api::{
    clone_set::keys::TEMPLATE_HASH,
    leader_worker_set::keys as group_keys,
    united_deployment::{ChildKind, keys},
};

use super::blueprint::Stamp;
use crate::{
    cache::{Cached, Record, View, annotation, controller, label},
    pod::{Phase, PodState},
};

pub struct Pod {
    kind: ChildKind,
    child: String,
    /// Its ordinal, or that of its group.
    index: Option<u32>,
    group_size: usize,
    pub stamp: Stamp,
    /// Its [`keys::RESERVED`] label.
    pub reserved: Option<bool>,
    pub state: PodState,
}

impl Record for Pod {
    fn read(pod: &DynamicObject) -> Option<Self> {
        let metadata = &pod.metadata;
        let (kind, child) = child_of(metadata)?;
        let index = match kind {
            ChildKind::LeaderWorkerSet => label(metadata, group_keys::GROUP_INDEX),
            ChildKind::StatefulSet => metadata.name.as_deref()?.rsplit('-').next(),
            ChildKind::CloneSet | ChildKind::Deployment => None,
        };
        let group_size = annotation(metadata, group_keys::SIZE).and_then(|size| size.parse().ok());
        Some(Self {
            kind,
            child: child.into(),
            index: index.and_then(|index| index.parse().ok()),
            group_size: group_size.unwrap_or(1),
            stamp: Stamp {
                revision: label(metadata, keys::REVISION)?.into(),
                subset: annotation(metadata, keys::SUBSET_HASH).map(String::from),
            },
            reserved: label(metadata, keys::RESERVED).and_then(|text| text.parse().ok()),
            state: PodState::read(pod),
        })
    }
}

fn child_of(pod: &ObjectMeta) -> Option<(ChildKind, &str)> {
    let owner = controller(pod.owner_references.as_deref()?)?;
    if let Some(set) = label(pod, group_keys::NAME) {
        return Some((ChildKind::LeaderWorkerSet, set));
    }
    match owner.kind.as_str() {
        "CloneSet" => Some((ChildKind::CloneSet, &owner.name)),
        "StatefulSet" => Some((ChildKind::StatefulSet, &owner.name)),
        "ReplicaSet" => {
            let deployment = owner.name.strip_suffix(label(pod, TEMPLATE_HASH)?)?;
            Some((ChildKind::Deployment, deployment.strip_suffix('-')?))
        }
        _ => None,
    }
}

/// One replica: its pods that are neither terminating nor finished, of which it has at least one.
pub struct Unit<'a> {
    pub index: Option<u32>,
    pub pods: Vec<&'a Cached<Pod>>,
}

impl<'a> Unit<'a> {
    /// The units of one child, by rising index. Its indices are counted from `first_ordinal`.
    pub fn all(pods: &'a View<Pod>, kind: ChildKind, child: &str, first_ordinal: u32) -> Vec<Self> {
        let own = pods.iter().filter(|pod| pod.kind == kind && pod.child == child);
        let live =
            own.filter(|pod| !pod.meta.is_terminating() && pod.state.phase != Phase::Finished);
        let mut units = Vec::new();
        let mut by_index = BTreeMap::<_, Vec<_>>::new();
        for pod in live {
            match pod.index {
                Some(index) => by_index.entry(index).or_default().push(pod.as_ref()),
                None => units.push(Self { index: None, pods: vec![pod] }),
            }
        }
        let indexed =
            |(index, pods): (u32, _)| Self { index: index.checked_sub(first_ordinal), pods };
        units.extend(by_index.into_iter().map(indexed));
        units
    }

    /// Since when it has been whole, with all its pods ready.
    pub fn ready_since(&self) -> Option<Timestamp> {
        let is_whole = self.pods.iter().all(|pod| pod.group_size <= self.pods.len());
        let each: Option<Vec<_>> = self.pods.iter().map(|pod| pod.state.ready_since).collect();
        each.filter(|_| is_whole)?.into_iter().max()
    }

    pub fn is_ready(&self) -> bool {
        self.ready_since().is_some()
    }

    pub fn no_room_since(&self) -> Option<Timestamp> {
        self.pods.iter().filter_map(|pod| pod.state.no_room_since).min()
    }

    pub fn bears(&self, stamp: &Stamp) -> bool {
        self.pods.iter().all(|pod| pod.stamp == *stamp)
    }
}
