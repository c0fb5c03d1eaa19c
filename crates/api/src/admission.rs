//! Defaulting and validation of whole objects, as JSON.

use kube::core::ObjectMeta;
use serde_json::{Value, json};

use crate::{
    ChangedTemplate, FieldError, Findings, Kind, TemplateKind, WorkloadSpec,
    clone_set::CloneSetSpec, decode, extensions::Extensions,
    leader_worker_set::LeaderWorkerSetSpec, template::check_pod,
    united_deployment::UnitedDeploymentSpec,
};

/// Fills in the defaults of the kind's own fields. A spec that cannot be read is left for
/// [`validate`] to refuse.
pub fn default(kind: Kind, object: &mut Value) {
    let Some(spec) = object.get_mut("spec") else { return };
    let defaulted = match kind {
        Kind::LeaderWorkerSet => round_trip::<LeaderWorkerSetSpec>(spec),
        Kind::CloneSet => round_trip::<CloneSetSpec>(spec),
        Kind::UnitedDeployment => round_trip::<UnitedDeploymentSpec>(spec),
    };
    if let Some(defaulted) = defaulted {
        *spec = defaulted;
    }
}

/// Checks a new object, or an edit of `old`.
pub fn validate(kind: Kind, new: &Value, old: Option<&Value>) -> Findings {
    let checked = match kind {
        Kind::LeaderWorkerSet => check::<LeaderWorkerSetSpec>(new, old),
        Kind::CloneSet => check::<CloneSetSpec>(new, old),
        Kind::UnitedDeployment => check::<UnitedDeploymentSpec>(new, old),
    };
    checked.unwrap_or_else(|error| Findings { errors: vec![error], ..Findings::default() })
}

/// Reads a stored object's settings, or gives the first reason why it cannot run.
pub fn read<S: WorkloadSpec>(
    metadata: &ObjectMeta,
    spec: &Value,
) -> Result<(S, Extensions), FieldError> {
    let spec: S = decode("spec", spec)?;
    let extensions = Extensions::read(S::KIND, metadata)?;
    let mut findings = Findings::default();
    spec.check(metadata, &mut findings);
    findings.errors.into_iter().next().map_or(Ok((spec, extensions)), Err)
}

fn round_trip<S: WorkloadSpec>(spec: &Value) -> Option<Value> {
    serde_json::to_value(S::deserialize(spec).ok()?).ok()
}

fn check<S: WorkloadSpec>(new: &Value, old: Option<&Value>) -> Result<Findings, FieldError> {
    let metadata: ObjectMeta = decode("metadata", &new["metadata"])?;
    let spec: S = decode("spec", &new["spec"])?;
    // An object that cannot be read any more must stay open to the edit that mends it.
    let old: Option<S> = old.and_then(|old| S::deserialize(&old["spec"]).ok());

    let mut findings = Findings::default();
    findings.errors.extend(Extensions::read(S::KIND, &metadata).err());
    spec.check(&metadata, &mut findings);
    spec.check_edit(old.as_ref(), &metadata, &mut findings);

    let unchanged = old.as_ref().map(S::pod_templates).unwrap_or_default();
    for (path, template) in spec.pod_templates().into_iter().filter(|t| !unchanged.contains(t)) {
        let errors_before = findings.errors.len();
        check_pod(&path, &template, &mut findings);
        if findings.errors.len() == errors_before {
            findings.templates.push(ChangedTemplate { kind: TemplateKind::Pod, path, template });
        }
    }
    let unchanged = old.as_ref().map(|old| old.claim_templates().1).unwrap_or_default();
    let (list, claims) = spec.claim_templates();
    for (index, claim) in claims.iter().enumerate().filter(|(_, c)| !unchanged.contains(c)) {
        let (path, template) = (format!("{list}[{index}]"), json!({ "spec": claim.spec() }));
        findings.templates.push(ChangedTemplate { kind: TemplateKind::Claim, path, template });
    }
    Ok(findings)
}
