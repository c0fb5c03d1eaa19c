//! `adopt` and `hand-back`: move one running workload between OpenKruise and `apps.tidegate.dev`.
//!
//! Both operators go on running. Each step leaves a [`note`] on the workload, and looks at what is
//! left to do, so the command can be interrupted and repeated.

mod check;
mod children;
mod clone_set;
mod note;
mod references;
mod rest;
mod rights;
mod route;
mod united_deployment;
mod wait;

use std::time::Duration;

use anyhow::{Context, Result};

use self::route::{Progress, Route};
use crate::{
    cluster::Cluster,
    flags::{Consent, duration, within},
    outcome::Outcome,
    output::{Format, say},
};

#[derive(clap::Args)]
pub struct Args {
    /// clone/NAME or ud/NAME
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, required = true)]
    words: Vec<String>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub consent: Consent,
    /// Give up after this long, such as 10m. 0 never does
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "0")]
    pub timeout: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Adopt,
    HandBack,
}

pub async fn adopt(args: &Args, cluster: &Cluster, format: Format) -> Result<Outcome> {
    run(Direction::Adopt, &args.words, &args.options, cluster, format).await
}

pub async fn run(
    direction: Direction,
    words: &[String],
    options: &Options,
    cluster: &Cluster,
    format: Format,
) -> Result<Outcome> {
    let route = Route::new(cluster, direction, words.join("/").parse()?)?;
    let progress = route.progress().await?;
    let report = check::check(&route, &progress).await?;
    format.print(&report)?;
    if options.consent.check {
        return Ok(Outcome::failed_if(!report.is_clear()));
    }
    if !report.is_clear() {
        say("Nothing was changed.");
        return Ok(Outcome::Failed);
    }
    let early_end = match progress {
        Progress::Done => options.consent.is_a_dry_run().then_some(Outcome::Fine),
        _ => options.consent.ask(steps(&route).into_iter())?,
    };
    if let Some(outcome) = early_end {
        return Ok(outcome);
    }
    let Some(outcome) = within(options.timeout, transfer(&route)).await else {
        say("Timed out. Run this again to go on.");
        return Ok(Outcome::Failed);
    };
    outcome.context("the move has stopped; run this again to go on")?;
    let Route { from, to, .. } = &route;
    say(format_args!(
        "{from} is now {to}. Give its manifest `apiVersion: {}`.",
        to.kind.resource().api_version
    ));
    Ok(Outcome::Fine)
}

async fn transfer(route: &Route<'_>) -> Result<()> {
    match route.is_for_a_clone_set() {
        true => clone_set::transfer(route, None).await,
        false => united_deployment::transfer(route).await,
    }
}

fn steps(route: &Route) -> [String; 4] {
    let Route { from, to, .. } = route;
    match route.is_for_a_clone_set() {
        true => [
            format!("keep {from} from creating or replacing pods"),
            format!("create {to} in the same state"),
            "give it the claims and the pods".into(),
            format!("delete {from}, and let {to} run"),
        ],
        false => [
            format!("delete {from} alone, and keep it behind a finalizer"),
            "prepare its children, with their pods running".into(),
            format!("create {to}, which adopts them"),
            "remove the finalizer".into(),
        ],
    }
}
