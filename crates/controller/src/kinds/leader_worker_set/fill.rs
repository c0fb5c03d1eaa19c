//! The steps that start, complete and stop one group.

use std::time::Duration;

use serde_json::json;
use tidegate_api::{
    eviction,
    json::entry,
    leader_worker_set::{StartupPolicy, TerminationPolicy, keys},
    reason::Reason,
};

use super::{
    Set, budget, claims,
    group::Group,
    hashed,
    member::{Member, SAFE_TO_EVICT},
    owned,
    placement::{self, Domain},
    restart,
    slot::PodSlot,
    update, volcano,
};
use crate::model::{
    event::Event,
    group_name::GroupName,
    in_place::Gate,
    object::{Cached, Meta},
    pod::Phase,
    resource::Resource,
    step::{PendingCreate, Step, Write, annotating},
};

/// A pod that fails at once keeps its place this long, so that it is not replaced in a loop.
const SHORTEST_LIFE: Duration = Duration::from_secs(10);

/// The leader's slot, unless the revision was deleted.
fn slot<'a>(set: &'a Set, group: GroupName, revision: &'a str) -> Option<PodSlot<'a>> {
    let data = set.history.content(revision)?;
    Some(PodSlot { set: &set.pass.workload.key, data, revision, group, position: 0 })
}

pub fn start(set: &Set, id: u32, revision: &str) -> Option<Step> {
    create(set, &slot(set, set.name_of(id), revision)?, None, |pod| {
        if let Some(policy) = set.pass.spec.pod_termination_policy {
            pod["metadata"]["annotations"][keys::TERMINATION_POLICY] = json!(policy);
        }
    })
}

/// Stops the group as `podTerminationPolicy` says. `event` is told when the leader goes.
pub fn stop(set: &Set, group: &Group, event: Option<Event>) -> impl Iterator<Item = Step> {
    // A leader on a dead node never goes, so its workers wait only for its grace period.
    let needs_its_workers = group.leader().is_some_and(|leader| {
        set.pass.spec.pod_termination_policy.unwrap_or_default() == TerminationPolicy::Sequential
            && leader.state.phase != Phase::Finished
            && leader.meta.deleted.is_none_or(|end| !set.pass.clock.has_reached(end))
    });
    delete(
        group
            .pods()
            .chain(group.placeholder)
            .filter(move |pod| pod.position == 0 || !needs_its_workers),
        event,
    )
}

/// Stops every member at once, as for a restart.
pub fn stop_together(group: &Group, event: Option<Event>) -> impl Iterator<Item = Step> {
    delete(group.pods(), event)
}

fn delete<'a>(
    pods: impl Iterator<Item = &'a Cached<Member>>,
    event: Option<Event>,
) -> impl Iterator<Item = Step> {
    pods.filter(|pod| !pod.meta.is_terminating()).map(move |pod| Step {
        event: event.clone().filter(|_| pod.position == 0),
        ..Write::delete(Resource::Pod, &pod.meta).into()
    })
}

/// Leaves an exhausted group with only its placeholder, until that is told to recover.
pub fn keep_down(set: &Set, group: &Group, cause: &str) -> Vec<Step> {
    let mut steps = Vec::from_iter(stop_together(group, None));
    match group.placeholder {
        Some(pod) if budget::recovers(group) => steps.extend(delete([pod].into_iter(), None)),
        Some(pod) => steps.extend(owned::adopt(set, pod, None)),
        None if group.leader().is_some() => {}
        None => steps.extend(slot(set, set.name_of(group.id()), group.revision).map(|slot| {
            let mut pod = budget::placeholder(&slot, cause);
            pod["metadata"]["ownerReferences"] = json!([set.pass.workload.as_controller()]);
            Write::create(Resource::Pod, pod).into()
        })),
    }
    steps
}

/// The workers that a running group lacks, made from its leader's revision once they may start.
pub fn add_workers(set: &Set, group: &Group) -> impl Iterator<Item = Step> {
    let leader = group.leader().filter(|leader| {
        let has_started =
            group.members.len() > 1 || set.pass.status.whole_groups.contains(group.id());
        let awaits_leader =
            set.pass.spec.startup_policy == StartupPolicy::LeaderReady && !has_started;
        // A leader with the group's gate is not Ready before its workers are.
        let is_ready = match leader.group_gate {
            Some(_) => leader.state.are_containers_ready,
            None => leader.state.ready_since.is_some(),
        };
        !awaits_leader || is_ready
    });
    let domain = placement::domain(set, group);
    group.vacancies().map_while(move |position| {
        let leader = &leader?.meta;
        let node_label = match domain {
            Domain::Anywhere => None,
            Domain::Labelled { key, value } => Some((key, value)),
            Domain::Undecided | Domain::Nowhere(_) => return None,
        };
        create(
            set,
            &PodSlot { position, ..slot(set, group.name, group.revision)? },
            Some(leader),
            |pod| {
                pod["metadata"]["annotations"][keys::LEADER_UID] = json!(leader.uid);
                pod["metadata"]["annotations"][keys::LEADER_NAME] = json!(leader.name);
                if let Some((key, value)) = node_label {
                    *entry(pod, &["spec", "nodeSelector", key]) = value.into();
                }
            },
        )
    })
}

fn create(
    set: &Set,
    slot: &PodSlot,
    leader: Option<&Meta>,
    finish: impl FnOnce(&mut serde_json::Value),
) -> Option<Step> {
    let owners = owned::owners(set, slot.position)?;
    let mut pod = slot.pod();
    pod["metadata"]["ownerReferences"] = json!(owners);
    let mark = &mut pod["metadata"]["annotations"];
    if set.pass.options.safe_to_evict && mark.get(SAFE_TO_EVICT).is_none() {
        mark[SAFE_TO_EVICT] = "true".into();
    }
    if !slot.is_hashed() && set.is_in_a_drain(slot.group.id()) {
        mark[eviction::SUCCESSOR] = "true".into();
    }
    if set.pass.options.gang_scheduler.is_some() {
        volcano::enrol(set, slot, leader, &mut pod);
    }
    if update::policy(set.pass.extensions, slot.data).tries() {
        Gate::InPlaceUpdate.add_to(&mut pod);
    }
    finish(&mut pod);
    Some(Step {
        before: claims::missing(set, slot),
        pending_create: Some(PendingCreate {
            revision: slot.revision.into(),
            index: Some(slot.group.id()),
        }),
        ..Write::create(Resource::Pod, pod).into()
    })
}

/// Looks after the pods that a running group has, and the objects that go with its leader.
pub fn tend(set: &Set, group: &Group) -> Vec<Step> {
    let (options, slot) = (set.pass.options, slot(set, group.name, group.revision));
    let mut steps = update::tend(set, group);
    steps.extend(hashed::set_gate(set, group));
    if let Some((slot, leader)) = slot.zip(group.leader()) {
        if !slot.data.shares_subdomain() {
            steps.extend(owned::keep_group_service(set, &slot, leader));
        }
        if options.gang_scheduler.is_some() && !set.objects.lacks_volcano {
            steps.extend(volcano::keep_pod_group(set, &slot, leader));
        }
    }
    for pod in group.pods().filter(|pod| !pod.meta.is_terminating()) {
        let replace = |why| {
            let event =
                Event::normal(Reason::RecreatePod, format!("replacing {}, {why}", pod.meta.name));
            Step::from(Write::delete(Resource::Pod, &pod.meta)).reporting(event)
        };
        if pod.state.phase == Phase::Finished
            && set.pass.clock.has_passed(SHORTEST_LIFE, pod.meta.created)
        {
            steps.push(replace("which has stopped"));
        } else if claims::hold_up(set, pod) {
            steps.push(replace("whose claim is being deleted"));
        } else if let Some(adoption) = owned::adopt(set, pod, group.leader().map(|l| &l.meta)) {
            steps.push(adoption);
        } else if let Some(note) = restart::forgive(set, group, pod) {
            steps.push(note);
        } else if options.safe_to_evict && !pod.has_eviction_mark {
            let mark = annotating(json!({ SAFE_TO_EVICT: "true" }));
            steps.push(Write::patch(Resource::Pod, &pod.meta, mark).into());
        }
        // Its claim may have been terminating when the pod was made, and be gone by now.
        if let Some(slot) = slot.filter(|_| pod.state.no_room_since.is_some()) {
            let claims = claims::missing(set, &PodSlot { position: pod.position, ..slot });
            steps.extend(claims.into_iter().map(Step::from));
        }
    }
    steps
}
