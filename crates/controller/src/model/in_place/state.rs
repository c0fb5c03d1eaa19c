//! What is kept of a pod for updating it. Its containers are read only during an update.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::core::DynamicObject;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidegate_api::{in_place::Change, json::text, quantity::Quantity, template::items};

use super::{
    IN_PLACE_UPDATE,
    gate::{Gate, Position, since},
};
use crate::model::{object::annotation, pod::condition};

pub struct InPlaceState {
    pub(super) update_gate: Position,
    pub(super) lifecycle_gate: Position,
    pub(super) underway: Option<Box<Underway>>,
}

/// The annotation. Pods keep it across upgrades, so fields may be added but never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Update {
    /// What is yet to be written.
    pub pending: Change,
    /// Whether resources were written, which the node has to grant.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resized: bool,
    /// When they were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resize_time: Option<Timestamp>,
    /// Why the update was given up. It is tried again only if the template changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// By container, what ran before its image was written.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub replaced: BTreeMap<String, Run>,
}

/// A status may name any tag of an image, so only the id and the count tell of a restart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Run {
    /// As the spec has it.
    pub image: String,
    pub id: String,
    pub restarts: u64,
}

pub(super) struct Underway {
    pub update: Update,
    /// Why the annotation cannot be read. The update then has nothing left to do.
    pub unreadable: Option<String>,
    /// In the order of the spec, which a patch must keep.
    pub containers: Vec<Container>,
    pub unready_since: Option<Timestamp>,
    /// Whether the status is about the present spec, as far as the kubelet says.
    pub is_observed: bool,
    pub resize: Resize,
}

pub(super) struct Container {
    pub name: String,
    pub run: Run,
    pub is_running: bool,
    pub is_ready: bool,
}

#[derive(PartialEq)]
pub(super) enum Resize {
    Granted,
    Awaited,
    /// Deferred, or slow to take effect.
    Delayed {
        since: Timestamp,
        why: String,
    },
    Infeasible {
        why: String,
    },
}

impl InPlaceState {
    pub fn read(pod: &DynamicObject) -> Self {
        let update = annotation(&pod.metadata, IN_PLACE_UPDATE);
        let update = update.map(serde_json::from_str);
        Self {
            update_gate: Gate::InPlaceUpdate.position(&pod.data),
            lifecycle_gate: Gate::Lifecycle.position(&pod.data),
            underway: update.map(|update| Box::new(Underway::read(pod, update))),
        }
    }

    pub fn is_updating(&self) -> bool {
        self.underway.is_some()
    }

    /// Whether it can be taken out of its Services, if this change calls for that.
    pub fn can_drain_for(&self, change: &Change) -> bool {
        !change.restarts || self.has_update_gate()
    }

    pub fn has_update_gate(&self) -> bool {
        self.update_gate != Position::Absent
    }

    /// The Ready condition follows a moment later.
    pub fn has_closed_gate(&self) -> bool {
        [self.update_gate, self.lifecycle_gate]
            .iter()
            .any(|gate| matches!(gate, Position::Closed(_)))
    }
}

impl Underway {
    fn read(object: &DynamicObject, update: serde_json::Result<Update>) -> Self {
        let pod = &object.data;
        let is_current = |reported: &Value| {
            let observed = reported["observedGeneration"].as_i64();
            observed.is_none() || observed >= object.metadata.generation
        };
        let containers = containers(pod).map(|(spec, status)| {
            let run = Run {
                image: text(&spec["image"]).into(),
                id: text(&status["containerID"]).into(),
                restarts: status["restartCount"].as_u64().unwrap_or_default(),
            };
            let is_running = status["state"]["running"].is_object();
            let name = text(&spec["name"]).into();
            Container { name, run, is_running, is_ready: status["ready"] == true }
        });
        Self {
            unreadable: update.as_ref().err().map(ToString::to_string),
            update: update.unwrap_or_default(),
            containers: containers.collect(),
            unready_since: match condition(pod, "Ready") {
                Some(ready) if ready["status"] == "True" => None,
                ready => Some(ready.map(since).unwrap_or_default()),
            },
            is_observed: is_current(&pod["status"]),
            resize: Resize::read(pod, is_current),
        }
    }
}

impl Resize {
    fn read(pod: &Value, is_current: impl Fn(&Value) -> bool) -> Self {
        let mut conditions = ["PodResizePending", "PodResizeInProgress"].into_iter();
        let news =
            conditions.find_map(|name| condition(pod, name).filter(|c| c["status"] == "True"));
        let why = |condition: &Value| {
            let told = ["message", "reason"].iter().find_map(|field| condition[field].as_str());
            told.unwrap_or("it is still in progress").to_owned()
        };
        let is_granted = is_current(&pod["status"]) && containers(pod).all(has_its_resources);
        // While a container's memory is no whole number of bytes, a kubelet of 1.34 never takes
        // PodResizeInProgress back. That has a reason only after an error.
        let is_left_over = |news: &Value| {
            news["reason"].is_null() && containers(pod).any(has_a_fraction_of_a_byte)
        };
        match news {
            Some(news) if is_granted && is_left_over(news) => Self::Granted,
            Some(news) if news["reason"] != "Infeasible" => {
                Self::Delayed { since: since(news), why: why(news) }
            }
            Some(news) if is_current(news) => Self::Infeasible { why: why(news) },
            None if is_granted => Self::Granted,
            _ => Self::Awaited,
        }
    }
}

/// The spec and the status of each container.
fn containers(pod: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    let statuses = items(&pod["status"]["containerStatuses"]);
    items(&pod["spec"]["containers"]).iter().map(|spec| {
        (
            spec,
            statuses.iter().find(|status| status["name"] == spec["name"]).unwrap_or(&Value::Null),
        )
    })
}

fn has_a_fraction_of_a_byte((spec, _): (&Value, &Value)) -> bool {
    let memory =
        ["requests", "limits"].map(|list| Quantity::try_from(&spec["resources"][list]["memory"]));
    memory.into_iter().flatten().any(|exact| exact != exact.rounded_up())
}

/// A container that is not running gets them when it starts.
fn has_its_resources((spec, status): (&Value, &Value)) -> bool {
    let amounts = ["requests/cpu", "requests/memory", "limits/cpu", "limits/memory"];
    let is_met = |amount: &str| {
        let of = |side: &Value| {
            let exact = Quantity::try_from(side.pointer(&format!("/resources/{amount}"))?).ok()?;
            // 1.2Gi is no whole number of bytes, and a kubelet reports only those.
            Some(if amount.ends_with("memory") { exact.rounded_up() } else { exact })
        };
        of(spec).zip(of(status)).is_none_or(|(wanted, actual)| wanted == actual)
    };
    !status["state"]["running"].is_object() || amounts.into_iter().all(is_met)
}
