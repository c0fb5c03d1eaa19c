use std::collections::{BTreeMap, BTreeSet};

use tidegate_api::Count;
use tidegate_planner::{Goal, Health, Lifecycle, Plan, Unit};

use crate::model::history::{Content, History};

/// What a workload has, beside what it should have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    pub desired: u32,
    /// `None` where each child keeps a floor of its own.
    pub floor: Option<u32>,
    /// The units that serve and are up to date.
    pub updated: u32,
    /// The units that a rollout has yet to replace.
    pub outdated: u32,
    /// The units that a partition keeps on another revision.
    pub kept: u32,
    /// The serving units whose eviction has to wait, and those whose eviction may pass.
    pub evictions: [u32; 2],
    /// By the hash of their revision, and their state.
    pub units: BTreeMap<(String, UnitState), u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnitState {
    Serving,
    NotReady,
    NoRoom,
    Updating,
    Terminating,
}

impl UnitState {
    pub fn of(unit: &Unit) -> Self {
        match unit.lifecycle {
            _ if unit.is_serving() => Self::Serving,
            Lifecycle::Terminating | Lifecycle::HeldForRemoval { .. } => Self::Terminating,
            Lifecycle::Updating | Lifecycle::HeldForUpdate => Self::Updating,
            _ if unit.health <= Health::NoRoom => Self::NoRoom,
            _ => Self::NotReady,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Serving => "serving",
            Self::NotReady => "not_ready",
            Self::NoRoom => "no_room",
            Self::Updating => "updating",
            Self::Terminating => "terminating",
        }
    }
}

impl Capacity {
    pub fn of<C: Content>(
        goal: &Goal,
        units: &[Unit],
        stand_ins: &BTreeSet<usize>,
        plan: &Plan,
        history: &History<C>,
    ) -> Self {
        let replicas = (0..).zip(units).filter(|(at, _)| !stand_ins.contains(at));
        let off_target = replicas.filter(|(_, unit)| unit.revision != goal.target).count();
        let updated = units.iter().filter(|unit| unit.revision == goal.target && unit.is_serving());
        let mut capacity = Self {
            desired: goal.replicas,
            floor: Some(plan.budget.floor),
            updated: Count::new(updated.count()).get(),
            outdated: Count::new(off_target).get().saturating_sub(plan.budget.partition),
            kept: Count::new(off_target).get().min(plan.budget.partition),
            ..Self::default()
        };
        units
            .iter()
            .for_each(|unit| capacity.add(history.hash(unit.revision), UnitState::of(unit)));
        capacity
    }

    pub fn add(&mut self, revision: &str, state: UnitState) {
        *self.units.entry((revision.into(), state)).or_default() += 1;
    }

    pub fn serving(&self) -> u32 {
        self.count(|state| state == UnitState::Serving)
    }

    pub fn surge(&self) -> u32 {
        self.count(|state| state != UnitState::Terminating).saturating_sub(self.desired)
    }

    fn count(&self, test: impl Fn(UnitState) -> bool) -> u32 {
        let counted = self.units.iter().filter(|((_, state), _)| test(*state));
        counted.map(|(_, count)| count).sum()
    }
}
