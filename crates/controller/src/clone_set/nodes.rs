//! The labels of nodes, for the order of a scale-in. They seldom change and decide only an order,
//! so they are read on demand and remembered, not watched.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, TryStreamExt, stream};
use tidegate_api::StringMap;
use tokio::{sync::Mutex, time::Instant};

use super::pod::Pod;
use crate::{
    cache::View,
    cluster::{ApiError, Cluster},
};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
const REMEMBERED_FOR: Duration = Duration::from_secs(3600);
const CONCURRENT_READS: usize = 8;

/// By the node's name.
pub type NodeLabels = BTreeMap<String, Arc<StringMap>>;

#[derive(Default)]
pub struct Nodes(Mutex<BTreeMap<String, (Instant, Arc<StringMap>)>>);

impl Nodes {
    pub async fn labels(
        &self,
        cluster: &Cluster,
        pods: &View<Pod>,
    ) -> Result<NodeLabels, ApiError> {
        let spread = pods.iter().filter(|pod| pod.spread_by.iter().any(|key| key != HOSTNAME));
        let names = BTreeSet::from_iter(spread.filter_map(|pod| pod.state.node.clone()));
        if !names.is_empty() {
            self.0.lock().await.retain(|_, (read, _)| read.elapsed() < REMEMBERED_FOR);
        }
        let reads = stream::iter(names).map(|name| self.of(cluster, name));
        reads.buffer_unordered(CONCURRENT_READS).try_collect().await
    }

    async fn of(
        &self,
        cluster: &Cluster,
        name: String,
    ) -> Result<(String, Arc<StringMap>), ApiError> {
        if let Some((_, labels)) = self.0.lock().await.get(&name) {
            return Ok((name, labels.clone()));
        }
        let labels = Arc::new(cluster.node_labels(&name).await?);
        self.0.lock().await.insert(name.clone(), (Instant::now(), labels.clone()));
        Ok((name, labels))
    }
}
