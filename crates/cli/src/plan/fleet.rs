//! The previews of all workloads, the removals, and the line that sums them up.

use std::fmt;

use serde::Serialize;
use tidegate_api::{Amount, resources::Resources};

use super::{
    course::as_quantities,
    report::{Report, placed},
};
use crate::{
    cluster::Connection,
    manifest::Manifest,
    output::{BAD, STRONG, paint, plural},
    workload::{self, Target},
};

#[derive(Serialize)]
pub struct Fleet {
    items: Vec<Report>,
    removals: Vec<Removal>,
    summary: Summary,
}

/// A workload that only `--from` has.
#[derive(Serialize)]
pub struct Removal {
    workload: Target,
    namespace: Option<String>,
    replicas: Option<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    new: usize,
    changed: usize,
    unchanged: usize,
    removed: usize,
    /// If all workloads are at their peak at once.
    #[serde(serialize_with = "as_quantities")]
    peak_requests: Resources,
    peak_gpus: u64,
}

impl Removal {
    pub fn of(manifest: &Manifest, connection: &Connection) -> Self {
        let read = workload::read(manifest.kind, &manifest.object());
        Self {
            workload: manifest.target(),
            namespace: manifest.namespace().or(connection.namespace.as_deref()).map(String::from),
            replicas: read.map(|workload| workload.limits().replicas),
        }
    }
}

impl Fleet {
    pub fn new(items: Vec<Report>, removals: Vec<Removal>) -> Self {
        let count = |test: fn(&&Report) -> bool| items.iter().filter(test).count();
        let peak_requests: Resources = items.iter().map(Report::peak_requests).sum();
        let summary = Summary {
            new: count(|item| !item.exists),
            changed: count(|item| item.is_changed()),
            unchanged: count(|item| item.exists && !item.is_changed()),
            removed: removals.len(),
            peak_gpus: gpus(&peak_requests),
            peak_requests,
        };
        Self { items, removals, summary }
    }

    /// Why it does not pass the gate.
    pub fn failures(&self, fail_below: Option<Amount>, fail_on_removal: bool) -> Vec<String> {
        let too_low = self.items.iter().filter_map(|report| report.falls_below(fail_below?));
        let removed = self.removals.iter().filter(|_| fail_on_removal).map(|removal| {
            let name = placed(&removal.workload, &removal.namespace);
            format!("{name} would be removed, and --fail-on-removal is set")
        });
        too_low.chain(removed).collect()
    }
}

pub fn gpus(requests: &Resources) -> u64 {
    let gpus = requests.0.iter().filter(|(name, _)| is_a_gpu(name));
    gpus.filter_map(|(_, amount)| amount.to_string().parse().ok()).fold(0, u64::saturating_add)
}

/// Whole devices, such as `nvidia.com/gpu` and `gpu.intel.com/i915`.
fn is_a_gpu(resource: &str) -> bool {
    resource.ends_with("/gpu") || matches!(resource, "gpu.intel.com/i915" | "gpu.intel.com/xe")
}

impl fmt::Display for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items.iter().try_for_each(|item| item.fmt(f))?;
        for Removal { workload, namespace, replicas } in &self.removals {
            let size = replicas.map(|count| format!(", with {}", plural(count, "replica")));
            let name = paint(STRONG, placed(workload, namespace));
            writeln!(f, "{name}: {}{}\n", paint(BAD, "removed"), size.unwrap_or_default())?;
        }
        let Summary { new, changed, unchanged, removed, peak_gpus, .. } = self.summary;
        writeln!(
            f,
            "{} {new} new, {changed} changed, {unchanged} unchanged, {removed} removed. Peak: {}.",
            paint(STRONG, "Plan:"),
            plural(peak_gpus, "GPU")
        )
    }
}
