use std::{fmt, str::FromStr};

use kube::core::{ApiResource, ObjectMeta};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Findings, clone_set::CloneSet, leader_worker_set::LeaderWorkerSet, template::Template,
    united_deployment::UnitedDeployment,
};

/// One of the three APIs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    LeaderWorkerSet,
    CloneSet,
    UnitedDeployment,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::LeaderWorkerSet, Self::CloneSet, Self::UnitedDeployment];

    /// The group, version, kind and plural.
    pub fn resource(self) -> ApiResource {
        match self {
            Self::LeaderWorkerSet => ApiResource::erase::<LeaderWorkerSet>(&()),
            Self::CloneSet => ApiResource::erase::<CloneSet>(&()),
            Self::UnitedDeployment => ApiResource::erase::<UnitedDeployment>(&()),
        }
    }

    /// The name of its CustomResourceDefinition.
    pub fn definition_name(self) -> String {
        let resource = self.resource();
        format!("{}.{}", resource.plural, resource.group)
    }

    /// Its key in the chart's values.
    pub fn value_name(self) -> &'static str {
        match self {
            Self::LeaderWorkerSet => "leaderWorkerSet",
            Self::CloneSet => "cloneSet",
            Self::UnitedDeployment => "unitedDeployment",
        }
    }

    /// The lower-case name, as in flags and metrics.
    pub fn singular(self) -> &'static str {
        match self {
            Self::LeaderWorkerSet => "leaderworkerset",
            Self::CloneSet => "cloneset",
            Self::UnitedDeployment => "uniteddeployment",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not one of leaderworkerset, cloneset and uniteddeployment")]
pub struct UnknownKind(String);

impl FromStr for Kind {
    type Err = UnknownKind;

    fn from_str(name: &str) -> Result<Self, UnknownKind> {
        let known = Self::ALL.into_iter().find(|kind| kind.singular().eq_ignore_ascii_case(name));
        known.ok_or_else(|| UnknownKind(name.to_owned()))
    }
}

/// What admission and the controller need of each kind's spec.
pub trait WorkloadSpec: Serialize + DeserializeOwned {
    const KIND: Kind;

    /// Rules without which the workload cannot run. The controller checks them too, since
    /// `/scale` bypasses admission and an object may be older than tidegate.
    fn check(&self, metadata: &ObjectMeta, findings: &mut Findings);

    /// Rules for admission alone: mistakes that the controller copes with, and immutable fields.
    fn check_edit(&self, old: Option<&Self>, metadata: &ObjectMeta, findings: &mut Findings);

    /// Each pod template by field path, with the volumes that its pods are given.
    fn pod_templates(&self) -> Vec<(String, Value)>;

    /// The path of the list of claim templates, and that list.
    fn claim_templates(&self) -> (String, Vec<Template>);
}
