//! From the evictions that are noted on pods to the planner's input, and from its answer back.

mod notes;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use tidegate_api::{
    eviction::{Grant, LENT_SURGE},
    kinds,
    memory::{DrainMemory, EvictedReplica},
    reason::Reason,
};
use tidegate_planner::{
    Action, Cause, Goal, Identity, Lifecycle, Plan, SurgeFirst, Unit,
    drain::{self, Cover, Drain, Eviction, Vacancy, Wait},
};

use super::{Planning, UnitPod, room::Room};
use crate::model::{guard::Guarded, history::Content, step::Step};

/// What a drain needs to know of a unit, and only its kind can tell.
pub struct Particulars {
    /// An ordinal unit's is its index.
    pub id: String,
    /// Whether a pod that replaces it must have its claims.
    pub has_claims: bool,
    /// Why it does not serve, if it does not.
    pub trouble: Option<Reason>,
}

/// One workload's drain, during one pass.
#[derive(Default)]
pub struct Evictions {
    /// `None` if there is no drain.
    memory: Option<DrainMemory>,
    ids: Vec<String>,
    /// The planner's input, and later its answer.
    pub drain: Drain,
    pub steps: Vec<Step>,
    wait: Option<Wait>,
    /// The kind and name of the workload that has to agree, if there is one.
    parent: Option<String>,
    /// The index, if any, and the revision's hash of each stand-in that is to be created.
    new_stand_ins: Vec<(Option<u32>, String)>,
}

impl<C: Content> Planning<'_, C> {
    pub(super) fn is_draining(&self) -> bool {
        let is_noted = || self.pods.iter().any(|pod| pod.state.eviction.is_some());
        self.options.drains && (self.memory.drain.is_some() || is_noted())
    }

    /// The grant that this workload may give by itself.
    fn own_grant(&self) -> Grant {
        match &self.workload.parent {
            Some((kind, _)) if self.options.kinds.contains(kind) => Grant::Proposed,
            _ => Grant::Granted,
        }
    }

    fn is_a_role(&self) -> bool {
        let parent = self.workload.parent.as_ref();
        parent.is_some_and(|(kind, _)| *kind == &kinds::DISAGGREGATED_SET)
            && self.own_grant() == Grant::Proposed
    }

    fn lent_surge(&self) -> Option<u32> {
        self.workload.annotations.get(LENT_SURGE).filter(|_| self.is_a_role())?.parse().ok()
    }

    pub(super) fn without_stand_ins(&self, units: &[Unit]) -> Vec<Unit> {
        let stand_ins = self.memory.drain.as_ref().map(|drain| &drain.stand_ins);
        let is_one = |at| stand_ins.is_some_and(|all| all.contains(&(self.particulars)(at).id));
        (0..units.len()).filter(|&at| !is_one(at)).map(|at| units[at]).collect()
    }

    /// A create that was refused is tried again for as long as its unit stays. That must stop while
    /// a scale-in leaves units above the ceiling to their evictor.
    pub(super) fn give_up_refused_creates(&self, plan: &mut Plan, units: &[Unit]) {
        if !self.is_draining() {
            return;
        }
        let removed = BTreeSet::from_iter(plan.actions.iter().filter_map(|action| match *action {
            Action::Remove { unit, .. } => Some(unit),
            _ => None,
        }));
        let staying =
            || (0..units.len()).filter(|at| is_staying(&units[*at]) && !removed.contains(at));
        if staying().count() <= plan.budget.ceiling as usize {
            return;
        }
        let with_pods = BTreeSet::from_iter(self.pods.iter().map(|pod| pod.unit));
        let is_refused = |at: &usize| {
            !with_pods.contains(at)
                && matches!(
                    (self.particulars)(*at).trouble,
                    Some(Reason::FailedCreate | Reason::NoRoom)
                )
        };
        plan.actions.extend(
            staying().filter(is_refused).map(|unit| Action::Remove { unit, cause: Cause::Scale }),
        );
    }

    /// A role's child has no budgets of its own. Its parent lends it surge, and keeps the floor.
    pub(super) fn with_lent_surge(&self, goal: &Goal) -> Goal {
        let Some(surge) = self.lent_surge() else { return *goal };
        let surge_first = match goal.surge_first {
            SurgeFirst::Default => SurgeFirst::Explicit,
            chosen => chosen,
        };
        Goal {
            max_surge: surge.into(),
            max_unavailable: goal.replicas.into(),
            surge_first,
            ..*goal
        }
    }
}

impl Evictions {
    pub(super) fn observe<C: Content>(
        planning: &Planning<C>,
        goal: &Goal,
        units: &mut [Unit],
        room: &Room,
        guarded: &Guarded,
    ) -> Self {
        if !planning.is_draining() {
            return Self::default();
        }
        let (history, clock) = (planning.history, planning.timing.clock);
        let memory =
            planning.memory.drain.clone().unwrap_or_else(|| DrainMemory::new(clock.time()));
        let rejected = guarded.release.as_ref().filter(|release| release.is_rejected());
        let rejected = rejected.and_then(|release| history.id(&release.revision));
        let (mut drain, mut ids) = (Drain::default(), Vec::new());
        for (at, unit) in units.iter().enumerate() {
            let Particulars { id, has_claims, trouble } = (planning.particulars)(at);
            let mut state = drain::State::default();
            state.is_stand_in = memory.stand_ins.contains(&id);
            state.is_stuck = room.has_waited(at)
                || trouble.is_some_and(may_never_end)
                    && clock.has_passed(planning.timing.wait_for_room(), memory.start_time.0);
            state.cover = match history.content(history.hash(unit.revision)) {
                _ if has_claims => Cover::HasClaims,
                Some(_) if Some(unit.revision) != rejected => Cover::Possible,
                _ => Cover::Impossible,
            };
            drain.states.push(state);
            ids.push(id);
        }
        let may_begin = !planning.is_a_role() || planning.lent_surge().is_some();
        for pod in planning.pods {
            let noted = match pod.state.eviction.as_deref() {
                Some(notes) if notes.grant.is_some() => Eviction::Granted,
                Some(_) if may_begin => Eviction::Asked,
                _ => continue,
            };
            drain.states[pod.unit].eviction = drain.states[pod.unit].eviction.max(noted);
        }

        // The planner takes a unit with a grant for down. A scale-in must shed those that really
        // are first, and then those that a parent counts as down too.
        for (grant, rank) in [(Grant::Proposed, u32::MAX), (Grant::Granted, u32::MAX - 1)] {
            let has_it = |pod: &&UnitPod| {
                pod.state.eviction.as_ref().is_some_and(|it| it.grant == Some(grant))
            };
            for pod in planning.pods.iter().filter(has_it) {
                let unit = &mut units[pod.unit];
                unit.scale_in_rank = if unit.is_serving() { rank } else { 0 };
            }
        }

        let parent =
            planning.workload.parent.as_ref().filter(|_| planning.own_grant() == Grant::Proposed);
        let parent = parent.map(|(kind, name)| format!("{kind} {name}"));
        let mut evictions = Self { ids, drain, parent, ..Self::default() };
        evictions.find_vacancies(planning, goal, units, &memory);
        evictions.drain.vacancies.retain(|vacancy| Some(vacancy.revision) != rejected);
        Self { memory: Some(memory), ..evictions }
    }

    /// The note goes with the evicted pod, so only the status tells that its unit was asked for.
    fn find_vacancies<C: Content>(
        &mut self,
        planning: &Planning<C>,
        goal: &Goal,
        units: &[Unit],
        memory: &DrainMemory,
    ) {
        let positions = BTreeMap::from_iter(self.ids.iter().zip(0..));
        let is_ordinal = goal.identity == Identity::Ordinal;
        let mut vacated = Vec::from_iter(&memory.vacancies);
        for asked in &memory.asked {
            match positions.get(&asked.id).copied().filter(|&at: &usize| is_staying(&units[at])) {
                Some(at) if units[at].is_serving() => {}
                Some(at) if !is_ordinal => {
                    let eviction = &mut self.drain.states[at].eviction;
                    *eviction = Eviction::Asked.max(*eviction);
                }
                _ if is_ordinal && vacated.iter().any(|known| known.id == asked.id) => {}
                _ => vacated.push(asked),
            }
        }
        let vacancy = |replica: &EvictedReplica| {
            let index = replica.id.parse().ok().filter(|_| is_ordinal).unwrap_or(0);
            Some(Vacancy::new(index, planning.history.id(&replica.revision)?))
        };
        self.drain.vacancies = vacated.into_iter().filter_map(vacancy).collect();
    }

    /// Takes in the planner's answer.
    pub(super) fn follow<C: Content>(
        &mut self,
        planning: &Planning<C>,
        units: &[Unit],
        step: &drain::Step,
    ) {
        let Some(memory) = &mut self.memory else { return };
        let (history, states) = (planning.history, &step.drain.states);
        self.steps = notes::steps(planning, states, memory);
        (self.drain, self.wait) = (step.drain.clone(), step.wait);

        let staying = || (0..states.len()).filter(|&at| is_staying(&units[at]));
        let asked = staying()
            .filter(|&at| states[at].eviction != Eviction::NotAsked && !states[at].is_stand_in);
        let replica = |id, revision| EvictedReplica::new(id, history.hash(revision).into());
        memory.asked = asked.map(|at| replica(self.ids[at].clone(), units[at].revision)).collect();
        let vacancies = step.drain.vacancies.iter();
        memory.vacancies = vacancies.map(|it| replica(it.index.to_string(), it.revision)).collect();
        let stand_ins = self.ids.iter().zip(states).filter(|(_, state)| state.is_stand_in);
        memory.stand_ins = stand_ins.map(|(id, _)| id.clone()).collect();
        let is_idle = matches!(step.wait, Some(Wait::Evictor { .. } | Wait::Blocked { .. }));
        let since = || memory.idle_time.clone().unwrap_or_else(|| planning.timing.clock.time());
        memory.idle_time = is_idle.then(since);

        let creates = step.plan.actions.iter().take(step.new_stand_ins);
        self.new_stand_ins = Vec::from_iter(creates.filter_map(|action| match *action {
            Action::Create { revision, index, .. } => Some((index, history.hash(revision).into())),
            _ => None,
        }));
        let is_noted = planning.pods.iter().any(|pod| pod.state.eviction.is_some());
        self.memory.take_if(|_| step.drain.is_idle() && !is_noted);
    }

    /// What the status is to hold, given the id and the revision's hash of each unit that this pass
    /// creates.
    pub fn remember<'a>(
        &self,
        created: impl IntoIterator<Item = (String, &'a str)>,
    ) -> Option<DrainMemory> {
        let (mut memory, mut wanted) = (self.memory.clone()?, self.new_stand_ins.clone());
        for (id, hash) in created {
            let is_it = |(index, revision): &(Option<u32>, String)| {
                revision == hash && index.is_none_or(|index| index.to_string() == id)
            };
            if let Some(at) = wanted.iter().position(is_it) {
                wanted.swap_remove(at);
                memory.stand_ins.insert(id);
            }
        }
        Some(memory)
    }

    /// The positions of the stand-ins.
    pub fn stand_ins(&self) -> BTreeSet<usize> {
        (0..).zip(&self.drain.states).filter(|(_, it)| it.is_stand_in).map(|(at, _)| at).collect()
    }

    /// How many serving units have an eviction that has got this far.
    pub fn count(&self, units: &[Unit], eviction: Eviction) -> usize {
        let all = units.iter().zip(&self.drain.states);
        all.filter(|(unit, state)| unit.is_serving() && state.eviction == eviction).count()
    }
}

fn may_never_end(trouble: Reason) -> bool {
    use Reason::{FailedCreate, FailedDelete, RevisionLost, StuckTerminating};
    trouble.is_failure()
        || matches!(trouble, FailedCreate | FailedDelete | RevisionLost | StuckTerminating)
}

fn is_staying(unit: &Unit) -> bool {
    !matches!(unit.lifecycle, Lifecycle::Terminating | Lifecycle::HeldForRemoval { .. })
}
