//! A Kubernetes cluster on loopback that needs neither root nor Docker.
//!
//! etcd, the API server, the controller manager and the scheduler are the real programs. Only the
//! kubelets are simulated. The operator runs as the chart would run it, with the chart's role.

mod chart;
mod control_plane;
mod credentials;
mod http;
mod kubelet;
pub mod manifest;
mod operator;
mod prometheus;
mod proxy;
mod sandbox;
mod storage;
mod tools;
pub mod wait;

use std::path::{Path, PathBuf};

use anyhow::Result;
use kube::Client;
use tokio::task::JoinSet;

pub use chart::{Build, Values};
use control_plane::ControlPlane;
pub use kubelet::{Fault, Kubelets, NodeSpec, Pace};
pub use operator::{Memory, Operator};
pub use prometheus::Prometheus;
pub use proxy::{Mischief, Proxy};
use sandbox::Sandbox;
pub use tools::{Kubectl, built, connect, output, repository, tool};

const DEFAULT_NODES: [&str; 3] = ["node-1", "node-2", "node-3"];

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// What to install in the place of this checkout.
    pub build: Option<Build>,
    pub values: Values,
    pub pace: Pace,
    /// Leaves the controller manager at the 20 requests a second that it has in a real cluster.
    pub default_rate_limit: bool,
    /// Serves pod watches from etcd, so that they resume after a restart of the API server.
    pub gapless_pod_watches: bool,
    /// Has the API server queue and refuse requests as a real one does, at some cost in CPU time.
    pub priority_and_fairness: bool,
}

/// A running cluster. Dropping it ends every process and removes every file.
pub struct Testbed {
    control_plane: ControlPlane,
    kubelets: Kubelets,
    operator: Operator,
    _simulators: JoinSet<()>,
    sandbox: Sandbox,
}

impl Testbed {
    /// Returns once pods can run and the operator is ready.
    pub async fn start(options: Options) -> Result<Self> {
        let sandbox = Sandbox::new()?;
        let control_plane = ControlPlane::start(&sandbox, &options).await?;
        let client = control_plane.client();

        // The garbage collector looks for new kinds only every 30 s, so the CRDs go in before it.
        let operator = Operator::new(&sandbox, &control_plane)?;
        let build = options.build.clone().map_or_else(Build::of_this_checkout, Ok)?;
        operator.install(&build, &options.values).await?;
        let controllers = control_plane.start_controllers(&options)?;

        let kubelets = Kubelets::new(client.clone(), options.pace);
        for name in DEFAULT_NODES {
            kubelets.add_node(NodeSpec::named(name)).await?;
        }
        storage::create_default_class(client).await?;
        let mut simulators = JoinSet::new();
        simulators.spawn(kubelets.clone().run());
        simulators.spawn(storage::provision_claims(client.clone()));

        tokio::try_join!(controllers.ready(client), operator.start())?;
        Ok(Self { control_plane, kubelets, operator, _simulators: simulators, sandbox })
    }

    /// A client with every right.
    pub fn client(&self) -> &Client {
        self.control_plane.client()
    }

    pub fn kubeconfig(&self) -> &Path {
        self.control_plane.kubeconfig()
    }

    /// The folder that holds a `NAME.log` for each program.
    pub fn logs(&self) -> PathBuf {
        self.sandbox.launcher().logs()
    }

    pub fn kubelets(&self) -> &Kubelets {
        &self.kubelets
    }

    /// One that scrapes the operator.
    pub async fn start_prometheus(&self) -> Result<Prometheus> {
        self.start_prometheus_for(self.operator.http_address()).await
    }

    pub async fn start_prometheus_for(&self, target: std::net::SocketAddr) -> Result<Prometheus> {
        Prometheus::start(self.sandbox.launcher(), target).await
    }

    pub async fn restart_api_server(&self) -> Result<()> {
        self.control_plane.restart_api_server().await
    }

    /// From its next start, and for as long as the proxy lives, the operator calls through it.
    pub async fn start_proxy(&self, seed: u64) -> Result<Proxy> {
        Proxy::start(self.kubeconfig(), self.operator.strings(), seed).await
    }

    pub fn operator(&self) -> &Operator {
        &self.operator
    }
}
