//! Plays five rollouts and a drain on a local control plane, slowly enough to watch.

mod picture;
mod screen;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use tidegate_e2e::scenarios::blue_green::{self, Hold};
use tidegate_e2e::scenarios::subsets::{self, Children};
use tidegate_e2e::scenarios::{V1, V2, bad_release, drains, guarded, zero_downtime};
use tidegate_e2e::{Cluster, Journal, Scenario};
use tidegate_testbed::{Options, Pace};

use screen::Screen;

const PAUSE: Duration = Duration::from_millis(2500);
const INTERRUPTED: u8 = 130;

/// Plays five rollouts and a drain on a local control plane, slowly enough to watch.
#[derive(Parser)]
struct Cli {
    /// The cases to play [default: all]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=6))]
    cases: Vec<u8>,
}

/// Each with the example that it starts from.
fn cases() -> [(Scenario, &'static str); 6] {
    let one = Scenario::new("LeaderWorkerSet: one replica rolls without downtime", async |stage| {
        zero_downtime::play(stage, 3, V1, V2).await
    });
    let two = Scenario::new(
        "LeaderWorkerSet: a bad release costs no capacity",
        bad_release::preempted_then_fixed,
    );
    let three = Scenario::new("CloneSet: blue-green, steered by maxSurge", async |stage| {
        blue_green::steered(stage, Hold::AtCreation).await
    });
    let four = Scenario::new("UnitedDeployment: replicas over subsets", async |stage| {
        subsets::play(stage, Children::CloneSets).await
    });
    let five = Scenario::new("LeaderWorkerSet: a drain costs no capacity", drains::four_groups);
    let six =
        Scenario::new("RolloutPolicy: a release that fails is rolled back", guarded::rolled_back);
    [
        (one, "zero-downtime"),
        (two, "bad-release"),
        (three, "blue-green"),
        (four, "subsets-of-clonesets"),
        (five, "drain"),
        (six, "guarded"),
    ]
}

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let mut screen = Screen::new();
    // Dropping the unfinished demo drops its cluster, which cleans up.
    let outcome = tokio::select! {
        outcome = demo(&cli, &mut screen) => outcome.map(|()| ExitCode::SUCCESS),
        _ = tokio::signal::ctrl_c() => Ok(ExitCode::from(INTERRUPTED)),
    };
    match outcome {
        Ok(code) => {
            let _ = screen
                .say("\nThe cluster is gone. `make cluster-up` starts one to try with kubectl.");
            code
        }
        // Whoever closed the pipe has seen enough.
        Err(error) if screen::is_closed(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn demo(cli: &Cli, screen: &mut Screen) -> Result<()> {
    screen.say("Starting a Kubernetes control plane and the tidegate operator on 127.0.0.1.")?;
    screen.say("Only the kubelets are simulated. Ctrl-C stops it and cleans up.")?;
    let options = Options { pace: Pace::Leisurely, ..Options::default() };
    let cluster = Arc::new(Cluster::local(options).await?);

    for (number, (scenario, example)) in (1..).zip(cases()) {
        if cli.cases.is_empty() || cli.cases.contains(&number) {
            screen.open(&format!("{number}/6 {}", scenario.name()), example)?;
            show(&scenario, cluster.clone(), screen).await?;
        }
    }
    Ok(())
}

async fn show(scenario: &Scenario, cluster: Arc<Cluster>, screen: &mut Screen) -> Result<()> {
    let journal = Journal::new();
    let mut entries = journal.follow();
    let mut play = std::pin::pin!(scenario.play(cluster, journal.clone(), PAUSE));
    loop {
        tokio::select! {
            biased;
            _ = entries.changed() => screen.update(&entries.borrow_and_update())?,
            outcome = &mut play => {
                outcome?;
                screen.update(&entries.borrow())?;
                return Ok(screen.close()?);
            }
        }
    }
}
