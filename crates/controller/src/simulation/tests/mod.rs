//! Single cases: rollouts, and accidents that must cost neither data nor capacity.

mod claims;
mod drains;
mod groups;
mod guard;
mod hash_groups;
mod history;
mod in_place;
mod limits;
mod restart_budget;
mod restore;
mod roles;
mod rollouts;
mod room;
mod sequences;
mod termination;
mod unreadable;
mod whole_groups;

use serde_json::Value;

use super::{
    CLAIM, REVISION,
    cluster::Cluster,
    manifests::{CloneSets, HashGroups, LeaderWorkerSets, Manifest, group, replicas},
};
use crate::testing::yaml;

fn running<R: Manifest>(r: u32, s: u32, u: u32, patches: &[&str]) -> Cluster {
    Cluster::running(R::web(r, s, u, patches))
}

/// Declares a test for CloneSet and one for LeaderWorkerSet, from each generic function.
macro_rules! for_both_kinds {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn clone_set() {
                super::$name::<crate::kinds::clone_set::CloneSets>();
            }

            #[test]
            fn leader_worker_set() {
                super::$name::<crate::kinds::leader_worker_set::LeaderWorkerSets>();
            }
        }
    )*};
}
use for_both_kinds;

fn shared_claim(mode: &str) -> Value {
    yaml(&format!(
        "{{ kind: {CLAIM}, metadata: {{ name: models }}, spec: {{ accessModes: [{mode}] }} }}"
    ))
}

#[track_caller]
fn keeps(cluster: &Cluster, claims: &[String]) {
    let left = cluster.names(CLAIM);
    let lost = Vec::from_iter(claims.iter().filter(|claim| !left.contains(claim)));
    assert!(lost.is_empty(), "lost {lost:?}: {:?}", cluster.log.steps);
}
