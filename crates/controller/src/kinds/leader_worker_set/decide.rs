//! From a set's groups to the planner's units, and from its actions to steps.

use tidegate_api::{
    default_history_limit,
    leader_worker_set::IndexSet,
    memory::{LeaderWorkerSetMemory, RestartCount},
    reason::Reason,
    status::{RolloutStatus, Verdict},
};
use tidegate_planner::{self as planner, Hold};

use super::{
    FullStatus, LeaderWorkerSets, Objects, Set, backoff, budget,
    claims::Claims,
    desired,
    group::{Group, Standing},
    hashed, kueue,
    moves::Moves,
    owned, regroup, restart,
    revision::RevisionData,
    status, takeover, units,
    update::{self, Changes},
    volcano,
};
use crate::model::{
    event::Event,
    failure::RETRY,
    history::{History, StableRevision},
    pass::{Decision, Pass},
    planning::{Planned, Planning, await_restore},
    pod::Trouble,
    rollout::{Description, Timing, overrule},
    step::add_unless_written,
};

pub fn decide(pass: &Pass<LeaderWorkerSets>, objects: &Objects) -> Decision<FullStatus> {
    if pass.spec.scheduling.is_some() && pass.options.gang_scheduler.is_none() {
        return Decision::blocked(pass.status, Reason::NoGangScheduler, volcano::NOT_CHOSEN.into());
    }
    let set = Set { pass, objects, history: history(pass, objects), changes: Changes::new() };
    let set = &Set { changes: update::changes(&set), ..set };
    let groups = units::gather(set);
    if let Some(decision) = takeover::decide(set, &groups).or_else(|| await_backup(set)) {
        return decision;
    }

    let timing = Timing { clock: pass.clock, waits: desired::waits(pass.extensions, pass.options) };
    let mut units = Vec::from_iter(groups.iter().map(|group| group.unit(set, &timing)));
    if set.is_hashed() {
        hashed::rank(&groups, &mut units);
    }
    let mut goal = desired::goal(pass.spec, pass.extensions, pass.options, set.history.target_id());
    // Where no group has ever served, the fix for that costs nothing.
    if pass.status.rollout.stable_revision.is_none() && !units.iter().any(|unit| unit.is_serving())
    {
        goal.paused = pass.extensions.paused;
    }
    goal.paused |= set.history.is_barred(pass.failures) || objects.lacks_volcano;
    let pods = groups.iter().enumerate().flat_map(|(unit, group)| group.unit_pods(unit, set));
    let mut planned = Planning {
        workload: pass.workload,
        options: pass.options,
        history: &set.history,
        timing: &timing,
        status: &pass.status.rollout,
        memory: &pass.status.memory.rollout,
        pods: &Vec::from_iter(pods),
        single_node_claims: &objects.single_node_claims,
        is_regrouping: pass.status.memory.regrouping.iter().any(|now| !regroup::is_over(now)),
        needs_only_a_patch: &|hash| update::needs_only_a_patch(set, hash),
        particulars: &|unit| groups[unit].particulars(set),
        guard: pass.guard,
        pod_templates: RevisionData::pod_templates,
    }
    .plan(&goal, &mut units);
    hashed::await_predecessors(&goal, &groups, &mut planned.plan);
    let moves = Moves::of(set, &planned.plan.actions, &groups);

    let report = report(set, &planned, &groups, &moves);
    let (mut status, mut events) = status::status(set, &groups, &units, report);
    let created = moves.created();
    let occupied = IndexSet::from_iter(groups.iter().map(|group| group.id()).chain(created.iter()));
    let (restarts, restart_counts) = failures(set, &groups, &moves, &mut events);
    let claims = Claims::gather(set);
    status.whole_groups = restart::whole_groups(set, &groups);
    status.group_restarts = restarts.own;
    kueue::hold_quota(pass.spec, occupied.iter().last(), &mut status);
    let mut memory = LeaderWorkerSetMemory::default();
    (memory.shared_restart, memory.more_failed_groups) = (restarts.shared, restarts.sharing);
    memory.restart_counts = restart_counts;
    memory.claims_to_delete = claims.to_delete(&moves.removed(), &created);
    let wants_other_groups = pass.status.observed_generation != pass.workload.generation
        || pass.status.memory.rollout.unavailable_given_back
            != planned.memory.unavailable_given_back;
    memory.regrouping =
        moves.regrouping.clone().filter(|last| !(wants_other_groups && regroup::is_over(last)));
    let capacity = Some(planned.capacity(&goal, &units, &set.history));
    let new_groups = moves.created_on(set).into_iter().map(|(id, hash)| (id.to_string(), hash));
    memory.rollout = planned.memory;
    memory.rollout.drain = planned.evictions.remember(new_groups);

    let mut steps = moves.steps(set);
    steps.extend(takeover::remove_finalizers(set));
    add_unless_written(&mut steps, planned.evictions.steps);
    steps.extend(kueue::keep_stateful_set(set, &groups));
    steps.extend(owned::keep_companion(set, &groups));
    steps.extend(owned::keep_shared_service(set, &groups));
    steps.extend(claims.upkeep(&memory.claims_to_delete, &occupied));
    steps.extend(set.history.keep_stable(&status.rollout, pass.clock));
    let limit = pass.extensions.revision_history_limit.unwrap_or_else(default_history_limit);
    steps.extend(set.history.upkeep(pass.failures, limit, |hash| {
        status.rollout.stable_revision.as_deref() == Some(hash)
            || groups.iter().any(|group| group.revision == hash)
            || objects.pods.iter().any(|pod| pod.revision == hash)
            || memory.rollout.evicted_revisions().any(|evicted| evicted == hash)
    }));
    Decision {
        status: FullStatus { public: status, memory },
        steps,
        events,
        capacity,
        guarded: Some(planned.guarded),
    }
}

/// What the status is to remember of the groups that failed.
fn failures(
    set: &Set,
    groups: &[Group],
    moves: &Moves,
    events: &mut Vec<Event>,
) -> (backoff::Records, Vec<RestartCount>) {
    let status = set.pass.status;
    let (mut restarts, mut counts) =
        (status.group_restarts.clone(), status.memory.restart_counts.clone());
    if set.is_hashed() {
        let heirs = moves.created_on(set);
        hashed::pass_on(&mut restarts, groups, &heirs, |it| (&mut it.group, &it.revision));
        hashed::pass_on(&mut counts, groups, &heirs, |it| (&mut it.group, &it.revision));
    }
    let (kept, created) = (&moves.kept, &moves.created());
    let (counts, news) = budget::counts(set, counts, kept, created);
    events.extend(news);
    (backoff::records(set, &restarts, kept, created), counts)
}

fn history<'a>(
    pass: &Pass<'a, LeaderWorkerSets>,
    objects: &'a Objects,
) -> History<'a, RevisionData> {
    let status = pass.status;
    let running = objects.pods.iter().map(|pod| pod.revision.as_str());
    let awaited =
        pass.failures.uncreated().map(|(_, pending_create, _)| pending_create.revision.as_str());
    let failed = status.group_restarts.iter().chain(&status.memory.shared_restart);
    let in_use = running.chain(awaited).chain(failed.map(|restart| restart.revision.as_str()));
    let in_use =
        in_use.chain(status.memory.restart_counts.iter().map(|count| count.revision.as_str()));
    let in_use = in_use.chain(status.memory.rollout.evicted_revisions());
    let stable = StableRevision {
        status: &status.rollout,
        is_observed: status.observed_generation == pass.workload.generation
            && !pass.guard.rolls_back(),
        last_seen: pass.carried,
    };
    let wanted = RevisionData::of(pass.workload, pass.spec);
    History::with_stable(pass.workload, &objects.revisions, wanted, in_use, stable)
        .falling_back_on(pass.guard.fallback(&status.rollout))
}

fn await_backup(set: &Set) -> Option<Decision<FullStatus>> {
    let Pass { workload, status, clock, .. } = set.pass;
    let has_pods = || set.objects.pods.iter().any(|pod| pod.is_ownerless());
    let has_claims = || set.objects.pods.is_empty() && Claims::gather(set).seem_restored();
    let waiting =
        await_restore(workload, &status.rollout, &set.history, has_pods, has_claims, clock)?;
    Some(Decision::only_reporting(status, waiting))
}

/// The planner's verdict, unless something that it cannot know of holds the set up.
fn report(set: &Set, planned: &Planned, groups: &[Group], moves: &Moves) -> RolloutStatus {
    let mut report = planned.report(&set.history, |unit| Some(groups.get(unit)?.describe(set)));
    let Pass { spec, extensions, options, .. } = set.pass;
    let is_paused_for_kueue = planned.plan.verdict == planner::Verdict::Held(Hold::Paused)
        && !extensions.paused
        && desired::goal(spec, extensions, options, set.history.target_id()).paused;
    let stays_down = |group: &&&Group| {
        matches!(group.standing, Standing::Exhausted(_)) && !budget::recovers(group)
    };
    let exhausted = moves.kept.iter().find(stays_down).map(|group| group.describe(set));
    if set.objects.lacks_volcano {
        // No watch tells of a definition that is installed later.
        set.pass.clock.look_again_in(RETRY.longest);
        overrule(
            &mut report,
            Verdict::Blocked,
            Reason::NoGangScheduler,
            volcano::NOT_INSTALLED.into(),
        );
    } else if let Some(Description { name, trouble: Some(Trouble { reason, text }) }) = exhausted {
        overrule(&mut report, Verdict::Blocked, reason, format!("{name}: {text}"));
    } else if is_paused_for_kueue {
        overrule(&mut report, Verdict::Blocked, Reason::NoBudget, kueue::NO_BUDGET.into());
    } else if let Some(message) =
        moves.regrouping.as_ref().and_then(|now| regroup::explain(set, now))
    {
        overrule(&mut report, Verdict::Waiting, Reason::Regrouping, message);
    }
    report
}

impl Set<'_> {
    /// The target's revision, and that of each group.
    pub fn revision_data(&self, groups: &[Group]) -> impl Iterator<Item = &RevisionData> {
        let in_use = groups.iter().filter_map(|group| self.history.content(group.revision));
        std::iter::once(&self.history.target().content).chain(in_use)
    }
}
