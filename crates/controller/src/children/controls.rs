//! How each kind of child is held back: its partition, its budget and its pause.

use serde::Deserialize;
use serde_json::{Value, json};
use tidegate_api::{
    Amount, Count,
    extensions::{self, MIN_READY_SECONDS, PAUSED},
    json::{at, entry},
    united_deployment::{Child, ChildKind},
};
use tidegate_planner::subsets::Allowance;

use crate::model::rollout::amount;

/// Whether its pods are replaced only when someone deletes them.
pub fn is_on_delete(child: &Child) -> bool {
    child.spec["updateStrategy"]["type"] == "OnDelete"
}

/// Whether its own settings pause it.
pub fn is_paused(child: &Child) -> bool {
    match child.kind.paused_path() {
        Some(path) => *at(&child.spec, path) == true,
        None => extensions::is_paused(&child.annotations),
    }
}

/// Deployments and hash groups have none.
pub fn has_a_partition(child: &Child) -> bool {
    child.kind.partition_path().is_some() && child.spec["groupIdentity"] != "Hash"
}

/// The partition in a stored child's `spec`, or 0.
pub fn partition(kind: ChildKind, spec: &Value) -> u32 {
    let stored = kind.partition_path().and_then(|path| Count::deserialize(at(spec, path)).ok());
    stored.unwrap_or_default().get()
}

pub fn min_ready(child: &Child) -> Count {
    let seconds = match child.kind {
        ChildKind::LeaderWorkerSet => {
            child.annotations.get(MIN_READY_SECONDS).and_then(|text| text.trim().parse().ok())
        }
        _ => Count::deserialize(&child.spec["minReadySeconds"]).ok(),
    };
    seconds.unwrap_or_default()
}

/// Whether it is a Deployment that stops all its pods before it starts any.
pub fn is_recreated_at_once(child: &Child) -> bool {
    child.spec["strategy"]["type"] == "Recreate"
}

pub fn resize(child: &mut Child, replicas: u32, partition: u32) {
    *entry(&mut child.spec, &["replicas"]) = replicas.into();
    set_partition(child, partition);
}

fn set_partition(child: &mut Child, partition: u32) {
    if child.kind == ChildKind::StatefulSet {
        if is_on_delete(child) {
            return;
        }
        *entry(&mut child.spec, &["updateStrategy", "type"]) = json!("RollingUpdate");
    }
    if let Some(path) = child.kind.partition_path() {
        *entry(&mut child.spec, path) = partition.into();
    }
}

/// The child's maxUnavailable, or its kind's default. `None` for a Deployment under Recreate.
pub fn max_unavailable(child: &Child) -> Option<Amount> {
    let default = match child.kind {
        ChildKind::CloneSet => Amount::Percent(20),
        ChildKind::Deployment if is_recreated_at_once(child) => return None,
        ChildKind::Deployment => Amount::Percent(25),
        ChildKind::StatefulSet | ChildKind::LeaderWorkerSet => Amount::Count(1),
    };
    let own = &at(&child.spec, child.kind.budgets_path())["maxUnavailable"];
    Some(Amount::deserialize(own).unwrap_or(default))
}

/// Fits its maxUnavailable to the `allowance`.
pub fn limit(child: &mut Child, allowance: Allowance, replicas: u32) {
    let own = max_unavailable(child).map(amount);
    if let Some(limit) = own.and_then(|own| allowance.max_unavailable(own, replicas)) {
        set_max_unavailable(child.kind, &mut child.spec, limit);
    }
}

/// Gives it a maxUnavailable of 1 if it [`has_no_budget`].
pub fn ensure_budget(child: &mut Child, replicas: u32) {
    if has_no_budget(child.kind, &child.spec, replicas) {
        set_max_unavailable(child.kind, &mut child.spec, 1);
    }
}

pub fn set_max_unavailable(kind: ChildKind, spec: &mut Value, count: u32) {
    *entry(entry(spec, kind.budgets_path()), &["maxUnavailable"]) = count.into();
}

/// Whether admission would refuse it at this size, as its percentage rounds down to nothing and it
/// has no surge. The other kinds take that to mean 1.
pub fn has_no_budget(kind: ChildKind, spec: &Value, replicas: u32) -> bool {
    let budget = |name| Amount::deserialize(&at(spec, kind.budgets_path())[name]).ok();
    let rounds_to_nothing = matches!(
        budget("maxUnavailable"),
        Some(Amount::Percent(percent)) if percent.saturating_mul(replicas) < 100
    );
    kind == ChildKind::LeaderWorkerSet
        && replicas > 0
        && rounds_to_nothing
        && budget("maxSurge").is_none_or(Amount::is_zero)
}

/// A StatefulSet has no pause, but stops at a partition above its `last_outdated` pod.
pub fn pause(child: &mut Child, last_outdated: Option<u32>) {
    if let Some(path) = child.kind.paused_path() {
        *entry(&mut child.spec, path) = true.into();
    } else if child.kind == ChildKind::LeaderWorkerSet {
        child.annotations.insert(PAUSED.into(), "true".into());
    } else {
        set_partition(child, last_outdated.map_or(0, |index| index.saturating_add(1)));
    }
}

#[cfg(test)]
mod tests {
    use kube::core::ObjectMeta;
    use tidegate_api::{StringMap, extensions::Extensions, kinds};

    use super::*;

    #[test]
    fn the_pause_annotation_means_what_it_does_to_admission() {
        let spellings = [("true", true), ("True", true), (" TRUE ", true), ("False", false)];
        for (text, paused) in spellings {
            let annotations = StringMap::from([(PAUSED.into(), text.into())]);
            let metadata =
                ObjectMeta { annotations: Some(annotations.clone()), ..ObjectMeta::default() };
            let admitted = Extensions::of(&kinds::LEADER_WORKER_SET, &metadata).unwrap();
            let child = Child {
                kind: ChildKind::LeaderWorkerSet,
                labels: StringMap::new(),
                annotations,
                finalizers: Vec::new(),
                spec: json!({}),
            };
            assert_eq!((admitted.paused, is_paused(&child)), (paused, paused), "{text:?}");
        }
    }
}
