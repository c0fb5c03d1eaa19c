//! DisaggregatedSet: a LeaderWorkerSet for each slice, revision and role, which only ever scales.
//!
//! A pass names the revisions ([`revision`]), counts each child's groups ([`slices`]), has the
//! planner set their sizes, and writes what differs ([`write`]).

mod child;
mod decide;
mod drain;
mod groups;
mod guard;
mod revision;
mod scaler;
mod slices;
mod status;
mod verdict;
mod write;

use tidegate_api::{
    Count, FieldError,
    disaggregated_set::{DisaggregatedSetSpec, DisaggregatedSetStatus, keys},
    extensions::Extensions,
    kinds,
    kinds::KindInfo,
    status::{Condition, RolloutStatus},
};

use self::{child::Child, groups::Pod, revision::RevisionData, scaler::Scaler};
use crate::model::{
    api_error::ApiError,
    desired::{Desired, Roles},
    history::Revision,
    object::View,
    options::Options,
    pass::{self, Decision, Reconciler},
    resource::Resource,
    rollout::Waits,
    scope::Scope,
    source::{Source, Watch},
    status::Status,
    workload::WorkloadMeta,
};

const CHILDREN: Resource = Resource::Workload(&kinds::LEADER_WORKER_SET);

pub struct DisaggregatedSets;

type Pass<'a> = pass::Pass<'a, DisaggregatedSets>;

pub struct Objects {
    children: View<Child>,
    pods: View<Pod>,
    revisions: View<Revision<RevisionData>>,
    scalers: View<Scaler>,
}

impl Reconciler for DisaggregatedSets {
    type Spec = DisaggregatedSetSpec;
    type Status = DisaggregatedSetStatus;
    type Objects = Objects;
    type Carried = ();

    fn pods(_: &'static KindInfo) -> Scope {
        Scope::NamedBy(keys::NAME)
    }

    fn desired(
        _: &WorkloadMeta,
        spec: &DisaggregatedSetSpec,
        extensions: &Extensions,
        options: &Options,
    ) -> Result<Desired, FieldError> {
        Ok(Desired::Roles(desired(spec, waits(extensions, options))))
    }

    fn watch(watches: &mut impl Watch, kind: &'static KindInfo, _: &Options) {
        watches.watch::<Child>(CHILDREN, Self::pods(kind));
        watches.watch::<Pod>(Resource::Pod, Self::pods(kind));
        watches.watch::<Revision<RevisionData>>(Resource::Revision, Self::pods(kind));
        watches.watch::<Scaler>(Resource::RoleScaler, Self::pods(kind));
    }

    async fn observe(
        source: &impl Source,
        _: &'static KindInfo,
        _: &Options,
    ) -> Result<Objects, ApiError> {
        Ok(Objects {
            children: source.view(CHILDREN).await?,
            revisions: source.view(Resource::Revision).await?,
            scalers: source.view(Resource::RoleScaler).await?,
            pods: source.view(Resource::Pod).await?,
        })
    }

    fn decide(pass: &Pass, objects: &Objects) -> Decision<DisaggregatedSetStatus> {
        decide::decide(pass, objects)
    }
}

fn desired(spec: &DisaggregatedSetSpec, waits: Waits) -> Roles {
    Roles { spec: spec.clone(), surge_first: waits.surge_first() }
}

fn waits(extensions: &Extensions, options: &Options) -> Waits {
    Waits::new(Count::ZERO, extensions, options)
}

impl Status for DisaggregatedSetStatus {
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
        self.memory != old.memory
    }
}
