//! One call of the planner, described in the words of the promises.

use std::cmp::Reverse;

use tidegate_planner::{
    Action, GiveBack, Goal, Health, Identity, Lifecycle, Memory, Promotion, Replacement, Revision,
    SurgeFirst, Unit, UpdateMethod, Updates, Verdict, plan_with,
};

use crate::history::{Figures, History, is_live, is_spare, serves};

pub type Planner = fn(&Goal, &Stored, &[Unit]) -> Plan;

/// All that a caller keeps between plans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stored {
    pub memory: Memory,
    pub give_back: GiveBack,
    pub promotion: Promotion,
}

pub struct Plan {
    pub actions: Vec<Action>,
    pub verdict: Verdict,
    pub stored: Stored,
}

/// The shipped planner.
pub fn plan(goal: &Goal, stored: &Stored, units: &[Unit]) -> Plan {
    let (plan, give_back) =
        plan_with(goal, stored.promotion, &stored.memory, stored.give_back, units);
    let stored = Stored { memory: plan.memory, give_back, ..*stored };
    Plan { actions: plan.actions, verdict: plan.verdict, stored }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    New,
    Outdated,
    /// Kept back by partition.
    Kept,
    /// Would be outdated, but only the user may replace it.
    Pinned,
    Marked,
    Leaving,
}

/// A unit, and what the plan does to it.
#[derive(Clone, Copy)]
pub struct Fate {
    pub unit: Unit,
    pub role: Role,
    pub serves: bool,
    pub counts: bool,
    pub spare: bool,
    pub on_target: bool,
    pub on_stable: bool,
    /// Removed, or updated in place.
    pub taken: bool,
    pub removed: bool,
}

impl Fate {
    pub fn is(&self, role: Role) -> bool {
        self.role == role
    }

    pub fn live(&self) -> bool {
        self.role != Role::Leaving
    }

    pub fn left(&self) -> bool {
        self.live() && !self.taken
    }
}

pub struct Step<'a> {
    pub planner: Planner,
    pub goal: &'a Goal,
    pub units: &'a [Unit],
    pub plan: &'a Plan,
    pub history: &'a History,
    pub figures: Figures,
    pub stable: Revision,
    pub fates: Vec<Fate>,
    /// The units that the plan creates or revives.
    pub born: Vec<Unit>,
}

impl<'a> Step<'a> {
    pub fn new(
        planner: Planner,
        goal: &'a Goal,
        history: &'a History,
        units: &'a [Unit],
        plan: &'a Plan,
    ) -> Self {
        let stable = history.stable.unwrap_or(goal.target);
        let fates = units.iter().map(|unit| untouched(goal, stable, unit)).collect();
        let figures = Figures::of(goal, history);
        let mut step =
            Self { planner, goal, units, plan, history, figures, stable, fates, born: Vec::new() };
        plan.actions.iter().for_each(|action| step.record(action));
        step.set_aside();
        step
    }

    fn record(&mut self, action: &Action) {
        match *action {
            Action::Create { revision, index, .. } => {
                let unit = Unit::new(revision, Health::NotReady);
                self.born.push(Unit { index: index.unwrap_or(0), ..unit });
            }
            Action::Revive { unit, .. } => self.born.push(self.units[unit]),
            Action::UpdateInPlace { unit, .. } => self.fates[unit].taken = true,
            Action::Remove { unit, .. } => {
                (self.fates[unit].taken, self.fates[unit].removed) = (true, true);
            }
        }
    }

    /// Finds the kept and pinned units. Among equals, the planner's choice stands.
    fn set_aside(&mut self) {
        let Figures { r, p, .. } = self.figures;
        let (ordinal, rollback) = (self.is_ordinal(), self.target_is_stable());
        let mut unfilled = r - self.count(|f| f.is(Role::New));
        let mut to_keep = if rollback { p.min(unfilled) } else { p };
        let mut others: Vec<_> = self.fates.iter_mut().filter(|f| f.is(Role::Outdated)).collect();
        others.sort_by_key(|f| Reverse((f.on_stable, f.serves, !f.taken)));
        for fate in &mut others {
            let below = if ordinal { i64::from(fate.unit.index) < p } else { to_keep > 0 };
            if below && (fate.serves || !rollback) {
                (fate.role, to_keep, unfilled) = (Role::Kept, to_keep - 1, unfilled - 1);
            }
        }
        others.sort_by_key(|f| Reverse((f.serves, f.on_stable, !f.taken)));
        for fate in others.into_iter().filter(|f| f.is(Role::Outdated)) {
            let pinned = self.goal.updates == Updates::OnDelete
                || fate.unit.update == UpdateMethod::Impossible;
            if pinned && if ordinal { !fate.spare } else { unfilled > 0 } {
                (fate.role, unfilled) = (Role::Pinned, unfilled - 1);
            }
        }
    }

    pub fn count(&self, test: impl Fn(&Fate) -> bool) -> i64 {
        self.fates.iter().filter(|fate| test(fate)).count() as i64
    }

    pub fn any(&self, test: impl Fn(&Fate) -> bool) -> bool {
        self.fates.iter().any(test)
    }

    pub fn born(&self, test: impl Fn(&Unit) -> bool) -> i64 {
        self.born.iter().filter(|unit| test(unit)).count() as i64
    }

    /// The units that the plan puts on the target, new or in place.
    pub fn put_on_target(&self) -> i64 {
        self.born(|unit| unit.revision == self.goal.target) + self.count(|f| f.taken && !f.removed)
    }

    /// The units that count against the ceiling.
    pub fn occupied(&self) -> i64 {
        let all = self.goal.replacement == Replacement::TerminationComplete;
        self.count(|f| all || f.unit.lifecycle != Lifecycle::Terminating)
    }

    /// Whether an outdated unit that goes leaves a place for another to fill, unlike in a scale-in.
    pub fn replaces(&self, test: impl Fn(&Fate) -> bool) -> bool {
        let places = self.figures.r - self.figures.p - self.count(|f| f.is(Role::Pinned));
        self.any(|f| f.is(Role::Outdated) && f.taken && test(f))
            && self.count(|f| f.is(Role::Outdated) && f.left()) < places
    }

    pub fn is_ordinal(&self) -> bool {
        self.goal.identity == Identity::Ordinal
    }

    pub fn target_is_stable(&self) -> bool {
        self.stable == self.goal.target
    }

    pub fn proven(&self) -> bool {
        self.target_is_stable() || self.any(|f| f.on_target && f.counts)
    }

    /// Whether the target is held to promises 3 and 4. Under OnDelete the user sets the pace.
    pub fn on_trial(&self) -> bool {
        !self.proven() && self.goal.updates == Updates::Automatic
    }

    pub fn surge_first(&self) -> bool {
        self.figures.s > 0 && self.goal.surge_first != SurgeFirst::Off && !self.history.waited
    }

    /// The replicas that an unproven target may take from stable.
    pub fn ceded(&self) -> i64 {
        let spent = if self.surge_first() { 0 } else { self.figures.u };
        if self.gave_back() { 0 } else { self.history.added + spent }
    }

    pub fn gave_back(&self) -> bool {
        self.history.gave_back.is_some()
    }

    pub fn is_idle(&self) -> bool {
        self.plan.actions.is_empty()
    }

    /// Whether it does nothing although a create would fit.
    pub fn declines_to_create(&self) -> bool {
        let rationed = self.goal.scale_up_limit.is_some()
            && self.any(|f| !f.serves || f.unit.health != Health::Available);
        self.is_idle()
            && !rationed
            && !(self.is_ordinal() && self.any(|f| !f.live()))
            && self.occupied() < self.figures.r + self.figures.s
    }

    /// Exactly R units in their places, and none outdated.
    pub fn in_shape(&self) -> bool {
        self.count(Fate::live) == self.figures.r
            && !self.any(|f| f.live() && (f.spare || f.is(Role::Outdated) || f.is(Role::Marked)))
    }
}

fn untouched(goal: &Goal, stable: Revision, unit: &Unit) -> Fate {
    let (on_target, on_stable) = (unit.revision == goal.target, unit.revision == stable);
    let role = match unit.lifecycle {
        _ if !is_live(unit) => Role::Leaving,
        Lifecycle::Marked => Role::Marked,
        _ if on_target => Role::New,
        _ => Role::Outdated,
    };
    Fate {
        unit: *unit,
        role,
        serves: serves(unit),
        counts: serves(unit) && (!on_target || on_stable || unit.health == Health::Available),
        spare: is_spare(goal, unit),
        on_target,
        on_stable,
        taken: false,
        removed: false,
    }
}
