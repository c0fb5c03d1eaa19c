//! The cluster that kubectl would talk to.

mod connection;
mod object;

use std::{collections::BTreeSet, fmt};

use anyhow::{Context, Result, anyhow, ensure};
use k8s_openapi::api::{
    apps::v1::ControllerRevision, authorization::v1::SelfSubjectAccessReview, core::v1::Pod,
};
use kube::{
    Api, Client,
    api::{
        ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams, PostParams,
        Preconditions, TypeMeta,
    },
    core::Status,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tidegate_api::{json::text, kinds::KindInfo, united_deployment::keys::REVISION};
use tidegate_controller::preview::{self, Replica};

pub use self::{connection::Connection, object::*};
use crate::workload::{Target, is_name};

const PAGE_SIZE: u32 = 500;
pub const MANAGER: &str = "kubectl-tidegate";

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

    pub async fn replicas(
        &self,
        kind: &'static KindInfo,
        workload: &Value,
    ) -> Result<Vec<Replica>> {
        // The operator runs no pod for a selector that it cannot read.
        let Ok(selector) = preview::pod_selector(kind, workload) else { return Ok(Vec::new()) };
        let query = ListParams::default().labels(&selector);
        let mut pods = self.list(&builtin::<Pod>(), query).await?;
        if let Some(other) = kind.in_other_group().filter(|_| kind.pod_revision_label == REVISION) {
            // The pods of a UnitedDeployment say only its name, which one of the other group may share.
            let names = BTreeSet::from_iter(pods.iter().filter_map(united_deployments_revision));
            let mut foreign = Vec::new();
            for name in names {
                if self.kind_that_owns_revision(name).await? == Some(other) {
                    foreign.push(name.to_owned());
                }
            }
            pods.retain(|pod| {
                foreign.iter().all(|name| united_deployments_revision(pod) != Some(name))
            });
        }
        Ok(preview::replicas(kind, workload, &pods))
    }

    /// `None` if that cannot be told.
    pub async fn kind_that_owns_revision(&self, name: &str) -> Result<Option<&'static KindInfo>> {
        let revision = unless_forbidden(self.find(&builtin::<ControllerRevision>(), name).await)?;
        Ok(revision.flatten().and_then(|revision| Some(Target::parent_of(&revision)?.kind)))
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
        let params = PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() };
        api.patch(name, &params, &Patch::Merge(patch)).await.map(drop).map_err(explain)
    }

    /// The same, for an object that may go at any moment.
    pub async fn patch_unless_gone(
        &self,
        resource: &ApiResource,
        object: &Value,
        patch: Value,
    ) -> Result<()> {
        let Err(error) = self.patch(resource, object, patch).await else { return Ok(()) };
        let now = self.around(object)?.find(resource, text(&object["metadata"]["name"])).await?;
        let is_gone = now.is_none_or(|now| now["metadata"]["uid"] != object["metadata"]["uid"]);
        if is_gone { Ok(()) } else { Err(error) }
    }

    pub async fn create(&self, resource: &ApiResource, object: &Value) -> Result<Value> {
        let params = PostParams { dry_run: false, field_manager: Some(MANAGER.into()) };
        let stored = self.api(resource).create(&params, &Deserialize::deserialize(object)?).await;
        Ok(json!(stored.map_err(explain)?))
    }

    /// Why the API server would not create it, by a dry run.
    pub async fn refusal_of(
        &self,
        resource: &ApiResource,
        object: &Value,
    ) -> Result<Option<Status>> {
        let params = PostParams { dry_run: true, field_manager: None };
        match self.api(resource).create(&params, &Deserialize::deserialize(object)?).await {
            Err(kube::Error::Api(status)) => Ok(Some(*status)),
            outcome => outcome.map(|_| None).map_err(explain),
        }
    }

    /// Whether the user may do that to every such object here.
    pub async fn may(&self, verb: &str, resource: &ApiResource) -> Result<bool> {
        let asked = json!({ "verb": verb, "group": resource.group, "resource": resource.plural, "namespace": self.namespace });
        let review = json!({ "metadata": {}, "spec": { "resourceAttributes": asked } });
        let answer =
            self.everywhere().create(&builtin::<SelfSubjectAccessReview>(), &review).await?;
        Ok(answer["status"]["allowed"] == true)
    }

    /// Deletes a stored object, unless it is gone.
    pub async fn delete(&self, resource: &ApiResource, object: &Value) -> Result<()> {
        self.delete_with(DeleteParams::default(), resource, object).await
    }

    /// The same, but orphans what it owns.
    pub async fn delete_alone(&self, resource: &ApiResource, object: &Value) -> Result<()> {
        self.delete_with(DeleteParams::orphan(), resource, object).await
    }

    async fn delete_with(
        &self,
        params: DeleteParams,
        resource: &ApiResource,
        object: &Value,
    ) -> Result<()> {
        let uid = Some(text(&object["metadata"]["uid"]).into());
        let only_this = params.preconditions(Preconditions { uid, resource_version: None });
        let (api, name) = self.locate(resource, object)?;
        match api.delete(name, &only_this).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
            outcome => outcome.map(drop).map_err(explain),
        }
    }

    /// The objects with this label that have `owner` among their owners.
    pub async fn owned_by(
        &self,
        owner: &Value,
        resource: &ApiResource,
        label: &str,
    ) -> Result<Vec<Value>> {
        let mut all = self.list(resource, ListParams::default().labels(label)).await?;
        all.retain(|object| is_owned_by(object, owner));
        Ok(all)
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
