//! Whether a workload that tidegate has never run is free to be run.

use std::time::Duration;

use jiff::Timestamp;
use kube::api::ListParams;
use tidegate_api::{
    kinds::{self, KindInfo},
    takeover::{Custody, Obstacle, Traces},
};
use tokio::{sync::Mutex, time::Instant};

use crate::{
    model::{
        api_error::ApiError, options::Options, pass::Reconciler, resource::Resource, stored::Stored,
    },
    runtime::cluster::Cluster,
};

/// Upstream's traces are not watched, as few workloads ever ask.
pub const LOOK_INTERVAL: Duration = Duration::from_secs(3);

/// One kind's upstream operator.
#[derive(Default)]
pub struct Upstream {
    /// What was last seen of it, and when.
    seen: Mutex<Option<(Instant, Option<Obstacle>)>>,
}

impl Upstream {
    pub async fn obstacle<R: Reconciler>(
        &self,
        cluster: &Cluster,
        options: &Options,
        workload: &Stored<R>,
    ) -> Result<Option<Obstacle>, ApiError> {
        let kind = workload.workload.kind;
        let Some(lease) = kind.upstream_lease.filter(|_| workload.custody != Custody::Tidegate)
        else {
            return Ok(None);
        };
        let mut seen = self.seen.lock().await;
        let obstacle = match seen.as_ref().filter(|(at, _)| at.elapsed() < LOOK_INTERVAL) {
            Some((_, obstacle)) => obstacle.clone(),
            None => {
                let obstacle = look(cluster, options, kind, lease).await?;
                seen.insert((Instant::now(), obstacle)).1.clone()
            }
        };
        // An operator that is running will make pods for a new workload too.
        Ok(obstacle.filter(|obstacle| {
            workload.custody == Custody::Upstream || matches!(obstacle, Obstacle::Running(_))
        }))
    }
}

async fn look(
    cluster: &Cluster,
    options: &Options,
    kind: &'static KindInfo,
    lease: &str,
) -> Result<Option<Obstacle>, ApiError> {
    let its_lease = ListParams::default().fields(&format!("metadata.name={lease}"));
    let mut leases = cluster.list_everywhere(Resource::Lease, &its_lease).await?;
    leases.retain(|lease| options.upstream_namespaces.contains(lease));
    let mut traces = Traces { leases, ..Traces::default() };
    let is_asked = options.takeover.contains(&kind);
    if is_asked {
        traces.definition = cluster.get(Resource::Definition, &kind.definition_name()).await?;
    }
    let parents = &kinds::DISAGGREGATED_SET;
    let takes_parents = options.kinds.contains(&parents) && options.takeover.contains(&parents);
    if is_asked && kind == &kinds::LEADER_WORKER_SET && !takes_parents {
        let any = ListParams::default().limit(1);
        traces.disaggregated_sets =
            cluster.list_everywhere(Resource::Workload(parents), &any).await?;
    }
    let first = traces.obstacles_to(kind, Timestamp::now()).into_iter().next();
    Ok(first.or((!is_asked).then_some(Obstacle::NotAsked(kind))))
}
