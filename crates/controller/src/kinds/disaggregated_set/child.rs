//! What is kept of a child LeaderWorkerSet.

use jiff::Timestamp;
use kube::core::DynamicObject;
use serde::Deserialize;
use tidegate_api::{
    Count, StringMap,
    disaggregated_set::{ChildName, Role, keys},
    eviction::LENT_SURGE,
    leader_worker_set::FullSpec,
    reason::Reason,
    template::items,
};

use crate::{
    children::holdup::Holdup,
    model::{
        object::{Cached, Ownership, Record, View},
        workload::WorkloadMeta,
    },
};

pub struct Child {
    labels: StringMap,
    annotations: StringMap,
    pub spec: FullSpec,
    /// Whether its controller has seen its present spec.
    pub is_observed: bool,
    pub has_claims_to_delete: bool,
    pub holdup: Option<Holdup>,
    /// Since when it has lacked room. Only its status shows that a quota refuses a pod.
    pub no_room_since: Option<Timestamp>,
    /// The indices of its stand-ins. `None` unless it has a drain under way.
    pub stand_ins: Option<Vec<u32>>,
}

impl Record for Child {
    fn read(child: &DynamicObject) -> Option<Self> {
        let (metadata, status) = (&child.metadata, &child.data["status"]);
        let is_observed = status["observedGeneration"].as_i64() >= metadata.generation;
        let holdup = Holdup::read(&child.data).filter(|_| is_observed);
        let mut conditions = items(&status["conditions"]).iter();
        let no_room =
            conditions.find(|c| c["type"] == "RolledOut" && c["reason"] == Reason::NoRoom.as_str());
        let drain = &status["memory"]["drain"];
        Some(Self {
            labels: metadata.labels.clone()?,
            annotations: metadata.annotations.clone().unwrap_or_default(),
            spec: FullSpec::deserialize(&child.data["spec"]).ok()?,
            is_observed,
            has_claims_to_delete: !status["memory"]["claimsToDelete"].is_null(),
            holdup,
            stand_ins: drain.is_object().then(|| {
                items(&drain["standIns"])
                    .iter()
                    .filter_map(|id| id.as_str()?.parse().ok())
                    .collect()
            }),
            no_room_since: no_room
                .and_then(|c| Timestamp::deserialize(&c["lastTransitionTime"]).ok()),
        })
    }
}

impl Child {
    pub fn initial_replicas(&self) -> Option<Count> {
        self.annotations.get(keys::INITIAL_REPLICAS)?.parse().ok()
    }

    pub fn lent_surge(&self) -> Option<u32> {
        self.annotations.get(LENT_SURGE)?.parse().ok()
    }

    pub fn role(&self) -> Option<Role> {
        Role::of_child(&self.labels, &self.annotations, self.spec.clone())
    }
}

/// The set's children, oldest first.
pub type Children<'a> = Vec<(ChildName<'a>, &'a Cached<Child>)>;

/// Those that it controls, and those without a controller that are named as it would name them.
pub fn own<'a>(set: &WorkloadMeta, all: &'a View<Child>) -> Children<'a> {
    let mut own = Vec::from_iter(all.iter().filter_map(|child| {
        let name = ChildName::read(&child.labels)?;
        let is_own = match child.meta.ownership(&set.uid) {
            Ownership::Owned => true,
            Ownership::Orphan => name.to_string() == child.meta.name,
            Ownership::Foreign => false,
        };
        is_own.then_some((name, child.as_ref()))
    }));
    own.sort_by_key(|(_, child)| child.meta.created);
    own
}
