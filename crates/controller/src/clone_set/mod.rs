//! CloneSet: each pod is a unit, and any is as good as another.

mod blueprint;
mod decide;
mod pod;
mod status;

use std::sync::Arc;

use tidegate_api::{
    Kind,
    clone_set::{CloneSetSpec, CloneSetStatus, keys},
    status::RolloutStatus,
};

use self::{blueprint::Blueprint, pod::Pod};
use crate::{
    Settings,
    cache::{Cache, Scope, View, Watches},
    cluster::{ApiError, Cluster, Resource},
    history::Revision,
    reconcile::{Decision, Pass, Reconciler, Status},
    workload::Identity,
};

pub struct CloneSets {
    pods: Arc<Cache<Pod>>,
    revisions: Arc<Cache<Revision<Blueprint>>>,
}

#[derive(Default)]
pub struct World {
    pods: View<Pod>,
    revisions: View<Revision<Blueprint>>,
}

impl Reconciler for CloneSets {
    type Spec = CloneSetSpec;
    type Status = CloneSetStatus;
    type World = World;

    fn watch(watches: &mut Watches, _: &Settings) -> Self {
        let scope = |label| Scope::SuffixedBy(label, Kind::CloneSet);
        Self {
            pods: watches.add(Resource::Pod, scope(keys::INSTANCE_ID)),
            revisions: watches.add(Resource::Revision, scope(keys::REVISION_HASH)),
        }
    }

    async fn observe(&self, _: &Cluster, workload: &Identity) -> Result<World, ApiError> {
        let key = &workload.key;
        Ok(World { revisions: self.revisions.view(key).await?, pods: self.pods.view(key).await? })
    }

    fn decide(pass: &Pass<Self>, world: &World) -> Decision<CloneSetStatus> {
        decide::decide(pass, world)
    }
}

impl Status for CloneSetStatus {
    fn observed_generation(&mut self) -> &mut i64 {
        &mut self.observed_generation
    }

    fn rollout(&mut self) -> &mut RolloutStatus {
        &mut self.rollout
    }
}
