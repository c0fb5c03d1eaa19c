//! The review of a RolloutPolicy.

use kube::core::{
    DynamicObject,
    admission::{AdmissionRequest, AdmissionResponse},
};
use serde_json::json;
use tidegate_api::rollout_policy;

use crate::review::refusal;

pub fn review(request: &AdmissionRequest<DynamicObject>) -> AdmissionResponse {
    let mut response = AdmissionResponse::from(request);
    let errors = rollout_policy::validate(&json!(request.object)).errors;
    if !errors.is_empty() {
        response.allowed = false;
        response.result = refusal(&rollout_policy::resource(), &request.name, &errors);
    }
    response
}
