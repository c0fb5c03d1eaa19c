//! A member's volume claims. They outlive its pod, and go only as the retention policy says.

use kube::core::DynamicObject;
use serde_json::json;
use tidegate_api::leader_worker_set::{Retention, RetentionPolicy, keys};

use super::{Set, render::Seat};
use crate::{
    cache::{Record, Tie, label, named},
    cluster::Resource,
    pod::from_template,
    step::{Step, Write},
};

pub struct Claim {
    group: u32,
}

impl Record for Claim {
    fn read(claim: &DynamicObject) -> Option<Self> {
        let metadata = &claim.metadata;
        let group = match label(metadata, keys::WORKER_INDEX) {
            Some("0") => metadata.name.as_deref()?.rsplit('-').next()?,
            _ => label(metadata, keys::GROUP_INDEX)?,
        };
        Some(Self { group: group.parse().ok()? })
    }
}

fn policy(set: &Set) -> RetentionPolicy {
    set.pass
        .spec
        .leader_worker_template
        .persistent_volume_claim_retention_policy
        .unwrap_or_default()
}

/// The claims that this seat lacks. As in a StatefulSet, one that the user made beforehand is used.
pub fn missing(set: &Set, seat: &Seat) -> Vec<Write> {
    let templates = seat.blueprint.template.volume_claim_templates.iter();
    templates
        .map(|template| (template, template.claim_name(&seat.name())))
        .filter(|(_, name)| named(&set.world.claims, name).is_none())
        .map(|(template, name)| {
            let mut claim = from_template(template, &name);
            let metadata = &mut claim["metadata"];
            if policy(set).when_deleted == Retention::Delete {
                metadata["ownerReferences"] = json!([set.pass.workload.as_controller()]);
            }
            let labels = &mut metadata["labels"];
            labels[keys::NAME] = seat.set.name.as_str().into();
            if seat.is_leader() {
                labels[keys::WORKER_INDEX] = "0".into();
            } else {
                labels[keys::GROUP_INDEX] = seat.group.to_string().into();
                labels[keys::GROUP_KEY] = seat.group_key().into();
            }
            Write::ensure(Resource::Claim, claim)
        })
        .collect()
}

/// Brings the existing claims into line with the retention policy.
pub fn retain(set: &Set, is_in_use: impl Fn(u32) -> bool) -> impl Iterator<Item = Step> {
    let (workload, policy) = (set.pass.workload, policy(set));
    let claims = set.world.claims.iter().filter(|claim| !claim.meta.is_terminating());
    claims.filter_map(move |claim| {
        let is_scaled_away = claim.group >= set.pass.spec.replicas.get() && !is_in_use(claim.group);
        let write = match (claim.meta.tie(&workload.uid), policy.when_deleted) {
            (Tie::Foreign, _) => return None,
            _ if is_scaled_away && policy.when_scaled == Retention::Delete => {
                Write::delete(Resource::Claim, &claim.meta)
            }
            (Tie::Orphan, Retention::Delete) => {
                Write::adopt(Resource::Claim, &claim.meta, &[workload.as_controller()])
            }
            (Tie::Owned, Retention::Retain) => {
                Write::release(Resource::Claim, &claim.meta, &workload.uid)
            }
            _ => return None,
        };
        Some(write.into())
    })
}
