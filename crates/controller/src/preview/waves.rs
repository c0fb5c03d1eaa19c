//! Runs the planner wave by wave. A wave is all that it does before a new unit turns ready.

use std::mem;

use serde::Serialize;
use tidegate_api::resources::Resources;
use tidegate_planner::{Health, Unit, Verdict};

use super::{
    simulated::{NEW, Simulated},
    workload::Workload,
};

const MOST_REPLICAS: u32 = 100_000;
/// Units times steps: a few seconds of work.
pub(super) const MOST_WORK: u64 = 100_000_000;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TooLarge {
    #[error("it has more than the {MOST_REPLICAS} replicas that can be previewed")]
    Replicas,
    #[error("it has too many replicas and waves to preview: try fewer replicas")]
    Work,
}

/// Refuses to preview an edit if either version has too many replicas.
pub(super) fn check_size(old: Option<&Workload>, new: &Workload) -> Result<(), TooLarge> {
    if old.into_iter().chain([new]).any(|version| version.limits().replicas > MOST_REPLICAS) {
        return Err(TooLarge::Replicas);
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Release {
    Works,
    NeverReady,
}

/// The replicas at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Wave {
    /// Serving, on any revision but the new one.
    pub old: u32,
    /// Serving, on the new revision.
    pub new: u32,
    pub starting: u32,
}

/// How a rollout goes, from its start to where it ends or stops.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    pub start: Wave,
    pub waves: Vec<Wave>,
    pub end: Wave,
    pub lowest_serving: u32,
    pub peak_units: u32,
    pub peak_requests: Resources,
    /// Among the subsets, the first that is not Done.
    pub verdict: Verdict,
    /// The same start and waves for each role, if it has roles.
    pub roles: Vec<RoleWaves>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RoleWaves {
    pub name: String,
    pub start: Wave,
    pub waves: Vec<Wave>,
}

impl Wave {
    fn of(parts: &[Simulated]) -> Self {
        let count = |test: &dyn Fn(&Unit) -> bool| parts.iter().map(|part| part.count(test)).sum();
        // One that is being resized, or given new labels, goes on taking traffic.
        let serves = |unit: &Unit| unit.health >= Health::Ready;
        Self {
            old: count(&|unit| serves(unit) && unit.revision != NEW),
            new: count(&|unit| serves(unit) && unit.revision == NEW),
            starting: count(&|unit| !serves(unit)),
        }
    }

    pub fn serving(self) -> u32 {
        self.old + self.new
    }

    pub fn units(self) -> u32 {
        self.serving() + self.starting
    }
}

/// Leaves the `parts` as they are where it ends or stops.
pub(super) fn simulate(
    workload: &Workload,
    parts: &mut [Simulated],
    release: Release,
) -> Result<Outcome, TooLarge> {
    let mut run = Run {
        workload,
        outcome: Outcome::starting_at(Wave::of(parts), requests(parts)),
        rolling: None,
        work: 0,
    };
    loop {
        let before = Vec::from_iter(parts.iter().map(|part| part.units.clone()));
        while run.step(parts)? {}
        let outcome = &mut run.outcome;
        outcome.note(Wave::of(parts), requests(parts));
        if !parts.iter().map(|part| &part.units).eq(&before) {
            outcome.waves.push(outcome.end);
        }
        let works = |revision| release == Release::Works || revision != NEW;
        if !parts.iter_mut().fold(false, |any, part| part.turn_ready(works) | any) {
            let unfinished = parts.iter().map(|part| part.verdict).find(|v| *v != Verdict::Done);
            return Ok(Outcome { verdict: unfinished.unwrap_or(Verdict::Done), ..run.outcome });
        }
    }
}

struct Run<'a> {
    workload: &'a Workload,
    outcome: Outcome,
    /// The part whose turn it is.
    rolling: Option<usize>,
    work: u64,
}

impl Run<'_> {
    /// One pass of the parent, and then one of each child. Returns whether anything changed.
    fn step(&mut self, parts: &mut [Simulated]) -> Result<bool, TooLarge> {
        let children = Vec::from_iter(parts.iter().map(Simulated::as_child));
        let step = self.workload.step(self.rolling, &children);
        self.rolling = step.rolling;
        let work_before = self.work;
        for (position, step) in step.children.into_iter().enumerate() {
            // One child may surge before another has scaled in, so each is noted by itself.
            if parts[position].take(step) {
                self.outcome.note(Wave::of(parts), requests(parts));
                self.work += u64::from(self.outcome.end.units()) + 1;
            }
            if self.work >= MOST_WORK {
                return Err(TooLarge::Work);
            }
        }
        Ok(self.work > work_before)
    }
}

fn requests(parts: &[Simulated]) -> Resources {
    parts.iter().map(Simulated::requests).sum()
}

impl Outcome {
    pub(super) fn starting_at(start: Wave, requests: Resources) -> Self {
        Self {
            start,
            waves: Vec::new(),
            end: start,
            lowest_serving: start.serving(),
            peak_units: start.units(),
            peak_requests: requests,
            verdict: Verdict::Done,
            roles: Vec::new(),
        }
    }

    pub(super) fn note(&mut self, now: Wave, requests: Resources) {
        self.end = now;
        self.lowest_serving = self.lowest_serving.min(now.serving());
        self.peak_units = self.peak_units.max(now.units());
        self.peak_requests = mem::take(&mut self.peak_requests).merge(requests, Ord::max);
    }
}
