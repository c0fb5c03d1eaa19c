//! CloneSet: each pod is a unit, and any is as good as another.

mod backoff;
mod blueprint;
mod claims;
mod decide;
mod lifecycle;
mod moves;
mod nodes;
mod order;
mod pod;
mod replica;
mod roster;
mod status;
#[cfg(test)]
mod tests;
mod update;

use std::sync::Arc;

use tidegate_api::{
    Kind,
    clone_set::{CloneSetSpec, CloneSetStatus, keys},
    status::{Condition, RolloutStatus},
};

pub use self::{
    blueprint::Blueprint,
    decide::goal,
    update::{is_in_place, is_in_place_only},
};
use self::{
    claims::Claim,
    nodes::{NodeLabels, Nodes},
    pod::Pod,
    update::Changes,
};
use crate::{
    Settings,
    cache::{Cache, Scope, View, Watches},
    cluster::{ApiError, Cluster, Resource},
    history::{History, Revision},
    reconcile::{Decision, Pass, Reconciler},
    rollout::Timing,
    status::Status,
    workload::Identity,
};

pub struct CloneSets {
    pods: Arc<Cache<Pod>>,
    revisions: Arc<Cache<Revision<Blueprint>>>,
    claims: Arc<Cache<Claim>>,
    nodes: Nodes,
}

#[derive(Default)]
pub struct World {
    pods: View<Pod>,
    revisions: View<Revision<Blueprint>>,
    claims: View<Claim>,
    /// Of the nodes whose pods are spread by a label.
    node_labels: NodeLabels,
}

/// One set during one pass.
struct Set<'a> {
    pass: &'a Pass<'a, CloneSets>,
    world: &'a World,
    history: History<'a, Blueprint>,
    timing: Timing<'a>,
    changes: Changes<'a>,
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
            claims: watches.add(Resource::Claim, scope(keys::INSTANCE_ID)),
            nodes: Nodes::default(),
        }
    }

    async fn observe(&self, cluster: &Cluster, workload: &Identity) -> Result<World, ApiError> {
        let key = &workload.key;
        Ok(World {
            node_labels: self.nodes.labels(cluster, &self.pods.peek(key)).await?,
            revisions: self.revisions.view(key).await?,
            claims: self.claims.view(key).await?,
            // Last, as the floor rests on them and any of the above may have had to wait.
            pods: self.pods.view(key).await?,
        })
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

    fn conditions(&mut self) -> &mut Vec<Condition> {
        &mut self.conditions
    }

    fn remembers_more_than(&self, old: &Self) -> bool {
        self.pod_failures != old.pod_failures
    }
}
