//! The operator under test: installed from the chart, run as a local process.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::chart::{Build, NAMESPACE, Release, Values};
use crate::control_plane::ControlPlane;
use crate::credentials::Endpoint;
use crate::sandbox::{Launcher, Process, Sandbox, free_ports};
use crate::{Kubectl, http, wait};

const PROGRAM: &str = "tidegate";

pub struct Operator {
    launcher: Launcher,
    endpoint: Endpoint,
    admin_kubeconfig: PathBuf,
    webhook_address: SocketAddr,
    http_address: SocketAddr,
    state: Mutex<State>,
    strings: Arc<parking_lot::Mutex<Strings>>,
}

/// What a proxy has of the operator.
#[derive(Default)]
pub struct Strings {
    pub proxy: Option<SocketAddr>,
    pub process: Option<Pid>,
}

/// Resident memory, in KiB.
#[derive(Debug, Clone, Copy)]
pub struct Memory {
    pub now: u64,
    pub peak: u64,
}

#[derive(Default)]
struct State {
    release: Option<Release>,
    process: Option<Process>,
}

impl Operator {
    pub(crate) fn new(sandbox: &Sandbox, control_plane: &ControlPlane) -> Result<Self> {
        let [webhook_address, http_address] =
            free_ports()?.map(|port| (Ipv4Addr::LOCALHOST, port).into());
        Ok(Self {
            launcher: sandbox.launcher().clone(),
            endpoint: control_plane.endpoint().clone(),
            admin_kubeconfig: control_plane.kubeconfig().to_owned(),
            webhook_address,
            http_address,
            state: Mutex::default(),
            strings: Arc::default(),
        })
    }

    /// Starts the operator, unless it is running, and waits until it is ready.
    pub async fn start(&self) -> Result<()> {
        let mut state = self.state.lock().await;
        if state.process.is_some() {
            return Ok(());
        }
        let release = state.release.as_ref().context("the chart is not installed")?;
        let mut command = self.command(release).await?;
        let process = state.process.insert(self.launcher.spawn(PROGRAM, &mut command)?);
        self.strings.lock().process = process.id();
        let is_ready = || async { self.get("/readyz").await.map(drop) };
        process.until(wait::until("/readyz", is_ready)).await
    }

    /// Starts it again whenever it has ended, as a kubelet would. The dead leader's Lease is
    /// deleted, to spare the wait for it to expire.
    pub async fn keep_alive(&self) -> std::convert::Infallible {
        loop {
            let has_ended = self.state.lock().await.process.as_mut().is_none_or(Process::has_ended);
            if has_ended {
                _ = self.stop().await;
                // Either may fail while the API server is down, or the operator be killed again.
                _ = self
                    .kubectl(
                        &["delete", "lease", PROGRAM, "--ignore-not-found", "-n", NAMESPACE],
                        "",
                    )
                    .await;
                _ = self.start().await;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// With the rights of its ServiceAccount.
    pub fn kubeconfig(&self) -> PathBuf {
        self.launcher.dir().join("operator.kubeconfig")
    }

    /// Linux only.
    pub fn memory(&self) -> Result<Memory> {
        let status = self.proc_file("status")?;
        let field = |name| {
            let line = status.lines().find_map(|line| line.strip_prefix(name))?;
            line.split_whitespace().next()?.parse().ok()
        };
        let (now, peak) = field("VmRSS:").zip(field("VmHWM:")).context("no figures for memory")?;
        Ok(Memory { now, peak })
    }

    /// The processor time that it has used. Linux only.
    pub fn cpu_time(&self) -> Result<Duration> {
        const TICK: Duration = Duration::from_millis(10);
        let stat = self.proc_file("stat")?;
        let user_and_system = stat.split_whitespace().skip(13).take(2).map(str::parse::<u32>);
        Ok(TICK * user_and_system.sum::<Result<u32, _>>()?)
    }

    fn proc_file(&self, name: &str) -> Result<String> {
        Ok(std::fs::read_to_string(format!("/proc/{}/{name}", self.id()?.as_raw_nonzero()))?)
    }

    fn id(&self) -> Result<Pid> {
        self.strings.lock().process.context("the operator is not running")
    }

    /// Ends it with no chance to hand over.
    pub fn kill(&self) -> Result<()> {
        Ok(kill_process(self.id()?, Signal::KILL)?)
    }

    /// Leaves it with its ports open, and answering nothing, until it is killed.
    pub fn freeze(&self) -> Result<()> {
        Ok(kill_process(self.id()?, Signal::STOP)?)
    }

    pub(crate) fn strings(&self) -> Arc<parking_lot::Mutex<Strings>> {
        self.strings.clone()
    }

    pub async fn stop(&self) -> Result<()> {
        self.strings.lock().process = None;
        match self.state.lock().await.process.take() {
            Some(process) => process.stop().await,
            None => Ok(()),
        }
    }

    /// Does what `helm upgrade --reset-values` would: other objects, and a new process.
    pub async fn upgrade(&self, values: &Values) -> Result<()> {
        self.stop().await?;
        self.install(&Build::of_this_checkout()?, values).await?;
        self.start().await
    }

    /// The chart's Deployment, in whose place this process runs.
    pub async fn deployment(&self) -> Result<Value> {
        let state = self.state.lock().await;
        Ok(state.release.as_ref().context("the chart is not installed")?.deployment.clone())
    }

    /// Everything that the operator has logged, over all its starts.
    pub async fn log(&self) -> Result<String> {
        Ok(tokio::fs::read_to_string(self.launcher.log(PROGRAM)).await?)
    }

    /// Where `/healthz`, `/readyz` and `/metrics` are.
    pub fn http_address(&self) -> SocketAddr {
        self.http_address
    }

    /// The body of one of those pages. Any status but 200 is an error.
    pub async fn get(&self, path: &str) -> Result<String> {
        http::get(self.http_address, path).await
    }

    /// The sum of the series whose name and labels hold all of `words`.
    pub async fn metric(&self, words: &[&str]) -> Result<f64> {
        let page = self.get("/metrics").await?;
        let series = page.lines().filter(|line| words.iter().all(|word| line.contains(word)));
        Ok(series
            .filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
            .fold(0.0, |sum, value| sum + value))
    }

    /// The controller's writes since it started, refused ones included.
    pub async fn writes(&self) -> Result<f64> {
        let mut writes = 0.0;
        for verb in ["create", "update", "patch", "delete"] {
            writes += self.metric(&["tidegate_api_requests_total{", verb]).await?;
        }
        Ok(writes)
    }

    /// Applies the chart. An operator that is running stays, and the next start is of `build`.
    pub async fn install(&self, build: &Build, values: &Values) -> Result<()> {
        let port = self.webhook_address.port();
        let release = Release::render(build, values, &self.admin_kubeconfig, port).await?;
        let namespace =
            json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": NAMESPACE } });
        let objects = stream(std::iter::once(&namespace).chain(&release.objects));
        self.kubectl(&["apply", "--server-side", "--filename=-"], &objects).await?;

        let mut state = self.state.lock().await;
        let dropped = stream(state.release.iter().flat_map(|old| old.dropped_by(&release)));
        if !dropped.is_empty() {
            self.kubectl(&["delete", "--filename=-"], &dropped).await?;
        }
        state.release = Some(release);
        Ok(())
    }

    /// The Deployment's command line, with the rights of its ServiceAccount and no others.
    async fn command(&self, release: &Release) -> Result<Command> {
        let request =
            ["create", "token", &release.service_account, "--duration=8760h", "-n", NAMESPACE];
        let token = self.kubectl(&request, "").await?;
        let kubeconfig = self.kubeconfig();
        let via_proxy = self.strings.lock().proxy.map(|proxy| self.endpoint.via(proxy));
        via_proxy.as_ref().unwrap_or(&self.endpoint).write_kubeconfig(
            &kubeconfig,
            token.trim(),
            NAMESPACE,
        )?;

        let mut command = Command::new(&release.program);
        command.env_clear().envs(release.env.iter().cloned());
        command.envs(std::env::var_os("RUST_LOG").map(|filter| ("RUST_LOG", filter)));
        command.env("KUBECONFIG", kubeconfig).env("NO_COLOR", "1").args(&release.args).args([
            format!("--webhook-address={}", self.webhook_address),
            format!("--webhook-host={}", self.webhook_address.ip()),
            format!("--http-address={}", self.http_address),
        ]);
        Ok(command)
    }

    async fn kubectl(&self, args: &[&str], input: &str) -> Result<String> {
        Kubectl::new(&self.admin_kubeconfig).run(args, input).await
    }
}

fn stream<'a>(objects: impl Iterator<Item = &'a Value>) -> String {
    objects.map(|object| format!("{object}\n")).collect()
}
