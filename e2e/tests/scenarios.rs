//! Runs the scenarios on one shared cluster, behind libtest's command line.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use libtest_mimic::{Arguments, Trial};
use parking_lot::RwLock;
use tidegate_e2e::{Backend, Cluster, Journal, Scenario, Sharing, scenarios};
use tokio::runtime::{Handle, Runtime};

/// The cluster, once started. A scenario that runs alone holds the lock for writing.
type Shared = Arc<RwLock<Option<Arc<Cluster>>>>;

fn main() -> Result<ExitCode> {
    let backend = Backend::from_env();
    let mut args = Arguments::from_args();
    // Scenarios mostly wait, so the number of cores is no guide.
    args.test_threads.get_or_insert(match backend {
        Backend::Local => 8,
        Backend::Kind(_) => 4,
    });

    let runtime = Runtime::new()?;
    let cluster = Shared::default();
    let mut scenarios = scenarios::all();
    scenarios.sort_by_key(Scenario::sharing);
    let trials: Vec<_> = scenarios
        .into_iter()
        .map(|scenario| trial(scenario, &backend, cluster.clone(), runtime.handle().clone()))
        .collect();

    let will_run = |trial| !args.is_filtered_out(trial) && !args.is_ignored(trial);
    if !args.list && trials.iter().any(will_run) {
        *cluster.write() = Some(Arc::new(runtime.block_on(Cluster::open(&backend))?));
    }
    Ok(libtest_mimic::run(&args, trials).exit_code())
}

fn trial(scenario: Scenario, backend: &Backend, shared: Shared, runtime: Handle) -> Trial {
    let ignored = !scenario.runs_on(backend);
    let trial = Trial::test(scenario.name().to_owned(), move || {
        let play = |cluster: &Option<Arc<Cluster>>| {
            let cluster = cluster.clone().ok_or("the cluster was not started")?;
            let outcome = runtime.block_on(scenario.play(cluster, Journal::new(), Duration::ZERO));
            outcome.map_err(|error| format!("{error:#}").into())
        };
        match scenario.sharing() {
            Sharing::WithOthers => play(&shared.read()),
            Sharing::Alone => play(&shared.write()),
        }
    });
    trial.with_ignored_flag(ignored)
}
