//! An open release, from step to step: pull, start, soak, and perhaps wait for approval.

use tidegate_api::{
    self as api, Count,
    reason::Reason,
    rollout_policy::{
        FAILURES_THAT_REJECT, OnFailure, Outcome, Period, Phase, Release, RolloutPolicySpec,
    },
};
use tidegate_planner::Amount;

use super::{
    Course, Guard, Guarded,
    pull::Pulls,
    subject::{Member, Subject},
};
use crate::model::{
    event::{Event, plain},
    rollout::amount,
};

/// A release that is neither accepted nor rejected yet, with all that one pass needs to advance it.
pub struct OpenRelease<'a> {
    pub guard: &'a Guard<'a>,
    pub subject: &'a Subject<'a>,
    pub policy: &'a RolloutPolicySpec,
    /// The step that has its approval.
    pub approved: Option<Count>,
    pub release: &'a mut Release,
    pub guarded: &'a mut Guarded,
}

impl OpenRelease<'_> {
    pub fn advance(mut self, policy_hash: &str) {
        if self.release.policy_hash != policy_hash {
            self.release.policy_hash = policy_hash.into();
            self.follow_an_edit();
        }
        self.release.reading_time.get_or_insert_with(|| self.guard.clock.time());
        self.watch_for_faults();
        let mut pulls = self.measure_and_pull();
        if let Some(outcome) = self.take_a_reading() {
            self.count_reading(outcome);
            self.count_wait(&pulls);
        }
        while self.move_on(&pulls) {
            pulls = self.measure_and_pull();
        }
        if self.release.is_accepted() {
            return;
        }

        let is_pulling = self.release.phase == Phase::Pulling;
        let reached = self.release.step.get() - u32::from(is_pulling);
        self.guarded.course = match self.outcome() {
            Outcome::BadQuery => Course::Paused,
            _ => Course::UpTo(self.replicas_of(reached)),
        };
        self.guarded.standing = Some(self.standing(&pulls));
        (self.guarded.steps, self.guarded.pulling) = (pulls.creates, pulls.wanted);
    }

    /// After an edit of the policy, keeps the step if the policy still has it, and soaks it anew.
    fn follow_an_edit(&mut self) {
        let release = &mut *self.release;
        let steps = Count::new(self.policy.steps.len());
        let has_passed_all = release.is_past_its_steps() && release.steps > Count::ZERO;
        let last = Count::new(steps.get() + u32::from(has_passed_all));
        (release.steps, release.step) = (steps, release.step.clamp(Count::ONE, last));
        (release.checks, release.reading_time) = (Vec::new(), None);
        let phase = if release.phase == Phase::Pulling { Phase::Pulling } else { Phase::Starting };
        self.begin_step(phase);
    }

    fn begin_step(&mut self, phase: Phase) {
        let release = &mut *self.release;
        (release.phase, release.soaked, release.waited) = (phase, Period::ZERO, Period::ZERO);
        (release.failures, release.most_progress) = (Count::ZERO, Count::ZERO);
    }

    /// The replicas of the step with this number, from 1: none for 0, and all after the last step.
    fn replicas_of(&self, step: u32) -> Amount {
        let Some(index) = step.checked_sub(1) else { return Amount::Count(0) };
        amount(
            self.policy
                .steps
                .get(index as usize)
                .map_or(api::Amount::Percent(100), |it| it.replicas),
        )
    }

    /// Brings the step's size up to date, and sees to its images.
    fn measure_and_pull(&mut self) -> Pulls {
        let (step, steps) = (self.release.step.get(), &self.policy.steps);
        let (replicas, own) = (self.replicas_of(step), steps.get(step.saturating_sub(1) as usize));
        self.release.size = Count::new((self.subject.size)(replicas));
        self.release.soak = own.or(steps.last()).map_or(Period::ZERO, |step| step.soak);
        let adds_replicas = self.subject.count_new(|it| !it.is_leaving()) < self.release.size.get();
        if self.release.phase == Phase::Pulling && self.policy.pre_pull && adds_replicas {
            Pulls::of(self.guard, self.release, (self.subject.images)(replicas))
        } else {
            Pulls::default()
        }
    }

    pub fn serving(&self) -> u32 {
        self.subject.count_new(|member: &Member| member.serves())
    }

    /// A step that has no replicas proves nothing.
    pub fn has_its_size(&self) -> bool {
        self.serving() >= self.release.size.get().max(1)
    }

    /// The worst outcome among the checks of the last reading.
    pub fn outcome(&self) -> Outcome {
        self.release.checks.iter().map(|check| check.outcome).max().unwrap_or_default()
    }

    fn count_reading(&mut self, outcome: Outcome) {
        let is_soaking = matches!(self.release.phase, Phase::Soaking | Phase::AwaitingApproval);
        let adds = is_soaking && self.has_its_size() || self.release.is_past_its_steps();
        let release = &mut *self.release;
        if let Some(check) = release.checks.iter().find(|it| it.outcome == Outcome::Failed) {
            (release.soaked, release.failures) =
                (Period::ZERO, Count::new(release.failures.get() + 1));
            let (cause, failures) = (check.to_string(), release.failures);
            if failures.get() >= FAILURES_THAT_REJECT {
                return self.reject(&cause);
            }
            let message = format!("failed reading {failures} of {FAILURES_THAT_REJECT}: {cause}");
            self.guarded.events.push(Event::warning(Reason::ReadingFailed, plain(&message)));
        } else if outcome <= Outcome::Passed && adds {
            release.soaked = release.soaked.plus(self.policy.interval).min(release.soak);
            if release.soaked == release.soak {
                release.failures = Count::ZERO;
            }
        }
    }

    /// Adds an interval towards `startTimeout`, unless it was one of progress.
    fn count_wait(&mut self, pulls: &Pulls) {
        let (serving, size) = (self.serving(), self.release.size.get());
        let is_excused = match self.release.phase {
            Phase::Pulling => pulls.obstacle.is_some(),
            _ => self.subject.is_held_up || self.subject.awaits_an_old_member(),
        } || self.outcome() == Outcome::BadQuery;
        let release = &mut *self.release;
        // With 1 added, a step's first reading counts as progress. It may come just after the start.
        let progress = Count::new(1 + serving as usize + release.pulled.len());
        if progress > release.most_progress || serving >= size {
            (release.most_progress, release.waited) =
                (progress.max(release.most_progress), Period::ZERO);
        } else if !is_excused {
            release.waited = release.waited.plus(self.policy.interval);
        }
        if release.waited >= self.policy.start_timeout && !release.is_rejected() {
            let why = match &pulls.trouble {
                Some(trouble) => trouble.text.clone(),
                None => format!("{serving} of {size} new replicas serve"),
            };
            self.reject(&format!("it made no progress for {}: {why}", self.policy.start_timeout));
        }
    }

    fn reject(&mut self, cause: &str) {
        self.release.cause = plain(cause);
        self.release.phase = match self.policy.on_failure {
            OnFailure::Hold => Phase::Failed,
            _ => Phase::RolledBack,
        };
    }

    /// Enters the next phase if this one is over, and returns whether it did.
    fn move_on(&mut self, pulls: &Pulls) -> bool {
        let release = &*self.release;
        let (is_last, is_clean) =
            (release.is_past_its_steps(), release.failures == Count::ZERO && !self.is_too_faulty());
        let all_count = self.subject.count_new(|it| it.counts) >= self.subject.replicas.max(1);
        let has_soaked = release.soaked >= release.soak;
        let step = self.policy.steps.get(release.step.get().saturating_sub(1) as usize);
        let needs_approval =
            step.is_some_and(|it| it.approval) && self.approved != Some(release.step);
        match release.phase {
            Phase::Pulling if pulls.left == 0 && release.size > Count::ZERO => {
                self.release.phase = Phase::Starting;
            }
            Phase::Starting if if is_last { all_count } else { self.has_its_size() } => {
                // So that its first reading covers a whole interval at its size.
                (self.release.phase, self.release.reading_time) =
                    (Phase::Soaking, Some(self.guard.clock.time()));
                self.guarded.questions = None;
            }
            Phase::Soaking if is_last && all_count && is_clean => {
                let message =
                    format!("revision {} has passed, and all replicas run it", release.revision);
                self.guarded.events.push(Event::normal(Reason::ReleaseAccepted, message));
                self.release.phase = Phase::Complete;
            }
            Phase::Soaking if is_last => return false,
            Phase::Soaking if has_soaked && needs_approval => {
                self.release.phase = Phase::AwaitingApproval
            }
            Phase::AwaitingApproval if !has_soaked || !needs_approval => {
                self.release.phase = Phase::Soaking
            }
            Phase::Soaking if has_soaked && is_clean && self.has_its_size() => {
                let message =
                    format!("revision {} has passed {}", release.revision, release.place());
                self.guarded.events.push(Event::normal(Reason::StepPassed, message));
                self.release.step = Count::new(release.step.get() + 1);
                self.begin_step(Phase::Pulling);
            }
            _ => return false,
        }
        true
    }
}
