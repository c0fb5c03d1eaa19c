//! `promote` waits until the new revision has served, as it may let every old replica go.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tidegate_api::{reason::Reason, status::Verdict};
use tidegate_controller::preview::{Replica, ReplicaState};
use tokio::time::sleep;

use crate::{
    cluster::Cluster,
    flags::{DryRun, within},
    history::History,
    holds,
    output::{say, warn},
    status::rollout_of,
    workload::Target,
};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const WAYS_ON: &str = "`kubectl tidegate abort` goes back to the stable revision, and --force \
                       promotes all the same";

enum Proof {
    Given,
    Awaited(String),
    Failed(String),
}

/// The workload as it was when it could be promoted, or else why it cannot be.
pub async fn when_proven(
    cluster: &Cluster,
    target: &Target,
    timeout: Duration,
    dry_run: DryRun,
) -> Result<Result<Value, String>> {
    let mut last_said = String::new();
    let wait = async {
        loop {
            let workload = cluster.get(target).await?;
            match proof(cluster, target, &workload).await? {
                Proof::Given => return Ok(Ok(workload)),
                Proof::Awaited(why) | Proof::Failed(why) if dry_run.is_on => {
                    warn(format_args!("only --force would promote it now: {why}"));
                    return Ok(Ok(workload));
                }
                Proof::Failed(why) => return Ok(Err(format!("{why}; {WAYS_ON}"))),
                Proof::Awaited(why) if why != last_said => {
                    say(format_args!("waiting for the new revision to serve: {why}"));
                    last_said = why;
                }
                Proof::Awaited(_) => {}
            }
            sleep(LOOK_INTERVAL).await;
        }
    };
    let timed_out = || format!("timed out, and no replica of the new revision serves; {WAYS_ON}");
    within(timeout, wait).await.unwrap_or_else(|| Ok(Err(timed_out())))
}

async fn proof(cluster: &Cluster, target: &Target, workload: &Value) -> Result<Proof> {
    let (kind, rollout, mut promoted) = (target.kind, rollout_of(workload), workload.clone());
    holds::promote(kind, &mut promoted)?;
    if promoted == *workload || Target::parent_of(workload).is_some() {
        return Ok(Proof::Given);
    }
    let (history, mut replicas) =
        tokio::try_join!(History::of(cluster, kind, workload), cluster.replicas(kind, workload))?;
    replicas.retain(|replica| replica.state != ReplicaState::Terminating);
    let new = history.of_the_release(&replicas);
    let serves = |replica: &&Replica| replica.state == ReplicaState::Serving;
    // A subset's patch may spare it the part of a release that fails.
    let is_alone = |own: &&&Replica| !new.iter().any(|r| r.subset == own.subset && serves(r));
    let reason = rollout.reason.parse().ok();
    Ok(if reason == Some(Reason::NotObserved) {
        Proof::Awaited(rollout.message)
    } else if history.current().is_some_and(|current| current.is_stable) {
        Proof::Given
    } else if let Some(failure) = new.iter().filter(is_alone).find_map(|r| r.failure()) {
        Proof::Failed(failure.into())
    } else if new.iter().any(serves) {
        Proof::Given
    } else if rollout.verdict == Verdict::Blocked || reason == Some(Reason::RestartBackOff) {
        Proof::Failed(rollout.message)
    } else if !new.is_empty() || is_making_one(rollout.verdict, reason) {
        Proof::Awaited(rollout.message)
    } else {
        // The partition or the pause lets the new revision have no replica yet.
        Proof::Given
    })
}

/// An old replica may have to go before the first new one exists, or quota may refuse that.
fn is_making_one(verdict: Verdict, reason: Option<Reason>) -> bool {
    use Reason::{ClaimsInUse, FailedCreate, NoRoom, StuckTerminating, Terminating};
    verdict == Verdict::Progressing
        || matches!(
            reason,
            Some(Terminating | StuckTerminating | ClaimsInUse | NoRoom | FailedCreate)
        )
}
