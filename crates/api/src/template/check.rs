//! The checks of a template that need no cluster.
//!
//! One stored value of the wrong type would stop every typed client from listing the kind.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{PersistentVolumeClaimTemplate, PodTemplateSpec};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Template, is_quantity, items};
use crate::{Findings, decode, names, quantity::Quantity};

pub fn check_pod(path: &str, template: &Value, findings: &mut Findings) {
    check_types::<PodTemplateSpec>(path, template, findings);
    let spec = &template["spec"];
    if items(&spec["containers"]).is_empty() {
        findings.refuse(format!("{path}.spec.containers"), "needs at least one container");
    }
    if spec["restartPolicy"].as_str().is_some_and(|policy| !matches!(policy, "" | "Always")) {
        findings.refuse(format!("{path}.spec.restartPolicy"), "must be Always, or left out");
    }
    if !spec["activeDeadlineSeconds"].is_null() {
        let message = "would end pods that are meant to keep running: leave it out";
        findings.refuse(format!("{path}.spec.activeDeadlineSeconds"), message);
    }
}

pub fn check_claims(path: &str, claims: &[Template], findings: &mut Findings) {
    let mut seen = BTreeSet::new();
    for (index, claim) in claims.iter().enumerate() {
        let path = format!("{path}[{index}]");
        check_types::<PersistentVolumeClaimTemplate>(&path, &claim.to_value(), findings);
        if !names::is_dns_label(&claim.name()) || !seen.insert(claim.name()) {
            let message = "must be unique, and of lower-case letters, digits and '-'";
            findings.refuse(format!("{path}.metadata.name"), message);
        }
        let spec = claim.spec();
        if items(&spec["accessModes"]).is_empty() {
            findings
                .refuse(format!("{path}.spec.accessModes"), "needs a mode, such as ReadWriteOnce");
        }
        if spec["resources"]["requests"]["storage"].is_null() {
            let path = format!("{path}.spec.resources.requests.storage");
            findings.refuse(path, "needs a size, such as 10Gi");
        }
    }
}

fn check_types<T: DeserializeOwned>(path: &str, value: &Value, findings: &mut Findings) {
    match decode::<T>(path, value) {
        Ok(_) => check_quantities(path, "", value, findings),
        Err(error) => findings.errors.push(error),
    }
}

fn check_quantities(path: &str, name: &str, value: &Value, findings: &mut Findings) {
    for (index, item) in items(value).iter().enumerate() {
        check_quantities(&format!("{path}[{index}]"), name, item, findings);
    }
    for (key, value) in value.as_object().into_iter().flatten() {
        let path = format!("{path}.{key}");
        if !is_quantity(name, key) {
            check_quantities(&path, key, value, findings);
        } else if let Err(error) = Quantity::try_from(value) {
            findings.refuse(path, error.to_string());
        }
    }
}
