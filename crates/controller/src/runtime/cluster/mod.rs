//! Requests to the API server: bounded in number and in time, and counted.

mod encode;
#[cfg(test)]
pub mod fake;
mod listed;
mod permits;
mod watch_client;

use std::{num::NonZero, sync::Arc, time::Duration};

use http::{
    HeaderMap, HeaderValue, StatusCode,
    header::{ACCEPT, RETRY_AFTER},
};
use kube::{
    Api, Client,
    api::{
        DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions,
        PropagationPolicy,
    },
    client::Body,
    core::{ObjectList, Status},
};
use parking_lot::Mutex;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json};
use tidegate_api::StringMap;
use tokio::time::{Instant, sleep_until, timeout};

use self::encode::encode_as_go;
pub use self::{listed::Listed, permits::Permits, watch_client::WATCH_SECONDS};
use crate::{
    model::{api_error::ApiError, object::Version, resource::Resource, step::NewObject},
    runtime::metrics::Metrics,
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Page size decides the peak of memory.
pub const PAGE_SIZE: u32 = 100;
const FIELD_MANAGER: &str = "tidegate";
/// Asked for as the answer to a write, which spares the API server encoding the whole object.
const ONLY_METADATA: HeaderValue = HeaderValue::from_static(
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
);

/// All that is read of the answer to a write.
#[derive(Deserialize)]
pub struct Written {
    metadata: WrittenMetadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WrittenMetadata {
    resource_version: Option<String>,
}

impl Written {
    pub fn version(&self) -> Version {
        Version::read(self.metadata.resource_version.as_deref())
    }
}

/// Its clones share one limit.
#[derive(Clone)]
pub struct Cluster {
    client: Client,
    /// The one to watch, or else all.
    namespace: Option<String>,
    pub concurrency: NonZero<u16>,
    permits: Arc<Permits>,
    paused_until: Arc<Mutex<Instant>>,
    pub metrics: Metrics,
}

impl Cluster {
    pub fn new(client: Client, concurrency: NonZero<u16>, metrics: Metrics) -> Self {
        let permits = Arc::new(Permits::new(concurrency));
        let paused_until = Arc::new(Mutex::new(Instant::now()));
        Self { client, namespace: None, concurrency, permits, paused_until, metrics }
    }

    pub fn watching(&self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self.clone() }
    }

    /// How many requests one workload may have under way. It queues no more than that, so another's
    /// request is next in line, and it leaves a permit for the rest of its namespace.
    pub fn most_per_workload(&self) -> usize {
        self.permits.shared_count()
    }

    /// For a watcher. Its requests need no permit.
    pub fn watchable(&self, resource: Resource) -> Api<Listed> {
        let client = watch_client::wrap(self.client.clone());
        match &self.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource.api()),
            None => Api::all_with(client, &resource.api()),
        }
    }

    /// Lists in every namespace. A resource that is not installed has no objects.
    pub async fn list_everywhere(
        &self,
        resource: Resource,
        params: &ListParams,
    ) -> Result<Vec<Value>, ApiError> {
        let request = resource.request(None).list(params);
        match self.send::<ObjectList<Listed>>("list", None, request).await {
            Ok(list) => Ok(list.into_iter().map(|object| json!(object.parse())).collect()),
            Err(error) if error.is(Status::is_not_found) => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    /// Reads an object that is in no namespace.
    pub async fn get(&self, resource: Resource, name: &str) -> Result<Value, ApiError> {
        self.send("get", None, resource.request(None).get(name, &GetParams::default())).await
    }

    /// A node that is gone has none.
    pub async fn node_labels(&self, name: &str) -> Result<StringMap, ApiError> {
        match self.get(Resource::Node, name).await {
            Ok(node) => Ok(StringMap::deserialize(&node["metadata"]["labels"]).unwrap_or_default()),
            Err(error) if error.is(Status::is_not_found) => Ok(StringMap::new()),
            Err(error) => Err(error),
        }
    }

    pub async fn list(
        &self,
        resource: Resource,
        namespace: &str,
        params: &ListParams,
    ) -> Result<ObjectList<Listed>, ApiError> {
        self.send("list", Some(namespace), resource.request(Some(namespace)).list(params)).await
    }

    pub async fn create(
        &self,
        resource: Resource,
        namespace: &str,
        object: &NewObject,
    ) -> Result<Written, ApiError> {
        let request =
            resource.request(Some(namespace)).create(&post(), encode_as_go(object.text()));
        self.send("create", Some(namespace), request).await
    }

    pub async fn patch(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        patch: &Patch<Value>,
    ) -> Result<Written, ApiError> {
        self.send(
            "patch",
            Some(namespace),
            resource.request(Some(namespace)).patch(name, &patching(), patch),
        )
        .await
    }

    pub async fn patch_part(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        subresource: &str,
        patch: &Patch<Value>,
    ) -> Result<Written, ApiError> {
        let request = resource.request(Some(namespace));
        self.send(
            "patch",
            Some(namespace),
            request.patch_subresource(subresource, name, &patching(), patch),
        )
        .await
    }

    pub async fn replace_status(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        object: &Value,
    ) -> Result<Written, ApiError> {
        let request = resource.request(Some(namespace));
        self.send(
            "update",
            Some(namespace),
            request.replace_subresource("status", name, &post(), encode_as_go(&object.to_string())),
        )
        .await
    }

    pub async fn delete(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        uid: &str,
        propagation: PropagationPolicy,
    ) -> Result<IgnoredAny, ApiError> {
        let this_one = Preconditions { uid: Some(uid.into()), resource_version: None };
        let params = DeleteParams {
            propagation_policy: Some(propagation),
            ..DeleteParams::default().preconditions(this_one)
        };
        self.send(
            "delete",
            Some(namespace),
            resource.request(Some(namespace)).delete(name, &params),
        )
        .await
    }

    async fn send<T: DeserializeOwned>(
        &self,
        verb: &str,
        namespace: Option<&str>,
        request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<T, ApiError> {
        let mut request = request.map_err(|error| {
            ApiError::Refused(Status::failure(&error.to_string(), "BadRequest").boxed())
        })?;
        if !request.method().is_safe() {
            request.headers_mut().insert(ACCEPT, ONLY_METADATA);
        }
        let _permit = self.permits.acquire(namespace.unwrap_or_default()).await;
        let paused_until = *self.paused_until.lock();
        if paused_until > Instant::now() {
            sleep_until(paused_until).await;
        }
        let exchange = async {
            let (head, body) = self.client.send(request.map(Body::from)).await?.into_parts();
            Ok::<_, kube::Error>((head, body.collect_bytes().await?))
        };
        let answer = timeout(REQUEST_TIMEOUT, exchange).await.map_err(unanswered);
        let answer = answer.and_then(|answer| answer.map_err(unanswered));
        let code = answer.as_ref().map_or("0", |(head, _)| head.status.as_str());
        self.metrics.api_requests.with_label_values(&[verb, code]).inc();

        let (head, body) = answer?;
        match head.status {
            code if code.is_success() => serde_json::from_slice(&body).map_err(unanswered),
            StatusCode::TOO_MANY_REQUESTS => {
                let mut paused_until = self.paused_until.lock();
                *paused_until = paused_until.max(Instant::now() + retry_after(&head.headers));
                Err(ApiError::Throttled)
            }
            code if code.is_server_error() => Err(unanswered(failure(code, &body).message)),
            code => Err(ApiError::Refused(failure(code, &body).boxed())),
        }
    }
}

fn unanswered(cause: impl ToString) -> ApiError {
    ApiError::Unanswered(cause.to_string())
}

/// A path that is not served, or a proxy, answers in plain text.
fn failure(code: StatusCode, body: &[u8]) -> Status {
    serde_json::from_slice(body).unwrap_or_else(|_| {
        Status::failure(String::from_utf8_lossy(body).trim(), "").with_code(code.as_u16())
    })
}

fn retry_after(headers: &HeaderMap) -> Duration {
    let seconds = headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    Duration::from_secs(seconds.unwrap_or(1)).min(LONGEST_PAUSE)
}

fn patching() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..Default::default() }
}

fn post() -> PostParams {
    PostParams { dry_run: false, field_manager: Some(FIELD_MANAGER.into()) }
}

#[cfg(test)]
mod tests {
    use super::{
        fake::{Answer, Server},
        *,
    };

    #[tokio::test(start_paused = true)]
    async fn after_a_429_every_request_waits_as_long_as_was_asked() {
        let (server, cluster) = Server::start(|_| Answer::RetryAfter(7));
        let first = cluster.get(Resource::Node, "a").await;
        assert!(matches!(first, Err(ApiError::Throttled)), "{first:?}");
        _ = cluster.watching("other").get(Resource::Node, "b").await;
        let calls = server.calls("GET", "nodes");
        assert_eq!((calls[1].at - calls[0].at).as_secs(), 7);
    }

    #[tokio::test]
    async fn one_deeply_nested_object_does_not_fail_a_list_of_all_namespaces() {
        let deep = (0..200).fold(json!({}), |inner, _| json!({ "f:a": inner }));
        let items = [
            json!({ "metadata": { "name": "a", "managedFields": [{ "fieldsV1": deep }] }, "spec": deep }),
            json!({ "metadata": { "name": "b" }, "spec": { "holderIdentity": "x" } }),
        ];
        let (_, cluster) = Server::start(move |_| Answer::list(1, &items));
        let read = cluster.list_everywhere(Resource::Lease, &ListParams::default()).await.unwrap();
        assert_eq!(read[0]["metadata"]["name"], "a");
        assert_eq!(read[1]["spec"]["holderIdentity"], "x");
    }
}
