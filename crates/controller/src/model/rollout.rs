//! Between the planner and the API: its input from settings and status, its verdict into words.

use std::time::Duration;

use jiff::Timestamp;
use tidegate_api::{
    self as api, Count,
    extensions::Extensions,
    reason::Reason,
    status::{CurrentRollout, Progress, RolloutStatus, Verdict},
};
use tidegate_planner::{
    self as planner, Action, Blocker, Goal, Health, Hold, Memory, MinReady, Plan, SurgeFirst, Unit,
    Wait,
};

use crate::model::{
    capacity::Capacity,
    clock::{Clock, seconds},
    event::{Event, plain},
    failure::{Failure, FailureCause, Failures},
    history::{Content, History},
    options::Options,
    pod::Trouble,
};

const DEFAULT_SURGE_FIRST_TIMEOUT: Duration = Duration::from_secs(120);
pub const ABORT_ADVICE: &str = "; `kubectl tidegate abort` goes back to the stable revision";

pub fn amount(amount: api::Amount) -> planner::Amount {
    match amount {
        api::Amount::Count(count) => planner::Amount::Count(count),
        api::Amount::Percent(percent) => planner::Amount::Percent(percent),
    }
}

/// How long a workload waits for its units.
#[derive(Clone, Copy)]
pub struct Waits {
    min_ready: Duration,
    surge_first_timeout: Option<Duration>,
}

impl Waits {
    pub fn new(min_ready: Count, extensions: &Extensions, options: &Options) -> Self {
        let own_timeout = extensions.surge_first_timeout_seconds.map(seconds);
        let surge_first_timeout = own_timeout.or(options.surge_first_timeout);
        Self { min_ready: seconds(min_ready), surge_first_timeout }
    }

    /// A goal with these waits.
    pub fn goal(
        &self,
        identity: planner::Identity,
        target: planner::Revision,
        replicas: Count,
    ) -> Goal {
        Goal {
            min_ready: MinReady::from_seconds(self.min_ready.as_secs()),
            surge_first: self.surge_first(),
            ..Goal::new(identity, target, replicas.get())
        }
    }

    pub fn for_room(&self) -> Duration {
        self.surge_first_timeout.unwrap_or(DEFAULT_SURGE_FIRST_TIMEOUT)
    }

    pub fn surge_first(&self) -> SurgeFirst {
        match self.surge_first_timeout {
            None => SurgeFirst::Default,
            Some(Duration::ZERO) => SurgeFirst::Off,
            Some(_) => SurgeFirst::Explicit,
        }
    }
}

/// The planner has no clock. This turns a unit's timestamps into its health.
#[derive(Clone, Copy)]
pub struct Timing<'a> {
    pub clock: &'a Clock,
    pub waits: Waits,
}

impl Timing<'_> {
    pub fn wait_for_room(&self) -> Duration {
        self.waits.for_room()
    }

    pub fn health(
        &self,
        ready_since: Option<Timestamp>,
        no_room_since: Option<Timestamp>,
    ) -> Health {
        let patience = self.wait_for_room();
        match (ready_since, no_room_since) {
            (Some(since), _) if self.clock.has_passed(self.waits.min_ready, since) => {
                Health::Available
            }
            (Some(_), _) => Health::Ready,
            (None, Some(since)) if self.clock.has_passed(patience, since) => Health::NoRoomOverdue,
            (None, Some(_)) => Health::NoRoom,
            (None, None) => Health::NotReady,
        }
    }
}

impl Failure {
    pub fn no_room_since(&self) -> Option<Timestamp> {
        (self.cause == FailureCause::Quota).then_some(self.since)
    }

    pub fn trouble(&self) -> Trouble {
        match self.cause {
            FailureCause::Quota => {
                Trouble::new(Reason::NoRoom, format!("no room: {}", self.message))
            }
            _ => Trouble::new(self.reason, &self.message),
        }
    }
}

/// How a kind speaks of one of its units.
pub struct Description {
    /// Such as "group 1".
    pub name: String,
    pub trouble: Option<Trouble>,
}

/// A plan's verdict and memory, for a status.
pub fn report<C: Content>(
    plan: &Plan,
    history: &History<C>,
    describe: impl Fn(usize) -> Option<Description>,
) -> RolloutStatus {
    let (verdict, reason) = classify(plan.verdict);
    let (reason, message) = match (plan.verdict.unit().and_then(describe), verdict) {
        (Some(Description { name, trouble: Some(trouble) }), Verdict::Waiting) => {
            (trouble.reason, format!("{name}: {}", trouble.text))
        }
        (Some(Description { name, trouble: Some(trouble) }), _) => {
            (reason, format!("{name}: {} ({})", plan.verdict, trouble.text))
        }
        (Some(Description { name, trouble: None }), _) => {
            (reason, format!("{name}: {}", plan.verdict))
        }
        (None, Verdict::Done) => (reason, "every replica is ready, and none is outdated".into()),
        (None, Verdict::Progressing) => (reason, summary(&plan.actions)),
        (None, _) => (reason, plan.verdict.to_string()),
    };
    let is_held_up = verdict == Verdict::Waiting && plan.memory.rollout.is_some();
    let Memory { stable, replicas, rollout } = plan.memory;
    RolloutStatus {
        verdict,
        reason: reason.to_string(),
        message: plain(&if is_held_up {
            format!("the rollout waits for {message}")
        } else {
            message
        }),
        stable_revision: stable.map(|stable| history.hash(stable).into()),
        observed_replicas: Count::new(replicas),
        current: rollout.map(|rollout| CurrentRollout {
            revision: history.hash(rollout.target).into(),
            added_replicas: Count::new(rollout.added_replicas),
            most_served: Count::new(rollout.most_served),
            wait_expired: rollout.wait_expired,
        }),
        ..RolloutStatus::default()
    }
}

/// Such as "removing 2 replicas (replacing an outdated revision), creating 1 replica (surge)".
fn summary(actions: &[Action]) -> String {
    let told = Vec::from_iter(actions.iter().map(|action| match *action {
        Action::Create { cause, .. } => ("creating", cause),
        Action::Remove { cause, .. } => ("removing", cause),
        Action::UpdateInPlace { cause, .. } => ("updating", cause),
        Action::Revive { cause, .. } => ("keeping", cause),
    }));
    let parts = told.chunk_by(PartialEq::eq).filter_map(|alike| {
        let ((verb, cause), count) = (alike.first()?, alike.len());
        Some(format!("{verb} {count} replica{} ({cause})", if count == 1 { "" } else { "s" }))
    });
    Vec::from_iter(parts).join(", ")
}

fn classify(verdict: planner::Verdict) -> (Verdict, Reason) {
    use planner::Verdict::{Blocked, Done, Held, Progressing, Waiting};
    match verdict {
        Progressing => (Verdict::Progressing, Reason::Progressing),
        Waiting(Wait::NotReady { .. }) => (Verdict::Waiting, Reason::NotReady),
        Waiting(Wait::NoRoom { .. }) => (Verdict::Waiting, Reason::NoRoom),
        Waiting(Wait::MinReady { .. }) => (Verdict::Waiting, Reason::MinReadySeconds),
        Waiting(Wait::Updating { .. }) => (Verdict::Waiting, Reason::UpdatingInPlace),
        Waiting(Wait::Hook { .. }) => (Verdict::Waiting, Reason::LifecycleHook),
        Waiting(Wait::Terminating { .. }) => (Verdict::Waiting, Reason::Terminating),
        Held(Hold::Paused) => (Verdict::Held, Reason::Paused),
        Held(Hold::MinReady { .. }) => (Verdict::Held, Reason::MinReadySeconds),
        Held(Hold::OnDelete { .. }) => (Verdict::Held, Reason::OnDelete),
        Blocked(Blocker::NoRoom { .. }) => (Verdict::Blocked, Reason::NoRoom),
        Blocked(Blocker::NotInPlace { .. }) => (Verdict::Blocked, Reason::NotInPlace),
        Done => (Verdict::Done, Reason::Complete),
    }
}

/// A progress deadline. It runs from the start of the work, or from when more of the target's
/// units were ready than ever before.
pub struct Deadline<'a> {
    pub seconds: Option<Count>,
    pub before: Option<&'a Progress>,
    pub clock: &'a Clock,
}

impl Deadline<'_> {
    /// Records the progress in `status`, and returns whether the deadline has passed.
    pub fn track<C: Content>(
        &self,
        status: &mut RolloutStatus,
        history: &History<C>,
        units: &[Unit],
    ) -> bool {
        // A drain's verdict may hide that of a rollout that is stuck.
        let is_starting = |unit: &Unit| unit.revision == history.target_id() && !unit.is_serving();
        let only_drains = matches!(reason(status), Some(Reason::Draining | Reason::DrainBlocked))
            && (status.current.is_none() || !units.iter().any(is_starting));
        let is_at_rest = matches!(status.verdict, Verdict::Done | Verdict::Held) || only_drains;
        let Some(deadline) = self.seconds.filter(|&seconds| seconds != Count::MAX && !is_at_rest)
        else {
            return false;
        };
        let ready =
            units.iter().filter(|unit| unit.revision == history.target_id() && unit.is_serving());
        let (revision, ready) = (&history.target().hash, Count::new(ready.count()));
        let progress = match self.before {
            Some(before) if before.revision == *revision && before.most_ready >= ready => {
                before.clone()
            }
            _ => {
                Progress { revision: revision.clone(), most_ready: ready, time: self.clock.time() }
            }
        };
        self.clock.has_passed(seconds(deadline), status.progress.insert(progress).time.0)
    }
}

/// A rollout is timed from its first outdated unit until the verdict is Done.
pub fn keep_time(
    old: &RolloutStatus,
    new: &mut RolloutStatus,
    capacity: Option<&Capacity>,
    clock: &Clock,
) {
    let begins = || capacity.is_some_and(|capacity| capacity.outdated > 0).then(|| clock.time());
    new.start_time =
        old.start_time.clone().or_else(begins).filter(|_| new.verdict != Verdict::Done);
}

/// Adds to the message what a partition keeps, or how to get out of a release that fails.
pub fn advise(status: &mut RolloutStatus, capacity: Option<&Capacity>) {
    let stable = status.stable_revision.as_ref();
    let is_a_release =
        status.current.as_ref().zip(stable).is_some_and(|(now, s)| now.revision != *s);
    let is_stuck = |reason: Reason| match reason {
        Reason::NoRoom | Reason::NotInPlace => status.verdict == Verdict::Blocked,
        _ => reason.is_failure(),
    };
    match (status.verdict, capacity) {
        (Verdict::Done, Some(&Capacity { kept: kept @ 1.., desired, .. })) => {
            status.message = format!(
                "every replica is ready, and the partition keeps {kept} of {desired} on an older \
                 revision; `kubectl tidegate promote` updates them"
            );
        }
        (_, Some(_)) if is_a_release && reason(status).is_some_and(is_stuck) => {
            status.message += ABORT_ADVICE;
        }
        _ => {}
    }
}

/// Replaces the verdict, and keeps the memory.
pub fn overrule(status: &mut RolloutStatus, verdict: Verdict, reason: Reason, message: String) {
    (status.verdict, status.reason, status.message) =
        (verdict, reason.to_string(), plain(&message));
}

/// A write that keeps failing matters more than what the planner waits for. Quota is the
/// exception, as the planner knows of it and may have a remedy to name.
pub fn tell_of_failures(status: &mut RolloutStatus, failures: &Failures) {
    let planner_knows = reason(status) == Some(Reason::NoRoom);
    let is_news = |failure: &&Failure| failure.cause != FailureCause::Quota || !planner_knows;
    if let Some(failure) = failures.all().find(is_news) {
        let verdict = match failure.cause {
            FailureCause::Quota | FailureCause::Transient => Verdict::Waiting,
            FailureCause::NameTaken | FailureCause::Refusal => Verdict::Blocked,
        };
        let Trouble { reason, text } = failure.trouble();
        overrule(status, verdict, reason, text);
    }
}

/// `None` for a word that only another release of tidegate knows.
pub fn reason(status: &RolloutStatus) -> Option<Reason> {
    status.reason.parse().ok()
}

/// An event for a new verdict, unless it is one of the waits that every rollout has.
pub fn news(old: &RolloutStatus, new: &RolloutStatus) -> Option<Event> {
    use Reason::{MinReadySeconds, NotReady, Pulling, Soaking, Terminating, UpdatingInPlace};
    let is_repeat = (old.verdict, &old.reason) == (new.verdict, &new.reason);
    match (new.verdict, reason(new)?) {
        (Verdict::Progressing, _)
        | (
            Verdict::Waiting,
            NotReady | Terminating | MinReadySeconds | UpdatingInPlace | Pulling | Soaking,
        ) => None,
        (Verdict::Waiting, Reason::Draining) => {
            (old.message != new.message).then(|| Event::normal(Reason::Draining, &new.message))
        }
        (Verdict::Waiting | Verdict::Blocked, reason) => {
            (!is_repeat || old.message != new.message).then(|| Event::warning(reason, &new.message))
        }
        (Verdict::Held | Verdict::Done, reason) => {
            (!is_repeat).then(|| Event::normal(reason, &new.message))
        }
    }
}
