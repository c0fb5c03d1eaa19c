//! The little that a plan needs of the past.

use crate::{Budget, Goal, Health, Identity, Lifecycle, Promotion, Revision, Unit, count};

/// What the caller keeps between plans. The default means that nothing is known: a new object, a
/// takeover or a restore.
///
/// It is a function of the last memory and the present state, so an edit that was never seen does
/// no harm, and it does not change while the goal and the units stay as they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Memory {
    /// The revision to fall back on. `None` until a unit has served; the target stands in for it.
    pub stable: Option<Revision>,
    /// The replicas at the last plan, which tells how many an edit added.
    pub replicas: u32,
    /// The rollout under way.
    pub rollout: Option<Rollout>,
}

/// A rollout lasts from a template edit until the next, or until the target is stable and exactly
/// R units, none of them surge, are all on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rollout {
    /// The revision it rolls to.
    pub target: Revision,
    /// The replicas that came with the edit, which may start on an unproven target.
    pub added_replicas: u32,
    /// The most units that have served at once. A further edit keeps it.
    pub most_served: u32,
    /// Whether its wait for room has run out.
    pub wait_expired: bool,
}

impl Memory {
    /// Brings the memory up to date with the present state.
    pub(crate) fn observe(&self, goal: &Goal, promotion: Promotion, units: &[Unit]) -> Self {
        let stable = self.next_stable(goal, promotion, units);
        let target_is_stable = stable.is_none_or(|stable| stable == goal.target);
        let over = target_is_stable
            && live(units).all(|unit| unit.revision == goal.target)
            && (self.rollout.is_none() || fills_the_replicas(goal, units));
        let rollout = (!over).then(|| {
            let proven = target_is_stable || has_available_target(goal, units);
            self.current_rollout(goal).observe(goal, units, proven)
        });
        Self { stable, replicas: goal.replicas, rollout }
    }

    /// The limits in force: after the wait, they are measured from what has ever fitted.
    pub(crate) fn budget(&self, goal: &Goal) -> Budget {
        match self.rollout {
            Some(Rollout { wait_expired: true, most_served, .. }) => {
                goal.budget_from(most_served.min(goal.replicas))
            }
            _ => goal.budget(),
        }
    }

    pub(crate) fn having_served(&self, serving: u32) -> Self {
        let raise = |it: Rollout| Rollout { most_served: it.most_served.max(serving), ..it };
        Self { rollout: self.rollout.map(raise), ..*self }
    }

    pub(crate) fn rolls_to(&self, target: Revision) -> bool {
        self.rollout.is_some_and(|rollout| rollout.target == target)
    }

    fn next_stable(&self, goal: &Goal, promotion: Promotion, units: &[Unit]) -> Option<Revision> {
        let is_promoted = if goal.replicas == 0 {
            // Scaling to zero says nothing about the release that was under way.
            self.stable.is_some() && !self.rolls_to(goal.target)
        } else {
            goal.budget().partition == 0
                && has_available_target(goal, units)
                && units.iter().all(|unit| {
                    unit.revision == goal.target || unit.lifecycle == Lifecycle::Terminating
                })
        };
        if is_promoted && promotion == Promotion::Allowed {
            return Some(goal.target);
        }
        let serving = units.iter().filter(|unit| unit.is_serving());
        self.stable.or_else(|| serving.map(|unit| unit.revision).min())
    }

    fn current_rollout(&self, goal: &Goal) -> Rollout {
        let (added_replicas, most_served) = match (self.rollout, self.stable) {
            (Some(rollout), _) if rollout.target == goal.target => {
                // Scaling in takes back the added replicas first.
                let removed = self.replicas.saturating_sub(goal.replicas);
                let added_replicas = rollout.added_replicas.saturating_sub(removed);
                return Rollout { added_replicas, ..rollout };
            }
            // With no past to go by, assume that a bad release has already cost what is missing.
            (_, None) => (0, goal.replicas),
            (earlier, Some(_)) => (
                goal.replicas.saturating_sub(self.replicas),
                earlier.map_or(0, |rollout| rollout.most_served),
            ),
        };
        Rollout { target: goal.target, added_replicas, most_served, wait_expired: false }
    }
}

impl Rollout {
    fn observe(mut self, goal: &Goal, units: &[Unit], proven: bool) -> Self {
        let serving = count(units.iter().filter(|unit| unit.is_serving()));
        self.most_served = self.most_served.max(serving);
        if !self.wait_expired && has_waited_in_vain(goal, units, proven) {
            self.wait_expired = true;
            let never_served = goal.replicas.saturating_sub(self.most_served);
            self.added_replicas = self.added_replicas.max(never_served);
        }
        self
    }
}

/// Whether lack of room, and nothing else, has held up the target for the whole first wait. An
/// unproven target with a unit that has room can prove itself there.
fn has_waited_in_vain(goal: &Goal, units: &[Unit], proven: bool) -> bool {
    let on_target = || live(units).filter(|unit| unit.revision == goal.target);
    on_target().any(|unit| unit.health == Health::NoRoomOverdue)
        && (proven || !on_target().any(Unit::has_room))
}

pub(crate) fn has_available_target(goal: &Goal, units: &[Unit]) -> bool {
    units.iter().any(|unit| unit.revision == goal.target && unit.is_available())
}

fn fills_the_replicas(goal: &Goal, units: &[Unit]) -> bool {
    count(live(units)) == goal.replicas
        && (goal.identity == Identity::Anonymous
            || live(units).all(|unit| unit.index < goal.replicas))
}

fn live(units: &[Unit]) -> impl Iterator<Item = &Unit> {
    units.iter().filter(|unit| !unit.is_leaving())
}
