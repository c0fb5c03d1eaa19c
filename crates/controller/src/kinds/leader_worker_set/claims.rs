//! A member's volume claims. They outlive its pod, and go only as the retention policy says.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use kube::core::DynamicObject;
use serde_json::json;
use tidegate_api::leader_worker_set::{IndexSet, Retention, RetentionPolicy, keys};

use super::{
    Set,
    member::Member,
    slot::{PodSlot, pod_name},
};
use crate::model::{
    clock::after,
    group_name::GroupName,
    object::{Cached, Ownership, Record, label, named},
    pod::from_template,
    resource::Resource,
    step::{Step, Write},
};

const RESTORED_WITHIN: Duration = Duration::from_secs(600);

/// The member that its labels and the end of its name say it is for.
pub struct Claim {
    group: u32,
    position: u32,
}

impl Record for Claim {
    fn read(claim: &DynamicObject) -> Option<Self> {
        let metadata = &claim.metadata;
        // A name that ends in no number is no member's, but the set may still have to release it.
        let last = metadata.name.as_deref()?.rsplit('-').next()?.parse().unwrap_or(u32::MAX);
        Some(match label(metadata, keys::WORKER_INDEX) {
            Some("0") => Self { group: last, position: 0 },
            _ => Self { group: label(metadata, keys::GROUP_INDEX)?.parse().ok()?, position: last },
        })
    }
}

fn policy(set: &Set) -> RetentionPolicy {
    let template = &set.pass.spec.leader_worker_template;
    template.persistent_volume_claim_retention_policy.unwrap_or_default()
}

/// The claims that this slot lacks. As in a StatefulSet, one that the user made beforehand is used.
pub fn missing(set: &Set, slot: &PodSlot) -> Vec<Write> {
    let templates = slot.data.template.volume_claim_templates.iter();
    templates
        .map(|template| (template, template.claim_name(&slot.name())))
        .filter(|(_, name)| named(&set.objects.claims, name).is_none())
        .map(|(template, name)| {
            let mut claim = from_template(template, &name);
            let metadata = &mut claim["metadata"];
            if policy(set).when_deleted == Retention::Delete {
                metadata["ownerReferences"] = json!([set.pass.workload.as_controller()]);
            }
            let labels = &mut metadata["labels"];
            labels[keys::NAME] = slot.set.name.as_str().into();
            if slot.is_leader() {
                labels[keys::WORKER_INDEX] = "0".into();
            } else {
                labels[keys::GROUP_INDEX] = slot.group.label().into();
                labels[keys::GROUP_KEY] = slot.group_key().into();
            }
            Write::ensure(Resource::Claim, claim)
        })
        .collect()
}

pub fn hold_up(set: &Set, pod: &Member) -> bool {
    let mut claims = pod.state.claims.iter().filter_map(|name| named(&set.objects.claims, name));
    claims.any(|claim| pod.state.is_stuck_on(&claim.meta))
}

/// The set's claims that are not being deleted already.
pub struct Claims<'a> {
    set: &'a Set<'a>,
    /// Those that are named just as a template names a member's.
    of_members: Vec<&'a Cached<Claim>>,
    /// Such as a copy, which has the labels too.
    others: Vec<&'a Cached<Claim>>,
}

impl<'a> Claims<'a> {
    pub fn gather(set: &'a Set<'a>) -> Self {
        let workload = set.pass.workload;
        // By template, the size of the largest group that has had it.
        let mut sizes = BTreeMap::<String, u32>::new();
        for data in set.history.contents() {
            for template in &data.template.volume_claim_templates {
                let size = sizes.entry(template.name()).or_default();
                *size = data.size().max(*size);
            }
        }
        let is_a_members = |claim: &&Cached<Claim>| {
            let pod = pod_name(workload.name(), GroupName::Index(claim.group), claim.position);
            let template = claim.meta.name.strip_suffix(&format!("-{pod}"));
            template.and_then(|name| sizes.get(name)).is_some_and(|&size| claim.position < size)
        };
        let live = set.objects.claims.iter().map(AsRef::as_ref).filter(|claim: &&Cached<_>| {
            !claim.meta.is_terminating()
                && claim.meta.ownership(&workload.uid) != Ownership::Foreign
        });
        let (of_members, others) = live.partition(is_a_members);
        Self { set, of_members, others }
    }

    /// Claims outlive a set, so only those that are about as new as the set tell of a restore.
    pub fn seem_restored(&self) -> bool {
        let is_new = |claim: &&Cached<_>| {
            after(claim.meta.created, RESTORED_WITHIN) > self.set.pass.workload.created
        };
        self.of_members.iter().any(is_new)
    }

    /// The groups whose claims are to go. That is decided once, under the policy then in force: when
    /// replicas drops below a group, or when a surge group is `removed`.
    pub fn to_delete(&self, removed: &BTreeSet<u32>, created: &IndexSet) -> IndexSet {
        let (spec, status) = (self.set.pass.spec, self.set.pass.status);
        // A surge group may have found claims that an earlier scale-in retained.
        let drain = status.memory.rollout.drain.as_ref().map(|drain| &drain.start_time);
        let began = status.rollout.start_time.as_ref().or(drain);
        let earlier = self.of_members.iter().filter(|claim| {
            let was_restored = claim.meta.created <= self.set.pass.workload.created;
            was_restored || began.is_none_or(|at| claim.meta.created < at.0)
        });
        let earlier = BTreeSet::from_iter(earlier.map(|claim| claim.group));
        let is_due = |group: &u32| {
            let is_scaled_in = *group < status.rollout.observed_replicas.get();
            let was_surge = removed.contains(group) && !earlier.contains(group);
            status.memory.claims_to_delete.contains(*group)
                || (is_scaled_in || was_surge) && policy(self.set).when_scaled == Retention::Delete
        };
        let groups = self.of_members.iter().map(|claim| claim.group);
        let unwanted =
            groups.filter(|&group| group >= spec.replicas.get() && !created.contains(group));
        unwanted.filter(is_due).collect()
    }

    /// Deletes the claims of the groups `to_delete` once those are gone, and gives the others the
    /// owner that `whenDeleted` asks for.
    pub fn upkeep(&self, to_delete: &IndexSet, occupied: &IndexSet) -> Vec<Step> {
        let (workload, policy) = (self.set.pass.workload, policy(self.set));
        let release =
            |claim: &Cached<_>| Write::release(Resource::Claim, &claim.meta, &workload.uid);
        let tended = self.of_members.iter().filter_map(|claim| {
            match (claim.meta.ownership(&workload.uid), policy.when_deleted) {
                _ if to_delete.contains(claim.group) && !occupied.contains(claim.group) => {
                    Some(Write::delete(Resource::Claim, &claim.meta))
                }
                (Ownership::Orphan, Retention::Delete) => {
                    Some(Write::adopt(Resource::Claim, &claim.meta, &[workload.as_controller()]))
                }
                (Ownership::Owned, Retention::Retain) => Some(release(claim)),
                _ => None,
            }
        });
        let owned = self
            .others
            .iter()
            .filter(|claim| claim.meta.ownership(&workload.uid) == Ownership::Owned);
        tended.chain(owned.map(|claim| release(claim))).map(Step::from).collect()
    }
}
