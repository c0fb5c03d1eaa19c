//! One pass over one workload: observe, decide, report, act.

use std::{
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use serde_json::{Value, json};
use tidegate_api::{kinds::KindInfo, takeover::Obstacle};

use crate::{
    model::{
        api_error::ApiError,
        clock::{Clock, after},
        event::Event,
        failure::Failures,
        guard::Questions,
        object::{Cached, Key},
        options::Options,
        pass::{Decision, Reconciler},
        resource::Resource,
        status::Status,
        step::{Step, Verb, Write},
        stored::Stored,
        task::{Observed, REPORT_INTERVAL, Task},
    },
    runtime::{
        act::Actor,
        cache::{Cache, Expectations},
        cluster::{Cluster, Permits},
        events,
        metrics::Series,
        observe::Observer,
        takeover::{self, Upstream},
    },
};

/// Deciding takes time by the pod, and so does the number of changes that call for it. A workload
/// rests this many times as long as it took, so that its cost does not grow with the square.
const REST_FACTOR: u32 = 9;
const SHORTEST_REST: Duration = Duration::from_millis(5);
const LONGEST_REST: Duration = Duration::from_secs(1);

/// When the next pass is due, unless a watch calls for one sooner.
#[derive(Debug)]
pub enum Next {
    Now,
    At(Timestamp),
    OnChange,
}

/// What a workload's task keeps from pass to pass. A restart loses it.
pub struct TaskState<R: Reconciler> {
    pub task: Task<R>,
    /// What the last pass wants to know of Prometheus.
    pub questions: Option<Questions>,
    untold: Vec<Event>,
    told: Timestamp,
    /// How long to wait before the next pass, whatever happens.
    pub rest: Option<Duration>,
}

impl<R: Reconciler> Default for TaskState<R> {
    fn default() -> Self {
        let (task, questions, untold, told, rest) = Default::default();
        Self { task, questions, untold, told, rest }
    }
}

/// The controller of one kind.
pub struct Controller<R: Reconciler> {
    pub kind: &'static KindInfo,
    pub observer: Observer,
    pub workloads: Arc<Cache<Stored<R>>>,
    pub cluster: Cluster,
    pub expectations: Expectations,
    pub options: Options,
    pub upstream: Upstream,
    /// Bounds the passes under way, and so the memory that their steps take.
    pub turns: Permits,
}

impl<R: Reconciler> Controller<R> {
    pub async fn pass(
        &self,
        key: &Key,
        state: &mut TaskState<R>,
        series: &Series,
    ) -> Result<Next, ApiError> {
        let view = self.workloads.view(key).await?;
        let Some(stored) = view.first().filter(|stored| !stored.meta.is_terminating()) else {
            return Ok(Next::OnChange);
        };
        let actor = Actor { cluster: &self.cluster, expectations: &self.expectations, key };
        let obstacle = self.upstream.obstacle(&self.cluster, &self.options, stored).await?;
        if let Some(obstacle) = obstacle {
            return Self::leave_alone(&actor, stored, &obstacle, series).await;
        }
        if stored.has_just_moved() {
            // The plugin gave it its objects, and the watches may be yet to show that.
            self.expectations.distrust(key);
        }
        let objects = Observed::<R>::from(&self.observer.of(key), self.kind, &self.options).await?;
        let (started, began) = (Timestamp::now(), Instant::now());
        let (clock, task) = (Clock::at(started), &mut state.task);
        let proposal = task.propose(stored, &objects, &self.options, &clock, fastrand::u64(..));
        drop(objects);
        let steps = &proposal.decision.steps;
        state.rest = rest_after(began.elapsed(), steps, &task.failures, Timestamp::now());
        if proposal.stores_status {
            match Self::store_status(&actor, stored, proposal.status()).await {
                Err(error) if error.is_stale() => return Ok(Next::Now),
                outcome => outcome?,
            }
        }

        let forgot_failures = proposal.forgot_failures;
        let Decision { mut status, steps, mut events, capacity, guarded } =
            task.accept(proposal, started);
        let (release, questions) = guarded.map_or((None, None), |it| (it.release, it.questions));
        state.questions = questions;
        if adopts(&steps) && !self.still_exists(stored).await? {
            return Ok(Next::OnChange);
        }
        let outcome = actor.take(&steps, &mut task.failures).await;
        events.extend(outcome.events);
        series.record(&stored.workload, status.rollout(), release, capacity, &events);
        state.untold.extend(events);
        state.untold.retain(|_| !task.failures.is_namespace_terminating());
        let is_at_rest = !status.rollout().verdict.is_transient();
        if !state.untold.is_empty() && (is_at_rest || clock.has_passed(REPORT_INTERVAL, state.told))
        {
            state.told = started;
            events::publish(&self.cluster, &stored.workload, mem::take(&mut state.untold)).await;
        }

        let alarms = [clock.alarm(), task.failures.next_retry(started)];
        Ok(match alarms.into_iter().flatten().min() {
            _ if outcome.setback || forgot_failures => Next::Now,
            Some(moment) => Next::At(moment),
            None => Next::OnChange,
        })
    }

    /// Says why, and leaves the rest of the status as upstream wrote it.
    async fn leave_alone(
        actor: &Actor<'_>,
        stored: &Cached<Stored<R>>,
        obstacle: &Obstacle,
        series: &Series,
    ) -> Result<Next, ApiError> {
        let mut status = Decision::left_to_upstream(&stored.status, obstacle).status;
        series.record(&stored.workload, status.rollout(), None, None, &[]);
        if status != stored.status {
            let patch = json!({ "rollout": status.rollout() });
            let resource = Resource::Workload(stored.workload.kind);
            actor.write(&Write::patch_status(resource, &stored.meta, patch)).await?;
        }
        Ok(Next::At(after(Timestamp::now(), takeover::LOOK_INTERVAL)))
    }

    /// Fails if the workload has changed since it was read, and so stops a stale decision.
    async fn store_status(
        actor: &Actor<'_>,
        stored: &Cached<Stored<R>>,
        status: Value,
    ) -> Result<(), ApiError> {
        let resource = stored.workload.kind.resource();
        let object = json!({
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "metadata": {
                "name": stored.meta.name,
                "uid": stored.meta.uid,
                "resourceVersion": stored.meta.version.to_string(),
            },
            "status": status,
        });
        actor.replace_status(Resource::Workload(stored.workload.kind), &object).await
    }

    /// The garbage collector may be orphaning the objects of a workload whose deletion the cache
    /// has yet to show. Adopted again, they would be deleted with it.
    async fn still_exists(&self, stored: &Cached<Stored<R>>) -> Result<bool, ApiError> {
        let actual = self.workloads.read_through(&stored.workload.key).await?;
        Ok(actual.iter().any(|now| now.meta.uid == stored.meta.uid && !now.meta.is_terminating()))
    }
}

fn adopts(steps: &[Step]) -> bool {
    steps.iter().flat_map(Step::writes).any(|write| matches!(write.verb, Verb::Adopt(_)))
}

/// The pass that makes many pods is slow for once, and the next should follow at once. One whose
/// steps all wait for a retry would be as slow every time.
fn rest_after(
    deciding: Duration,
    steps: &[Step],
    failures: &Failures,
    now: Timestamp,
) -> Option<Duration> {
    let rest = (deciding * REST_FACTOR).min(LONGEST_REST);
    (rest >= SHORTEST_REST && !steps.iter().any(|step| failures.allow(step, now))).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::failure::RETRY;

    #[test]
    fn a_slow_workload_rests_unless_it_has_a_step_to_take() {
        let step = Step::from(Write::create(Resource::Pod, json!({ "metadata": { "name": "a" } })));
        let (steps, now) = (std::slice::from_ref(&step), Timestamp::UNIX_EPOCH);
        let (deciding, rest) = (Duration::from_millis(10), Some(Duration::from_millis(90)));
        let mut failures = Failures::default();
        assert_eq!(rest_after(deciding, &[], &failures, now), rest);
        assert_eq!(rest_after(deciding, steps, &failures, now), None);

        failures.record(&step, &step.write, &ApiError::Throttled, now);
        assert_eq!(rest_after(deciding, steps, &failures, now), rest);
        assert_eq!(rest_after(deciding, steps, &failures, after(now, RETRY.longest)), None);
    }
}
