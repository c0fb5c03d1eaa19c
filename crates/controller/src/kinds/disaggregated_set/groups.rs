//! The children's pods, counted as groups. The children's own statuses would lag, and do not say
//! which groups are ready.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::core::{DynamicObject, ObjectMeta};
use tidegate_api::{leader_worker_set::keys, united_deployment::ChildKind};
use tidegate_planner::{Health, Lifecycle, Revision, Unit};

use super::child::Child;
use crate::{
    children::serving::serving_since,
    model::{
        group_name::GroupName,
        object::{Cached, Record, View, label},
        pod::{self, PodState},
        rollout::Timing,
        scheduling::Unscheduled,
    },
};

pub struct Pod {
    pub child: String,
    group: GroupName,
    serving_since: Option<Timestamp>,
    pub state: PodState,
}

impl Record for Pod {
    fn unread(metadata: &ObjectMeta) -> &'static [&'static str] {
        pod::unread(metadata)
    }

    fn read(pod: &DynamicObject) -> Option<Self> {
        let state = PodState::read(pod);
        Some(Self {
            child: label(&pod.metadata, keys::NAME)?.into(),
            group: label(&pod.metadata, keys::GROUP_INDEX)?.parse().ok()?,
            serving_since: serving_since(ChildKind::LeaderWorkerSet, pod, &state),
            state,
        })
    }
}

/// By the name of their child, and then by group.
pub struct Groups<'a>(BTreeMap<&'a str, BTreeMap<GroupName, Vec<&'a Cached<Pod>>>>);

impl<'a> Groups<'a> {
    pub fn of(pods: &'a View<Pod>) -> Self {
        let mut groups = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for pod in pods {
            groups
                .entry(pod.child.as_str())
                .or_default()
                .entry(pod.group)
                .or_default()
                .push(&**pod);
        }
        Self(groups)
    }

    /// The pods of each of its [`units`](Self::units).
    pub fn members(&self, child: &Cached<Child>) -> Vec<Vec<&'a Cached<Pod>>> {
        self.0
            .get(child.meta.name.as_str())
            .into_iter()
            .flat_map(BTreeMap::values)
            .cloned()
            .collect()
    }

    /// One for each of the child's groups that has a pod.
    pub fn units(&self, child: &Cached<Child>, revision: Revision, timing: Timing) -> Vec<Unit> {
        let size = child.spec.leader_worker_template.size.get() as usize;
        let unit = |(name, pods): (&GroupName, &Vec<&Cached<Pod>>)| {
            let is_incomplete = pods.len() < size;
            let each: Option<Vec<_>> = pods.iter().map(|pod| pod.serving_since).collect();
            let serving_since = each.filter(|_| !is_incomplete).into_iter().flatten().max();
            let unplaced = pods.iter().filter_map(|pod| pod.state.no_room_since).min();
            // No old group that makes way could get such a pod a node.
            let is_mismatched =
                |pod: &&Cached<Pod>| pod.state.unscheduled == Some(Unscheduled::Mismatched);
            let health = match pods.iter().any(is_mismatched) {
                true => Health::NotReady,
                false => timing.health(
                    serving_since,
                    unplaced.or(child.no_room_since.filter(|_| is_incomplete)),
                ),
            };
            let is_going =
                child.meta.is_terminating() || pods.iter().any(|pod| pod.meta.is_terminating());
            let lifecycle = if is_going { Lifecycle::Terminating } else { Lifecycle::Active };
            Unit {
                index: name.index().unwrap_or_default(),
                lifecycle,
                ..Unit::new(revision, health)
            }
        };
        self.0.get(child.meta.name.as_str()).into_iter().flatten().map(unit).collect()
    }
}
