//! A drain's promises, as properties of one step. The third is the webhook's to keep.

use tidegate_planner::{
    Action, Cause, Goal, Health, Identity, Lifecycle, Remedy, Replacement, SurgeFirst, Unit,
    Updates, Verdict,
    drain::{Cover, Eviction, State, Step, Wait},
};

use super::world::{Drained, plan};
use crate::{
    history::{Figures, History, is_live, is_spare, serves},
    promises::{Breach, Outcome, Promise, promise},
};

/// A unit, and what the step does to it.
struct Fate {
    unit: Unit,
    before: State,
    after: State,
    /// Why it is removed or updated in place.
    taken: Option<Cause>,
}

impl Fate {
    fn serves(&self) -> bool {
        serves(&self.unit)
    }

    fn is_asked(&self) -> bool {
        self.serves() && self.before.eviction != Eviction::NotAsked
    }

    fn had_a_grant(&self) -> bool {
        self.serves() && self.before.eviction == Eviction::Granted
    }

    fn has_a_grant(&self) -> bool {
        self.serves() && self.after.eviction == Eviction::Granted
    }

    fn gets_a_grant(&self) -> bool {
        self.has_a_grant() && !self.had_a_grant()
    }

    /// Whether it serves whichever of the step's writes are made.
    fn is_left(&self) -> bool {
        self.serves() && self.taken.is_none() && !self.had_a_grant() && !self.has_a_grant()
    }

    fn is_a_replica(&self) -> bool {
        is_live(&self.unit) && !self.after.is_stand_in
    }
}

struct Case<'a> {
    before: &'a Drained,
    goal: &'a Goal,
    step: &'a Step,
    figures: Figures,
    fates: Vec<Fate>,
    /// The units that are created, the stand-ins first.
    born: Vec<Unit>,
}

pub fn breaches(before: &Drained, step: &Step) -> Vec<Breach> {
    let case = &Case::new(before, step);
    let outcomes = [
        (1, only_delays(case)),
        (2, floor(case).and_then(|()| ceiling(case))),
        (4, data_follows(case)),
        (5, changes_no_release(case)),
        (6, ends(case)),
    ];
    let broken = |(number, outcome): (_, Outcome)| Some((Promise::Drain(number), outcome.err()?));
    outcomes.into_iter().filter_map(broken).collect()
}

impl<'a> Case<'a> {
    fn new(before: &'a Drained, step: &'a Step) -> Self {
        let fate = |((&unit, &before), &after)| Fate { unit, before, after, taken: None };
        let mut fates = Vec::from_iter(before.all().zip(&step.drain.states).map(fate));
        let mut born = Vec::new();
        for action in &step.plan.actions {
            match *action {
                Action::Create { revision, index, .. } => born.push(Unit {
                    index: index.unwrap_or(0),
                    ..Unit::new(revision, Health::NotReady)
                }),
                Action::Remove { unit, cause } | Action::UpdateInPlace { unit, cause } => {
                    assert!(fates[unit].taken.replace(cause).is_none(), "a unit is named twice");
                }
                Action::Revive { .. } => {}
            }
        }
        let goal = &before.world.goal;
        Self { before, goal, step, figures: Figures::of(goal, &History::default()), fates, born }
    }

    fn count(&self, test: impl Fn(&Fate) -> bool) -> i64 {
        self.fates.iter().filter(|fate| test(fate)).count() as i64
    }

    fn any(&self, test: impl Fn(&Fate) -> bool) -> bool {
        self.fates.iter().any(test)
    }

    fn floor_of_evictions(&self) -> i64 {
        let Figures { r, u, floor, .. } = self.figures;
        if self.before.cover == Cover::HasClaims { r - u.max(1) } else { floor }
    }

    fn new_stand_ins(&self) -> &[Unit] {
        &self.born[..self.step.new_stand_ins]
    }

    fn is_idle(&self) -> bool {
        self.step.plan.actions.is_empty() && self.step.drain == self.before.drain
    }
}

fn only_delays(case: &Case) -> Outcome {
    let Figures { r, .. } = case.figures;
    let is_unwanted = |f: &Fate| {
        f.after.is_stand_in
            || f.unit.lifecycle == Lifecycle::Marked
            || is_spare(case.goal, &f.unit)
            || case.count(Fate::is_a_replica) > r
    };
    let is_replaced = |f: &Fate| f.unit.revision != case.goal.target && !case.goal.paused;
    promise!("only a rollout or a scale-in takes down a replica":
        !case.any(|f| f.serves() && f.taken.is_some() && !is_unwanted(f) && !is_replaced(f)));
    promise!("a unit with a grant is left to its evictor":
        !case.any(|f| f.has_a_grant() && matches!(f.taken, Some(Cause::Replace | Cause::Broken))));
    promise!("only what was asked for is granted": !case.any(|f| f.has_a_grant() && !f.is_asked()));
    Ok(())
}

fn floor(case: &Case) -> Outcome {
    let Figures { r, s, floor, .. } = case.figures;
    let left = case.count(Fate::is_left);
    let is_taken = |f: &Fate| f.serves() && f.taken.is_some() && !f.had_a_grant();
    let rollout = case.step.plan.memory.rollout.filter(|rollout| rollout.wait_expired);
    let rollouts_floor = rollout.map_or(floor, |rollout| {
        let history =
            History { waited: true, peak: rollout.most_served.into(), ..History::default() };
        Figures::of(case.goal, &history).floor
    });
    promise!("a removal leaves the floor serving": case.any(is_taken) => left >= rollouts_floor);
    promise!("a grant leaves the floor serving":
        case.any(Fate::gets_a_grant) => left >= case.floor_of_evictions().min(rollouts_floor));
    promise!("a grant that the floor needs is withdrawn":
        case.any(Fate::has_a_grant)
            => case.count(|f| f.serves() && !f.has_a_grant()) >= case.floor_of_evictions());

    let is_surge_first =
        s > 0 && case.goal.surge_first != SurgeFirst::Off && case.before.cover == Cover::Possible;
    let is_healthy = !case
        .any(|f| !f.serves() || f.had_a_grant() || f.unit.lifecycle == Lifecycle::Marked)
        && case.count(|f| f.is_a_replica() && !is_spare(case.goal, &f.unit)) >= r;
    promise!("with surge, a healthy workload spends none of U on a drain":
        is_surge_first && is_healthy && case.any(Fate::gets_a_grant)
            => case.count(|f| f.serves() && !f.has_a_grant()) >= r);
    Ok(())
}

fn ceiling(case: &Case) -> Outcome {
    let Figures { r, s, .. } = case.figures;
    let all = case.goal.replacement == Replacement::TerminationComplete;
    let occupied = case.count(|f| all || f.unit.lifecycle != Lifecycle::Terminating);
    let mut indices =
        Vec::from_iter(case.before.world.units.iter().chain(&case.born).map(|u| u.index));
    indices.sort_unstable();
    promise!("nothing is created above R+S":
        !case.born.is_empty() => occupied + case.born.len() as i64 <= r + s);
    promise!("no index is used twice":
        case.goal.identity == Identity::Ordinal => indices.windows(2).all(|two| two[0] != two[1]));
    Ok(())
}

fn data_follows(case: &Case) -> Outcome {
    promise!("a unit with claims gets no stand-in":
        case.before.cover == Cover::HasClaims
            => case.new_stand_ins().is_empty() && !case.any(|f| f.after.is_stand_in));
    Ok(())
}

fn changes_no_release(case: &Case) -> Outcome {
    for Unit { revision, .. } in case.new_stand_ins() {
        let made = case.new_stand_ins().iter().filter(|unit| unit.revision == *revision).count();
        promise!("a stand-in is on the revision of a unit that it covers":
            made as i64 <= case.count(|f| f.is_asked() && f.unit.revision == *revision));
    }
    let stands_still = case.goal.paused || case.goal.updates == Updates::OnDelete;
    for vacancy in &case.step.drain.vacancies {
        let mut others = case.born[case.step.new_stand_ins..].iter();
        promise!("while a rollout stands still, a successor is on its predecessor's revision":
            stands_still && case.goal.identity == Identity::Ordinal
                => others.all(|unit| unit.index != vacancy.index || unit.revision == vacancy.revision));
    }
    Ok(())
}

fn ends(case: &Case) -> Outcome {
    let Figures { r, s, .. } = case.figures;
    let wait = case.step.wait;
    promise!("it says what it waits for": case.any(|f| f.is_asked() && f.taken.is_none()) => wait.is_some());
    if !case.is_idle() {
        return Ok(());
    }
    let is_rationed = case.goal.scale_up_limit.is_some();
    let is_held_up = case.any(Fate::is_asked) && !case.any(Fate::has_a_grant);
    let (serving, vacancies) = (case.count(Fate::serves), &case.before.drain.vacancies);
    let is_moving = |f: &Fate| {
        let is_successor = vacancies.iter().any(|vacancy| vacancy.index == f.unit.index);
        !is_live(&f.unit)
            || !f.serves() && f.after.eviction != Eviction::NotAsked
            || (f.after.is_stand_in || is_successor) && !f.serves() && !f.after.is_stuck
    };
    let fits_within_u = serving > case.floor_of_evictions();
    promise!("what fits within U waits only for a stand-in or a successor":
        is_held_up && fits_within_u => case.any(is_moving) || !vacancies.is_empty());
    let is_repairing = case.any(|f| {
        !f.serves() && f.unit.revision != case.goal.target && !is_spare(case.goal, &f.unit)
    });
    let has_room = !case.any(|f| f.after.is_stuck && f.after.is_stand_in);
    promise!("a surge unit that does not serve holds up no drain":
        is_held_up && s > 0 && has_room && case.before.cover == Cover::Possible && vacancies.is_empty()
            => case.count(|f| f.serves() && f.is_a_replica() && !is_spare(case.goal, &f.unit)) < r || case.any(is_moving) || is_repairing);
    promise!("it is held up only by a unit that does not serve":
        is_held_up && !is_rationed => case.any(|f| !f.serves()));
    match wait {
        Some(Wait::Unit { unit }) => {
            promise!("the unit that it names is down": !case.fates[unit].serves() || is_rationed)
        }
        Some(Wait::Evictor { unit }) => {
            promise!("the evictor may go on": case.fates[unit].has_a_grant())
        }
        Some(Wait::Blocked { remedy, .. }) => {
            promise!("the remedy works": remedy_works(case, remedy))
        }
        Some(_) => promise!("an idle step waits for no action": false),
        None => {}
    }

    let is_over = !case.any(|f| f.before.eviction != Eviction::NotAsked) && vacancies.is_empty();
    promise!("no stand-in is left, unless the floor needs it":
        is_over => !case.any(|f| f.after.is_stand_in && is_live(&f.unit) && (!f.serves() || serving > case.figures.floor)));
    let is_well = !case.any(|f| !f.serves() || f.is_asked()) && !is_rationed;
    promise!("once all serve, nothing of the drain is left": is_well => case.step.drain.is_idle());
    promise!("it is Done only with exactly the replicas":
        case.step.plan.verdict == Verdict::Done && wait.is_none() => serving == r);
    Ok(())
}

fn remedy_works(case: &Case, remedy: Remedy) -> bool {
    let mut edited = case.before.clone();
    let goal = &mut edited.world.goal;
    match remedy {
        Remedy::RaiseMaxUnavailable { to } => goal.max_unavailable = to.into(),
        Remedy::AllowDowntime { max_unavailable } => {
            goal.surge_first = SurgeFirst::Explicit;
            goal.max_unavailable = max_unavailable.map_or(goal.max_unavailable, Into::into);
        }
        _ => return false,
    }
    let step = plan(&edited);
    step.drain.states.iter().any(|state| state.eviction == Eviction::Granted)
        || !step.plan.actions.is_empty()
}
