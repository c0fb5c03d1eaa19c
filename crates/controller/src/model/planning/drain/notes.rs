//! The writes that put the planner's grants on pods, and that take lapsed requests off them.

use serde_json::json;
use tidegate_api::{
    eviction::{GRANT, LAPSES_AFTER, LAPSES_AT_THE_LATEST, REQUEST, Request},
    memory::DrainMemory,
    reason::Reason,
};
use tidegate_planner::drain::{Eviction, State};

use crate::model::{
    event::Event,
    history::Content,
    planning::{Planning, UnitPod},
    resource::Resource,
    step::{Step, Write, annotating},
};

/// A note is in force until its removal is seen, as that write may be lost.
pub fn steps<C: Content>(
    planning: &Planning<C>,
    states: &[State],
    memory: &DrainMemory,
) -> Vec<Step> {
    let clock = planning.timing.clock;
    let has_lapsed = |Request { last, .. }| {
        let idle_since = memory.idle_time.as_ref().map(|time| time.0.max(last));
        idle_since.is_some_and(|since| clock.has_passed(LAPSES_AFTER, since))
            || clock.has_passed(LAPSES_AT_THE_LATEST, last)
    };
    let step = |pod: &UnitPod| {
        let notes = pod.state.eviction.as_deref().filter(|_| !pod.meta.is_terminating())?;
        let (name, is_granted) = (&pod.meta.name, states[pod.unit].eviction == Eviction::Granted);
        let (annotations, reason, message) = match (notes.grant, is_granted) {
            _ if notes.request.is_none_or(has_lapsed) => (
                json!({ REQUEST: null, GRANT: null }),
                Reason::EvictionLapsed,
                format!("{name} stays, as no one asks for its eviction any more"),
            ),
            (None, true) => (
                json!({ GRANT: planning.own_grant().on(&pod.meta.uid) }),
                Reason::EvictionGranted,
                format!("{name} can be spared"),
            ),
            (Some(_), false) => (
                json!({ GRANT: null }),
                Reason::EvictionWithdrawn,
                format!("{name} cannot be spared any more, as too few others serve"),
            ),
            _ => return None,
        };
        let write = Write::patch(Resource::Pod, pod.meta, annotating(annotations));
        Some(Step::from(write).reporting(Event::normal(reason, message)))
    };
    planning.pods.iter().filter_map(step).collect()
}
