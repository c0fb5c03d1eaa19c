//! Naming a workload, and finding its parts in its JSON.

use std::{fmt, str::FromStr};

use anyhow::{Context, Error, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidegate_api::{
    json::text,
    kinds,
    kinds::{KindInfo, PodSource},
};
use tidegate_controller::{Options, preview::Workload};

#[derive(clap::Args)]
pub struct Named {
    /// lws/NAME, clone/NAME, ud/NAME or dset/NAME; tclone/NAME or tud/NAME for apps.tidegate.dev
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, required = true)]
    words: Vec<String>,
}

impl Named {
    pub fn parse(&self) -> Result<Target> {
        self.words.join("/").parse()
    }
}

/// `KIND/NAME...`, or `KIND NAME...`.
pub fn targets(words: &[String]) -> Result<Vec<Target>> {
    match words {
        [kind, names @ ..] if !kind.contains('/') && !names.is_empty() => {
            names.iter().map(|name| format!("{kind}/{name}").parse()).collect()
        }
        _ => words.iter().map(|word| word.parse()).collect(),
    }
}

/// The kind that kubectl knows by this name, which may end in its version and group.
pub fn kind_called(resource: &str) -> Option<&'static KindInfo> {
    let resource = resource.to_lowercase();
    let (word, group) = resource.split_once('.').unwrap_or((&resource, ""));
    let kind = kinds::ALL.iter().copied().find(|kind| {
        [kind.short_name, kind.singular, &kind.resource().plural].contains(&word)
            || kind.other_short_names.contains(&word)
    })?;
    let own = kind.in_other_group().filter(|other| other.is_in_own_group());
    own.filter(|_| group.contains("tidegate")).or(Some(kind))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub kind: &'static KindInfo,
    pub name: String,
}

impl Target {
    pub fn of(kind: &'static KindInfo, object: &Value) -> Self {
        Self { kind, name: text(&object["metadata"]["name"]).into() }
    }

    /// The workload that runs this object.
    pub fn parent_of(object: &Value) -> Option<Self> {
        let owners = Vec::deserialize(&object["metadata"]["ownerReferences"]).ok()?;
        kinds::parent(&owners).map(|(kind, name)| Self { kind, name })
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(words: &str) -> Result<Self> {
        let advice = || {
            let forms = kinds::ALL.iter().map(|kind| format!("{}/NAME", kind.short_name));
            format!(
                "{words:?} names no workload: write one of {}",
                Vec::from_iter(forms).join(", ")
            )
        };
        let (resource, name) = words.split_once('/').with_context(advice)?;
        let kind = kind_called(resource).with_context(advice)?;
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
        write!(f, "{}/{}", self.kind.short_name, self.name)
    }
}

impl Serialize for Target {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What makes the pods, and where its `metadata` and `spec` are: in the workload itself, in a
/// UnitedDeployment's template, or in each role.
pub fn maker(kind: &'static KindInfo, object: &Value) -> Result<PodSource> {
    kind.pod_source(object).context("spec.template has no template that tidegate runs")
}

/// Every pod template in the workload. A leader's comes after its workers'.
pub fn pod_templates(kind: &'static KindInfo, object: &Value) -> Vec<Value> {
    let Some(source) = kind.pod_source(object) else { return Vec::new() };
    let each =
        source.templates(object).iter().flat_map(|it| source.kind.pod_templates(&it["spec"]));
    each.map(|(_, pod)| pod).collect()
}

/// What it asks for, under the chart's defaults. `None` for a spec that cannot run.
pub fn read(kind: &'static KindInfo, object: &Value) -> Option<Workload> {
    Workload::read(kind, object, &Options::default()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_name_in_a_crd_names_its_kind() {
        for &kind in kinds::ALL {
            for name in kind.definition()["spec"]["names"]["shortNames"].as_array().unwrap() {
                assert_eq!(kind_called(text(name)), Some(kind), "{name}");
            }
        }
        assert_eq!("disaggset/llm".parse::<Target>().unwrap().to_string(), "dset/llm");
    }

    #[test]
    fn a_kind_goes_by_any_name_that_kubectl_knows() {
        for words in ["clone/web", "CloneSet/web", "clonesets/web", "cloneset.apps.kruise.io/web"] {
            assert_eq!(words.parse::<Target>().unwrap().to_string(), "clone/web");
        }
        for words in [
            "tclone/web",
            "cloneset.apps.tidegate.dev/web",
            "clonesets.v1alpha1.apps.tidegate.dev/web",
        ] {
            assert_eq!(words.parse::<Target>().unwrap().to_string(), "tclone/web");
        }
        for words in ["web", "deploy/web", "clone/", "clone/..", "clone/a/b", "clone/a,b=c"] {
            assert!(words.parse::<Target>().is_err(), "{words}");
        }
    }
}
