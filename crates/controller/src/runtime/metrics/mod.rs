//! The controller's own metrics, and those of each workload.

mod families;
mod workloads;

use prometheus::{
    HistogramOpts, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
};

pub use workloads::{Series, Workloads};

#[derive(Clone)]
pub struct Metrics {
    /// By kind.
    pub reconcile_duration: HistogramVec,
    /// By kind.
    pub reconcile_errors: IntCounterVec,
    /// By kind.
    pub queue_depth: IntGaugeVec,
    pub workloads: Workloads,
    /// By verb and HTTP code, which is 0 where no answer came.
    pub api_requests: IntCounterVec,
    /// By resource.
    pub watch_lists: IntCounterVec,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let duration = HistogramOpts::new(
            "tidegate_reconcile_duration_seconds",
            "How long one pass over a workload took.",
        );
        let errors = Opts::new(
            "tidegate_reconcile_errors_total",
            "Passes that could not read the cluster or store a status.",
        );
        let depth = Opts::new(
            "tidegate_reconcile_queue_depth",
            "Workloads whose pass is due and has not finished.",
        );
        let requests = Opts::new(
            "tidegate_api_requests_total",
            "The controller's requests to the API server, watches aside.",
        );
        let lists = Opts::new(
            "tidegate_watch_lists_total",
            "Full lists that a watch made, at its start or after a gap.",
        );
        let metrics = Self {
            watch_lists: IntCounterVec::new(lists, &["resource"])?,
            reconcile_duration: HistogramVec::new(duration, &["kind"])?,
            reconcile_errors: IntCounterVec::new(errors, &["kind"])?,
            queue_depth: IntGaugeVec::new(depth, &["kind"])?,
            workloads: Workloads::new()?,
            api_requests: IntCounterVec::new(requests, &["verb", "code"])?,
        };
        registry.register(Box::new(metrics.reconcile_duration.clone()))?;
        registry.register(Box::new(metrics.reconcile_errors.clone()))?;
        registry.register(Box::new(metrics.api_requests.clone()))?;
        registry.register(Box::new(metrics.queue_depth.clone()))?;
        registry.register(Box::new(metrics.workloads.clone()))?;
        registry.register(Box::new(metrics.watch_lists.clone()))?;
        Ok(metrics)
    }
}

/// Holds a gauge one higher until it is dropped, as it is when a task is aborted.
pub struct Raised(IntGauge);

impl Raised {
    pub fn new(gauge: IntGauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for Raised {
    fn drop(&mut self) {
        self.0.dec();
    }
}
