//! CloneSet: each pod is a unit, and any is as good as another.

mod backoff;
mod claims;
mod decide;
mod desired;
mod hooks;
mod moves;
mod order;
mod owned;
mod pod;
mod render;
mod replica;
mod revision;
mod state;
mod status;
#[cfg(test)]
mod tests;
mod update;

use std::collections::BTreeSet;

use tidegate_api::{
    FieldError,
    clone_set::{CloneSetSpec, CloneSetStatus, keys},
    extensions::Extensions,
    kinds::KindInfo,
    memory::CloneSetMemory,
    status::{Condition, RolloutStatus},
};

use self::{claims::Claim, pod::Pod, revision::RevisionData, update::Changes};
use crate::model::{
    api_error::ApiError,
    desired::Desired,
    history::{History, LastStable, Revision, last_stable},
    object::{Cached, View, named},
    options::Options,
    pass::{Decision, Pass, Reconciler},
    planning::{SingleNodeClaims, is_being_restored, single_node_claims},
    resource::Resource,
    rollout::Timing,
    scope::Scope,
    source::{NodeLabels, Source, Watch},
    status::{Status, WithMemory},
    workload::WorkloadMeta,
};

pub struct CloneSets;

type FullStatus = WithMemory<CloneSetStatus, CloneSetMemory>;

#[derive(Default)]
pub struct Carried {
    stable: LastStable<RevisionData>,
    /// The names of the pods that the last pass set out to create.
    created: BTreeSet<String>,
}

#[derive(Default)]
pub struct Objects {
    pods: View<Pod>,
    revisions: View<Revision<RevisionData>>,
    claims: View<Claim>,
    /// Of the nodes whose pods are spread by a label.
    node_labels: NodeLabels,
    single_node_claims: SingleNodeClaims,
}

/// One set during one pass.
struct Set<'a> {
    pass: &'a Pass<'a, CloneSets>,
    objects: &'a Objects,
    history: History<'a, RevisionData>,
    timing: Timing<'a>,
    changes: Changes<'a>,
}

impl<'a> Set<'a> {
    /// While a set is being restored, a pod from the backup is worth more than one that it made.
    fn prefers(&self, pod: &Cached<Pod>) -> bool {
        pod.is_restored() && is_being_restored(self.pass.workload, self.pass.clock)
    }

    fn pod_of(&self, instance_id: &str) -> Option<&'a Cached<Pod>> {
        named(&self.objects.pods, &revision::pod_name(self.pass.workload, instance_id))
    }
}

impl Reconciler for CloneSets {
    type Spec = CloneSetSpec;
    type Status = FullStatus;
    type Objects = Objects;
    type Carried = Carried;

    fn pods(kind: &'static KindInfo) -> Scope {
        Scope::SuffixedBy(keys::INSTANCE_ID, kind)
    }

    fn desired(
        _: &WorkloadMeta,
        spec: &CloneSetSpec,
        extensions: &Extensions,
        options: &Options,
    ) -> Result<Desired, FieldError> {
        Ok(Desired::Pods(desired::pods(spec, extensions, options)))
    }

    fn watch(watches: &mut impl Watch, kind: &'static KindInfo, _: &Options) {
        let scope = |label| Scope::SuffixedBy(label, kind);
        watches.watch::<Pod>(Resource::Pod, Self::pods(kind));
        watches.watch::<Revision<RevisionData>>(Resource::Revision, scope(keys::REVISION_HASH));
        watches.watch::<Claim>(Resource::Claim, scope(keys::INSTANCE_ID));
    }

    async fn observe(
        source: &impl Source,
        _: &'static KindInfo,
        _: &Options,
    ) -> Result<Objects, ApiError> {
        let pods = source.peek::<Pod>(Resource::Pod);
        let states = pods.iter().map(|pod| &pod.state).collect();
        Ok(Objects {
            node_labels: source.recent_node_labels(order::nodes_spread_by_label(&pods)).await?,
            single_node_claims: single_node_claims(source, states).await?,
            revisions: source.view(Resource::Revision).await?,
            claims: source.view(Resource::Claim).await?,
            // Last, as the floor rests on them and any of the above may have had to wait.
            pods: source.view(Resource::Pod).await?,
        })
    }

    fn decide(pass: &Pass<Self>, objects: &Objects) -> Decision<FullStatus> {
        decide::decide(pass, objects)
    }

    fn carry(pass: &Pass<Self>, objects: &Objects, decision: &Decision<FullStatus>) -> Carried {
        let creates = decision.steps.iter().filter(|step| step.pending_create.is_some());
        Carried {
            stable: last_stable(&decision.status.rollout, &objects.revisions, &pass.carried.stable),
            created: creates.map(|step| step.write.name.clone()).collect(),
        }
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
