//! The commands that steer a rollout by editing its workload, or by an [`order`] to its guard.

mod edit;
mod order;
mod promote;
mod rollback;
mod write;

use std::{fmt, time::Duration};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use tidegate_api::{Amount, rollout_policy::Command as Order};

use self::{
    edit::{Edit, Image},
    write::{Edited, Written},
};
use crate::{
    cluster::{Cluster, Connection},
    flags::{DryRun, amount, duration},
    outcome::Outcome,
    output::{Format, printable, say, warn},
    plan,
    workload::{Named, Target},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Go back to the stable revision, whatever was released since
    Abort(Args),
    /// Let a guarded release go on from the step that needs approval
    Approve(Args),
    /// Start a guarded release anew, also one that was rolled back
    Retry(Args),
    /// Go back to the previous revision
    Undo {
        #[command(flatten)]
        args: Args,
        /// Go back to this one instead
        #[arg(long, value_name = "NUMBER")]
        to_revision: Option<i64>,
    },
    /// Replace every pod, within the workload's budgets
    Restart(Args),
    /// Stop replacing pods. Scaling and repair go on
    Pause(Args),
    /// Go on after a pause
    Resume(Args),
    /// Set maxSurge, also in the middle of a rollout
    Surge {
        /// A number or a percentage
        #[arg(value_parser = amount)]
        value: Amount,
        #[command(flatten)]
        args: Args,
    },
    /// End a blue-green hold or a canary once the new revision serves, or skip the rest of a guarded release
    Promote {
        #[command(flatten)]
        args: Args,
        /// How long to wait for a replica of the new revision to serve. 0 never gives up
        #[arg(long, value_name = "TIME", value_parser = duration, default_value = "10m")]
        timeout: Duration,
        /// Promote although none serves
        #[arg(long)]
        force: bool,
    },
    /// Change a part of the pod template
    #[command(subcommand)]
    Set(Set),
}

#[derive(clap::Subcommand)]
pub enum Set {
    /// Give containers new images
    Image {
        /// The workload, and then CONTAINER=IMAGE for each. The name * means every container
        #[arg(value_name = "KIND/NAME CONTAINER=IMAGE", required = true)]
        words: Vec<String>,
        #[command(flatten)]
        dry_run: DryRun,
    },
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Named,
    #[command(flatten)]
    dry_run: DryRun,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    workload: Target,
    changed: bool,
    /// The one that it went back to.
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<i64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    /// Only in a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<plan::Report>,
    #[serde(skip)]
    edit: Edit,
}

pub async fn run(command: Command, connection: &Connection, format: Format) -> Result<Outcome> {
    let order = match &command {
        Command::Approve(args) => Some((args, Order::Approve)),
        Command::Retry(args) => Some((args, Order::Retry)),
        Command::Abort(args) => Some((args, Order::Abort)),
        Command::Promote { args, .. } => Some((args, Order::Promote)),
        _ => None,
    };
    if let Some((args, order)) = order {
        let (target, cluster) = (args.target.parse()?, Cluster::connect(connection).await?);
        if let Some(report) = order::give(&cluster, &target, order, args.dry_run).await? {
            format.print(&report)?;
            report.warnings.iter().filter(|_| format == Format::Text).for_each(warn);
            return Ok(Outcome::Fine);
        }
    }
    edit(command, connection, format).await
}

async fn edit(command: Command, connection: &Connection, format: Format) -> Result<Outcome> {
    let mut proof_timeout = None;
    let (target, dry_run, edit) = match command {
        Command::Approve(_) | Command::Retry(_) => {
            bail!("only a guarded release takes this command")
        }
        Command::Abort(args) => args.with(Edit::Abort)?,
        Command::Undo { args, to_revision } => args.with(Edit::Undo(to_revision))?,
        Command::Restart(args) => args.with(Edit::Restart)?,
        Command::Pause(args) => args.with(Edit::Pause)?,
        Command::Resume(args) => args.with(Edit::Resume)?,
        Command::Surge { value, args } => args.with(Edit::Surge(value))?,
        Command::Promote { args, timeout, force } => {
            proof_timeout = (!force).then_some(timeout);
            args.with(Edit::Promote)?
        }
        Command::Set(Set::Image { words, dry_run }) => {
            let (images, name): (Vec<_>, Vec<_>) = words.into_iter().partition(|w| w.contains('='));
            (name.join("/").parse()?, dry_run, Edit::Images(Image::parse_all(&images)?))
        }
    };
    let cluster = &Cluster::connect(connection).await?;
    let mut attempts = 1..crate::managers::ATTEMPTS;
    let (old, edited) = loop {
        let old = match proof_timeout {
            Some(proof_timeout) => {
                match promote::when_proven(cluster, &target, proof_timeout, dry_run).await? {
                    Ok(proven) => proven,
                    Err(why) => {
                        say(format_args!("{target} is not promoted: {why}"));
                        return Ok(Outcome::Failed);
                    }
                }
            }
            None => cluster.get(&target).await?,
        };
        if let Some(parent) = Target::parent_of(&old) {
            bail!("{target} belongs to {parent}, which would undo this: run it on that");
        }
        let edited = edit.apply(cluster, target.kind, &old).await?;
        if write::write(cluster, &target, &old, &edited, dry_run).await? == Written::Yes {
            break (old, edited);
        }
        attempts.next().with_context(|| format!("{target} keeps changing: try again"))?;
    };
    let Edited { object, revision, warnings } = edited;
    let plan = match dry_run.is_on {
        true => Some(plan::of_edit(cluster, target.kind, &old, &object).await?),
        false => None,
    };
    let report =
        Report { workload: target, changed: object != old, revision, warnings, plan, edit };
    format.print(&report)?;
    // A script reads them in the JSON.
    report.warnings.iter().filter(|_| format == Format::Text).for_each(warn);
    Ok(Outcome::Fine)
}

impl Args {
    fn with(self, edit: Edit) -> Result<(Target, DryRun, Edit)> {
        Ok((self.target.parse()?, self.dry_run, edit))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let revision = self.revision.unwrap_or_default();
        let done = match &self.edit {
            Edit::Promote if !self.changed => "has no partition or hold to end".into(),
            Edit::Abort if !self.changed => format!("is on its stable revision {revision} already"),
            _ if !self.changed => "unchanged".into(),
            Edit::Abort => format!("rolled back to revision {revision}, the stable one"),
            Edit::Undo(_) => format!("rolled back to revision {revision}"),
            Edit::Restart => "restarted".into(),
            Edit::Pause => "paused".into(),
            Edit::Resume => "resumed".into(),
            Edit::Surge(amount) => format!("has maxSurge {amount}"),
            Edit::Promote => "promoted".into(),
            Edit::Images(_) => "image updated".into(),
        };
        let done = printable(&format!("{} {done}", self.workload));
        match &self.plan {
            Some(plan) => write!(f, "{done} (dry run)\n\n{plan}"),
            None => writeln!(f, "{done}"),
        }
    }
}
