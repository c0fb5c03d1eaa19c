//! Starts a controller for each kind, in each namespace that is watched.

use std::{collections::BTreeSet, num::NonZero};

use futures::future::BoxFuture;
use tidegate_api::kinds::KindInfo;
use tokio::task::{JoinError, JoinSet};

use crate::{
    kinds::{PerKind, for_kind},
    model::{options::Options, pass::Reconciler},
    runtime::{cluster::Cluster, dispatch::dispatch, metrics::Metrics},
};

const DEFAULT_CONCURRENCY: NonZero<u16> = NonZero::new(32).unwrap();

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot register the controller's metrics: {0}")]
    Metrics(#[from] prometheus::Error),
    #[error("a part of the controller stopped: {0}")]
    Stopped(#[from] JoinError),
}

struct Dispatcher(
    fn(Cluster, &'static KindInfo, Options) -> BoxFuture<'static, Result<(), JoinError>>,
);

impl PerKind for Dispatcher {
    fn of<R: Reconciler>() -> Self {
        Self(|cluster, kind, options| Box::pin(dispatch::<R>(cluster, kind, options)))
    }
}

/// Reconciles the workloads until this future is dropped.
pub async fn serve(
    client: kube::Client,
    options: Options,
    registry: &prometheus::Registry,
) -> Result<(), Error> {
    let concurrency = options.concurrency.unwrap_or(DEFAULT_CONCURRENCY);
    let cluster = Cluster::new(client, concurrency, Metrics::register(registry)?);
    let scopes = match options.namespaces.as_slice() {
        [] => vec![cluster],
        chosen => BTreeSet::from_iter(chosen).iter().map(|name| cluster.watching(name)).collect(),
    };
    let mut controllers = JoinSet::new();
    // A kind that is named twice must not get two controllers.
    for &kind in BTreeSet::from_iter(&options.kinds) {
        let Some(Dispatcher(start)) = for_kind(kind) else { continue };
        for cluster in &scopes {
            controllers.spawn(start(cluster.clone(), kind, options.clone()));
        }
    }
    match controllers.join_next().await {
        Some(stopped) => Ok(stopped??),
        None => std::future::pending().await,
    }
}
