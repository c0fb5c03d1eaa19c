//! What Kueue needs of a set that it manages.

use serde_json::{Value, json};
use tidegate_api::{
    Amount, Count,
    leader_worker_set::{LeaderWorkerSetSpec, LeaderWorkerSetStatus, keys},
    template::items,
};

use super::{Set, group::Group, owned};
use crate::{cluster::Resource, step::Step};

/// With upstream's selector, the StatefulSet would adopt and delete ownerless leaders.
pub const PLACEHOLDER: &str = "tidegate.dev/placeholder";

/// Whether Kueue is evicting the pod because its group did not turn ready in time.
pub fn has_timed_out(pod: &Value) -> bool {
    let mut conditions = items(&pod["status"]["conditions"]).iter();
    conditions.any(|condition| condition["reason"] == "WorkloadEvictedDueToPodsReadyTimeout")
}

/// Kueue gates such a group for longer each time. That is a broken release, and no lack of room.
pub fn holds_against(set: &Set, revision: &str) -> bool {
    let mut restarts = set.pass.status.group_restarts.iter();
    restarts.any(|restart| restart.never_ready && restart.revision == revision)
}

/// Kueue gives no quota to a surge that is a percentage.
pub fn max_surge(spec: &LeaderWorkerSetSpec) -> Amount {
    match spec.rollout_strategy.rolling_update_configuration.max_surge {
        Amount::Percent(_) if spec.leader_worker_template.is_under_kueue() => Amount::Count(0),
        max_surge => max_surge,
    }
}

/// Kueue lets a pod run outside quota unless a StatefulSet bears the name of its controller.
pub fn keep_stateful_set(set: &Set, groups: &[Group]) -> Option<Step> {
    let name = set.pass.workload.name();
    let parent = set.blueprints(groups).find_map(|blueprint| blueprint.template.kueue_parent())?;
    let spec = || {
        json!({
            "replicas": 0,
            "selector": { "matchLabels": { PLACEHOLDER: name } },
            "template": {
                "metadata": {
                    "labels": { PLACEHOLDER: name },
                    "annotations": { keys::KUEUE_SUSPENDING_PARENT: parent },
                },
                "spec": { "containers": [{ "name": "none", "image": "none" }] },
            },
        })
    };
    owned::keep(set, Resource::StatefulSet, &set.world.stateful_sets, spec).map(Step::prerequisite)
}

/// A surge group has quota only while its index is below `replicas` and `updatedReplicas` is short
/// of the spec's. Otherwise Kueue leaves it gated, or deletes it while it serves.
pub fn hold_quota(
    spec: &LeaderWorkerSetSpec,
    top_index: Option<u32>,
    status: &mut LeaderWorkerSetStatus,
) {
    let replicas = spec.replicas.get();
    let top_surge =
        top_index.filter(|&top| top >= replicas && spec.leader_worker_template.is_under_kueue());
    if let Some(top) = top_surge {
        status.replicas = Count::new(top.saturating_add(1));
        status.updated_replicas =
            status.updated_replicas.min(Count::new(replicas.saturating_sub(1)));
    }
}
