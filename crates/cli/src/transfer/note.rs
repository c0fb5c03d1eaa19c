//! What a move writes down on an object, so that a later run can go on.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tidegate_api::{
    json::{entry, text},
    own_group::MOVING,
    template::items,
};

/// Keeps a deleted UnitedDeployment until its copy exists.
pub const FINALIZER: &str = MOVING;

/// The value of the annotation [`MOVING`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Note {
    /// A merge patch that puts back what was changed for the move.
    undo: Value,
    /// On a CloneSet's copy: the UID and the generation of what it was made from.
    pub origin: Option<String>,
    pub generation: Option<i64>,
    /// The names of a UnitedDeployment's children, and of its revisions.
    pub children: Vec<String>,
    pub revisions: Vec<String>,
    /// OpenKruise's name for a UnitedDeployment's revision.
    pub upstream_revision: Option<String>,
}

pub fn is_moving(object: &Value) -> bool {
    object["metadata"]["annotations"][MOVING].is_string()
}

pub fn has_finalizer(object: &Value) -> bool {
    items(&object["metadata"]["finalizers"]).contains(&FINALIZER.into())
}

impl Note {
    pub fn of(object: &Value) -> Result<Self> {
        serde_json::from_str(text(&object["metadata"]["annotations"][MOVING])).with_context(|| {
            let name = text(&object["metadata"]["name"]);
            format!("the annotation {MOVING} of {name} was edited: put it back")
        })
    }

    /// A merge patch that makes the `changes` until the move ends, and leaves this note. It fails
    /// if the object has changed since it was read.
    pub fn begin_on(self, object: &Value, mut changes: Value) -> Value {
        Self { undo: reverse(&changes, object), ..self }.put_on(&mut changes);
        changes["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
        changes
    }

    pub fn put_on(&self, object: &mut Value) {
        *entry(object, &["metadata", "annotations", MOVING]) = json!(self).to_string().into();
    }

    /// A merge patch that takes those changes back, with the note and the finalizer.
    pub fn undo_on(self, object: &Value) -> Value {
        let mut patch = self.undo;
        *entry(&mut patch, &["metadata", "annotations", MOVING]) = Value::Null;
        patch["metadata"]["finalizers"] = other_finalizers(object).collect();
        patch
    }
}

pub fn other_finalizers(object: &Value) -> impl Iterator<Item = Value> {
    items(&object["metadata"]["finalizers"]).iter().filter(|name| *name != FINALIZER).cloned()
}

/// The merge patch that gives each field of `patch` the value that it has in `object`.
fn reverse(patch: &Value, object: &Value) -> Value {
    match patch.as_object() {
        Some(fields) => {
            fields.iter().map(|(key, inner)| (key.clone(), reverse(inner, &object[key]))).collect()
        }
        None => object.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_move_changes_is_put_back() {
        let before = json!({
            "metadata": { "resourceVersion": "1", "finalizers": ["a"], "annotations": {} },
            "spec": { "strategy": { "type": "RollingUpdate", "rollingUpdate": { "partition": 0 } } },
        });
        let changes = json!({ "spec": { "paused": true, "strategy": { "type": "OnDelete", "rollingUpdate": null } } });
        let mut object = before.clone();
        json_patch::merge(&mut object, &Note::default().begin_on(&before, changes));
        assert!(is_moving(&object) && object["spec"]["paused"] == true);

        let undo = Note::of(&object).unwrap().undo_on(&object);
        json_patch::merge(&mut object, &undo);
        assert_eq!(object, before);
    }
}
