//! A LeaderWorkerSet's annotations for exclusive placement. They are in no revision of its parent,
//! but replace its pods, so an edit of them waits for the child's turn as a release does.

use serde::Deserialize;
use serde_json::Value;
use tidegate_api::{
    StringMap,
    leader_worker_set::{self, PlacementPolicy, keys::TOPOLOGY},
    united_deployment::{self as api, ChildKind},
};

use super::{applied::Applied, child::Child};

/// Those among `annotations`.
pub fn topology(annotations: &StringMap) -> StringMap {
    leader_worker_set::topology(annotations, None)
}

/// Whether writing `wanted` would change them. What a user put on the child is not an edit.
pub fn is_edited(wanted: &api::Child, live: &Child) -> bool {
    let new = topology(&wanted.annotations);
    wanted.kind == ChildKind::LeaderWorkerSet
        && new != topology(&live.annotations)
        && new != topology(&Applied::on(live).annotations)
}

/// Leaves them as they were last written.
pub fn hold_back(wanted: &mut api::Child, live: &Child) {
    if is_edited(wanted, live) {
        wanted.annotations.retain(|key, _| !TOPOLOGY.contains(&key.as_str()));
        wanted.annotations.extend(topology(&Applied::on(live).annotations));
    }
}

/// Whether a group's pod with this `topology` was made under the annotations that `child` has.
pub fn is_current(topology: &StringMap, child: &Child, spec: &Value) -> bool {
    let templates = &spec["leaderWorkerTemplate"];
    let policy = PlacementPolicy::deserialize(&spec["placementPolicy"]).ok();
    let all_asked = leader_worker_set::topology(&child.annotations, policy.as_ref());
    TOPOLOGY.iter().all(|&key| {
        let asked = all_asked.get(key);
        let is_in_template = |label: &String| {
            let mut pods = ["leaderTemplate", "workerTemplate"].iter().map(|pod| &templates[pod]);
            pods.any(|pod| pod["metadata"]["annotations"][key] == *label)
        };
        let found = topology.get(key);
        found == asked || (asked.is_none() && found.is_some_and(is_in_template))
    })
}
