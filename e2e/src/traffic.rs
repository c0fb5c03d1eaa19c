//! A client in the cluster that calls a Service throughout a rollout.

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::{Pod, Service};
use serde_json::json;
use tidegate_testbed::wait;

use crate::manifest::IMAGE;
use crate::{Note, Stage};

/// The client makes about 20 requests a second, and must make this many before and after.
const MARGIN: usize = 40;

/// Does nothing on the local control plane, where pods have no network.
#[must_use = "call `lost_nothing`"]
pub struct Traffic<'a> {
    stage: &'a Stage,
    client: Option<String>,
}

impl<'a> Traffic<'a> {
    /// Returns once requests are flowing.
    pub async fn start(stage: &'a Stage, service: &str) -> Result<Self> {
        Self::through_all(stage, &[service]).await
    }

    /// Each request needs an answer from every Service, all from one revision.
    pub async fn through_all(stage: &'a Stage, services: &[&str]) -> Result<Self> {
        if stage.cluster().testbed().is_some() {
            return Ok(Self { stage, client: None });
        }
        let mut args = vec!["call".to_owned()];
        for service in services {
            let service = stage.api::<Service>().get(service).await?;
            let ip = service.spec.and_then(|spec| spec.cluster_ip).context("no cluster IP")?;
            args.push(format!("{ip}:80"));
        }
        let name = format!("client-{:08x}", fastrand::u32(..));
        stage.apply(&client_pod(&name, &args)).await?;
        requests(stage, &name, MARGIN).await?;
        Ok(Self { stage, client: Some(name) })
    }

    /// Stops the client. Fails if any request failed, or if the client was not still calling.
    pub async fn lost_nothing(self) -> Result<()> {
        let Self { stage, client: Some(client) } = self else { return Ok(()) };
        let so_far = requests(stage, &client, 0).await?.len();
        let all = requests(stage, &client, so_far + MARGIN).await?;
        stage.api::<Pod>().delete(&client, &Default::default()).await?;

        let failures: Vec<_> = all.iter().filter(|outcome| *outcome != "ok").collect();
        let summary = format!("{} of {} requests failed", failures.len(), all.len());
        ensure!(failures.is_empty(), "{summary}: {failures:#?}");
        stage.journal().record(Note::Step(summary));
        Ok(())
    }
}

/// The outcome of each request, once there are enough. The client logs a line for each.
async fn requests(stage: &Stage, client: &str, at_least: usize) -> Result<Vec<String>> {
    wait::until(&format!("{client} to make {at_least} requests"), || async {
        let log = stage.api::<Pod>().logs(client, &Default::default()).await?;
        let outcomes: Vec<_> = log.lines().map(str::to_owned).collect();
        ensure!(outcomes.len() >= at_least, "it has made {}", outcomes.len());
        Ok(outcomes)
    })
    .await
}

fn client_pod(name: &str, args: &[String]) -> serde_json::Value {
    let image = format!("{IMAGE}:v1");
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "name": name },
        "spec": {
            // No drain reaches it there.
            "nodeSelector": { "node-role.kubernetes.io/control-plane": "" },
            "tolerations": [{ "operator": "Exists" }],
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "containers": [{ "name": "client", "image": image, "args": args }],
        },
    })
}
