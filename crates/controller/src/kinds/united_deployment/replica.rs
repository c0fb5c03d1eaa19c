//! The children's pods, counted as replicas: a group under a LeaderWorkerSet, otherwise a pod.
//!
//! The children's own statuses would lag, and do not say which replicas are ready.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::core::{DynamicObject, ObjectMeta, SelectorExt};
use serde::Deserialize;
use serde_json::Value;
use tidegate_api::{
    Count, LabelSelector, StringMap,
    clone_set::keys::{INSTANCE_ID, TEMPLATE_HASH},
    kinds,
    leader_worker_set::keys as group_keys,
    united_deployment::{ChildKind, keys},
};

use super::{
    child::Child,
    revision::{Stamp, revision_hash},
    topology::topology,
};
use crate::{
    children::serving::serving_since,
    model::{
        group_name::GroupName,
        object::{Cached, Record, View, annotation, controller, label},
        pod::{self, Phase, PodState},
        resource::Resource,
    },
};

pub struct Pod {
    kind: ChildKind,
    owner: Owner,
    /// Its ordinal, or the name of its group.
    index: Option<GroupName>,
    pub group_size: usize,
    pub stamp: Stamp,
    /// Its annotations for exclusive placement.
    pub topology: StringMap,
    /// Its [`keys::RESERVED`] label.
    pub reserved: Option<bool>,
    pub state: PodState,
    /// Since when it is ready with nothing being done to it.
    serving_since: Option<Timestamp>,
}

/// Which child a pod belongs to. One that was restored from a backup has no owner at first.
enum Owner {
    Named(String),
    /// The CloneSet with this UID. One of the other API group may have the same name.
    WithUid(String),
    /// The one that selects these labels, and so will adopt it.
    Selecting(StringMap),
}

impl Record for Pod {
    fn unread(metadata: &ObjectMeta) -> &'static [&'static str] {
        pod::unread(metadata)
    }

    fn read(pod: &DynamicObject) -> Option<Self> {
        let metadata = &pod.metadata;
        let (kind, owner) = child_of(metadata)?;
        let index = match kind {
            ChildKind::LeaderWorkerSet => label(metadata, group_keys::GROUP_INDEX),
            ChildKind::StatefulSet => metadata.name.as_deref()?.rsplit('-').next(),
            ChildKind::CloneSet | ChildKind::Deployment => None,
        };
        let group_size = annotation(metadata, group_keys::SIZE).and_then(|size| size.parse().ok());
        let state = PodState::read(pod);
        Some(Self {
            kind,
            owner,
            index: index.and_then(|index| index.parse().ok()),
            group_size: group_size.unwrap_or(1),
            stamp: Stamp {
                revision: label(metadata, keys::REVISION)?.into(),
                subset: annotation(metadata, keys::SUBSET_HASH).map(String::from),
            },
            topology: metadata.annotations.as_ref().map(topology).unwrap_or_default(),
            reserved: label(metadata, keys::RESERVED).and_then(|text| text.parse().ok()),
            serving_since: serving_since(kind, pod, &state),
            state,
        })
    }
}

fn child_of(pod: &ObjectMeta) -> Option<(ChildKind, Owner)> {
    let named = |kind, name: &str| Some((kind, Owner::Named(name.into())));
    if let Some(set) = label(pod, group_keys::NAME) {
        return named(ChildKind::LeaderWorkerSet, set);
    }
    let Some(owner) = controller(pod.owner_references.as_deref().unwrap_or_default()) else {
        let marks = [
            (INSTANCE_ID, ChildKind::CloneSet),
            (group_keys::POD_NAME, ChildKind::StatefulSet),
            (TEMPLATE_HASH, ChildKind::Deployment),
        ];
        let (_, kind) = marks.into_iter().find(|(key, _)| label(pod, key).is_some())?;
        return Some((kind, Owner::Selecting(pod.labels.clone()?)));
    };
    if owner.kind == kinds::CLONE_SET.name {
        Some((ChildKind::CloneSet, Owner::WithUid(owner.uid.clone())))
    } else if Resource::StatefulSet.is(owner) {
        named(ChildKind::StatefulSet, &owner.name)
    } else if Resource::ReplicaSet.is(owner) {
        let deployment = owner.name.strip_suffix(label(pod, TEMPLATE_HASH)?)?;
        named(ChildKind::Deployment, deployment.strip_suffix('-')?)
    } else {
        None
    }
}

/// The pods of one child that have not finished.
pub fn pods_of<'a>(
    pods: &'a View<Pod>,
    kind: ChildKind,
    child: &Cached<Child>,
    child_spec: &Value,
) -> Vec<&'a Cached<Pod>> {
    let selector = LabelSelector::deserialize(&child_spec["selector"]).ok().map(|s| s.compile());
    let is_own = |pod: &Cached<Pod>| match &pod.owner {
        Owner::Named(name) => *name == child.meta.name,
        Owner::WithUid(uid) => *uid == child.meta.uid,
        Owner::Selecting(labels) => {
            let set = pod.meta.name.rsplit_once('-').map(|(set, _)| set);
            selector.as_ref().is_some_and(|selector| selector.matches(labels))
                && (kind != ChildKind::StatefulSet || set == Some(&child.meta.name))
        }
    };
    let all = pods.iter().map(AsRef::as_ref);
    all.filter(|pod| pod.kind == kind && is_own(pod) && pod.state.phase != Phase::Finished)
        .collect()
}

/// One replica: its pods that are neither terminating nor finished, of which it has at least one.
pub struct Replica<'a> {
    pub index: Option<u32>,
    pub pods: Vec<&'a Cached<Pod>>,
}

impl<'a> Replica<'a> {
    /// The units that the `live` pods of one child make up, by rising index.
    pub fn all(live: Vec<&'a Cached<Pod>>, child_spec: &Value) -> Vec<Self> {
        let first_ordinal =
            Count::deserialize(&child_spec["ordinals"]["start"]).unwrap_or_default().get();
        let mut units = Vec::new();
        let mut by_index = BTreeMap::<_, Vec<_>>::new();
        for pod in live {
            match pod.index {
                Some(index) => by_index.entry(index).or_default().push(pod),
                None => units.push(Self { index: None, pods: vec![pod] }),
            }
        }
        let indexed = |(name, pods): (GroupName, _)| Self {
            index: name.index().and_then(|index| index.checked_sub(first_ordinal)),
            pods,
        };
        units.extend(by_index.into_iter().map(indexed));
        units
    }

    /// Since when it has been whole, with all its pods ready.
    pub fn ready_since(&self) -> Option<Timestamp> {
        self.whole_since(|pod| pod.state.ready_since)
    }

    /// Since when it has been ready, with no hook or update in place holding a pod of it.
    pub fn serving_since(&self) -> Option<Timestamp> {
        self.whole_since(|pod| pod.serving_since)
    }

    pub fn is_serving(&self) -> bool {
        self.serving_since().is_some()
    }

    fn whole_since(&self, since: impl Fn(&Pod) -> Option<Timestamp>) -> Option<Timestamp> {
        let is_whole = self.pods.iter().all(|pod| pod.group_size <= self.pods.len());
        let each: Option<Vec<_>> = self.pods.iter().map(|pod| since(pod)).collect();
        each.filter(|_| is_whole)?.into_iter().max()
    }

    pub fn is_ready(&self) -> bool {
        self.ready_since().is_some()
    }

    pub fn no_room_since(&self) -> Option<Timestamp> {
        self.pods.iter().filter_map(|pod| pod.state.no_room_since).min()
    }

    /// The hash of its template's revision.
    pub fn revision(&self) -> &'a str {
        self.pods.first().map_or("", |pod| revision_hash(&pod.stamp.revision))
    }

    pub fn bears(&self, stamp: &Stamp) -> bool {
        self.pods.iter().all(|pod| pod.stamp == *stamp)
    }
}
