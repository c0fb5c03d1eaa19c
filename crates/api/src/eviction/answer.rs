//! What the webhook answers, from objects that it has just read.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Grant, LAPSES_AT_THE_LATEST, Notes, REQUEST, Request, SUCCESSOR, note_for_pod};
use crate::{
    Count,
    extensions::DRAIN_TIMEOUT_SECONDS,
    json::text,
    kinds::{self, KindInfo},
    leader_worker_set::keys,
    reason::Reason,
    template::items,
};

/// How long after a successor is created a request may still be meant for the pod that had its
/// name. `kubectl drain` tries again every 5 s.
const MISTAKEN_WITHIN: Duration = Duration::from_secs(30);
/// A repeated request is written to the pod at most this often.
const NOTED_EVERY: Duration = Duration::from_secs(60);
/// An eviction passes if no controller has begun a drain after this long. A new leader is at work
/// well within it.
const TAKEN_UP_WITHIN: Duration = Duration::from_secs(60);

/// One request to evict a pod of tidegate's. An object that is not there is null.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Case {
    pub now: Timestamp,
    pub pod: Value,
    /// The UID that the evictor means, if it says.
    pub uid: Option<String>,
    /// See [`workload_of`].
    pub workload: Value,
    /// See [`parent_of`].
    pub parent: Value,
    /// See [`group_selector`].
    pub members: Vec<Value>,
    /// Needed only if the pod [`may_be_a_successor`].
    pub node: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// On to the disruption budgets.
    Pass,
    /// 429, with what it waits for.
    Wait(String),
    /// 404, as the pod that was meant is gone.
    Gone(String),
}

/// The CloneSet or LeaderWorkerSet that made the pod, and its name.
pub fn workload_of(pod: &Value) -> Option<(&'static KindInfo, String)> {
    // A worker's controller is the set's companion.
    let owners =
        owners(pod).into_iter().map(|owner| OwnerReference { controller: Some(true), ..owner });
    let makes_pods = |kind: &KindInfo| {
        [kinds::CLONE_SET.name, kinds::LEADER_WORKER_SET.name].contains(&kind.name)
    };
    owners.filter_map(|owner| kinds::parent(&[owner])).find(|&(kind, _)| makes_pods(kind))
}

pub fn parent_of(workload: &Value) -> Option<(&'static KindInfo, String)> {
    kinds::parent(&owners(workload))
}

/// See [`DRAIN_TIMEOUT_SECONDS`].
pub fn timeout_of(workload: &Value) -> Option<Duration> {
    let seconds = workload["metadata"]["annotations"][DRAIN_TIMEOUT_SECONDS].as_str()?;
    Some(Duration::from_secs(seconds.trim().parse::<Count>().ok()?.get().into()))
}

fn owners(object: &Value) -> Vec<OwnerReference> {
    Vec::deserialize(&object["metadata"]["ownerReferences"]).unwrap_or_default()
}

/// The labels that all members of the pod's group have, if it has others.
pub fn group_selector(pod: &Value) -> Option<[(&'static str, &str); 2]> {
    let label = |key| Some((key, pod["metadata"]["labels"][key].as_str()?));
    (group_size(pod) > 1).then_some([label(keys::NAME)?, label(keys::GROUP_INDEX)?])
}

fn group_size(pod: &Value) -> usize {
    text(&pod["metadata"]["annotations"][keys::SIZE]).parse().unwrap_or(1)
}

/// Whether a request by name alone may have been meant for the pod's predecessor.
pub fn may_be_a_successor(pod: &Value, now: Timestamp) -> bool {
    let created = Timestamp::deserialize(&pod["metadata"]["creationTimestamp"]);
    pod["metadata"]["annotations"][SUCCESSOR] == "true"
        && created.is_ok_and(|created| !has_passed(MISTAKEN_WITHIN, created, now))
}

impl Case {
    /// The answer, and a merge patch of the pod that notes the request, if one is due.
    pub fn answer(&self) -> (Answer, Option<Value>) {
        let (name, uid) = (text(&self.pod["metadata"]["name"]), text(&self.pod["metadata"]["uid"]));
        if self.timeout() == Some(Duration::ZERO) || !self.is_ours() {
            return (Answer::Pass, None);
        }
        if self.is_meant_for_a_predecessor() {
            let message =
                format!("pod {name} has left its node; the pod of that name is a new one");
            return (Answer::Gone(message), None);
        }
        if !self.serves() {
            return (Answer::Pass, None);
        }

        let Notes { request, grant } = Notes::of(&self.pod);
        let request = request.filter(|it| !self.has_passed(LAPSES_AT_THE_LATEST, it.last));
        let first = request.map_or(self.now, |request| request.first);
        let note = request.is_none_or(|it| self.has_passed(NOTED_EVERY, it.last)).then(|| {
            let note = note_for_pod(uid, Request { first, last: self.now });
            json!({ "metadata": { "uid": uid, "annotations": { REQUEST: note } } })
        });
        let is_taken_up = self.workload["status"]["memory"]["drain"].is_object();
        let passes = grant.is_some_and(|grant| grant == Grant::Granted || self.parent.is_null())
            || self.timeout().is_some_and(|timeout| self.has_passed(timeout, first))
            || !is_taken_up && self.has_passed(TAKEN_UP_WITHIN, first);
        let kind = |object: &Value| {
            format!("{} {}", text(&object["kind"]), text(&object["metadata"]["name"]))
        };
        let decider = match grant {
            Some(Grant::Proposed) => &self.parent,
            _ => &self.workload,
        };
        let answer = match passes {
            true => Answer::Pass,
            false if is_taken_up && request.is_some() => {
                let message = text(&decider["status"]["rollout"]["message"]);
                Answer::Wait(format!("{} cannot spare {name} yet: {message}", kind(decider)))
            }
            false => Answer::Wait(format!(
                "{} lets {name} go once its budgets allow; try again",
                kind(decider)
            )),
        };
        (answer, note)
    }

    /// Whether tidegate looks after the pod, and it is the one that is meant.
    fn is_ours(&self) -> bool {
        owners(&self.pod).iter().any(|owner| self.workload["metadata"]["uid"] == owner.uid)
            && is_planned(&self.workload)
            && (self.parent.is_null() || is_planned(&self.parent))
            && self.uid.as_ref().is_none_or(|uid| self.pod["metadata"]["uid"] == *uid)
    }

    /// The workload's own, or else its parent's.
    fn timeout(&self) -> Option<Duration> {
        timeout_of(&self.workload).or_else(|| timeout_of(&self.parent))
    }

    fn is_meant_for_a_predecessor(&self) -> bool {
        self.uid.is_none()
            && may_be_a_successor(&self.pod, self.now)
            && self.node["spec"]["unschedulable"] != true
    }

    fn serves(&self) -> bool {
        let is_whole =
            || self.members.iter().filter(|pod| is_ready(pod)).count() >= group_size(&self.pod);
        is_ready(&self.pod) && (group_selector(&self.pod).is_none() || is_whole())
    }

    fn has_passed(&self, wait: Duration, since: Timestamp) -> bool {
        has_passed(wait, since, self.now)
    }
}

/// Whether a controller would get as far as to grant an eviction.
fn is_planned(workload: &Value) -> bool {
    use Reason::{InvalidSpec, KindNotServed, LeftToUpstream, NoGangScheduler};
    let rollout = &workload["status"]["rollout"];
    let is_left_alone = matches!(
        text(&rollout["reason"]).parse(),
        Ok(InvalidSpec | KindNotServed | LeftToUpstream | NoGangScheduler)
    );
    workload["metadata"]["deletionTimestamp"].is_null() && rollout.is_object() && !is_left_alone
}

fn has_passed(wait: Duration, since: Timestamp, now: Timestamp) -> bool {
    since.checked_add(wait).is_ok_and(|end| end <= now)
}

fn is_ready(pod: &Value) -> bool {
    let mut conditions = items(&pod["status"]["conditions"]).iter();
    pod["metadata"]["deletionTimestamp"].is_null()
        && pod["status"]["phase"] == "Running"
        && conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}
