//! What applying a manifest would do, worked out by the code that a pass runs.
//!
//! A [`Workload`] is what a manifest asks for. [`Preview::of`] takes it from a [`Start`] to its
//! end, in a world where every write works and takes no time.

mod drain;
mod live;
mod native;
mod roles;
mod simulated;
mod start;
mod waves;
mod workload;

pub use self::{
    drain::{DrainOutcome, DrainPreview},
    live::{Pod, Replica, ReplicaState, pod_selector, replicas},
    start::{Live, Start},
    waves::{Outcome, RoleWaves, TooLarge, Wave},
    workload::{Limits, Workload},
};
use self::{
    simulated::Simulated,
    waves::{Release, simulate},
};
pub use crate::{
    compat::Outline,
    model::{desired::Route, rollout::amount},
};

#[non_exhaustive]
pub struct Preview {
    /// One for each outdated revision that runs, in each subset or role.
    pub changes: Vec<PodChange>,
    pub outcome: Outcome,
    /// The outcome if no replica of the new revision ever turns ready.
    pub if_never_ready: Outcome,
}

#[non_exhaustive]
pub struct PodChange {
    pub subset: Option<String>,
    pub route: Route,
}

impl Preview {
    pub fn of(start: &Start, wanted: &Workload) -> Result<Self, TooLarge> {
        if wanted.roles.is_some() {
            let outcome = |release| roles::simulate(start.workload(), wanted, release);
            let changes = roles::changes(start.workload(), wanted);
            let changes = changes.map(|(subset, route)| PodChange { subset, route }).collect();
            let if_never_ready = outcome(Release::NeverReady)?;
            return Ok(Self { changes, outcome: outcome(Release::Works)?, if_never_ready });
        }
        let mut parts = start.parts(wanted)?;
        let changes = parts.iter().flat_map(|part| {
            let subset = || part.subset.map(String::from);
            part.routes().map(move |route| PodChange { subset: subset(), route: route.clone() })
        });
        Ok(Self {
            changes: changes.collect(),
            outcome: simulate(wanted, &mut parts.clone(), Release::Works)?,
            if_never_ready: simulate(wanted, &mut parts, Release::NeverReady)?,
        })
    }

    /// What follows if that rollout has gone as far as it can, and its holds are then lifted.
    /// `unheld` is `wanted` without its partitions, its pause and its blue-green hold.
    pub fn after_holds(
        start: &Start,
        wanted: &Workload,
        unheld: &Workload,
    ) -> Result<Self, TooLarge> {
        let go_on = |release| {
            let mut parts = start.parts(wanted)?;
            simulate(wanted, &mut parts, release)?;
            for (position, part) in parts.iter_mut().enumerate().take(unheld.parts.len()) {
                part.lift_holds(Simulated::empty(unheld, position));
            }
            simulate(unheld, &mut parts, release)
        };
        let (outcome, if_never_ready) = (go_on(Release::Works)?, go_on(Release::NeverReady)?);
        Ok(Self { changes: Vec::new(), outcome, if_never_ready })
    }
}
