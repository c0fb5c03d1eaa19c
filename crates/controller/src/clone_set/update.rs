//! Whether a pod is updated in place, and the steps of that.

use std::collections::{BTreeMap, BTreeSet};

use tidegate_api::{
    clone_set::{CloneSetSpec, UpdateStrategyType},
    in_place::{Change, Obstacle},
};

use super::{
    Set,
    blueprint::label_revision,
    lifecycle::Stage,
    pod::{NO_REVISION, Pod},
};
use crate::{
    cache::Cached,
    clock::seconds,
    event::Event,
    in_place::{self, Progress},
    step::Step,
};

/// The change to the target, by the hash of each outdated revision that is in use and stored.
pub type Changes<'a> = BTreeMap<&'a str, Result<Change, Obstacle>>;

/// How a pod gets to the target.
#[derive(Clone, Copy)]
pub enum Route<'a> {
    Arrived,
    InPlace(&'a Change),
    Recreate,
    /// Recreated, where upstream would have kept the pod. So its claims are kept.
    Fallback,
    /// With no obstacle if the pod's revision was deleted, or upstream left it half updated.
    Impossible(Option<&'a Obstacle>),
}

pub fn is_in_place(spec: &CloneSetSpec) -> bool {
    use UpdateStrategyType::{InPlaceIfPossible, InPlaceOnly};
    matches!(spec.update_strategy.r#type, InPlaceIfPossible | InPlaceOnly)
}

pub fn is_in_place_only(spec: &CloneSetSpec) -> bool {
    spec.update_strategy.r#type == UpdateStrategyType::InPlaceOnly
}

pub fn changes<'a>(set: &Set<'a>) -> Changes<'a> {
    let history = &set.history;
    let in_use = set.world.pods.iter().map(|pod| pod.revision.as_str());
    let outdated = in_use.filter(|hash| is_in_place(set.pass.spec) && !history.is_target(hash));
    let change = |hash| {
        let (old, new) = (history.content(hash)?, &history.target().content);
        Some((hash, old.change_to(new)))
    };
    BTreeSet::from_iter(outdated).into_iter().filter_map(change).collect()
}

pub fn route<'a>(set: &'a Set, pod: &Cached<Pod>) -> Route<'a> {
    let must = is_in_place_only(set.pass.spec);
    // A pod without a node has nothing to keep, and a new one gets a new try at finding room.
    let may = |change| pod.site.can_drain_for(change) && pod.state.node.is_some();
    match set.changes.get(pod.revision.as_str()) {
        _ if pod.has_finished() => Route::Fallback,
        _ if set.history.is_target(&pod.revision) => Route::Arrived,
        Some(Ok(change)) if must || may(change) => Route::InPlace(change),
        change if must => Route::Impossible(change.and_then(|change| change.as_ref().err())),
        _ if pod.revision == NO_REVISION => Route::Fallback,
        Some(Ok(_) | Err(Obstacle::Environment(_))) => Route::Fallback,
        Some(Err(_)) | None => Route::Recreate,
    }
}

pub fn begin(set: &Set, pod: &Cached<Pod>, change: &Change) -> Step {
    let (name, hash) = (&pod.meta.name, &set.history.target().hash);
    let mut patch = Stage::Updating.patch(set.pass.clock);
    label_revision(&mut patch, set.pass.workload, hash);
    let event = if pod.site.can_drain_for(change) {
        Event::normal(
            "SuccessfulUpdatePodInPlace",
            format!("updating pod {name} to revision {hash}"),
        )
    } else {
        let message = format!("{name} has no readiness gate, so it restarts while in its Services");
        Event::warning("UpdateWithoutDraining", message)
    };
    Step::from(in_place::begin(pod.in_place(), change.clone(), patch)).reporting(event)
}

pub fn carry_on(set: &Set, pod: &Cached<Pod>) -> Option<Step> {
    let (strategy, clock) = (&set.pass.spec.update_strategy, set.pass.clock);
    let grace = strategy.in_place_update_strategy.unwrap_or_default().grace_period_seconds;
    match in_place::advance(&[pod.in_place()], seconds(grace), clock) {
        Progress::Underway(mut steps) => steps.pop(),
        Progress::Complete => {
            let stage = set.hooks().stage_of_updated(pod);
            Some(in_place::finish(pod.in_place(), stage.patch(clock)).into())
        }
    }
}
