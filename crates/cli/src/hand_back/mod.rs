//! `hand-back`: gives the LeaderWorkerSets back to the upstream operator, with their pods running.
//!
//! Upstream's StatefulSets cannot adopt pods that have a controller, so they wait while each pod is
//! given to them. It looks at what is left to do each time, so it can be interrupted and repeated.

mod check;
mod set;

use std::time::Duration;

use anyhow::{Result, ensure};
use k8s_openapi::api::{
    admissionregistration::v1::ValidatingWebhookConfiguration,
    apps::v1::{ControllerRevision, StatefulSet},
    core::v1::Pod,
};
use kube::api::ListParams;
use serde_json::Value;
use tidegate_api::{json::text, kinds::LEADER_WORKER_SET, template::items};
use tokio::time::sleep;

use self::set::Set;
use crate::{
    cluster::{Cluster, builtin, placed},
    flags::within,
    outcome::Outcome,
    output::{Format, say, warn},
    takeover::ownership_flags,
    transfer::{self, Direction},
    version::CHART_LABEL,
};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const STEPS: [&str; 5] = [
    "wait while you uninstall tidegate, or switch off its LeaderWorkerSet API",
    "delete the sets' ControllerRevisions, so that upstream stores its own",
    "wait while you install upstream",
    "give each leader, and then each worker, to upstream's StatefulSet",
    "delete the WorkerSets",
];

#[derive(clap::Args)]
pub struct Args {
    /// tclone/NAME or tud/NAME, to give that one to OpenKruise [default: all LeaderWorkerSets]
    #[arg(value_name = "KIND/NAME", num_args = 0..=2)]
    words: Vec<String>,
    #[command(flatten)]
    options: transfer::Options,
    /// Go on although a LeaderWorkerSet cannot go back unharmed
    #[arg(long, conflicts_with = "words")]
    force: bool,
}

pub async fn run(args: &Args, cluster: &Cluster, format: Format) -> Result<Outcome> {
    let Args { words, options, force } = args;
    if !words.is_empty() {
        return transfer::run(Direction::HandBack, words, options, cluster, format).await;
    }
    let cluster = &cluster.everywhere();
    let sets = Set::all(cluster).await?;
    let report = check::check(cluster, &sets).await?;
    format.print(&report)?;
    if options.consent.check || sets.iter().all(Set::is_back) {
        return Ok(Outcome::failed_if(!report.harmed.is_empty()));
    }
    if !report.harmed.is_empty() && !force {
        say("Nothing was changed. Mend that first, or pass --force.");
        return Ok(Outcome::Failed);
    }
    if let Some(outcome) = options.consent.ask(STEPS.into_iter().map(String::from))? {
        return Ok(outcome);
    }
    let outcome = within(options.timeout, hand_back(cluster, *force)).await.transpose()?;
    say(match outcome {
        Some(()) => "Upstream has the LeaderWorkerSets back.",
        None => "Timed out. Run this again to go on.",
    });
    Ok(Outcome::failed_if(outcome.is_none()))
}

async fn hand_back(cluster: &Cluster, force: bool) -> Result<()> {
    let mut last_said = String::new();
    let mut wait_for = async |what: String| {
        if what != last_said {
            say(&what);
            last_said = what;
        }
        sleep(LOOK_INTERVAL).await;
    };
    while is_served_by_tidegate(cluster).await? {
        let commands = "`helm uninstall tidegate --namespace tidegate-system`, or upgrade it with `--set apis.leaderWorkerSet=false,apis.disaggregatedSet=false`";
        wait_for(format!("Waiting for you to run {commands}. The workloads stay.")).await;
    }
    let sets = Set::all(cluster).await?;
    let harmed = check::check(cluster, &sets).await?.harmed;
    ensure!(force || harmed.is_empty(), "meanwhile, {}; pass --force to go on", harmed.join("; "));
    for set in sets.iter().filter(|set| !set.is_back() && !set.is_seen_by_upstream()) {
        for revision in &set.revisions {
            cluster.delete(&builtin::<ControllerRevision>(), revision).await?;
        }
        // Upstream needs its name, and could not change its selector.
        if let Some(placeholder) = &set.placeholder {
            cluster.delete(&builtin::<StatefulSet>(), placeholder).await?;
        }
    }
    loop {
        let mut left = Set::all(cluster).await?;
        left.retain(|set| !set.is_back() && !set.is_hashed());
        let Some(first) = left.first() else { return Ok(()) };
        for set in &left {
            // A pod may go just now. The other sets need not wait for that.
            if let Err(error) = set.hand_over(cluster).await {
                warn(format_args!("lws/{} is tried again: {error:#}", placed(&set.object)));
            }
        }
        wait_for(if left.iter().any(Set::is_seen_by_upstream) {
            format!("Handing back; sets left: {}, such as lws/{}.", left.len(), placed(&first.object))
        } else {
            format!(
                "Waiting for you to install upstream: by Helm with {}, or by `kubectl apply --server-side --force-conflicts`.",
                ownership_flags()
            )
        })
        .await;
    }
}

/// Whether its admission, or one of its pods, is still there for this API.
async fn is_served_by_tidegate(cluster: &Cluster) -> Result<bool> {
    let ours =
        async |resource| cluster.list(&resource, ListParams::default().labels(CHART_LABEL)).await;
    let plural = LEADER_WORKER_SET.resource().plural;
    let admits = |configuration: &Value| {
        let rules = items(&configuration["webhooks"]).iter().flat_map(|hook| items(&hook["rules"]));
        rules.flat_map(|rule| items(&rule["resources"])).any(|resource| *resource == plural)
    };
    let runs = |pod: &Value| {
        let mut args = items(&pod["spec"]["containers"][0]["args"]).iter().map(text);
        pod["status"]["phase"] == "Running"
            && args
                .any(|arg| arg.starts_with("--apis=") && arg.contains(LEADER_WORKER_SET.singular))
    };
    Ok(ours(builtin::<ValidatingWebhookConfiguration>()).await?.iter().any(admits)
        || ours(builtin::<Pod>()).await?.iter().any(runs))
}
