//! Steers a guarded release by an order in its policy's status. The workload is not edited.

use std::{fmt, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use kube::api::{ListParams, Patch, PatchParams};
use serde::Serialize;
use serde_json::{Value, json};
use tidegate_api::{
    reason::Reason,
    rollout_policy::{self, Command, Order, Phase, Release},
};
use tokio::time::{sleep, timeout};

use crate::{
    cluster::{Cluster, explain},
    flags::DryRun,
    output::printable,
    policy::Policy,
    status::rollout_of,
    workload::{self, Target},
};

/// How long the operator may take to see a spec, or an order.
const OPERATOR_TIMEOUT: Duration = Duration::from_secs(10);
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    workload: Target,
    changed: bool,
    order: Order,
    policy: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip)]
    dry_run: DryRun,
}

/// `None` for `promote` or `abort` without a guarded release. The caller then edits the workload.
pub async fn give(
    cluster: &Cluster,
    target: &Target,
    command: Command,
    dry_run: DryRun,
) -> Result<Option<Report>> {
    let unguarded = |why: &str| match command {
        Command::Promote | Command::Abort => Ok(None),
        _ => bail!("{target} {why}"),
    };
    const NO_RELEASE: &str = "has no release that a RolloutPolicy guards";
    if Release::of(&cluster.get(target).await?).is_none() {
        return unguarded(NO_RELEASE);
    }
    // The stored release may be that of an earlier template.
    let is_observed = |now: &Value| rollout_of(now).reason != Reason::NotObserved.as_str();
    let workload = until(cluster, target, is_observed).await?;
    let workload =
        workload.with_context(|| format!("the operator has yet to see the spec of {target}"))?;
    let is_steered = |release: &Release| !release.is_accepted() || command == Command::Abort;
    let Some(release) = Release::of(&workload).filter(is_steered) else {
        return unguarded(NO_RELEASE);
    };
    let stored = cluster.list(&rollout_policy::resource(), ListParams::default()).await?;
    let policies = Vec::from_iter(stored.iter().filter_map(|policy| Policy::read(policy).ok()));
    let Some(policy) = policies.iter().find(|policy| policy.selects(&workload)) else {
        return unguarded("is selected by no RolloutPolicy any more: add one first");
    };
    let awaits_a_rollback =
        release.is_rejected() && !release.rejects_the_spec(&rollout_of(&workload));
    ensure!(
        !awaits_a_rollback || command == Command::Retry,
        "the new template of {target} waits for a rollback: try again later, or start it with retry"
    );
    if command == Command::Approve {
        let step = policy.spec.steps.get(release.step.get().saturating_sub(1) as usize);
        ensure!(!release.is_rejected(), "the release of {target} has failed: use retry or promote");
        ensure!(
            step.is_some_and(|step| step.approval),
            "{target} needs no approval now ({})",
            release.place()
        );
    }

    let order = Order::new(command, &release);
    let patch = json!({ "status": { "orders": { Order::key(target.kind, &target.name): order } } });
    let params = PatchParams { dry_run: dry_run.is_on, ..PatchParams::default() };
    let policies = cluster.api(&rollout_policy::resource());
    policies.patch_status(&policy.name, &params, &Patch::Merge(patch)).await.map_err(explain)?;

    let mut warnings = Vec::new();
    let is_obeyed = |now: &Value| {
        Release::of(now).is_none_or(|now| now.id != release.id || obeys(&now, &order))
    };
    if !dry_run.is_on && until(cluster, target, is_obeyed).await?.is_none() {
        warnings.push("the operator has yet to act on it".into());
    }
    let is_held =
        workload::read(target.kind, &workload).is_some_and(|it| it.partition() > 0 || it.is_held());
    if command == Command::Promote && is_held {
        warnings.push("its own partition or hold stays: promote it again to end that".into());
    }
    let changed = !(command == Command::Abort && release.phase == Phase::RolledBack);
    Ok(Some(Report {
        workload: target.clone(),
        changed,
        order,
        policy: policy.name.clone(),
        warnings,
        dry_run,
    }))
}

fn obeys(release: &Release, order: &Order) -> bool {
    match order.command {
        Command::Approve => release.step != order.step || release.phase != Phase::AwaitingApproval,
        Command::Promote => release.is_accepted(),
        Command::Abort => release.phase == Phase::RolledBack,
        _ => false,
    }
}

/// The workload once it passes the test, or `None` after [`OPERATOR_TIMEOUT`].
async fn until(
    cluster: &Cluster,
    target: &Target,
    test: impl Fn(&Value) -> bool,
) -> Result<Option<Value>> {
    let wait = async {
        loop {
            match cluster.get(target).await? {
                workload if test(&workload) => return Ok(workload),
                _ => sleep(LOOK_INTERVAL).await,
            }
        }
    };
    timeout(OPERATOR_TIMEOUT, wait).await.ok().transpose()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let done = match self.order.command {
            Command::Approve => format!("step {} approved", self.order.step),
            Command::Promote => "promoted past its steps and checks".into(),
            Command::Abort if !self.changed => "is rolled back already".into(),
            Command::Abort => "rolls back to its stable revision, and keeps its spec".into(),
            _ => "starts its release anew".into(),
        };
        let dry_run = if self.dry_run.is_on { " (dry run)" } else { "" };
        writeln!(f, "{}{dry_run}", printable(&format!("{} {done}", self.workload)))
    }
}
