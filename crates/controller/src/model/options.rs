use std::{num::NonZero, path::PathBuf, time::Duration};

use http::{HeaderName, Uri};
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
    /// Whether RolloutPolicies guard releases.
    pub rollout_policies: bool,
    pub prometheus: Option<Prometheus>,
}

/// Where the checks of a RolloutPolicy are asked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prometheus {
    /// Without `/api/v1/query`.
    pub url: Uri,
    pub ca_file: Option<PathBuf>,
    /// Each file in it is a header.
    pub headers_folder: Option<PathBuf>,
    /// The labels of a series that hold its namespace and its pod.
    pub namespace_label: String,
    pub pod_label: String,
    /// A header, and a parameter, that are to carry the workload's namespace.
    pub namespace_header: Option<HeaderName>,
    pub namespace_parameter: Option<String>,
}

impl Prometheus {
    pub fn at(url: Uri) -> Self {
        let (ca_file, headers_folder, namespace_header, namespace_parameter) = Default::default();
        let (namespace_label, pod_label) = ("namespace".into(), "pod".into());
        Self {
            url,
            ca_file,
            headers_folder,
            namespace_label,
            pod_label,
            namespace_header,
            namespace_parameter,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GangScheduler {
    Volcano,
}
