//! A workload as it is stored, which may be invalid.

use kube::core::{DynamicObject, ObjectMeta};
use serde_json::Value;
use tidegate_api::{
    FieldError, decode, extensions::Extensions, kinds, kinds::Spec, reason::Reason,
    rollout_policy::Release, takeover::Custody,
};

use crate::model::{
    desired::Desired, object::Record, options::Options, pass::Reconciler, workload::WorkloadMeta,
};

pub struct Stored<R: Reconciler> {
    pub workload: WorkloadMeta,
    pub settings: Result<(R::Spec, Extensions), FieldError>,
    pub status: R::Status,
    /// Why the stored status cannot be read. It then counts as none, and is written anew.
    pub status_error: Option<FieldError>,
    pub release: Option<Box<Release>>,
    pub custody: Custody,
    was_moving: bool,
}

impl<R: Reconciler> Record for Stored<R> {
    fn read(object: &DynamicObject) -> Option<Self> {
        let status = decode::<Option<R::Status>>("status", &object.data["status"]);
        let typed = object.types.as_ref();
        let kind = typed.and_then(|typed| kinds::of(&typed.api_version, &typed.kind));
        Some(Self {
            workload: WorkloadMeta::read(kind.unwrap_or(R::Spec::KIND), &object.metadata)?,
            settings: kinds::read(&object.metadata, &object.data["spec"]),
            status_error: status.as_ref().err().cloned(),
            status: status.ok().flatten().unwrap_or_default(),
            release: Release::of(&object.data).map(Box::new),
            custody: Custody::of(&object.data["status"]),
            was_moving: object.data["status"]["rollout"]["reason"] == Reason::Moving.as_str(),
        })
    }
}

impl<R: Reconciler> Stored<R> {
    /// Whether this is the first pass since it was moved from another API group.
    pub fn has_just_moved(&self) -> bool {
        self.was_moving && !self.workload.is_moving()
    }
}

/// What a manifest asks for, stored or not.
pub fn desired_by<R: Reconciler>(object: &Value, options: &Options) -> Result<Desired, FieldError> {
    let metadata: ObjectMeta = decode("metadata", &object["metadata"])?;
    let (spec, extensions) = kinds::read(&metadata, &object["spec"])?;
    R::desired(&WorkloadMeta::unstored(R::Spec::KIND, &metadata), &spec, &extensions, options)
}
