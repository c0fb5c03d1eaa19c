//! Whether the API server would take the children. Their pod templates are checked elsewhere.

use k8s_openapi::api::apps::v1::{DeploymentSpec, StatefulSetSpec};
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{ChildKind, ChildTemplate, UnitedDeploymentSpec};
use crate::{
    FieldError, Findings, WorkloadSpec,
    clone_set::CloneSetSpec,
    decode,
    extensions::Extensions,
    json::{self, entry},
    leader_worker_set::LeaderWorkerSetSpec,
    template::{Template, check_claims, meaning},
};

impl UnitedDeploymentSpec {
    pub(super) fn check_children(
        &self,
        old: Option<&Self>,
        metadata: &ObjectMeta,
        findings: &mut Findings,
    ) {
        let Ok(chosen) = self.template.chosen() else { return };
        check_overridden(chosen, findings);
        self.check_pod_labels(chosen, findings);

        let old = old.and_then(|old| old.template.chosen().ok());
        let old = old.filter(|old| old.kind == chosen.kind).map(|old| self.sample_spec(old));
        let mut found = Findings::default();
        let outcome = self.check_workload(chosen, old.as_ref(), metadata, &mut found);
        found.errors.extend(outcome.err());

        let path = chosen.path();
        // `check_pod_labels` has seen to the labels, which a patch may supply.
        for error in found.errors.into_iter().filter(|e| e.path != "spec.template.metadata.labels")
        {
            match error.path.as_str() {
                "metadata.name" => findings.errors.push(error),
                "spec.selector" => {}
                below => findings.refuse(format!("{path}.{below}"), error.message),
            }
        }
        findings.warnings.extend(found.warnings.iter().map(|warning| format!("{path}.{warning}")));
    }

    fn check_pod_labels(&self, chosen: ChildTemplate, findings: &mut Findings) {
        let mut found = Findings::default();
        for subset in &self.topology.subsets {
            let child = self.child(subset).map_err(|error| found.errors.push(error));
            for (at, pod) in child.iter().flat_map(|child| child.kind.pod_templates(&child.spec)) {
                let path = match subset.patch {
                    Some(_) => format!("{}.patch", self.path_of(subset)),
                    None => format!("{}.spec.{}", chosen.path(), at.join(".")),
                };
                let labels = Template::deserialize(pod).unwrap_or_default().labels();
                self.selector.check_selects(
                    &format!("{path}.metadata.labels"),
                    &labels,
                    &mut found,
                );
            }
        }
        found.errors.dedup();
        findings.errors.extend(found.errors);
    }

    /// The paths of what it finds start at the template.
    fn check_workload(
        &self,
        chosen: ChildTemplate,
        old: Option<&Value>,
        parent: &ObjectMeta,
        findings: &mut Findings,
    ) -> Result<(), FieldError> {
        let written = chosen.template.to_value();
        let mut metadata: ObjectMeta = decode(
            "metadata",
            written.get("metadata").filter(|m| !m.is_null()).unwrap_or(&json!({})),
        )?;
        // A child's name is cut to fit, and starts as its parent's does.
        metadata.name = parent.name.as_ref().map(|name| name.chars().take(1).collect());
        let spec = self.sample_spec(chosen);
        match chosen.kind {
            ChildKind::CloneSet => check_served::<CloneSetSpec>(&metadata, &spec, old, findings),
            ChildKind::LeaderWorkerSet => {
                check_served::<LeaderWorkerSetSpec>(&metadata, &spec, old, findings)
            }
            ChildKind::Deployment => check_native::<DeploymentSpec>(spec, findings),
            ChildKind::StatefulSet => check_stateful_set(spec, old, findings),
        }
    }

    /// The spec of a child that is large enough for no percentage to round to nothing.
    fn sample_spec(&self, chosen: ChildTemplate) -> Value {
        let mut spec = chosen.template.spec();
        *entry(&mut spec, &["replicas"]) = 100.into();
        if chosen.kind != ChildKind::LeaderWorkerSet {
            *entry(&mut spec, &["selector"]) = json!(self.selector);
        }
        spec
    }
}

/// Upstream lets a CloneSet template carry these, so there they only draw a warning.
fn check_overridden(chosen: ChildTemplate, findings: &mut Findings) {
    let spec = chosen.template.spec();
    let mut flag = |at: &[&str], source| {
        let path = format!("{}.spec.{}", chosen.path(), at.join("."));
        let message = format!("is set for each subset: leave it out, and use {source}");
        match chosen.kind {
            ChildKind::CloneSet => findings.warnings.push(format!("{path} {message}")),
            _ => findings.refuse(path, message),
        }
    };
    if !spec["replicas"].is_null() {
        flag(&["replicas"], "spec.replicas or spec.topology.subsets");
    }
    let is_set = |value: &Value| !value.is_null() && value != 0;
    if let Some(at) = chosen.kind.partition_path().filter(|at| is_set(json::at(&spec, at))) {
        flag(at, "spec.updateStrategy.manualUpdate.partitions");
    }
}

/// A kind that tidegate serves is held to its own rules.
fn check_served<S: WorkloadSpec>(
    metadata: &ObjectMeta,
    spec: &Value,
    old: Option<&Value>,
    findings: &mut Findings,
) -> Result<(), FieldError> {
    let spec: S = decode("spec", spec)?;
    spec.check(metadata, findings);
    spec.check_edit(old.and_then(|old| S::deserialize(old).ok()).as_ref(), metadata, findings);
    Extensions::read(S::KIND, metadata).map(drop)
}

/// A field that our types lack may be a typo, or newer than they are.
fn check_native<S: Serialize + DeserializeOwned>(
    mut spec: Value,
    findings: &mut Findings,
) -> Result<(), FieldError> {
    *entry(&mut spec, &["template"]) = json!({});
    let known = json!(decode::<S>("spec", &spec)?);
    warn_of_unknown("spec", &meaning(&spec), &known, findings);
    Ok(())
}

fn warn_of_unknown(path: &str, written: &Value, known: &Value, findings: &mut Findings) {
    for (key, value) in written.as_object().into_iter().flatten() {
        let path = format!("{path}.{key}");
        match known.get(key) {
            Some(known) => warn_of_unknown(&path, value, known, findings),
            None => findings.warnings.push(format!("{path} is unknown: check its spelling")),
        }
    }
}

fn check_stateful_set(
    spec: Value,
    old: Option<&Value>,
    findings: &mut Findings,
) -> Result<(), FieldError> {
    const CLAIMS: &str = "volumeClaimTemplates";
    let claims: Option<Vec<Template>> = decode(&format!("spec.{CLAIMS}"), &spec[CLAIMS])?;
    check_claims(&format!("spec.{CLAIMS}"), &claims.unwrap_or_default(), findings);

    let fixed = |spec: &Value, field: &str| match &meaning(spec)[field] {
        default if default == "OrderedReady" => Value::Null,
        value => value.clone(),
    };
    for field in ["serviceName", "podManagementPolicy", CLAIMS] {
        if old.is_some_and(|old| fixed(old, field) != fixed(&spec, field)) {
            let message = "cannot be changed in a StatefulSet: make a new UnitedDeployment";
            findings.refuse(format!("spec.{field}"), message);
        }
    }
    check_native::<StatefulSetSpec>(spec, findings)
}
