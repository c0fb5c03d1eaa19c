//! Requests to the API server: bounded in number and in time, and counted.

use std::{sync::Arc, time::Duration};

use k8s_openapi::{
    api::{apps::v1 as apps, core::v1 as core, events::v1 as events},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Api, Client,
    api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions},
    core::{ApiResource, DynamicObject, GroupVersionKind, ObjectList, Request, Status},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tidegate_api::{Kind, StringMap, worker_set::WorkerSet};
use tokio::sync::Semaphore;

use crate::{json::encode_as_go, metrics::Metrics};

const CONCURRENT_REQUESTS: usize = 32;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Page size decides the peak of memory.
pub const PAGE_SIZE: u32 = 100;
const FIELD_MANAGER: &str = "tidegate";

/// Everything that the controller reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    Workload(Kind),
    Claim,
    Definition,
    Deployment,
    Event,
    Node,
    Pod,
    PodGroup,
    Revision,
    Service,
    StatefulSet,
    WorkerSet,
}

impl Resource {
    pub fn api(self) -> ApiResource {
        match self {
            Self::Workload(kind) => kind.resource(),
            Self::Claim => ApiResource::erase::<core::PersistentVolumeClaim>(&()),
            Self::Definition => ApiResource::erase::<CustomResourceDefinition>(&()),
            Self::Deployment => ApiResource::erase::<apps::Deployment>(&()),
            Self::Event => ApiResource::erase::<events::Event>(&()),
            Self::Node => ApiResource::erase::<core::Node>(&()),
            Self::Pod => ApiResource::erase::<core::Pod>(&()),
            Self::PodGroup => ApiResource::from_gvk(&GroupVersionKind::gvk(
                "scheduling.volcano.sh",
                "v1beta1",
                "PodGroup",
            )),
            Self::Revision => ApiResource::erase::<apps::ControllerRevision>(&()),
            Self::Service => ApiResource::erase::<core::Service>(&()),
            Self::StatefulSet => ApiResource::erase::<apps::StatefulSet>(&()),
            Self::WorkerSet => ApiResource::erase::<WorkerSet>(&()),
        }
    }

    fn request(self, namespace: Option<&str>) -> Request {
        Request::new(<DynamicObject as kube::Resource>::url_path(&self.api(), namespace))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    /// The API server said no, so nothing was written.
    #[error("{}", .0.message)]
    Refused(Box<Status>),
    /// A write may or may not have been made.
    #[error("no answer from the API server: {0}")]
    Unanswered(String),
}

impl ApiError {
    pub fn is(&self, test: fn(&Status) -> bool) -> bool {
        matches!(self, Self::Refused(status) if test(status))
    }

    /// Whether the object has changed or gone since it was read.
    pub fn is_stale(&self) -> bool {
        self.is(Status::is_conflict) || self.is(Status::is_not_found)
    }
}

#[derive(Clone)]
pub struct Cluster {
    client: Client,
    /// First come, first served, so that a large workload cannot starve a small one.
    permits: Arc<Semaphore>,
    pub metrics: Metrics,
}

impl Cluster {
    pub fn new(client: Client, metrics: Metrics) -> Self {
        Self { client, permits: Arc::new(Semaphore::new(CONCURRENT_REQUESTS)), metrics }
    }

    pub fn watchable(&self, resource: Resource) -> Api<DynamicObject> {
        Api::all_with(self.client.clone(), &resource.api())
    }

    /// Reads an object that is in no namespace.
    pub async fn get(&self, resource: Resource, name: &str) -> Result<Value, ApiError> {
        self.send("get", resource.request(None).get(name, &GetParams::default())).await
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
    ) -> Result<ObjectList<DynamicObject>, ApiError> {
        self.send("list", resource.request(Some(namespace)).list(params)).await
    }

    pub async fn create(
        &self,
        resource: Resource,
        namespace: &str,
        object: &Value,
    ) -> Result<Value, ApiError> {
        let request = resource.request(Some(namespace)).create(&post(), encode_as_go(object));
        self.send("create", request).await
    }

    pub async fn patch(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        patch: &Patch<Value>,
    ) -> Result<Value, ApiError> {
        self.send("patch", resource.request(Some(namespace)).patch(name, &patching(), patch)).await
    }

    pub async fn patch_part(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        subresource: &str,
        patch: &Patch<Value>,
    ) -> Result<Value, ApiError> {
        let request = resource.request(Some(namespace));
        self.send("patch", request.patch_subresource(subresource, name, &patching(), patch)).await
    }

    pub async fn replace_status(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        object: &Value,
    ) -> Result<Value, ApiError> {
        let request = resource.request(Some(namespace));
        self.send(
            "update",
            request.replace_subresource("status", name, &post(), encode_as_go(object)),
        )
        .await
    }

    pub async fn delete(
        &self,
        resource: Resource,
        namespace: &str,
        name: &str,
        uid: &str,
    ) -> Result<Value, ApiError> {
        let this_one = Preconditions { uid: Some(uid.into()), resource_version: None };
        let params = DeleteParams::background().preconditions(this_one);
        self.send("delete", resource.request(Some(namespace)).delete(name, &params)).await
    }

    async fn send<T: DeserializeOwned>(
        &self,
        verb: &str,
        request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<T, ApiError> {
        let request = request.map_err(|error| {
            ApiError::Refused(Status::failure(&error.to_string(), "BadRequest").boxed())
        })?;
        let _permit = self.permits.acquire().await;
        let answer = tokio::time::timeout(REQUEST_TIMEOUT, self.client.request(request)).await;
        let (code, outcome) = match answer {
            Ok(Ok(body)) => (if verb == "create" { 201 } else { 200 }, Ok(body)),
            Ok(Err(kube::Error::Api(status))) => match status.code {
                429 | 500.. => (status.code, Err(ApiError::Unanswered(status.message))),
                code => (code, Err(ApiError::Refused(status))),
            },
            Ok(Err(error)) => (0, Err(ApiError::Unanswered(error.to_string()))),
            Err(elapsed) => (0, Err(ApiError::Unanswered(elapsed.to_string()))),
        };
        self.metrics.api_requests.with_label_values(&[verb, &code.to_string()]).inc();
        outcome
    }
}

fn patching() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..Default::default() }
}

fn post() -> PostParams {
    PostParams { dry_run: false, field_manager: Some(FIELD_MANAGER.into()) }
}
