//! From a set's groups to the planner's units, and from its actions to steps.

use std::collections::BTreeMap;

use tidegate_api::{
    default_history_limit,
    extensions::Extensions,
    leader_worker_set::{IndexSet, LeaderWorkerSetSpec, LeaderWorkerSetStatus},
};
use tidegate_planner::{self as planner, Action, CREATE_BATCH, Cause, Goal};

use super::{
    LeaderWorkerSets, Set, World,
    blueprint::Blueprint,
    claims, fill,
    group::{self, Group, Standing},
    kueue, owned, restart, status, takeover,
    update::{self, Changes},
};
use crate::{
    event::Event,
    failure::Failures,
    history::History,
    metrics::Capacity,
    pod::Trouble,
    reconcile::{Decision, Pass},
    rollout::{self, Timing, amount},
    step::Step,
};

pub fn decide(pass: &Pass<LeaderWorkerSets>, world: &World) -> Decision<LeaderWorkerSetStatus> {
    let in_use = world.pods.iter().map(|pod| pod.revision.as_str());
    let awaited = pass.failures.unborn().map(|(_, birth, _)| birth.revision.as_str());
    let failed = pass.status.group_restarts.iter().map(|restart| restart.revision.as_str());
    let wanted = Blueprint::of(pass.workload, pass.spec);
    let history =
        History::new(pass.workload, &world.revisions, wanted, in_use.chain(awaited).chain(failed));
    let set = Set { pass, world, history, changes: Changes::new() };
    let set = &Set { changes: update::changes(&set), ..set };
    let groups = group::gather(set);
    if let Some(decision) = takeover::decide(set, &groups) {
        return decision;
    }

    let timing =
        Timing::new(pass.clock, pass.extensions.min_ready_seconds, pass.extensions, pass.settings);
    let units = Vec::from_iter(groups.iter().map(|group| group.unit(set, &timing)));
    let memory = rollout::recall(&pass.status.rollout, &set.history);
    let mut goal = goal(pass.spec, pass.extensions, &timing, set.history.target_id());
    goal.paused |= set.history.is_barred(pass.failures);
    let plan = planner::plan(&goal, &memory, &units);
    let moves = Moves::of(due_now(&plan.actions, pass.failures), &groups);

    let (mut status, events) = status::status(set, &groups, &units, &plan);
    status.whole_groups = restart::whole_groups(set, &groups);
    status.group_restarts = restart::records(set, &moves.kept, &moves.filled());
    let occupied = || groups.iter().map(|group| group.index).chain(moves.created.keys().copied());
    kueue::hold_quota(pass.spec, occupied().max(), &mut status);

    let mut steps = moves.steps(set);
    steps.extend(kueue::keep_stateful_set(set, &groups));
    steps.extend(owned::keep_companion(set, &groups));
    steps.extend(owned::keep_shared_service(set, &groups));
    let occupied = IndexSet::from_iter(occupied());
    steps.extend(claims::retain(set, |group| occupied.contains(group)));
    let limit = pass.extensions.revision_history_limit.unwrap_or_else(default_history_limit);
    steps.extend(set.history.upkeep(pass.failures, limit, |hash| {
        status.rollout.stable_revision.as_deref() == Some(hash)
            || groups.iter().any(|group| group.revision == hash)
            || world.pods.iter().any(|pod| pod.revision == hash)
    }));
    let capacity = Some(Capacity::of(&goal, &units, &plan, &set.history));
    Decision { status, steps, events, capacity }
}

pub fn goal(
    spec: &LeaderWorkerSetSpec,
    extensions: &Extensions,
    timing: &Timing,
    target: planner::Revision,
) -> Goal {
    let rolling = spec.rollout_strategy.rolling_update_configuration;
    Goal {
        max_surge: amount(kueue::max_surge(spec)),
        max_unavailable: amount(rolling.max_unavailable),
        partition: rolling.partition.get().into(),
        paused: extensions.paused,
        ..timing.goal(planner::Identity::Ordinal, target, spec.replicas)
    }
}

/// A group takes three passes to replace. Stopped all at once, none would start again before the
/// API server is through with the last; so a pass stops a tenth, and the next pass follows on its
/// writes. After a failed write all go, lest one that cannot be deleted keep the others waiting.
fn due_now<'a>(
    actions: &'a [Action],
    failures: &Failures,
) -> impl Iterator<Item = Action> + use<'a> {
    let replaces = |action: &Action| matches!(action, Action::Remove { cause: Cause::Replace, .. });
    let all = actions.iter().copied();
    let passes = if failures.all().next().is_none() { 10 } else { 1 };
    let share = all.clone().filter(replaces).count().div_ceil(passes);
    all.clone().filter(move |action| !replaces(action)).chain(all.filter(replaces).take(share))
}

/// A plan, in terms of groups.
struct Moves<'a> {
    created: BTreeMap<u32, (planner::Revision, Cause)>,
    removed: Vec<(&'a Group<'a>, Cause)>,
    /// Those of the kept that are updated in place, by index.
    updated: BTreeMap<u32, Cause>,
    kept: Vec<&'a Group<'a>>,
}

impl<'a> Moves<'a> {
    fn of(actions: impl Iterator<Item = Action>, groups: &'a [Group<'a>]) -> Self {
        let (mut created, mut removed, mut updated) =
            (BTreeMap::new(), Vec::new(), BTreeMap::new());
        let mut kept = Vec::from_iter(groups.iter().map(Some));
        for action in actions {
            match action {
                Action::Create { revision, index, cause } => {
                    created.extend(index.map(|i| (i, (revision, cause))))
                }
                Action::Remove { unit, cause } => {
                    removed.extend(
                        kept.get_mut(unit).and_then(Option::take).map(|group| (group, cause)),
                    );
                }
                Action::UpdateInPlace { unit, cause } => {
                    updated.extend(groups.get(unit).map(|group| (group.index, cause)))
                }
                // No hook holds a group.
                Action::Revive { .. } => {}
            }
        }
        Self { created, removed, updated, kept: kept.into_iter().flatten().collect() }
    }

    fn filled(&self) -> IndexSet {
        self.created.keys().copied().collect()
    }

    fn steps(&self, set: &Set) -> Vec<Step> {
        let mut steps = Vec::new();
        for &(group, cause) in &self.removed {
            let event = match update::failure(set, group) {
                Some(Trouble { reason, text }) => {
                    Event::warning(reason, format!("recreating group {}: {text}", group.index))
                }
                None => event("removing", group.index, cause),
            };
            steps.extend(fill::stop(group, Some(event)));
        }
        for group in &self.kept {
            match &group.standing {
                Standing::Unborn => steps.extend(fill::start(set, group.index, group.revision)),
                Standing::BackingOff(_) => {}
                Standing::Running if let Some(&cause) = self.updated.get(&group.index) => {
                    let event = event("updating in place", group.index, cause);
                    steps.extend(
                        update::begin(set, group).map(|write| Step::from(write).reporting(event)),
                    );
                }
                Standing::Running => steps.extend(fill::tend(set, group)),
                Standing::Faulty(fault) => {
                    let message = format!("recreating group {}: {}", group.index, fault.cause);
                    steps.extend(fill::stop(
                        group,
                        Some(Event::normal(Event::RECREATE_GROUP, message)),
                    ));
                }
                Standing::Leaving => steps.extend(fill::stop(group, None)),
            }
        }
        // A group that has a leader is completed before another is begun.
        let running = self.kept.iter().filter(|group| group.is_running());
        steps.extend(
            running.flat_map(|group| fill::add_workers(set, group)).take(CREATE_BATCH as usize),
        );
        for (&index, &(revision, cause)) in &self.created {
            let leader = fill::start(set, index, set.history.hash(revision));
            steps.extend(leader.map(|step| step.reporting(event("creating", index, cause))));
        }
        steps
    }
}

fn event(verb: &str, group: u32, cause: Cause) -> Event {
    let reason = match cause {
        Cause::Replace | Cause::Broken => "GroupsUpdating",
        _ => "GroupsProgressing",
    };
    Event::normal(reason, format!("{verb} group {group} ({cause})"))
}

impl Set<'_> {
    /// The target's blueprint, and that of each group.
    pub fn blueprints(&self, groups: &[Group]) -> impl Iterator<Item = &Blueprint> {
        let in_use = groups.iter().filter_map(|group| self.history.content(group.revision));
        std::iter::once(&self.history.target().content).chain(in_use)
    }
}
