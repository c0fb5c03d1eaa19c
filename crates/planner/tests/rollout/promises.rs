//! The eight promises, as properties of one step. That steps never go round in a loop is checked
//! by [`crate::explore`]; with `progress` here, that makes convergence.

use tidegate_planner::{
    Action, Blocker, GiveBack, Goal, Health, Hold, Lifecycle, Remedy, SurgeFirst, UpdateMethod,
    Verdict, Wait,
};

use crate::history::{Figures, is_spare, lacks_room};
use crate::step::Role::{Kept, Marked, New, Outdated, Pinned};
use crate::step::{Fate, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    Floor,
    Ceiling,
    SurgeFirst,
    BlastRadius,
    BrokenNeverBlocks,
    FullCluster,
    Progress,
    Rest,
    /// One of a drain's six, by its number.
    Drain(u8),
}

/// A promise, and the clause of it that was broken.
pub type Breach = (Promise, &'static str);

pub type Outcome = Result<(), &'static str>;

pub fn breaches(step: &Step) -> Vec<Breach> {
    let outcomes = [
        (Promise::Floor, floor(step)),
        (Promise::Ceiling, ceiling(step).and_then(|()| live_surge(step))),
        (Promise::SurgeFirst, surge_first(step)),
        (Promise::BlastRadius, blast_radius(step)),
        (Promise::BrokenNeverBlocks, broken_never_blocks(step)),
        (Promise::FullCluster, full_cluster(step).and_then(|()| gives_back(step))),
        (Promise::Progress, progress(step).and_then(|()| reverts_nothing(step))),
        (Promise::Rest, rest(step).and_then(|()| pause(step))),
    ];
    outcomes.into_iter().filter_map(|(promise, outcome)| Some((promise, outcome.err()?))).collect()
}

/// `promise!("clause": claim)`, or `promise!("clause": premise => claim)`.
macro_rules! promise {
    ($clause:literal: $claim:expr) => {
        $claim.then_some(()).ok_or($clause)?
    };
    ($clause:literal: $premise:expr => $claim:expr) => {
        promise!($clause: !$premise || $claim)
    };
}
pub(crate) use promise;

fn floor(step: &Step) -> Outcome {
    let floor = step.figures.floor;
    promise!("the floor is left serving":
        step.any(|f| f.serves && f.taken) => step.count(|f| f.serves && f.left()) >= floor);
    promise!("a replacement leaves the floor counting":
        step.replaces(|f| f.serves) => step.count(|f| f.counts && f.left()) >= floor);
    Ok(())
}

fn ceiling(step: &Step) -> Outcome {
    let Figures { r, s, .. } = step.figures;
    let target = step.goal.target;
    let created = step.born(|unit| unit.lifecycle == Lifecycle::Active);
    let live = step.count(Fate::live) + step.born(|_| true);
    let to_replace =
        step.count(|f| f.is(Outdated) || f.is(Marked)) + step.born(|unit| unit.revision != target);
    let spare = step.count(|f| f.is(New) && f.spare);
    let spare_born = step.born(|unit| unit.revision == target && is_spare(step.goal, unit));

    promise!("nothing is created above R+S": created > 0 => step.occupied() + created <= r + s);
    promise!("no more surge than there are units to replace":
        !step.born.is_empty() => live <= r + s.min(to_replace + spare));
    promise!("no more surge indices than there are units to replace":
        spare_born > 0 => spare + spare_born <= s.min(to_replace));
    promise!("no index is used twice": step.is_ordinal() && created > 0 => indices_differ(step));
    Ok(())
}

fn indices_differ(step: &Step) -> bool {
    let created = step.born.iter().filter(|unit| unit.lifecycle == Lifecycle::Active);
    let mut indices: Vec<_> = step.units.iter().chain(created).map(|unit| unit.index).collect();
    indices.sort_unstable();
    indices.windows(2).all(|pair| pair[0] != pair[1])
}

fn live_surge(step: &Step) -> Outcome {
    let Figures { r, s, p, floor, .. } = step.figures;
    let places = r - p - step.count(|f| f.is(Pinned));
    let to_replace = step.count(|f| f.is(Outdated) && !f.spare).min(places);
    let may_go = |f: &Fate| !f.serves || step.count(|f| f.serves) > floor;
    promise!("the surge slots are in use":
        step.declines_to_create() && !step.goal.paused
            => step.count(|f| f.live() && f.on_target) >= s.min(to_replace));
    promise!("new units above R+S go, as the floor allows":
        step.is_idle() && step.count(Fate::live) > r + s
            => !step.any(|f| f.is(New) && may_go(f) && !below_partition(step, f)));
    Ok(())
}

fn below_partition(step: &Step, fate: &Fate) -> bool {
    step.is_ordinal() && i64::from(fate.unit.index) < step.figures.p
}

fn surge_first(step: &Step) -> Outcome {
    let Figures { r, s, p, .. } = step.figures;
    promise!("an unproven target spends none of U":
        step.surge_first() && step.on_trial() && step.replaces(|f| f.serves)
            => step.count(|f| f.serves && f.left()) >= r);

    let settled = |f: &Fate| !f.spare && (f.is(Pinned) || (f.is(New) && f.counts));
    let uncovered = r - p - step.count(|f| settled(f) && !below_partition(step, f));
    let surge = |f: &Fate| f.is(New) && f.spare;
    let rolling = step.history.rolling_to.is_some() && step.count(Fate::live) <= r + s;
    promise!("an ordinal surge unit stays until what it covers for counts":
        step.surge_first() && rolling && step.any(|f| surge(f) && f.taken)
            => step.count(|f| surge(f) && f.left()) >= s.min(uncovered));
    Ok(())
}

fn blast_radius(step: &Step) -> Outcome {
    let Figures { r, s, p, .. } = step.figures;
    let on_target = step.count(|f| f.live() && f.on_target);
    promise!("an unproven target gets only its trial":
        step.on_trial() && step.put_on_target() > 0
            => on_target + step.put_on_target() <= s + step.ceded());
    for unit in step.born.iter().filter(|unit| unit.revision != step.stable) {
        promise!("only the target and stable are created": unit.revision == step.goal.target);
        promise!("partition's indices come up on stable":
            step.is_ordinal() => i64::from(unit.index) >= p);
    }
    let others = step.count(|f| f.live() && !f.on_target);
    promise!("lost capacity comes back": step.declines_to_create() => step.count(Fate::live) >= r);
    promise!("lost capacity comes back on stable":
        step.declines_to_create() && step.on_trial() && p == 0
            => others + step.ceded().max(on_target - s) >= r);
    Ok(())
}

fn broken_never_blocks(step: &Step) -> Outcome {
    let broken = |f: &Fate| f.is(Outdated) && !f.serves;
    let abandoned = |f: &Fate| f.is(Outdated) && !f.on_stable;
    let recreated = |f: &Fate| f.unit.update == UpdateMethod::Recreate;
    promise!("broken units go at once when the target is proven":
        !step.goal.paused && step.proven() => !step.any(|f| broken(f) && f.left()));
    promise!("broken units of abandoned revisions go at once":
        !step.goal.paused => !step.any(|f| broken(f) && abandoned(f) && recreated(f) && f.left()));
    promise!("broken units go before serving ones":
        step.any(|f| f.is(Outdated) && f.serves && f.taken)
            => !step.any(|f| broken(f) && f.left()));
    promise!("abandoned revisions go before stable":
        step.any(|f| f.is(Outdated) && f.serves && f.on_stable && !f.spare && f.taken)
            => !step.any(|f| abandoned(f) && f.left()));

    let old = |f: &Fate| f.is(Outdated) || f.is(Pinned);
    let due_to_go = step.count(|f| old(f) || (f.is(Marked) && f.left()))
        - (step.figures.r - step.figures.p - step.ceded());
    promise!("a stable unit goes only if the unproven target may take its place":
        step.on_trial() => step.count(|f| old(f) && f.on_stable && f.taken) <= due_to_go.max(0));
    Ok(())
}

fn full_cluster(step: &Step) -> Outcome {
    let Figures { r, p, floor, last_is_protected, .. } = step.figures;
    let overdue =
        |f: &Fate| (f.unit.health, f.unit.lifecycle) == (Health::NoRoomOverdue, Lifecycle::Active);
    let waited = step.history.waited && !step.goal.paused;
    let stuck = step.any(|f| f.is(New) && overdue(f)) && !step.any(|f| !f.counts && !overdue(f));
    let old = step.count(|f| f.is(Outdated) || f.is(Pinned));
    // New units that a raised partition overtook may have used up what promise 4 allows.
    let overtaken = step.on_trial() && step.any(|f| f.is(New) && below_partition(step, f));

    promise!("after the wait, U is spent to make room":
        waited && step.is_idle() && step.any(|f| f.is(Outdated) && f.serves)
            => step.count(|f| f.counts) <= floor || old + p <= r - step.ceded() || overtaken);
    promise!("a protected last unit comes back on stable":
        waited && step.on_trial() && last_is_protected && step.history.peak > 0
            && p == 0 && step.declines_to_create()
            => step.any(|f| f.live() && !f.on_target));
    promise!("if no room can be made, the verdict is Blocked":
        waited && step.is_idle() && stuck && !step.any(|f| !f.live())
            => matches!(step.plan.verdict, Verdict::Blocked(_)));
    if let Verdict::Blocked(Blocker::NoRoom { remedy, .. }) = step.plan.verdict {
        promise!("it is Blocked only after the wait": step.history.waited);
        promise!("the remedy works": remedy_works(step, remedy));
    }
    Ok(())
}

fn gives_back(step: &Step) -> Outcome {
    let Figures { r, s, p, .. } = step.figures;
    let applies = step.history.waited && s > 0 && step.goal.surge_first != SurgeFirst::Off;
    promise!("the second wait runs while U is spent in vain, and once":
        (step.plan.stored.give_back == GiveBack::Waiting)
            == (applies && !step.gave_back() && step.history.spent_in_vain(step.goal, step.units)));

    let gave_back = step.gave_back() && step.on_trial() && !step.goal.paused;
    let has_no_room = !step.any(|f| f.on_target && !lacks_room(&f.unit));
    let is_plain =
        !step.any(|f| !f.live() || f.is(Marked) || below_partition(step, f) && f.is(New));
    let is_free = step.goal.scale_up_limit.is_none() && (p == 0 || step.is_ordinal());
    promise!("what was spent in vain comes back on stable":
        gave_back && has_no_room && is_plain && is_free && step.is_idle()
            => step.count(|f| !f.on_target) >= r);
    Ok(())
}

fn remedy_works(step: &Step, remedy: Remedy) -> bool {
    let mut goal: Goal = *step.goal;
    match remedy {
        Remedy::AddRoom => goal.max_unavailable = u32::MAX.into(),
        Remedy::Delete { unit } => return !step.fates[unit].serves && !step.fates[unit].on_target,
        Remedy::RaiseMaxUnavailable { to } => goal.max_unavailable = to.into(),
        Remedy::AllowDowntime { max_unavailable } => {
            goal.surge_first = SurgeFirst::Explicit;
            goal.max_unavailable = max_unavailable.map_or(goal.max_unavailable, Into::into);
        }
    }
    let actions = (step.planner)(&goal, &step.plan.stored, step.units).actions;
    let makes_way = actions.iter().any(|action| match *action {
        Action::Remove { unit, .. } | Action::UpdateInPlace { unit, .. } => {
            let fate = step.fates[unit];
            !lacks_room(&fate.unit) && (fate.is(Outdated) || remedy != Remedy::AddRoom)
        }
        Action::Create { .. } | Action::Revive { .. } => false,
    });
    makes_way != (remedy == Remedy::AddRoom)
}

fn progress(step: &Step) -> Outcome {
    let Figures { r, floor, .. } = step.figures;
    let healthy = !step.any(|f| !f.counts && !f.is(Outdated));
    let rationed = step.goal.scale_up_limit.is_some()
        && step.any(|f| !f.serves || f.unit.health != Health::Available);
    promise!("it stops only at the goal":
        step.is_idle() && healthy && !step.goal.paused && !rationed => step.in_shape());

    let rolling = step.proven() && !step.goal.paused;
    promise!("it spends all of U":
        rolling && step.any(|f| f.is(Outdated) && f.left())
            => step.count(|f| f.counts && f.left()) <= floor);
    promise!("it creates all that fits":
        rolling && step.declines_to_create() && !step.is_ordinal()
            => step.count(|f| f.is(New) || f.is(Kept) || f.is(Pinned)) >= r);
    Ok(())
}

fn reverts_nothing(step: &Step) -> Outcome {
    let Figures { r, s, p, .. } = step.figures;
    let (new, others) = (step.count(|f| f.is(New)), step.count(|f| f.live() && !f.on_target));
    let remaining = step.count(|f| f.live() && !f.removed);
    promise!("what partition keeps stays": !step.any(|f| f.is(Kept) && f.taken));
    let makes_way_for_stable = |f: &Fate| step.gave_back() && lacks_room(&f.unit);
    promise!("S units of a target with no room stay":
        step.any(|f| f.is(New) && !f.spare && f.taken) && remaining < r
            => step.count(|f| f.is(New) && f.left()) >= s);
    promise!("a new unit goes only if it is one too many":
        step.any(|f| f.is(New) && !f.spare && f.taken && !makes_way_for_stable(f))
            => remaining >= if step.is_ordinal() { r + s } else { r });

    let stable_born = step.born(|unit| unit.revision != step.goal.target);
    promise!("raising partition brings back no stable unit":
        !step.is_ordinal() && stable_born > 0 && new > r - p && !step.any(|f| f.is(Marked))
            => new + others + stable_born <= r);
    Ok(())
}

fn rest(step: &Step) -> Outcome {
    let at_goal = step.in_shape() && !step.any(|f| !f.counts || f.is(Pinned));
    let again = (step.planner)(step.goal, &step.plan.stored, step.units);
    promise!("it is Done at the goal, and only there":
        at_goal == (step.plan.verdict == Verdict::Done));
    promise!("at the goal the plan is empty": at_goal => step.is_idle());
    promise!("the memory settles at once": again.stored == step.plan.stored);
    promise!("the verdict names what it waits for": verdict_is_true(step));
    Ok(())
}

fn verdict_is_true(step: &Step) -> bool {
    let Some(fate) = step.plan.verdict.unit().map(|unit| step.fates[unit]) else {
        let paused = step.plan.verdict == Verdict::Held(Hold::Paused);
        return step.is_idle() != (step.plan.verdict == Verdict::Progressing)
            && (!paused || step.goal.paused);
    };
    let (health, lifecycle) = (fate.unit.health, fate.unit.lifecycle);
    match step.plan.verdict {
        Verdict::Waiting(Wait::NotReady { .. }) => health == Health::NotReady,
        Verdict::Waiting(Wait::NoRoom { .. }) => lacks_room(&fate.unit),
        Verdict::Waiting(Wait::Updating { .. }) => lifecycle == Lifecycle::Updating,
        Verdict::Waiting(Wait::Terminating { .. }) => lifecycle == Lifecycle::Terminating,
        Verdict::Waiting(Wait::Hook { .. }) => {
            matches!(lifecycle, Lifecycle::HeldForUpdate | Lifecycle::HeldForRemoval { .. })
        }
        Verdict::Waiting(Wait::MinReady { .. }) | Verdict::Held(Hold::MinReady { .. }) => {
            health == Health::Ready
        }
        Verdict::Blocked(Blocker::NoRoom { .. }) => health == Health::NoRoomOverdue,
        _ => !fate.on_target && step.any(|f| f.is(Pinned)),
    }
}

fn pause(step: &Step) -> Outcome {
    let Figures { r, s, .. } = step.figures;
    let paused = step.goal.paused && step.any(|f| f.is(Outdated));
    let to_replace = step.count(|f| f.is(Outdated) && !f.spare && f.left());
    promise!("pause stops replacement": paused => !step.replaces(|_| true));
    promise!("pause creates only on stable":
        step.goal.paused => step.born(|unit| unit.revision != step.stable) == 0);
    promise!("the target's surge stays through a pause":
        paused && step.count(Fate::live) <= r + s && step.any(|f| f.is(New) && f.taken)
            => step.count(|f| f.is(New) && f.left()) >= s.min(to_replace));
    Ok(())
}
