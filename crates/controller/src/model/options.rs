use std::{num::NonZero, time::Duration};

use tidegate_api::{kinds::KindInfo, takeover::Namespaces};

/// What holds for every workload.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The APIs to serve.
    pub kinds: Vec<&'static KindInfo>,
    /// The namespaces to serve them in. None means all.
    pub namespaces: Vec<String>,
    /// The APIs whose workloads may be taken over from upstream's operator.
    pub takeover: Vec<&'static KindInfo>,
    pub upstream_namespaces: Namespaces,
    /// The most requests in flight at once, watches aside.
    pub concurrency: Option<NonZero<u16>>,
    /// How long surge may wait for room, where a workload does not say.
    pub surge_first_timeout: Option<Duration>,
    pub gang_scheduler: Option<GangScheduler>,
    /// Whether the cluster autoscaler may evict the pods of LeaderWorkerSets.
    pub safe_to_evict: bool,
    /// Whether to act on the evictions that the webhook notes on pods.
    pub drains: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GangScheduler {
    Volcano,
}
