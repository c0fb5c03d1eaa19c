//! What one workload's passes have in common, and all of a pass that takes no I/O.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tidegate_api::{kinds::KindInfo, reason::Reason, rollout_policy::Release};

use crate::model::{
    api_error::ApiError,
    clock::Clock,
    event::Event,
    failure::Failures,
    guard::{self, Answers, Guard},
    options::Options,
    pass::{Decision, Pass, Reconciler},
    rollout,
    source::{Source, Watch},
    status::{self, Status},
    step::Step,
    stored::Stored,
};

/// Events, and a status that only reports progress, are stored no more often than this.
pub const REPORT_INTERVAL: Duration = Duration::from_secs(1);

/// All the objects that a pass goes by.
pub struct Observed<R: Reconciler> {
    guards: guard::Objects,
    own: R::Objects,
}

impl<R: Reconciler> Observed<R> {
    pub fn watch(watches: &mut impl Watch, kind: &'static KindInfo, options: &Options) {
        guard::Objects::watch(watches, kind, options);
        R::watch(watches, kind, options);
    }

    pub async fn from(
        source: &impl Source,
        kind: &'static KindInfo,
        options: &Options,
    ) -> Result<Self, ApiError> {
        let guards = guard::Objects::observe(source, options).await?;
        Ok(Self { guards, own: R::observe(source, kind, options).await? })
    }
}

/// What is kept from pass to pass. A restart of the operator loses it.
pub struct Task<R: Reconciler> {
    pub failures: Failures,
    carried: R::Carried,
    guard: guard::Memory,
    status_stored: Timestamp,
}

impl<R: Reconciler> Default for Task<R> {
    fn default() -> Self {
        let (failures, carried, guard, status_stored) = Default::default();
        Self { failures, carried, guard, status_stored }
    }
}

/// A decision that is not in force until its status is stored.
pub struct Proposal<R: Reconciler> {
    pub decision: Decision<R::Status>,
    /// Whether the status must be stored now. If not, it has no news or can wait.
    pub stores_status: bool,
    /// Whether it went by failures that no longer count, so that another pass is due at once.
    pub forgot_failures: bool,
    release: Option<Release>,
    carried: Option<R::Carried>,
}

impl<R: Reconciler> Proposal<R> {
    /// With `rollout.release`, which the released status types cannot have as a field.
    pub fn status(&self) -> Value {
        let mut status = json!(self.decision.status);
        if let Some(release) = &self.release {
            status["rollout"]["release"] = json!(release);
        }
        status
    }
}

impl<R: Reconciler> Task<R> {
    pub fn propose(
        &mut self,
        stored: &Stored<R>,
        objects: &Observed<R>,
        options: &Options,
        clock: &Clock,
        random_seed: u64,
    ) -> Proposal<R> {
        let Stored { workload, status, .. } = stored;
        self.failures.observe_generation(workload.generation);
        self.guard.since.get_or_insert(clock.time().0);
        let (mut decision, carried) = match &stored.settings {
            _ if workload.is_moving() => (Decision::moving(status), None),
            Err(error) => (Decision::blocked(status, Reason::InvalidSpec, error.to_string()), None),
            Ok((spec, extensions)) => {
                let Self { carried, failures, guard: memory, .. } = &*self;
                let guard = &Guard {
                    workload,
                    options,
                    clock,
                    failures,
                    random_seed,
                    objects: &objects.guards,
                    memory,
                    stored: stored.release.as_deref(),
                };
                let pass = Pass {
                    workload,
                    spec,
                    extensions,
                    status,
                    options,
                    carried,
                    failures,
                    clock,
                    random_seed,
                    guard,
                };
                let decision = R::decide(&pass, &objects.own);
                let carried = R::carry(&pass, &objects.own, &decision);
                (decision, Some(carried))
            }
        };
        let release = match &mut decision.guarded {
            Some(guarded) => {
                guarded.overrule(decision.status.rollout());
                decision.steps.append(&mut guarded.steps);
                decision.events.append(&mut guarded.events);
                guarded.release.clone()
            }
            None => stored.release.as_deref().cloned(),
        };
        if workload.kind.is_in_own_group() {
            decision.steps.iter_mut().for_each(Step::mark_as_own_groups);
        }
        let forgot_failures = self.failures.keep_only(&decision.steps);
        let stores_status = self.complete_status(stored, &mut decision, release.as_ref(), clock);
        Proposal { decision, stores_status, forgot_failures, release, carried }
    }

    /// To be called once the status is stored, and before any step is taken.
    pub fn accept(&mut self, mut proposal: Proposal<R>, now: Timestamp) -> Decision<R::Status> {
        if proposal.stores_status {
            self.status_stored = now;
        }
        if let Some(carried) = proposal.carried {
            self.carried = carried;
        }
        if let Some(guarded) = &mut proposal.decision.guarded {
            self.guard.watched = std::mem::take(&mut guarded.watched);
        }
        proposal.decision
    }

    /// Gives the next pass what Prometheus has answered.
    pub fn hear(&mut self, answers: Answers) {
        self.guard.answers = Some(answers);
    }

    /// Adds what every kind's status has, and returns whether it is to be stored now.
    fn complete_status(
        &self,
        stored: &Stored<R>,
        decision: &mut Decision<R::Status>,
        release: Option<&Release>,
        clock: &Clock,
    ) -> bool {
        let Decision { status, events, capacity, .. } = decision;
        let before = &mut stored.status.clone();
        *status.observed_generation() = stored.workload.generation;
        rollout::tell_of_failures(status.rollout(), &self.failures);
        if !release.is_some_and(Release::is_rejected) {
            rollout::advise(status.rollout(), capacity.as_ref());
        }
        rollout::keep_time(before.rollout(), status.rollout(), capacity.as_ref(), clock);
        status::set_conditions(before, status, release, clock);

        let is_due = release != stored.release.as_deref()
            || status != before
                && (status::is_urgent(before, status)
                    || clock.has_passed(REPORT_INTERVAL, self.status_stored));
        events.extend(stored.status_error.iter().map(|error| {
            let message = format!("its status is rebuilt from its pods and revisions, as {error}");
            Event::warning(Reason::UnreadableStatus, message)
        }));
        events.extend(rollout::news(before.rollout(), status.rollout()));
        // Drop the events if the status is not written; the pass that writes it emits them.
        events.retain(|_| is_due);
        is_due
    }
}
