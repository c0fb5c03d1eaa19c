//! Rollouts of groups, and the faults that upstream's users report of them.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tidegate_testbed::{Fault, wait};

use super::{condition, groups, has_event, pods_of, serving};
use crate::Verdict::{Done, Held, Waiting};
use crate::scenarios::{MISSING, V1, V2};
use crate::{Bounds, Release, Scenario, Stage, Workload};

const SLOW: Release = Release::Image("slow");

pub(super) fn scenarios() -> Vec<Scenario> {
    [
        Scenario::new("groups::max_unavailable_2_rolls_two_at_a_time", two_at_a_time),
        Scenario::new("groups::a_sick_group_goes_first", sick_first),
        Scenario::new("groups::a_set_that_never_served_takes_a_fix", never_served),
        Scenario::new("groups::a_partition_rests_without_surge", partition),
        Scenario::new("groups::size_changes_from_one_to_many_and_back", resize),
        Scenario::new("groups::blue_green_follows_a_live_max_surge", blue_green),
        Scenario::new("groups::a_paused_set_still_scales", paused),
        Scenario::new("groups::conditions_follow_a_rollout_and_its_deadline", conditions),
        Scenario::new("groups::history_is_kept_up_to_its_limit", history),
    ]
    .map(Scenario::local_only)
    .into()
}

async fn two_at_a_time(stage: &Stage) -> Result<()> {
    let (mut llm, _) = serving(stage, groups(6, 2)?.surge_and_unavailable(0, 2)).await?;
    llm.keep_within(Bounds::new(4, 6).counting_terminating());

    llm.edit(|llm| llm.on(Release::Image("unready"))).await?;
    llm.rests(Waiting, &[V1.serving(4), Release::Image("unready").unready(2)]).await?;
    llm.edit(|llm| llm.on(SLOW)).await?;
    llm.rests(Done, &[SLOW.serving(6)]).await?;
    llm.pods.saw_in_order(&[("the last two start together", &|now| {
        now.consists_of(&[SLOW.serving(4), SLOW.unready(2)])
    })])
}

async fn sick_first(stage: &Stage) -> Result<()> {
    let (mut llm, _) = serving(stage, groups(3, 2)?).await?;
    llm.keep_within(Bounds::new(2, 3).counting_terminating());
    stage.inflict("llm-0-1", Fault::Unready).await?;
    llm.says(Waiting, &["group 0", "llm-0-1"]).await?;

    llm.edit(|llm| llm.on(V2)).await?;
    llm.rests(Done, &[V2.serving(3)]).await?;
    llm.pods.saw_in_order(&[
        ("group 0 serves again", &|now| now.has("llm-0", |g| g.is_on(V2) && g.is_serving())),
        ("another group stops", &|now| {
            now.units.iter().any(|group| group.name != "llm-0" && group.is_stopping())
        }),
    ])
}

async fn never_served(stage: &Stage) -> Result<()> {
    let mut llm = stage.deploy(groups(4, 2)?.surge_and_unavailable(1, 0).on(MISSING)).await?;
    llm.keep_within(Bounds::new(0, 5));
    llm.rests(Waiting, &[MISSING.unready(4)]).await?;

    llm.edit(|llm| llm.on(V2)).await?;
    llm.rests(Done, &[V2.serving(4)]).await.map(drop)
}

async fn partition(stage: &Stage) -> Result<()> {
    let (mut llm, _) = serving(stage, groups(4, 2)?.surge_and_unavailable(2, 0)).await?;
    llm.keep_within(Bounds::new(4, 5));

    llm.edit(|llm| llm.on(V2).rolling("partition", 3)).await?;
    let rest = llm.rests(Done, &[V1.serving(3), V2.serving(1)]).await?;
    ensure!(rest.has("llm-3", |group| group.is_on(V2)), "there are {rest}");
    ensure!(condition(&llm, "Available").await?[0] == "True", "it is not available");

    stage.say("Lower the partition: the rest follow.").await;
    llm.keep_within(Bounds::new(4, 6));
    llm.edit(|llm| llm.rolling("partition", 0)).await?;
    llm.rests(Done, &[V2.serving(4)]).await.map(drop)
}

async fn resize(stage: &Stage) -> Result<()> {
    let (mut llm, _) = serving(stage, groups(2, 1)?.surge_and_unavailable(1, 0)).await?;
    llm.keep_within(Bounds::new(2, 3));
    llm.edit(|llm| llm.in_template("size", 3)).await?;
    let before = llm.rests(Done, &[V1.serving(2)]).await?;
    ensure!(before.units.iter().all(|group| group.members.len() == 3), "there are {before}");

    stage.say("In the middle of a rollout, an old group comes back with its old size.").await;
    llm.edit(|llm| llm.in_template("size", 1).on(V2).rolling("partition", 1)).await?;
    llm.rests(Done, &[V1.serving(1), V2.serving(1)]).await?;
    llm.keep_within(Bounds::new(1, 3));
    stage.kubectl(&["delete", "pod", "llm-0"]).await?;
    let after = llm.rests(Done, &[V1.serving(1), V2.serving(1)]).await?;
    ensure!(pods_of(&after, "llm-0").len() == 3, "there are {after}");
    ensure!(pods_of(&after, "llm-0").is_disjoint(&pods_of(&before, "llm-0")), "a pod was kept");

    llm.keep_within(Bounds::new(2, 3));
    llm.edit(|llm| llm.rolling("partition", 0)).await?;
    let end = llm.rests(Done, &[V2.serving(2)]).await?;
    ensure!(end.units.iter().all(|group| group.members.len() == 1), "there are {end}");
    Ok(())
}

async fn blue_green(stage: &Stage) -> Result<()> {
    const MIN_READY: &str = "tidegate.dev/min-ready-seconds";
    let (mut llm, _) = serving(stage, groups(2, 2)?.surge_and_unavailable(1, 0)).await?;
    llm.keep_within(Bounds::new(2, 4));

    llm.edit(|llm| llm.on(V2).annotate(MIN_READY, "9999")).await?;
    llm.rests(Held, &[V1.serving(2), V2.serving(1)]).await?;
    llm.edit(|llm| llm.rolling("maxSurge", "100%")).await?;
    llm.rests(Held, &[V1.serving(2), V2.serving(2)]).await?;
    llm.edit(|llm| llm.rolling("maxSurge", 1)).await?;
    llm.rests(Held, &[V1.serving(2), V2.serving(1)]).await?;
    llm.edit(|llm| llm.annotate(MIN_READY, "0")).await?;
    llm.rests(Done, &[V2.serving(2)]).await.map(drop)
}

async fn paused(stage: &Stage) -> Result<()> {
    const PAUSED: &str = "tidegate.dev/paused";
    let (mut llm, _) = serving(stage, groups(1, 2)?.surge_and_unavailable(1, 0)).await?;
    llm.keep_within(Bounds::new(1, 3));

    llm.edit(|llm| llm.on(V2).annotate(PAUSED, "true")).await?;
    llm.rests(Held, &[V1.serving(1)]).await?;
    llm.edit(|llm| llm.set("/spec/replicas", 2)).await?;
    llm.rests(Held, &[V1.serving(2)]).await?;
    llm.pods.never_saw("a new group", |then| !then.pods_on(V2).is_empty())?;

    llm.keep_within(Bounds::new(2, 3));
    llm.edit(|llm| llm.annotate(PAUSED, "false")).await?;
    llm.rests(Done, &[V2.serving(2)]).await.map(drop)
}

async fn conditions(stage: &Stage) -> Result<()> {
    let available = |status| json!([status, "AllGroupsReady", "All replicas are ready"]);
    let updating = |status| json!([status, "GroupsUpdating", "Rolling Upgrade is in progress"]);
    let progressing = |status| json!([status, "GroupsProgressing", "Replicas are progressing"]);
    let (mut llm, _) = serving(stage, groups(1, 2)?.surge_and_unavailable(1, 0)).await?;
    ensure!(all(&llm).await? == [available("True"), json!(null), progressing("False")]);

    llm.edit(|llm| llm.on(MISSING)).await?;
    llm.rests(Waiting, &[V1.serving(1), MISSING.unready(1)]).await?;
    ensure!(all(&llm).await? == [available("False"), updating("True"), progressing("True")]);
    llm.shows("/status/replicas", 2).await?;
    llm.shows("/status/readyReplicas", 1).await?;
    llm.shows("/status/updatedReplicas", 1).await?;

    stage.say("With a deadline, a rollout that gets no further says so.").await;
    llm.edit(|llm| llm.annotate("tidegate.dev/progress-deadline-seconds", "2")).await?;
    has_event(stage, "ProgressDeadlineExceeded", "timed out progressing").await?;
    ensure!(condition(&llm, "Progressing").await?[1] == "ProgressDeadlineExceeded");

    llm.edit(|llm| llm.on(V2)).await?;
    llm.rests(Done, &[V2.serving(1)]).await?;
    ensure!(all(&llm).await? == [available("True"), updating("False"), progressing("False")]);
    Ok(())
}

async fn all(llm: &Workload<'_>) -> Result<Vec<Value>> {
    let kinds = ["Available", "UpdateInProgress", "Progressing"];
    futures::future::try_join_all(kinds.map(|kind| condition(llm, kind))).await
}

async fn history(stage: &Stage) -> Result<()> {
    let manifest = groups(1, 1)?.annotate("tidegate.dev/revision-history-limit", "1");
    let (mut llm, _) = serving(stage, manifest).await?;
    for release in [V2, Release::Image("v3"), V2] {
        llm.edit(|llm| llm.on(release)).await?;
        llm.rests(Done, &[release.serving(1)]).await?;
    }
    let numbers = ["get", "controllerrevisions", "--sort-by=.revision", "-o=jsonpath={..revision}"];
    wait::until("v3, then v2 under the next number", || async {
        let numbers = stage.kubectl(&numbers).await?;
        ensure!(numbers == "3 4", "there are {numbers}");
        Ok(())
    })
    .await
}
