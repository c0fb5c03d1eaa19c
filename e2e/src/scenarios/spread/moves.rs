//! Allocation, and replicas that move between subsets.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Child, SUBSETS, numbered, rests_at, shop};
use crate::Verdict::{Blocked, Waiting};
use crate::scenarios::V1;
use crate::scenarios::checks::{has_condition, list};
use crate::{Bounds, Scenario, Stage};

pub(super) fn scenarios() -> Vec<Scenario> {
    let of = |child: Child| {
        Scenario::new(
            format!("spread::moves_lose_no_capacity_with_a_{}", child.field()),
            async move |stage| moves(stage, child).await,
        )
    };
    let others = [
        Scenario::new("spread::a_move_without_room_waits_and_says_so", no_room),
        Scenario::new("spread::every_total_from_an_autoscaler_has_an_answer", totals),
    ];
    Child::ALL.map(of).into_iter().chain(others).collect()
}

async fn moves(stage: &Stage, child: Child) -> Result<()> {
    let mut shop = stage.deploy(shop(child, numbered(&[("a", 6), ("b", 0)]))?).await?;
    rests_at(&shop, V1, &[("a", 6)]).await?;
    shop.keep_within(Bounds::new(6, 12));

    stage.say("6, 0 becomes 0, 6.").await;
    shop.edit(|shop| shop.set(SUBSETS, numbered(&[("a", 0), ("b", 6)]))).await?;
    rests_at(&shop, V1, &[("b", 6)]).await?;

    stage.say("One subset is removed, and the other renamed.").await;
    shop.edit(|shop| shop.set(SUBSETS, numbered(&[("c", 6)]))).await?;
    let before = rests_at(&shop, V1, &[("c", 6)]).await?;

    stage.say("The kind changes.").await;
    let other = if matches!(child, Child::CloneSet) { Child::Deployment } else { Child::CloneSet };
    shop.edit(|shop| shop.set("/spec/template", other.template())).await?;
    let after = rests_at(&shop, V1, &[("c", 6)]).await?;
    ensure!(after.pods_on(V1).is_disjoint(&before.pods_on(V1)), "a pod of the old kind is left");
    let children = list(stage, "clonesets,deployments,statefulsets,lws").await?;
    ensure!(children.len() == 1, "there are {} children", children.len());
    Ok(())
}

async fn no_room(stage: &Stage) -> Result<()> {
    let on = |node: &str| json!({ "matchFields": [{ "key": "metadata.name", "operator": "In", "values": [node] }] });
    let large = stage.add_node(|node| node).await?;
    let small = stage.add_node(|node| node.capacity("pods", "1")).await?;
    let subsets = |a: usize, b: usize| {
        json!([
            { "name": "a", "replicas": a, "nodeSelectorTerm": on(&large) },
            { "name": "b", "replicas": b, "nodeSelectorTerm": on(&small) },
        ])
    };
    let mut shop = stage.deploy(stage.on_own_nodes(shop(Child::CloneSet, subsets(3, 0))?)).await?;
    rests_at(&shop, V1, &[("a", 3)]).await?;
    shop.keep_within(Bounds::new(3, 6));
    shop.edit(|shop| shop.set(SUBSETS, subsets(0, 3))).await?;
    shop.says(Waiting, &["subset b", "has no room", "a keeps 2 more"]).await?;
    shop.rests(Waiting, &[V1.serving(3), V1.unready(2)]).await.map(drop)
}

async fn totals(stage: &Stage) -> Result<()> {
    let halves = json!([{ "name": "a", "replicas": "50%" }, { "name": "b", "replicas": "50%" }]);
    let mut shop = stage.deploy(shop(Child::Deployment, halves)?.set("/spec/replicas", 2)).await?;
    rests_at(&shop, V1, &[("a", 1), ("b", 1)]).await?;
    stage.kubectl(&["scale", "ud/shop", "--replicas=3"]).await?;
    rests_at(&shop, V1, &[("a", 1), ("b", 2)]).await?;
    shop.shows("/status/labelSelector", "app=shop").await?;

    stage.say("Fixed numbers cannot meet the total, and the rest goes on.").await;
    shop.edit(|shop| shop.set("/spec/replicas", 3).set(SUBSETS, numbered(&[("a", 1), ("b", 2)])))
        .await?;
    stage.kubectl(&["scale", "ud/shop", "--replicas=5"]).await?;
    shop.says(Blocked, &["spec.replicas is 5", "come to 3"]).await?;
    has_condition(&shop, "ReplicasAllocated", "False", "TotalNotMet").await?;

    let bounded = json!([{ "name": "a", "minReplicas": 1, "maxReplicas": 2 }, { "name": "b", "minReplicas": 1 }]);
    shop.edit(|shop| shop.set("/spec/replicas", 5).set(SUBSETS, bounded)).await?;
    rests_at(&shop, V1, &[("a", 2), ("b", 3)]).await?;
    has_condition(&shop, "ReplicasAllocated", "True", "").await
}
