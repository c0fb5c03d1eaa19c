//! One call of the planner, for either kind that owns pods.
//!
//! The planner sees only units. This adds what their pods tell: which revision is [`stable`] when
//! the status does not say, whether giving up old units could make [`room`], and which of them a
//! [`drain`] is to evict.

mod drain;
mod guard;
mod room;
mod stable;
mod volumes;

use std::collections::BTreeSet;

use tidegate_api::{
    Count,
    memory::RolloutMemory,
    reason::Reason,
    status::{RolloutStatus, Verdict},
};
use tidegate_planner::{
    self as planner, Action, Goal, Lifecycle, MinReady, Plan, Unit, drain::Eviction,
};

use self::{drain::Evictions, room::Room, stable::Stable};
pub use self::{
    drain::Particulars,
    stable::{await_restore, is_being_restored},
    volumes::{SingleNodeClaims, single_node_claims},
};
use crate::model::{
    capacity::Capacity,
    guard::{Guard, Guarded},
    history::{Content, History},
    object::Meta,
    options::Options,
    pod::{PodState, Trouble},
    rollout::{self, Description, Timing, overrule},
    workload::WorkloadMeta,
};

/// A pod of one of the units.
#[derive(Clone, Copy)]
pub struct UnitPod<'a> {
    /// Its unit's position among the units.
    pub unit: usize,
    pub meta: &'a Meta,
    pub state: &'a PodState,
    /// Whether it came from a backup, and not from this workload.
    pub is_restored: bool,
    pub has_crashed: bool,
}

pub struct Planning<'a, C> {
    pub workload: &'a WorkloadMeta,
    pub options: &'a Options,
    pub history: &'a History<'a, C>,
    pub timing: &'a Timing<'a>,
    pub status: &'a RolloutStatus,
    pub memory: &'a RolloutMemory,
    pub pods: &'a [UnitPod<'a>],
    pub single_node_claims: &'a SingleNodeClaims,
    /// Whether partly placed groups are being placed one at a time, which may yet make room.
    pub is_regrouping: bool,
    /// Whether a pod of the revision with this hash gets to the target by a patch of its metadata.
    pub needs_only_a_patch: &'a dyn Fn(&str) -> bool,
    /// Of the unit at this position. It is asked only during a drain.
    pub particulars: &'a dyn Fn(usize) -> Particulars,
    pub guard: &'a Guard<'a>,
    /// A revision's [`templates_in_use`](crate::model::guard::templates_in_use).
    pub pod_templates: fn(&C) -> Vec<serde_json::Value>,
}

pub struct Planned {
    pub plan: Plan,
    pub memory: RolloutMemory,
    /// The units that were made from the target before a restore showed that it is not stable.
    pub made_too_early: BTreeSet<usize>,
    pub evictions: Evictions,
    pub guarded: Guarded,
    room: Room,
    awaits_stable: bool,
    unreadable: Option<Trouble>,
}

impl<C: Content> Planning<'_, C> {
    /// Plans, and leaves the `units` as the planner saw them.
    pub fn plan(&self, goal: &Goal, units: &mut [Unit]) -> Planned {
        let stable = Stable::recall(self, goal, units);
        let made_too_early = stable.made_too_early(self, units);
        made_too_early.iter().for_each(|&unit| units[unit].lifecycle = Lifecycle::Marked);
        let awaits_stable = stable.is_awaited(self);
        // Such a pod would count as broken, and be replaced whether it serves or not.
        let unreadable =
            self.pods.iter().find_map(|pod| pod.state.trouble_of(Reason::UnreadableStatus));
        let goal = &Goal { paused: goal.paused || awaits_stable || unreadable.is_some(), ..*goal };
        let guarded = self.judge(goal, stable.memory.stable, units);
        let goal = &guard::goal(guarded.course, goal, units);
        let needs_only_a_patch = |id| (self.needs_only_a_patch)(self.history.hash(id));
        let fitted = |units: &[Unit]| {
            without_needless_surge(goal, stable.memory.stable, units, needs_only_a_patch)
        };
        let goal = &if self.is_draining() {
            // The drain needs the surge, so a rollout that must not use it waits.
            let waits = fitted(&self.without_stand_ins(units)).budget().surge < goal.budget().surge;
            Goal { paused: goal.paused || waits, ..self.with_lent_surge(goal) }
        } else {
            fitted(units)
        };

        let room = Room::judge(self, goal, &stable.memory, units);
        let mut evictions = Evictions::observe(self, goal, units, &room, &guarded);
        let step = planner::drain::step(
            goal,
            self.promotion(guarded.course),
            &stable.memory,
            room::give_back(self),
            units,
            &evictions.drain,
        );
        evictions.follow(self, units, &step);
        let planner::drain::Step { mut plan, give_back, .. } = step;
        plan.verdict = room.verdict(&plan);
        self.give_up_refused_creates(&mut plan, units);
        self.fit_creates(&mut plan.actions, goal, units);

        let mut memory = RolloutMemory::default();
        stable.remember(&plan, &made_too_early, &mut memory);
        room.remember(self, give_back, &mut memory);
        Planned {
            plan,
            memory,
            made_too_early,
            evictions,
            guarded,
            room,
            awaits_stable,
            unreadable: unreadable.cloned(),
        }
    }

    /// Leaves for a later pass the creates that would take too much memory. If the stable revision
    /// is lost, the target stands in for it, but only up to the replicas: more would be removed again.
    fn fit_creates(&self, actions: &mut Vec<Action>, goal: &Goal, units: &[Unit]) {
        let live = units.iter().filter(|unit| unit.lifecycle != Lifecycle::Terminating).count();
        let (history, mut missing) = (self.history, live..goal.replicas as usize);
        let mut creates = 0..history.most_creates();
        actions.retain_mut(|action| {
            let Action::Create { revision, .. } = action else { return true };
            let is_lost = history.content(history.hash(*revision)).is_none();
            if is_lost {
                *revision = history.target_id();
            }
            (!is_lost || missing.next().is_some()) && creates.next().is_some()
        });
    }
}

/// A patch of metadata takes nothing out of service, and each surge unit would cost an old one
/// its life. A hold keeps its surge, as it is there to run both revisions side by side.
pub fn without_needless_surge(
    goal: &Goal,
    stable: Option<planner::Revision>,
    units: &[Unit],
    needs_only_a_patch: impl Fn(planner::Revision) -> bool,
) -> Goal {
    let live = || units.iter().filter(|unit| unit.lifecycle != Lifecycle::Terminating);
    let outdated = || live().filter(|unit| unit.revision != goal.target);
    let mut revisions = BTreeSet::from_iter(outdated().map(|unit| unit.revision).chain(stable));
    revisions.remove(&goal.target);
    let is_needless = !revisions.is_empty()
        && revisions.iter().all(|&id| needs_only_a_patch(id))
        && outdated().all(|unit| unit.update == planner::UpdateMethod::InPlace)
        && live().all(|unit| unit.lifecycle != Lifecycle::Marked)
        && Count::new(live().count()).get() <= goal.replicas
        // A surge unit that covers for a lost one would have to go.
        && live().all(|unit| goal.identity == planner::Identity::Anonymous || unit.index < goal.replicas)
        && goal.min_ready != MinReady::Hold;
    if is_needless { Goal { max_surge: 0.into(), ..*goal } } else { *goal }
}

impl Planned {
    pub fn capacity<C: Content>(
        &self,
        goal: &Goal,
        units: &[Unit],
        history: &History<C>,
    ) -> Capacity {
        let count = |eviction| Count::new(self.evictions.count(units, eviction)).get();
        Capacity {
            evictions: [count(Eviction::Asked), count(Eviction::Granted)],
            ..Capacity::of(goal, units, &self.evictions.stand_ins(), &self.plan, history)
        }
    }

    /// The verdict and the planner's memory, for a status.
    pub fn report<C: Content>(
        &self,
        history: &History<C>,
        describe: impl Fn(usize) -> Option<Description>,
    ) -> RolloutStatus {
        let describe = |unit| {
            let own = describe(unit)?;
            Some(Description { trouble: self.room.trouble(unit).or(own.trouble), ..own })
        };
        let mut report = rollout::report(&self.plan, history, describe);
        self.evictions.overrule(&mut report, describe);
        if let Some(Trouble { reason, text }) = &self.unreadable {
            let message =
                format!("{text}; no pod is replaced until tidegate is upgraded or it is gone");
            overrule(&mut report, Verdict::Blocked, *reason, message);
        }
        let lost = report.stable_revision.clone().filter(|hash| history.content(hash).is_none());
        let Some(hash) = lost.filter(|_| self.plan.actions.is_empty()) else { return report };
        let gone = format!("the stable revision {hash} was deleted");
        if self.awaits_stable {
            let message = format!("its pods run revision {hash}, which is not restored yet");
            overrule(&mut report, Verdict::Waiting, Reason::Restoring, message);
        } else if report.verdict == Verdict::Progressing {
            let message =
                format!("{gone}, so no replica of it can be made; apply a template that works");
            overrule(&mut report, Verdict::Blocked, Reason::StableRevisionLost, message);
        } else {
            report.message += &format!("; {gone}, so lost replicas come back on the new one");
        }
        report
    }
}
