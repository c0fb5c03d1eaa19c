//! The command line.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use jiff::SignedDuration;
use tidegate_api::Amount;

use crate::{output::Format, workload::Target};

/// Preview, follow and steer the rollouts of LeaderWorkerSets, CloneSets and UnitedDeployments.
#[derive(Parser)]
#[command(
    name = "kubectl-tidegate",
    bin_name = "kubectl tidegate",
    version,
    after_help = "Exit codes: 0 if all is well, 1 if a check or a rollout failed, 2 on any other error."
)]
pub struct Args {
    #[command(flatten)]
    pub connection: Connection,
    /// How to print
    #[arg(short, long, global = true, default_value = "text")]
    pub output: Format,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(clap::Args)]
pub struct Connection {
    /// The namespace [default: the context's]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig context
    #[arg(long, global = true)]
    pub context: Option<String>,
    /// The kubeconfig file
    #[arg(long, global = true)]
    pub kubeconfig: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Preview what applying manifests would do
    Plan(Plan),
    /// Check manifests by admission's rules, without a cluster
    Lint(Files),
    /// Follow a rollout until it ends, or list all workloads
    Status(Status),
    /// List a workload's revisions, or show what one changed
    History(History),
    /// Go back to an earlier revision
    Undo {
        #[command(flatten)]
        target: Named,
        /// [default: the one before the present]
        #[arg(long, value_name = "NUMBER")]
        to_revision: Option<i64>,
    },
    /// Replace every pod, within the workload's budgets
    Restart(Named),
    /// Stop replacing pods. Scaling and repair go on
    Pause(Named),
    /// Go on after a pause
    Resume(Named),
    /// Set maxSurge, also in the middle of a rollout
    Surge {
        /// A number or a percentage
        #[arg(value_parser = amount)]
        value: Amount,
        #[command(flatten)]
        target: Named,
    },
    /// End a blue-green hold or a canary
    Promote(Named),
    /// Report what stands between this cluster and a takeover from upstream
    Takeover {
        /// Change nothing. The chart's `takeover` values do the rest
        #[arg(long, required = true)]
        check: bool,
    },
    /// Print a script that completes kubectl-tidegate in a shell
    Completion { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
pub struct Named {
    /// lws/NAME, clone/NAME or ud/NAME
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, required = true)]
    words: Vec<String>,
}

impl Named {
    pub fn parse(&self) -> Result<Target> {
        self.words.join("/").parse()
    }
}

#[derive(clap::Args)]
pub struct Files {
    /// A file or folder of manifests, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true)]
    pub paths: Vec<PathBuf>,
    /// Read the folders within a folder too
    #[arg(short = 'R', long)]
    pub recursive: bool,
}

#[derive(clap::Args)]
pub struct Plan {
    #[command(flatten)]
    pub files: Files,
    /// Start from these manifests, at rest, and use no cluster
    #[arg(long, value_name = "FILE")]
    pub from: Vec<PathBuf>,
    /// Fail if fewer replicas than this would serve at any moment
    #[arg(long, value_name = "N")]
    pub fail_below: Option<u32>,
    /// The chart's surgeFirstTimeoutSeconds, if you set it
    #[arg(long, value_name = "SECONDS")]
    pub surge_first_timeout_seconds: Option<u32>,
}

#[derive(clap::Args)]
pub struct Status {
    /// lws/NAME, clone/NAME or ud/NAME [default: all, once]
    #[arg(value_name = "KIND/NAME", num_args = 1..=2)]
    pub words: Vec<String>,
    /// List the workloads of every namespace
    #[arg(short = 'A', long, conflicts_with = "words")]
    pub all_namespaces: bool,
    /// Follow until the rollout ends
    #[arg(short, long, default_value_t = true, default_missing_value = "true", num_args = 0..=1, require_equals = true, action = clap::ArgAction::Set)]
    pub watch: bool,
    /// Give up after this long, such as 90s or 10m. 0 never does
    #[arg(long, value_parser = duration, default_value = "0")]
    pub timeout: std::time::Duration,
}

#[derive(clap::Args)]
pub struct History {
    #[command(flatten)]
    pub target: Named,
    /// Show how this revision differs from the one before it
    #[arg(long, value_name = "NUMBER")]
    pub revision: Option<i64>,
    /// Compare it with this one instead
    #[arg(long, value_name = "NUMBER", requires = "revision")]
    pub against: Option<i64>,
}

fn amount(text: &str) -> Result<Amount> {
    let value = text.parse::<u64>().map_or_else(|_| text.into(), serde_json::Value::from);
    Amount::try_from(value).ok().context("write a number, or a percentage such as 25%")
}

fn duration(text: &str) -> Result<std::time::Duration> {
    let parsed = if text == "0" { Ok(SignedDuration::ZERO) } else { text.parse() };
    parsed
        .ok()
        .and_then(|parsed| parsed.try_into().ok())
        .context("write a number and a unit, such as 90s")
}
