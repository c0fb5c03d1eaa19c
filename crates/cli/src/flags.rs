//! Flags and values that several commands take.

use std::{io, time::Duration};

use anyhow::{Context, Result, bail};
use jiff::SignedDuration;
use tidegate_api::Amount;

use crate::{outcome::Outcome, output::say};

#[derive(Clone, Copy, clap::Args)]
pub struct DryRun {
    /// Change nothing, and show what would follow
    #[arg(
        long = "dry-run", value_name = "server", num_args = 0..=1, require_equals = true,
        default_value = "none", default_missing_value = "server", value_parser = is_a_dry_run,
        action = clap::ArgAction::Set, hide_default_value = true,
    )]
    pub is_on: bool,
}

/// kubectl's values.
fn is_a_dry_run(text: &str) -> Result<bool> {
    match text {
        "server" | "client" | "true" => Ok(true),
        "none" | "false" => Ok(false),
        _ => bail!("write --dry-run by itself"),
    }
}

/// The flags of a command that moves workloads from one operator to another.
#[derive(clap::Args)]
pub struct Consent {
    /// Only report what is in the way, and exit with 1 if anything is
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    dry_run: DryRun,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

impl Consent {
    pub fn is_a_dry_run(&self) -> bool {
        self.dry_run.is_on
    }

    /// Lists the `steps`, and asks. Returns how the command ends if it is not to take them.
    pub fn ask(&self, steps: impl Iterator<Item = String>) -> Result<Option<Outcome>> {
        say("It will:");
        (1..).zip(steps).for_each(|(number, step)| say(format_args!("  {number}. {step}")));
        if self.dry_run.is_on || self.yes {
            return Ok(self.dry_run.is_on.then_some(Outcome::Fine));
        }
        eprint!("Go on? [y/N] ");
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        let agrees = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
        if !agrees {
            say("Nothing was changed. A script can pass --yes.");
        }
        Ok((!agrees).then_some(Outcome::Failed))
    }
}

pub fn amount(text: &str) -> Result<Amount> {
    let value = text.parse::<u64>().map_or_else(|_| text.into(), serde_json::Value::from);
    Amount::try_from(value).ok().context("write a number, or a percentage such as 25%")
}

/// As for kubectl's `--request-timeout`, a bare number is seconds.
pub fn duration(text: &str) -> Result<Duration> {
    let parsed = text.parse().map(SignedDuration::from_secs).or_else(|_| text.parse());
    let positive = parsed.ok().and_then(|parsed| parsed.try_into().ok());
    positive.context("write a number and a unit, such as 90s")
}

/// `None` if the work is not done within `limit`. A limit of 0 is none.
pub async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    if limit.is_zero() { Some(work.await) } else { tokio::time::timeout(limit, work).await.ok() }
}
