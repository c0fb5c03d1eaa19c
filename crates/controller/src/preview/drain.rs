//! What draining some nodes would do to a workload, if there is room elsewhere.

use std::mem;

use tidegate_api::{kinds, resources::Resources};
use tidegate_planner::{
    Action, GiveBack, Goal, Health, Identity, Lifecycle, Memory, Revision, SurgeFirst, Unit,
    drain::{self, Cover, Drain, Eviction, State, Vacancy},
    roles,
    subsets::Serving,
};

use super::{
    live::{Replica, ReplicaState},
    waves::{MOST_WORK, TooLarge},
    workload::{Part, Workload},
};

/// A drain changes no release, so all units count as being on this one.
const REVISION: Revision = Revision(0);

#[non_exhaustive]
pub struct DrainPreview<'a> {
    /// The replicas that have a pod on one of the nodes.
    pub hit: Vec<&'a Replica>,
    pub with_webhook: DrainOutcome,
    pub without_webhook: DrainOutcome,
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DrainOutcome {
    pub lowest_serving: u32,
    /// The most stand-ins at once, and what they ask of the nodes.
    pub surge_units: u32,
    pub surge_requests: Resources,
    /// How often new replicas have to start, one lot after the other, until all is as before.
    pub waves: u32,
    /// Whether replicas that are down already leave no budget for it.
    pub is_blocked: bool,
}

impl<'a> DrainPreview<'a> {
    pub fn of(
        workload: &Workload,
        replicas: &'a [Replica],
        nodes: &[String],
    ) -> Result<Self, TooLarge> {
        let is_hit = |replica: &Replica| {
            replica
                .pods
                .iter()
                .any(|pod| pod.node.as_ref().is_some_and(|node| nodes.contains(node)))
        };
        let live = || replicas.iter().filter(|replica| replica.state != ReplicaState::Terminating);
        let run = |is_protected: fn(&Part) -> bool| {
            let slices = (0..workload.slices())
                .flat_map(|slice| workload.parts.iter().map(move |part| (slice, part)));
            let makers = slices.map(|(slice, part)| {
                let own = live().filter(|it| (it.slice, &it.subset) == (slice, &part.subset));
                Maker::new(
                    workload,
                    part,
                    is_protected(part),
                    own.map(|it| (it, is_hit(it))).collect(),
                )
            });
            Run { workload, makers: makers.collect() }.play()
        };
        Ok(Self {
            hit: live().filter(|replica| is_hit(replica)).collect(),
            with_webhook: run(|part| kinds::of_child(part.kind).is_some())?,
            without_webhook: run(|_| false)?,
        })
    }
}

/// One workload that makes pods.
struct Maker<'a> {
    part: &'a Part,
    goal: Goal,
    is_protected: bool,
    units: Vec<Unit>,
    drain: Drain,
}

impl<'a> Maker<'a> {
    fn new(
        workload: &Workload,
        part: &'a Part,
        is_protected: bool,
        mut replicas: Vec<(&Replica, bool)>,
    ) -> Self {
        let mut goal = Goal { paused: false, scale_up_limit: None, ..part.pods.goal };
        // The parent keeps the floors.
        if workload.roles.is_some() {
            (goal.max_unavailable, goal.surge_first) = (goal.replicas.into(), SurgeFirst::Explicit);
        }
        let mut maker =
            Self { part, goal, is_protected, units: Vec::new(), drain: Drain::default() };
        replicas
            .sort_by_key(|(replica, _)| (replica.state != ReplicaState::Serving, replica.index));
        for ((replica, is_hit), index) in replicas.into_iter().zip(0..goal.replicas) {
            // One that is down stays so, unless it is evicted.
            let health = if replica.state == ReplicaState::Serving {
                Health::Available
            } else {
                Health::NoRoom
            };
            let state = maker.add(index, health);
            state.eviction = if is_hit { Eviction::Asked } else { Eviction::NotAsked };
            state.cover = if replica.has_claims { Cover::HasClaims } else { Cover::Possible };
        }
        maker
    }

    fn add(&mut self, index: u32, health: Health) -> &mut State {
        self.units.push(Unit { index, ..Unit::new(REVISION, health) });
        self.drain.states.push_mut(State::default())
    }

    /// Takes one step's actions. Returns whether anything changed.
    fn step(&mut self) -> bool {
        let memory = Memory { stable: Some(REVISION), replicas: self.goal.replicas, rollout: None };
        let step = drain::step(
            &self.goal,
            tidegate_planner::Promotion::Allowed,
            &memory,
            GiveBack::NotDue,
            &self.units,
            &self.drain,
        );
        let has_changed = mem::replace(&mut self.drain, step.drain) != self.drain;
        for (position, action) in step.plan.actions.iter().enumerate() {
            match *action {
                Action::Create { index, .. } => {
                    self.add(index.unwrap_or(0), Health::NotReady).is_stand_in =
                        position < step.new_stand_ins;
                }
                Action::Remove { unit, .. } => self.units[unit].lifecycle = Lifecycle::Terminating,
                Action::UpdateInPlace { .. } | Action::Revive { .. } => {}
            }
        }
        while let Some(at) = self.units.iter().position(|it| it.lifecycle == Lifecycle::Terminating)
        {
            self.remove(at);
        }
        has_changed || !step.plan.actions.is_empty()
    }

    fn remove(&mut self, at: usize) -> Unit {
        self.drain.states.swap_remove(at);
        self.units.swap_remove(at)
    }

    /// A unit whose eviction would pass, as far as this workload is concerned.
    fn evictable(&self) -> Option<usize> {
        let needed = if self.is_protected { Eviction::Granted } else { Eviction::Asked };
        self.drain.states.iter().position(|state| state.eviction >= needed)
    }

    fn evict(&mut self, at: usize) {
        let Unit { index, .. } = self.remove(at);
        self.drain.vacancies.push(Vacancy::new(index, REVISION));
    }

    fn serving(&self) -> u32 {
        self.units.iter().filter(|unit| unit.is_serving()).count() as u32
    }

    /// For the planner of roles. Stand-ins count, whatever their index.
    fn as_role(&self, role: usize, fewer: usize) -> roles::Child {
        let mut child = roles::Child::new(REVISION, role, Identity::Anonymous);
        child.size = self.goal.replicas;
        child.groups.extend(self.units.iter().filter(|unit| unit.is_serving()).skip(fewer));
        child
    }
}

struct Run<'a> {
    workload: &'a Workload,
    /// Slice by slice.
    makers: Vec<Maker<'a>>,
}

impl Run<'_> {
    fn play(mut self) -> Result<DrainOutcome, TooLarge> {
        let (mut outcome, mut work) =
            (DrainOutcome { lowest_serving: self.serving(), ..DrainOutcome::default() }, 0);
        loop {
            while self.evict()
                || self.makers.iter_mut().fold(false, |any, maker| maker.step() | any)
            {
                self.note(&mut outcome);
                work += self.makers.iter().map(|maker| maker.units.len() as u64).sum::<u64>();
                if work >= MOST_WORK / 10 {
                    return Err(TooLarge::Work);
                }
            }
            let units = self.makers.iter_mut().flat_map(|maker| &mut maker.units);
            let starting = units.filter(|unit| unit.health == Health::NotReady);
            if starting.map(|unit| unit.health = Health::Available).count() == 0 {
                let mut states = self.makers.iter().flat_map(|maker| &maker.drain.states);
                outcome.is_blocked = states.any(|state| state.eviction != Eviction::NotAsked);
                return Ok(outcome);
            }
            outcome.waves += 1;
        }
    }

    /// Evicts one unit, if any may go.
    fn evict(&mut self) -> bool {
        let each = self.makers.iter().enumerate();
        let mut evictable =
            each.filter_map(|(position, maker)| Some((position, maker.evictable()?)));
        let next = evictable.find(|&(position, at)| {
            let maker = &self.makers[position];
            !maker.is_protected || !maker.units[at].is_serving() || self.parent_agrees(position)
        });
        next.inspect(|&(position, at)| self.makers[position].evict(at)).is_some()
    }

    fn parent_agrees(&self, position: usize) -> bool {
        let Some(goal) = self.workload.roles_goal(REVISION) else {
            let each = self.makers.iter().map(|maker| (maker.goal.replicas, maker.serving()));
            return Serving::new(each).spare(position, self.workload.common_floor());
        };
        let (slice, role) = (position / goal.roles.len(), position % goal.roles.len());
        roles::drain::may_evict(
            &goal,
            &self.slices(),
            slice,
            role,
            &self.makers[position].as_role(role, 1),
        )
    }

    fn slices(&self) -> Vec<Vec<roles::Child>> {
        let slice = |makers: &[Maker]| {
            (0..).zip(makers).map(|(role, maker)| maker.as_role(role, 0)).collect()
        };
        self.makers.chunks(self.workload.parts.len().max(1)).map(slice).collect()
    }

    /// A role's groups count only while the other roles of their slice serve too.
    fn serving(&self) -> u32 {
        match self.workload.roles_goal(REVISION) {
            Some(goal) => self.slices().iter().flat_map(|slice| roles::usable(&goal, slice)).sum(),
            None => self.makers.iter().map(Maker::serving).sum(),
        }
    }

    fn note(&self, outcome: &mut DrainOutcome) {
        let surge = |maker: &Maker| (maker.units.len() as u32).saturating_sub(maker.goal.replicas);
        let requests =
            self.makers.iter().map(|maker| maker.part.pods.requests.clone().times(surge(maker)));
        let requests: Resources = requests.sum();
        outcome.lowest_serving = outcome.lowest_serving.min(self.serving());
        outcome.surge_units = outcome.surge_units.max(self.makers.iter().map(surge).sum());
        outcome.surge_requests = mem::take(&mut outcome.surge_requests).merge(requests, Ord::max);
    }
}
