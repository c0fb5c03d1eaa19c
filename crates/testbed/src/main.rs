//! Leaves a testbed running for `kubectl`.

use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use clap::{Parser, Subcommand};
use rustix::process::{Pid, Signal, kill_process};
use tidegate_testbed::{Options, Testbed, Values, repository};
use tokio::signal::unix::{SignalKind, signal};

/// A local control plane with simulated kubelets and the tidegate operator.
#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    action: Action,
    /// The folder for the kubeconfig and the logs.
    #[arg(long, global = true, default_value_os_t = repository().join(".cluster"))]
    dir: PathBuf,
}

#[derive(Subcommand)]
enum Action {
    /// Start the cluster in the background, and return when it is ready.
    Up {
        /// A chart value, as for Helm.
        #[arg(long, value_name = "KEY=VALUE")]
        set: Vec<String>,
        /// Stay in the foreground until Ctrl-C or `down`.
        #[arg(long)]
        foreground: bool,
    },
    /// Stop the cluster and remove its state.
    Down,
}

fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(Cli { action, dir }: Cli) -> Result<()> {
    fs::create_dir_all(&dir)?;
    let folder = Folder(dir.canonicalize()?);
    match action {
        Action::Up { foreground: false, .. } => up_in_background(&folder),
        Action::Up { set, .. } => up(&folder, set.into_iter().fold(Values::default(), Values::set)),
        Action::Down => down(&folder),
    }
}

struct Folder(PathBuf);

impl Folder {
    fn kubeconfig(&self) -> PathBuf {
        self.0.join("kubeconfig")
    }

    fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    /// Locked for as long as the cluster runs, so a process id that is left over harms no one.
    fn pid_file(&self) -> Result<File> {
        Ok(File::options().create(true).read(true).append(true).open(self.0.join("testbed.pid"))?)
    }

    fn unpublish(&self) {
        let _ = fs::remove_file(self.kubeconfig());
        let _ = fs::remove_file(self.logs());
    }
}

/// Runs `up --foreground` and relays the one line that it prints when the cluster is ready.
fn up_in_background(folder: &Folder) -> Result<()> {
    let errors = folder.0.join("testbed.log");
    let mut server = Command::new(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .arg("--foreground")
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(File::create(&errors)?)
        .spawn()?;
    let output = BufReader::new(server.stdout.take().context("no standard output")?);
    let Some(ready) = output.lines().next() else {
        server.wait()?;
        bail!("{}", fs::read_to_string(errors)?.trim().trim_start_matches("error: "));
    };
    println!("{}", ready?);
    Ok(())
}

#[tokio::main]
async fn up(folder: &Folder, values: Values) -> Result<()> {
    let mut pid_file = folder.pid_file()?;
    ensure!(pid_file.try_lock().is_ok(), "the cluster is already up: `make cluster-down` stops it");
    pid_file.set_len(0)?;
    write!(pid_file, "{}", std::process::id())?;
    let mut terminate = signal(SignalKind::terminate())?;

    let testbed = Testbed::start(Options { values, ..Options::default() }).await?;
    folder.unpublish();
    fs::copy(testbed.kubeconfig(), folder.kubeconfig())?;
    std::os::unix::fs::symlink(testbed.logs(), folder.logs())?;
    // If no one reads this, `up` was interrupted, and the cluster is not wanted.
    let kubeconfig = folder.kubeconfig();
    if writeln!(std::io::stdout(), "Ready: export KUBECONFIG={}", kubeconfig.display()).is_ok() {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    }
    folder.unpublish();
    Ok(())
}

fn down(folder: &Folder) -> Result<()> {
    let pid_file = folder.pid_file()?;
    match pid_file.try_lock() {
        Ok(()) => println!("No cluster is up."),
        Err(TryLockError::WouldBlock) => {
            let pid = std::io::read_to_string(&pid_file)?.parse().ok().and_then(Pid::from_raw);
            kill_process(pid.context("testbed.pid holds no process id")?, Signal::TERM)?;
            pid_file.lock()?;
            println!("The cluster is down.");
        }
        Err(TryLockError::Error(error)) => return Err(error.into()),
    }
    folder.unpublish();
    Ok(())
}
