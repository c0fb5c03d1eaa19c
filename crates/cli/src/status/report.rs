//! How one workload stands, from its status, its revisions and its pods.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidegate_api::{
    json::text,
    kinds::KindInfo,
    reason::Reason,
    rollout_policy::{Phase, Release},
    status::{DEADLINE_EXCEEDED, RolloutStatus, Verdict},
    template::items,
};
use tidegate_controller::preview::{Limits, Pod, Replica, ReplicaState};

use crate::{
    cluster::{Cluster, is_observed},
    history::History,
    workload::{self, Target},
};

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub namespace: String,
    pub workload: Target,
    pub parent: Option<Target>,
    pub verdict: Verdict,
    pub reason: String,
    pub message: String,
    pub past_deadline: bool,
    /// Why waiting is unlikely to help: it is Blocked, or the present template visibly fails.
    pub failure: Option<String>,
    pub serving: u32,
    pub surge: u32,
    pub limits: Option<Limits>,
    pub revisions: Vec<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<Release>,
    /// Whether a guard has rejected the present spec.
    #[serde(skip)]
    pub is_rejected: bool,
}

/// The replicas of one revision, in one subset.
#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub subset: Option<String>,
    pub revision: Option<i64>,
    pub hash: String,
    pub latest: bool,
    pub serving: u32,
    pub not_ready: u32,
    pub terminating: u32,
    /// Those that do not serve come first.
    pub replicas: Vec<Unit>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Unit {
    /// The name of a group. A single pod has none.
    pub group: Option<String>,
    pub pods: Vec<Pod>,
}

/// The operator's verdict on the present spec.
pub fn rollout_of(workload: &Value) -> RolloutStatus {
    let stored = RolloutStatus::deserialize(&workload["status"]["rollout"]).ok();
    let is_valid =
        |it: &RolloutStatus| is_observed(workload) || it.reason == Reason::LeftToUpstream.as_str();
    stored.filter(is_valid).unwrap_or_else(|| RolloutStatus {
        verdict: Verdict::Waiting,
        reason: Reason::NotObserved.to_string(),
        message: "the operator has yet to see this spec".into(),
        ..RolloutStatus::default()
    })
}

impl Report {
    pub async fn of(cluster: &Cluster, kind: &'static KindInfo, workload: &Value) -> Result<Self> {
        let (replicas, history) = tokio::try_join!(
            cluster.replicas(kind, workload),
            History::of(cluster, kind, workload)
        )?;
        let rollout = rollout_of(workload);
        let release = Release::of(workload).filter(|_| is_observed(workload));
        // A pull pod belongs to no replica, so only the verdict shows its failure.
        let cannot_pull = release.as_ref().is_some_and(|release| release.phase == Phase::Pulling)
            && rollout.reason == Reason::ImagePullBackOff.as_str();
        let failure = failure(&rollout, &history, &replicas)
            .or_else(|| cannot_pull.then(|| rollout.message.clone()));
        let rows = rows(&history, replicas);
        let limits = workload::read(kind, workload).map(|workload| workload.limits());
        let live: u32 = rows.iter().map(|row| row.serving + row.not_ready).sum();
        let mut conditions = items(&workload["status"]["conditions"]).iter();
        Ok(Self {
            is_rejected: release.as_ref().is_some_and(|release| release.rejects_the_spec(&rollout)),
            release,
            namespace: text(&workload["metadata"]["namespace"]).into(),
            workload: Target::of(kind, workload),
            parent: Target::parent_of(workload),
            verdict: rollout.verdict,
            reason: rollout.reason,
            message: rollout.message,
            past_deadline: is_observed(workload)
                && conditions.any(|c| c["reason"] == DEADLINE_EXCEEDED),
            failure,
            serving: rows.iter().map(|row| row.serving).sum(),
            surge: limits.map_or(0, |limits| live.saturating_sub(limits.replicas)),
            limits,
            revisions: rows,
        })
    }

    /// The replicas that serve on the present template.
    pub fn updated(&self) -> u32 {
        self.revisions.iter().filter(|row| row.latest).map(|row| row.serving).sum()
    }
}

/// The pods of an earlier release may fail too, but they are on their way out.
fn failure(rollout: &RolloutStatus, history: &History, replicas: &[Replica]) -> Option<String> {
    match (rollout.verdict, rollout.reason.parse()) {
        (Verdict::Done, _) | (_, Ok(Reason::NotObserved)) => None,
        (Verdict::Blocked, _) | (_, Ok(Reason::RestartBackOff)) => Some(rollout.message.clone()),
        _ => history
            .of_the_release(replicas)
            .into_iter()
            .find_map(Replica::failure)
            .map(String::from),
    }
}

fn rows(history: &History, mut replicas: Vec<Replica>) -> Vec<Row> {
    replicas.sort_by_key(|replica| (replica.state == ReplicaState::Serving, replica.index));
    let mut rows = BTreeMap::new();
    for replica in replicas {
        let stored = history.revisions.iter().rfind(|stored| stored.made(&replica));
        let Replica { subset, revision: hash, state, group, pods, .. } = replica;
        let revision = stored.map(|stored| stored.number);
        let latest = stored.is_some_and(|stored| stored.is_current);
        let key = (subset.clone(), revision, hash.clone());
        let row =
            rows.entry(key).or_insert(Row { subset, revision, hash, latest, ..Row::default() });
        *match state {
            ReplicaState::Serving => &mut row.serving,
            ReplicaState::Terminating => &mut row.terminating,
            _ => &mut row.not_ready,
        } += 1;
        row.replicas.push(Unit { group, pods });
    }
    rows.into_values().collect()
}
