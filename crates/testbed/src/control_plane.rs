//! etcd, the API server, the controller manager and the scheduler.

use std::path::{Path, PathBuf};

use anyhow::Result;
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::core::Request;
use kube::{Api, Client};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::credentials::{self, Endpoint};
use crate::sandbox::{Launcher, Process, Sandbox, free_ports};
use crate::tools::{connect, tool};
use crate::{Options, wait};

/// The controllers that workloads meet. Node lifecycle is left out, so nodes need no heartbeat.
const CONTROLLERS: [&str; 16] = [
    "clusterrole-aggregation",
    "deployment",
    "disruption",
    "endpointslice",
    "garbagecollector",
    "horizontalpodautoscaling",
    "namespace",
    "persistentvolume-binder",
    "podgc",
    "pv-protection",
    "pvc-protection",
    "replicaset",
    "resourcequota",
    "root-ca-cert-publisher",
    "serviceaccount",
    "statefulset",
];

pub struct ControlPlane {
    client: Client,
    endpoint: Endpoint,
    kubeconfig: PathBuf,
    launcher: Launcher,
    api_server: Mutex<(Command, Option<Process>)>,
}

impl ControlPlane {
    /// Starts etcd and the API server, and waits for both.
    pub async fn start(sandbox: &Sandbox, options: &Options) -> Result<Self> {
        let launcher = sandbox.launcher();
        let [etcd_port, peer_port, api_port] = free_ports()?;
        let (endpoint, kubeconfig) = credentials::generate(launcher.dir(), api_port)?;
        let client = connect(&kubeconfig).await?;

        let listens =
            || async { Ok(TcpStream::connect(("127.0.0.1", etcd_port)).await.map(drop)?) };
        let mut etcd = launcher.spawn("etcd", &mut etcd(tool("etcd")?, etcd_port, peer_port))?;
        etcd.until(wait::until("its port", listens)).await?;

        let mut command = api_server(api_port, etcd_port)?;
        command.arg(format!("--enable-priority-and-fairness={}", options.priority_and_fairness));
        command.args(options.gapless_pod_watches.then_some("--watch-cache-sizes=pods#0"));
        let (launcher, api_server) = (launcher.clone(), Mutex::new((command, None)));
        let control_plane = Self { client, endpoint, kubeconfig, launcher, api_server };
        control_plane.restart_api_server().await?;
        Ok(control_plane)
    }

    /// Kills it if it runs, and waits until a new one is ready.
    pub async fn restart_api_server(&self) -> Result<()> {
        let (command, process) = &mut *self.api_server.lock().await;
        if let Some(running) = process {
            running.kill().await?;
        }
        let is_ready = || async {
            self.client.request_text(Request::new("").get("readyz", &Default::default())?).await?;
            Ok(())
        };
        let server = process.insert(self.launcher.spawn("kube-apiserver", command)?);
        server.until(wait::until("/readyz", is_ready)).await
    }

    pub fn start_controllers(&self, options: &Options) -> Result<Controllers> {
        let launcher = &self.launcher;
        let mut manager = self.component("kube-controller-manager")?;
        if options.default_rate_limit {
            manager.args(["--kube-api-qps=20", "--kube-api-burst=30"]);
        }
        manager.arg(format!("--controllers={}", CONTROLLERS.join(",")));
        Ok(Controllers {
            manager: launcher.spawn("kube-controller-manager", &mut manager)?,
            scheduler: launcher.spawn("kube-scheduler", &mut self.component("kube-scheduler")?)?,
        })
    }

    fn component(&self, name: &str) -> Result<Command> {
        let mut command = tool(name)?;
        command.arg("--kubeconfig").arg(&self.kubeconfig);
        command.args(["--leader-elect=false", "--secure-port=0"]);
        command.args(["--kube-api-qps=5000", "--kube-api-burst=5000"]);
        Ok(command)
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }
}

/// The controller manager and the scheduler, while they start.
pub struct Controllers {
    manager: Process,
    scheduler: Process,
}

impl Controllers {
    /// Waits until pods are admitted, which takes the default ServiceAccount.
    pub async fn ready(mut self, client: &Client) -> Result<()> {
        let accounts = Api::<ServiceAccount>::namespaced(client.clone(), "default");
        let exists = || async { Ok(accounts.get("default").await.map(drop)?) };
        let manager = self.manager.until(wait::until("the default ServiceAccount", exists));
        self.scheduler.until(manager).await
    }
}

fn etcd(mut command: Command, port: u16, peer_port: u16) -> Command {
    // Without it, etcd 3.4 exits on arm64. Elsewhere it has no effect.
    command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
    command.args(["--data-dir=etcd", "--unsafe-no-fsync"]).args([
        format!("--listen-client-urls=http://127.0.0.1:{port}"),
        format!("--advertise-client-urls=http://127.0.0.1:{port}"),
        format!("--listen-peer-urls=http://127.0.0.1:{peer_port}"),
    ]);
    command
}

fn api_server(port: u16, etcd_port: u16) -> Result<Command> {
    let mut command = tool("kube-apiserver")?;
    command.args([
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--authorization-mode=RBAC",
        "--allow-privileged",
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        // Only the node lifecycle controller would lift the taint that this puts on a new node.
        "--disable-admission-plugins=TaintNodesByCondition",
    ]);
    command.args([
        format!("--secure-port={port}"),
        format!("--etcd-servers=http://127.0.0.1:{etcd_port}"),
        format!("--tls-cert-file={}", credentials::SERVING_CERTIFICATE),
        format!("--tls-private-key-file={}", credentials::SERVING_KEY),
        format!("--service-account-signing-key-file={}", credentials::SIGNING_KEY),
        format!("--service-account-key-file={}", credentials::VERIFYING_KEY),
        format!("--token-auth-file={}", credentials::TOKENS),
    ]);
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn etcd_is_allowed_to_run_on_arm64() {
        let command = etcd(Command::new("etcd"), 1, 2);
        let allowed = ("ETCD_UNSUPPORTED_ARCH".as_ref(), Some("arm64".as_ref()));
        assert!(command.as_std().get_envs().any(|variable| variable == allowed));
    }
}
