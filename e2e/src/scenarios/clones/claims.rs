//! Claims, with and without reuse.

use anyhow::{Result, ensure};
use tidegate_testbed::wait;

use super::clones;
use crate::Verdict::{Done, Waiting};
use crate::scenarios::checks::{has_exactly, has_field, is_made_anew, serving, uids};
use crate::scenarios::{V1, V2};
use crate::{Scenario, Stage};

pub(super) fn scenarios() -> Vec<Scenario> {
    [
        Scenario::new("clones::a_claim_waits_for_its_terminating_pod", reused),
        Scenario::new("clones::without_reuse_a_claim_goes_with_its_pod", not_reused),
        Scenario::new("clones::claims_are_adopted_with_their_pod", adopted),
    ]
    .map(Scenario::local_only)
    .into()
}

async fn reused(stage: &Stage) -> Result<()> {
    let node = stage.add_node(|node| node).await?;
    let (mut web, before) = serving(stage, stage.on_own_nodes(clones(1)?.with_claim())).await?;
    let (pod, claims) = (before.names_on(V1)[0], uids(stage, "pvc").await?);
    stage.testbed()?.kubelets().stop(&node)?;
    stage.preempt(pod).await?;
    web.says(Waiting, &["waits for the name and the claims of", pod]).await?;
    stage.testbed()?.kubelets().start(&node)?;
    ensure!(web.rests(Done, &[V1.serving(1)]).await?.names_on(V1) == [pod]);
    ensure!(uids(stage, "pvc").await? == claims, "the claim was not reused");

    stage.say("An update that recreates the pod takes its claim too, as upstream's does.").await;
    web.edit(|web| web.on(V2)).await?;
    web.rests(Done, &[V2.serving(1)]).await?;
    wait::until("a new claim", || async {
        let now = uids(stage, "pvc").await?;
        ensure!(now.len() == 1 && now != claims, "there are {now:?}");
        Ok(())
    })
    .await
}

async fn not_reused(stage: &Stage) -> Result<()> {
    let manifest = clones(1)?.with_claim().set("/spec/scaleStrategy/disablePVCReuse", true);
    let (web, before) = serving(stage, manifest).await?;
    let old = before.names_on(V1)[0];
    stage.preempt(old).await?;
    let after =
        web.pods.until("a new pod", |now| now.serving() == 1 && !now.has(old, |_| true)).await?;
    has_exactly(stage, "pvc", &[&format!("data-{}", after.names_on(V1)[0])]).await
}

async fn adopted(stage: &Stage) -> Result<()> {
    let (mut web, before) = serving(stage, clones(1)?.with_claim()).await?;
    let (pod, claims) = (before.names_on(V1)[0], uids(stage, "pvc").await?);
    stage.kubectl(&["delete", "clone/web", "--cascade=orphan", "--timeout=90s"]).await?;
    web.edit(|same| same).await?;
    has_field(stage, ("pod", pod), "/metadata/ownerReferences/0/name", "web").await?;
    is_made_anew(stage, "pod", pod).await?;
    ensure!(uids(stage, "pvc").await? == claims, "the claim was not reused");
    Ok(())
}
