//! Takes the steps that a kind decided on.

use futures::{StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;
use kube::core::Status;
use serde_json::Value;
use tracing::debug;

use crate::{
    cache::{Expectation, Key, Ledger},
    cluster::{ApiError, Cluster, Resource, Written},
    event::Event,
    failure::Failures,
    step::{Part, Stage, Step, Verb, Write},
};

/// Makes one workload's writes, and tells the caches of them.
pub struct Actor<'a> {
    pub cluster: &'a Cluster,
    pub ledger: &'a Ledger,
    pub key: &'a Key,
}

#[derive(Default)]
pub struct Outcome {
    pub events: Vec<Event>,
    /// Whether a write failed. No watch will tell of that, so the next pass should follow at once.
    pub setback: bool,
}

impl Actor<'_> {
    pub async fn take(&self, steps: &[Step], failures: &mut Failures) -> Outcome {
        let mut outcome = Outcome::default();
        for stage in [Stage::Prerequisite, Stage::Main] {
            let steps = Vec::from_iter(steps.iter().filter(|step| step.stage == stage));
            if self.take_together(&steps, failures, &mut outcome).await < steps.len() {
                break;
            }
        }
        outcome
    }

    /// Returns how many of the steps were taken.
    async fn take_together(
        &self,
        steps: &[&Step],
        failures: &mut Failures,
        outcome: &mut Outcome,
    ) -> usize {
        // No more than there are permits, so that another workload's request is next in line.
        let most = usize::from(self.cluster.concurrency.get());
        let mut waiting = steps.iter().copied();
        let mut running = FuturesUnordered::new();
        let mut taken = 0;
        loop {
            while running.len() < most
                && let Some(step) = waiting.find(|step| failures.allow(step, Timestamp::now()))
            {
                running.push(async move { (step, self.take_one(step).await) });
            }
            match running.next().await {
                None => return taken,
                Some((step, Ok(()))) => {
                    taken += 1;
                    failures.clear(step);
                    outcome.events.extend(step.event.clone());
                }
                Some((step, Err((write, error)))) => {
                    outcome.setback = true;
                    let is_create = matches!(write.verb, Verb::Create(_) | Verb::Ensure(_));
                    // A cluster that cannot resize answers that there is no such thing.
                    let is_resize = matches!(write.verb, Verb::PatchPart(Part::Resize, _));
                    if is_create || is_resize && error.is(Status::is_not_found) || !error.is_stale()
                    {
                        failures.record(step, write, &error, Timestamp::now());
                    }
                }
            }
        }
    }

    async fn take_one<'s>(&self, step: &'s Step) -> Result<(), (&'s Write, ApiError)> {
        for write in step.writes() {
            self.write(write).await.map_err(|error| (write, error))?;
        }
        Ok(())
    }

    pub async fn write(&self, Write { resource, name, verb }: &Write) -> Result<(), ApiError> {
        let (cluster, resource, namespace) = (self.cluster, *resource, &self.key.namespace);
        let answer = match verb {
            Verb::Create(object) | Verb::Ensure(object) => {
                cluster.create(resource, namespace, object).await.map(version_of)
            }
            Verb::Patch(patch) | Verb::Adopt(patch) => {
                cluster.patch(resource, namespace, name, patch).await.map(version_of)
            }
            Verb::PatchPart(part, patch) => {
                let part = part.subresource();
                cluster.patch_part(resource, namespace, name, part, patch).await.map(version_of)
            }
            Verb::Delete { uid, dependents } => {
                let deletion = Expectation::Deletion { name: name.clone(), uid: uid.clone() };
                cluster
                    .delete(resource, namespace, name, uid, dependents.clone())
                    .await
                    .map(|_| deletion)
            }
        };
        debug!(?resource, name, ?answer, "wrote");
        match self.tell_cache(resource, answer) {
            Err(error)
                if matches!(verb, Verb::Ensure(_)) && error.is(Status::is_already_exists) =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }

    pub async fn replace_status(&self, resource: Resource, object: &Value) -> Result<(), ApiError> {
        let Key { namespace, name } = self.key;
        let answer = self.cluster.replace_status(resource, namespace, name, object).await;
        self.tell_cache(resource, answer.map(version_of))
    }

    fn tell_cache(
        &self,
        resource: Resource,
        answer: Result<Expectation, ApiError>,
    ) -> Result<(), ApiError> {
        let (expectation, outcome) = match answer {
            Ok(expectation) => (expectation, Ok(())),
            // These say nothing of what is stored.
            Err(ApiError::Throttled) => return Err(ApiError::Throttled),
            Err(error) if error.is(Status::is_forbidden) || error.is(Status::is_invalid) => {
                return Err(error);
            }
            Err(error) => (Expectation::Unknown, Err(error)),
        };
        self.ledger.expect(resource, self.key, expectation);
        outcome
    }
}

fn version_of(object: Written) -> Expectation {
    Expectation::Version(object.version())
}
