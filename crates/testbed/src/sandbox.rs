//! A scratch folder and a process group, neither of which outlives this program.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, anyhow};
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

/// Waits for its standard input to close, then removes the folder and kills its process group.
/// The kernel closes that pipe however this program ends, so even `kill -9` leaves nothing behind.
const JANITOR: &str = r#"read -r _; rm -rf -- "$1"; kill -s KILL 0"#;

pub struct Sandbox {
    janitor: std::process::Child,
    launcher: Launcher,
}

impl Sandbox {
    pub fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let dir = builder.prefix("tidegate-").permissions(private).tempdir()?.keep();
        let janitor = std::process::Command::new("sh")
            .args(["-c", JANITOR, "tidegate-janitor"])
            .arg(&dir)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start sh")?;
        let launcher = Launcher { dir, group: janitor.id().try_into()? };
        fs::create_dir(launcher.logs())?;
        Ok(Self { janitor, launcher })
    }

    pub fn launcher(&self) -> &Launcher {
        &self.launcher
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // `wait` closes the janitor's standard input first.
        let _ = self.janitor.wait();
    }
}

/// Starts programs inside a [`Sandbox`].
#[derive(Clone)]
pub struct Launcher {
    dir: PathBuf,
    group: i32,
}

impl Launcher {
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn logs(&self) -> PathBuf {
        self.dir.join("logs")
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.logs().join(format!("{name}.log"))
    }

    /// Starts `command` in the scratch folder, with its output appended to the log of that `name`.
    pub fn spawn(&self, name: &'static str, command: &mut Command) -> Result<Process> {
        let log = self.log(name);
        let output = File::options().create(true).append(true).open(&log)?;
        let child = command
            .current_dir(&self.dir)
            .process_group(self.group)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()
            .with_context(|| format!("cannot start {name}"))?;
        Ok(Process { name, child, log })
    }
}

/// A program that runs until it is stopped or its sandbox ends.
pub struct Process {
    name: &'static str,
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Waits for `ready`, but not beyond the end of the program. An error quotes the log.
    pub async fn until(&mut self, ready: impl Future<Output = Result<()>>) -> Result<()> {
        let outcome = tokio::select! {
            outcome = ready => outcome,
            status = self.child.wait() => Err(anyhow!("it ended with {}", status?)),
        };
        outcome
            .with_context(|| format!("{} did not start. Its log ends:\n{}", self.name, self.tail()))
    }

    pub fn id(&self) -> Option<Pid> {
        Pid::from_raw(self.child.id()?.try_into().ok()?)
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    pub async fn kill(&mut self) -> Result<()> {
        Ok(self.child.kill().await?)
    }

    /// Asks the program to end, as a kubelet would, and waits for that.
    pub async fn stop(mut self) -> Result<()> {
        if let Some(pid) = self.id() {
            kill_process(pid, Signal::TERM)?;
        }
        tokio::time::timeout(crate::wait::PATIENCE, self.child.wait())
            .await
            .with_context(|| format!("{} ignored SIGTERM", self.name))??;
        Ok(())
    }

    fn tail(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(20)..].join("\n")
    }
}

/// Distinct free ports. They lie below the range that the kernel hands to outgoing connections, so
/// they are still free when a program binds them later, or binds them again.
pub fn free_ports<const N: usize>() -> Result<[u16; N]> {
    let bind = |_| {
        let port = fastrand::u16(15_000..30_000);
        Some((port, TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?))
    };
    let held: Vec<_> = (0..1000).filter_map(bind).take(N).collect();
    let ports: Vec<_> = held.iter().map(|(port, _)| *port).collect();
    ports.try_into().map_err(|_| anyhow!("no free port on 127.0.0.1"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[tokio::test]
    async fn dropping_a_sandbox_ends_its_processes_and_removes_its_files() {
        let sandbox = Sandbox::new().unwrap();
        let launcher = sandbox.launcher().clone();
        let mut sleeper = launcher.spawn("sleep", Command::new("sleep").arg("30")).unwrap();
        drop(sandbox);
        assert_eq!(sleeper.child.wait().await.unwrap().signal(), Some(9));
        assert!(!launcher.dir().exists());
    }

    #[tokio::test]
    async fn a_program_that_ends_early_is_reported_with_its_log() {
        let sandbox = Sandbox::new().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", "echo no such flag; exit 2"]);
        let mut process = sandbox.launcher().spawn("sh", &mut command).unwrap();
        let error = process.until(std::future::pending()).await.unwrap_err();
        assert!(error.to_string().contains("no such flag"), "{error}");
    }
}
