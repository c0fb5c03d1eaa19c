//! The referee's own record of the past. It never reads the planner's memory or budget.

use tidegate_planner::{
    Amount, Goal, Health, Identity, Lifecycle, Promotion, Revision, SurgeFirst, Unit, Updates,
};

pub fn is_live(unit: &Unit) -> bool {
    !matches!(unit.lifecycle, Lifecycle::Terminating | Lifecycle::HeldForRemoval { .. })
}

pub fn serves(unit: &Unit) -> bool {
    matches!(unit.health, Health::Ready | Health::Available)
        && matches!(unit.lifecycle, Lifecycle::Active | Lifecycle::Marked)
}

pub fn lacks_room(unit: &Unit) -> bool {
    matches!(unit.health, Health::NoRoom | Health::NoRoomOverdue)
}

pub fn is_spare(goal: &Goal, unit: &Unit) -> bool {
    goal.identity == Identity::Ordinal && unit.index >= goal.replicas
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct History {
    pub stable: Option<Revision>,
    pub replicas: i64,
    /// The target of the rollout under way, which the fields below describe.
    pub rolling_to: Option<Revision>,
    pub added: i64,
    pub peak: i64,
    pub waited: bool,
    /// The U that was spent in vain, once the second wait has run out too.
    pub gave_back: Option<i64>,
}

impl History {
    pub fn witness(&mut self, goal: &Goal, promotion: Promotion, units: &[Unit]) {
        let (before, replicas) = (*self, i64::from(goal.replicas));
        let live = || units.iter().filter(|unit| is_live(unit));
        let new = || live().filter(|unit| unit.revision == goal.target);
        let matured = new().any(|unit| serves(unit) && unit.health == Health::Available);
        let mut staying = units.iter().filter(|unit| unit.lifecycle != Lifecycle::Terminating);
        let alone = staying.all(|unit| unit.revision == goal.target);

        self.replicas = replicas;
        let edited_at_zero =
            replicas == 0 && self.stable.is_some() && before.rolling_to != Some(goal.target);
        let has_replaced_all = replicas > 0 && matured && alone && Figures::of(goal, self).p == 0;
        if (edited_at_zero || has_replaced_all) && promotion == Promotion::Allowed {
            self.stable = Some(goal.target);
        } else if self.stable.is_none() {
            self.stable = live().filter(|unit| serves(unit)).map(|unit| unit.revision).min();
        }

        let target_is_stable = self.stable.unwrap_or(goal.target) == goal.target;
        let uniform = target_is_stable && new().count() == live().count();
        let exact = live().count() as i64 == replicas && !live().any(|unit| is_spare(goal, unit));
        if uniform && (exact || before.rolling_to.is_none()) {
            *self = Self { stable: self.stable, replicas, ..Self::default() };
            return;
        }

        if before.rolling_to == Some(goal.target) {
            self.added = (self.added + (replicas - before.replicas).min(0)).max(0);
        } else if before.stable.is_some() {
            (self.added, self.waited) = ((replicas - before.replicas).max(0), false);
            self.gave_back = None;
        } else {
            (self.added, self.peak, self.waited) = (0, replicas, false);
        }
        self.rolling_to = Some(goal.target);
        self.peak = self.peak.max(live().filter(|unit| serves(unit)).count() as i64);

        let overdue = new().any(|unit| unit.health == Health::NoRoomOverdue);
        if !self.waited && overdue && (target_is_stable || matured || new().all(lacks_room)) {
            (self.added, self.waited) = (self.added.max(replicas - self.peak), true);
        }
    }

    /// The planner says when the second wait begins, and `full_cluster` judges that.
    pub fn witness_second_wait(&mut self, goal: &Goal, units: &[Unit], has_run_out: bool) {
        let Figures { s, u, .. } = Figures::of(goal, self);
        let applies = self.waited && s > 0 && goal.surge_first != SurgeFirst::Off;
        self.gave_back = self.gave_back.filter(|&spent| applies && u <= spent);
        if has_run_out && applies && self.gave_back.is_none() && self.spent_in_vain(goal, units) {
            self.gave_back = Some(u);
        }
    }

    /// Stable is short of what it has without U, nothing is leaving, and the target has no room.
    pub fn spent_in_vain(&self, goal: &Goal, units: &[Unit]) -> bool {
        let Figures { r, s, u, p, floor, .. } = Figures::of(goal, self);
        let ordinal = goal.identity == Identity::Ordinal;
        let count = |test: &dyn Fn(&Unit) -> bool| units.iter().filter(|u| test(u)).count() as i64;
        let on_target = |unit: &Unit| unit.revision == goal.target;
        let marked = |unit: &Unit| unit.lifecycle == Lifecycle::Marked;
        let below = |unit: &Unit| ordinal && i64::from(unit.index) < p;
        let new = count(&|unit| on_target(unit) && !marked(unit) && !below(unit));
        let overtaken = count(&|unit| on_target(unit) && !marked(unit) && below(unit));
        let protected = floor.min(self.peak).min(1);
        let at_risk =
            |u: i64| ((self.added + u).min(r - protected) - (overtaken - s).max(0)).max(0);
        let others = count(&|unit| !on_target(unit) && !marked(unit) && !below(unit));
        let (others, places) = if ordinal {
            (others, r - p + count(&|unit| marked(unit) && below(unit)))
        } else {
            let kept = others.min(p);
            (others - kept, r - kept.max(p.min(r - new)))
        };
        self.stable.is_some_and(|stable| stable != goal.target)
            && !goal.paused
            && goal.updates == Updates::Automatic
            && units.iter().all(|unit| is_live(unit) && (!on_target(unit) || lacks_room(unit)))
            && new > 0
            && at_risk(u) > at_risk(0)
            && others + count(&marked) < places - at_risk(0)
    }
}

/// R, S, U, the partition and the floor, worked out from the rules in floating point.
#[derive(Clone, Copy)]
pub struct Figures {
    pub r: i64,
    pub s: i64,
    pub u: i64,
    pub p: i64,
    pub floor: i64,
    pub last_is_protected: bool,
}

impl Figures {
    pub fn of(goal: &Goal, history: &History) -> Self {
        let share = |amount, of: i64| match amount {
            Amount::Count(count) => f64::from(count),
            Amount::Percent(percent) => f64::from(percent) * of as f64 / 100.0,
        };
        let clone_set = goal.identity == Identity::Anonymous;
        let r = i64::from(goal.replicas);
        let base = if history.waited { history.peak.min(r) } else { r };

        let s = share(goal.max_surge, r).ceil() as i64;
        let u = share(goal.max_unavailable, base);
        let u = if clone_set && s == 0 { u.ceil() } else { u.floor() } as i64;
        let u = if s == 0 && u == 0 { 1 } else { u };

        let mut p = (share(goal.partition, r).ceil() as i64).min(r);
        if clone_set && r > 1 && p == r && matches!(goal.partition, Amount::Percent(0..100)) {
            p -= 1;
        }
        let last_is_protected = s > 0 && r > 0 && goal.surge_first == SurgeFirst::Default;
        Self { r, s, u, p, floor: (base - u).max(last_is_protected.into()), last_is_protected }
    }
}
