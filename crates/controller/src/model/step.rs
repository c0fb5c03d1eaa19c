//! What a kind decides to do, as plain data.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{Patch, PropagationPolicy};
use serde_json::{Value, json};
use tidegate_api::{json::entry, own_group};

use crate::model::{event::Event, object::Meta, resource::Resource};

/// One request, in the workload's namespace.
#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub resource: Resource,
    pub name: String,
    pub verb: Verb,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verb {
    Create(NewObject),
    /// Creates it, unless an object of that name exists.
    Ensure(NewObject),
    Patch(Patch<Value>),
    /// A patch through a subresource.
    PatchPart(Part, Patch<Value>),
    /// A patch of owners, made only if the workload is not being deleted.
    Adopt(Patch<Value>),
    Delete {
        uid: String,
        dependents: PropagationPolicy,
    },
}

/// An object to create, as JSON text. Many passes wait with their pods at once, and a tree takes
/// five times the memory.
#[derive(Clone, Debug, PartialEq)]
pub struct NewObject(Box<str>);

impl NewObject {
    pub fn of(object: &Value) -> Self {
        Self(object.to_string().into())
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    pub fn to_value(&self) -> Value {
        serde_json::from_str(&self.0).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Status,
    Resize,
}

impl Part {
    pub fn subresource(self) -> &'static str {
        match self {
            Self::Status => "status",
            Self::Resize => "resize",
        }
    }
}

impl Write {
    pub fn create(resource: Resource, object: Value) -> Self {
        Self::of_object(resource, object, Verb::Create)
    }

    pub fn ensure(resource: Resource, object: Value) -> Self {
        Self::of_object(resource, object, Verb::Ensure)
    }

    /// A merge patch of the object, if it has not changed since it was read.
    pub fn patch(resource: Resource, meta: &Meta, patch: Value) -> Self {
        Self { resource, name: meta.name.clone(), verb: Verb::Patch(unless_changed(meta, patch)) }
    }

    /// A merge patch of its status, on the same condition.
    pub fn patch_status(resource: Resource, meta: &Meta, status: Value) -> Self {
        let patch = unless_changed(meta, json!({ "status": status }));
        Self { resource, name: meta.name.clone(), verb: Verb::PatchPart(Part::Status, patch) }
    }

    /// Puts `owners` first, in place of its controller and of those of the same kind and name.
    pub fn adopt(resource: Resource, meta: &Meta, owners: &[OwnerReference]) -> Self {
        Self::adopt_with(resource, meta, owners, json!({}))
    }

    /// The same, along with a merge patch.
    pub fn adopt_with(
        resource: Resource,
        meta: &Meta,
        owners: &[OwnerReference],
        mut patch: Value,
    ) -> Self {
        let is_replaced = |old: &OwnerReference| {
            old.controller == Some(true)
                || owners.iter().any(|new| (&new.kind, &new.name) == (&old.kind, &old.name))
        };
        let others = meta.owners.iter().filter(|old| !is_replaced(old));
        patch["metadata"]["ownerReferences"] = json!(Vec::from_iter(owners.iter().chain(others)));
        Self { resource, name: meta.name.clone(), verb: Verb::Adopt(unless_changed(meta, patch)) }
    }

    pub fn release(resource: Resource, meta: &Meta, owner_uid: &str) -> Self {
        let others = Vec::from_iter(meta.owners.iter().filter(|owner| owner.uid != owner_uid));
        Self::patch(resource, meta, json!({ "metadata": { "ownerReferences": others } }))
    }

    pub fn delete(resource: Resource, meta: &Meta) -> Self {
        Self::deletion(resource, meta, PropagationPolicy::Background)
    }

    /// It keeps its name until all that it owns is gone.
    pub fn delete_last(resource: Resource, meta: &Meta) -> Self {
        Self::deletion(resource, meta, PropagationPolicy::Foreground)
    }

    /// Deletes it, and leaves what it owns.
    pub fn delete_alone(resource: Resource, meta: &Meta) -> Self {
        Self::deletion(resource, meta, PropagationPolicy::Orphan)
    }

    fn deletion(resource: Resource, meta: &Meta, dependents: PropagationPolicy) -> Self {
        let verb = Verb::Delete { uid: meta.uid.clone(), dependents };
        Self { resource, name: meta.name.clone(), verb }
    }

    fn of_object(resource: Resource, mut object: Value, verb: fn(NewObject) -> Verb) -> Self {
        let api = resource.api();
        object["apiVersion"] = api.api_version.into();
        object["kind"] = api.kind.into();
        let name = object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        Self { resource, name, verb: verb(NewObject::of(&object)) }
    }
}

/// A merge patch of annotations. Null removes one.
pub fn annotating(annotations: Value) -> Value {
    json!({ "metadata": { "annotations": annotations } })
}

fn unless_changed(meta: &Meta, mut patch: Value) -> Patch<Value> {
    patch["metadata"]["resourceVersion"] = meta.version.to_string().into();
    Patch::Merge(patch)
}

/// A write, after those that it depends on. Steps do not depend on each other, and run side by side.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub before: Vec<Write>,
    pub write: Write,
    pub order: WriteOrder,
    /// Reported once the write is made.
    pub event: Option<Event>,
    pub pending_create: Option<PendingCreate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteOrder {
    /// Until this is done, no main step is taken.
    Prerequisite,
    Main,
}

/// The unit that a step adds a pod to. If the step fails, this stands in for the pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PendingCreate {
    /// The hash of its revision.
    pub revision: String,
    /// Its index, if it has one.
    pub index: Option<u32>,
}

impl From<Write> for Step {
    fn from(write: Write) -> Self {
        Self {
            before: Vec::new(),
            write,
            order: WriteOrder::Main,
            event: None,
            pending_create: None,
        }
    }
}

/// Adds those of `more` that are for an object which `steps` leave alone. Two writes to one object
/// would conflict, and the second can wait for the next pass.
pub fn add_unless_written(steps: &mut Vec<Step>, more: Vec<Step>) {
    let is_taken = |Step { write, .. }: &Step| {
        steps
            .iter()
            .any(|step| (step.write.resource, &step.write.name) == (write.resource, &write.name))
    };
    let free = Vec::from_iter(more.into_iter().filter(|step| !is_taken(step)));
    steps.extend(free);
}

impl Step {
    pub fn prerequisite(write: Write) -> Self {
        Self { order: WriteOrder::Prerequisite, ..write.into() }
    }

    pub fn writes(&self) -> impl Iterator<Item = &Write> {
        self.before.iter().chain([&self.write])
    }

    /// Puts [`own_group::MARK`] on all that it creates.
    pub fn mark_as_own_groups(&mut self) {
        for write in self.before.iter_mut().chain([&mut self.write]) {
            if let Verb::Create(object) | Verb::Ensure(object) = &mut write.verb {
                let mut marked = object.to_value();
                *entry(&mut marked, &["metadata", "annotations", own_group::MARK]) = "true".into();
                *object = NewObject::of(&marked);
            }
        }
    }

    pub fn reporting(self, event: Event) -> Self {
        Self { event: Some(event), ..self }
    }
}
