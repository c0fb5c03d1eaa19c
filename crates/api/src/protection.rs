//! Protection against deletion, for CloneSets and UnitedDeployments.

use serde_json::Value;

use crate::FieldError;

pub const LABEL: &str = "policy.kruise.io/delete-protection";

/// Why this stored object may not be deleted, if it may not.
pub fn check_deletion(object: &Value) -> Option<FieldError> {
    // A UnitedDeployment may leave its replicas to its subsets.
    let replicas = ["spec", "status"].iter().find_map(|part| object[part]["replicas"].as_u64());
    let message = match object["metadata"]["labels"][LABEL].as_str()? {
        "Always" => "is Always, which forbids deletion: remove the label first",
        "Cascading" if replicas.is_some_and(|replicas| replicas > 0) => {
            "is Cascading, which forbids deletion while there are replicas: scale to 0 first, or \
             remove the label"
        }
        _ => return None,
    };
    Some(FieldError::new(format!("metadata.labels[{LABEL}]"), message))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn cascading_protects_only_a_workload_with_replicas() {
        for (policy, wanted, present, is_protected) in [
            ("Always", json!(0), 0, true),
            ("Cascading", json!(1), 0, true),
            ("Cascading", json!(0), 1, false),
            ("Cascading", json!(null), 1, true),
            ("Never", json!(1), 1, false),
        ] {
            let object = json!({
                "metadata": { "labels": { LABEL: policy } },
                "spec": { "replicas": wanted },
                "status": { "replicas": present },
            });
            assert_eq!(check_deletion(&object).is_some(), is_protected, "{object}");
        }
    }
}
