//! Says how things stand, down to the subset and the pod that the rest waits for.

use tidegate_api::{
    reason::Reason,
    status::{RolloutStatus, Verdict},
};
use tidegate_planner::subsets::{Change, Turn};

use super::{
    UnitedDeployments,
    plan::{Plan, SubsetPlan},
    subset::SubsetState,
};
use crate::{
    children::{controls, holdup::Holdup},
    model::{
        pass::Pass,
        pod::Trouble,
        rollout::{ABORT_ADVICE, overrule},
    },
};

pub fn verdict(
    pass: &Pass<UnitedDeployments>,
    plan: &Plan,
    is_writing: bool,
    drain: Option<Holdup>,
) -> RolloutStatus {
    let Holdup { verdict, reason, message } = if is_writing {
        Holdup::new(Verdict::Progressing, Reason::Progressing, "updating the subsets")
    } else if let Some(holdup) = drain.or_else(|| first_holdup(pass, plan)) {
        holdup
    } else if let Some(message) = total_not_met(pass, plan) {
        Holdup::new(Verdict::Blocked, Reason::TotalNotMet, message)
    } else {
        Holdup::new(Verdict::Done, Reason::Complete, "every replica is ready, and none is outdated")
    };
    let mut status = RolloutStatus::default();
    overrule(&mut status, verdict, reason, message);
    status
}

/// Says so if the subsets' rules leave no way to reach the total.
pub fn total_not_met(pass: &Pass<UnitedDeployments>, plan: &Plan) -> Option<String> {
    let total = u64::from(pass.spec.replicas?.get());
    let allocated: u64 = plan.subsets.iter().map(|planned| u64::from(planned.target)).sum();
    let has_stand_ins = pass.spec.topology.schedule_strategy.adaptive().is_some();
    (allocated < total || (allocated > total && !has_stand_ins)).then(|| {
        format!(
            "spec.replicas is {total}, but the subsets' own numbers come to {allocated}; change \
             the total, or those numbers"
        )
    })
}

/// The cause that others follow from: a subset's own trouble, before any wait for another subset.
fn first_holdup(pass: &Pass<UnitedDeployments>, plan: &Plan) -> Option<Holdup> {
    let troubled =
        plan.subsets.iter().filter_map(|planned| Some((planned, holdup(pass, planned)?)));
    let (planned, mut holdup) = troubled.min_by_key(|(planned, holdup)| {
        let is_awaited = planned.receiving || plan.rolling == Some(planned.state.subset_name);
        let is_routine = matches!(holdup.reason, Reason::NotReady | Reason::Progressing);
        let follows = holdup.reason == Reason::WaitingForSubset;
        (holdup.verdict != Verdict::Blocked, follows, !is_awaited, is_routine)
    })?;
    let others = plan.subsets.iter().filter_map(|planned| consequence(planned, plan));
    let parts = [format!("subset {}: {}", planned.state.subset_name, holdup.message)];
    holdup.message = Vec::from_iter(parts.into_iter().chain(others)).join("; ");
    Some(holdup)
}

fn holdup(pass: &Pass<UnitedDeployments>, planned: &SubsetPlan) -> Option<Holdup> {
    let state = planned.state;
    let progressing =
        |message: &str| Holdup::new(Verdict::Progressing, Reason::Progressing, message);
    let waits =
        || Holdup::new(Verdict::Waiting, Reason::WaitingForSubset, "waiting for other subsets");
    let Some(child) = state.child else {
        let message = format!("{} {} is still being deleted", state.kind, state.child_name);
        return Some(Holdup::new(Verdict::Waiting, Reason::Terminating, message));
    };
    // An empty child may wait for a release for as long as a partition holds that back elsewhere.
    if planned.turn == Turn::Wait && planned.size == 0 && state.units.is_empty() {
        return None;
    }
    let is_held_back = !matches!(planned.turn, Turn::Go(_)) || planned.size != planned.target;
    // The pause that it reports may be ours.
    let is_its_own = |holdup: &&Holdup| {
        planned.turn != Turn::Pause
            || holdup.verdict == Verdict::Blocked
            || holdup.reason == Reason::Draining
    };
    let reported = child.holdup.as_ref().filter(is_its_own);
    if let Some(Holdup { verdict, reason, message }) = reported {
        Some(Holdup::new(*verdict, *reason, message))
    } else if let Some(Trouble { reason, mut text }) = pod_trouble(pass, state) {
        if reason.is_failure() && state.units.iter().any(|unit| !state.is_updated(unit)) {
            text += ABORT_ADVICE;
        }
        Some(Holdup::new(Verdict::Waiting, reason, text))
    } else if is_held_back || state.change != Change::None {
        Some(waits())
    } else if planned.outdated > 0 && state.child_spec["paused"] == true {
        Some(Holdup::new(Verdict::Held, Reason::Paused, "paused"))
    } else if planned.outdated > 0 {
        Some(progressing("replacing outdated replicas"))
    } else if awaits_deletions(state) {
        Some(Holdup::new(
            Verdict::Held,
            Reason::OnDelete,
            "its pods are outdated until they are deleted",
        ))
    } else if !child.is_observed || state.count(|unit| unit.is_serving()) != planned.size {
        Some(progressing("its controller is at work"))
    } else {
        None
    }
}

/// A StatefulSet does not say so itself.
fn awaits_deletions(state: &SubsetState) -> bool {
    state.wanted.as_ref().is_some_and(|wanted| controls::is_on_delete(wanted.child))
        && state.units.iter().any(|unit| !state.has_rolled(unit))
}

fn pod_trouble(pass: &Pass<UnitedDeployments>, state: &SubsetState) -> Option<Trouble> {
    let pods = state.units.iter().flat_map(|unit| &unit.pods);
    let troubles = pods.filter_map(|pod| pod.state.explain(&pod.meta, pass.clock));
    troubles.min_by_key(Trouble::is_routine)
}

/// What a subset goes without meanwhile.
fn consequence(planned: &SubsetPlan, plan: &Plan) -> Option<String> {
    let name = planned.state.subset_name;
    if planned.size > planned.target {
        let kept = planned.size - planned.target;
        return Some(format!("{name} keeps {kept} more until their replacements are ready"));
    }
    match (planned.turn, plan.rolling, plan.budget?) {
        (Turn::Go(_), ..) => None,
        (_, Some(_), _) => Some(format!("{name} waits for its turn to roll")),
        (_, None, budget) => {
            Some(format!("{name} waits to roll, under tidegate.dev/max-unavailable of {budget}"))
        }
    }
}
