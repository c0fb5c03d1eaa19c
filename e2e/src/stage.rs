//! What one scenario has to itself: a namespace, a journal, and any nodes that it adds.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{Namespace, Pod, ServiceAccount};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams, TypeMeta};
use kube::{Api, Client, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, from_value, json};
use tidegate_testbed::{Fault, NodeSpec, Testbed, wait};
use tokio::task::JoinSet;

use crate::{Cluster, Journal, Manifest, Note, Workload};

pub struct Stage {
    cluster: Arc<Cluster>,
    namespace: String,
    journal: Journal,
    /// The time that an audience gets after each step.
    pause: Duration,
    watches: Mutex<JoinSet<()>>,
}

impl Stage {
    pub(crate) async fn open(
        cluster: Arc<Cluster>,
        journal: Journal,
        pause: Duration,
    ) -> Result<Self> {
        let namespace = from_value(json!({ "metadata": { "generateName": "scenario-" } }))?;
        let namespaces = Api::<Namespace>::all(cluster.client.clone());
        let namespace = namespaces.create(&Default::default(), &namespace).await?.name_any();
        let stage = Self { cluster, namespace, journal, pause, watches: Mutex::default() };

        let accounts = stage.api::<ServiceAccount>();
        wait::until("pods to be admitted", || async { Ok(accounts.get("default").await?) }).await?;
        Ok(stage)
    }

    pub(crate) async fn close(self) -> Result<()> {
        self.watches.into_inner().shutdown().await;
        delete_namespace(self.cluster.client.clone(), &self.namespace).await
    }

    /// Announces a step, in the timeline and in the demo.
    pub async fn say(&self, step: impl Into<String>) {
        self.pause().await;
        self.journal.record(Note::Step(step.into()));
    }

    /// Lets an audience take in what has happened, if anything has.
    pub(crate) async fn pause(&self) {
        if !self.journal.is_empty() {
            tokio::time::sleep(self.pause).await;
        }
    }

    /// Applies the manifest, with an observer on its pods from the start.
    pub async fn deploy(&self, manifest: Manifest) -> Result<Workload<'_>> {
        Workload::deploy(self, manifest).await
    }

    /// Applies an object in this namespace, as `kubectl apply --server-side --validate=false` does.
    pub async fn apply(&self, object: &Value) -> Result<Value> {
        self.submit(object).await?.map_err(|Refusal(message)| anyhow!(message))
    }

    /// Fails unless admission refuses the workload.
    pub async fn refusal_of(&self, manifest: &Manifest) -> Result<Refusal> {
        let refusal = self.submit(&manifest.workload).await?.err().context("it was admitted")?;
        self.journal.record(Note::Refused(refusal.0.clone()));
        Ok(refusal)
    }

    async fn submit(&self, object: &Value) -> Result<Result<Value, Refusal>> {
        let name = object["metadata"]["name"].as_str().context("no metadata.name")?;
        let params = PatchParams::apply("tidegate-e2e").force().validation_ignore();
        match self.api_of(object)?.patch(name, &params, &Patch::Apply(object)).await {
            Ok(stored) => Ok(Ok(json!(stored))),
            Err(kube::Error::Api(status)) if status.code < 500 => Ok(Err(Refusal(status.message))),
            Err(error) => Err(error.into()),
        }
    }

    /// Deletes a pod with no one's leave, as a preemption or a `NoExecute` taint does.
    pub async fn preempt(&self, pod: &str) -> Result<()> {
        self.api::<Pod>().delete(pod, &Default::default()).await?;
        Ok(())
    }

    /// Runs `kubectl` in this namespace and returns what it printed.
    pub async fn kubectl(&self, args: &[&str]) -> Result<String> {
        self.cluster.kubectl.run(&[&["--namespace", &self.namespace], args].concat(), "").await
    }

    /// Adds a node for this scenario alone, and returns its name. Local only.
    pub async fn add_node(&self, shape: impl FnOnce(NodeSpec) -> NodeSpec) -> Result<String> {
        let name = format!("{}-{:08x}", self.namespace, fastrand::u32(..));
        let node = shape(NodeSpec::named(&name)).reserved_for(&self.namespace);
        self.testbed()?.kubelets().add_node(node).await?;
        Ok(name)
    }

    /// Sends the workload's pods to the nodes from [`Self::add_node`].
    pub fn on_own_nodes(&self, manifest: Manifest) -> Manifest {
        let placement = NodeSpec::placement(&self.namespace);
        manifest
            .set_in_pods("/nodeSelector", placement["nodeSelector"].clone())
            .set_in_pods("/tolerations", placement["tolerations"].clone())
    }

    /// Has a pod's kubelet report a fault. Local only.
    pub async fn inflict(&self, pod: &str, fault: Fault) -> Result<()> {
        self.testbed()?.kubelets().inflict(&self.api::<Pod>().get(pod).await?, fault).await
    }

    /// The way to the kubelets and to the operator's process. Local only.
    pub fn testbed(&self) -> Result<&Testbed> {
        self.cluster.testbed().context("this scenario needs the local control plane")
    }

    pub fn api<K>(&self) -> Api<K>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>,
    {
        Api::namespaced(self.client(), &self.namespace)
    }

    /// The API of the object's `apiVersion` and `kind`.
    pub fn api_of(&self, object: &Value) -> Result<Api<DynamicObject>> {
        let kind = GroupVersionKind::try_from(TypeMeta::deserialize(object)?)?;
        Ok(Api::namespaced_with(self.client(), &self.namespace, &ApiResource::from_gvk(&kind)))
    }

    pub fn client(&self) -> Client {
        self.cluster.client.clone()
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub(crate) fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Runs a watch until the scenario ends.
    pub(crate) fn spawn(&self, watch: impl Future<Output = ()> + Send + 'static) {
        self.watches.lock().spawn(watch);
    }
}

/// A chaos run may kill the API server just now, before or after it has taken the request.
async fn delete_namespace(client: Client, name: &str) -> Result<()> {
    let namespaces = Api::<Namespace>::all(client);
    wait::until("the namespace to be deleted", || async {
        match namespaces.delete(name, &Default::default()).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
            outcome => Ok(outcome.map(drop)?),
        }
    })
    .await
}

/// What admission answered.
#[must_use = "a refusal may be for the wrong reason"]
pub struct Refusal(String);

impl Refusal {
    pub fn mentions(self, words: &[&str]) -> Result<()> {
        for word in words {
            ensure!(self.0.contains(word), "the refusal does not mention {word:?}: {}", self.0);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use kube::client::Body;
    use kube::core::Status;

    use super::*;

    #[tokio::test]
    async fn a_namespace_is_deleted_although_the_first_reply_is_lost() {
        let gone = Status::failure("no such namespace", "NotFound").with_code(404);
        let gone = http::Response::builder().status(404).body(json!(gone).to_string()).unwrap();
        let mut replies =
            [Err(io::Error::from(io::ErrorKind::ConnectionReset)), Ok(gone)].into_iter();
        let server = tower::service_fn(move |_: http::Request<Body>| {
            std::future::ready(replies.next().unwrap())
        });
        delete_namespace(Client::new(server, "default"), "a").await.unwrap();
    }
}
