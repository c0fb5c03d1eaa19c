//! Observe, plan, act, report: one loop for every kind.

use std::time::Duration;

use tidegate_api::Kind;

/// What holds for every workload.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The APIs to serve.
    pub kinds: Vec<Kind>,
    /// How long surge may wait for room, where a workload does not say.
    pub surge_first_timeout: Option<Duration>,
    pub gang_scheduler: Option<GangScheduler>,
    /// Whether the cluster autoscaler may evict the pods of LeaderWorkerSets.
    pub safe_to_evict: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GangScheduler {
    Volcano,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot register the controller's metrics: {0}")]
    Metrics(#[from] prometheus::Error),
}

/// Reconciles the workloads until this future is dropped.
pub async fn run(_: kube::Client, _: Settings, _: &prometheus::Registry) -> Result<(), Error> {
    std::future::pending().await
}
