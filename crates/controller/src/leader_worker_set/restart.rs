//! The restart policy, and the backoff of groups that keep failing.

use std::{collections::BTreeMap, time::Duration};

use tidegate_api::{
    Count,
    leader_worker_set::{GroupRestart, IndexSet, RestartPolicy, keys},
};

use super::{
    Set,
    group::{Group, Standing},
    member::Member,
    render::pod_name,
};
use crate::{
    cache::Cached,
    clock::Backoff,
    event::plain,
    pod::{Phase, Trouble},
};

const BACKOFF: Backoff =
    Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(300) };
const FORGIVEN_AFTER: Duration = Duration::from_secs(600);

/// Why a group must be recreated.
pub struct Fault {
    pub cause: String,
    blame: Blame,
}

#[derive(PartialEq, Eq)]
enum Blame {
    /// A container or a pod failed, and may do so again.
    Group,
    /// Someone deleted a pod.
    Outside,
}

fn policy(set: &Set, group: &Group) -> RestartPolicy {
    let blueprint = set.history.content(group.revision).unwrap_or(&set.history.target().content);
    match blueprint.template.restart_policy {
        RestartPolicy::None => RestartPolicy::None,
        _ if set.pass.workload.annotations.contains_key(keys::RECREATE_AFTER_START) => {
            RestartPolicy::RecreateGroupAfterStart
        }
        policy => policy,
    }
}

pub fn fault(set: &Set, group: &Group) -> Option<Fault> {
    let leader = group.leader()?;
    // Under any policy, workers go with the leader pod that they were made for.
    if leader.state.phase == Phase::Finished {
        return failure(leader);
    }
    let is_stray =
        |pod: &&Cached<Member>| pod.leader_uid.as_ref().is_some_and(|uid| *uid != leader.meta.uid);
    if let Some(stray) = group.pods().find(is_stray) {
        return Some(loss(&stray.meta.name, "is left from an earlier leader"));
    }
    let was_whole = set.pass.status.whole_groups.contains(group.index);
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
        Some(loss(&pod_name(set.pass.workload.name(), group.index, position), "was deleted"))
    };
    // The containers of a deleted pod exit too, which is no failure.
    let failed = group.pods().filter(|pod| !pod.meta.is_terminating()).find_map(failure);
    failed.or_else(deleted).filter(|_| is_watched)
}

fn is_starting(group: &Group) -> bool {
    group.pods().any(|pod| pod.state.phase == Phase::Pending)
}

fn failure(pod: &Cached<Member>) -> Option<Fault> {
    let cause = match (&pod.state.trouble, &pod.state.last_exit) {
        (Some(trouble), _) if pod.state.phase == Phase::Finished => trouble.text.clone(),
        _ if pod.site.is_updating() || pod.state.restarts <= pod.updated.restarts => return None,
        (_, Some(exit)) => exit.clone(),
        (_, None) => format!("a container of {} restarted", pod.meta.name),
    };
    Some(Fault { cause: plain(&cause), blame: Blame::Group })
}

fn loss(pod: &str, how: &str) -> Fault {
    Fault { cause: format!("{pod} {how}"), blame: Blame::Outside }
}

/// The groups in which a missing pod means a lost one, even if no one saw it go.
pub fn whole_groups(set: &Set, groups: &[Group]) -> IndexSet {
    let is_whole = |group: &&Group| {
        let awaits_start =
            policy(set, group) == RestartPolicy::RecreateGroupAfterStart && is_starting(group);
        matches!(group.standing, Standing::Running | Standing::Faulty(_))
            && (set.pass.status.whole_groups.contains(group.index)
                || group.is_complete() && !awaits_start)
    };
    groups.iter().filter(is_whole).map(|group| group.index).collect()
}

/// What the status holds of this group's earlier failures.
pub fn record<'a>(set: &Set<'a>, group: &Group) -> Option<&'a GroupRestart> {
    let mut restarts = set.pass.status.group_restarts.iter();
    restarts
        .find(|restart| restart.group.get() == group.index && restart.revision == group.revision)
}

/// The failures to remember, given the groups that the plan keeps and the indices that it fills.
pub fn records(set: &Set, kept: &[&Group], filled: &IndexSet) -> Vec<GroupRestart> {
    let clock = set.pass.clock;
    let earlier = set.pass.status.group_restarts.iter();
    let refilled = earlier.filter(|restart| filled.contains(restart.group.get()));
    let mut records: BTreeMap<_, _> =
        refilled.map(|restart| (restart.group, restart.clone())).collect();
    for group in kept {
        let earlier = record(set, group);
        let is_forgiven =
            || group.ready_since().is_some_and(|since| clock.has_passed(FORGIVEN_AFTER, since));
        let never_ready = group.pods().any(|pod| pod.has_timed_out);
        let cause = match &group.standing {
            _ if never_ready => Some("Kueue evicted it, as it did not turn ready in time"),
            Standing::Faulty(Fault { cause, blame: Blame::Group }) => Some(cause.as_str()),
            _ => None,
        };
        let record = match (cause, group.leader()) {
            (Some(cause), Some(leader))
                if earlier.is_none_or(|earlier| earlier.leader_uid != leader.meta.uid) =>
            {
                let failures = earlier.map_or(1, |earlier| earlier.failures.get() + 1);
                Some(GroupRestart {
                    group: Count::new(group.index),
                    revision: group.revision.into(),
                    failures: Count::new(failures),
                    leader_uid: leader.meta.uid.clone(),
                    cause: cause.into(),
                    never_ready,
                    retry_time: clock.time_in(BACKOFF.after(failures)),
                })
            }
            _ => earlier.filter(|_| !is_forgiven()).cloned(),
        };
        records.extend(record.map(|record| (record.group, record)));
    }
    records.into_values().collect()
}

pub fn backing_off(restart: &GroupRestart) -> Trouble {
    let GroupRestart { cause, failures, retry_time, .. } = restart;
    let text = format!("{cause}; after failure {failures} it is recreated at {}", retry_time.0);
    Trouble::new("RestartBackOff", text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backoff_doubles_from_a_second_to_five_minutes() {
        let waits = [1, 2, 3, 9, 10, u32::MAX].map(|failures| BACKOFF.after(failures).as_secs());
        assert_eq!(waits, [1, 2, 4, 256, 300, 300]);
    }
}
