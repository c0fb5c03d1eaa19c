//! The command line.

use clap::{Parser, Subcommand};

use crate::{
    cluster::Connection, hand_back, history, manifest::Files, output::Format, plan, status, steer,
    takeover, transfer, version,
};

/// Preview, follow and steer the rollouts of LeaderWorkerSets, CloneSets, UnitedDeployments and
/// DisaggregatedSets.
#[derive(Parser)]
#[command(
    name = "kubectl-tidegate",
    bin_name = "kubectl tidegate",
    version,
    after_help = "Exit codes: 0 if all is well, 1 if a check or a rollout failed, 2 on any other error."
)]
pub struct Args {
    /// How to print
    #[arg(short, long, global = true, default_value = "text")]
    pub output: Format,
    #[command(flatten)]
    pub connection: Connection,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Preview what applying manifests would do
    Plan(plan::Args),
    /// Check manifests by admission's rules, without a cluster
    Lint(Files),
    /// Follow rollouts until they end, or list all workloads
    Status(status::Args),
    /// List a workload's revisions, or show what one changed
    History(history::Args),
    #[command(flatten)]
    Steer(steer::Command),
    /// Stop the upstream operators, so that tidegate can adopt their workloads
    Takeover(takeover::Args),
    /// Move a running CloneSet or UnitedDeployment from OpenKruise to apps.tidegate.dev
    Adopt(transfer::Args),
    /// Give one such workload, or all LeaderWorkerSets, back to upstream with their pods running
    HandBack(hand_back::Args),
    /// Print a script that completes kubectl-tidegate in a shell
    Completion { shell: clap_complete::Shell },
    #[command(name = "__complete", hide = true)]
    Complete { words: Vec<String> },
    /// Print the versions of the plugin and of the operator
    Version(version::Args),
}
