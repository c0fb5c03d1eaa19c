//! The Helm chart, rendered for an operator that runs beside the API server instead of in a pod.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::manifest::{self, items};
use crate::tools::{built, output, repository, tool};

pub const NAMESPACE: &str = "tidegate-system";

/// An operator and the chart that installs it.
#[derive(Debug, Clone)]
pub struct Build {
    pub operator: PathBuf,
    pub chart: PathBuf,
}

impl Build {
    pub fn of_this_checkout() -> Result<Self> {
        Ok(Self { operator: built("tidegate")?, chart: repository().join("charts/tidegate") })
    }
}

/// Chart values, each as `helm --set` takes it. A later one overrides an earlier one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Values(Vec<String>);

/// The chart's own, but with every API and drains on.
impl Default for Values {
    fn default() -> Self {
        Self(vec![
            "apis.disaggregatedSet=true,apis.rolloutPolicy=true,drains.enabled=true".into(),
            "apis.tidegateCloneSet=true,apis.tidegateUnitedDeployment=true".into(),
        ])
    }
}

impl Values {
    /// The chart's own.
    pub fn none() -> Self {
        Self(Vec::new())
    }

    pub fn set(mut self, assignment: impl Into<String>) -> Self {
        self.0.push(assignment.into());
        self
    }
}

pub struct Release {
    /// Everything but the Deployment.
    pub objects: Vec<Value>,
    pub deployment: Value,
    pub service_account: String,
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
}

impl Release {
    pub async fn render(
        build: &Build,
        values: &Values,
        kubeconfig: &Path,
        webhook_port: u16,
    ) -> Result<Self> {
        let mut helm = tool("helm")?;
        helm.env("KUBECONFIG", kubeconfig).args(["template", "tidegate", "--namespace", NAMESPACE]);
        helm.arg(&build.chart).arg("--no-hooks");
        helm.args(values.0.iter().map(|assignment| format!("--set={assignment}")));
        let yaml = output(&mut helm, "").await.context("helm template")?;
        Self::from_objects(build, manifest::parse(&yaml)?, webhook_port)
    }

    fn from_objects(build: &Build, objects: Vec<Value>, webhook_port: u16) -> Result<Self> {
        let (deployments, mut objects): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|object| object["kind"] == "Deployment");
        objects.iter_mut().for_each(|object| point_webhooks_at(webhook_port, object));

        let deployment = deployments.first().context("the chart has no Deployment")?;
        let pod = &deployment["spec"]["template"]["spec"];
        let container = &pod["containers"][0];
        Ok(Self {
            objects,
            deployment: deployment.clone(),
            service_account: text(&pod["serviceAccountName"]).context("no serviceAccountName")?,
            program: build.operator.clone(),
            args: items(&container["args"]).iter().filter_map(text).collect(),
            env: (items(&container["env"]).iter())
                .filter_map(|variable| text(&variable["name"]).zip(text(&variable["value"])))
                .collect(),
        })
    }

    /// The objects that an upgrade to `next` deletes. Like Helm, it spares those marked to be kept.
    pub fn dropped_by(&self, next: &Self) -> Vec<&Value> {
        let same = |a: &Value, b: &Value| {
            a["kind"] == b["kind"]
                && a["metadata"]["name"] == b["metadata"]["name"]
                && a["metadata"]["namespace"] == b["metadata"]["namespace"]
        };
        self.objects
            .iter()
            .filter(|old| old["metadata"]["annotations"]["helm.sh/resource-policy"] != "keep")
            .filter(|old| !next.objects.iter().any(|new| same(old, new)))
            .collect()
    }
}

fn point_webhooks_at(port: u16, object: &mut Value) {
    for webhook in object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten() {
        let path = webhook["clientConfig"]["service"]["path"].as_str().unwrap_or_default();
        webhook["clientConfig"] = json!({ "url": format!("https://127.0.0.1:{port}{path}") });
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
