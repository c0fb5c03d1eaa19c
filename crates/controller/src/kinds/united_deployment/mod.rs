//! UnitedDeployment: a child workload for each subset, which makes and replaces its own pods.
//!
//! A pass pairs subsets with children and counts their pods ([`subset`]), has the planner set each
//! child's size and turn ([`plan`]), and writes what differs ([`write`]).

mod applied;
mod capacity;
mod child;
mod decide;
mod desired;
mod drain;
mod exposure;
mod guard;
mod occupancy;
mod patch_history;
mod plan;
mod replica;
mod revision;
mod room;
mod share;
mod stable;
mod status;
mod subset;
#[cfg(test)]
mod tests;
mod topology;
mod verdict;
mod write;

use std::collections::BTreeMap;

use tidegate_api::{
    FieldError,
    extensions::Extensions,
    kinds::KindInfo,
    status::{Condition, RolloutStatus},
    united_deployment::{ChildKind, UnitedDeploymentSpec, UnitedDeploymentStatus, keys},
};

use self::{
    child::Child,
    patch_history::{AnyRevision, Revisions},
    replica::Pod,
    revision::RevisionData,
};
use crate::model::{
    api_error::ApiError,
    desired::Desired,
    history::Content,
    object::View,
    options::Options,
    pass::{Decision, Pass, Reconciler},
    resource::Resource,
    scope::Scope,
    source::{Source, Watch},
    status::Status,
    workload::WorkloadMeta,
};

pub struct UnitedDeployments;

#[derive(Default)]
pub struct Objects {
    /// It lacks the kinds whose API is switched off, or not installed.
    children: BTreeMap<ChildKind, View<Child>>,
    pods: View<Pod>,
    revisions: Revisions,
}

impl Reconciler for UnitedDeployments {
    type Spec = UnitedDeploymentSpec;
    type Status = UnitedDeploymentStatus;
    type Objects = Objects;
    type Carried = ();

    fn pods(_: &'static KindInfo) -> Scope {
        Scope::Prefixing(keys::REVISION)
    }

    fn desired(
        _: &WorkloadMeta,
        spec: &UnitedDeploymentSpec,
        extensions: &Extensions,
        _: &Options,
    ) -> Result<Desired, FieldError> {
        desired::children(spec, extensions).map(Desired::Children)
    }

    fn watch(watches: &mut impl Watch, parent: &'static KindInfo, options: &Options) {
        let scope = Self::pods(parent);
        for kind in ChildKind::ALL {
            if parent.child(kind).is_none_or(|api| options.kinds.contains(&api)) {
                watches.watch_if_installed::<Child>(resource(parent, kind), scope);
            }
        }
        watches.watch::<Pod>(Resource::Pod, scope);
        let scope = Scope::SuffixedBy(RevisionData::HASH_LABEL, parent);
        watches.watch::<AnyRevision>(Resource::Revision, scope);
    }

    async fn observe(
        source: &impl Source,
        parent: &'static KindInfo,
        _: &Options,
    ) -> Result<Objects, ApiError> {
        let mut children = BTreeMap::new();
        for kind in ChildKind::ALL {
            let view = source.view_if_installed(resource(parent, kind)).await?;
            children.extend(view.map(|view| (kind, view)));
        }
        let revisions = source.view::<AnyRevision>(Resource::Revision).await?.into();
        Ok(Objects { children, revisions, pods: source.view(Resource::Pod).await? })
    }

    fn decide(pass: &Pass<Self>, objects: &Objects) -> Decision<UnitedDeploymentStatus> {
        decide::decide(pass, objects)
    }
}

fn resource(parent: &KindInfo, child: ChildKind) -> Resource {
    match parent.child(child) {
        Some(served) => Resource::Workload(served),
        None if child == ChildKind::Deployment => Resource::Deployment,
        None => Resource::StatefulSet,
    }
}

impl Status for UnitedDeploymentStatus {
    fn observed_generation(&mut self) -> &mut i64 {
        &mut self.observed_generation
    }

    fn rollout(&mut self) -> &mut RolloutStatus {
        &mut self.rollout
    }

    fn conditions(&mut self) -> &mut Vec<Condition> {
        &mut self.conditions
    }

    fn remembers_more_than(&self, old: &Self) -> bool {
        let memory = |status: &Self| {
            let subsets = status.subset_statuses.iter();
            let subsets =
                subsets.map(|s| (s.name.clone(), s.replicas, s.receiving, s.conditions.clone()));
            (Vec::from_iter(subsets), status.update_status.rolling_subset.clone())
        };
        memory(self) != memory(old)
    }
}
