//! The writes that put a child where its plan wants it.
//!
//! The API server and other tools add to a child, so it is not compared with what it should be.
//! It carries a note of what was last written, and is written again when that would differ.

use serde_json::{Value, json};
use tidegate_api::{
    json::{entry, merge_patch},
    reason::Reason,
    rollout_policy::ON_PROBATION,
    united_deployment::{self as api, ChildKind, keys},
};
use tidegate_planner::subsets::{Change, Turn};

use super::{
    UnitedDeployments,
    applied::{Applied, copy_nested_settings},
    child::Child,
    plan::SubsetPlan,
    resource,
    subset::{Share, Wanted},
    topology,
};
use crate::{
    children::controls,
    model::{
        event::Event,
        object::{Cached, Ownership},
        pass::Pass,
        resource::Resource,
        step::{Step, Write},
    },
};

/// The one write, if any, that the child needs now.
pub fn write_child(pass: &Pass<UnitedDeployments>, planned: &SubsetPlan) -> Option<Step> {
    let state = planned.state;
    let resource = resource(pass.workload.kind, state.kind);
    let (write, done) = match (state.child, &state.wanted) {
        (None, wanted) => (create(pass, planned, wanted.as_ref()?), "created".into()),
        (Some(child), _) if child.meta.ownership(&pass.workload.uid) == Ownership::Orphan => (
            Write::adopt(resource, &child.meta, &[pass.workload.as_controller()]),
            "adopted".into(),
        ),
        (Some(child), None) if planned.size == 0 => {
            (Write::delete(resource, &child.meta), "deleted".into())
        }
        (Some(child), _) => {
            let (patch, done) = update(pass, planned, child)?;
            (Write::patch(resource, &child.meta, patch), done)
        }
    };
    let message = format!("subset {}: {} {} {done}", state.subset_name, state.kind, write.name);
    Some(Step::from(write).reporting(Event::normal(Reason::SuccessfulUpdateSubset, message)))
}

fn create(pass: &Pass<UnitedDeployments>, planned: &SubsetPlan, wanted: &Wanted) -> Write {
    let child = render(planned, wanted, None);
    let mut metadata = Applied::of(&child).metadata();
    metadata["name"] = json!(planned.state.child_name);
    metadata["finalizers"] = json!(child.finalizers);
    metadata["ownerReferences"] = json!([pass.workload.as_controller()]);
    Write::create(
        resource(pass.workload.kind, child.kind),
        json!({ "metadata": metadata, "spec": child.spec }),
    )
}

/// A merge patch, and what it does in words.
fn update(
    pass: &Pass<UnitedDeployments>,
    planned: &SubsetPlan,
    live: &Cached<Child>,
) -> Option<(Value, String)> {
    let state = planned.state;
    let scale = (planned.size != live.replicas).then(|| {
        let done = format!("scaled from {} to {}", live.replicas, planned.size);
        let mut spec = json!({ "replicas": planned.size });
        if controls::has_no_budget(state.kind, &state.child_spec, planned.size) {
            controls::set_max_unavailable(state.kind, &mut spec, 1);
        }
        (json!({ "spec": spec }), done)
    });
    // A template that the API server refuses must not keep the subset from scaling.
    let was_refused = pass.failures.has(resource(pass.workload.kind, state.kind), &live.meta.name);
    let Some(wanted) = state.wanted.as_ref().filter(|_| scale.is_none() || !was_refused) else {
        return scale;
    };
    let rolls = state.change != Change::None && matches!(planned.turn, Turn::Go(_));
    let child = render(planned, wanted, (!rolls).then_some(live));
    let (before, now) = (Applied::on(live), Applied::of(&child));
    if !rolls && before == now {
        return scale;
    }
    let metadata = merge_patch(&before.metadata(), &now.metadata());
    let patch =
        json!({ "metadata": metadata, "spec": merge_patch(&state.child_spec, &child.spec) });
    let done = match scale {
        _ if rolls => format!("now has revision {}", wanted.stamp.revision),
        Some((_, scaled)) => scaled,
        None => "has new settings".into(),
    };
    Some((patch, done))
}

/// The child as it is to be for now, with the latest pod templates or with those of `pods_of`.
fn render(planned: &SubsetPlan, wanted: &Wanted, pods_of: Option<&Child>) -> api::Child {
    let state = planned.state;
    let mut child = wanted.child.clone();
    match pods_of {
        Some(live) => {
            for field in child.kind.pod_fields() {
                *entry(&mut child.spec, &[field]) = state.child_spec[field].clone();
            }
            copy_nested_settings(wanted.child, &mut child.spec);
            topology::hold_back(&mut child, live);
            if state.change != Change::None {
                let patch = live.annotations.get(keys::PATCH).cloned();
                child.annotations.insert(keys::PATCH.into(), patch.unwrap_or_default());
            }
        }
        None => {
            for (path, _) in child.kind.pod_templates(&child.spec) {
                wanted.stamp.put_on(entry(&mut child.spec, path));
            }
        }
    }
    // The watch finds the child by this label, so it is never left empty.
    let kept = pods_of.map(|live| &live.stamp).filter(|stamp| !stamp.revision.is_empty());
    let stamp = kept.unwrap_or(&wanted.stamp);
    child.labels.insert(keys::REVISION.into(), stamp.revision.clone());

    if state.is_on_probation() {
        child.annotations.insert(ON_PROBATION.into(), "true".into());
    }
    controls::resize(&mut child, planned.size, planned.partition);
    match planned.turn {
        Turn::Go(allowance) => controls::limit(&mut child, allowance, planned.size),
        Turn::Wait => {}
        // The guard's partition holds it already, and also keeps a scale-up off the release.
        Turn::Pause
            if child.kind == ChildKind::StatefulSet && matches!(state.share, Share::Frozen(_)) => {}
        Turn::Pause => {
            let outdated = state.units.iter().filter(|unit| !state.has_rolled(unit));
            controls::pause(&mut child, outdated.filter_map(|unit| unit.index).max());
        }
    }
    controls::ensure_budget(&mut child, planned.size);
    child
}

/// A StatefulSet waits for ever for an outdated pod that is not ready, so a bad release would
/// block its own repair. Such pods go, unless those on the new template do no better.
pub fn unblock_stateful_set(planned: &SubsetPlan) -> Vec<Step> {
    let state = planned.state;
    let is_rolling = state.kind == ChildKind::StatefulSet
        && state.change == Change::None
        && planned.outdated > 0
        && state.child.is_some_and(|child| child.is_observed);
    let partition = state.child_spec["updateStrategy"]["rollingUpdate"]["partition"].as_u64();
    let (Some(partition), true) = (partition, is_rolling) else { return Vec::new() };

    let unready = || state.units.iter().filter(|unit| !unit.is_ready());
    if unready().any(|unit| state.has_rolled(unit)) {
        return Vec::new();
    }
    let blocking = unready().filter(|unit| unit.index.map(u64::from) >= Some(partition));
    let delete = |pod: &&Cached<_>| {
        let message = format!("deleted pod {} (it is outdated and not ready)", pod.meta.name);
        Step::from(Write::delete(Resource::Pod, &pod.meta))
            .reporting(Event::normal(Reason::SuccessfulDelete, message))
    };
    // One without an owner has just been restored, and is the StatefulSet's to adopt.
    let pods = blocking.flat_map(|unit| &unit.pods);
    pods.filter(|pod| pod.meta.controller().is_some()).map(delete).collect()
}
