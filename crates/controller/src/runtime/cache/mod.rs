//! Watched objects, as small records indexed by workload.
//!
//! A workload never gets a view that lacks one of its own writes. The cache waits for the watch
//! to show them and, if the watch stays silent, reads from the API server.

mod index;
#[cfg(test)]
mod tests;
mod watches;

use std::{sync::Arc, time::Duration};

use kube::{api::ListParams, core::ObjectMeta};
use tokio::sync::watch;

pub use index::Expectation;
use index::{ByName, Index, Trust};
pub use watches::{Expectations, Watches};

use crate::{
    model::{
        api_error::ApiError,
        object::{Cached, Key, Record, Version, View},
        resource::Resource,
        scope::Scope,
    },
    runtime::cluster::{Cluster, Listed, PAGE_SIZE},
};

const WATCH_PATIENCE: Duration = Duration::from_secs(2);

pub struct Cache<T> {
    cluster: Cluster,
    resource: Resource,
    scope: Scope,
    index: watch::Sender<Index<T>>,
}

impl<T: Record> Cache<T> {
    /// The workload's objects, with every write that it has made.
    pub async fn view(&self, key: &Key) -> Result<View<T>, ApiError> {
        let mut index = self.index.subscribe();
        let caught_up = async {
            let index = index.wait_for(|index| index.trust(key) != Trust::Behind).await.ok()?;
            (index.trust(key) == Trust::Current).then(|| index.objects(key).cloned().collect())
        };
        match tokio::time::timeout(WATCH_PATIENCE, caught_up).await {
            Ok(Some(view)) => {
                self.quietly(|index| index.forget_expectations(key));
                Ok(view)
            }
            Ok(None) | Err(_) => self.read_through(key).await,
        }
    }

    /// The workload's objects, from the API server.
    pub async fn read_through(&self, key: &Key) -> Result<View<T>, ApiError> {
        let (version, actual) = self.list(key, self.scope.query(key)).await?;
        self.quietly(|index| index.expect_list(key, version, &actual));
        Ok(actual.into_values().collect())
    }

    /// Has the next view wait for the object of this name, if it is the workload's. It may come of
    /// a create whose answer was lost. This is a list of one name, as the role allows no get.
    async fn expect_if_own(&self, key: &Key, name: &str) {
        let query = self.scope.query(key).fields(&format!("metadata.name={name}"));
        let expectation = match self.list(key, query).await {
            Ok((_, own)) => own.get(name).map(|object| Expectation::Version(object.meta.version)),
            Err(_) => Some(Expectation::Unknown),
        };
        if let Some(expectation) = expectation {
            self.quietly(|index| index.expect(key, expectation));
        }
    }

    /// The list's version, and the workload's objects in it.
    async fn list(&self, key: &Key, query: ListParams) -> Result<(Version, ByName<T>), ApiError> {
        let mut query = query.limit(PAGE_SIZE);
        let mut actual = ByName::new();
        loop {
            let page = self.cluster.list(self.resource, &key.namespace, &query).await?;
            let own = page.items.into_iter().filter_map(|object| self.file(object));
            for (_, object) in own.filter(|(home, _)| home == key) {
                actual.insert(object.meta.name.clone(), object);
            }
            query.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if query.continue_token.is_none() {
                return Ok((Version::read(page.metadata.resource_version.as_deref()), actual));
            }
        }
    }

    /// What the watch last showed, which may lack recent writes.
    pub fn peek(&self, key: &Key) -> View<T> {
        self.index.borrow().objects(&self.scope.home(key)).cloned().collect()
    }

    /// A record that is unchanged is shared, so that listing anew does not double the memory.
    fn file(&self, object: Listed) -> Option<(Key, Arc<Cached<T>>)> {
        let (id, version) = identify(&object.metadata);
        let held = self.index.borrow().holds(&id, version);
        held.or_else(|| {
            let (key, unread) = (self.scope.key(&object.metadata)?, T::unread(&object.metadata));
            Some((key, Arc::new(Cached::read(&object.parse_without(unread))?)))
        })
    }

    /// Changes the index without waking those who wait for the watch.
    fn quietly(&self, change: impl FnOnce(&mut Index<T>)) {
        self.index.send_if_modified(|index| {
            change(index);
            false
        });
    }
}

fn identify(metadata: &ObjectMeta) -> (Key, Version) {
    let id = Key {
        namespace: metadata.namespace.clone().unwrap_or_default(),
        name: metadata.name.clone().unwrap_or_default(),
    };
    (id, Version::read(metadata.resource_version.as_deref()))
}
