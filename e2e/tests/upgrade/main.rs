//! Upgrades from the first release, as `hack/first-release` builds it, to this checkout.

mod chart;
mod kinds;
mod plugin;
mod rollouts;
mod snapshot;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::{TryStreamExt, stream::FuturesUnordered};
use tidegate_e2e::{Cluster, Journal, Scenario, Stage};
use tidegate_testbed::{Build, Options, Values, repository, wait};
use tokio::sync::Barrier;

use kinds::{Kind, Set};

#[tokio::test(flavor = "multi_thread")]
async fn rollouts_go_on_with_the_old_values_reused() -> Result<()> {
    let chart = chart::with_old_defaults()?;
    let build = Build { chart: chart.path().into(), ..Build::of_this_checkout()? };
    across_upgrade(&build, &Values::none(), rollouts::cases(), rollouts::goes_on).await
}

#[tokio::test(flavor = "multi_thread")]
async fn rollouts_go_on_with_every_new_feature_on() -> Result<()> {
    let build = Build::of_this_checkout()?;
    across_upgrade(&build, &Values::default(), rollouts::cases(), rollouts::goes_on).await
}

#[tokio::test(flavor = "multi_thread")]
async fn the_old_plugin_steers_the_new_operator() -> Result<()> {
    let reports_holds = |kind: &Kind| matches!(kind.set(), Set::CloneSet | Set::LeaderWorkerSet);
    let cases = Kind::ALL.into_iter().filter(reports_holds).collect();
    across_upgrade(&Build::of_this_checkout()?, &Values::default(), cases, plugin::steers).await
}

/// A file of the first release, as it is unpacked and built.
fn old(path: &str) -> Result<PathBuf> {
    let path = repository().join("target/first-release").join(path);
    ensure!(path.exists(), "{} is missing: run `make upgrade`", path.display());
    Ok(path)
}

fn old_build() -> Result<Build> {
    Ok(Build { operator: old("target/debug/tidegate")?, chart: old("charts/tidegate")? })
}

async fn old_cluster() -> Result<Cluster> {
    let (build, values) = (Some(old_build()?), Values::none());
    Cluster::local(Options { build, values, ..Options::default() }).await
}

/// The one upgrade that all the scripts on a cluster go through.
struct Upgrade(Barrier);

impl Upgrade {
    /// It starts once every script waits here.
    async fn happens(&self) {
        self.0.wait().await;
        self.0.wait().await;
    }

    async fn perform(&self, cluster: &Cluster, build: &Build, values: &Values) -> Result<()> {
        let operator = cluster.testbed().context("no testbed")?.operator();
        self.0.wait().await;
        // As in a Deployment's rollout, the old operator lives to see the new definitions.
        operator.install(build, values).await?;
        operator.stop().await?;
        operator.start().await?;
        // Before that, a wait for a workload's series would only load the machine.
        wait::until("the new operator to lead", || async {
            ensure!(operator.metric(&["tidegate_leader "]).await? == 1.0, "it does not");
            Ok(())
        })
        .await?;
        self.0.wait().await;
        Ok(())
    }
}

/// Plays `script` for all cases at once, each in its own namespace, starting on the first release.
async fn across_upgrade<Case: Copy + std::fmt::Debug>(
    build: &Build,
    values: &Values,
    cases: Vec<Case>,
    script: impl AsyncFn(&Stage, Case, &Upgrade) -> Result<()>,
) -> Result<()> {
    let cluster = Arc::new(old_cluster().await?);
    let upgrade = Upgrade(Barrier::new(cases.len() + 1));
    let play = async |case| {
        let script = async |stage: &Stage| script(stage, case, &upgrade).await;
        let outcome = Scenario::perform(script, cluster.clone(), Journal::new(), Duration::ZERO);
        outcome.await.with_context(|| format!("{case:?}"))
    };
    // Unordered, as a failure must not wait behind a script that waits for the upgrade.
    let scripts = FuturesUnordered::from_iter(cases.into_iter().map(play)).try_collect::<()>();
    tokio::try_join!(scripts, upgrade.perform(&cluster, build, values)).map(drop)
}
