//! The restart policy: when a whole group is recreated.

use serde_json::json;
use tidegate_api::{
    leader_worker_set::{IndexSet, RestartPolicy, keys},
    reason::Reason,
};

use super::{
    Set,
    group::{Blame, Fault, Group, Standing},
    member::{Member, Unfinished},
    slot::pod_name,
};
use crate::model::{
    event::{Event, plain},
    object::Cached,
    pod::Phase,
    resource::Resource,
    step::{Step, Write, annotating},
};

fn policy(set: &Set, group: &Group) -> RestartPolicy {
    let data = set.history.content(group.revision).unwrap_or(&set.history.target().content);
    match data.template.restart_policy {
        RestartPolicy::None => RestartPolicy::None,
        _ if set.pass.workload.annotations.contains_key(keys::RECREATE_AFTER_START) => {
            RestartPolicy::RecreateGroupAfterStart
        }
        policy => policy,
    }
}

pub fn fault(set: &Set, group: &Group) -> Option<Fault> {
    let leader = group.leader()?;
    if let Some(fault) = group.pods().find_map(left_unfinished) {
        return Some(fault);
    }
    // Under any policy, workers go with the leader pod that they were made for.
    if leader.state.phase == Phase::Finished {
        return failure(leader);
    }
    let is_stray = |pod: &&Cached<Member>| {
        // A restore gives the leader a new UID, which a worker learns as it is adopted.
        let is_restored = pod.is_ownerless()
            && (pod.revision == leader.revision || leader.in_place_state.is_updating());
        pod.leader_uid.as_ref().is_some_and(|uid| *uid != leader.meta.uid) && !is_restored
    };
    if let Some(stray) = group.pods().find(is_stray) {
        return Some(loss(&stray.meta.name, "is left from an earlier leader"));
    }
    let was_whole = set.pass.status.whole_groups.contains(group.id());
    let is_watched = match policy(set, group) {
        RestartPolicy::RecreateGroupOnPodRestart => true,
        RestartPolicy::RecreateGroupAfterStart => {
            !is_starting(group) && (was_whole || group.is_complete())
        }
        RestartPolicy::None => false,
    };
    let deleted = || {
        let terminating =
            group.pods().find(|pod| pod.meta.is_terminating()).map(|pod| pod.position);
        let position = terminating.or_else(|| group.vacancies().next().filter(|_| was_whole))?;
        Some(loss(&pod_name(set.pass.workload.name(), group.name, position), "was deleted"))
    };
    // The containers of a deleted pod exit too, which is no failure.
    let live = group.pods().filter(|pod| !pod.meta.is_terminating());
    let is_forgiven = forgives_restarts(set, group);
    let mut suspects = live.filter(|pod| !is_forgiven || pod.state.phase == Phase::Finished);
    // An eviction is no failure either, although the pod's peers may exit when they lose it.
    let evicted = set.is_in_a_drain(group.id()).then(deleted).flatten();
    let evicted = evicted.map(|fault| Fault { blame: Blame::Eviction, ..fault });
    evicted.or_else(|| suspects.find_map(failure)).or_else(deleted).filter(|_| is_watched)
}

/// Under `RecreateGroupAfterStart`, until the status has the group as whole.
fn forgives_restarts(set: &Set, group: &Group) -> bool {
    policy(set, group) == RestartPolicy::RecreateGroupAfterStart
        && (is_starting(group) || !set.pass.status.whole_groups.contains(group.id()))
}

/// A pod's count of restarts never falls, so those that are forgiven are noted on it.
pub fn forgive(set: &Set, group: &Group, pod: &Cached<Member>) -> Option<Step> {
    (pod.has_restarted() && forgives_restarts(set, group)).then(|| {
        let note = json!({ keys::FORGIVEN_RESTARTS: pod.state.restarts.to_string() });
        let unschedulable = group.pods().find(|other| other.state.no_room_since.is_some());
        let event = unschedulable.map(|other| {
            let (group, restarted, waiting) = (group.name, &pod.meta.name, &other.meta.name);
            let message = format!("group {group} is not recreated although {restarted} restarted, as {waiting} cannot be scheduled");
            Event::warning(Reason::GroupUnschedulable, message)
        });
        Step { event, ..Write::patch(Resource::Pod, &pod.meta, annotating(note)).into() }
    })
}

/// Whether the pod's own containers have failed, whatever the policy makes of that.
pub fn has_crashed(pod: &Cached<Member>) -> bool {
    let is_down = pod.state.is_crashing() && !pod.in_place_state.is_updating();
    pod.has_timed_out || !pod.meta.is_terminating() && (is_down || pod.has_restarted())
}

fn is_starting(group: &Group) -> bool {
    group.pods().any(|pod| pod.state.phase == Phase::Pending)
}

fn failure(pod: &Cached<Member>) -> Option<Fault> {
    let cause = match (&pod.state.trouble, &pod.state.last_exit) {
        (Some(trouble), _) if pod.state.phase == Phase::Finished => trouble.text.clone(),
        _ if !pod.has_restarted() => return None,
        (_, Some(exit)) => exit.clone(),
        (_, None) => format!("a container of {} restarted", pod.meta.name),
    };
    Some(Fault { cause: plain(&cause), blame: Blame::Group })
}

fn left_unfinished(pod: &Cached<Member>) -> Option<Fault> {
    let how = match pod.unfinished? {
        Unfinished::Unlabelled => {
            "was made while upstream's webhook was away, so it lacks its labels and variables"
        }
        Unfinished::Gated => "has a scheduling gate that only upstream would lift",
        Unfinished::AwaitsRecreation => "had failed, and was waiting for upstream to recreate it",
        Unfinished::Exhausted => return None,
    };
    Some(Fault { cause: format!("{} {how}", pod.meta.name), blame: Blame::Takeover })
}

fn loss(pod: &str, how: &str) -> Fault {
    Fault { cause: format!("{pod} {how}"), blame: Blame::Outside }
}

/// The groups in which a missing pod means a lost one, even if no one saw it go.
pub fn whole_groups(set: &Set, groups: &[Group]) -> IndexSet {
    let is_whole = |group: &&Group| {
        let awaits_start = forgives_restarts(set, group)
            && (is_starting(group) || group.pods().any(|pod| pod.has_restarted()));
        matches!(group.standing, Standing::Running | Standing::Faulty(_))
            && (set.pass.status.whole_groups.contains(group.id())
                || group.is_complete() && !awaits_start)
    };
    groups.iter().filter(is_whole).map(|group| group.id()).collect()
}
