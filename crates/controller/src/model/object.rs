//! What is kept of a Kubernetes object: its metadata, and a small record.

use std::{fmt, ops::Deref, sync::Arc};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::{DynamicObject, ObjectMeta};

/// A workload of the kind at hand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    /// No object can have it, so it stands for all the workloads of a namespace.
    pub const EVERY_NAME: &str = "*";
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// The little that is kept of an object besides its [`Meta`].
pub trait Record: Sized + Send + Sync + 'static {
    /// `None` leaves the object out of the cache.
    fn read(object: &DynamicObject) -> Option<Self>;

    /// The fields of this object's spec that [`read`](Self::read) is not given, to spare parsing them.
    fn unread(_: &ObjectMeta) -> &'static [&'static str] {
        &[]
    }
}

impl Record for () {
    fn read(_: &DynamicObject) -> Option<Self> {
        Some(())
    }
}

#[derive(Debug)]
pub struct Cached<T> {
    pub meta: Meta,
    pub record: T,
}

impl<T: Record> Cached<T> {
    pub fn read(object: &DynamicObject) -> Option<Self> {
        Some(Self { meta: Meta::read(&object.metadata), record: T::read(object)? })
    }
}

impl<T> Deref for Cached<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.record
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meta {
    pub name: String,
    pub uid: String,
    pub version: Version,
    pub created: Timestamp,
    /// When a terminating object's grace period ends.
    pub deleted: Option<Timestamp>,
    pub owners: Arc<[OwnerReference]>,
}

/// How an object stands to a would-be controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    Owned,
    Orphan,
    Foreign,
}

impl Meta {
    fn read(metadata: &ObjectMeta) -> Self {
        Self {
            name: metadata.name.clone().unwrap_or_default(),
            uid: metadata.uid.clone().unwrap_or_default(),
            version: Version::read(metadata.resource_version.as_deref()),
            created: metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
            deleted: metadata.deletion_timestamp.as_ref().map(|time| time.0),
            owners: metadata.owner_references.as_deref().unwrap_or_default().into(),
        }
    }

    pub fn is_terminating(&self) -> bool {
        self.deleted.is_some()
    }

    pub fn controller(&self) -> Option<&OwnerReference> {
        controller(&self.owners)
    }

    pub fn ownership(&self, uid: &str) -> Ownership {
        match self.controller() {
            Some(controller) if controller.uid == uid => Ownership::Owned,
            Some(_) => Ownership::Foreign,
            None => Ownership::Orphan,
        }
    }
}

pub fn controller(owners: &[OwnerReference]) -> Option<&OwnerReference> {
    owners.iter().find(|owner| owner.controller == Some(true))
}

pub fn label<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    metadata.labels.as_ref()?.get(key).map(String::as_str)
}

pub fn annotation<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    metadata.annotations.as_ref()?.get(key).map(String::as_str)
}

/// A resourceVersion. Those of one resource are ordered as numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(u64);

impl Version {
    pub fn read(text: Option<&str>) -> Self {
        Self(text.and_then(|text| text.parse().ok()).unwrap_or_default())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One workload's objects of one resource, in the order of their names.
pub type View<T> = Vec<Arc<Cached<T>>>;

pub fn named<'a, T>(view: &'a View<T>, name: &str) -> Option<&'a Cached<T>> {
    let position = view.binary_search_by(|object| object.meta.name.as_str().cmp(name)).ok()?;
    view.get(position).map(AsRef::as_ref)
}
