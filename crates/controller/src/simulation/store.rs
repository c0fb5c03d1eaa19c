//! An API server's objects, and the rules by which it takes or refuses a write.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use kube::{api::PropagationPolicy, core::Status};
use serde_json::{Value, json};
use tidegate_api::{json::text, kinds};

use super::{
    CLAIM,
    object::{Object, is_terminating, name},
    patch,
};
use crate::model::{
    api_error::ApiError,
    step::{Verb, Write},
};

pub const GRACE_PERIOD: Duration = Duration::from_secs(30);

/// Sees each object that is about to be written, and may change it or give a reason to refuse it.
pub type Webhook = Box<dyn Fn(&Verb, &mut Value) -> Result<(), &'static str> + Sync>;

/// It has one namespace.
#[derive(Default)]
pub struct Store {
    /// By kind and name.
    objects: BTreeMap<String, BTreeMap<String, Arc<Object>>>,
    /// Every change so far, in order.
    pub changes: Vec<Change>,
    pub now: Timestamp,
    pub has_volcano: bool,
    pub pod_quota: Option<usize>,
    pub webhook: Option<Webhook>,
    /// Why admission refused each workload that it did.
    pub not_admitted: Vec<String>,
}

pub struct Change {
    pub old: Option<Arc<Object>>,
    pub new: Option<Arc<Object>>,
}

impl Change {
    pub fn versions(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.old.iter().chain(&self.new)
    }

    pub fn is_of(&self, kind: &str) -> bool {
        self.versions().any(|object| object.kind() == kind)
    }
}

pub fn refused(code: u16, reason: &str, message: &str) -> ApiError {
    ApiError::Refused(Status::failure(message, reason).with_code(code).boxed())
}

impl Store {
    /// Rises with every change.
    pub fn version(&self) -> usize {
        self.changes.len()
    }

    /// In the order of their names.
    pub fn objects(&self, kind: &str) -> impl Iterator<Item = &Arc<Object>> + use<'_> {
        self.objects.get(kind).into_iter().flat_map(BTreeMap::values)
    }

    pub fn object(&self, kind: &str, name: &str) -> Option<&Arc<Object>> {
        self.objects.get(kind)?.get(name)
    }

    pub fn all(&self, kind: &str) -> impl Iterator<Item = &Value> + use<'_> {
        self.objects(kind).map(|object| object.json())
    }

    pub fn get(&self, kind: &str, name: &str) -> Option<&Value> {
        self.object(kind, name).map(|object| object.json())
    }

    pub fn everything(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.values().flat_map(BTreeMap::values)
    }

    /// Stores it as it is, with a new version if it has changed.
    pub fn put(&mut self, mut object: Value) {
        let (kind, name) = (text(&object["kind"]).to_owned(), name(&object).to_owned());
        if self.get(&kind, &name) != Some(&object) {
            object["metadata"]["resourceVersion"] = (self.version() + 1).to_string().into();
            let new = Object::new(object);
            let old = self.objects.entry(kind).or_default().insert(name, new.clone());
            self.changes.push(Change { old, new: Some(new) });
        }
    }

    pub fn create(&mut self, mut object: Value) -> Result<(), ApiError> {
        if self.get(text(&object["kind"]), name(&object)).is_some() {
            return Err(refused(409, "AlreadyExists", "it already exists"));
        }
        if object["kind"] == "Pod" && self.pod_quota.is_some_and(|n| self.all("Pod").count() >= n) {
            return Err(refused(403, "Forbidden", "exceeded quota: pods"));
        }
        // Padded, so that UIDs sort in the order of creation.
        object["metadata"]["uid"] = format!("{:08}", self.version()).into();
        object["metadata"]["creationTimestamp"] = json!(self.now);
        object["metadata"]["namespace"] = "default".into();
        self.update(object)
    }

    /// Stores it. A workload goes through admission first, and its generation follows its spec.
    pub fn update(&mut self, mut object: Value) -> Result<(), ApiError> {
        if let Ok(kind) = kinds::named(text(&object["kind"])) {
            let old = self.get(kind.name, name(&object));
            kind.default(&mut object);
            if let Some(error) = kind.validate(&object, old).errors.first() {
                self.not_admitted.push(format!("{kind} {}: {error}", name(&object)));
                return Err(refused(422, "Invalid", &error.to_string()));
            }
            let generation = old.and_then(|old| old["metadata"]["generation"].as_i64());
            let is_edited = old.is_none_or(|old| old["spec"] != object["spec"]);
            object["metadata"]["generation"] =
                (generation.unwrap_or(0) + i64::from(is_edited)).into();
        }
        self.put(object);
        Ok(())
    }

    /// A pod with a node goes when its kubelet is done, and a claim when no such pod has it.
    pub fn delete(&mut self, kind: &str, name: &str) {
        let Some(object) = self.get(kind, name) else { return };
        if kind != CLAIM && object["spec"]["nodeName"].is_null() {
            self.remove(kind, name);
        } else if !is_terminating(object) {
            let mut object = object.clone();
            let grace = if kind == CLAIM { Duration::ZERO } else { GRACE_PERIOD };
            object["metadata"]["deletionTimestamp"] = json!(self.now + grace);
            self.put(object);
        }
    }

    /// Removes it at once, and deletes what is left with no owner.
    pub fn remove(&mut self, kind: &str, name: &str) {
        let Some(old) = self.objects.get_mut(kind).and_then(|all| all.remove(name)) else { return };
        self.changes.push(Change { old: Some(old.clone()), new: None });
        for dependent in self.dependents(&old) {
            match dependent.metadata().owner_references.as_deref() {
                Some([_]) => self.delete(dependent.kind(), self::name(dependent.json())),
                _ => self.disown(&dependent, &old),
            }
        }
    }

    /// As when a cluster is lost.
    pub fn remove_everything(&mut self) {
        let all = std::mem::take(&mut self.objects).into_values().flat_map(BTreeMap::into_values);
        self.changes.extend(all.map(|old| Change { old: Some(old), new: None }));
    }

    fn dependents(&self, owner: &Object) -> Vec<Arc<Object>> {
        let is_owned = |object: &&Arc<Object>| {
            let mut owners = object.metadata().owner_references.iter().flatten();
            owners.any(|reference| Some(&reference.uid) == owner.metadata().uid.as_ref())
        };
        self.everything().filter(is_owned).cloned().collect()
    }

    fn disown(&mut self, dependent: &Object, owner: &Object) {
        let Some(mut now) = self.get(dependent.kind(), name(dependent.json())).cloned() else {
            return;
        };
        let owners = now["metadata"]["ownerReferences"].as_array_mut().unwrap();
        owners.retain(|reference| reference["uid"] != owner.json()["metadata"]["uid"]);
        self.put(now);
    }

    pub fn write(&mut self, Write { resource, name, verb }: &Write) -> Result<(), ApiError> {
        let kind = resource.api().kind;
        let old = self.object(&kind, name).cloned();
        let found = || old.as_deref().ok_or_else(|| refused(404, "NotFound", "it is not found"));
        let conflict = || refused(409, "Conflict", "it has been modified");
        let mut new = match verb {
            Verb::Ensure(_) if old.is_some() => return Ok(()),
            Verb::Create(object) | Verb::Ensure(object) => object.to_value(),
            Verb::Patch(patch) | Verb::Adopt(patch) | Verb::PatchPart(_, patch) => {
                let old = found()?.json();
                let new = patch::apply(old, patch).map_err(|why| refused(422, "Invalid", &why))?;
                let is_same = |field| new["metadata"][field] == old["metadata"][field];
                (is_same("resourceVersion") && is_same("uid"))
                    .then_some(new)
                    .ok_or_else(conflict)?
            }
            Verb::Delete { uid, .. } if found()?.json()["metadata"]["uid"] != *uid => {
                return Err(conflict());
            }
            Verb::Delete { .. } => found()?.json().clone(),
        };
        if let Some(webhook) = &self.webhook {
            webhook(verb, &mut new).map_err(|why| refused(403, "Forbidden", why))?;
        }
        match verb {
            Verb::Create(_) | Verb::Ensure(_) => self.create(new),
            Verb::Delete { dependents, .. } => {
                if *dependents == PropagationPolicy::Orphan {
                    let owner = found()?;
                    self.dependents(owner).iter().for_each(|other| self.disown(other, owner));
                }
                self.delete(&kind, name);
                Ok(())
            }
            _ => self.update(new),
        }
    }
}
