//! The writes that give each child its size. Nothing that pods are made from is ever edited.

use std::{sync::Arc, time::Duration};

use serde_json::json;
use tidegate_api::{
    Count, disaggregated_set::keys, eviction::LENT_SURGE, json::entry, reason::Reason,
    united_deployment::ChildKind,
};
use tidegate_planner::roles::Goal;

use super::{
    CHILDREN, Objects, Pass,
    child::{Child, Children},
    slices::Slot,
};
use crate::{
    children::controls,
    model::{
        event::Event,
        object::{Cached, Ownership, named},
        resource::Resource,
        step::{Step, Write},
    },
};

const RESTORED_WITHIN: Duration = Duration::from_secs(600);

pub fn write_slice(pass: &Pass, goal: &Goal, slots: &[Slot]) -> Vec<Step> {
    let revisions = slots.chunk_by(|a, b| a.name.revision == b.name.revision);
    let steps = revisions.flat_map(|slots| {
        let is_over = slots.iter().all(|slot| slot.seen.revision != goal.target && is_empty(slot));
        slots.iter().filter_map(move |slot| match slot.child {
            None => create(pass, goal, slot),
            Some(child) if child.meta.is_terminating() => None,
            Some(child) if child.meta.ownership(&pass.workload.uid) == Ownership::Orphan => {
                Some(Write::adopt(CHILDREN, &child.meta, &[pass.workload.as_controller()]).into())
            }
            Some(child) if is_over => Some(delete(child, "its revision has no groups left")),
            Some(child) => update(goal, slot, child),
        })
    });
    steps.collect()
}

/// The children of slices beyond `spec.slices` go at once.
pub fn remove_slices(pass: &Pass, children: &Children) -> Vec<Step> {
    let beyond = children.iter().filter(|(name, child)| {
        name.slice >= pass.spec.slices.get()
            && child.meta.ownership(&pass.workload.uid) == Ownership::Owned
            && !child.meta.is_terminating()
    });
    beyond.map(|(_, child)| delete(child, "its slice was removed")).collect()
}

/// A restore may bring a pod back after its child was deleted. Nothing else would ever remove it.
pub fn remove_stray_pods(pass: &Pass, objects: &Objects) -> Vec<Step> {
    let strays = objects.pods.iter().filter(|pod| {
        pod.meta.owners.is_empty()
            && !pod.meta.is_terminating()
            && named(&objects.children, &pod.child).is_none()
            && pass.clock.has_passed(RESTORED_WITHIN, pod.meta.created)
    });
    let delete = |pod: &Arc<Cached<_>>| {
        let message =
            format!("deleted pod {} (it has no owner, and its child is gone)", pod.meta.name);
        Step::from(Write::delete(Resource::Pod, &pod.meta))
            .reporting(Event::normal(Reason::SuccessfulDelete, message))
    };
    strays.map(delete).collect()
}

/// Whether it has no groups and is to have none, and its child has no claims left to delete.
fn is_empty(slot: &Slot) -> bool {
    (slot.size, slot.seen.size, slot.groups.len()) == (0, 0, 0)
        && slot.child.is_none_or(|child| child.is_observed && !child.has_claims_to_delete)
}

fn wanted_replicas(goal: &Goal, slot: &Slot) -> Count {
    goal.roles.get(slot.seen.role).map_or(slot.role.spec.replicas, |role| Count::new(role.replicas))
}

/// Other programs look for the target's children by name, so those exist even with no groups.
fn create(pass: &Pass, goal: &Goal, slot: &Slot) -> Option<Step> {
    (slot.size > 0 || slot.seen.revision == goal.target).then(|| {
        let placement = pass.spec.placement_policy.as_ref();
        let mut child = slot.role.child(slot.name, Count::new(slot.size), placement);
        *entry(&mut child, &["metadata", "annotations", keys::INITIAL_REPLICAS]) =
            wanted_replicas(goal, slot).to_string().into();
        child["metadata"]["ownerReferences"] = json!([pass.workload.as_controller()]);
        Step { event: scaled(slot), ..Write::create(CHILDREN, child).into() }
    })
}

fn update(goal: &Goal, slot: &Slot, child: &Cached<Child>) -> Option<Step> {
    let mut patch = json!({});
    if slot.size != slot.seen.size {
        patch["spec"]["replicas"] = slot.size.into();
        // Upstream's children have their role's budgets, which admission may refuse at this size.
        let budgets = json!({ "rolloutStrategy": child.spec.rollout_strategy });
        if controls::has_no_budget(ChildKind::LeaderWorkerSet, &budgets, slot.size) {
            controls::set_max_unavailable(ChildKind::LeaderWorkerSet, &mut patch["spec"], 1);
        }
    }
    if child.lent_surge() != slot.lent_surge {
        patch["metadata"]["annotations"][LENT_SURGE] =
            json!(slot.lent_surge.map(|it| it.to_string()));
    }
    if slot.seen.revision == goal.target {
        let (replicas, policy) =
            (wanted_replicas(goal, slot), slot.role.spec.group_replacement_policy);
        if child.initial_replicas() != Some(replicas) {
            patch["metadata"]["annotations"][keys::INITIAL_REPLICAS] = replicas.to_string().into();
        }
        if child.spec.group_replacement_policy.unwrap_or_default() != policy.unwrap_or_default() {
            patch["spec"]["groupReplacementPolicy"] = json!(policy);
        }
    }
    (patch != json!({}))
        .then(|| Step { event: scaled(slot), ..Write::patch(CHILDREN, &child.meta, patch).into() })
}

fn scaled(slot: &Slot) -> Option<Event> {
    let message = format!("scaled {} from {} to {}", slot.name, slot.seen.size, slot.size);
    (slot.size != slot.seen.size).then(|| match slot.size > slot.seen.size {
        true => Event::normal(Reason::ScalingUp, message),
        false => Event::normal(Reason::ScalingDown, message),
    })
}

/// Deletes in the foreground, as a rollback may soon create a child of the same name. If that came
/// before the garbage collector had seen this one go, this one's objects would block it for good.
fn delete(child: &Cached<Child>, why: &str) -> Step {
    let event = Event::normal(Reason::LWSDeleted, format!("deleted {}, as {why}", child.meta.name));
    Step::from(Write::delete_last(CHILDREN, &child.meta)).reporting(event)
}
