//! How a release stands, as a verdict that names the way out.

use tidegate_api::{
    FieldError,
    reason::Reason,
    rollout_policy::{Phase, Release},
    status::{RolloutStatus, Verdict},
};

use super::{Course, Guarded, subject::Subject};
use crate::model::rollout::{overrule, reason};

#[derive(Debug)]
pub enum Standing {
    /// The release cannot go on, whatever its replicas do.
    Stopped(Verdict, Reason, String),
    /// It waits for something that the planner knows nothing of.
    Waits(Verdict, Reason, String),
    /// The planner's verdict stands. Its message gets this prefix, such as "step 1 of 2".
    Rolls(String),
}

impl Standing {
    pub fn blocked(reason: Reason, message: String) -> Self {
        Self::Stopped(Verdict::Blocked, reason, message)
    }

    pub fn policy_missing() -> Self {
        let message = "the release is held, as no RolloutPolicy selects the workload any more; \
                       add one, or change the template";
        Self::Stopped(Verdict::Held, Reason::PolicyMissing, message.into())
    }

    pub fn conflict<'a>(policies: impl Iterator<Item = &'a str>) -> Self {
        let names = Vec::from_iter(policies).join(" and ");
        let message = format!(
            "the policies {names} select the workload; narrow their selectors to leave one"
        );
        Self::blocked(Reason::PolicyConflict, message)
    }

    pub fn invalid_policy(name: &str, error: &FieldError) -> Self {
        Self::blocked(Reason::InvalidPolicy, format!("policy {name} is invalid: {error}"))
    }

    pub fn no_prometheus(policy: &str) -> Self {
        let message = format!(
            "policy {policy} has checks, and there is no server to ask; set the chart's prometheus.url"
        );
        Self::blocked(Reason::BadQuery, message)
    }

    pub fn stable_lost() -> Self {
        let message = "the stable revision was deleted, so the release could not be rolled back; \
                       `kubectl tidegate promote` lets it go on unguarded";
        Self::blocked(Reason::StableRevisionLost, message.into())
    }

    pub fn paused() -> Self {
        Self::Stopped(Verdict::Held, Reason::Paused, "the release is paused".into())
    }

    pub fn leaving_a_rollback() -> Self {
        Self::Stopped(Verdict::Progressing, Reason::Progressing, "a release begins".into())
    }

    pub fn rejected(release: &Release, subject: &Subject) -> Self {
        let Release { revision, cause, .. } = release;
        let (reason, what, way_out) = match release.phase {
            Phase::Failed => (
                Reason::ReleaseFailed,
                "has failed, and is held",
                "`kubectl tidegate abort` rolls it back, and `retry` starts it anew",
            ),
            _ if !subject.can_roll_back => (
                Reason::StableRevisionLost,
                "has failed",
                "the stable revision was deleted, so apply a template that works",
            ),
            // That is no verdict on the present spec.
            _ if revision != subject.revision => {
                let message = format!(
                    "revision {revision} is being rolled back; the new template follows, or at once with `kubectl tidegate retry`"
                );
                return Self::Stopped(Verdict::Waiting, Reason::RollingBack, message);
            }
            _ => (
                Reason::RolledBack,
                "was rolled back",
                "change the template, or run `kubectl tidegate retry`",
            ),
        };
        Self::blocked(reason, format!("revision {revision} {what}, as {cause}; {way_out}"))
    }
}

impl Guarded {
    /// Puts the release's verdict in the place of the rollout's. That of a drain stays, as the
    /// eviction webhook passes it on to the evictor.
    pub fn overrule(&self, status: &mut RolloutStatus) {
        if matches!(reason(status), Some(Reason::Draining | Reason::DrainBlocked)) {
            return;
        }
        match &self.standing {
            Some(Standing::Stopped(verdict, reason, message)) => {
                let is_stuck = self.course == Course::RollBack && is_stuck(status);
                let more = if is_stuck {
                    format!(". Meanwhile: {}", status.message)
                } else {
                    String::new()
                };
                overrule(status, *verdict, *reason, format!("{message}{more}"));
            }
            Some(Standing::Waits(verdict, reason, message))
                if status.verdict != Verdict::Blocked =>
            {
                overrule(status, *verdict, *reason, message.clone());
            }
            Some(Standing::Rolls(place)) if status.verdict != Verdict::Done => {
                status.message = format!("{place}: {}", status.message);
            }
            _ => {}
        }
    }
}

/// Whether a rollback waits for more than its replicas to start, and the bad ones to go.
fn is_stuck(status: &RolloutStatus) -> bool {
    use Reason::{FailedCreate, ImagePullBackOff, LifecycleHook, NoRoom, StuckTerminating};
    matches!(status.verdict, Verdict::Blocked | Verdict::Held)
        || matches!(
            reason(status),
            Some(FailedCreate | ImagePullBackOff | LifecycleHook | NoRoom | StuckTerminating)
        )
}
