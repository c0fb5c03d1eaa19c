//! A cluster and a user that may do anything.

use tidegate_planner::{
    Action, GiveBack, Goal, Health, Identity, Lifecycle, Memory, Promotion, Replacement, Revision,
    SurgeFirst, Unit, UpdateMethod, Updates,
};

use crate::explore::{Bounds, Model};
use crate::history::History;
use crate::notation::{show_plan, show_units};
use crate::promises::{Breach, breaches};
use crate::step::{Plan, Planner, Step, Stored};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World {
    pub goal: Goal,
    pub stored: Stored,
    pub history: History,
    pub units: Vec<Unit>,
    pub update: UpdateMethod,
    pub pods: Pods,
    /// Units are born without room, and may find some at any time or never. That covers every size
    /// of cluster, and a template that fits nowhere.
    pub full: bool,
    /// Whether a guard may put the target on probation, and take it off.
    pub is_guarded: bool,
}

/// How units take a removal or an update in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pods {
    Prompt,
    Slow,
    Hooked,
}

/// Something that may happen only so often: an edit, or a fault.
#[derive(Clone, Copy, Debug)]
pub enum Surprise {
    Edit(Goal),
    Break(usize),
    Lose(usize),
    Mark(usize),
    FillCluster,
    LoseStatus,
    Probation,
}

impl World {
    pub fn at_rest(goal: Goal) -> Self {
        let ordinal = goal.identity == Identity::Ordinal;
        let unit = |index| Unit {
            index: if ordinal { index } else { 0 },
            ..Unit::new(goal.target, Health::Available)
        };
        let (stable, replicas) = (Some(goal.target), goal.replicas);
        Self {
            goal,
            stored: Stored {
                memory: Memory { stable, replicas, rollout: None },
                ..Stored::default()
            },
            history: History { stable, replicas: replicas.into(), ..History::default() },
            units: (0..replicas).map(unit).collect(),
            update: UpdateMethod::Recreate,
            pods: Pods::Prompt,
            full: false,
            is_guarded: false,
        }
    }

    /// Plans, stores the memory, and has the referee judge the plan.
    pub fn plan(&mut self, planner: Planner) -> (Plan, Vec<Breach>) {
        self.units.iter_mut().for_each(|unit| unit.update = self.update);
        let plan = planner(&self.goal, &self.stored, &self.units);
        let second_wait_is_over = self.stored.give_back == GiveBack::WaitOver;
        self.stored = plan.stored;
        self.history.witness(&self.goal, self.stored.promotion, &self.units);
        self.history.witness_second_wait(&self.goal, &self.units, second_wait_is_over);
        let broken = breaches(&Step::new(planner, &self.goal, &self.history, &self.units, &plan));
        (plan, broken)
    }

    pub fn describe(&self, plan: &Plan) -> String {
        let (goal, step) = self.show(plan);
        format!("{step}\n{goal}\n{:?}", plan.stored)
    }

    pub fn apply<'a>(&mut self, actions: impl IntoIterator<Item = &'a Action>) {
        let (leaving, updating) = match self.pods {
            Pods::Prompt => (Lifecycle::Terminating, Lifecycle::Active),
            Pods::Slow => (Lifecycle::Terminating, Lifecycle::Updating),
            Pods::Hooked => {
                (Lifecycle::HeldForRemoval { revivable: true }, Lifecycle::HeldForUpdate)
            }
        };
        for action in actions {
            match *action {
                Action::Create { revision, index, .. } => {
                    let health = if self.full { Health::NoRoom } else { Health::NotReady };
                    let unit = Unit { update: self.update, ..Unit::new(revision, health) };
                    self.units.push(Unit { index: index.unwrap_or(0), ..unit });
                }
                Action::Remove { unit, .. } if self.units[unit].lifecycle == Lifecycle::Marked => {
                    self.stop(unit, Lifecycle::Terminating);
                }
                Action::Remove { unit, .. } => self.stop(unit, leaving),
                Action::Revive { unit, .. } => self.units[unit].lifecycle = Lifecycle::Active,
                Action::UpdateInPlace { unit, .. } => {
                    self.units[unit].revision = self.goal.target;
                    self.stop(unit, updating);
                }
            }
        }
        if self.pods == Pods::Prompt {
            self.units.retain(|unit| unit.lifecycle != Lifecycle::Terminating);
        }
    }

    fn stop(&mut self, unit: usize, lifecycle: Lifecycle) {
        let unit = &mut self.units[unit];
        (unit.lifecycle, unit.health) = (lifecycle, unit.health.min(Health::NotReady));
    }

    /// Lets a unit take its next step in life. It never has to, so any revision may be a bad one.
    pub fn advance(&mut self, position: usize) {
        let unit = &mut self.units[position];
        match (unit.lifecycle, unit.health) {
            (Lifecycle::Terminating, _) => _ = self.units.swap_remove(position),
            (Lifecycle::HeldForRemoval { .. }, _) => unit.lifecycle = Lifecycle::Terminating,
            (Lifecycle::HeldForUpdate, _) => unit.lifecycle = Lifecycle::Updating,
            (Lifecycle::Updating, _) => unit.lifecycle = Lifecycle::Active,
            (_, Health::NoRoom | Health::NoRoomOverdue) => unit.health = Health::NotReady,
            (_, Health::NotReady) => unit.health = Health::Ready,
            (_, Health::Ready | Health::Available) => unit.health = Health::Available,
        }
    }

    pub fn let_the_wait_pass(&mut self) {
        for unit in self.units.iter_mut().filter(|unit| unit.health == Health::NoRoom) {
            unit.health = Health::NoRoomOverdue;
        }
        if self.stored.give_back == GiveBack::Waiting {
            self.stored.give_back = GiveBack::WaitOver;
        }
    }

    pub fn suffer(&mut self, surprise: Surprise) {
        match surprise {
            Surprise::Edit(goal) => self.goal = goal,
            Surprise::Break(unit) => self.stop(unit, self.units[unit].lifecycle),
            Surprise::Lose(unit) => {
                self.stop(unit, Lifecycle::Terminating);
                self.apply([]);
            }
            Surprise::Mark(unit) if self.units[unit].lifecycle == Lifecycle::Active => {
                self.units[unit].lifecycle = Lifecycle::Marked;
            }
            Surprise::Mark(_) => {}
            Surprise::FillCluster => self.full = true,
            Surprise::Probation => {
                self.stored.promotion = match self.stored.promotion {
                    Promotion::Allowed => Promotion::Withheld,
                    _ => Promotion::Allowed,
                };
            }
            Surprise::LoseStatus => (self.stored, self.history) = Default::default(),
        }
    }

    pub fn surprises(&self, bounds: Bounds) -> impl Iterator<Item = Surprise> {
        let faults = (0..self.units.len())
            .flat_map(|unit| [Surprise::Break(unit), Surprise::Lose(unit), Surprise::Mark(unit)])
            .chain([Surprise::FillCluster, Surprise::LoseStatus])
            .chain(self.is_guarded.then_some(Surprise::Probation));
        self.edits(bounds.replicas, bounds.budget).into_iter().map(Surprise::Edit).chain(faults)
    }

    fn after(&self, event: impl FnOnce(&mut Self)) -> Self {
        let mut next = self.clone();
        event(&mut next);
        next
    }

    /// Every change of one field of the goal. Two in a row, with no plan between, make one edit of
    /// two fields, or an edit that the planner never sees.
    pub fn edits(&self, most_replicas: u32, most_budget: u32) -> Vec<Goal> {
        let goal = self.goal;
        let newest =
            self.units.iter().map(|unit| unit.revision).chain(self.stored.memory.stable).max();
        let fresh = newest.unwrap_or(goal.target).max(goal.target).0 + 1;
        let mut edits = vec![
            Goal { paused: !goal.paused, ..goal },
            Goal { scale_up_limit: goal.scale_up_limit.xor(Some(1.into())), ..goal },
        ];
        edits.extend((0..=fresh).map(|n| Goal { target: Revision(n), ..goal }));
        edits.extend((0..=most_replicas).map(|replicas| Goal { replicas, ..goal }));
        edits.extend((0..=goal.replicas).map(|n| Goal { partition: n.into(), ..goal }));
        edits.extend((0..=most_budget).map(|n| Goal { max_surge: n.into(), ..goal }));
        edits.extend((0..=most_budget).map(|n| Goal { max_unavailable: n.into(), ..goal }));
        edits.extend(
            [Updates::Automatic, Updates::OnDelete].map(|updates| Goal { updates, ..goal }),
        );
        let waits = [SurgeFirst::Default, SurgeFirst::Explicit, SurgeFirst::Off];
        edits.extend(waits.map(|surge_first| Goal { surge_first, ..goal }));
        if self.pods != Pods::Prompt {
            let policies = [Replacement::TerminationStarted, Replacement::TerminationComplete];
            edits.extend(policies.map(|replacement| Goal { replacement, ..goal }));
        }
        edits.retain(|edit| *edit != goal);
        edits
    }
}

impl Model for World {
    type Planner = Planner;
    type Plan = Plan;

    /// The order of units does not matter. Stable units never outlast minReadySeconds, which saves
    /// states and shows that nothing waits for them to.
    fn normalise(&mut self) {
        for unit in &mut self.units {
            unit.update = self.update;
            if Some(unit.revision) == self.history.stable && self.goal.scale_up_limit.is_none() {
                unit.health = unit.health.min(Health::Ready);
            }
        }
        self.units.sort_unstable();
    }

    fn judge(&mut self, planner: Planner) -> (Plan, Vec<Breach>) {
        self.plan(planner)
    }

    fn writes(plan: &Plan) -> usize {
        plan.actions.len()
    }

    fn write(&mut self, plan: &Plan, chosen: impl Fn(usize) -> bool) {
        self.apply((0..).zip(&plan.actions).filter(|&(at, _)| chosen(at)).map(|(_, it)| it));
    }

    fn later(&self) -> Vec<Self> {
        let advanced = (0..self.units.len()).map(|unit| self.after(|next| next.advance(unit)));
        advanced.chain([self.after(Self::let_the_wait_pass)]).collect()
    }

    fn surprised(&self, bounds: Bounds) -> Vec<Self> {
        self.surprises(bounds).map(|surprise| self.after(|next| next.suffer(surprise))).collect()
    }

    fn show(&self, plan: &Plan) -> (String, String) {
        let (identity, units) = (self.goal.identity, &self.units);
        let step =
            format!("{} → {}", show_units(identity, units), show_plan(identity, units, plan));
        (format!("{:?}", self.goal), step)
    }
}
