//! A [`World`] in which someone may ask for any units to be evicted, and may give up again.

use tidegate_planner::{
    Action, Health, Identity, Unit,
    drain::{self, Cover, Drain, Eviction, State, Step, Vacancy},
};

use super::promises::breaches;
use crate::{
    explore::{Bounds, Model},
    history::{is_live, serves},
    notation::{show_plan, show_unit},
    promises::Breach,
    step::{Plan, Stored},
    world::{Surprise, World},
};

pub type Planner = fn(&Drained) -> Step;

/// The shipped planner.
pub fn plan(Drained { world, drain, .. }: &Drained) -> Step {
    drain::step(
        &world.goal,
        world.stored.promotion,
        &world.stored.memory,
        world.stored.give_back,
        &world.units,
        drain,
    )
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Drained {
    pub world: World,
    pub drain: Drain,
    pub cover: Cover,
}

/// A step, and the grants that it makes or withdraws.
pub struct Writes {
    pub step: Step,
    grants: Vec<(usize, Eviction)>,
}

impl Drained {
    pub fn new(world: World, cover: Cover) -> Self {
        let mut drained = Self { world, drain: Drain::default(), cover };
        drained.change(|_| {});
        drained
    }

    pub fn all(&self) -> impl Iterator<Item = (&Unit, &State)> {
        self.world.units.iter().zip(&self.drain.states)
    }

    /// Does a caller's bookkeeping over a change of the world. Units are followed by their rank.
    pub fn change(&mut self, change: impl FnOnce(&mut World)) {
        self.drain.states.resize(self.world.units.len(), State::default());
        let before = Vec::from_iter(self.all().map(|(unit, state)| (*unit, *state)));
        self.world.units.iter_mut().zip(1..).for_each(|(unit, rank)| unit.update_rank = rank);
        change(&mut self.world);

        let is_ordinal = self.world.goal.identity == Identity::Ordinal;
        let holds_its_place = |unit: &Unit| if is_ordinal { serves(unit) } else { is_live(unit) };
        for ((unit, state), rank) in before.iter().zip(1..) {
            let now = self.world.units.iter().find(|unit| unit.update_rank == rank);
            let vacancy = Vacancy::new(unit.index, unit.revision);
            let is_known =
                is_ordinal && self.drain.vacancies.iter().any(|it| it.index == unit.index);
            let was_asked = state.eviction != Eviction::NotAsked && holds_its_place(unit);
            if was_asked && !state.is_stand_in && !now.is_some_and(holds_its_place) && !is_known {
                self.drain.vacancies.push(vacancy);
            }
        }
        let state = |unit: &mut Unit| {
            let rank = std::mem::take(&mut unit.update_rank) as usize;
            let mut state = rank.checked_sub(1).map_or(State::default(), |at| before[at].1);
            (state.cover, state.is_stuck) = (self.cover, unit.health == Health::NoRoomOverdue);
            state
        };
        self.drain.states = self.world.units.iter_mut().map(state).collect();
    }

    fn after(&self, event: impl FnOnce(&mut World)) -> Self {
        let mut next = self.clone();
        next.change(event);
        next
    }

    /// Someone asks for the serving units whose bits are set, as a drain does for a node's.
    pub fn asked_for(&self, bits: u32) -> Self {
        let mut next = self.clone();
        for (at, state) in next.drain.states.iter_mut().enumerate() {
            if bits >> at & 1 == 1 && serves(&self.world.units[at]) {
                state.eviction = state.eviction.max(Eviction::Asked);
            }
        }
        next
    }

    fn abandoned(&self) -> Self {
        let mut next = self.clone();
        next.drain.states.iter_mut().for_each(|state| state.eviction = Eviction::NotAsked);
        next
    }

    /// Such as "A0@ A1 [A2*]": `@` is asked for, `@@` is granted, and brackets mark a stand-in.
    pub fn show_units(&self) -> String {
        let shown = self.all().map(|(unit, state)| {
            let name =
                show_unit(self.world.goal.identity, unit) + &"@".repeat(state.eviction as usize);
            if state.is_stand_in { format!("[{name}]") } else { name }
        });
        Vec::from_iter(shown).join(" ")
    }
}

impl Model for Drained {
    type Planner = Planner;
    type Plan = Writes;

    fn normalise(&mut self) {
        self.world.history.stable = self.world.stored.memory.stable;
        self.change(World::normalise);
        let mut all = Vec::from_iter(self.all().map(|(unit, state)| (*unit, *state)));
        all.sort_unstable();
        (self.world.units, self.drain.states) = all.into_iter().unzip();
        self.drain.vacancies.sort_unstable();
    }

    fn judge(&mut self, planner: Planner) -> (Writes, Vec<Breach>) {
        let step = planner(self);
        let broken = breaches(self, &step);
        self.world.stored =
            Stored { memory: step.plan.memory, give_back: step.give_back, ..self.world.stored };
        self.drain.vacancies.clone_from(&step.drain.vacancies);
        let mut grants = Vec::new();
        for (at, (state, next)) in self.drain.states.iter_mut().zip(&step.drain.states).enumerate()
        {
            state.is_stand_in = next.is_stand_in;
            let is_changed =
                (state.eviction == Eviction::Granted) != (next.eviction == Eviction::Granted);
            grants.extend(is_changed.then_some((at, next.eviction.max(Eviction::Asked))));
        }
        (Writes { step, grants }, broken)
    }

    fn writes(Writes { step, grants }: &Writes) -> usize {
        step.plan.actions.len() + grants.len()
    }

    fn write(&mut self, Writes { step, grants }: &Writes, chosen: impl Fn(usize) -> bool) {
        let actions = &step.plan.actions;
        for (_, &(unit, eviction)) in (actions.len()..).zip(grants).filter(|(at, _)| chosen(*at)) {
            self.drain.states[unit].eviction = eviction;
        }
        let stand_ins = 0..step.new_stand_ins;
        for at in stand_ins.clone().filter(|&at| chosen(at)) {
            self.change(|world| world.apply([&actions[at]]));
            self.drain.states.last_mut().unwrap().is_stand_in = true;
        }
        let others = (stand_ins.end..actions.len()).filter(|&at| chosen(at));
        self.change(|world| world.apply(others.map(|at| &actions[at])));
    }

    fn later(&self) -> Vec<Self> {
        let mut later = vec![self.after(World::let_the_wait_pass)];
        for (at, (unit, state)) in self.all().enumerate() {
            later.push(self.after(|world| world.advance(at)));
            let needed = if serves(unit) { Eviction::Granted } else { Eviction::Asked };
            if state.eviction >= needed && is_live(unit) {
                later.push(self.after(|world| world.suffer(Surprise::Lose(at))));
            }
        }
        later
    }

    fn surprised(&self, bounds: Bounds) -> Vec<Self> {
        let suffer = |surprise| {
            let mut next = self.after(|world| world.suffer(surprise));
            if matches!(surprise, Surprise::LoseStatus) {
                next.drain.vacancies.clear();
                next.drain.states.iter_mut().for_each(|state| state.is_stand_in = false);
            }
            next
        };
        let drains = (1..1 << self.world.units.len()).map(|bits| self.asked_for(bits));
        drains.chain([self.abandoned()]).chain(self.world.surprises(bounds).map(suffer)).collect()
    }

    fn show(&self, Writes { step, grants }: &Writes) -> (String, String) {
        let (identity, units) = (self.world.goal.identity, &self.world.units);
        let name = |unit: usize| show_unit(identity, &units[unit]);
        let mut words = Vec::from_iter(grants.iter().map(|&(unit, eviction)| match eviction {
            Eviction::Granted => format!("grant {}", name(unit)),
            _ => format!("withdraw {}", name(unit)),
        }));
        let plan = |actions: &[Action]| {
            let (actions, verdict) = (actions.to_vec(), step.plan.verdict);
            show_plan(identity, units, &Plan { actions, verdict, stored: self.world.stored })
        };
        let (stand_ins, others) = step.plan.actions.split_at(step.new_stand_ins);
        words.extend((!stand_ins.is_empty()).then(|| format!("[{}]", plan(stand_ins))));
        words.extend((!others.is_empty()).then(|| plan(others)));
        if words.is_empty() {
            words.push(match step.wait {
                None => plan(&[]),
                Some(drain::Wait::Unit { unit }) => format!("Waiting for {}", name(unit)),
                Some(drain::Wait::Evictor { .. }) => "Waiting for the evictor".into(),
                Some(drain::Wait::Blocked { remedy, .. }) => format!("Blocked: {remedy:?}"),
                Some(other) => format!("{other:?}"),
            });
        }
        (format!("{:?}", self.world.goal), format!("{} → {}", self.show_units(), words.join(" ")))
    }
}
