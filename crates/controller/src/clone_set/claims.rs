//! A pod's volume claims, which its instance id ties to it. Claims that outlive their pod pass to
//! the next new pod, with the id and so the name.

use std::collections::{BTreeMap, BTreeSet};

use kube::core::DynamicObject;
use serde_json::json;
use tidegate_api::clone_set::keys;

use super::{
    Set,
    blueprint::{Blueprint, pod_name},
    pod::Pod,
    replica::Unborn,
};
use crate::{
    cache::{Cached, Record, Tie, label, named},
    cluster::Resource,
    pod::from_template,
    step::{Step, Write},
};

pub struct Claim {
    instance_id: String,
}

impl Record for Claim {
    fn read(claim: &DynamicObject) -> Option<Self> {
        Some(Self { instance_id: label(&claim.metadata, keys::INSTANCE_ID)?.into() })
    }
}

/// The set's claims, and the ids that are left for new pods.
pub struct Claims<'a> {
    set: &'a Set<'a>,
    by_id: BTreeMap<&'a str, Vec<&'a Cached<Claim>>>,
    /// The ids of claims whose pod is gone or going. Those that can be used at once come last.
    spare: Vec<&'a str>,
}

pub enum Identifier<'a> {
    Free(String),
    /// The claims to use are still those of this pod, which has the name too.
    HeldBy(&'a Cached<Pod>),
}

impl<'a> Claims<'a> {
    /// `going` are the ids of the pods that this pass deletes before any plan.
    pub fn gather(set: &'a Set<'a>, unborn: &[Unborn], going: &BTreeSet<&str>) -> Self {
        let (pass, pods) = (set.pass, &set.world.pods);
        let mut by_id = BTreeMap::<_, Vec<_>>::new();
        for claim in
            set.world.claims.iter().filter(|c| c.meta.tie(&pass.workload.uid) == Tie::Owned)
        {
            by_id.entry(claim.instance_id.as_str()).or_default().push(claim.as_ref());
        }
        let holder = |id| named(pods, &pod_name(pass.workload, id));
        let is_spare = |id: &&'a str| {
            holder(id).is_none_or(|pod| pod.meta.is_terminating() || going.contains(id))
                && unborn.iter().all(|pod| pod.id != *id)
        };
        let mut spare = Vec::from_iter(by_id.keys().copied().filter(is_spare));
        spare.sort_by_cached_key(|id| holder(id).is_none());
        Self { set, by_id, spare }
    }

    fn are_reused(&self) -> bool {
        !self.set.pass.spec.scale_strategy.disable_pvc_reuse
    }

    /// The instance id for one new pod.
    pub fn next_id(&mut self) -> Identifier<'a> {
        let (pass, are_reused) = (self.set.pass, self.are_reused());
        while let Some(id) = self.spare.pop_if(|_| are_reused) {
            let name = pod_name(pass.workload, id);
            let holder = named(&self.set.world.pods, &name);
            // The name may belong to a pod that the set cannot see.
            let is_refused = holder.is_none() && pass.failures.of(Resource::Pod, &name).is_some();
            if !is_refused && self.of(id).all(|claim| !claim.meta.is_terminating()) {
                return holder.map_or(Identifier::Free(id.into()), Identifier::HeldBy);
            }
        }
        Identifier::Free(new_instance_id())
    }

    fn of(&self, id: &str) -> impl Iterator<Item = &'a Cached<Claim>> {
        self.by_id.get(id).into_iter().flatten().copied()
    }

    /// Creates the claims that a new pod lacks.
    pub fn create(&self, blueprint: &Blueprint, id: &str) -> Vec<Write> {
        let pass = self.set.pass;
        let pod = pod_name(pass.workload, id);
        let templates = blueprint.claims(pass.spec).iter();
        templates
            .map(|template| (template, template.claim_name(&pod)))
            .filter(|(_, name)| named(&self.set.world.claims, name).is_none())
            .map(|(template, name)| {
                let mut claim = from_template(template, &name);
                let mut labels = template.labels();
                labels.extend(pass.spec.selector.match_labels.clone());
                labels.insert(keys::INSTANCE_ID.into(), id.into());
                claim["metadata"]["labels"] = json!(labels);
                claim["metadata"]["annotations"][keys::MADE_BY] = pass.workload.name().into();
                claim["metadata"]["ownerReferences"] = json!([pass.workload.as_controller()]);
                Write::ensure(Resource::Claim, claim)
            })
            .collect()
    }

    /// Only along with their pod: a claim that lost its owner alone was set aside on purpose.
    pub fn adopt(&self, id: &str) -> Vec<Write> {
        let workload = self.set.pass.workload;
        let orphans = self.set.world.claims.iter().filter(|claim| {
            claim.instance_id == id && claim.meta.tie(&workload.uid) == Tie::Orphan
        });
        let owner = [workload.as_controller()];
        orphans.map(|claim| Write::adopt(Resource::Claim, &claim.meta, &owner)).collect()
    }

    /// Kubernetes keeps a deleted claim until its pod is gone.
    pub fn delete(&self, id: &str) -> impl Iterator<Item = Write> {
        let live = self.of(id).filter(|claim| !claim.meta.is_terminating());
        live.map(|claim| Write::delete(Resource::Claim, &claim.meta))
    }

    /// Without reuse, claims go with their pod however that went.
    pub fn upkeep(&self) -> impl Iterator<Item = Step> {
        let unwanted = self.spare.iter().filter(|_| !self.are_reused());
        unwanted.flat_map(|id| self.delete(id)).map(Step::from)
    }
}

/// Five characters that spell no word.
fn new_instance_id() -> String {
    const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    (0..5).filter_map(|_| fastrand::choice(ALPHABET)).map(|&letter| char::from(letter)).collect()
}
