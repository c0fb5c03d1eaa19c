//! An image that does not exist costs a LeaderWorkerSet no capacity, whatever maxUnavailable allows.

use anyhow::{Context, Result, ensure};
use tidegate_testbed::wait;

use super::{MISSING, V1, V2};
use crate::Verdict::{Done, Waiting};
use crate::{Bounds, Census, Manifest, Scenario, Stage, Traffic, Workload};

/// maxSurge is 2, but there is only one group to replace.
const BOUNDS: Bounds = Bounds::new(1, 2);
const CAUSE: [&str; 2] = ["localhost/app:missing", "ImagePullBackOff"];

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new(
            "bad_release::a_preempted_pod_comes_back_on_the_old_image",
            preempted_then_fixed,
        ),
        Scenario::new("bad_release::a_good_image_completes_the_rollout", fixed),
        Scenario::new("bad_release::the_old_image_completes_the_rollout", reverted),
    ]
}

async fn fixed(stage: &Stage) -> Result<()> {
    let (mut llm, traffic) = held_by_a_missing_image(stage).await?;
    release_a_good_image(stage, &mut llm).await?;
    traffic.lost_nothing().await
}

async fn reverted(stage: &Stage) -> Result<()> {
    let (mut llm, traffic) = held_by_a_missing_image(stage).await?;

    stage.say("Go back to the old image: the old pod stays as it is.").await;
    llm.edit(|llm| llm.on(V1)).await?;
    llm.rests(Done, &[V1.serving(1)]).await?;
    llm.pods.never_saw("the old pod stops", |then| then.has("llm-0", |g| g.is_stopping()))?;
    traffic.lost_nothing().await
}

pub async fn preempted_then_fixed(stage: &Stage) -> Result<()> {
    let (mut llm, traffic) = held_by_a_missing_image(stage).await?;
    let before = llm.rests(Waiting, &[V1.serving(1), MISSING.unready(1)]).await?;
    // No operator can hide the loss of the only pod.
    traffic.lost_nothing().await?;

    stage.say("The old pod is preempted: it comes back on the old image.").await;
    llm.keep_within(Bounds::new(0, BOUNDS.ceiling));
    stage.preempt("llm-0").await?;
    let after = llm.rests(Waiting, &[V1.serving(1), MISSING.unready(1)]).await?;
    ensure!(after.pods_on(V1) != before.pods_on(V1), "the old pod is still there");
    llm.pods
        .never_saw("group 0 on the bad image", |then| then.has("llm-0", |g| g.is_on(MISSING)))?;
    llm.keep_within(BOUNDS);

    let traffic = Traffic::start(stage, "llm-http").await?;
    release_a_good_image(stage, &mut llm).await?;
    traffic.lost_nothing().await
}

async fn held_by_a_missing_image(stage: &Stage) -> Result<(Workload<'_>, Traffic<'_>)> {
    stage.say("One pod, with maxUnavailable 1 and maxSurge 2.").await;
    let mut llm = stage.deploy(Manifest::example("bad-release")?).await?;
    llm.rests(Done, &[V1.serving(1)]).await?;
    llm.keep_within(BOUNDS);
    let traffic = Traffic::start(stage, "llm-http").await?;

    stage.say("Change to an image that does not exist: the old pod serves on.").await;
    llm.edit(|llm| llm.on(MISSING)).await?;
    let backs_off = |now: &Census| now.has("llm-1", |g| g.state() == "ImagePullBackOff");
    llm.pods.until("the new pod to wait in ImagePullBackOff", backs_off).await?;
    llm.says(Waiting, &CAUSE).await?;
    llm.rests(Waiting, &[V1.serving(1), MISSING.unready(1)]).await?;
    wait::until("kubectl describe to give the cause", || describes_the_cause(stage)).await?;
    Ok((llm, traffic))
}

async fn describes_the_cause(stage: &Stage) -> Result<()> {
    let text = stage.kubectl(&["describe", "lws", "llm"]).await?;
    // The spec names the image too, so look only below it.
    let (_, below_spec) = text.split_once("\nStatus:").context("no status")?;
    let (status, events) = below_spec.split_once("\nEvents:").context("no events")?;
    let gives_cause = |section: &str| CAUSE.iter().all(|word| section.contains(word));
    ensure!(gives_cause(status) && gives_cause(events), "it prints:\n{text}");
    Ok(())
}

async fn release_a_good_image(stage: &Stage, llm: &mut Workload<'_>) -> Result<()> {
    stage.say("Change to a good image: the rollout completes.").await;
    llm.edit(|llm| llm.on(V2)).await?;
    let end = llm.rests(Done, &[V2.serving(1)]).await?;
    ensure!(end.has("llm-0", |group| group.is_serving()), "the group that is left is not group 0");
    Ok(())
}
