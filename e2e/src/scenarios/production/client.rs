//! How the operator treats an API server that is slow.

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use kube::Api;
use tidegate_testbed::{Mischief, Values, wait};

use crate::Verdict::Done;
use crate::cluster::{OPERATOR_NAME, OPERATOR_NAMESPACE};
use crate::scenarios::clones::clones;
use crate::scenarios::groups::groups;
use crate::{Scenario, Stage};

const CONCURRENCY: u32 = 3;

pub(super) fn scenarios() -> Vec<Scenario> {
    let name = "client::hanging_creates_are_bounded_and_do_not_hold_up_the_lease";
    vec![Scenario::new(name, hanging_creates).local_only().alone()]
}

async fn hanging_creates(stage: &Stage) -> Result<()> {
    let (operator, proxy) = (stage.testbed()?.operator(), stage.testbed()?.start_proxy(0).await?);
    operator.upgrade(&Values::default().set(format!("concurrency={CONCURRENCY}"))).await?;
    let (mut llm, mut web) = (stage.deploy(groups(0, 1)?).await?, stage.deploy(clones(0)?).await?);
    llm.rests(Done, &[]).await?;
    web.rests(Done, &[]).await?;

    stage.say("Two workloads want two pods each, and no create is answered.").await;
    proxy.set_odds(&[(Mischief::HoldPod, 1.0)]);
    llm.edit(|llm| llm.set("/spec/replicas", 2)).await?;
    web.edit(|web| web.set("/spec/replicas", 2)).await?;
    let held = || proxy.count(Mischief::HoldPod);
    wait::until("every permit to be taken", || async {
        ensure!(held() >= CONCURRENCY, "{} creates hang", held());
        Ok(())
    })
    .await?;

    // The first renewal may have been on its way already.
    next_renewal(stage).await?;
    next_renewal(stage).await?;
    // Had they waited until a create timed out, more creates would have followed it.
    ensure!(held() == CONCURRENCY, "{} creates were sent", held());
    // While the proxy lives, so that it can hand the Lease back.
    operator.stop().await
}

async fn next_renewal(stage: &Stage) -> Result<()> {
    let before = last_renewal(stage).await?;
    wait::until("the Lease to be renewed", || async {
        ensure!(last_renewal(stage).await? > before, "it was last renewed at {before}");
        Ok(())
    })
    .await
}

async fn last_renewal(stage: &Stage) -> Result<Timestamp> {
    let lease =
        Api::<Lease>::namespaced(stage.client(), OPERATOR_NAMESPACE).get(OPERATOR_NAME).await?;
    Ok(lease.spec.and_then(|spec| spec.renew_time).context("it was never renewed")?.0)
}
