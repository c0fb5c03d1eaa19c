//! `lint`: admission's rules without a cluster, and a warning where a rollout may mean downtime.

use std::fmt;

use anyhow::Result;
use k8s_openapi::api::core::v1::{PersistentVolumeClaimTemplate, PodTemplateSpec};
use serde::Serialize;
use serde_ignored::{Path, deserialize};
use tidegate_api::{ChangedTemplate, FieldError, TemplateKind, rollout_policy};

use crate::{
    manifest::{Contents, Files, Manifest, PolicyManifest, Source},
    outcome::Outcome,
    output::{BAD, Format, PENDING, paint, plural, printable, say},
    workload,
};

#[derive(Default, Serialize)]
struct Report {
    workloads: usize,
    policies: usize,
    findings: Vec<Finding>,
    /// The error of each file that cannot be read.
    unreadable: Vec<String>,
}

#[derive(Serialize)]
struct Finding {
    severity: Severity,
    file: String,
    line: Option<u64>,
    /// The name of the workload, or of the RolloutPolicy.
    workload: String,
    field: String,
    message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Error,
    Warning,
}

pub fn run(files: &Files, format: Format) -> Result<Outcome> {
    let mut report = Report::default();
    for file in files.read_each()? {
        match file {
            Ok(Contents { workloads, policies }) => {
                report.workloads += workloads.len();
                report.policies += policies.len();
                report.findings.extend(workloads.iter().flat_map(check));
                report.findings.extend(policies.iter().flat_map(check_policy));
            }
            Err(error) => report.unreadable.push(format!("{error:#}")),
        }
    }
    report.unreadable.iter().for_each(|why| say(format_args!("error: {why}")));
    format.print(&report)?;
    if !report.unreadable.is_empty() {
        return Ok(Outcome::Incomplete);
    }
    Ok(Outcome::failed_if(report.count(Severity::Error) > 0))
}

fn check(manifest: &Manifest) -> Vec<Finding> {
    let object = manifest.object();
    let mut found = manifest.kind.validate(&object, None);
    if found.errors.is_empty() && object["metadata"]["generateName"].is_null() {
        found.errors.extend(manifest.name_error());
    }
    let split = |warning: &String| {
        let (path, message) = warning.split_once(' ').unwrap_or(("", warning));
        FieldError::new(path.trim_end_matches(':'), message)
    };
    let mut warnings = Vec::from_iter(found.warnings.iter().map(split));
    warnings.extend(found.templates.iter().flat_map(unknown_fields));
    if found.errors.is_empty() {
        warnings.extend(downtime(manifest));
    }
    let finding = |severity, error| {
        Finding::new(severity, manifest.target().to_string(), &manifest.source, error)
    };
    let errors = found.errors.into_iter().map(|error| finding(Severity::Error, error));
    errors.chain(warnings.into_iter().map(|warning| finding(Severity::Warning, warning))).collect()
}

fn check_policy(policy: &PolicyManifest) -> Vec<Finding> {
    let errors = rollout_policy::validate(&policy.object).errors.into_iter();
    errors
        .map(|error| Finding::new(Severity::Error, policy.name(), &policy.source, error))
        .collect()
}

impl Finding {
    fn new(
        severity: Severity,
        workload: String,
        source: &Source,
        FieldError { path, message }: FieldError,
    ) -> Self {
        let (file, line) = (source.file().into(), source.line(&path));
        Self { severity, file, line, workload, field: path, message }
    }
}

/// Only a cluster can tell a misspelt field from one that is newer than this program.
fn unknown_fields(changed: &ChangedTemplate) -> Vec<FieldError> {
    let mut unknown = Vec::new();
    let note = |path: Path| {
        let message = "is no field of Kubernetes 1.34: check its spelling and indentation";
        unknown.push(FieldError::new(format!("{}{}", changed.path, spell(&path)), message));
    };
    let template = &changed.template;
    match changed.kind {
        TemplateKind::Pod => drop(deserialize::<_, _, PodTemplateSpec>(template, note)),
        TemplateKind::Claim => {
            drop(deserialize::<_, _, PersistentVolumeClaimTemplate>(template, note))
        }
    }
    unknown
}

fn spell(path: &Path) -> String {
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, index } => format!("{}[{index}]", spell(parent)),
        Path::Map { parent, key } => format!("{}.{key}", spell(parent)),
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => spell(parent),
    }
}

fn downtime(manifest: &Manifest) -> Option<FieldError> {
    let field = manifest.kind.strategy_field;
    let message = "lets a rollout take every replica down at once: set maxSurge to 1 and maxUnavailable to 0, or run more replicas";
    let workload = workload::read(manifest.kind, &manifest.object())?;
    // Admission's own rules already warn of a role with one group and no surge.
    (workload.permits_downtime() && workload.lone_roles().is_empty())
        .then(|| FieldError::new(field, message))
}

impl Report {
    fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding { severity, file, line, workload, field, message } in &self.findings {
            let severity = match severity {
                Severity::Error => paint(BAD, "error"),
                Severity::Warning => paint(PENDING, "warning"),
            };
            let line = line.map(|line| format!(":{line}")).unwrap_or_default();
            let what = printable(&format!("{workload}: {field}: {message}"));
            writeln!(f, "{}{line}: {severity}: {what}", printable(file))?;
        }
        let (errors, warnings) = (self.count(Severity::Error), self.count(Severity::Warning));
        let unreadable = match self.unreadable.len() {
            0 => String::new(),
            files => format!(", {}", plural(files, "unreadable file")),
        };
        let policies = match self.policies {
            0 => String::new(),
            1 => ", 1 policy".into(),
            count => format!(", {count} policies"),
        };
        writeln!(
            f,
            "{}{policies}, {}, {}{unreadable}",
            plural(self.workloads, "workload"),
            plural(errors, "error"),
            plural(warnings, "warning")
        )
    }
}
