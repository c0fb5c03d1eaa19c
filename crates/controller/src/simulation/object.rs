//! One version of a stored object, and how its fields are read.

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

use kube::core::{DynamicObject, ObjectMeta};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tidegate_api::{json::text, template::items};

use crate::model::object::{Cached, Record};

type AnyRecord = Option<Arc<dyn Any + Send + Sync>>;

pub struct Object {
    /// Its `data` is the whole object.
    parsed: DynamicObject,
    /// As in the operator's caches, a version is read only once.
    records: Mutex<Vec<(TypeId, AnyRecord)>>,
}

impl Object {
    pub fn new(data: Value) -> Arc<Self> {
        let metadata = ObjectMeta::deserialize(&data["metadata"]).unwrap();
        let parsed = DynamicObject { types: None, metadata, data };
        Arc::new(Self { parsed, records: Mutex::default() })
    }

    pub fn json(&self) -> &Value {
        &self.parsed.data
    }

    pub fn metadata(&self) -> &ObjectMeta {
        &self.parsed.metadata
    }

    pub fn kind(&self) -> &str {
        text(&self.json()["kind"])
    }

    pub fn record<T: Record>(&self) -> Option<Arc<Cached<T>>> {
        let mut records = self.records.lock();
        let known = records.iter().position(|(id, _)| *id == TypeId::of::<T>());
        let position = known.unwrap_or_else(|| {
            let mut object = self.parsed.clone();
            if let Some(spec) = object.data.get_mut("spec").and_then(Value::as_object_mut) {
                spec.retain(|field, _| !T::unread(self.metadata()).contains(&field.as_str()));
            }
            let record = Cached::<T>::read(&object).map(|record| Arc::new(record) as _);
            records.push((TypeId::of::<T>(), record));
            records.len() - 1
        });
        records[position].1.clone()?.downcast().ok()
    }
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

/// The names of the claims that a pod mounts.
pub fn claims(pod: &Value) -> impl Iterator<Item = &str> {
    let volumes = items(&pod["spec"]["volumes"]).iter();
    volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str())
}

pub fn holds(pod: &Value, condition: &str) -> bool {
    let mut conditions = items(&pod["status"]["conditions"]).iter();
    conditions.any(|c| c["type"] == condition && c["status"] == "True")
}
