use jiff::Timestamp;
use kube::core::{DynamicObject, ObjectMeta};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha1_smol::Sha1;
use tidegate_api::{clone_set::keys::DELETION_COST, leader_worker_set::keys, template::items};

use super::slot::pod_name;
use crate::model::{
    group_name::GroupName,
    in_place::{self, InPlaceState},
    object::{Cached, Record, annotation, label},
    pod::{self, PodState, condition, is_gated_by},
};

pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// A leader or a worker.
pub struct Member {
    pub group: GroupName,
    /// Its index within the group. The leader's is 0.
    pub position: u32,
    /// The size of its group.
    pub size: u32,
    /// The hash of its revision.
    pub revision: String,
    pub leader_uid: Option<String>,
    pub has_exclusive_topology: bool,
    pub has_eviction_mark: bool,
    /// See [`has_timed_out`].
    pub has_timed_out: bool,
    pub updated: UpdatedInPlace,
    /// See [`keys::FORGIVEN_RESTARTS`].
    forgiven_restarts: u32,
    pub deletion_cost: i32,
    /// Only the leader of a hash group has it.
    pub group_gate: Option<GroupGate>,
    /// Whether it stands in for a group that has used up its restarts.
    pub placeholder: Option<Box<Placeholder>>,
    pub unfinished: Option<Unfinished>,
    pub state: PodState,
    pub in_place_state: InPlaceState,
}

/// The readiness gate [`keys::GROUP_READY`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GroupGate {
    Unset,
    Open,
    Closed,
}

pub struct Placeholder {
    /// The group's last failure.
    pub cause: String,
    pub is_told_to_recover: bool,
}

/// What upstream left unfinished when it stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unfinished {
    /// A StatefulSet or ReplicaSet made it while upstream's webhook was away.
    Unlabelled,
    /// A scheduling gate holds it, which only upstream would lift.
    Gated,
    /// Its group has failed, and upstream's backoff was running.
    AwaitsRecreation,
    /// A finalizer keeps it, as its group has used up its restarts.
    Exhausted,
}

/// [`keys::UPDATED_IN_PLACE`]. Pods keep it across upgrades, so fields may be added but never changed.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UpdatedInPlace {
    pub time: Timestamp,
    /// The restart policy overlooks these.
    pub restarts: u32,
}

impl Cached<Member> {
    pub fn in_place(&self) -> in_place::Pod<'_> {
        in_place::Pod { meta: &self.meta, in_place_state: &self.in_place_state }
    }

    /// The restarts of its containers that were no failure.
    pub fn overlooked_restarts(&self) -> u32 {
        self.updated.restarts.max(self.forgiven_restarts)
    }

    /// Whether a container has restarted since, and not for an update.
    pub fn has_restarted(&self) -> bool {
        !self.in_place_state.is_updating() && self.state.restarts > self.overlooked_restarts()
    }

    /// Whether it has yet to be adopted, as after a restore from a backup.
    pub fn is_ownerless(&self) -> bool {
        self.meta.owners.is_empty()
    }

    /// So minReadySeconds runs anew after an update that restarted nothing.
    pub fn ready_since(&self) -> Option<Timestamp> {
        let is_out = self.meta.is_terminating() || self.in_place_state.has_closed_gate();
        self.state.ready_since.filter(|_| !is_out).map(|ready| ready.max(self.updated.time))
    }
}

impl Record for Member {
    fn unread(metadata: &ObjectMeta) -> &'static [&'static str] {
        pod::unread(metadata)
    }

    fn read(pod: &DynamicObject) -> Option<Self> {
        let metadata = &pod.metadata;
        let labelled = labelled_place(pod);
        let (group, position) = labelled.or_else(|| unlabelled_place(metadata))?;
        let holds = |r#type| condition(&pod.data, r#type).map(|found| found["status"] == "True");
        let has_group_gate = items(&pod.data["spec"]["readinessGates"])
            .iter()
            .any(|gate| gate["conditionType"] == keys::GROUP_READY);
        Some(Self {
            group,
            position,
            size: annotation(metadata, keys::SIZE).and_then(|size| size.parse().ok()).unwrap_or(1),
            revision: label(metadata, keys::REVISION).unwrap_or_default().into(),
            // A leader has it only from a template that was copied from a worker.
            leader_uid: annotation(metadata, keys::LEADER_UID)
                .filter(|_| position > 0)
                .map(String::from),
            has_exclusive_topology: annotation(metadata, keys::EXCLUSIVE_TOPOLOGY).is_some(),
            has_eviction_mark: annotation(metadata, SAFE_TO_EVICT).is_some(),
            has_timed_out: has_timed_out(&pod.data),
            updated: annotation(metadata, keys::UPDATED_IN_PLACE)
                .and_then(|note| serde_json::from_str(note).ok())
                .unwrap_or_default(),
            forgiven_restarts: annotation(metadata, keys::FORGIVEN_RESTARTS)
                .and_then(|count| count.parse().ok())
                .unwrap_or_default(),
            deletion_cost: annotation(metadata, DELETION_COST)
                .and_then(|cost| cost.parse().ok())
                .unwrap_or_default(),
            group_gate: has_group_gate.then(|| match holds(keys::GROUP_READY) {
                None => GroupGate::Unset,
                Some(true) => GroupGate::Open,
                Some(false) => GroupGate::Closed,
            }),
            placeholder: is_gated_by(&pod.data, keys::EXHAUSTED_BY).then(|| {
                Box::new(Placeholder {
                    cause: annotation(metadata, keys::EXHAUSTED_BY).unwrap_or_default().into(),
                    is_told_to_recover: annotation(metadata, keys::RECOVER) == Some("true"),
                })
            }),
            unfinished: unfinished(pod).or(labelled.is_none().then_some(Unfinished::Unlabelled)),
            state: PodState::read(pod),
            in_place_state: InPlaceState::read(pod),
        })
    }
}

/// Its group and position. A copy of a member, as `kubectl debug` makes, has none.
fn labelled_place(pod: &DynamicObject) -> Option<(GroupName, u32)> {
    let metadata = &pod.metadata;
    let (set, name) = (label(metadata, keys::NAME)?, metadata.name.as_deref()?);
    let group: GroupName = label(metadata, keys::GROUP_INDEX)?.parse().ok()?;
    let position = label(metadata, keys::WORKER_INDEX)?.parse().ok()?;
    let is_upstreams_leader =
        group.index().is_none() && position == 0 && suffix(metadata).is_some();
    (name == pod_name(set, group, position) || is_upstreams_leader).then_some((group, position))
}

/// Upstream's webhook gives a leader its group, and a worker its position.
fn unlabelled_place(metadata: &ObjectMeta) -> Option<(GroupName, u32)> {
    let (set, name) = (label(metadata, keys::NAME)?, metadata.name.as_deref()?);
    let ordinal = suffix(metadata)?.parse().ok();
    let (group, position) =
        match (label(metadata, keys::GROUP_INDEX), label(metadata, keys::WORKER_INDEX)) {
            (Some(group), None) => (group.parse().ok()?, ordinal?),
            (None, Some("0")) if label(metadata, keys::POD_NAME).is_some() => {
                (GroupName::Index(ordinal?), 0)
            }
            (None, Some("0")) if annotation(metadata, keys::GROUP_IDENTITY).is_some() => {
                return Some((GroupName::Key(Sha1::from(name).digest()), 0));
            }
            _ => return None,
        };
    (name == pod_name(set, group, position)).then_some((group, position))
}

/// What the controller that made the pod added to its `generateName`.
fn suffix(metadata: &ObjectMeta) -> Option<&str> {
    metadata.name.as_deref()?.strip_prefix(metadata.generate_name.as_deref()?)
}

fn unfinished(pod: &DynamicObject) -> Option<Unfinished> {
    if pod.metadata.finalizers.iter().flatten().any(|name| name == keys::BUDGET_FINALIZER) {
        Some(Unfinished::Exhausted)
    } else if is_gated_by(&pod.data, keys::REPLACEMENT_GATE) {
        Some(Unfinished::Gated)
    } else {
        annotation(&pod.metadata, keys::RECREATE_PENDING).map(|_| Unfinished::AwaitsRecreation)
    }
}

/// Whether Kueue is evicting the pod because its group did not turn ready in time.
fn has_timed_out(pod: &Value) -> bool {
    let mut conditions = items(&pod["status"]["conditions"]).iter();
    conditions.any(|condition| condition["reason"] == "WorkloadEvictedDueToPodsReadyTimeout")
}
