//! Keeps the caches of one kind filled.

use std::{collections::HashMap, mem, pin::pin, sync::Arc};

use futures::{StreamExt, future::BoxFuture};
use kube::runtime::{
    utils::Backoff,
    watcher::{Config, DefaultBackoff, Event, watcher},
};
use tokio::{
    sync::{mpsc, oneshot, watch},
    task::{JoinError, JoinSet},
    time::sleep,
};
use tracing::warn;

use super::{Cache, Expectation, Index, Key, Record, Scope, identify};
use crate::{
    model::resource::Resource,
    runtime::cluster::{Cluster, PAGE_SIZE, WATCH_SECONDS},
};

/// The running watches. Each change wakes the workload that it belongs to.
pub struct Watches {
    cluster: Cluster,
    wake: mpsc::UnboundedSender<Key>,
    expectations: Expectations,
    first_lists: Vec<oneshot::Receiver<()>>,
    tasks: JoinSet<()>,
}

impl Watches {
    pub fn new(cluster: Cluster, wake: mpsc::UnboundedSender<Key>) -> Self {
        let (expectations, first_lists, tasks) = Default::default();
        Self { cluster, wake, expectations, first_lists, tasks }
    }

    /// Starts a watch. A kind has at most one for each resource.
    pub fn add<T: Record>(&mut self, resource: Resource, scope: Scope) -> Arc<Cache<T>> {
        let (cache, first_list) = self.start(resource, scope, Index::default());
        self.first_lists.push(first_list);
        cache
    }

    fn start<T: Record>(
        &mut self,
        resource: Resource,
        scope: Scope,
        index: Index<T>,
    ) -> (Arc<Cache<T>>, oneshot::Receiver<()>) {
        let index = watch::Sender::new(index);
        let cache = Arc::new(Cache { cluster: self.cluster.clone(), resource, scope, index });
        let (listed, first_list) = oneshot::channel();
        self.expectations.0.insert(resource, cache.clone());
        self.tasks.spawn(cache.clone().follow(self.wake.clone(), listed));
        (cache, first_list)
    }

    /// Starts a watch of a resource that may not be installed, so nothing waits for it. Until it
    /// has listed, views come from the API server.
    pub fn add_optional<T: Record>(&mut self, resource: Resource, scope: Scope) -> Arc<Cache<T>> {
        self.start(resource, scope, Index::unfilled()).0
    }

    /// Waits until every cache is filled.
    pub async fn filled(&mut self) -> Expectations {
        futures::future::join_all(self.first_lists.drain(..)).await;
        self.expectations.clone()
    }

    /// Watches retry for ever, so one that ends has crashed.
    pub async fn crashed(&mut self) -> Option<JoinError> {
        self.tasks.join_next().await?.err()
    }
}

/// Tells each cache of the writes to its resource.
#[derive(Clone, Default)]
pub struct Expectations(HashMap<Resource, Arc<dyn Expects>>);

impl Expectations {
    pub fn expect(&self, resource: Resource, key: &Key, expectation: Expectation) {
        if let Some(cache) = self.0.get(&resource) {
            cache.expect(key, expectation);
        }
    }

    /// For a create that found its name taken.
    pub async fn expect_if_own(&self, resource: Resource, key: &Key, name: &str) {
        if let Some(cache) = self.0.get(&resource) {
            cache.expect_if_own(key, name).await;
        }
    }

    /// Has the workload's next view of each resource come from the API server.
    pub fn distrust(&self, key: &Key) {
        self.0.values().for_each(|cache| cache.expect(key, Expectation::Unknown));
    }

    /// Drops what is kept for a workload that has gone.
    pub fn forget(&self, key: &Key) {
        self.0.values().for_each(|cache| cache.forget(key));
    }
}

trait Expects: Send + Sync {
    fn expect(&self, key: &Key, expectation: Expectation);
    fn expect_if_own<'a>(&'a self, key: &'a Key, name: &'a str) -> BoxFuture<'a, ()>;
    fn forget(&self, key: &Key);
}

impl<T: Record> Expects for Cache<T> {
    fn expect(&self, key: &Key, expectation: Expectation) {
        self.quietly(|index| index.expect(key, expectation));
    }

    fn expect_if_own<'a>(&'a self, key: &'a Key, name: &'a str) -> BoxFuture<'a, ()> {
        Box::pin(Cache::expect_if_own(self, key, name))
    }

    fn forget(&self, key: &Key) {
        self.quietly(|index| index.forget_expectations(key));
    }
}

impl<T: Record> Cache<T> {
    async fn follow(
        self: Arc<Self>,
        wake: mpsc::UnboundedSender<Key>,
        listed: oneshot::Sender<()>,
    ) {
        let label_selector = self.scope.label().map(String::from);
        let config = Config { label_selector, ..Config::default() };
        let config = config.page_size(PAGE_SIZE).timeout(WATCH_SECONDS);
        let mut events = pin!(watcher(self.cluster.watchable(self.resource), config));
        let mut backoff = DefaultBackoff::default();
        let mut listed = Some(listed);
        let mut listing = Index::default();
        while let Some(event) = events.next().await {
            // kube's `default_backoff` starts over as each list begins, so it would never grow.
            if matches!(event, Ok(Event::InitDone | Event::Apply(_) | Event::Delete(_))) {
                backoff.reset();
            }
            let mut touched = Vec::new();
            match event {
                Ok(Event::Init) => listing = Index::default(),
                Ok(Event::InitApply(object)) => {
                    let (id, version) = identify(&object.metadata);
                    listing.update(id, version, self.file(object));
                }
                Ok(Event::InitDone) => {
                    self.index
                        .send_modify(|index| touched = index.replace(mem::take(&mut listing)));
                    drop(listed.take());
                    self.cluster
                        .metrics
                        .watch_lists
                        .with_label_values(&[self.resource.api().plural])
                        .inc();
                }
                Ok(Event::Apply(object)) => {
                    let ((id, version), filed) = (identify(&object.metadata), self.file(object));
                    self.index.send_modify(|index| touched = index.update(id, version, filed));
                }
                Ok(Event::Delete(object)) => {
                    let (id, version) = identify(&object.metadata);
                    self.index.send_modify(|index| touched = index.update(id, version, None));
                }
                Err(error) => {
                    warn!(resource = self.resource.api().plural, %error, "a watch failed");
                    sleep(backoff.next().unwrap_or_default()).await;
                }
            }
            if touched.into_iter().any(|key| wake.send(key).is_err()) {
                return;
            }
        }
    }
}
