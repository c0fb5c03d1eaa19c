//! Whether a workload is at rest, as it must be to move.

use serde_json::Value;
use tidegate_api::{status::Verdict, takeover::Custody};

use crate::{
    cluster::{is_observed, is_terminating},
    status::rollout_of,
};

/// Why a workload or a child is not at rest, by the status fields that every operator writes.
pub fn unfinished_rollout(workload: &Value) -> Option<String> {
    if is_terminating(workload) {
        return Some("it is being deleted".into());
    }
    if !is_observed(workload) {
        return Some("its operator has yet to see its spec".into());
    }
    let count = |field| workload["status"][field].as_u64().unwrap_or_default();
    let (all, updated, ready) =
        (count("replicas"), count("updatedReplicas"), count("readyReplicas"));
    // A UnitedDeployment may leave the number to its subsets.
    let wanted = workload["spec"]["replicas"].as_u64().unwrap_or(all);
    if [all, updated, ready] != [wanted; 3] {
        return Some(format!("it has {all} of {wanted} pods, {updated} updated and {ready} ready"));
    }
    let is_tidegates = Custody::of(&workload["status"]) == Custody::Tidegate;
    let rollout = rollout_of(workload);
    (is_tidegates && rollout.verdict != Verdict::Done)
        .then(|| format!("it says: {}", rollout.message))
}
