//! LeaderWorkerSet: each group of pods is a unit, with an index or a random key.
//!
//! The planner creates and removes groups. Creating one makes only its leader; the rest follows
//! from the leader in later passes ([`fill`]).

mod backoff;
mod budget;
mod claims;
mod conditions;
mod decide;
mod desired;
mod fill;
mod group;
mod hashed;
mod kueue;
mod member;
mod moves;
mod owned;
mod placement;
mod regroup;
mod render;
mod restart;
mod revision;
mod slot;
mod status;
mod takeover;
#[cfg(test)]
mod tests;
mod tpu;
mod units;
mod update;
mod volcano;

use std::collections::BTreeMap;

use tidegate_api::{
    FieldError, StringMap,
    extensions::Extensions,
    kinds,
    kinds::KindInfo,
    leader_worker_set::{FullSpec, LeaderWorkerSetStatus, keys},
    memory::LeaderWorkerSetMemory,
    status::{Condition, RolloutStatus},
};

use self::{
    claims::Claim,
    member::Member,
    owned::Companion,
    revision::RevisionData,
    takeover::{LeaderRunner, StatefulSet},
    update::Changes,
};
use crate::model::{
    api_error::ApiError,
    desired::Desired,
    history::{History, LastStable, Revision, last_stable},
    object::View,
    options::Options,
    pass::{Decision, Pass, Reconciler},
    planning::{SingleNodeClaims, single_node_claims},
    resource::Resource,
    scope::Scope,
    source::{Source, Watch},
    status::{Status, WithMemory},
    workload::WorkloadMeta,
};

pub struct LeaderWorkerSets;

type FullStatus = WithMemory<LeaderWorkerSetStatus, LeaderWorkerSetMemory>;

#[derive(Default)]
pub struct Objects {
    pods: View<Member>,
    revisions: View<Revision<RevisionData>>,
    claims: View<Claim>,
    services: View<()>,
    companions: View<Companion>,
    stateful_sets: View<StatefulSet>,
    /// Upstream runs the leaders of hash groups in these. They are watched only for a takeover.
    deployments: View<LeaderRunner>,
    replica_sets: View<LeaderRunner>,
    pod_groups: View<()>,
    /// Whether Volcano is chosen, but the cluster has no PodGroups.
    lacks_volcano: bool,
    single_node_claims: SingleNodeClaims,
    /// The labels of the nodes that workers are about to follow their leader to.
    node_labels: BTreeMap<String, StringMap>,
}

/// One set during one pass.
struct Set<'a> {
    pass: &'a Pass<'a, LeaderWorkerSets>,
    objects: &'a Objects,
    history: History<'a, RevisionData>,
    changes: Changes<'a>,
}

impl Set<'_> {
    /// Whether the group with this id is evicted, succeeds one that was, or stands in for one.
    fn is_in_a_drain(&self, id: u32) -> bool {
        let drain = self.pass.status.memory.rollout.drain.as_ref();
        drain.is_some_and(|drain| drain.involves(&id.to_string()))
    }
}

impl Reconciler for LeaderWorkerSets {
    type Spec = FullSpec;
    type Status = FullStatus;
    type Objects = Objects;
    type Carried = LastStable<RevisionData>;

    fn pods(_: &'static KindInfo) -> Scope {
        Scope::NamedBy(keys::NAME)
    }

    fn desired(
        workload: &WorkloadMeta,
        spec: &FullSpec,
        extensions: &Extensions,
        options: &Options,
    ) -> Result<Desired, FieldError> {
        Ok(Desired::Pods(desired::pods(workload, spec, extensions, options)))
    }

    fn watch(watches: &mut impl Watch, kind: &'static KindInfo, options: &Options) {
        let scope = Self::pods(kind);
        watches.watch::<Member>(Resource::Pod, scope);
        watches.watch::<Revision<RevisionData>>(Resource::Revision, scope);
        watches.watch::<Claim>(Resource::Claim, scope);
        watches.watch::<()>(Resource::Service, scope);
        watches.watch::<Companion>(Resource::WorkerSet, scope);
        watches.watch::<StatefulSet>(Resource::StatefulSet, scope);
        if options.takeover.contains(&&kinds::LEADER_WORKER_SET) {
            watches.watch::<LeaderRunner>(Resource::Deployment, scope);
            watches.watch::<LeaderRunner>(Resource::ReplicaSet, scope);
        }
        if options.gang_scheduler.is_some() {
            watches.watch_if_installed::<()>(Resource::PodGroup, scope);
        }
    }

    async fn observe(
        source: &impl Source,
        _: &'static KindInfo,
        options: &Options,
    ) -> Result<Objects, ApiError> {
        let pods = source.peek::<Member>(Resource::Pod);
        let states = pods.iter().map(|pod| &pod.state).collect();
        let pod_groups = source.view_if_installed(Resource::PodGroup).await?;
        let mut objects = Objects {
            single_node_claims: single_node_claims(source, states).await?,
            revisions: source.view(Resource::Revision).await?,
            claims: source.view(Resource::Claim).await?,
            services: source.view(Resource::Service).await?,
            companions: source.view(Resource::WorkerSet).await?,
            stateful_sets: source.view(Resource::StatefulSet).await?,
            deployments: source.view_if_installed(Resource::Deployment).await?.unwrap_or_default(),
            replica_sets: source.view_if_installed(Resource::ReplicaSet).await?.unwrap_or_default(),
            lacks_volcano: options.gang_scheduler.is_some() && pod_groups.is_none(),
            pod_groups: pod_groups.unwrap_or_default(),
            // Last, as the floor rests on them and any of the above may have had to wait.
            pods: source.view(Resource::Pod).await?,
            node_labels: BTreeMap::new(),
        };
        for node in placement::nodes_to_follow(&objects.pods) {
            objects.node_labels.insert(node.to_owned(), source.node_labels(node).await?);
        }
        Ok(objects)
    }

    fn decide(pass: &Pass<Self>, objects: &Objects) -> Decision<FullStatus> {
        decide::decide(pass, objects)
    }

    fn carry(
        pass: &Pass<Self>,
        objects: &Objects,
        decision: &Decision<FullStatus>,
    ) -> Self::Carried {
        last_stable(&decision.status.rollout, &objects.revisions, pass.carried)
    }
}

impl Status for LeaderWorkerSetStatus {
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
        // Additions to `wholeGroups` can wait: at worst one pod is replaced instead of its group.
        !old.whole_groups.is_subset(&self.whole_groups) || self.group_restarts != old.group_restarts
    }
}
