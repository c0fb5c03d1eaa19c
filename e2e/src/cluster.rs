//! The two back ends.

use std::path::PathBuf;

use anyhow::{Context, Result};
use kube::Client;
use tidegate_testbed::{Kubectl, Options, Testbed, connect};

/// The Helm release's namespace and name, on both back ends.
pub const OPERATOR_NAMESPACE: &str = "tidegate-system";
pub const OPERATOR_NAME: &str = "tidegate";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Backend {
    Local,
    /// A kind cluster with the chart and the test images, by its kubeconfig.
    Kind(PathBuf),
}

impl Backend {
    pub fn from_env() -> Self {
        let kubeconfig = std::env::var_os("TIDEGATE_E2E_KUBECONFIG").filter(|v| !v.is_empty());
        // Cargo runs a test in its package's folder, but the user typed the path at the top.
        kubeconfig.map_or(Self::Local, |path| Self::Kind(tidegate_testbed::repository().join(path)))
    }
}

pub struct Cluster {
    pub client: Client,
    pub kubectl: Kubectl,
    testbed: Option<Testbed>,
}

impl Cluster {
    pub async fn open(backend: &Backend) -> Result<Self> {
        let Backend::Kind(kubeconfig) = backend else {
            return Self::local(Options::default()).await;
        };
        let client = connect(kubeconfig).await.context("TIDEGATE_E2E_KUBECONFIG")?;
        client.apiserver_version().await.context("the kind cluster does not answer")?;
        Ok(Self { client, kubectl: Kubectl::new(kubeconfig), testbed: None })
    }

    pub async fn local(options: Options) -> Result<Self> {
        let testbed = Testbed::start(options).await?;
        let (client, kubectl) = (testbed.client().clone(), Kubectl::new(testbed.kubeconfig()));
        Ok(Self { client, kubectl, testbed: Some(testbed) })
    }

    /// None on kind.
    pub fn testbed(&self) -> Option<&Testbed> {
        self.testbed.as_ref()
    }

    pub async fn operator_log(&self) -> Result<String> {
        if let Some(testbed) = &self.testbed {
            return testbed.operator().log().await;
        }
        let pods = "--selector=app.kubernetes.io/component=operator";
        self.kubectl.run(&["logs", "--namespace", OPERATOR_NAMESPACE, pods, "--tail=-1"], "").await
    }
}
