//! A kubelet that reads what a container does from its image tag.
//!
//! | Tag | The container |
//! |---|---|
//! | `slow…` | turns ready after 4 s |
//! | `unready…` | never turns ready |
//! | `crash…` | exits after 1 s, and restarts after 10 s |
//! | `flap…` | turns ready after 1 s, exits after 5 s, and restarts after 10 s |
//! | `missing…` | cannot be pulled |
//! | `pulling…` | takes a minute to start |
//! | `linger…` | takes 20 s to stop |
//! | `stuck…` | takes an hour to stop, as on a dead node |
//! | any other | turns ready after 1 s, and takes 1 s to stop |
//!
//! No command exists, so a container that has one fails to start.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tidegate_api::{
    json::{append, text},
    quantity::Quantity,
    template::items,
};

use super::{object::holds, store::GRACE_PERIOD};
use crate::model::clock::Clock;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Probes {
    #[default]
    Pass,
    /// No container turns ready for now, which parts one wave of a rollout from the next.
    Wait,
}

/// Brings the status of a pod that has its volumes up to date.
pub fn run(pod: &mut Value, probes: Probes, clock: &Clock) {
    let mounted = set_condition(pod, "PodReadyToStartContainers", true, clock);
    let mounted = mounted["lastTransitionTime"].clone();
    let earlier = items(&pod["status"]["containerStatuses"]);
    let statuses = Vec::from_iter(items(&pod["spec"]["containers"]).iter().map(|spec| {
        let earlier = earlier.iter().find(|status| status["name"] == spec["name"]);
        let earlier = earlier.filter(|status| status["containerID"].is_string());
        container(spec, earlier, &mounted, probes, clock)
    }));
    let has_started = statuses.iter().all(|status| status["containerID"].is_string());
    let are_containers_ready = statuses.iter().all(|status| status["ready"] == true);
    let is_ready = are_containers_ready
        && items(&pod["spec"]["readinessGates"])
            .iter()
            .all(|gate| holds(pod, text(&gate["conditionType"])));
    // A real kubelet never finishes with a pod whose memory it had to round.
    let mut all = items(&pod["spec"]["containers"]).iter().zip(&statuses);
    let memory = |side: &Value| Quantity::try_from(&side["resources"]["limits"]["memory"]);
    let has_rounded = has_started && all.any(|(spec, status)| memory(spec) != memory(status));
    if has_rounded || holds(pod, "PodResizeInProgress") {
        set_condition(pod, "PodResizeInProgress", has_rounded, clock);
    }
    pod["status"]["phase"] = if has_started { "Running" } else { "Pending" }.into();
    pod["status"]["containerStatuses"] = statuses.into();
    set_condition(pod, "ContainersReady", are_containers_ready, clock);
    set_condition(pod, "Ready", is_ready, clock);
}

/// For a pod that is being deleted.
pub fn has_stopped(pod: &Value, clock: &Clock) -> bool {
    let seconds = match tag(&pod["spec"]["containers"][0]) {
        tag if tag.starts_with("linger") => 20,
        tag if tag.starts_with("stuck") => 3600,
        _ => 1,
    };
    let deadline = Timestamp::deserialize(&pod["metadata"]["deletionTimestamp"]).unwrap();
    clock.has_passed(Duration::from_secs(seconds), deadline - GRACE_PERIOD)
}

fn tag(container: &Value) -> &str {
    text(&container["image"]).rsplit(':').next().unwrap()
}

fn container(
    spec: &Value,
    earlier: Option<&Value>,
    mounted: &Value,
    probes: Probes,
    clock: &Clock,
) -> Value {
    let tag = tag(spec);
    let start = |restarts: u64| {
        json!({
            "name": spec["name"], "image": spec["image"], "containerID": clock.time(),
            "restartCount": restarts, "state": { "running": { "startedAt": clock.time() } },
        })
    };
    let mut status = match earlier {
        None if tag.starts_with("pulling") && !is_ago(60, mounted, clock) => {
            return json!({ "name": spec["name"] });
        }
        None if tag.starts_with("missing") => {
            let state = json!({ "waiting": { "reason": "ImagePullBackOff" } });
            return json!({ "name": spec["name"], "image": spec["image"], "state": state });
        }
        None if spec["command"].is_array() => {
            let state = json!({ "terminated": { "reason": "StartError", "exitCode": 128 } });
            return json!({ "name": spec["name"], "imageID": "sha256:0", "state": state });
        }
        None => start(0),
        Some(status) => {
            let exited = &status["state"]["terminated"]["finishedAt"];
            if status["image"] != spec["image"] || exited.is_string() && is_ago(10, exited, clock) {
                start(status["restartCount"].as_u64().unwrap() + 1)
            } else {
                status.clone()
            }
        }
    };
    let started = status["state"]["running"]["startedAt"].clone();
    if started.is_null() {
        return status;
    }
    let mut lifetimes = [("crash", 1), ("flap", 5)].into_iter();
    if lifetimes.any(|(start, seconds)| tag.starts_with(start) && is_ago(seconds, &started, clock))
    {
        status["state"] = json!({ "terminated": { "exitCode": 3, "finishedAt": clock.time() } });
        status["ready"] = false.into();
        clock.look_again_in(Duration::from_secs(10));
        return status;
    }
    let may_pass =
        !tag.starts_with("crash") && !tag.starts_with("unready") && probes == Probes::Pass;
    let startup = if tag.starts_with("slow") { 4 } else { 1 };
    status["ready"] =
        (status["ready"] == true || may_pass && is_ago(startup, &started, clock)).into();
    status["resources"] = spec["resources"].clone();
    // A kubelet reports only whole bytes.
    if let Some(memory) = status.pointer_mut("/resources/limits/memory") {
        let exact = Quantity::try_from(&*memory).unwrap().to_string();
        let thousandths = exact.strip_suffix('m').map(|digits| digits.parse::<u64>().unwrap());
        *memory = thousandths.map_or(exact, |amount| amount.div_ceil(1000).to_string()).into();
    }
    status
}

pub fn set_condition<'a>(
    pod: &'a mut Value,
    name: &str,
    holds: bool,
    clock: &Clock,
) -> &'a mut Value {
    let status = if holds { "True" } else { "False" };
    if items(&pod["status"]["conditions"]).iter().all(|c| c["type"] != name) {
        append(pod, &["status", "conditions"], [json!({ "type": name })]);
    }
    let all = pod["status"]["conditions"].as_array_mut().unwrap();
    let condition = all.iter_mut().find(|c| c["type"] == name).unwrap();
    if condition["status"] != status {
        *condition = json!({ "type": name, "status": status, "lastTransitionTime": clock.time() });
    }
    condition
}

fn is_ago(seconds: u64, time: &Value, clock: &Clock) -> bool {
    clock.has_passed(Duration::from_secs(seconds), Timestamp::deserialize(time).unwrap())
}
