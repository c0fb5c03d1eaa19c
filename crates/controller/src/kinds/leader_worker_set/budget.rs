//! `maxGroupRestarts` and `restartBackoff`: counting how often a group was recreated.
//!
//! A group that fails once too often is exhausted. Its pods are deleted, and a placeholder takes
//! its leader's name: a pod that never runs, and that the user annotates to have the group back.
//! Upstream keeps the pods by a finalizer, which would hang the deletion of a namespace.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::{Value, json};
use tidegate_api::{
    Count,
    leader_worker_set::{IndexSet, keys},
    memory::RestartCount,
    reason::Reason,
};

use super::{
    Set,
    group::{Blame, Group, Standing},
    member::Unfinished,
    slot::PodSlot,
};
use crate::model::{
    clock::{Backoff, after, seconds},
    event::Event,
    group_name::GroupName,
    pod::Trouble,
};

const EXHAUSTED_UNDER_UPSTREAM: &str = "it failed under the upstream operator";

fn stored<'a>(set: &Set<'a>) -> impl Iterator<Item = &'a RestartCount> + use<'a> {
    set.pass.status.memory.restart_counts.iter()
}

pub fn exhausted<'a>(set: &Set<'a>) -> impl Iterator<Item = &'a RestartCount> + use<'a> {
    stored(set).filter(|count| count.exhausted)
}

/// The group's last failure, if that exhausted it. After a restore, only its placeholder tells.
pub fn exhaustion<'a>(set: &Set<'a>, group: &Group<'a>) -> Option<&'a str> {
    let recorded = exhausted(set).find(|count| count.group.get() == group.id());
    let placeholder = group.placeholder.filter(|pod| !pod.meta.is_terminating());
    let upstreams = group.leader().filter(|pod| pod.unfinished == Some(Unfinished::Exhausted));
    (recorded.map(|count| count.cause.as_str()))
        .or_else(|| Some(&placeholder?.placeholder.as_ref()?.cause))
        .or(upstreams.map(|_| EXHAUSTED_UNDER_UPSTREAM))
}

pub fn recovers(group: &Group) -> bool {
    group
        .placeholder
        .and_then(|pod| pod.placeholder.as_ref())
        .is_some_and(|it| it.is_told_to_recover)
}

/// The groups that `restartBackoff` keeps from being created, each with its revision.
pub fn waiting<'a>(set: &Set<'a>) -> impl Iterator<Item = (u32, &'a str, Trouble)> {
    let is_set = set.pass.spec.leader_worker_template.restart_backoff.is_some();
    stored(set).filter(move |_| is_set).filter_map(|count| {
        let Time(retry) =
            count.retry_time.as_ref().filter(|at| !set.pass.clock.has_reached(at.0))?;
        let text = format!("{}; under restartBackoff it is recreated at {retry}", count.cause);
        Some((
            count.group.get(),
            count.revision.as_str(),
            Trouble::new(Reason::RestartBackOff, text),
        ))
    })
}

/// The counts to remember, given the groups that the plan keeps and the ids that it fills.
pub fn counts(
    set: &Set,
    earlier: Vec<RestartCount>,
    kept: &[&Group],
    filled: &IndexSet,
) -> (Vec<RestartCount>, Vec<Event>) {
    let mut earlier =
        BTreeMap::from_iter(earlier.into_iter().map(|count| (count.group.get(), count)));
    let (mut counts, mut events) = (Vec::new(), Vec::new());
    for group in kept {
        let before = earlier.remove(&group.id()).filter(|count| count.revision == group.revision);
        let Some(now) = next_count(set, group, before.as_ref()) else { continue };
        if before.as_ref() != Some(&now) {
            events.extend(news(set, group, &now));
        }
        counts.push(now);
    }
    // An index keeps its count while it waits to be filled, as when groups are placed one at a time.
    let is_vacant = |count: &RestartCount| {
        !set.is_hashed() && !count.exhausted && count.group < set.pass.spec.replicas
    };
    counts.extend(
        earlier.into_values().filter(|it| filled.contains(it.group.get()) || is_vacant(it)),
    );
    counts.sort_by_key(|count| count.group);
    (counts, events)
}

fn next_count(set: &Set, group: &Group, before: Option<&RestartCount>) -> Option<RestartCount> {
    let template = &set.pass.spec.leader_worker_template;
    let mut now = before.cloned().unwrap_or_default();
    (now.group, now.revision) = (Count::new(group.id()), group.revision.into());
    match (&group.standing, group.leader()) {
        (Standing::Exhausted(_), _) if recovers(group) => return None,
        (Standing::Exhausted(cause), _) => (now.exhausted, now.cause) = (true, (*cause).into()),
        _ if template.max_group_restarts.is_none() && template.restart_backoff.is_none() => {
            return None;
        }
        (Standing::Faulty(fault), Some(leader))
            if matches!(fault.blame, Blame::Group | Blame::Outside)
                && now.leader_uid != leader.meta.uid =>
        {
            (now.leader_uid, now.cause) = (leader.meta.uid.clone(), fault.cause.clone());
            now.exhausted = template.max_group_restarts.is_some_and(|most| now.count >= most);
            if !now.exhausted {
                now.count = Count::new(now.count.get() + 1);
            }
            now.retry_time = template.restart_backoff.filter(|_| !now.exhausted).map(|own| {
                let waits =
                    Backoff { first: seconds(own.base_seconds), longest: seconds(own.cap_seconds) };
                Time(after(leader.meta.created, waits.after(now.count.get())))
            });
        }
        _ => return before.cloned(),
    }
    Some(now)
}

fn news(set: &Set, group: &Group, count: &RestartCount) -> Option<Event> {
    if count.exhausted {
        let Trouble { reason, text } = explain(set, group, &count.cause);
        return Some(Event::warning(reason, format!("group {}: {text}", group.name)));
    }
    let Time(retry) = count.retry_time.as_ref().filter(|at| !set.pass.clock.has_reached(at.0))?;
    let message = format!("group {} is recreated at {retry}", group.name);
    Some(Event::normal(Reason::GroupRestartBackoff, message))
}

pub fn explain(set: &Set, group: &Group, cause: &str) -> Trouble {
    // A placeholder is named by the id alone, as no pod may be left to tell the whole key.
    let pod = format!("{}-{}", set.pass.workload.name(), set.name_of(group.id()));
    let text = format!(
        "it has used up maxGroupRestarts, and stays down: {cause}; to have it back, run `kubectl \
         annotate pod {pod} {}=true`",
        keys::RECOVER
    );
    Trouble::new(Reason::ReplicaRestartBudgetExceeded, text)
}

/// Made from the leader that the group would have. It keeps what a security policy may look at, and
/// nothing that takes quota, or that Kueue or Volcano would act on.
pub fn placeholder(slot: &PodSlot, cause: &str) -> Value {
    let mut leader = slot.pod();
    if let Some(labels) = leader["metadata"]["labels"].as_object_mut() {
        labels.retain(|key, _| !key.starts_with("kueue.x-k8s.io/"));
    }
    let (metadata, spec) = (&leader["metadata"], &leader["spec"]);
    let mut annotations = json!({ keys::BUDGET_EXHAUSTED: "true", keys::EXHAUSTED_BY: cause });
    let is_ours = |key: &str| key.starts_with("leaderworkerset.") || key.contains("tidegate.dev/");
    for (key, value) in
        metadata["annotations"].as_object().into_iter().flatten().filter(|(key, _)| is_ours(key))
    {
        annotations[key] = value.clone();
    }
    let (first, nothing) = (&spec["containers"][0], json!({ "cpu": "0", "memory": "0" }));
    json!({
        "metadata": { "name": slot.name(), "labels": metadata["labels"], "annotations": annotations },
        "spec": {
            "schedulingGates": [{ "name": keys::EXHAUSTED_BY }],
            "securityContext": spec["securityContext"],
            "serviceAccountName": spec["serviceAccountName"],
            "containers": [{
                "name": first["name"],
                "image": first["image"],
                "securityContext": first["securityContext"],
                "resources": { "requests": nothing, "limits": nothing },
            }],
        },
    })
}

/// Upstream keeps its counts in an annotation of the set, by `<revision>/<group-index>`.
pub fn upstreams_counts(set: &Set) -> Vec<RestartCount> {
    let noted = set.pass.workload.annotations.get(keys::RESTART_COUNTS);
    let noted: BTreeMap<String, Count> =
        noted.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let read = |(key, count): (String, Count)| {
        let (revision, group) = key.split_once('/')?;
        let group = group.parse::<GroupName>().ok()?;
        set.objects.pods.iter().find(|pod| pod.group == group && pod.revision == revision)?;
        let mut own = RestartCount::default();
        (own.group, own.revision, own.count) = (Count::new(group.id()), revision.into(), count);
        Some(own)
    };
    noted.into_iter().filter_map(read).collect()
}
