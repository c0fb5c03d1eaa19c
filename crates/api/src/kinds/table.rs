//! A row for each kind.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::ApiResource;
use serde_json::json;

use super::{
    definition,
    info::{KindInfo, PodSource},
    spec::{default, validate},
};
use crate::{
    clone_set::{self, CloneSet, CloneSetSpec},
    disaggregated_set::{self, DisaggregatedSet, DisaggregatedSetSpec},
    extensions::{
        DRAIN_TIMEOUT_SECONDS, MAX_UNAVAILABLE, MIN_READY_SECONDS, PAUSED, POD_REPLACEMENT_POLICY,
        PROGRESS_DEADLINE_SECONDS, REVISION_HISTORY_LIMIT, SURGE_FIRST_TIMEOUT_SECONDS,
        UPDATE_POLICY,
    },
    leader_worker_set::{self, FullLeaderWorkerSet, FullSpec},
    memory::{CloneSetMemory, LeaderWorkerSetMemory},
    own_group,
    united_deployment::{self, ChildKind, UnitedDeployment, UnitedDeploymentSpec},
};

pub static ALL: &[&KindInfo] = &[
    &LEADER_WORKER_SET,
    &CLONE_SET,
    &UNITED_DEPLOYMENT,
    &DISAGGREGATED_SET,
    &TIDEGATE_CLONE_SET,
    &TIDEGATE_UNITED_DEPLOYMENT,
];

pub static LEADER_WORKER_SET: KindInfo = KindInfo {
    name: "LeaderWorkerSet",
    singular: "leaderworkerset",
    short_name: "lws",
    other_short_names: &[],
    chart_key: "leaderWorkerSet",
    extensions: &[
        SURGE_FIRST_TIMEOUT_SECONDS,
        MIN_READY_SECONDS,
        PAUSED,
        PROGRESS_DEADLINE_SECONDS,
        REVISION_HISTORY_LIMIT,
        UPDATE_POLICY,
        DRAIN_TIMEOUT_SECONDS,
    ],
    strategy_field: "spec.rolloutStrategy",
    revision_label: leader_worker_set::keys::REVISION,
    pod_revision_label: leader_worker_set::keys::REVISION,
    upstream_lease: Some("b8b2488c.x-k8s.io"),
    resource: || ApiResource::erase::<FullLeaderWorkerSet>(&()),
    definition: definition::with_memory::<FullLeaderWorkerSet, LeaderWorkerSetMemory>,
    default: default::<FullSpec>,
    validate: validate::<FullSpec>,
    pod_source: |_| Some(PodSource::at(ChildKind::LeaderWorkerSet, &[])),
    smallest_spec: |_, template| json!({ "leaderWorkerTemplate": { "workerTemplate": template } }),
};

pub static CLONE_SET: KindInfo = KindInfo {
    name: "CloneSet",
    singular: "cloneset",
    short_name: "clone",
    other_short_names: &[],
    chart_key: "cloneSet",
    extensions: &[SURGE_FIRST_TIMEOUT_SECONDS, POD_REPLACEMENT_POLICY, DRAIN_TIMEOUT_SECONDS],
    strategy_field: "spec.updateStrategy",
    revision_label: clone_set::keys::REVISION_HASH,
    pod_revision_label: clone_set::keys::CONTROLLER_REVISION,
    upstream_lease: Some("kruise-manager"),
    resource: || ApiResource::erase::<CloneSet>(&()),
    definition: definition::with_memory::<CloneSet, CloneSetMemory>,
    default: default::<CloneSetSpec>,
    validate: validate::<CloneSetSpec>,
    pod_source: |_| Some(PodSource::at(ChildKind::CloneSet, &[])),
    smallest_spec: |selector, template| json!({ "selector": selector, "template": template }),
};

pub static UNITED_DEPLOYMENT: KindInfo = KindInfo {
    name: "UnitedDeployment",
    singular: "uniteddeployment",
    short_name: "ud",
    other_short_names: &[],
    chart_key: "unitedDeployment",
    extensions: &[MAX_UNAVAILABLE, DRAIN_TIMEOUT_SECONDS],
    strategy_field: "spec.template",
    revision_label: clone_set::keys::REVISION_HASH,
    pod_revision_label: united_deployment::keys::REVISION,
    upstream_lease: Some("kruise-manager"),
    resource: || ApiResource::erase::<UnitedDeployment>(&()),
    definition: definition::of::<UnitedDeployment>,
    default: default::<UnitedDeploymentSpec>,
    validate: validate::<UnitedDeploymentSpec>,
    pod_source: |object| {
        let is_given = |kind: &ChildKind| object["spec"]["template"][kind.field()].is_object();
        let kind = ChildKind::ALL.into_iter().find(is_given)?;
        Some(PodSource::at(kind, &["spec", "template", kind.field()]))
    },
    smallest_spec: |selector, template| {
        json!({
            "selector": selector,
            "template": { "deploymentTemplate": {
                "metadata": template["metadata"],
                "spec": { "selector": selector, "template": template },
            } },
            "topology": { "subsets": [{ "name": "only", "replicas": 1 }] },
        })
    },
};

pub static DISAGGREGATED_SET: KindInfo = KindInfo {
    name: "DisaggregatedSet",
    singular: "disaggregatedset",
    short_name: "dset",
    other_short_names: &["disaggset"],
    chart_key: "disaggregatedSet",
    extensions: &[SURGE_FIRST_TIMEOUT_SECONDS, DRAIN_TIMEOUT_SECONDS],
    strategy_field: "spec.roles",
    revision_label: disaggregated_set::keys::REVISION,
    pod_revision_label: disaggregated_set::keys::REVISION,
    upstream_lease: LEADER_WORKER_SET.upstream_lease,
    resource: || ApiResource::erase::<DisaggregatedSet>(&()),
    definition: definition::of::<DisaggregatedSet>,
    default: disaggregated_set::default_object,
    validate: validate::<DisaggregatedSetSpec>,
    pod_source: |_| {
        Some(PodSource {
            is_a_list: true,
            ..PodSource::at(ChildKind::LeaderWorkerSet, &["spec", "roles"])
        })
    },
    smallest_spec: |selector, template| {
        let mut spec = (LEADER_WORKER_SET.smallest_spec)(selector, template);
        spec["replicas"] = 2.into();
        json!({ "roles": [{ "name": "only", "spec": spec }] })
    },
};

/// For a cluster in which OpenKruise serves [`CLONE_SET`].
pub static TIDEGATE_CLONE_SET: KindInfo = KindInfo {
    singular: "cloneset.apps.tidegate.dev",
    short_name: "tclone",
    chart_key: "tidegateCloneSet",
    upstream_lease: None,
    resource: || own_group::resource(CLONE_SET.resource()),
    ..CLONE_SET
};

pub static TIDEGATE_UNITED_DEPLOYMENT: KindInfo = KindInfo {
    singular: "uniteddeployment.apps.tidegate.dev",
    short_name: "tud",
    chart_key: "tidegateUnitedDeployment",
    upstream_lease: None,
    resource: || own_group::resource(UNITED_DEPLOYMENT.resource()),
    ..UNITED_DEPLOYMENT
};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not one of {all}", all = Vec::from_iter(ALL.iter().map(|kind| kind.singular)).join(", "))]
pub struct UnknownKind(pub(crate) String);

/// The kind of this name, in upper or lower case.
pub fn named(name: &str) -> Result<&'static KindInfo, UnknownKind> {
    let known = ALL.iter().find(|kind| kind.singular.eq_ignore_ascii_case(name));
    known.copied().ok_or_else(|| UnknownKind(name.to_owned()))
}

/// The row of an object's `apiVersion` and `kind`, whatever the version.
pub fn of(api_version: &str, name: &str) -> Option<&'static KindInfo> {
    let (group, _) = api_version.split_once('/')?;
    ALL.iter().copied().find(|kind| kind.name == name && kind.resource().group == group)
}

/// In upstream's group. `None` for a child that Kubernetes itself runs.
pub fn of_child(child: ChildKind) -> Option<&'static KindInfo> {
    ALL.iter().copied().find(|kind| kind.resource() == child.resource())
}

impl KindInfo {
    /// The same kind in the other group, if it is served in two.
    pub fn in_other_group(&self) -> Option<&'static Self> {
        ALL.iter().copied().find(|other| other.name == self.name && *other != self)
    }

    /// The row of this parent's children, which are of its own group where they can be.
    pub fn child(&self, child: ChildKind) -> Option<&'static Self> {
        let kind = of_child(child)?;
        kind.in_other_group().filter(|_| self.is_in_own_group()).or(Some(kind))
    }
}

/// The workload that controls an object with these owners, and its name.
pub fn parent(owners: &[OwnerReference]) -> Option<(&'static KindInfo, String)> {
    let owner = owners.iter().find(|owner| owner.controller == Some(true))?;
    Some((of(&owner.api_version, &owner.kind)?, owner.name.clone()))
}
