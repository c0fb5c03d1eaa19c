//! What every kind needs to know of a pod, and how one is made from a template.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, PodCondition, PodStatus};
use kube::core::{DynamicObject, ObjectMeta};
use serde_json::{Value, json};
use tidegate_api::{
    decode,
    eviction::Notes,
    leader_worker_set::keys::{EXHAUSTED_BY, WORKER_INDEX},
    reason::Reason,
    template::{Template, items},
};

use crate::model::{
    clock::Clock,
    object::{Meta, annotation, label},
    scheduling::Unscheduled,
};

/// On a pod that is being updated in place.
pub const IN_PLACE_UPDATE: &str = "tidegate.dev/in-place-update";
/// How long after its grace period a pod that is still there counts as stuck.
const STUCK_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodState {
    pub phase: Phase,
    pub node: Option<String>,
    pub ready_since: Option<Timestamp>,
    pub no_room_since: Option<Timestamp>,
    pub unscheduled: Option<Unscheduled>,
    /// The names of the claims that it mounts.
    pub claims: Box<[String]>,
    pub has_mounted_volumes: bool,
    /// Of all containers, init containers included.
    pub restarts: u32,
    pub are_containers_ready: bool,
    /// Whether it is being evicted, preempted or updated in place, or has lost its node.
    pub is_disrupted: bool,
    /// Whether it is in a group, and not its leader.
    pub is_a_worker: bool,
    /// What keeps it from being ready, if the cluster has said.
    pub trouble: Option<Box<Trouble>>,
    /// The last container to have ended when it should not have, in words.
    pub last_exit: Option<String>,
    /// `None` unless someone wants it evicted.
    pub eviction: Option<Box<Notes>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Succeeded or failed: its containers will not run again.
    Finished,
    #[default]
    Pending,
    Unknown,
    Running,
}

/// A cause, for a status or an event.
#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub reason: Reason,
    pub text: String,
}

impl Trouble {
    pub fn new(reason: Reason, text: impl Into<String>) -> Self {
        Self { reason, text: text.into() }
    }

    /// Whether every pod goes through it.
    pub fn is_routine(&self) -> bool {
        matches!(self.reason, Reason::NotReady | Reason::Terminating)
    }
}

impl PodState {
    pub fn read(pod: &DynamicObject) -> Self {
        let name = pod.metadata.name.as_deref().unwrap_or_default();
        let created =
            pod.metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default();
        let (status, unreadable) = match decode::<Option<PodStatus>>("status", &pod.data["status"])
        {
            Ok(status) => (status.unwrap_or_default(), None),
            Err(error) => (PodStatus::default(), Some(error)),
        };
        let condition = |kind: &str| status.conditions.iter().flatten().find(|c| c.type_ == kind);
        let holds = |kind| condition(kind).is_some_and(|c| c.status == "True");
        let since =
            |c: &PodCondition| c.last_transition_time.as_ref().map_or(created, |time| time.0);
        let containers =
            || status.init_container_statuses.iter().chain(&status.container_statuses).flatten();

        let phase = match status.phase.as_deref() {
            Some("Succeeded" | "Failed") => Phase::Finished,
            Some("Running") => Phase::Running,
            Some("Unknown") => Phase::Unknown,
            _ => Phase::Pending,
        };
        let ready = condition("Ready").filter(|c| c.status == "True" && phase == Phase::Running);
        let is_a_placeholder = is_gated_by(&pod.data, EXHAUSTED_BY);
        let unscheduled =
            condition("PodScheduled").filter(|c| c.status == "False" && !is_a_placeholder);
        let no_room = unscheduled.and_then(|c| {
            let message = c.message.as_deref().unwrap_or_default();
            Some((c, Unscheduled::read(c.reason.as_deref()?, message)?))
        });
        let trouble = match (phase, no_room) {
            _ if let Some(error) = unreadable => {
                let text = format!("the status of {name} cannot be read, as {error}");
                Some(Trouble::new(Reason::UnreadableStatus, text))
            }
            _ if ready.is_some() => None,
            _ if is_a_placeholder => {
                let text = format!("the group of {name} has used up maxGroupRestarts");
                Some(Trouble::new(Reason::ReplicaRestartBudgetExceeded, text))
            }
            (Phase::Finished, _) => Some(finished(name, &status)),
            (_, Some((_, Unscheduled::Gated)))
                if is_gated_by(&pod.data, "kueue.x-k8s.io/admission") =>
            {
                Some(Trouble::new(Reason::NoRoom, format!("{name} waits for quota from Kueue")))
            }
            (_, Some((unscheduled, _))) => {
                let why = unscheduled.message.as_deref().unwrap_or("it cannot be scheduled");
                Some(Trouble::new(Reason::NoRoom, format!("{name} has no room: {why}")))
            }
            (_, None) => containers()
                .find_map(|container| cannot_start(name, container))
                .or_else(|| containers().find_map(|container| crashed(name, container))),
        };
        let uid = pod.metadata.uid.as_deref().unwrap_or_default();
        let notes = Notes::read(uid, |key| annotation(&pod.metadata, key));
        Self {
            phase,
            node: pod.data["spec"]["nodeName"].as_str().map(String::from),
            ready_since: ready.map(since),
            no_room_since: no_room.map(|(condition, _)| since(condition)),
            unscheduled: no_room.map(|(_, why)| why),
            claims: items(&pod.data["spec"]["volumes"])
                .iter()
                .filter_map(|volume| {
                    Some(volume["persistentVolumeClaim"]["claimName"].as_str()?.into())
                })
                .collect(),
            has_mounted_volumes: phase == Phase::Running || holds("PodReadyToStartContainers"),
            restarts: containers()
                .map(|c| c.restart_count.unsigned_abs())
                .fold(0, u32::saturating_add),
            are_containers_ready: holds("ContainersReady"),
            is_disrupted: holds("DisruptionTarget")
                || annotation(&pod.metadata, IN_PLACE_UPDATE).is_some(),
            is_a_worker: label(&pod.metadata, WORKER_INDEX).is_some_and(|index| index != "0"),
            trouble: trouble.map(Box::new),
            last_exit: containers().find_map(|container| last_exit(name, container)),
            eviction: (notes != Notes::default()).then(|| Box::new(notes)),
        }
    }

    /// Whether one of its containers has exited, and is down.
    pub fn is_crashing(&self) -> bool {
        self.trouble_of(Reason::CrashLoopBackOff).is_some()
    }

    pub fn trouble_of(&self, reason: Reason) -> Option<&Trouble> {
        self.trouble.as_deref().filter(|trouble| trouble.reason == reason)
    }

    /// Whether it can never start, as a claim that it has yet to mount is being deleted. Kubernetes
    /// keeps that claim for as long as the pod has a node.
    pub fn is_stuck_on(&self, claim: &Meta) -> bool {
        claim.is_terminating()
            && self.claims.contains(&claim.name)
            && self.node.is_some()
            && self.phase == Phase::Pending
            && !self.has_mounted_volumes
    }

    /// Why the pod is not serving, if it is not.
    pub fn explain(&self, meta: &Meta, clock: &Clock) -> Option<Trouble> {
        let name = &meta.name;
        match (meta.deleted, &self.trouble) {
            (Some(deadline), _) if clock.has_passed(STUCK_AFTER, deadline) => {
                let place =
                    self.node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default();
                let text = format!(
                    "{name} is stuck terminating{place}; check its node and finalizers, as \
                     tidegate never force-deletes a pod"
                );
                Some(Trouble::new(Reason::StuckTerminating, text))
            }
            (Some(_), _) => {
                Some(Trouble::new(Reason::Terminating, format!("{name} is still terminating")))
            }
            (None, Some(trouble)) => Some(Trouble::clone(trouble)),
            (None, None) => (self.ready_since.is_none())
                .then(|| Trouble::new(Reason::NotReady, format!("{name} is not ready"))),
        }
    }
}

/// Most of a pod's spec. Its containers matter only while it is updated in place.
pub fn unread(pod: &ObjectMeta) -> &'static [&'static str] {
    match annotation(pod, IN_PLACE_UPDATE) {
        Some(_) => &[],
        None => &["affinity", "containers", "initContainers", "tolerations"],
    }
}

pub fn is_gated_by(pod: &Value, gate: &str) -> bool {
    items(&pod["spec"]["schedulingGates"]).iter().any(|own| own["name"] == gate)
}

pub fn condition<'a>(pod: &'a Value, r#type: &str) -> Option<&'a Value> {
    items(&pod["status"]["conditions"]).iter().find(|condition| condition["type"] == r#type)
}

fn finished(pod: &str, status: &PodStatus) -> Trouble {
    let why = [&status.reason, &status.message].into_iter().flatten().map(|why| format!(": {why}"));
    Trouble::new(Reason::PodFailed, format!("{pod} has stopped{}", String::from_iter(why)))
}

fn cannot_start(pod: &str, container: &ContainerStatus) -> Option<Trouble> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    match waiting.reason.as_deref()? {
        "ContainerCreating" | "PodInitializing" | "CrashLoopBackOff" => None,
        // A kubelet alternates between the first two, and the message should not.
        "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
            let text = format!("{pod} cannot pull image {:?} (ImagePullBackOff)", container.image);
            Some(Trouble::new(Reason::ImagePullBackOff, text))
        }
        reason => {
            let why = waiting.message.as_deref().unwrap_or(reason);
            Some(Trouble::new(
                Reason::CannotStart,
                format!("container {} of {pod} cannot start: {why}", container.name),
            ))
        }
    }
}

/// One that runs again may only have been given a new image.
fn crashed(pod: &str, container: &ContainerStatus) -> Option<Trouble> {
    let is_down = container.state.as_ref()?.running.is_none() && !container.ready;
    is_down.then(|| Some(Trouble::new(Reason::CrashLoopBackOff, last_exit(pod, container)?)))?
}

fn last_exit(pod: &str, container: &ContainerStatus) -> Option<String> {
    let now = container.state.as_ref().and_then(|state| state.terminated.as_ref());
    let before = container.last_state.as_ref().and_then(|state| state.terminated.as_ref());
    let exit = now.filter(|exit| exit.exit_code != 0).or(before)?;
    let killed = if exit.reason.as_deref() == Some("OOMKilled") { " (OOMKilled)" } else { "" };
    Some(format!(
        "container {} of {pod} exited with code {}{killed}",
        container.name, exit.exit_code
    ))
}

/// An object named `name`, from a template. Of the template's metadata only labels, annotations
/// and finalizers pass on, so that no one can borrow the operator's rights through it.
pub fn from_template(template: &Template, name: &str) -> Value {
    json!({
        "metadata": {
            "name": name,
            "labels": template.labels(),
            "annotations": template.annotations(),
            "finalizers": template.finalizers(),
        },
        "spec": template.spec(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    #[test]
    fn a_container_is_in_a_crash_loop_only_while_it_is_down() {
        let reason = |state| {
            let pod = yaml(&format!(
                "status: {{ phase: Running, containerStatuses: [
                    {{ name: app, state: {state}, lastState: {{ terminated: {{ exitCode: 137 }} }} }}
                ] }}"
            ));
            PodState::read(&serde_json::from_value(pod).unwrap()).trouble.map(|why| why.reason)
        };
        assert_eq!(
            reason("{ waiting: { reason: CrashLoopBackOff } }"),
            Some(Reason::CrashLoopBackOff)
        );
        assert_eq!(reason("{ terminated: { exitCode: 1 } }"), Some(Reason::CrashLoopBackOff));
        assert_eq!(reason("{ running: {} }"), None);
    }
}
