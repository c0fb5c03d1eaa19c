use tidegate_api::{
    Count,
    clone_set::CloneSetStatus,
    status::{Condition, RolloutStatus},
};
use tidegate_planner::{Health, Plan, Unit};

use super::{
    CloneSets,
    blueprint::{Blueprint, revision_name},
    pod::Pod,
};
use crate::{cache::Cached, history::History, pod::Phase, reconcile::Pass, rollout::Deadline};

/// `units` begins with those of `pods`.
pub fn status(
    pass: &Pass<CloneSets>,
    history: &History<Blueprint>,
    pods: &[&Cached<Pod>],
    units: &[Unit],
    plan: &Plan,
    mut rollout: RolloutStatus,
) -> CloneSetStatus {
    let (spec, old) = (pass.spec, pass.status);
    let active = pods.iter().zip(units).filter_map(|(pod, unit)| {
        (!pod.meta.is_terminating() && pod.state.phase != Phase::Finished).then_some(unit)
    });
    let updated = active.clone().filter(|unit| unit.revision == history.target_id());
    let (all, updated) = (Tally::of(active), Tally::of(updated));

    let update_revision = revision_name(pass.workload.name(), &history.target().hash);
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
    };
    status.conditions = conditions(pass, &status, is_overdue);
    status
}

struct Tally {
    total: Count,
    ready: Count,
    available: Count,
}

impl Tally {
    fn of<'a>(units: impl Iterator<Item = &'a Unit> + Clone) -> Self {
        let at_least =
            |health| Count::new(units.clone().filter(|unit| unit.health >= health).count());
        Self {
            ready: at_least(Health::Ready),
            available: at_least(Health::Available),
            total: Count::new(units.count()),
        }
    }
}

/// Progressing exists only with a deadline. Tools compare its reasons and messages.
fn conditions(pass: &Pass<CloneSets>, status: &CloneSetStatus, is_overdue: bool) -> Vec<Condition> {
    let spec = pass.spec;
    if spec.progress_deadline_seconds.is_none_or(|seconds| seconds == Count::MAX) {
        return Vec::new();
    }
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
        (false, "ProgressDeadlineExceeded", timed_out.as_str())
    } else {
        (true, "CloneSetUpdated", "CloneSet is progressing")
    };
    let mut conditions = pass.status.conditions.clone();
    conditions.retain(|old| old.r#type == "Progressing");
    let unchanged = conditions.iter().find(|old| old.reason == reason);
    let now = pass.clock.time();
    let last_update_time = unchanged.map_or(Some(now.clone()), |old| old.last_update_time.clone());
    Condition { last_update_time, ..Condition::new("Progressing", holds, reason, message) }
        .set_in(&mut conditions, &now);
    conditions
}
