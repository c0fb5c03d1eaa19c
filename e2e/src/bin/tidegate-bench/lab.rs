//! The cluster under measurement, and a namespace for each run.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::{Namespace, Pod, ServiceAccount};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams, TypeMeta};
use kube::core::{NamespaceResourceScope, PartialObjectMeta};
use kube::runtime::wait::await_condition;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, from_value, json};
use tidegate_testbed::{Options, Testbed, Values, connect, wait};
use tokio::time::timeout;

pub const PATIENCE: Duration = Duration::from_secs(900);
/// As many as the operator has.
const BARE_CONCURRENCY: usize = 32;

pub struct Lab {
    client: Client,
    /// With the operator's identity, where that is known.
    as_operator: Client,
    pub testbed: Option<Testbed>,
    namespaces: Mutex<Vec<String>>,
}

impl Lab {
    pub fn external(client: Client) -> Self {
        Self { as_operator: client.clone(), client, testbed: None, namespaces: Mutex::default() }
    }

    pub async fn local(options: Options) -> Result<Self> {
        let testbed = Testbed::start(Options { priority_and_fairness: true, ..options }).await?;
        let client = testbed.client().clone();
        let as_operator = connect(&testbed.operator().kubeconfig()).await?;
        Ok(Self { as_operator, testbed: Some(testbed), ..Self::external(client) })
    }

    /// With the chart's own values, where [`Options::default`] has every API and feature on.
    pub async fn with_default_values() -> Result<Self> {
        Self::local(Options { values: Values::none(), ..Options::default() }).await
    }

    pub fn local_testbed(&self) -> Result<&Testbed> {
        self.testbed.as_ref().context("this needs the local control plane")
    }

    /// Leaves someone else's cluster as it was found, on Ctrl-C too.
    pub async fn run(self, work: impl AsyncFnOnce(&Self) -> Result<()>) -> Result<()> {
        let outcome = tokio::select! {
            outcome = work(&self) => outcome,
            _ = tokio::signal::ctrl_c() => Err(anyhow::anyhow!("interrupted")),
        };
        if self.testbed.is_none() {
            self.clear().await?;
        }
        outcome
    }

    /// Deletes every room so far, and waits until they are gone.
    pub async fn clear(&self) -> Result<()> {
        let namespaces = Api::<Namespace>::all(self.client.clone());
        let made = std::mem::take(&mut *self.namespaces.lock());
        for name in &made {
            namespaces.delete(name, &Default::default()).await?;
        }
        for name in &made {
            let is_gone = || async {
                namespaces.get_opt(name).await?.is_none().then_some(()).context("it is there")
            };
            wait::until_within(PATIENCE, "a namespace to go", is_gone).await?;
        }
        Ok(())
    }

    pub async fn room(&self) -> Result<Room> {
        let namespace = from_value(json!({ "metadata": { "generateName": "tidegate-bench-" } }))?;
        let namespaces = Api::<Namespace>::all(self.client.clone());
        let name = namespaces.create(&Default::default(), &namespace).await?.name_any();
        self.namespaces.lock().push(name.clone());
        let accounts = Api::<ServiceAccount>::namespaced(self.client.clone(), &name);
        wait::until("pods to be admitted", || async { Ok(accounts.get("default").await?) }).await?;
        Ok(Room { client: self.client.clone(), writer: self.client.clone(), name })
    }

    /// Has the local API server collect its garbage. A collection can add half to a run,
    /// and left to itself would fall on the same contender for many runs in a row.
    pub async fn collect_garbage(&self) -> Result<()> {
        if self.testbed.is_some() {
            let request = http::Request::get("/debug/pprof/heap?gc=1").body(Vec::new())?;
            self.client.request_stream(request).await.map(drop)?;
        }
        Ok(())
    }

    /// `None` for an operator that is not the local one.
    pub async fn cost(&self) -> Result<Option<Cost>> {
        let Some(operator) = self.testbed.as_ref().map(Testbed::operator) else { return Ok(None) };
        Ok(Some(Cost { writes: operator.writes().await?, cpu: operator.cpu_time()? }))
    }
}

/// What the operator has spent.
#[derive(Clone, Copy)]
pub struct Cost {
    pub writes: f64,
    pub cpu: Duration,
}

impl Cost {
    pub fn since(self, before: Self) -> Self {
        Self { writes: self.writes - before.writes, cpu: self.cpu.saturating_sub(before.cpu) }
    }
}

pub struct Room {
    client: Client,
    /// Who creates.
    writer: Client,
    name: String,
}

impl Room {
    /// The API server spends more on a ServiceAccount's request than on an administrator's.
    pub fn writing_as_the_operator(self, lab: &Lab) -> Self {
        Self { writer: lab.as_operator.clone(), ..self }
    }

    pub fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.name)
    }

    pub fn api_of(&self, object: &Value) -> Result<Api<DynamicObject>> {
        let kind = GroupVersionKind::try_from(TypeMeta::deserialize(object)?)?;
        Ok(Api::namespaced_with(self.client.clone(), &self.name, &ApiResource::from_gvk(&kind)))
    }

    /// What a bare client does.
    pub async fn create_all(&self, objects: &[Value]) -> Result<()> {
        let create = async |object: &Value| {
            let request = kube::core::Request::new(self.api_of(object)?.resource_url());
            let request = request.create(&Default::default(), serde_json::to_vec(object)?)?;
            anyhow::Ok(self.writer.request_text(request).await.map(drop)?)
        };
        stream::iter(objects).map(create).buffer_unordered(BARE_CONCURRENCY).try_collect().await
    }

    /// Applies each of these workloads, as many at a time as the bare client creates.
    pub async fn apply_all(&self, workloads: &[Value]) -> Result<()> {
        let apply = async |workload| self.apply(workload).await.map(drop);
        stream::iter(workloads).map(apply).buffer_unordered(BARE_CONCURRENCY).try_collect().await
    }

    async fn apply(&self, workload: &Value) -> Result<DynamicObject> {
        let name = workload["metadata"]["name"].as_str().context("no name")?;
        let (api, params) = (self.api_of(workload)?, PatchParams::apply("tidegate-bench"));
        Ok(api.patch(name, &params, &Patch::Apply(workload)).await?)
    }

    /// The seconds from the first of these creates until a watch has seen `count` pods.
    pub async fn time_creation(&self, objects: &[Value], count: usize) -> Result<f64> {
        let pods = self.api::<PartialObjectMeta<Pod>>();
        let mut pods =
            watcher(pods, Default::default()).default_backoff().applied_objects().boxed();
        let all_exist = async {
            let mut seen = HashSet::new();
            while seen.len() < count {
                seen.extend(
                    pods.next().await.context("the watch ended")?.map(|pod| pod.name_any()),
                );
            }
            Ok(())
        };
        // One connection for the watch and one for a create. A new one's first request takes 40 ms.
        tokio::try_join!(self.client.apiserver_version(), self.client.apiserver_version())?;
        let began = Instant::now();
        timeout(PATIENCE, async { tokio::try_join!(all_exist, self.create_all(objects)) })
            .await??;
        Ok(began.elapsed().as_secs_f64())
    }

    /// The seconds from applying a workload until all its replicas are updated and ready, by the
    /// fields that any operator writes. One with roles goes by tidegate's verdict.
    pub async fn time_rollout(&self, workload: &Value) -> Result<f64> {
        let began = Instant::now();
        let applied = self.apply(workload).await?;
        let (api, name) = (self.api_of(workload)?, &applied.name_any());
        let is_complete = |now: Option<&DynamicObject>| {
            now.map(|now| &now.data["status"]).is_some_and(|status| {
                let counts = ["replicas", "readyReplicas", "updatedReplicas"];
                let has_ended = match &workload["spec"]["replicas"] {
                    Value::Null => status["rollout"]["verdict"] == "Done",
                    replicas => counts.iter().all(|count| status[count] == *replicas),
                };
                status["observedGeneration"].as_i64() >= applied.metadata.generation && has_ended
            })
        };
        let last = timeout(PATIENCE, await_condition(api, name, is_complete)).await??;
        ensure!(last.is_some(), "{name} was deleted");
        Ok(began.elapsed().as_secs_f64())
    }
}
