//! How long it takes until all pods exist.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tidegate_testbed::Options;
use tokio::time::sleep;

use crate::lab::Lab;
use crate::loads::{clones, deployment, groups, is_served, parked, stateful_set};
use crate::{bare, median, quantile, row};

const PODS: usize = 800;
/// Long enough for the last status to be stored, and for every controller to fall idle.
const CALM: Duration = Duration::from_millis(1500);

struct Run {
    seconds: f64,
    bare_seconds: f64,
    writes: Option<f64>,
}

/// Each run is followed by the bare client's, so that both meet the same API server.
pub async fn compare(lab: &Lab, runs: u8) -> Result<()> {
    for pods in [PODS / 10, PODS] {
        let contenders = [
            (format!("Create {} groups of 8", pods / 8), groups("load", pods / 8, 8, parked())),
            (format!("Create {pods} CloneSet pods"), clones("load", pods, parked())),
            (format!("Create {pods} Deployment pods"), deployment(pods)),
            (format!("Create {pods} StatefulSet pods"), stateful_set(pods)),
        ];
        for (what, workload) in contenders {
            let mut all = Vec::new();
            for _ in 0..runs {
                all.push(run(lab, &workload, pods).await?);
                // With a large heap, the API server's garbage collection would hit every other run.
                if pods == PODS {
                    lab.clear().await?;
                }
            }
            lab.clear().await?;
            row(what, summary(&all, pods));
        }
    }
    Ok(())
}

/// One run, as the limit leaves nothing to chance.
pub async fn at_the_default_rate_limit() -> Result<()> {
    let lab = Lab::local(Options { default_rate_limit: true, ..Options::default() }).await?;
    for workload in [deployment(PODS), stateful_set(PODS)] {
        let kind = workload["kind"].as_str().unwrap_or_default();
        let what = format!("Create {PODS} {kind} pods, at the default rate limit");
        row(what, summary(&[run(&lab, &workload, PODS).await?], PODS));
    }
    Ok(())
}

async fn run(lab: &Lab, workload: &Value, pods: usize) -> Result<Run> {
    let (room, before) = (lab.room().await?, lab.writes().await?);
    sleep(CALM).await;
    let seconds = room.time_creation(std::slice::from_ref(workload), pods).await?;
    sleep(CALM).await;
    let writes = lab.writes().await?.zip(before).map(|(after, before)| after - before);

    // Kubernetes' own controllers run as the administrator here.
    let mut other = lab.room().await?;
    if is_served(workload) {
        other = other.writing_as_the_operator(lab);
    }
    let copies = bare::copies(workload, &room, &other).await?;
    sleep(CALM).await;
    let bare_seconds = other.time_creation(&copies, pods).await?;
    Ok(Run { seconds, bare_seconds, writes: writes.filter(|_| is_served(workload)) })
}

fn summary(runs: &[Run], pods: usize) -> String {
    let seconds = median(runs.iter().map(|run| run.seconds));
    let ratios = Vec::from_iter(runs.iter().map(|run| run.seconds / run.bare_seconds));
    let [least, ratio, most] = [0.0, 0.5, 1.0].map(|share| quantile(ratios.clone(), share));
    let spread = if runs.len() > 1 { format!(" ({least:.2} to {most:.2})") } else { String::new() };
    let times = format!("{seconds:.2} s, {ratio:.2} times the bare client{spread}");
    match runs.iter().map(|run| run.writes).collect::<Option<Vec<_>>>() {
        Some(writes) => format!("{times}; {:.3} writes a pod", median(writes) / pods as f64),
        None => times,
    }
}
