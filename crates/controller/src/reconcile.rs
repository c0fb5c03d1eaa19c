//! One pass over one workload: observe, decide, report, act.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use tidegate_api::{
    WorkloadSpec,
    extensions::Extensions,
    status::{RolloutStatus, Verdict},
};

use crate::{
    Settings,
    act::Actor,
    cache::{Cache, Cached, Key, Ledger, Watches},
    clock::Clock,
    cluster::{ApiError, Cluster, Resource},
    event::{self, Event},
    failure::Failures,
    metrics::{Capacity, Series},
    rollout,
    step::{Step, Verb},
    workload::{Identity, Stored},
};

/// What is particular to a kind.
pub trait Reconciler: Sized + Send + Sync + 'static {
    type Spec: WorkloadSpec + Send + Sync;
    type Status: Status;
    /// The objects that belong to one workload.
    type World: Send;

    fn watch(watches: &mut Watches, settings: &Settings) -> Self;

    fn observe(
        &self,
        cluster: &Cluster,
        workload: &Identity,
    ) -> impl Future<Output = Result<Self::World, ApiError>> + Send;

    fn decide(pass: &Pass<Self>, world: &Self::World) -> Decision<Self::Status>;
}

/// The fields that every kind's status has.
pub trait Status: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync {
    fn observed_generation(&mut self) -> &mut i64;
    fn rollout(&mut self) -> &mut RolloutStatus;
}

/// All that a decision may depend on, besides the workload's objects.
pub struct Pass<'a, R: Reconciler> {
    pub workload: &'a Identity,
    pub spec: &'a R::Spec,
    pub extensions: &'a Extensions,
    pub status: &'a R::Status,
    pub settings: &'a Settings,
    /// A step that failed is tried again, with backoff, for as long as it is decided on.
    pub failures: &'a Failures,
    pub clock: &'a Clock,
}

#[derive(Debug)]
pub struct Decision<S> {
    pub status: S,
    pub steps: Vec<Step>,
    /// Published once the status is stored.
    pub events: Vec<Event>,
    /// `None` if the workload is left alone.
    pub capacity: Option<Capacity>,
}

impl<S: Status> Decision<S> {
    /// Leaves the workload's objects alone, and says why.
    pub fn blocked(status: &S, reason: &str, message: String) -> Self {
        let mut status = status.clone();
        rollout::overrule(status.rollout(), Verdict::Blocked, reason, message);
        Self { status, steps: Vec::new(), events: Vec::new(), capacity: None }
    }
}

/// When the next pass is due, unless a watch calls for one sooner.
#[derive(Debug)]
pub enum Next {
    Now,
    At(Timestamp),
    OnChange,
}

/// The controller of one kind.
pub struct Controller<R: Reconciler> {
    pub kind: R,
    pub workloads: Arc<Cache<Stored<R>>>,
    pub cluster: Cluster,
    pub ledger: Ledger,
    pub settings: Settings,
}

impl<R: Reconciler> Controller<R> {
    pub async fn pass(
        &self,
        key: &Key,
        failures: &mut Failures,
        series: &Series,
    ) -> Result<Next, ApiError> {
        let view = self.workloads.view(key).await?;
        let Some(stored) = view.first().filter(|stored| !stored.meta.is_terminating()) else {
            return Ok(Next::OnChange);
        };
        let started = Timestamp::now();
        let (Decision { mut status, steps, mut events, capacity }, alarm) =
            self.decide(stored, failures).await?;
        let forgot_failures = failures.keep_only(&steps);

        *status.observed_generation() = stored.identity.generation;
        rollout::tell_of_failures(status.rollout(), failures);
        let before = stored.status.clone().rollout().clone();
        rollout::keep_time(&before, status.rollout(), capacity.as_ref(), &Clock::at(started));
        events.extend(rollout::news(&before, status.rollout()));
        let actor = Actor { cluster: &self.cluster, ledger: &self.ledger, key };
        match Self::store_status(&actor, stored, &status).await {
            Err(error) if error.is_stale() => return Ok(Next::Now),
            outcome => outcome?,
        }

        if adopts(&steps) && !self.still_exists(stored).await? {
            return Ok(Next::OnChange);
        }
        let outcome = actor.take(&steps, failures).await;
        events.extend(outcome.events);
        series.record(status.rollout(), capacity, &events);
        event::publish(&self.cluster, &stored.identity, events).await;

        Ok(match alarm.into_iter().chain(failures.next_retry(started)).min() {
            _ if outcome.setback || forgot_failures => Next::Now,
            Some(moment) => Next::At(moment),
            None => Next::OnChange,
        })
    }

    /// The decision, and the moment at which the mere passing of time may change it.
    async fn decide(
        &self,
        stored: &Stored<R>,
        failures: &Failures,
    ) -> Result<(Decision<R::Status>, Option<Timestamp>), ApiError> {
        let Stored { identity: workload, status, .. } = stored;
        let (spec, extensions) = match &stored.settings {
            Ok(settings) => settings,
            Err(error) => {
                return Ok((Decision::blocked(status, "InvalidSpec", error.to_string()), None));
            }
        };
        let world = self.kind.observe(&self.cluster, workload).await?;
        let (settings, clock) = (&self.settings, &Clock::at(Timestamp::now()));
        let pass = Pass { workload, spec, extensions, status, settings, failures, clock };
        Ok((R::decide(&pass, &world), clock.alarm()))
    }

    /// Fails if the workload has changed since it was read, and so stops a stale decision.
    async fn store_status(
        actor: &Actor<'_>,
        stored: &Cached<Stored<R>>,
        status: &R::Status,
    ) -> Result<(), ApiError> {
        if *status == stored.status {
            return Ok(());
        }
        let resource = R::Spec::KIND.resource();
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
        actor.replace_status(Resource::Workload(R::Spec::KIND), &object).await
    }

    /// The garbage collector may be orphaning the objects of a workload whose deletion the cache
    /// has yet to show. Adopted again, they would be deleted with it.
    async fn still_exists(&self, stored: &Cached<Stored<R>>) -> Result<bool, ApiError> {
        let actual = self.workloads.read_through(&stored.identity.key).await?;
        Ok(actual.iter().any(|now| now.meta.uid == stored.meta.uid && !now.meta.is_terminating()))
    }
}

fn adopts(steps: &[Step]) -> bool {
    steps.iter().any(|step| matches!(step.write.verb, Verb::Adopt(_)))
}
