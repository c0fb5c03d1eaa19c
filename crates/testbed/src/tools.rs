//! Finding and running the Kubernetes programs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

/// The checkout that this program was built from.
pub fn repository() -> &'static Path {
    let this_crate = Path::new(env!("CARGO_MANIFEST_DIR"));
    this_crate.ancestors().nth(2).unwrap_or(this_crate)
}

/// The pinned copy of a program, or else the one on `PATH`.
pub fn tool(name: &str) -> Result<Command> {
    let path = env::var_os("PATH").unwrap_or_default();
    std::iter::once(repository().join(".tools/bin"))
        .chain(env::split_paths(&path))
        .map(|dir| dir.join(name))
        .find(|program| program.is_file())
        .map(Command::new)
        .with_context(|| {
            format!(
                "{name} is neither in .tools/bin nor on PATH: run `make test`, which installs it"
            )
        })
}

/// A program that Cargo built along with the running program. A test runs from `deps` below it.
pub fn built(name: &str) -> Result<PathBuf> {
    let this = std::env::current_exe()?;
    let folders = this.ancestors().skip(1).take(2);
    folders
        .map(|folder| folder.join(name))
        .find(|program| program.is_file())
        .with_context(|| format!("{name} is not built: run `cargo build --workspace`"))
}

/// Runs `command` to its end and returns what it printed.
pub async fn output(command: &mut Command, input: &str) -> Result<String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn()?;
    let mut stdin = child.stdin.take().context("no standard input")?;
    // A program that stops reading says why on standard error, which beats "broken pipe".
    let feed = async move { stdin.write_all(input.as_bytes()).await.ok() };
    let output = tokio::join!(feed, child.wait_with_output()).1?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?)
}

/// A client for the cluster in that file, and for no other.
pub async fn connect(kubeconfig: &Path) -> Result<Client> {
    client_of(Kubeconfig::read_from(kubeconfig)?).await
}

pub async fn client_of(file: Kubeconfig) -> Result<Client> {
    let mut config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
    // A retry would hide a refusal, such as that of an eviction.
    config.default_retry = false;
    config.proxy_url = None;
    Ok(config.try_into()?)
}

/// `kubectl`, kept away from the user's own configuration and cache.
pub struct Kubectl {
    kubeconfig: PathBuf,
}

impl Kubectl {
    pub fn new(kubeconfig: &Path) -> Self {
        Self { kubeconfig: kubeconfig.to_owned() }
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    pub async fn run(&self, args: &[&str], input: &str) -> Result<String> {
        let home = TempDir::new()?;
        let mut kubectl = tool("kubectl")?;
        kubectl.env("HOME", home.path()).env("KUBECONFIG", &self.kubeconfig).args(args);
        output(&mut kubectl, input).await.with_context(|| format!("kubectl {}", args.join(" ")))
    }
}
