//! Releasing a set's pods from upstream's two layers of StatefulSets.
//!
//! The pods get their new owners first, and only then do the StatefulSets go, orphaning what else
//! they own. So the garbage collector never finds a pod or a claim whose owner is gone, and each
//! pass can tell from what is left how far the last one got.
//!
//! The leaders of hash groups are in a Deployment. Its ReplicaSet would replace a leader that is
//! taken from it, so those two go first.

use kube::{api::Patch, core::DynamicObject};
use serde_json::json;
use tidegate_api::{
    kinds, leader_worker_set::keys, reason::Reason, status::Verdict, takeover::Obstacle,
};

use super::{
    FullStatus, Objects, Set, budget,
    group::Group,
    hashed, kueue,
    member::{Member, Unfinished},
    owned,
};
use crate::model::{
    event::Event,
    object::{Cached, Meta, Record, controller, label},
    pass::Decision,
    resource::Resource,
    rollout::overrule,
    step::{Step, Verb, Write},
};

pub struct StatefulSet {
    is_upstreams: bool,
}

impl Record for StatefulSet {
    fn read(object: &DynamicObject) -> Option<Self> {
        let owner = controller(object.metadata.owner_references.as_deref().unwrap_or_default());
        let set = Resource::Workload(&kinds::LEADER_WORKER_SET);
        let is_a_layer = owner.is_some_and(|owner| set.is(owner) || Resource::Pod.is(owner));
        let is_placeholder =
            object.data["spec"]["selector"]["matchLabels"][kueue::PLACEHOLDER].is_string();
        Some(Self { is_upstreams: is_a_layer && !is_placeholder })
    }
}

/// A Deployment or a ReplicaSet that selects a set's leaders.
pub struct LeaderRunner;

impl Record for LeaderRunner {
    fn read(object: &DynamicObject) -> Option<Self> {
        let (metadata, selected) =
            (&object.metadata, &object.data["spec"]["selector"]["matchLabels"]);
        let (set, name) = (label(metadata, keys::NAME)?, metadata.name.as_deref()?);
        let is_named_for_it =
            name == set || name.rsplit_once('-').is_some_and(|(own, _)| own == set);
        (is_named_for_it && selected[keys::NAME] == set && selected[keys::WORKER_INDEX] == "0")
            .then_some(Self)
    }
}

/// `None` once nothing of upstream's is left. Until then no pod is made or deleted.
pub fn decide(set: &Set, groups: &[Group]) -> Option<Decision<FullStatus>> {
    let layers =
        Vec::from_iter(set.objects.stateful_sets.iter().filter(|layer| layer.is_upstreams));
    let held = Vec::from_iter(groups.iter().flat_map(Group::pods).filter(|pod| is_held(pod)));
    let Objects { deployments, replica_sets, .. } = set.objects;
    if layers.is_empty() && held.is_empty() && deployments.is_empty() && replica_sets.is_empty() {
        return None;
    }
    let kind = set.pass.workload.kind;
    if !set.pass.options.takeover.contains(&kind) {
        return Some(Decision::left_to_upstream(set.pass.status, &Obstacle::NotAsked(kind)));
    }
    let mut steps = Vec::from_iter(record_topology(set));
    steps.extend(owned::keep_companion(set, groups));
    if !deployments.is_empty() {
        steps.extend(
            deployments.iter().filter_map(|it| delete_alone(Resource::Deployment, &it.meta)),
        );
    } else if !replica_sets.is_empty() {
        steps.extend(
            replica_sets.iter().filter_map(|it| delete_alone(Resource::ReplicaSet, &it.meta)),
        );
    } else if !held.is_empty() {
        steps.extend(held.iter().filter_map(|pod| owned::adopt(set, pod, None)));
    } else if steps.is_empty() {
        steps.extend(layers.iter().filter_map(|it| delete_alone(Resource::StatefulSet, &it.meta)));
    }
    steps.extend(groups.iter().filter_map(|group| hashed::set_gate(set, group)));
    steps.extend(kueue::keep_stateful_set(set, groups));
    let mut status = set.pass.status.clone();
    if status.memory.restart_counts.is_empty() {
        status.memory.restart_counts = budget::upstreams_counts(set);
    }
    let message = "releasing the pods from upstream's StatefulSets and Deployment".into();
    overrule(&mut status.public.rollout, Verdict::Progressing, Reason::TakingOver, message);
    Some(Decision { status, steps, events: Vec::new(), capacity: None, guarded: None })
}

fn delete_alone(resource: Resource, meta: &Meta) -> Option<Step> {
    let message = format!("deleted {} {}, and kept its pods", resource.api().kind, meta.name);
    let step = Step::from(Write::delete_alone(resource, meta));
    (!meta.is_terminating()).then(|| step.reporting(Event::normal(Reason::TakingOver, message)))
}

/// No one else would remove the finalizer with which upstream keeps an exhausted group's pods.
/// The status has the group as exhausted before this step is taken.
pub fn remove_finalizers(set: &Set) -> impl Iterator<Item = Step> {
    let pods = set.objects.pods.iter().filter(|pod| pod.unfinished == Some(Unfinished::Exhausted));
    pods.map(|pod| {
        let metadata = json!({ "uid": pod.meta.uid, "$deleteFromPrimitiveList/finalizers": [keys::BUDGET_FINALIZER] });
        let verb = Verb::Patch(Patch::Strategic(json!({ "metadata": metadata })));
        Write { resource: Resource::Pod, name: pod.meta.name.clone(), verb }.into()
    })
}

fn is_held(pod: &Cached<Member>) -> bool {
    !pod.meta.is_terminating()
        && pod
            .meta
            .controller()
            .is_some_and(|owner| Resource::StatefulSet.is(owner) || Resource::ReplicaSet.is(owner))
}

/// Upstream's revisions leave exclusive placement out, and would so differ from the spec.
fn record_topology(set: &Set) -> impl Iterator<Item = Step> {
    let topology = &set.history.target().content.topology;
    let lacking = set.objects.revisions.iter().filter(|revision| {
        !topology.is_empty()
            && revision.content.is_upstreams
            && revision.content.topology.is_empty()
    });
    lacking.map(move |revision| {
        let patch = json!({ "metadata": { "annotations": topology } });
        Write::patch(Resource::Revision, &revision.meta, patch).into()
    })
}
