//! Drives every kind through random edits while everything around the operator fails.

mod drain;
mod round;
mod subject;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use futures::future::try_join_all;
use tidegate_e2e::{Cluster, Journal, Scenario, Stage};
use tidegate_testbed::{Mischief, Options, Testbed};
use tokio::sync::watch;

use crate::round::{Player, Tally};
use crate::subject::Subject;

const ODDS: [(Mischief, f64); 7] = [
    (Mischief::Kill, 0.01),
    (Mischief::DropReply, 0.03),
    (Mischief::Throttle, 0.005),
    (Mischief::Fail, 0.02),
    (Mischief::DelayWatch, 0.005),
    (Mischief::CutWatch, 0.005),
    (Mischief::ExpireWatch, 0.05),
];
const PLAYERS: [Subject; 7] = [
    Subject::Groups,
    Subject::Clones,
    Subject::Subsets,
    Subject::GroupsInPlace,
    Subject::ClonesInPlace,
    Subject::HashGroups,
    Subject::Roles,
];
const ROUNDS_PER_RESTART: u32 = 5;

#[derive(Clone, Copy, Parser)]
#[command(about = "Runs rollouts on a local control plane, with faults")]
struct Flags {
    /// Settles every edit, every deleted or evicted pod, and the proxy's dice [default: a random one]
    #[arg(long)]
    seed: Option<u64>,
    /// How many rollouts each of the seven workloads makes
    #[arg(long, default_value_t = 40)]
    rounds: u32,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Flags { seed, rounds } = Flags::parse();
    let seed = seed.unwrap_or_else(|| fastrand::u32(..).into());
    println!("Chaos with --seed {seed} --rounds {rounds}");
    let Err(error) = run(seed, rounds).await else { return ExitCode::SUCCESS };
    // The cause comes last, as the end of a log may be all that is kept.
    let report = format!("{error:#}");
    let (cause, evidence) = report.split_once('\n').unwrap_or((&report, ""));
    eprintln!("{evidence}\n\nerror: {cause}");
    eprintln!("Replay with `make chaos SEED={seed} ROUNDS={rounds}`.");
    ExitCode::FAILURE
}

async fn run(seed: u64, rounds: u32) -> Result<()> {
    let began = Instant::now();
    let options =
        Options { gapless_pod_watches: true, priority_and_fairness: true, ..Options::default() };
    let cluster = Arc::new(Cluster::local(options).await?);
    let testbed = cluster.testbed().context("no testbed")?;
    let proxy = testbed.start_proxy(seed).await?;
    testbed.operator().stop().await?;
    testbed.operator().start().await?;
    drain::fail_closed(&cluster).await?;
    proxy.set_odds(&ODDS);

    let tally = watch::Sender::new(Tally::default());
    let play = |(number, subject)| {
        let (cluster, tally) = (cluster.clone(), &tally);
        async move {
            let script = async |stage: &Stage| {
                let rng = fastrand::Rng::with_seed(seed.wrapping_add(number));
                Player::deploy(stage, subject, rng, tally).await?.play(rounds).await
            };
            Scenario::perform(script, cluster, Journal::new(), Duration::ZERO).await
        }
    };
    let total = rounds * PLAYERS.len() as u32;
    let faults = async {
        let restarts = restart_now_and_then(testbed, tally.subscribe(), total).await?;
        proxy.set_odds(&[]);
        Ok(restarts)
    };
    let (_, restarts) = tokio::select! {
        outcome = async { tokio::try_join!(try_join_all((0..).zip(PLAYERS).map(play)), faults) } => outcome?,
        never = testbed.operator().keep_alive() => match never {},
    };

    let Tally { rollouts, edits, deleted_pods, drains } = *tally.borrow();
    println!(
        "{rollouts} rollouts with {edits} edits in {} s, and no promise broken",
        began.elapsed().as_secs()
    );
    println!(
        "{deleted_pods:6} pods deleted\n{drains:6} drains, each with a kill\n{restarts:6} restarts of the API server"
    );
    proxy.counts().iter().for_each(|(mischief, count)| println!("{count:6} {mischief:?}"));
    Ok(())
}

/// Returns how often, once each player has about one round left.
async fn restart_now_and_then(
    testbed: &Testbed,
    mut tally: watch::Receiver<Tally>,
    total: u32,
) -> Result<usize> {
    let players = PLAYERS.len() as u32;
    let mut reach = async |count| {
        tally.wait_for(|tally| tally.rollouts >= count).await.map(drop).map_err(|e| anyhow!(e))
    };
    let last = total.saturating_sub(players);
    let moments = (players..last).step_by((players * ROUNDS_PER_RESTART) as usize);
    for moment in moments.clone() {
        reach(moment).await?;
        testbed.restart_api_server().await?;
    }
    reach(last).await?;
    Ok(moments.count())
}
