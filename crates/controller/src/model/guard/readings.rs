//! One reading of every check. Prometheus is asked between passes, so it takes two passes.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tidegate_api::rollout_policy::{
    Check, CheckStatus, NoData, Outcome,
    query::{Query, Values, Variable, matchers},
};

use super::{steps::OpenRelease, subject::Member};
use crate::model::event::plain;

/// Tells one reading from every other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadingId {
    release: String,
    policy_hash: String,
    since: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Questions {
    pub reading: ReadingId,
    /// PromQL, by the name of its check.
    pub queries: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub struct Answers {
    pub reading: ReadingId,
    pub by_check: BTreeMap<String, Answer>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// One for each series.
    Values(Vec<f64>),
    /// Asking again may help.
    Unavailable(String),
    BadQuery(String),
}

/// What is to be done about a check, given the pods that it would be about.
enum Approach {
    Ask(String),
    Settled(Outcome, &'static str),
}

impl OpenRelease<'_> {
    /// `None` unless one is due, and its answers are there.
    pub(super) fn take_a_reading(&mut self) -> Option<Outcome> {
        let (guard, release) = (self.guard, &*self.release);
        let since = release.reading_time.as_ref()?.0.max(guard.memory.since.unwrap_or_default());
        if !guard.clock.has_passed(self.policy.interval.duration(), since) {
            return None;
        }
        let reading = ReadingId {
            release: release.id.clone(),
            policy_hash: release.policy_hash.clone(),
            since,
        };
        let answers = guard.memory.answers.as_ref().filter(|answers| answers.reading == reading);
        let (mut checks, mut queries) = (Vec::new(), BTreeMap::new());
        for check in &self.policy.checks {
            match (answers.and_then(|all| all.by_check.get(&check.name)), self.approach(check)) {
                (Some(answer), _) => checks.push(judge(check, answer)),
                (None, Approach::Settled(outcome, why)) => checks.push(status(check, outcome, why)),
                // Its pods were still too young when the other checks' queries were sent.
                (None, Approach::Ask(_)) if answers.is_some() => {
                    checks.push(status(check, Outcome::NoData, TOO_YOUNG));
                }
                (None, Approach::Ask(query)) => _ = queries.insert(check.name.clone(), query),
            }
        }
        if !queries.is_empty() {
            self.guarded.questions = Some(Questions { reading, queries });
            return None;
        }
        checks.insert(0, self.read_faults());
        (self.release.checks, self.release.reading_time) = (checks, Some(guard.clock.time()));
        Some(self.outcome())
    }

    fn approach(&self, check: &Check) -> Approach {
        let (subject, interval) = (self.subject, self.policy.interval);
        let (Some(server), Ok(query)) =
            (&self.guard.options.prometheus, Query::parse(&check.query))
        else {
            return Approach::Settled(Outcome::BadQuery, "it cannot be asked");
        };
        // A pod may have the name of one that ran another revision, whose samples must have aged out.
        let has_served_an_interval = |member: &&Member| {
            member
                .serving_since
                .is_some_and(|since| self.guard.clock.has_passed(interval.duration(), since))
        };
        let serving = |revision| {
            subject.members.iter().filter(move |it| Some(it.revision) == revision && it.serves())
        };
        let selecting = |revision| {
            let pods =
                serving(revision).filter(has_served_an_interval).flat_map(|member| &member.pods);
            let names = Vec::from_iter(pods.map(|(meta, _)| meta.name.as_str()));
            let namespace = (&*server.namespace_label, &*self.guard.workload.key.namespace);
            (!names.is_empty()).then(|| matchers(namespace, (&server.pod_label, names)))
        };
        let compares = query.uses(Variable::Stable);
        let stable = if compares { selecting(subject.stable) } else { Some(String::new()) };
        match selecting(Some(subject.revision)).zip(stable) {
            _ if compares && serving(subject.stable).next().is_none() => {
                Approach::Settled(Outcome::Skipped, "no stable replica is left to compare with")
            }
            None => Approach::Settled(Outcome::NoData, TOO_YOUNG),
            Some((canary, stable)) => {
                let mut values = Values::default();
                (values.canary, values.stable, values.interval) = (canary, stable, interval);
                Approach::Ask(query.fill_in(&values))
            }
        }
    }
}

const TOO_YOUNG: &str = "its pods have yet to serve for a whole interval";

fn judge(check: &Check, answer: &Answer) -> CheckStatus {
    let values = match answer {
        Answer::Values(values) => values.iter().copied().filter(|value| !value.is_nan()),
        Answer::Unavailable(why) => return status(check, Outcome::MetricsUnavailable, why),
        Answer::BadQuery(why) => return status(check, Outcome::BadQuery, why),
    };
    // How far it is out of bounds, which is negative within them.
    let excess = |value: &f64| {
        let sides = [check.min.map(|min| min - value), check.max.map(|max| value - max)];
        sides.into_iter().flatten().fold(f64::NEG_INFINITY, f64::max)
    };
    let Some(worst) = values.max_by(|a, b| excess(a).total_cmp(&excess(b))) else {
        let outcome = match check.no_data {
            NoData::Pass => Outcome::Passed,
            NoData::Fail => Outcome::Failed,
            _ => Outcome::NoData,
        };
        return status(check, outcome, "its query found no series, or only NaN");
    };
    let mut status =
        status(check, if excess(&worst) > 0.0 { Outcome::Failed } else { Outcome::Passed }, "");
    // Six significant digits.
    let rounded = format!("{worst:.5e}").parse().unwrap_or(worst);
    status.value = Some(rounded.to_string());
    status
}

fn status(check: &Check, outcome: Outcome, message: &str) -> CheckStatus {
    let mut status = CheckStatus::default();
    (status.name, status.limit) = (check.name.clone(), check.limit());
    (status.outcome, status.message) = (outcome, plain(message));
    status
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    fn read(fields: &str, values: &[f64]) -> (Outcome, Option<String>) {
        let check =
            serde_json::from_value(yaml(&format!("{{ name: a, query: q, {fields} }}"))).unwrap();
        let status = judge(&check, &Answer::Values(values.into()));
        (status.outcome, status.value)
    }

    #[test]
    fn every_series_must_be_in_bounds_and_the_worst_is_shown() {
        let passed = |value: &str| (Outcome::Passed, Some(value.into()));
        let failed = |value: &str| (Outcome::Failed, Some(value.into()));
        assert_eq!(read("max: 0.02", &[0.01, 0.02, f64::NAN]), passed("0.02"));
        assert_eq!(read("max: 0.02", &[0.01, 1.0 / 3.0]), failed("0.333333"));
        assert_eq!(read("min: 1, max: 9", &[5.0, 0.5]), failed("0.5"));
        assert_eq!(read("max: 1", &[f64::INFINITY]), failed("inf"));
        assert_eq!(read("min: 1", &[f64::INFINITY]), passed("inf"));
        assert_eq!(read("min: 1, max: 2", &[f64::NEG_INFINITY]), failed("-inf"));
    }

    #[test]
    fn no_series_and_nan_count_as_the_check_says() {
        for values in [&[][..], &[f64::NAN]] {
            assert_eq!(read("max: 1", values), (Outcome::NoData, None));
            assert_eq!(read("max: 1, noData: Pass", values), (Outcome::Passed, None));
            assert_eq!(read("max: 1, noData: Fail", values), (Outcome::Failed, None));
        }
    }
}
