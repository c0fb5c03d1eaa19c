//! `status.memory`: what the controller must not forget when it restarts. No other tool needs it.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Count, is_default,
    leader_worker_set::{GroupRestart, IndexSet},
};

/// On a ControllerRevision: since when it is the stable one. A backup holds this, but no status.
pub const STABLE_SINCE: &str = "tidegate.dev/stable-since";
/// On a ControllerRevision: when another became the stable one in its place.
pub const STABLE_UNTIL: &str = "tidegate.dev/stable-until";
/// On a workload, and copied to its newest ControllerRevision: why it was edited.
pub const CHANGE_CAUSE: &str = "kubernetes.io/change-cause";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RolloutMemory {
    /// The stable revision was told from the pods, so one that a restore marks as stable replaces it.
    #[serde(skip_serializing_if = "is_default")]
    pub stable_is_provisional: bool,
    /// A restore showed that the newest revision is not the stable one. The pods that were made
    /// from it up to this time are replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stable_corrected_time: Option<Time>,
    /// The hash of the revision being rolled out, if it has crashed. No room is made for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crashed_revision: Option<String>,
    /// Since when the new revision has had no room although old pods made way for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room_made_time: Option<Time>,
    /// The maxUnavailable that made no room, and so was given back to the stable revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unavailable_given_back: Option<Count>,
    /// The evictions under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drain: Option<DrainMemory>,
}

impl RolloutMemory {
    /// The hashes of the revisions that an evicted replica may have to come back on.
    pub fn evicted_revisions(&self) -> impl Iterator<Item = &str> {
        self.drain.iter().flat_map(DrainMemory::replicas).map(|replica| replica.revision.as_str())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DrainMemory {
    /// When the first of them was seen.
    pub start_time: Time,
    /// Since when tidegate has done all that it can. A request that is not repeated then lapses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idle_time: Option<Time>,
    /// The replicas that are to be evicted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asked: Vec<EvictedReplica>,
    /// Those that were, and whose successors do not serve yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vacancies: Vec<EvictedReplica>,
    /// The ids of the replicas that cover for them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stand_ins: BTreeSet<String>,
}

impl DrainMemory {
    pub fn new(start_time: Time) -> Self {
        let (idle_time, asked, vacancies, stand_ins) = Default::default();
        Self { start_time, idle_time, asked, vacancies, stand_ins }
    }

    /// Whether the replica with this id is, or was just now, evicted or a stand-in.
    pub fn involves(&self, id: &str) -> bool {
        self.stand_ins.contains(id) || self.replicas().any(|replica| replica.id == id)
    }

    fn replicas(&self) -> impl Iterator<Item = &EvictedReplica> {
        self.asked.iter().chain(&self.vacancies)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct EvictedReplica {
    /// A pod's name, or a group's index or number.
    pub id: String,
    /// The hash of its revision.
    pub revision: String,
}

impl EvictedReplica {
    pub fn new(id: String, revision: String) -> Self {
        Self { id, revision }
    }
}

/// What tidegate must not forget when it restarts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct CloneSetMemory {
    #[serde(flatten)]
    pub rollout: RolloutMemory,
    /// The instance ids of the removed pods whose claims are yet to be deleted.
    #[serde(skip_serializing_if = "is_default")]
    pub claims_to_delete: BTreeSet<String>,
    /// The instance ids of the pods that did not match the selector when they were created.
    #[serde(skip_serializing_if = "is_default")]
    pub never_selected: BTreeSet<String>,
}

/// What tidegate must not forget when it restarts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct LeaderWorkerSetMemory {
    #[serde(flatten)]
    pub rollout: RolloutMemory,
    /// The removed groups whose claims are yet to be deleted, such as "2-3".
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "String")]
    pub claims_to_delete: IndexSet,
    /// The failed groups that groupRestarts has no space for.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "String")]
    pub more_failed_groups: IndexSet,
    /// The backoff that those groups share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_restart: Option<GroupRestart>,
    /// The latest attempt to make whole groups out of partly placed ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regrouping: Option<Regrouping>,
    /// How often each group was recreated. Kept only under maxGroupRestarts or restartBackoff.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub restart_counts: Vec<RestartCount>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RestartCount {
    /// The group's index or, for a hash group, a number from the start of its key.
    pub group: Count,
    /// The revision that failed. Another one starts from 0.
    pub revision: String,
    /// The recreations so far.
    pub count: Count,
    /// The leader at the last failure, which is thus counted once.
    #[serde(rename = "leaderUID")]
    pub leader_uid: String,
    /// The last failure.
    pub cause: String,
    /// Under restartBackoff, the group is not made again before this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_time: Option<Time>,
    /// Whether it has failed once more than maxGroupRestarts allows, and so stays down.
    #[serde(skip_serializing_if = "is_default")]
    pub exhausted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Regrouping {
    /// Deleting the groups that lack room, Placing them one at a time, or Finished.
    pub step: RegroupingStep,
    /// When that step began.
    pub time: Time,
    /// The group whose turn it is to find room.
    pub group: Count,
    /// The pods that had a node when the attempt began.
    pub placed_pods: Count,
    /// The most groups that have been wholly placed since.
    pub placed_groups: Count,
}

impl Regrouping {
    /// An attempt that begins now, and keeps `group`.
    pub fn new(now: Time, group: Count, placed_pods: Count, placed_groups: Count) -> Self {
        Self { step: RegroupingStep::Deleting, time: now, group, placed_pods, placed_groups }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum RegroupingStep {
    /// The other groups that lack room are deleted.
    Deleting,
    /// They are created again, one at a time.
    Placing,
    /// One did not fit, and the rest were created.
    Finished,
}
