use tidegate_api::{
    Count,
    clone_set::CloneSetStatus,
    reason::Reason,
    status::{Condition, DEADLINE_EXCEEDED, RolloutStatus, Verdict},
};
use tidegate_planner::{Health, Plan, Unit};

use super::{Set, backoff, replica::Replica, revision::revision_name};
use crate::model::{
    event::plain,
    rollout::{self, Deadline},
};

pub fn status(
    set: &Set,
    replicas: &[Replica],
    units: &[Unit],
    plan: &Plan,
    mut rollout: RolloutStatus,
) -> CloneSetStatus {
    let (pass, history) = (set.pass, &set.history);
    let (spec, old) = (pass.spec, pass.status);
    let active = replicas.iter().zip(units).filter(|(r, _)| r.pod.is_active() && r.is_selected);
    let updated = active.clone().filter(|(replica, _)| history.is_spec(&replica.pod.revision));
    let (all, updated) = (Tally::of(active), Tally::of(updated));

    let update_revision = revision_name(pass.workload.name(), &history.spec().hash);
    let has_caught_up = updated.total == spec.replicas && all.total == spec.replicas;
    let current_revision = match old.current_revision.as_str() {
        current if has_caught_up || current.is_empty() => update_revision.clone(),
        current => current.into(),
    };
    let deadline = Deadline {
        seconds: spec.progress_deadline_seconds,
        before: old.rollout.progress.as_ref(),
        clock: pass.clock,
    };
    let is_overdue = deadline.track(&mut rollout, history, units);

    let mut status = CloneSetStatus {
        observed_generation: pass.workload.generation,
        replicas: all.total,
        ready_replicas: all.ready,
        available_replicas: all.available,
        updated_replicas: updated.total,
        updated_ready_replicas: updated.ready,
        updated_available_replicas: updated.available,
        expected_updated_replicas: Count::new(
            spec.replicas.get().saturating_sub(plan.budget.partition),
        ),
        update_revision,
        current_revision,
        collision_count: old.collision_count,
        label_selector: spec.selector.compile().to_string(),
        conditions: Vec::new(),
        rollout,
        pod_failures: backoff::record(pass, replicas.iter().filter(|r| r.is_spent).map(|r| r.pod)),
    };
    let conditions =
        [progressing(set, &status, is_overdue), failed_scale(set), failed_update(set, &status)];
    status.conditions = conditions.into_iter().flatten().map(|new| dated(set, new)).collect();
    status
}

struct Tally {
    total: Count,
    ready: Count,
    available: Count,
}

impl Tally {
    fn of<'a>(pods: impl Iterator<Item = (&'a Replica<'a>, &'a Unit)> + Clone) -> Self {
        let ready = pods.clone().filter(|(replica, _)| replica.pod.ready_since().is_some());
        let available = pods.clone().filter(|(_, unit)| unit.health == Health::Available);
        Self {
            total: Count::new(pods.count()),
            ready: Count::new(ready.count()),
            available: Count::new(available.count()),
        }
    }
}

/// It exists only with a deadline. Tools compare its reasons and messages.
fn progressing(set: &Set, status: &CloneSetStatus, is_overdue: bool) -> Option<Condition> {
    let spec = set.pass.spec;
    spec.progress_deadline_seconds.filter(|&seconds| seconds != Count::MAX)?;
    let (available, expected) =
        (status.updated_available_replicas, status.expected_updated_replicas);
    let timed_out =
        format!("CloneSet revision {} has timed out progressing", status.update_revision);
    let (holds, reason, message) = if status.replicas == spec.replicas && available == spec.replicas
    {
        (true, "CloneSetAvailable", "CloneSet is available")
    } else if spec.update_strategy.paused {
        (true, "CloneSetPaused", "CloneSet is paused")
    } else if expected < spec.replicas && available >= expected {
        (true, "ProgressPartitionAvailable", "CloneSet has been paused due to partition ready")
    } else if is_overdue {
        (false, DEADLINE_EXCEEDED, timed_out.as_str())
    } else {
        (true, "CloneSetUpdated", "CloneSet is progressing")
    };
    Some(Condition::new("Progressing", holds, reason, message))
}

fn failed_scale(set: &Set) -> Option<Condition> {
    let failure = set.pass.failures.all().find(|failure| !failure.is_of_an_update())?;
    Some(Condition::new("FailedScale", true, failure.reason.as_str(), &plain(&failure.message)))
}

fn failed_update(set: &Set, status: &CloneSetStatus) -> Option<Condition> {
    let RolloutStatus { verdict, reason, message, .. } = &status.rollout;
    let is_of_an_update = matches!(
        rollout::reason(&status.rollout),
        Some(Reason::NotInPlace | Reason::FailedUpdate | Reason::FailedResize)
    );
    if *verdict == Verdict::Blocked && is_of_an_update {
        return Some(Condition::new("FailedUpdate", true, reason, message));
    }
    let failure = set.pass.failures.all().find(|failure| failure.is_of_an_update())?;
    Some(Condition::new("FailedUpdate", true, failure.reason.as_str(), &plain(&failure.message)))
}

/// Its times move only with its status and its reason.
fn dated(set: &Set, new: Condition) -> Condition {
    let now = Some(set.pass.clock.time());
    let mut old = set.pass.status.conditions.iter();
    let same = old.find(|old| (&old.r#type, old.status) == (&new.r#type, new.status));
    let unchanged = same.filter(|old| old.reason == new.reason);
    Condition {
        last_transition_time: same.map_or(now.clone(), |old| old.last_transition_time.clone()),
        last_update_time: unchanged.map_or(now, |old| old.last_update_time.clone()),
        ..new
    }
}
