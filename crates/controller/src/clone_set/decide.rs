//! One pass over a CloneSet: its pods to the planner, and the plan to steps and a status.

use tidegate_api::{
    clone_set::{CloneSetSpec, CloneSetStatus, UpdateStrategyType},
    extensions::{Extensions, PodReplacementPolicy},
    status::{RolloutStatus, Verdict},
};
use tidegate_planner::{self as planner, Goal, Plan, Replacement, Updates};

use super::{
    CloneSets, Set, World,
    blueprint::{self, Blueprint},
    moves::Moves,
    order,
    replica::{Replica, Unborn},
    roster::Roster,
    status,
    update::{self, Changes},
};
use crate::{
    history::History,
    metrics::Capacity,
    reconcile::{Decision, Pass},
    rollout::{self, Timing, amount},
};

pub fn decide(pass: &Pass<CloneSets>, world: &World) -> Decision<CloneSetStatus> {
    let (spec, roster) = (pass.spec, Roster::call(pass, world));
    let history =
        History::new(pass.workload, &world.revisions, Blueprint::of(spec), roster.revisions());
    let timing = Timing::new(pass.clock, spec.min_ready_seconds, pass.extensions, pass.settings);
    let set = Set { pass, world, history, timing, changes: Changes::new() };
    let set = &Set { changes: update::changes(&set), ..set };

    let replicas = Vec::from_iter(roster.pods.iter().map(|pod| Replica::new(set, pod)));
    let mut units = Vec::from_iter(replicas.iter().map(|replica| replica.unit(set)));
    units.extend(roster.unborn.iter().map(|pod| pod.unit(set)));
    order::rank(set, &roster.pods, &mut units);
    let memory = rollout::recall(&pass.status.rollout, &set.history);
    let mut goal = goal(spec, pass.extensions, &timing, set.history.target_id());
    goal.paused |= set.history.is_barred(pass.failures);
    let plan = planner::plan(&goal, &memory, &units);

    let moves = Moves::of(set, &replicas, &roster.unborn, &plan.actions);
    let report = report(set, &plan, &replicas, &roster.unborn, &moves);
    let status = status::status(set, &replicas, &units, &plan, report);

    let mut steps = moves.steps;
    steps.extend(roster.upkeep(pass));
    steps.extend(blueprint::record_claims(set));
    steps.extend(set.history.upkeep(pass.failures, spec.revision_history_limit, |hash| {
        status.rollout.stable_revision.as_deref() == Some(hash)
            || status.current_revision.ends_with(hash)
            || roster.revisions().any(|used| used == hash)
    }));
    let capacity = Some(Capacity::of(&goal, &units, &plan, &set.history));
    Decision { status, steps, events: Vec::new(), capacity }
}

pub fn goal(
    spec: &CloneSetSpec,
    extensions: &Extensions,
    timing: &Timing,
    target: planner::Revision,
) -> Goal {
    let strategy = &spec.update_strategy;
    Goal {
        max_surge: amount(strategy.max_surge),
        max_unavailable: amount(strategy.max_unavailable),
        partition: amount(strategy.partition),
        paused: strategy.paused,
        updates: match strategy.r#type {
            UpdateStrategyType::OnDelete => Updates::OnDelete,
            _ => Updates::Automatic,
        },
        replacement: match extensions.pod_replacement_policy {
            PodReplacementPolicy::TerminationStarted => Replacement::TerminationStarted,
            PodReplacementPolicy::TerminationComplete => Replacement::TerminationComplete,
        },
        scale_up_limit: spec.scale_strategy.max_unavailable.map(amount),
        ..timing.goal(planner::Identity::Anonymous, target, spec.replicas)
    }
}

/// The planner's verdict, unless something that it cannot know of holds the set up.
fn report(
    set: &Set,
    plan: &Plan,
    replicas: &[Replica],
    unborn: &[Unborn],
    moves: &Moves,
) -> RolloutStatus {
    let mut report = rollout::report(plan, &set.history, |unit| match replicas.get(unit) {
        Some(replica) => Some(replica.describe(set)),
        None => unborn.get(unit - replicas.len()).map(Unborn::describe),
    });
    let stuck = replicas.iter().filter(|r| r.pod.is_active() && !r.gives_up_resize(set));
    if let Some(resize) = stuck.filter_map(|replica| replica.failed_resize.as_ref()).next() {
        let message = format!("{}; revert the template or allow pods to be recreated", resize.text);
        rollout::overrule(&mut report, Verdict::Blocked, resize.reason, message);
    } else if let Some(pod) = moves.awaited {
        let why = pod.state.explain(&pod.meta, set.pass.clock).map(|why| format!(": {}", why.text));
        let message = format!(
            "a new pod waits for the name and the claims of {}{}",
            pod.meta.name,
            why.unwrap_or_default()
        );
        rollout::overrule(&mut report, Verdict::Waiting, "ClaimsInUse", message);
    }
    report
}
