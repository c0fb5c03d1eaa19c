//! How long it takes until all pods exist.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tidegate_testbed::Options;
use tokio::time::sleep;

use crate::bare::Made;
use crate::lab::{Cost, Lab, Room};
use crate::loads::{clones, deployment, groups, is_served, parked, stateful_set};
use crate::row;
use crate::statistics::{MeanRatio, median};

const PODS: usize = 800;
/// Long enough for the last status to be stored, and for every controller to fall idle.
const CALM: Duration = Duration::from_millis(1500);

pub async fn compare(lab: &Lab, runs: u8) -> Result<()> {
    for pods in [PODS / 10, PODS] {
        let contenders = [
            (format!("Create {} groups of 8", pods / 8), groups("load", pods / 8, 8, parked())),
            (format!("Create {pods} CloneSet pods"), clones("load", pods, parked())),
        ];
        for (what, workload) in contenders {
            row(what, summary(&Race { lab, workload, pods }.repeat(runs).await?, pods));
        }
    }
    Ok(())
}

pub async fn by_kubernetes(runs: u8) -> Result<()> {
    let lab = Lab::with_default_values().await?;
    for (kind, workload) in [("Deployment", deployment(PODS)), ("StatefulSet", stateful_set(PODS))]
    {
        let pairs = Race { lab: &lab, workload, pods: PODS }.repeat(runs).await?;
        row(format!("Create {PODS} {kind} pods"), summary(&pairs, PODS));
    }
    drop(lab);
    at_the_default_rate_limit().await
}

/// One run, as the limit leaves nothing to chance.
async fn at_the_default_rate_limit() -> Result<()> {
    let lab = Lab::local(Options { default_rate_limit: true, ..Options::default() }).await?;
    for workload in [deployment(PODS), stateful_set(PODS)] {
        let kind = workload["kind"].as_str().unwrap_or_default();
        let what = format!("Create {PODS} {kind} pods, at the default rate limit");
        let race = Race { lab: &lab, workload, pods: PODS };
        let run = race.controller().await?;
        row(what, summary(&[Pair { bare_seconds: race.bare(&run.made).await?, run }], PODS));
    }
    Ok(())
}

/// A workload's controller against the bare client.
struct Race<'a> {
    lab: &'a Lab,
    workload: Value,
    pods: usize,
}

struct Run {
    seconds: f64,
    /// `None` unless the controller is the local operator.
    cost: Option<Cost>,
    made: Made,
}

struct Pair {
    run: Run,
    bare_seconds: f64,
}

impl Race<'_> {
    /// After a rehearsal the two take turns to go first, as the second meets a fuller API server.
    async fn repeat(&self, runs: u8) -> Result<Vec<Pair>> {
        let rehearsed = self.controller().await?.made;
        let mut pairs = Vec::new();
        for turn in 0..runs {
            // A growing heap would make each of the API server's garbage collections longer.
            if self.pods == PODS {
                self.lab.clear().await?;
            }
            pairs.push(if turn % 2 == 0 {
                Pair { run: self.controller().await?, bare_seconds: self.bare(&rehearsed).await? }
            } else {
                Pair { bare_seconds: self.bare(&rehearsed).await?, run: self.controller().await? }
            });
        }
        self.lab.clear().await?;
        Ok(pairs)
    }

    async fn controller(&self) -> Result<Run> {
        let (room, before) = (self.lab.room().await?, self.lab.cost().await?);
        let seconds = self.time(&room, std::slice::from_ref(&self.workload)).await?;
        sleep(CALM).await;
        let cost = self.lab.cost().await?.zip(before).map(|(after, before)| after.since(before));
        let cost = cost.filter(|_| is_served(&self.workload));
        Ok(Run { seconds, cost, made: Made::read(&room).await? })
    }

    async fn bare(&self, made: &Made) -> Result<f64> {
        let mut room = self.lab.room().await?;
        // Kubernetes' own controllers run as the administrator here.
        if is_served(&self.workload) {
            room = room.writing_as_the_operator(self.lab);
        }
        self.time(&room, &made.copies(&self.workload, &room).await?).await
    }

    async fn time(&self, room: &Room, objects: &[Value]) -> Result<f64> {
        self.lab.collect_garbage().await?;
        sleep(CALM).await;
        room.time_creation(objects, self.pods).await
    }
}

fn summary(pairs: &[Pair], pods: usize) -> String {
    let seconds = median(pairs.iter().map(|pair| pair.run.seconds));
    let bare = median(pairs.iter().map(|pair| pair.bare_seconds));
    let ratio = MeanRatio::of(pairs.iter().map(|pair| pair.run.seconds / pair.bare_seconds));
    let times = format!("{seconds:.2} s, bare client {bare:.2} s, ratio {ratio}");
    let Some(costs) = pairs.iter().map(|pair| pair.run.cost).collect::<Option<Vec<_>>>() else {
        return times;
    };
    let writes = median(costs.iter().map(|cost| cost.writes)) / pods as f64;
    let cpu = median(costs.iter().map(|cost| cost.cpu.as_secs_f64() * 1000.0)) / pods as f64;
    format!("{times}; a pod takes {writes:.3} writes and {cpu:.2} ms of CPU")
}
