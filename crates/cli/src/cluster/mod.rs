//! The cluster that kubectl would talk to.

mod connection;

use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Client,
    api::{ApiResource, DeleteParams, DynamicObject, ListParams, Patch, Preconditions, TypeMeta},
};
use serde_json::{Value, json};
use tidegate_api::{json::text, kinds::KindInfo, template::items};
use tidegate_controller::preview::{self, Replica};

pub use self::connection::Connection;
use crate::workload::{Target, is_name};

const PAGE_SIZE: u32 = 500;

#[derive(Clone)]
pub struct Cluster {
    client: Client,
    /// `None` is all of them.
    namespace: Option<String>,
}

impl Cluster {
    pub async fn connect(connection: &Connection) -> Result<Self> {
        let config = connection.config().await?;
        let namespace = connection.namespace.clone().unwrap_or(config.default_namespace.clone());
        Self { client: config.try_into()?, namespace: None }.within(&namespace)
    }

    pub fn within(&self, namespace: &str) -> Result<Self> {
        ensure!(is_name(namespace), "{namespace:?} is not the name of a namespace");
        Ok(Self { client: self.client.clone(), namespace: Some(namespace.into()) })
    }

    /// The namespace that this stored object is in.
    pub fn around(&self, object: &Value) -> Result<Self> {
        self.within(text(&object["metadata"]["namespace"]))
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub fn everywhere(&self) -> Self {
        Self { client: self.client.clone(), namespace: None }
    }

    pub fn api(&self, resource: &ApiResource) -> Api<DynamicObject> {
        match &self.namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, resource),
            None => Api::all_with(self.client.clone(), resource),
        }
    }

    pub async fn find(&self, resource: &ApiResource, name: &str) -> Result<Option<Value>> {
        match self.api(resource).get(name).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            found => Ok(Some(json!(found.map_err(explain)?))),
        }
    }

    pub async fn get(&self, target: &Target) -> Result<Value> {
        let namespace = self.namespace.as_deref().unwrap_or_default();
        let found = self.find(&target.kind.resource(), &target.name).await?;
        found.with_context(|| format!("{target} was not found in the namespace {namespace}"))
    }

    pub async fn replicas(&self, kind: &KindInfo, workload: &Value) -> Result<Vec<Replica>> {
        // The operator runs no pod for a selector that it cannot read.
        let Ok(selector) = preview::pod_selector(kind, workload) else { return Ok(Vec::new()) };
        let query = ListParams::default().labels(&selector);
        Ok(preview::replicas(kind, workload, &self.list(&builtin::<Pod>(), query).await?))
    }

    /// A merge patch of a stored object, which fails if another has taken its name.
    pub async fn patch(
        &self,
        resource: &ApiResource,
        object: &Value,
        mut patch: Value,
    ) -> Result<()> {
        patch["metadata"]["uid"] = object["metadata"]["uid"].clone();
        let (api, name) = self.locate(resource, object)?;
        api.patch(name, &Default::default(), &Patch::Merge(patch)).await.map(drop).map_err(explain)
    }

    /// Deletes a stored object, unless it is gone.
    pub async fn delete(&self, resource: &ApiResource, object: &Value) -> Result<()> {
        let uid = Some(text(&object["metadata"]["uid"]).into());
        let only_this =
            DeleteParams::default().preconditions(Preconditions { uid, resource_version: None });
        let (api, name) = self.locate(resource, object)?;
        match api.delete(name, &only_this).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
            outcome => outcome.map(drop).map_err(explain),
        }
    }

    fn locate<'a>(
        &self,
        resource: &ApiResource,
        object: &'a Value,
    ) -> Result<(Api<DynamicObject>, &'a str)> {
        let is_namespaced = object["metadata"]["namespace"].is_string();
        let scope = if is_namespaced { self.around(object)? } else { self.everywhere() };
        Ok((scope.api(resource), text(&object["metadata"]["name"])))
    }

    /// A resource that is not installed has no objects.
    pub async fn list(&self, resource: &ApiResource, query: ListParams) -> Result<Vec<Value>> {
        let (api, mut query, mut all) = (self.api(resource), query.limit(PAGE_SIZE), Vec::new());
        loop {
            let page = match api.list(&query).await {
                Err(kube::Error::Api(status)) if status.code == 404 => return Ok(all),
                page => page.map_err(explain)?,
            };
            // The items of a built-in kind's list do not say what they are.
            let types = Some(TypeMeta {
                api_version: resource.api_version.clone(),
                kind: resource.kind.clone(),
            });
            all.extend(
                page.items
                    .into_iter()
                    .map(|item| json!(DynamicObject { types: types.clone(), ..item })),
            );
            query.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if query.continue_token.is_none() {
                return Ok(all);
            }
        }
    }
}

pub fn builtin<K: kube::Resource<DynamicType = ()>>() -> ApiResource {
    ApiResource::erase::<K>(&())
}

/// The user lacks a right, in the API server's words.
#[derive(Debug)]
pub struct Forbidden(String);

impl fmt::Display for Forbidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `None` for a user who may not ask.
pub fn unless_forbidden<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.is::<Forbidden>() => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// The API server's own words, or else the last cause.
pub fn explain(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(ref status) if is_forbidden(&error) => {
            anyhow!(Forbidden(status.message.clone()))
        }
        kube::Error::Api(status) => anyhow!(status.message),
        other => anyhow!("cannot reach the cluster: {}", anyhow::Error::from(other).root_cause()),
    }
}

/// Whether the user lacks the right. Admission may answer with the same code.
pub fn is_forbidden(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(s) if s.is_forbidden() && s.message.contains("forbidden: User"))
}

/// Such as "llm-0 in ai".
pub fn placed(object: &Value) -> String {
    let place =
        object["metadata"]["namespace"].as_str().map(|namespace| format!(" in {namespace}"));
    format!("{}{}", text(&object["metadata"]["name"]), place.unwrap_or_default())
}

pub fn is_owned_by(object: &Value, owner: &Value) -> bool {
    let mut owners = items(&object["metadata"]["ownerReferences"]).iter();
    owners.any(|reference| reference["uid"] == owner["metadata"]["uid"])
}
