//! Reads manifests as kubectl does.

mod files;
mod lines;
mod parse;

use std::{cell::OnceCell, path::PathBuf, rc::Rc};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use tidegate_api::{
    FieldError,
    json::text,
    kinds::{self, KindInfo},
    rollout_policy,
};

use self::{files::Input, lines::Lines};
use crate::{
    cluster::{Cluster, Connection},
    policy::Policy,
    workload::{Target, is_name},
};

pub const NO_WORKLOAD: &str = "these files hold no workload of a kind that tidegate serves";

#[derive(clap::Args)]
pub struct Files {
    /// A file or folder of manifests, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    pub paths: Vec<PathBuf>,
    /// A folder with a kustomization.yaml, which kubectl builds
    #[arg(short, long, value_name = "FOLDER")]
    pub kustomize: Vec<PathBuf>,
    /// Read the folders within a folder too
    #[arg(short = 'R', long)]
    pub recursive: bool,
}

impl Files {
    pub fn are_given(&self) -> bool {
        !self.paths.is_empty() || !self.kustomize.is_empty()
    }

    /// What each file holds, or why it cannot be read. Objects of other kinds are skipped.
    pub fn read_each(&self) -> Result<Vec<Result<Contents>>> {
        ensure!(self.are_given(), "name the manifests with -f or -k");
        let mut inputs = Vec::new();
        for path in &self.paths {
            inputs.extend(Input::all_at(path, self.recursive)?);
        }
        inputs.extend(self.kustomize.iter().cloned().map(Input::Kustomization));
        Ok(inputs.iter().map(read).collect())
    }

    pub fn read(&self) -> Result<Contents> {
        let mut all = Contents::default();
        for file in self.read_each()? {
            let Contents { workloads, policies } = file?;
            all.workloads.extend(workloads);
            all.policies.extend(policies);
        }
        Ok(all)
    }

    /// At least one.
    pub fn read_workloads(&self) -> Result<Vec<Manifest>> {
        Some(self.read()?.workloads).filter(|all| !all.is_empty()).context(NO_WORKLOAD)
    }
}

#[derive(Default)]
pub struct Contents {
    pub workloads: Vec<Manifest>,
    pub policies: Vec<PolicyManifest>,
}

/// A RolloutPolicy as the API server stores it, and where it was written.
pub struct PolicyManifest {
    pub object: Value,
    pub source: Source,
}

impl PolicyManifest {
    /// Such as "rolloutpolicy/models".
    pub fn name(&self) -> String {
        format!("rolloutpolicy/{}", text(&self.object["metadata"]["name"]))
    }

    pub fn read(&self) -> Result<Policy> {
        Policy::read(&self.object).map_err(|error| {
            anyhow!("{}: {}: {error}", self.source.place(&error.path), self.name())
        })
    }
}

/// A workload, and where it was written.
pub struct Manifest {
    pub kind: &'static KindInfo,
    /// As kubectl sends it. An empty field is a null, which a patch takes as a removal.
    pub sent: Value,
    pub source: Source,
}

struct File {
    name: String,
    text: String,
    documents: usize,
    /// Of each document. Only a mistake needs them.
    lines: OnceCell<Vec<Lines>>,
}

#[derive(Clone)]
pub struct Source {
    file: Rc<File>,
    document: usize,
    /// The path to the object within its document, where that is a List.
    prefix: String,
}

impl Source {
    pub fn file(&self) -> &str {
        &self.file.name
    }

    /// That of the field, or of as much of its path as there is.
    pub fn line(&self, path: &str) -> Option<u64> {
        let File { text, documents, lines, .. } = &*self.file;
        let read = || parse::yaml(text).ok().filter(|lines| lines.len() == *documents);
        let lines = lines.get_or_init(|| read().unwrap_or_default());
        lines.get(self.document)?.find(&format!("{}{path}", self.prefix))
    }

    fn place(&self, path: &str) -> String {
        let line = self.line(path).map(|line| format!(":{line}"));
        format!("{}{}", self.file.name, line.unwrap_or_default())
    }
}

impl Manifest {
    /// As the API server stores it.
    pub fn object(&self) -> Value {
        without_nulls(self.sent.clone())
    }

    pub fn target(&self) -> Target {
        Target::of(self.kind, &self.sent)
    }

    pub fn namespace(&self) -> Option<&str> {
        self.sent["metadata"]["namespace"].as_str().filter(|name| !name.is_empty())
    }

    /// Its own namespace, or else that of `cluster`.
    pub fn home(&self, cluster: &Cluster) -> Result<Cluster> {
        self.namespace().map_or_else(|| Ok(cluster.clone()), |own| cluster.within(own))
    }

    /// The API server's check, which admission leaves to it.
    pub fn name_error(&self) -> Option<FieldError> {
        let message = "is needed, and may have only lower-case letters, digits, '-' and '.'";
        (!is_name(&self.target().name)).then(|| FieldError::new("metadata.name", message))
    }

    /// Whether it names an object that can be looked up under these flags.
    pub fn check(&self, connection: &Connection) -> Result<()> {
        if let Some((own, asked)) = self.namespace().zip(connection.namespace.as_deref()) {
            let target = self.target();
            ensure!(
                own == asked,
                "{target} is in the namespace {own}, and --namespace says {asked}"
            );
        }
        self.name_error().map_or(Ok(()), |error| Err(self.blame(&error)))
    }

    pub fn blame(&self, error: &FieldError) -> anyhow::Error {
        anyhow!("{}: {}: {error}", self.source.place(&error.path), self.target())
    }
}

fn read(input: &Input) -> Result<Contents> {
    let name = input.name();
    let text = input.text().with_context(|| name.clone())?;
    let documents = parse::documents(&name, &text)?;
    let file = Rc::new(File { name, text, documents: documents.len(), lines: OnceCell::new() });
    let mut manifests = Contents::default();
    for (document, object) in documents.into_iter().enumerate() {
        let source = Source { file: file.clone(), document, prefix: String::new() };
        collect(object, source, &mut manifests)?;
    }
    Ok(manifests)
}

fn collect(mut object: Value, source: Source, manifests: &mut Contents) -> Result<()> {
    let (api_version, name) = (text(&object["apiVersion"]), text(&object["kind"]));
    if object.is_null() {
        return Ok(());
    }
    ensure!(
        !api_version.is_empty() && !name.is_empty(),
        "{}: this is no Kubernetes object: it needs apiVersion and kind",
        source.place(if name.is_empty() { "apiVersion" } else { "kind" })
    );
    // It would pass for another project's kind, and be skipped.
    ensure!(
        name.is_ascii(),
        "{}: {name:?} is no kind: type it in ASCII letters",
        source.place("kind")
    );
    if name.ends_with("List") {
        for (index, item) in object["items"].as_array_mut().into_iter().flatten().enumerate() {
            let prefix = format!("{}items[{index}].", source.prefix);
            collect(item.take(), Source { prefix, ..source.clone() }, manifests)?;
        }
    } else if name.eq_ignore_ascii_case(rollout_policy::KIND) && api_version.starts_with("tidegate")
    {
        let served = rollout_policy::resource();
        ensure!(
            (api_version, name) == (&served.api_version, &served.kind),
            "{}: tidegate serves {} of {}, not {name} of {api_version}",
            source.place("apiVersion"),
            served.kind,
            served.api_version
        );
        let object = without_nulls(with_whole_numbers(object));
        manifests.policies.push(PolicyManifest { object, source });
    } else if let Ok(kind) = kinds::named(name.trim_matches(|c: char| !c.is_alphanumeric())) {
        // Any spelling of tidegate's group is a mistake to name, and not another project's kind.
        let kind =
            kind.in_other_group().filter(|_| api_version.contains("tidegate")).unwrap_or(kind);
        let served = kind.resource();
        if (api_version, name) != (&served.api_version, &served.kind) {
            bail!(
                "{}: tidegate serves {kind} of {}, not {name} of {api_version}",
                source.place("apiVersion"),
                served.api_version
            );
        }
        manifests.workloads.push(Manifest { kind, sent: with_whole_numbers(object), source });
    }
    Ok(())
}

/// kubectl sends `5.0` as `5`.
fn with_whole_numbers(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.into_iter().map(|(k, v)| (k, with_whole_numbers(v))).collect()
        }
        Value::Array(items) => items.into_iter().map(with_whole_numbers).collect(),
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().and_then(|real| real.to_string().parse::<i64>().ok());
            whole.map_or(number.into(), Value::from)
        }
        other => other,
    }
}

/// In a subset's patch a null removes a field, and a label's stands for empty text.
pub fn without_nulls(value: Value) -> Value {
    const KEPT: [&str; 4] = ["patch", "labels", "annotations", "nodeSelector"];
    match value {
        Value::Object(fields) => (fields.into_iter().filter(|(_, value)| !value.is_null()))
            .map(|(key, value)| match KEPT.contains(&key.as_str()) {
                true => (key, value),
                false => (key, without_nulls(value)),
            })
            .collect(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}
