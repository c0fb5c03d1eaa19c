//! Upstream's conditions. Tools compare their reasons and messages.

use tidegate_api::{
    Count,
    reason::Reason,
    status::{Condition, DEADLINE_EXCEEDED},
};

use super::{
    Set,
    group::{Group, Standing},
};
use crate::model::{event::Event, scheduling::Unscheduled};

const AVAILABLE: &str = "Available";
const DEGRADED: &str = "Degraded";
const PROGRESSING: &str = "Progressing";
const UPDATE_IN_PROGRESS: &str = "UpdateInProgress";

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Updating,
    Available,
    /// Neither of those.
    Progressing,
}

/// With an event for each condition that is news. One is absent until it first holds, except for
/// `Degraded`.
pub fn conditions(set: &Set, groups: &[Group], is_overdue: bool) -> (Vec<Condition>, Vec<Event>) {
    let pass = set.pass;
    let old = |r#type: &str| pass.status.conditions.iter().find(|old| old.r#type == r#type);
    let was_updating = old(UPDATE_IN_PROGRESS).is_some_and(Condition::holds);
    let (mut conditions, mut events) = (pass.status.conditions.clone(), Vec::new());
    for mut new in wanted(set, groups, was_updating, is_overdue) {
        let (old, reason) = (old(&new.r#type), new.reason.parse().ok());
        let is_news = old.is_none_or(|old| (old.status, &old.reason) != (new.status, &new.reason));
        match reason {
            _ if new.r#type == DEGRADED => {}
            Some(reason) if is_news && new.holds() => {
                events.push(Event::normal(reason, &new.message))
            }
            Some(Reason::ProgressDeadlineExceeded) if is_news => {
                events.push(Event::warning(Reason::ProgressDeadlineExceeded, &new.message));
            }
            Some(Reason::ReplicaRestartBudgetExceeded) => {}
            _ if old.is_none() => continue,
            _ => {}
        }
        new.observed_generation = Some(pass.workload.generation);
        new.set_in(&mut conditions, &pass.clock.time());
    }
    (conditions, events)
}

fn wanted(set: &Set, groups: &[Group], was_updating: bool, is_overdue: bool) -> [Condition; 4] {
    let with = |r#type, holds, reason: Reason, message: &str| {
        Condition::new(r#type, holds, reason.as_str(), message)
    };
    let exceeded = |r#type, holds| {
        let message = "Automatic recovery is stopped for one or more replicas";
        with(r#type, holds, Reason::ReplicaRestartBudgetExceeded, message)
    };
    let is_exhausted = |group: &Group| matches!(group.standing, Standing::Exhausted(_));
    let (state, is_degraded) = (state(set, groups), groups.iter().any(is_exhausted));
    let is_stopped = is_degraded && state != State::Updating;
    let is_on_its_way = |group: &Group| !is_exhausted(group) && group.ready_since().is_none();
    let leaders = groups.iter().filter_map(Group::leader);
    let unschedulable = leaders
        .filter(|pod| pod.state.unscheduled.is_some_and(|why| why != Unscheduled::Gated))
        .count();

    let progressing = if is_overdue {
        let message = format!("Revision {} has timed out progressing", set.history.target().hash);
        Condition::new(PROGRESSING, false, DEADLINE_EXCEEDED, &message)
    } else if is_stopped && !groups.iter().any(is_on_its_way) {
        exceeded(PROGRESSING, false)
    } else if unschedulable > 0 && state != State::Available {
        let message = format!("{unschedulable} group(s) have a leader that cannot be scheduled");
        with(PROGRESSING, true, Reason::GroupUnschedulable, &message)
    } else {
        with(
            PROGRESSING,
            state != State::Available,
            Reason::GroupsProgressing,
            "Replicas are progressing",
        )
    };
    // An update lasts until the set is available.
    let is_updating = state == State::Updating || state == State::Progressing && was_updating;
    let [updating, available] = match is_stopped {
        true => [UPDATE_IN_PROGRESS, AVAILABLE].map(|r#type| exceeded(r#type, false)),
        false => [
            with(
                UPDATE_IN_PROGRESS,
                is_updating,
                Reason::GroupsUpdating,
                "Rolling Upgrade is in progress",
            ),
            with(
                AVAILABLE,
                state == State::Available,
                Reason::AllGroupsReady,
                "All replicas are ready",
            ),
        ],
    };
    let degraded = match is_degraded {
        true => exceeded(DEGRADED, true),
        false => Condition::new(
            DEGRADED,
            false,
            "AsExpected",
            "No replica has exhausted its restart budget",
        ),
    };
    [progressing, updating, available, degraded]
}

/// Ordinal groups above the replicas do not count. Every hash group but a stand-in does.
fn state(set: &Set, groups: &[Group]) -> State {
    let spec = set.pass.spec;
    let partition = spec.rollout_strategy.rolling_update_configuration.partition.get();
    let drain = set.pass.status.memory.rollout.drain.as_ref();
    let is_stand_in =
        |group: &Group| drain.is_some_and(|it| it.stand_ins.contains(&group.id().to_string()));
    let counts = |group: &&Group| match group.name.index() {
        _ if group.members.is_empty() => false,
        Some(index) => index < spec.replicas.get(),
        None => !group.is_leaving() && !is_stand_in(group),
    };
    let wanted = || groups.iter().filter(counts);
    let is_whole = Count::new(wanted().count()) == spec.replicas;
    if wanted().any(|group| group.id() >= partition && !set.history.is_target(group.revision)) {
        State::Updating
    } else if is_whole && wanted().all(|group| group.ready_since().is_some()) {
        State::Available
    } else {
        State::Progressing
    }
}
