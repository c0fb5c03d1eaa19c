//! One pass over a CloneSet: its pods to the planner, and the plan to steps and a status.

use std::collections::BTreeSet;

use tidegate_api::{
    memory::CloneSetMemory,
    reason::Reason,
    status::{RolloutStatus, Verdict},
};

use super::{
    CloneSets, FullStatus, Objects, Set,
    claims::Claims,
    desired,
    moves::Moves,
    order,
    owned::OwnedPods,
    replica::{Replica, Uncreated},
    revision::{self, RevisionData},
    status,
    update::{self, Changes},
};
use crate::model::{
    history::{History, StableRevision},
    pass::{Decision, Pass},
    planning::{Planned, Planning, await_restore},
    pod::Trouble,
    resource::Resource,
    rollout::{self, Timing},
    step::add_unless_written,
};

pub fn decide(pass: &Pass<CloneSets>, objects: &Objects) -> Decision<FullStatus> {
    let (spec, owned) = (pass.spec, OwnedPods::gather(pass, objects));
    let stable = StableRevision {
        status: &pass.status.rollout,
        is_observed: pass.status.observed_generation == pass.workload.generation
            && !pass.guard.rolls_back(),
        last_seen: &pass.carried.stable,
    };
    let (wanted, in_use) = (RevisionData::of(spec), owned.revisions());
    let in_use = in_use.chain(pass.status.memory.rollout.evicted_revisions());
    let history = History::with_stable(pass.workload, &objects.revisions, wanted, in_use, stable)
        .falling_back_on(pass.guard.fallback(&pass.status.rollout));
    let timing =
        Timing { clock: pass.clock, waits: desired::waits(spec, pass.extensions, pass.options) };
    let set = Set { pass, objects, history, timing, changes: Changes::new() };
    let set = &Set { changes: update::changes(&set), ..set };
    if let Some(waiting) = await_backup(set, &owned) {
        return Decision::only_reporting(pass.status, waiting);
    }

    let replicas = Vec::from_iter(
        owned
            .pods
            .iter()
            .map(|pod| Replica::new(set, pod, !owned.never_selected.contains(pod.instance_id()))),
    );
    let mut units = Vec::from_iter(replicas.iter().map(|replica| replica.unit(set)));
    units.extend(owned.uncreated.iter().map(|pod| pod.unit(set)));
    order::rank(set, &owned.pods, &mut units);
    let mut goal = desired::goal(spec, pass.extensions, pass.options, set.history.target_id());
    goal.paused |= set.history.is_barred(pass.failures);
    let planned = Planning {
        workload: pass.workload,
        options: pass.options,
        history: &set.history,
        timing: &timing,
        status: &pass.status.rollout,
        memory: &pass.status.memory.rollout,
        pods: &Vec::from_iter(replicas.iter().enumerate().map(|(at, r)| r.as_unit_pod(at))),
        single_node_claims: &objects.single_node_claims,
        is_regrouping: false,
        guard: pass.guard,
        pod_templates: |data| vec![data.template.to_value()],
        needs_only_a_patch: &|hash| update::needs_only_a_patch(set, hash),
        particulars: &|unit| match replicas.get(unit) {
            Some(replica) => replica.particulars(set),
            None => owned.uncreated[unit - replicas.len()].particulars(set),
        },
    }
    .plan(&goal, &mut units);

    let moves = Moves::of(set, &replicas, &owned.uncreated, &planned);
    let report = report(set, &planned, &replicas, &owned.uncreated, &moves);
    let status = status::status(set, &replicas, &units, &planned.plan, report);

    let capacity = Some(planned.capacity(&goal, &units, &set.history));
    let mut memory = CloneSetMemory::default();
    let new_pods = moves.steps.iter().filter_map(|step| {
        let is_a_retry = pass.failures.has(Resource::Pod, &step.write.name);
        let revision = &step.pending_create.as_ref().filter(|_| !is_a_retry)?.revision;
        Some((step.write.name.clone(), revision.as_str()))
    });
    memory.rollout = planned.memory;
    memory.rollout.drain = planned.evictions.remember(new_pods);
    memory.claims_to_delete = moves.claims.to_delete;
    memory.never_selected = owned.never_selected.clone();

    let mut steps = moves.steps;
    steps.extend(owned.upkeep(pass));
    add_unless_written(&mut steps, planned.evictions.steps);
    steps.extend(revision::record_claims(set));
    steps.extend(set.history.keep_stable(&status.rollout, pass.clock));
    steps.extend(set.history.upkeep(pass.failures, spec.revision_history_limit, |hash| {
        status.rollout.stable_revision.as_deref() == Some(hash)
            || status.current_revision.ends_with(hash)
            || owned.revisions().chain(memory.rollout.evicted_revisions()).any(|used| used == hash)
    }));
    Decision {
        status: FullStatus { public: status, memory },
        steps,
        events: Vec::new(),
        capacity,
        guarded: Some(planned.guarded),
    }
}

fn await_backup(set: &Set, owned: &OwnedPods) -> Option<RolloutStatus> {
    let has_pods = || owned.pods.iter().any(|pod| pod.meta.owners.is_empty());
    let has_claims = || Claims::gather(set, &[], &BTreeSet::new()).await_restored_pods();
    let pass = set.pass;
    await_restore(
        pass.workload,
        &pass.status.rollout,
        &set.history,
        has_pods,
        has_claims,
        pass.clock,
    )
}

/// The planner's verdict, unless something that it cannot know of holds the set up.
fn report(
    set: &Set,
    planned: &Planned,
    replicas: &[Replica],
    uncreated: &[Uncreated],
    moves: &Moves,
) -> RolloutStatus {
    let mut report = planned.report(&set.history, |unit| match replicas.get(unit) {
        Some(replica) => Some(replica.describe(set)),
        None => uncreated.get(unit - replicas.len()).map(Uncreated::describe),
    });
    let stuck = replicas.iter().filter(|r| r.pod.is_active() && !r.falls_back(set));
    if let Some(failure) = stuck.filter_map(|replica| replica.failed_update.as_ref()).next() {
        let message =
            format!("{}; revert the template or allow pods to be recreated", failure.text);
        rollout::overrule(&mut report, Verdict::Blocked, failure.reason, message);
    } else if let Some(Replica { pod, .. }) = replicas.iter().find(|replica| !replica.is_selected) {
        let message = format!(
            "pod {} was created with labels that do not match the selector {}; stop whatever \
             rewrites them, such as a mutating webhook, or select on other labels",
            pod.meta.name,
            set.pass.spec.selector.compile()
        );
        rollout::overrule(&mut report, Verdict::Blocked, Reason::SelectorMismatch, message);
    } else if let Some(Trouble { reason, text }) = moves.holdup.clone() {
        rollout::overrule(&mut report, Verdict::Waiting, reason, text);
    }
    report
}
