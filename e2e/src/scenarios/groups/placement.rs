//! Exclusive placement, by the real scheduler.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{groups, serving};
use crate::Verdict::Waiting;
use crate::{Scenario, Stage};

const EXCLUSIVE: &str = "leaderworkerset.sigs.k8s.io/exclusive-topology";
const HOST: &str = "kubernetes.io/hostname";

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("groups::exclusive_placement_gives_each_group_a_node", by_group),
        Scenario::new("groups::exclusive_placement_gives_each_subgroup_a_node", by_subgroup)
            .local_only(),
        Scenario::new("groups::a_leader_that_finds_no_domain_gets_no_workers", no_domain)
            .local_only(),
    ]
}

/// Checks that the pods with `label` 0 share one node, and those with 1 another.
async fn are_apart(stage: &Stage, label: &str) -> Result<()> {
    let mut all = BTreeSet::new();
    for index in 0..2 {
        let selector = format!("--selector=leaderworkerset.sigs.k8s.io/{label}={index}");
        let nodes =
            stage.kubectl(&["get", "pods", &selector, "-o=jsonpath={..spec.nodeName}"]).await?;
        let nodes = BTreeSet::from_iter(nodes.split_whitespace().map(String::from));
        ensure!(nodes.len() == 1, "{label} {index} is on {nodes:?}");
        all.extend(nodes);
    }
    ensure!(all.len() == 2, "both are on {all:?}");
    Ok(())
}

async fn by_group(stage: &Stage) -> Result<()> {
    serving(stage, groups(2, 3)?.annotate(EXCLUSIVE, HOST)).await?;
    are_apart(stage, "group-index").await
}

async fn by_subgroup(stage: &Stage) -> Result<()> {
    let manifest = groups(1, 4)?
        .in_template("subGroupPolicy", json!({ "subGroupSize": 2 }))
        .annotate("leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology", HOST);
    serving(stage, manifest).await?;
    are_apart(stage, "subgroup-index").await
}

async fn no_domain(stage: &Stage) -> Result<()> {
    stage.add_node(|node| node.label("rack", "a")).await?;
    stage.add_node(|node| node.label("rack", "a")).await?;
    let llm = stage.deploy(stage.on_own_nodes(groups(2, 2)?.annotate(EXCLUSIVE, "rack"))).await?;
    let now = llm.pods.until("one group to serve", |now| now.serving() == 1).await?;
    llm.says(Waiting, &["has no room"]).await?;
    ensure!(
        now.units.iter().map(|group| group.members.len()).sum::<usize>() == 3,
        "there are {now}"
    );
    Ok(())
}
