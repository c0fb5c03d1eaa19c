//! The units of one workload that makes pods, in a world where every write works at once.

use tidegate_api::resources::Resources;
use tidegate_planner::{
    Action, Goal, Health, Identity, Lifecycle, Memory, MinReady, Revision, Unit, UpdateMethod,
    Verdict, plan,
    subsets::{self, Change, ChildStep, ChildUnit, Exposure, Turn},
};

use super::workload::Workload;
use crate::{
    children::pacing,
    model::{
        desired::{Pods, Route},
        planning::without_needless_surge,
    },
};

/// Newer than every revision that runs.
pub const NEW: Revision = Revision(u32::MAX);

#[derive(Clone)]
pub struct Simulated<'a> {
    pub subset: Option<&'a str>,
    wanted: &'a Pods,
    /// `None` if it is to be removed.
    rules: Option<subsets::Subset<'a>>,
    kept: u32,
    pub size: u32,
    receiving: bool,
    /// Until its turn comes, it keeps to the template that it had.
    pub change: Change,
    pub exposure: Exposure,
    pub memory: Memory,
    pub units: Vec<Unit>,
    /// The revisions before [`NEW`], in order.
    outdated: Vec<Outdated>,
    pub verdict: Verdict,
}

#[derive(Clone)]
struct Outdated {
    requests: Resources,
    route: Route,
    needs_only_a_patch: bool,
}

impl<'a> Simulated<'a> {
    /// The part at this position, with no units yet.
    pub fn empty(workload: &'a Workload, position: usize) -> Self {
        let part = &workload.parts[position];
        let replicas = part.pods.goal.replicas;
        let (rules, kept) = match workload.children.as_ref().map(|all| &all.all[position]) {
            Some(child) => (
                pacing::rules(&child.subset, replicas),
                pacing::kept(&child.child, child.partition),
            ),
            None => (subsets::Subset { replicas: Some(replicas.into()), ..Default::default() }, 0),
        };
        Self {
            subset: part.subset.as_deref(),
            wanted: &part.pods,
            rules: Some(rules),
            kept,
            size: 0,
            receiving: false,
            change: Change::None,
            exposure: Exposure::Full,
            memory: Memory::default(),
            units: Vec::new(),
            outdated: Vec::new(),
            verdict: Verdict::Done,
        }
    }

    /// With every unit of `old` serving.
    pub fn at_rest(mut self, old: &Pods) -> Self {
        let (revision, replicas) =
            (self.add_revision(Some(old), old.policy.tries()), old.goal.replicas);
        (0..replicas).for_each(|index| self.add_unit(index, revision, Health::Available));
        self.memory = Memory { stable: Some(revision), replicas, rollout: None };
        Self { size: replicas, ..self }
    }

    /// Goes on under the settings of `unheld`, which makes the same pods.
    pub fn lift_holds(&mut self, unheld: Self) {
        (self.wanted, self.kept) = (unheld.wanted, unheld.kept);
        for unit in self.units.iter_mut().filter(|unit| unit.is_serving()) {
            unit.health = Health::Available;
        }
    }

    pub fn retiring(self) -> Self {
        Self { rules: None, kept: 0, change: Change::Retiring, exposure: Exposure::None, ..self }
    }

    /// `old` is `None` if its revision is no longer stored.
    pub fn add_revision(&mut self, old: Option<&Pods>, has_gate: bool) -> Revision {
        let unknown =
            Route::Recreate { field: "a revision that is no longer stored".into(), obstacle: None };
        let route = old.map_or(unknown, |old| self.wanted.route_from(old, has_gate));
        if route == Route::Unchanged {
            return NEW;
        }
        let requests = old.unwrap_or(self.wanted).requests.clone();
        let needs_only_a_patch = old.is_some_and(|old| self.wanted.needs_only_a_patch_from(old));
        self.outdated.push(Outdated { requests, route, needs_only_a_patch });
        Revision(self.outdated.len() as u32 - 1)
    }

    pub fn add_unit(&mut self, index: u32, revision: Revision, health: Health) {
        let update = match self.route(revision) {
            Some(Route::InPlace { .. }) => UpdateMethod::InPlace,
            Some(Route::Impossible(_)) => UpdateMethod::Impossible,
            _ => UpdateMethod::Recreate,
        };
        self.units.push(Unit { index, update, ..Unit::new(revision, health) });
    }

    fn route(&self, revision: Revision) -> Option<&Route> {
        self.outdated.get(revision.0 as usize).map(|outdated| &outdated.route)
    }

    /// A hold does not pass by itself.
    pub fn when_ready(&self, revision: Revision) -> Health {
        let is_held = self.wanted.goal.min_ready == MinReady::Hold && revision == NEW;
        if is_held { Health::Ready } else { Health::Available }
    }

    /// How the units that run now get to the new revision.
    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        let in_use = |revision: &Revision| self.units.iter().any(|u| u.revision == *revision);
        (0..self.outdated.len() as u32).map(Revision).filter(in_use).filter_map(|r| self.route(r))
    }

    pub fn requests(&self) -> Resources {
        let outdated = (0..).map(Revision).zip(self.outdated.iter().map(|old| &old.requests));
        let each = outdated.chain([(NEW, &self.wanted.requests)]).map(|(revision, requests)| {
            requests.clone().times(self.count(|unit| unit.revision == revision))
        });
        each.sum()
    }

    pub fn count(&self, test: impl Fn(&Unit) -> bool) -> u32 {
        self.units.iter().filter(|unit| test(unit)).count() as u32
    }

    fn target(&self) -> Revision {
        if matches!(self.change, Change::Own | Change::Release) { Revision(0) } else { NEW }
    }

    pub fn as_child(&self) -> subsets::Child<'a> {
        let (identity, target) = (self.wanted.goal.identity, self.target());
        let units = self.units.iter().map(|unit| {
            let index = (identity == Identity::Ordinal).then_some(unit.index);
            let health = if unit.is_serving() { Health::Ready } else { Health::NotReady };
            ChildUnit::new(index, health, unit.revision == target)
        });
        let mut child = subsets::Child::new(self.rules, identity, self.size, units.collect());
        (child.change, child.exposure) = (self.change, self.exposure);
        (child.kept, child.receiving) = (self.kept, self.receiving);
        child.is_proven = self.count(|u| (u.revision, u.health) == (target, Health::Available)) > 0;
        child
    }

    /// Takes one plan's actions. Returns whether anything changed.
    pub fn take(&mut self, step: ChildStep) -> bool {
        let before = (self.size, self.change);
        (self.size, self.receiving) = (step.size, step.receiving);
        let mut goal = Goal { replicas: step.size, ..self.wanted.goal };
        match step.turn {
            Turn::Go(allowance) => {
                self.change = if self.rules.is_some() { Change::None } else { self.change };
                let limit = allowance.max_unavailable(goal.max_unavailable, goal.replicas);
                goal.max_unavailable = limit.map_or(goal.max_unavailable, Into::into);
            }
            Turn::Wait => {}
            Turn::Pause => goal.paused = true,
        }
        goal.target = self.target();
        let goal = without_needless_surge(&goal, self.memory.stable, &self.units, |revision| {
            self.outdated.get(revision.0 as usize).is_some_and(|old| old.needs_only_a_patch)
        });
        let plan = plan(&goal, &self.memory, &self.units);
        (self.memory, self.verdict) = (plan.memory, plan.verdict);
        plan.actions.iter().for_each(|&action| self.act(action));
        self.units.retain(|unit| unit.lifecycle != Lifecycle::Terminating);
        !plan.actions.is_empty() || before != (self.size, self.change)
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Create { revision, index, .. } => {
                self.add_unit(index.unwrap_or_default(), revision, Health::NotReady);
            }
            Action::Remove { unit, .. } => self.units[unit].lifecycle = Lifecycle::Terminating,
            Action::UpdateInPlace { unit, .. } => {
                let Unit { index, revision, health, .. } = self.units[unit];
                let health = match self.route(revision) {
                    Some(Route::InPlace { restarts: false, .. }) => health.min(Health::Ready),
                    _ => Health::NotReady,
                };
                let lifecycle = Lifecycle::Updating;
                self.units[unit] = Unit { index, lifecycle, ..Unit::new(NEW, health) };
            }
            Action::Revive { .. } => {}
        }
    }

    /// Turns ready the starting units whose revision `works`. Returns whether there were any.
    pub fn turn_ready(&mut self, works: impl Fn(Revision) -> bool) -> bool {
        let mut any = false;
        for position in 0..self.units.len() {
            let unit = self.units[position];
            // A revision that is stable has been seen to work.
            if !unit.is_serving() && (works(unit.revision) || self.memory.stable == Some(NEW)) {
                let (health, lifecycle) = (self.when_ready(unit.revision), Lifecycle::Active);
                (self.units[position], any) = (Unit { health, lifecycle, ..unit }, true);
            }
        }
        any
    }
}
