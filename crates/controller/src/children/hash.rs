//! The hash on a child's pods.

use serde_json::json;
use tidegate_api::{template::meaning, united_deployment::Subset};

use crate::model::hash::short_hash;

/// A hash of all that a subset adds to the pod template.
pub fn subset_hash(subset: &Subset) -> String {
    let placement = json!({ "term": subset.node_selector_term, "tolerations": subset.tolerations });
    short_hash(&json!([meaning(&placement), subset.patch]), 10)
}
