//! `status`: how rollouts stand, live.

mod fleet;
mod report;
mod screen;
mod tree;

use std::{collections::BTreeSet, pin::pin, time::Duration};

use anyhow::{Context, Result, ensure};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use kube::{
    api::ListParams,
    runtime::{WatchStreamExt, watcher},
};
use serde_json::Value;
use tidegate_api::{
    kinds::{self, KindInfo},
    status::Verdict,
};
use tokio::time::{sleep, timeout};

pub use self::report::rollout_of;
use self::{fleet::Fleet, report::Report, screen::Screen};
use crate::{
    cluster::{Cluster, Connection, Forbidden},
    flags::{duration, within},
    manifest::Files,
    outcome::Outcome,
    output::{Format, say},
    workload::{Target, targets},
};

/// Not every change of a pod changes the status.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LOOKS_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// lws/NAME, clone/NAME, ud/NAME, dset/NAME, tclone/NAME or tud/NAME [default: list all, once]
    #[arg(value_name = "KIND/NAME", conflicts_with_all = ["paths", "kustomize", "selector"])]
    words: Vec<String>,
    #[command(flatten)]
    files: Files,
    /// Follow the workloads that have these labels
    #[arg(short = 'l', long, conflicts_with_all = ["paths", "kustomize"])]
    selector: Option<String>,
    /// Look in every namespace
    #[arg(short = 'A', long, conflicts_with_all = ["words", "paths", "kustomize"])]
    all_namespaces: bool,
    /// Follow until the rollouts end
    #[arg(short, long, default_value_t = true, default_missing_value = "true", num_args = 0..=1, require_equals = true, action = clap::ArgAction::Set)]
    watch: bool,
    /// Give up after this long, such as 90s or 10m. 0 never does
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "0")]
    timeout: Duration,
    /// Exit with 1 as soon as a workload is Blocked, or a release visibly fails
    #[arg(long)]
    fail_fast: bool,
}

/// A workload to follow, and the way to its namespace.
type Followed = (Cluster, Target);

pub async fn run(args: &Args, connection: &Connection, format: Format) -> Result<Outcome> {
    let cluster = Cluster::connect(connection).await?;
    let cluster = &if args.all_namespaces { cluster.everywhere() } else { cluster };
    let followed: Vec<Followed> = if let Some(selector) = &args.selector {
        let found = list(cluster, ListParams::default().labels(selector)).await?;
        ensure!(!found.is_empty(), "no workload has the labels {selector}");
        let follow = |(kind, object): &(&'static KindInfo, Value)| {
            Ok((cluster.around(object)?, Target::of(kind, object)))
        };
        found.iter().map(follow).collect::<Result<_>>()?
    } else if args.files.are_given() {
        let manifests = args.files.read_workloads()?;
        let follow = |manifest: &crate::manifest::Manifest| {
            manifest.check(connection)?;
            Ok((manifest.home(cluster)?, manifest.target()))
        };
        manifests.iter().map(follow).collect::<Result<_>>()?
    } else if args.words.is_empty() {
        return overview(args, cluster, format).await;
    } else {
        targets(&args.words)?.into_iter().map(|target| (cluster.clone(), target)).collect()
    };
    follow(args, &followed, format).await
}

async fn list(cluster: &Cluster, query: ListParams) -> Result<Vec<(&'static KindInfo, Value)>> {
    let (mut all, mut refusals) = (Vec::new(), Vec::new());
    for &kind in kinds::ALL {
        match cluster.list(&kind.resource(), query.clone()).await {
            Ok(found) => all.extend(found.into_iter().map(|workload| (kind, workload))),
            // The chart gives users no rights over an API that is switched off.
            Err(error) if error.is::<Forbidden>() => refusals.push(error),
            Err(error) => return Err(error),
        }
    }
    match refusals.len() == kinds::ALL.len() {
        true => Err(refusals.swap_remove(0)),
        false => Ok(all),
    }
}

async fn overview(args: &Args, cluster: &Cluster, format: Format) -> Result<Outcome> {
    let all = list(cluster, ListParams::default()).await?;
    let look = async |(kind, workload): &(&'static KindInfo, Value)| {
        let report = Report::of(&cluster.around(workload)?, kind, workload).await;
        report.with_context(|| Target::of(kind, workload))
    };
    let reports: Vec<_> =
        stream::iter(&all).map(look).buffered(LOOKS_AT_ONCE).try_collect().await?;
    if reports.is_empty() {
        eprintln!("No workloads found.");
    }
    format.print(&Fleet::of(&reports))?;
    Ok(conclude(reports.iter().filter(|_| args.fail_fast).filter_map(|r| failure(args, r))))
}

async fn follow(args: &Args, followed: &[Followed], format: Format) -> Result<Outcome> {
    let look = async |(cluster, target): &Followed| {
        Report::of(cluster, target.kind, &cluster.get(target).await?).await
    };
    let looks = stream::iter(followed).map(look).buffered(LOOKS_AT_ONCE);
    let mut reports: Vec<_> = looks.try_collect().await?;
    let mut screen = Screen::new(format);
    screen.show(&reports)?;

    let is_open = |report: &Report| report.verdict != Verdict::Done;
    let has_failed = |report: &Report| failure(args, report).is_some();
    let wait = async {
        let mut changes = pin!(changes(followed).ready_chunks(usize::from(u16::MAX)));
        while args.watch && reports.iter().any(is_open) && !reports.iter().any(has_failed) {
            sleep(SHORTEST_PAUSE).await;
            _ = timeout(LONGEST_PAUSE, changes.next()).await;
            let open = followed.iter().zip(&mut reports).filter(|(_, report)| is_open(report));
            let look_again = async |(workload, report): (_, &mut Report)| {
                look(workload).await.map(|now| *report = now)
            };
            stream::iter(open).map(Ok).try_for_each_concurrent(LOOKS_AT_ONCE, look_again).await?;
            screen.show(&reports)?;
        }
        anyhow::Ok(())
    };
    Ok(match within(args.timeout, wait).await.transpose()? {
        Some(()) => conclude(reports.iter().filter_map(|report| failure(args, report))),
        None => {
            let open = reports.iter().filter(|report| is_open(report));
            conclude(open.map(|report| format!("{}: timed out", report.workload)))
        }
    })
}

/// An item for each change to a workload of the same kind and namespace as a followed one.
fn changes(followed: &[Followed]) -> impl Stream<Item = ()> {
    let mut watched = BTreeSet::new();
    let distinct = followed.iter().filter(|(home, it)| watched.insert((home.namespace(), it.kind)));
    stream::select_all(distinct.map(|(cluster, target)| {
        let config = match followed {
            [_] => watcher::Config::default().fields(&format!("metadata.name={}", target.name)),
            _ => watcher::Config::default(),
        };
        watcher(cluster.api(&target.kind.resource()), config).default_backoff().map(drop).boxed()
    }))
}

fn failure(args: &Args, report: &Report) -> Option<String> {
    let late = report.past_deadline.then_some("the rollout is past its progress deadline");
    let rejected = report.is_rejected.then_some(report.message.as_str());
    let why = rejected.or(late).or(report.failure.as_deref().filter(|_| args.fail_fast))?;
    Some(format!("{}: {why}", report.workload))
}

fn conclude(failures: impl Iterator<Item = String>) -> Outcome {
    Outcome::failed_if(failures.inspect(|failure| say(failure)).count() > 0)
}
