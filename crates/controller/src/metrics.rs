use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry};

#[derive(Clone)]
pub struct Metrics {
    /// By kind.
    pub reconcile_duration: HistogramVec,
    /// By kind.
    pub reconcile_errors: IntCounterVec,
    /// By verb and HTTP code, which is 0 where no answer came.
    pub api_requests: IntCounterVec,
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
        let requests = Opts::new(
            "tidegate_api_requests_total",
            "The controller's requests to the API server, watches aside.",
        );
        let metrics = Self {
            reconcile_duration: HistogramVec::new(duration, &["kind"])?,
            reconcile_errors: IntCounterVec::new(errors, &["kind"])?,
            api_requests: IntCounterVec::new(requests, &["verb", "code"])?,
        };
        registry.register(Box::new(metrics.reconcile_duration.clone()))?;
        registry.register(Box::new(metrics.reconcile_errors.clone()))?;
        registry.register(Box::new(metrics.api_requests.clone()))?;
        Ok(metrics)
    }
}
