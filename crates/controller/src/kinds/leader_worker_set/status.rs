use tidegate_api::{
    Count,
    leader_worker_set::{LeaderWorkerSetStatus, keys},
    status::RolloutStatus,
};
use tidegate_planner::Unit;

use super::{Set, conditions::conditions, group::Group};
use crate::model::{event::Event, rollout::Deadline};

/// The counts, the verdict and the conditions, with an event for each condition that is news.
pub fn status(
    set: &Set,
    groups: &[Group],
    units: &[Unit],
    mut rollout: RolloutStatus,
) -> (LeaderWorkerSetStatus, Vec<Event>) {
    let (pass, history) = (set.pass, &set.history);
    let deadline = Deadline {
        seconds: pass.extensions.progress_deadline_seconds,
        before: pass.status.rollout.progress.as_ref(),
        clock: pass.clock,
    };
    let is_overdue = deadline.track(&mut rollout, history, units);
    // Upstream counts hash groups as a Deployment does, without those that are terminating.
    let exists =
        |group: &&Group| !(group.members.is_empty() || set.is_hashed() && group.is_leaving());
    let existing = Vec::from_iter(groups.iter().filter(exists));
    let (conditions, events) = conditions(set, groups, is_overdue);
    let count = |test: &dyn Fn(&Group) -> bool| {
        Count::new(existing.iter().filter(|group| test(group)).count())
    };
    let status = LeaderWorkerSetStatus {
        replicas: Count::new(existing.len()),
        ready_replicas: count(&|group| group.ready_since().is_some()),
        updated_replicas: count(&|group| history.is_spec(group.revision)),
        hpa_pod_selector: format!(
            "{}={},{}=0",
            keys::NAME,
            pass.workload.name(),
            keys::WORKER_INDEX
        ),
        conditions,
        rollout,
        ..LeaderWorkerSetStatus::default()
    };
    (status, events)
}
