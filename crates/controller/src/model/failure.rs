//! The steps that failed, which are tried again with backoff.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use kube::core::Status;
use tidegate_api::reason::Reason;

use crate::model::{
    api_error::ApiError,
    clock::{Backoff, after},
    resource::Resource,
    step::{Part, PendingCreate, Step, Verb, Write},
};

/// With this many pods of a revision refused, those that would fare no better are not tried.
const MOST_REFUSED_PODS: usize = 16;
pub const RETRY: Backoff =
    Backoff { first: Duration::from_millis(500), longest: Duration::from_secs(16) };

/// A step that failed, and is still wanted.
#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: FailureCause,
    pub reason: Reason,
    pub message: String,
    pub pending_create: Option<PendingCreate>,
    /// What could not be written, which may be a claim that a pod needs.
    resource: Resource,
    /// Since when this cause has stood.
    pub since: Timestamp,
    attempts: u32,
    /// `None` if the namespace is being deleted, which cannot be undone.
    retry_at: Option<Timestamp>,
}

impl Failure {
    pub fn is_of_an_update(&self) -> bool {
        matches!(self.reason, Reason::FailedUpdate | Reason::FailedResize)
    }

    fn is_a_refused_patch(&self) -> bool {
        self.is_of_an_update() && self.cause != FailureCause::Transient
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureCause {
    Quota,
    NameTaken,
    Refusal,
    /// It may even have worked. Trying again under the same name finds out.
    Transient,
}

/// A workload's failures, by the object written.
#[derive(Debug, Default)]
pub struct Failures {
    wanted: BTreeMap<(Resource, String), Failure>,
    /// By pod, a refused patch that is no longer wanted. Were it forgotten, the pod would seem fit
    /// for an update in place again, and the two decisions would alternate without end.
    abandoned_patches: BTreeMap<String, Failure>,
    /// That of the workload when those were refused.
    generation: i64,
}

impl Failures {
    /// The pods that could not be created, by name.
    pub fn uncreated(&self) -> impl Iterator<Item = (&str, &PendingCreate, &Failure)> {
        self.wanted
            .iter()
            .filter_map(|((_, name), f)| Some((name.as_str(), f.pending_create.as_ref()?, f)))
    }

    /// Without those of pull pods, which the guard deals with.
    pub fn all(&self) -> impl Iterator<Item = &Failure> {
        self.wanted.values().filter(|failure| failure.resource != Resource::PullPod)
    }

    pub fn of(&self, resource: Resource, name: &str) -> Option<&Failure> {
        self.wanted.get(&(resource, name.into()))
    }

    /// The answer to the last patch of this pod, if that was no.
    pub fn refused_patch(&self, pod: &str) -> Option<&Failure> {
        let wanted = self.of(Resource::Pod, pod).filter(|failure| failure.is_a_refused_patch());
        wanted.or_else(|| self.abandoned_patches.get(pod))
    }

    /// An edit of the workload gives each pod whose patch was abandoned another try.
    pub fn observe_generation(&mut self, generation: i64) {
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.abandoned_patches.clear();
        }
    }

    pub fn has(&self, resource: Resource, name: &str) -> bool {
        self.of(resource, name).is_some()
    }

    /// Whether the API server will not take an object of this resource until something changes.
    pub fn bar(&self, resource: Resource) -> bool {
        self.all().any(|failure| {
            failure.resource == resource
                && matches!(failure.cause, FailureCause::Quota | FailureCause::Refusal)
        })
    }

    /// Whether nothing can be created any more, not even an event.
    pub fn is_namespace_terminating(&self) -> bool {
        self.all().any(|failure| failure.retry_at.is_none())
    }

    pub fn next_retry(&self, now: Timestamp) -> Option<Timestamp> {
        self.wanted.values().filter_map(|failure| failure.retry_at).filter(|&at| at > now).min()
    }

    /// Forgets the failures of steps that are no longer wanted. Returns whether there were any.
    pub fn keep_only(&mut self, steps: &[Step]) -> bool {
        let unwanted = self.wanted.extract_if(.., |(resource, name), failure| {
            !steps.iter().any(|Step { write, pending_create, .. }| {
                (write.resource, &write.name, pending_create)
                    == (*resource, name, &failure.pending_create)
            })
        });
        let unwanted = Vec::from_iter(unwanted);
        let has_forgotten = !unwanted.is_empty();
        for ((resource, name), failure) in unwanted {
            if resource == Resource::Pod && failure.is_a_refused_patch() {
                self.abandoned_patches.insert(name, failure);
            }
        }
        has_forgotten
    }

    pub fn allow(&self, step: &Step, now: Timestamp) -> bool {
        let creates = |write: &Write| matches!(write.verb, Verb::Create(_) | Verb::Ensure(_));
        if step.writes().any(creates) && self.is_namespace_terminating() {
            return false;
        }
        match (self.wanted.get(&id(step)), &step.pending_create) {
            (Some(failure), _) => failure.retry_at.is_some_and(|at| at <= now),
            (None, Some(pending_create)) => {
                let alike = self.uncreated().filter(|(_, other, failure)| {
                    other.revision == pending_create.revision
                        && failure.cause != FailureCause::NameTaken
                        && step.writes().any(|write| write.resource == failure.resource)
                });
                alike.count() < MOST_REFUSED_PODS
            }
            (None, None) => true,
        }
    }

    pub fn clear(&mut self, step: &Step) {
        self.wanted.remove(&id(step));
        for write in step.writes().filter(|write| write.resource == Resource::Pod) {
            self.abandoned_patches.remove(&write.name);
        }
    }

    /// A write to an object that has changed or gone is no failure: the next pass decides anew.
    pub fn record(&mut self, step: &Step, write: &Write, error: &ApiError, now: Timestamp) {
        match write.verb {
            Verb::Create(_) | Verb::Ensure(_) => {}
            // A cluster that cannot resize answers that there is no such thing.
            Verb::PatchPart(Part::Resize, _) if error.is(Status::is_not_found) => {}
            _ if error.is_stale() => return,
            _ => {}
        }
        let (reason, verb) = match write.verb {
            Verb::Create(_) | Verb::Ensure(_) => (Reason::FailedCreate, "create"),
            Verb::PatchPart(Part::Resize, _) => (Reason::FailedResize, "resize"),
            Verb::Patch(_) | Verb::PatchPart(..) | Verb::Adopt(_) => {
                (Reason::FailedUpdate, "update")
            }
            Verb::Delete { .. } => (Reason::FailedDelete, "delete"),
        };
        let (cause, answer) = match error {
            ApiError::Unanswered(_) | ApiError::Throttled => {
                (FailureCause::Transient, error.to_string())
            }
            // Creates that run side by side may collide in counting a quota.
            ApiError::Refused(status) if status.is_conflict() => {
                (FailureCause::Transient, error.to_string())
            }
            ApiError::Refused(status) if status.is_already_exists() => {
                (FailureCause::NameTaken, "that name belongs to something else".into())
            }
            ApiError::Refused(status)
                if status.is_forbidden() && status.message.contains("exceeded quota") =>
            {
                (FailureCause::Quota, error.to_string())
            }
            ApiError::Refused(_) => (FailureCause::Refusal, error.to_string()),
        };
        let earlier = self.wanted.get(&id(step));
        let attempts = earlier.map_or(1, |earlier| earlier.attempts.saturating_add(1));
        let failure = Failure {
            cause,
            reason,
            message: format!(
                "cannot {verb} {} {}: {answer}",
                write.resource.api().kind,
                write.name
            ),
            pending_create: step.pending_create.clone(),
            resource: write.resource,
            since: earlier.filter(|e| e.cause == cause).map_or(now, |earlier| earlier.since),
            attempts,
            retry_at: (!error.is_namespace_terminating())
                .then(|| after(now, RETRY.after(attempts))),
        };
        self.wanted.insert(id(step), failure);
    }
}

fn id(step: &Step) -> (Resource, String) {
    (step.write.resource, step.write.name.clone())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::at;

    fn pending_create(index: usize, claims: usize) -> Step {
        let object = json!({ "metadata": { "name": index.to_string() } });
        Step {
            before: vec![Write::ensure(Resource::Claim, object.clone()); claims],
            pending_create: Some(PendingCreate { revision: "a".into(), index: None }),
            ..Write::create(Resource::Pod, object).into()
        }
    }

    /// Creates that all failed at their first write.
    fn many(claims: usize, reason: &str) -> Failures {
        let error = ApiError::Refused(Status::failure("no", reason).boxed());
        let mut failures = Failures::default();
        for step in (1..=MOST_REFUSED_PODS).map(|index| pending_create(index, claims)) {
            failures.record(&step, step.writes().next().unwrap(), &error, at(0));
        }
        failures
    }

    #[test]
    fn many_refusals_hold_back_only_the_pods_that_would_meet_them_too() {
        assert!(!many(0, "Forbidden").allow(&pending_create(0, 0), at(0)));
        assert!(!many(1, "Forbidden").allow(&pending_create(0, 1), at(0)));
        assert!(many(1, "Forbidden").allow(&pending_create(0, 0), at(0)));
        assert!(many(0, "AlreadyExists").allow(&pending_create(0, 0), at(0)));
    }

    #[test]
    fn a_terminating_namespace_stops_creates_for_good_but_no_other_write() {
        let status =
            json!({ "code": 403, "details": { "causes": [{ "reason": "NamespaceTerminating" }] } });
        let error = ApiError::Refused(serde_json::from_value(status).unwrap());
        let (mut failures, refused) = (Failures::default(), pending_create(0, 0));
        failures.record(&refused, &refused.write, &error, at(0));
        assert_eq!(failures.next_retry(at(0)), None);
        assert!(!failures.allow(&refused, at(3600)));
        assert!(!failures.allow(&pending_create(1, 0), at(3600)));
        assert!(failures.allow(&Write::delete(Resource::Pod, &Default::default()).into(), at(0)));
    }

    #[test]
    fn a_conflict_passes_by_itself() {
        assert!(many(0, "Forbidden").bar(Resource::Pod));
        assert!(!many(0, "Conflict").bar(Resource::Pod));
    }
}
