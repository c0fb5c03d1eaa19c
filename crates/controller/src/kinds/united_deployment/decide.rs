//! One UnitedDeployment's status and steps.

use tidegate_api::{FieldError, reason::Reason, united_deployment::UnitedDeploymentStatus};

use super::{
    Objects, UnitedDeployments,
    capacity::capacity,
    desired, drain, guard,
    occupancy::Occupancy,
    patch_history,
    plan::{self, SubsetPlan},
    revision::{RevisionData, revision_hash, revision_name},
    room,
    stable::Stable,
    status,
    subset::{self, Share},
    verdict, write,
};
use crate::model::{
    failure::RETRY,
    object::named,
    pass::{Decision, Pass},
    step::{Step, add_unless_written},
};

pub fn decide(
    pass: &Pass<UnitedDeployments>,
    objects: &Objects,
) -> Decision<UnitedDeploymentStatus> {
    try_decide(pass, objects).unwrap_or_else(|error| {
        Decision::blocked(pass.status, Reason::InvalidSpec, error.to_string())
    })
}

fn try_decide(
    pass: &Pass<UnitedDeployments>,
    objects: &Objects,
) -> Result<Decision<UnitedDeploymentStatus>, FieldError> {
    let chosen = pass.spec.template.chosen()?;
    let kind = chosen.kind;
    if !objects.children.contains_key(&kind) {
        // No watch tells of a definition that is installed later.
        pass.clock.look_again_in(RETRY.longest);
        let message = format!(
            "{} needs the {kind} API of {}, which is switched off or not installed: turn it on in \
             the chart's `apis`",
            chosen.path(),
            super::resource(pass.workload.kind, kind).api().group
        );
        return Ok(Decision::blocked(pass.status, Reason::KindNotServed, message));
    }
    let desired = desired::children(pass.spec, pass.extensions)?;
    let (history, patches) =
        patch_history::histories(pass, &objects.revisions, RevisionData::of(chosen));
    let stable = Stable::render(pass, &desired, &history, patch_history::stable(&patches))?;
    let mut states = subset::gather(pass, &desired, objects, &history, |_| Default::default());
    let (guarded, shares) = guard::judge(pass, &states, &history, &stable);
    if !shares.is_empty() {
        states = subset::gather(pass, &desired, objects, &history, |subset| {
            let share = shares.get(&subset.name).copied().unwrap_or_default();
            (share, stable.wanted(pass, subset).filter(|_| share == Share::HeldBack))
        });
    }
    for state in states.iter_mut().filter(|state| state.wanted.is_some()) {
        state.occupancy = Occupancy::of(pass, state);
    }
    let plan = plan::plan(pass, &desired, &states, &history);

    let subsets = || plan.subsets.iter();
    let writable = subsets().filter(|planned| !awaits_its_name(planned, objects));
    let mut steps =
        Vec::from_iter(writable.filter_map(|planned| write::write_child(pass, planned)));
    let is_new = |step: &Step| !pass.failures.has(step.write.resource, &step.write.name);
    let is_settled = !steps.iter().any(is_new)
        && states.iter().filter_map(|state| state.child).all(|child| child.is_observed);
    let (grants, holdup) = drain::decide(pass, &plan, is_settled);
    let rollout = verdict::verdict(pass, &plan, !steps.is_empty(), holdup);
    steps.extend(subsets().flat_map(write::unblock_stateful_set));
    steps.extend(states.iter().flat_map(room::label_pods));
    add_unless_written(&mut steps, grants);

    let revision = revision_name(pass.workload.name(), &history.target().hash);
    let status = status::status(pass, &plan, &history, revision, rollout);
    let in_use = |hash: &str| {
        let children = states.iter().filter_map(|state| state.child);
        let mut names =
            children.map(|child| &child.stamp.revision).chain([&status.current_revision]);
        names.any(|name| revision_hash(name) == hash)
            || patch_history::stable(&patches).is_some_and(|stable| stable.template_hash == hash)
    };
    steps.extend(history.upkeep(pass.failures, pass.spec.revision_history_limit, in_use));
    steps.extend(patch_history::upkeep(pass, &plan, &patches, guarded.course.promotion()));
    let capacity = Some(capacity(pass, &plan, &history.target().hash));
    Ok(Decision { status, steps, events: Vec::new(), capacity, guarded: Some(guarded) })
}

/// Whether an earlier child of the same name is still being deleted.
fn awaits_its_name(SubsetPlan { state, .. }: &SubsetPlan, objects: &Objects) -> bool {
    let holder = objects.children.get(&state.kind).and_then(|all| named(all, &state.child_name));
    holder.is_some_and(|holder| holder.meta.is_terminating())
}
