//! Updates a unit's pods where they stand: one pod of a CloneSet, or all of a group.
//!
//! [`begin`] writes what is to be done into an annotation of the pod. From then on the pod alone
//! says what comes next, so the operator may restart at any moment:
//!
//! 1. Its readiness gate closes, if a container will restart, and the grace period passes.
//! 2. It is resized, and the node grants that.
//! 3. Its metadata and images are patched, the containers of the highest priority first.
//! 4. Once those containers run anew, [`finish`] removes the annotation, and the gate opens.
//!
//! The pods of a unit take each of these steps together. If one is refused, or a resize does not
//! happen, the update has [`failed`].

mod failed;
mod gate;
mod policy;
mod progress;
mod state;

use kube::api::Patch;
use serde_json::{Value, json};
use tidegate_api::{in_place::Change, json::entry, reason::Reason};

pub use self::{
    gate::Gate,
    policy::Policy,
    progress::{Progress, advance},
    state::InPlaceState,
};
use crate::model::{
    event::Event,
    object::Meta,
    pod::IN_PLACE_UPDATE,
    resource::Resource,
    step::{Step, Verb, Write, annotating},
};

/// A pod of any kind of workload.
#[derive(Clone, Copy)]
pub struct Pod<'a> {
    pub meta: &'a Meta,
    pub in_place_state: &'a InPlaceState,
}

/// Starts an update, or redirects the one under way. `patch` has the kind's own labels.
pub fn begin(pod: Pod, change: Change, patch: Value) -> Write {
    let underway = pod.in_place_state.underway.as_ref();
    let mut update = underway.map(|underway| underway.update.clone()).unwrap_or_default();
    update.pending.extend(change);
    update.failure = None;
    annotated(pod, Some(json!(update).to_string()), patch)
}

pub fn finish(pod: Pod, patch: Value) -> Step {
    let unreadable = pod.in_place_state.underway.as_ref().and_then(|now| now.unreadable.as_ref());
    let event = unreadable.map(|error| {
        let message = format!(
            "removed {IN_PLACE_UPDATE} from {}, as it cannot be read ({error}); delete the pod if it \
             lacks part of its update",
            pod.meta.name
        );
        Event::warning(Reason::UnreadableUpdate, message)
    });
    Step { event, ..annotated(pod, None, patch).into() }
}

/// Fails if the pod has changed since it was read.
fn annotated(pod: Pod, update: Option<String>, mut patch: Value) -> Write {
    *entry(&mut patch, &["metadata", "annotations", IN_PLACE_UPDATE]) = update.into();
    patch["metadata"]["resourceVersion"] = pod.meta.version.to_string().into();
    write(pod.meta, Verb::Patch(Patch::Strategic(patch)))
}

/// Stores how far the update is.
fn note(pod: Pod, update: &state::Update) -> Write {
    let patch = annotating(json!({ IN_PLACE_UPDATE: json!(update).to_string() }));
    write(pod.meta, Verb::Patch(of_this_pod(pod.meta, patch)))
}

/// A patch for fields that only tidegate writes, so that a busy kubelet cannot make it conflict.
fn of_this_pod(meta: &Meta, mut patch: Value) -> Patch<Value> {
    patch["metadata"]["uid"] = meta.uid.as_str().into();
    Patch::Strategic(patch)
}

fn write(meta: &Meta, verb: Verb) -> Write {
    Write { resource: Resource::Pod, name: meta.name.clone(), verb }
}
