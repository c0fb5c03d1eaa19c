//! Naming a workload, and finding its parts in its JSON.

use std::{fmt, str::FromStr};

use anyhow::{Context, Error, Result, ensure};
use serde::Serialize;
use serde_json::Value;
use tidegate_api::{Kind, json::text, united_deployment::ChildKind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub kind: Kind,
    pub name: String,
}

impl Target {
    pub fn of(kind: Kind, object: &Value) -> Self {
        Self { kind, name: text(&object["metadata"]["name"]).into() }
    }
}

fn short_name(kind: Kind) -> &'static str {
    match kind {
        Kind::LeaderWorkerSet => "lws",
        Kind::CloneSet => "clone",
        Kind::UnitedDeployment => "ud",
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(words: &str) -> Result<Self> {
        let advice =
            || format!("{words:?} names no workload: write lws/NAME, clone/NAME or ud/NAME");
        let (resource, name) = words.split_once('/').with_context(advice)?;
        let resource = resource.split('.').next().unwrap_or(resource).to_lowercase();
        let is_called = |kind: &Kind| {
            [short_name(*kind), kind.singular(), &kind.resource().plural]
                .contains(&resource.as_str())
        };
        let kind = Kind::ALL.into_iter().find(is_called).with_context(advice)?;
        ensure!(is_name(name), advice());
        Ok(Self { kind, name: name.into() })
    }
}

/// Whether it is safe in a URL and in a selector, as every name of an object or a namespace is.
pub fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.'))
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", short_name(self.kind), self.name)
    }
}

impl Serialize for Target {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What makes the pods, and the path to its `metadata` and `spec`: the workload itself, or a
/// UnitedDeployment's template.
pub fn maker(kind: Kind, object: &Value) -> Result<(ChildKind, Vec<&'static str>)> {
    Ok(match kind {
        Kind::LeaderWorkerSet => (ChildKind::LeaderWorkerSet, Vec::new()),
        Kind::CloneSet => (ChildKind::CloneSet, Vec::new()),
        Kind::UnitedDeployment => {
            let is_given =
                |child: &ChildKind| object["spec"]["template"][child.field()].is_object();
            let child = ChildKind::ALL
                .into_iter()
                .find(is_given)
                .context("spec.template has no template that tidegate runs")?;
            (child, vec!["spec", "template", child.field()])
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_goes_by_any_name_that_kubectl_knows() {
        for words in ["clone/web", "CloneSet/web", "clonesets/web", "cloneset.apps.kruise.io/web"] {
            assert_eq!(words.parse::<Target>().unwrap().to_string(), "clone/web");
        }
        for words in ["web", "deploy/web", "clone/", "clone/..", "clone/a/b", "clone/a,b=c"] {
            assert!(words.parse::<Target>().is_err(), "{words}");
        }
    }
}
