//! Names, addresses, startup, subgroups and scale.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{get, groups, has_exactly, pods_of, serving};
use crate::Verdict::{Blocked, Done, Waiting};
use crate::scenarios::V1;
use crate::{Bounds, PodState, Scenario, Stage};

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("groups::a_name_of_55_characters_works", long_name).local_only(),
        Scenario::new("groups::under_leader_ready_workers_wait", leader_ready).local_only(),
        Scenario::new("groups::each_group_can_have_its_own_subdomain", subdomains).local_only(),
        Scenario::new("groups::subgroups_are_labelled_and_checked", subgroups).local_only(),
        Scenario::new("groups::an_autoscaler_sees_and_sets_groups", scale).local_only(),
        Scenario::new("groups::a_name_that_is_taken_is_left_alone", taken).local_only(),
        Scenario::new("groups::a_worker_reaches_its_leader_before_either_is_ready", reach)
            .kind_only(),
    ]
}

async fn long_name(stage: &Stage) -> Result<()> {
    serving(stage, groups(2, 3)?.set("/metadata/name", "n".repeat(55))).await?;
    let too_long = groups(2, 3)?.set("/metadata/name", "n".repeat(60));
    stage.refusal_of(&too_long).await?.mentions(&["metadata.name", "the limit is 59"])
}

async fn leader_ready(stage: &Stage) -> Result<()> {
    let slow = "localhost/app:slow";
    let manifest = groups(1, 3)?
        .set("/spec/startupPolicy", "LeaderReady")
        .in_template("leaderTemplate/spec/containers/0/image", slow);
    let llm = stage.deploy(manifest).await?;
    llm.says(Done, &[]).await?;
    llm.pods.until("the group to serve", |now| now.serving() == 1).await?;
    llm.pods.never_saw("a worker beside an unready leader", |then| {
        then.has("llm-0", |g| g.members.len() > 1 && g.members[0].state != PodState::Ready)
    })
}

async fn subdomains(stage: &Stage) -> Result<()> {
    let (mut llm, _) = serving(stage, groups(2, 2)?).await?;
    llm.keep_within(Bounds::new(1, 2));
    has_exactly(stage, "services", &["llm"]).await?;

    llm.edit(|llm| llm.set("/spec/networkConfig/subdomainPolicy", "UniquePerReplica")).await?;
    llm.rests(Done, &[V1.serving(2)]).await?;
    has_exactly(stage, "services", &["llm", "llm-0", "llm-1"]).await?;
    let (worker, service) =
        (get(stage, "pod", "llm-1-1").await?, get(stage, "service", "llm-1").await?);
    let address = format!("llm-1.llm-1.{}", stage.namespace());
    ensure!(worker["spec"]["subdomain"] == "llm-1");
    ensure!(worker["spec"]["containers"][0]["env"][0]["value"] == address);
    ensure!(service["spec"]["selector"]["leaderworkerset.sigs.k8s.io/group-index"] == "1");
    ensure!(service["spec"]["clusterIP"] == "None");
    ensure!(service["spec"]["publishNotReadyAddresses"] == true);

    llm.edit(|llm| llm.set("/spec/replicas", 1)).await?;
    has_exactly(stage, "services", &["llm", "llm-0"]).await
}

async fn subgroups(stage: &Stage) -> Result<()> {
    let with = |policy| Ok::<_, anyhow::Error>(groups(1, 5)?.in_template("subGroupPolicy", policy));
    for policy in [json!({}), json!({ "subGroupSize": 0 }), json!({ "subGroupSize": 3 })] {
        stage.refusal_of(&with(policy)?).await?.mentions(&["subGroupSize"])?;
    }
    let policy = json!({ "subGroupSize": 2, "subGroupPolicyType": "LeaderExcluded" });
    let (llm, _) = serving(stage, with(policy)?).await?;
    let selector = "--selector=leaderworkerset.sigs.k8s.io/subgroup-index=1";
    let second =
        stage.kubectl(&["get", "pods", selector, "-o=jsonpath={.items[*].metadata.name}"]).await?;
    ensure!(second == "llm-0-3 llm-0-4", "subgroup 1 is {second}");

    let resized = llm.refuses(|llm| llm.in_template("subGroupPolicy/subGroupSize", 4)).await?;
    resized.mentions(&["subGroupPolicy", "cannot be"])
}

async fn scale(stage: &Stage) -> Result<()> {
    let (llm, first) = serving(stage, groups(1, 2)?).await?;
    llm.keep_within(Bounds::new(1, 3));
    stage.kubectl(&["scale", "lws", "llm", "--replicas=3"]).await?;
    llm.rests(Done, &[V1.serving(3)]).await?;

    let read = async |field| {
        let output = format!("--output=jsonpath={{.status.{field}}}");
        stage.kubectl(&["get", "lws", "llm", "--subresource=scale", &output]).await
    };
    ensure!(read("replicas").await? == "3");
    let selector = format!("--selector={}", read("selector").await?);
    let selected =
        stage.kubectl(&["get", "pods", &selector, "-o=jsonpath={.items[*].metadata.name}"]).await?;
    ensure!(selected == "llm-0 llm-1 llm-2", "it selects {selected}");

    stage.say("A number that admission would refuse loses no pod.").await;
    stage.kubectl(&["scale", "lws", "llm", "--replicas=2000000"]).await?;
    llm.says(Blocked, &["spec.replicas", "at most 1000000"]).await?;

    stage.kubectl(&["scale", "lws", "llm", "--replicas=1"]).await?;
    let last = llm.rests(Done, &[V1.serving(1)]).await?;
    ensure!(pods_of(&last, "llm-0") == pods_of(&first, "llm-0"), "group 0 did not stay");
    Ok(())
}

async fn taken(stage: &Stage) -> Result<()> {
    stage.kubectl(&["run", "llm-0-1", "--image=localhost/app:v2"]).await?;
    let stranger = get(stage, "pod", "llm-0-1").await?["metadata"]["uid"].clone();
    let llm = stage.deploy(groups(2, 2)?).await?;
    llm.says(Blocked, &["Pod llm-0-1", "belongs to something else"]).await?;
    llm.pods.until("the other group to serve", |now| now.has("llm-1", |g| g.is_serving())).await?;
    let pod = get(stage, "pod", "llm-0-1").await?["metadata"].clone();
    ensure!(pod["uid"] == stranger && pod["ownerReferences"].is_null(), "it is now {pod}");

    stage.kubectl(&["delete", "pod", "llm-0-1"]).await?;
    llm.rests(Done, &[V1.serving(2)]).await.map(drop)
}

async fn reach(stage: &Stage) -> Result<()> {
    let manifest = groups(1, 2)?
        .in_template("leaderTemplate/spec/containers/0/image", "localhost/app:unready")
        .in_template("workerTemplate/spec/containers/0/args", json!(["await-leader"]));
    let llm = stage.deploy(manifest).await?;
    let worker_is_ready =
        |g: &crate::Unit| g.members.get(1).is_some_and(|m| m.state == PodState::Ready);
    llm.pods
        .until("the worker to reach its leader", |now| now.has("llm-0", worker_is_ready))
        .await?;
    llm.says(Waiting, &["llm-0 is not ready"]).await?;
    let log = stage.kubectl(&["logs", "llm-0-1"]).await?;
    ensure!(log.contains(&format!("reached llm-0.llm.{}", stage.namespace())), "it logged {log:?}");
    Ok(())
}
