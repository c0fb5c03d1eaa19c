//! What the metadata of any stored object says.

use serde_json::{Value, json};
use tidegate_api::{json::text, template::items, united_deployment::keys::REVISION};

/// Such as "llm-0 in ai".
pub fn placed(object: &Value) -> String {
    let place =
        object["metadata"]["namespace"].as_str().map(|namespace| format!(" in {namespace}"));
    format!("{}{}", text(&object["metadata"]["name"]), place.unwrap_or_default())
}

pub fn is_owned_by(object: &Value, owner: &Value) -> bool {
    let mut owners = items(&object["metadata"]["ownerReferences"]).iter();
    owners.any(|reference| reference["uid"] == owner["metadata"]["uid"])
}

/// The reference to its controller.
pub fn controller_of(object: &Value) -> Option<&Value> {
    items(&object["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)
}

/// The reference that makes `owner` an object's controller.
pub fn as_controller(owner: &Value) -> Value {
    json!({
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": true,
        "blockOwnerDeletion": true,
    })
}

pub fn is_terminating(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

/// Whether its status is about its present spec.
pub fn is_observed(object: &Value) -> bool {
    object["status"]["observedGeneration"].as_i64() >= object["metadata"]["generation"].as_i64()
}

/// The name of the UnitedDeployment's revision that a pod was made from.
pub fn united_deployments_revision(pod: &Value) -> Option<&str> {
    pod["metadata"]["labels"][REVISION].as_str()
}
