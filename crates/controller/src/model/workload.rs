use std::borrow::Cow;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::ObjectMeta;
use tidegate_api::{
    StringMap,
    kinds::{self, KindInfo},
    own_group,
};

use crate::model::object::Key;

/// Who a workload is, whatever its kind.
#[derive(Clone, Debug)]
pub struct WorkloadMeta {
    pub kind: &'static KindInfo,
    pub key: Key,
    pub uid: String,
    pub generation: i64,
    pub created: Timestamp,
    pub labels: StringMap,
    pub annotations: StringMap,
    /// The workload that runs this one, and its name.
    pub parent: Option<(&'static KindInfo, String)>,
}

impl WorkloadMeta {
    pub fn read(kind: &'static KindInfo, metadata: &ObjectMeta) -> Option<Self> {
        let is_stored = metadata.uid.is_some() && metadata.namespace.is_some();
        is_stored.then(|| Self::unstored(kind, metadata))
    }

    /// For a manifest, which has no UID and may have no namespace.
    pub fn unstored(kind: &'static KindInfo, metadata: &ObjectMeta) -> Self {
        let text = |field: &Option<String>| field.clone().unwrap_or_default();
        let mut annotations = metadata.annotations.clone().unwrap_or_default();
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        Self {
            kind,
            key: Key { namespace: text(&metadata.namespace), name: text(&metadata.name) },
            uid: text(&metadata.uid),
            generation: metadata.generation.unwrap_or_default(),
            created: metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
            labels: metadata.labels.clone().unwrap_or_default(),
            annotations,
            parent: kinds::parent(metadata.owner_references.as_deref().unwrap_or_default()),
        }
    }

    pub fn name(&self) -> &str {
        &self.key.name
    }

    /// What to hash for the name of an object, so that a workload of the same name in the other
    /// API group does not pick that name too.
    pub fn salted<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.kind.is_in_own_group() {
            [own_group::NAME, text].concat().into()
        } else {
            text.into()
        }
    }

    pub fn is_moving(&self) -> bool {
        self.annotations.contains_key(own_group::MOVING)
    }

    /// The reference that makes this workload an object's controller.
    pub fn as_controller(&self) -> OwnerReference {
        let resource = self.kind.resource();
        OwnerReference {
            api_version: resource.api_version,
            kind: resource.kind,
            name: self.key.name.clone(),
            uid: self.uid.clone(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }
    }
}
