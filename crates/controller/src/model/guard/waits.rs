//! What an open release waits for, in words.

use tidegate_api::{
    Count,
    reason::Reason,
    rollout_policy::{FAILURES_THAT_REJECT, Outcome, Phase},
    status::Verdict,
};

use super::{pull::Pulls, steps::OpenRelease, words::Standing};

impl OpenRelease<'_> {
    pub(super) fn standing(&self, pulls: &Pulls) -> Standing {
        let (release, outcome) = (&*self.release, self.outcome());
        let check = release.checks.iter().find(|check| check.outcome == outcome);
        let check = check.map(ToString::to_string).unwrap_or_default();
        let place = release.place();
        let waits = |verdict, reason, message: String| {
            Standing::Waits(verdict, reason, format!("{place}: {message}"))
        };
        match (release.phase, outcome) {
            (_, Outcome::BadQuery) => Standing::blocked(
                Reason::BadQuery,
                format!("{check}; mend policy {}", release.policy),
            ),
            (Phase::Pulling, _) if let Some(why) = &pulls.obstacle => {
                let message = format!(
                    "no pod can pull the new images: {why}; mend that, or set prePull: false"
                );
                waits(Verdict::Blocked, Reason::CannotPull, message)
            }
            (Phase::Pulling, _) if let Some(trouble) = &pulls.trouble => waits(
                Verdict::Waiting,
                trouble.reason,
                format!("{}, so no replica is replaced", trouble.text),
            ),
            (Phase::Pulling, _) if pulls.left > 0 => {
                let message = format!(
                    "pulling the new images: {} of {} done",
                    pulls.done,
                    pulls.done + pulls.left
                );
                waits(Verdict::Waiting, Reason::Pulling, message)
            }
            (Phase::Starting, _) if self.subject.awaits_an_old_member() => {
                Standing::Rolls(format!(
                    "{place}, in which an old replica is down (`kubectl tidegate promote` skips the steps)"
                ))
            }
            (Phase::Pulling | Phase::Starting, _) => Standing::Rolls(place),
            _ if !self.has_its_size() => Standing::Rolls(place),
            (Phase::AwaitingApproval, _) => waits(
                Verdict::Held,
                Reason::AwaitingApproval,
                "it has soaked, and waits for `kubectl tidegate approve`".into(),
            ),
            (_, Outcome::MetricsUnavailable) => waits(
                Verdict::Waiting,
                Reason::MetricsUnavailable,
                format!("the soak waits for Prometheus; {check}"),
            ),
            (_, Outcome::NoData) => waits(
                Verdict::Waiting,
                Reason::NoData,
                format!("{check}; the soak waits for data, unless noData says otherwise"),
            ),
            _ => {
                let failures = match release.failures {
                    Count::ZERO => String::new(),
                    count => format!(", after {count} of {FAILURES_THAT_REJECT} failed readings"),
                };
                waits(
                    Verdict::Waiting,
                    Reason::Soaking,
                    format!("soaked for {} of {}{failures}", release.soaked, release.soak),
                )
            }
        }
    }
}
