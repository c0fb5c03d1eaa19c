//! The restart policies, and what a group does when a member fails.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::json;
use tidegate_testbed::{Fault, wait};

use super::{get, groups, has_event, pods_of, serving};
use crate::Verdict::{Done, Waiting};
use crate::scenarios::V1;
use crate::{Bounds, Census, Manifest, PodState, Release, Scenario, Stage, Workload};

const EXIT: &str = "container download of llm-0-1 exited with code 3";

pub(super) fn scenarios() -> Vec<Scenario> {
    [
        Scenario::new("groups::a_failing_group_is_recreated_with_backoff", backoff),
        Scenario::new("groups::a_leader_stuck_on_a_dead_node_is_named_and_not_forced", dead_node),
        Scenario::new("groups::by_default_any_restart_recreates_the_group", on_pod_restart),
        Scenario::new("groups::under_none_pods_recover_singly", none),
        Scenario::new(
            "groups::after_start_forgives_a_restart_while_a_member_is_pending",
            after_start,
        ),
        Scenario::new("groups::an_operator_restart_forgets_no_loss_and_no_backoff", operator_down)
            .alone(),
    ]
    .map(Scenario::local_only)
    .into()
}

/// Waits until group 0 serves again with all new pods, and checks that no two generations mixed.
async fn is_recreated(llm: &Workload<'_>, before: &Census) -> Result<Census> {
    let old = pods_of(before, "llm-0");
    let is_new = |now: &Census| pods_of(now, "llm-0").is_disjoint(&old);
    llm.pods.until("the old pods to go", is_new).await?;
    let after = llm.rests(Done, &[V1.serving(before.units.len())]).await?;
    llm.pods.never_saw("a new member beside an old one", |then| {
        !is_new(then) && !pods_of(then, "llm-0").is_subset(&old)
    })?;
    Ok(after)
}

async fn on_pod_restart(stage: &Stage) -> Result<()> {
    let (llm, first) = serving(stage, groups(2, 3)?).await?;
    llm.keep_within(Bounds::new(1, 2).counting_terminating());

    stage.say("A container restarts.").await;
    stage.inflict("llm-0-2", Fault::Restart("app".into())).await?;
    let second = is_recreated(&llm, &first).await?;
    has_event(stage, "RecreateGroup", "container app of llm-0-2 exited").await?;

    stage.say("A worker is deleted.").await;
    stage.preempt("llm-0-1").await?;
    let third = is_recreated(&llm, &second).await?;

    stage.say("The kubelet fails a worker.").await;
    stage.inflict("llm-0-1", Fault::Evict).await?;
    let last = is_recreated(&llm, &third).await?;
    ensure!(pods_of(&last, "llm-1") == pods_of(&first, "llm-1"), "the other group restarted");
    Ok(())
}

async fn none(stage: &Stage) -> Result<()> {
    let (llm, first) =
        serving(stage, groups(1, 3)?.in_template("restartPolicy", "Default")).await?;
    llm.shows("/spec/leaderWorkerTemplate/restartPolicy", "None").await?;
    let kept = |now: &Census| pods_of(now, "llm-0").intersection(&pods_of(&first, "llm-0")).count();

    stage.inflict("llm-0", Fault::Restart("app".into())).await?;
    stage.preempt("llm-0-1").await?;
    stage.inflict("llm-0-2", Fault::Evict).await?;
    let second =
        llm.pods.until("two new workers", |now| kept(now) == 1 && now.serving() == 1).await?;

    stage.say("Workers still go with their leader's pod.").await;
    stage.inflict("llm-0", Fault::Evict).await?;
    llm.pods
        .until("a new group", |now| {
            pods_of(now, "llm-0").is_disjoint(&pods_of(&second, "llm-0")) && now.serving() == 1
        })
        .await
        .map(drop)
}

async fn after_start(stage: &Stage) -> Result<()> {
    let gates = "workerTemplate/spec/schedulingGates";
    let manifest = groups(1, 2)?
        .in_template("restartPolicy", "RecreateGroupAfterStart")
        .in_template(gates, json!([{ "name": "example.com/hold" }]));
    let llm = stage.deploy(manifest).await?;
    llm.says(Waiting, &["llm-0-1 has no room"]).await?;
    let before = llm.rests(Waiting, &[V1.unready(1)]).await?;

    stage.inflict("llm-0", Fault::Restart("app".into())).await?;
    wait::until("the restarted leader to be ready", || async {
        let status = get(stage, "pod", "llm-0").await?["status"]["containerStatuses"][0].clone();
        ensure!(status["restartCount"] == 1 && status["ready"] == true, "it is {status}");
        Ok(())
    })
    .await?;
    llm.pods.never_saw("the group stops", |then| then.has("llm-0", |g| g.is_stopping()))?;

    stage.say("Once every member has started, the earlier restart stays forgiven.").await;
    let ungate = r#"[{ "op": "remove", "path": "/spec/schedulingGates" }]"#;
    stage.kubectl(&["patch", "pod", "llm-0-1", "--type=json", "--patch", ungate]).await?;
    let old = pods_of(&before, "llm-0");
    llm.shows("/status/wholeGroups", "0").await?;
    ensure!(pods_of(&llm.rests(Done, &[V1.serving(1)]).await?, "llm-0") == old, "it was recreated");

    stage.say("The next one is not.").await;
    stage.inflict("llm-0", Fault::Restart("app".into())).await?;
    llm.pods
        .until("the old pods to go", |now| pods_of(now, "llm-0").is_disjoint(&old))
        .await
        .map(drop)
}

fn failing() -> Result<Manifest> {
    let init = json!([{ "name": "download", "image": "localhost/app:crash" }]);
    Ok(groups(1, 2)?.in_template("workerTemplate/spec/initContainers", init))
}

async fn backoff(stage: &Stage) -> Result<()> {
    let mut llm = stage.deploy(failing()?).await?;
    let record = llm.says(Waiting, &[EXIT, "after failure 3"]).await?;
    has_event(stage, "RecreateGroup", EXIT).await?;
    is_made_no_sooner(stage, &llm, &record.message).await?;

    stage.say("A fix does not wait for the backoff.").await;
    llm.edit(|llm| llm.unset("/spec/leaderWorkerTemplate/workerTemplate/spec/initContainers"))
        .await?;
    llm.rests(Done, &[V1.serving(1)]).await?;
    llm.shows("/status/groupRestarts", json!(null)).await
}

/// Checks that the next leader is made no sooner than the time that ends `message`.
async fn is_made_no_sooner(stage: &Stage, llm: &Workload<'_>, message: &str) -> Result<()> {
    let due: Timestamp = message.rsplit(' ').next().context("no time")?.parse()?;
    llm.pods.until("the next leader", |now| now.has("llm-0", |g| !g.is_stopping())).await?;
    let made: Timestamp = wait::until("its creation time", || async {
        let leader = get(stage, "pod", "llm-0").await?;
        Ok(serde_json::from_value(leader["metadata"]["creationTimestamp"].clone())?)
    })
    .await?;
    ensure!(made >= due, "it was made at {made}, before {due}");
    Ok(())
}

async fn operator_down(stage: &Stage) -> Result<()> {
    let operator = stage.testbed()?.operator();
    let (llm, before) = serving(stage, groups(1, 3)?).await?;
    let failing = stage.deploy(failing()?.set("/metadata/name", "failing")).await?;
    failing.says(Waiting, &["exited with code 3"]).await?;
    wait::until("a failure to be counted", || failures(&failing)).await?;

    operator.stop().await?;
    let counted = failures(&failing).await?;
    stage.kubectl(&["delete", "pod", "llm-0-2"]).await?;
    operator.start().await?;

    let after = is_recreated(&llm, &before).await?;
    let seen = RefCell::new(BTreeSet::new());
    llm.pods.never_saw("a third generation", |then| {
        seen.borrow_mut().extend(pods_of(then, "llm-0").into_iter().map(String::from));
        seen.borrow().len() > pods_of(&before, "llm-0").len() + pods_of(&after, "llm-0").len()
    })?;
    let next = wait::until("the next failure", || async {
        Some(failures(&failing).await?).filter(|&now| now != counted).context("none yet")
    });
    ensure!(next.await? > counted, "the count of failures began anew");
    Ok(())
}

async fn failures(llm: &Workload<'_>) -> Result<u64> {
    llm.get().await?["status"]["groupRestarts"][0]["failures"].as_u64().context("no failure")
}

async fn dead_node(stage: &Stage) -> Result<()> {
    const LINGER: Release = Release::Image("linger");
    let node = stage.add_node(|node| node).await?;
    let own = stage.on_own_nodes(groups(1, 3)?.on(LINGER)).workload;
    let leader = own["spec"]["leaderWorkerTemplate"]["leaderTemplate"].clone();
    let llm = stage.deploy(groups(1, 3)?.on(LINGER).in_template("leaderTemplate", leader)).await?;
    let before = llm.rests(Done, &[LINGER.serving(1)]).await?;

    stage.testbed()?.kubelets().stop(&node)?;
    stage.kubectl(&["delete", "pod", "llm-0", "--wait=false"]).await?;
    llm.says(Waiting, &["llm-0 is stuck terminating", &node]).await?;
    let stuck = llm.pods.until("the workers to go", |now| pods_of(now, "llm-0").len() == 1).await?;
    ensure!(pods_of(&stuck, "llm-0").is_subset(&pods_of(&before, "llm-0")), "there are {stuck}");
    llm.pods.saw_in_order(&[("all members stop together", &|now| {
        now.has("llm-0", |g| {
            g.members.iter().filter(|m| m.state == PodState::Terminating).count() == 3
        })
    })])?;

    stage.testbed()?.kubelets().start(&node)?;
    llm.rests(Done, &[LINGER.serving(1)]).await.map(drop)
}
