//! A LeaderWorkerSet of one replica rolls without downtime.

use anyhow::Result;

use super::{V1, V2};
use crate::Verdict::Done;
use crate::{Bounds, Manifest, Release, Scenario, Stage, Traffic, Unit};

pub(super) fn scenarios() -> Vec<Scenario> {
    let changes = [("image", V1, V2), ("cpu", Release::Cpu("10m"), Release::Cpu("20m"))];
    let mut all = Vec::new();
    for size in [3, 1] {
        for (field, old, new) in changes {
            let name = format!("zero_downtime::size_{size}_changes_its_{field}");
            all.push(Scenario::new(name, async move |stage| play(stage, size, old, new).await));
        }
    }
    all
}

pub async fn play(stage: &Stage, size: usize, old: Release, new: Release) -> Result<()> {
    stage.say(format!("One group of {size}, with maxSurge 25% and maxUnavailable 25%.")).await;
    let manifest = Manifest::example("zero-downtime")?.set("/spec/leaderWorkerTemplate/size", size);
    let mut llm = stage.deploy(manifest).await?;
    llm.rests(Done, &[old.serving(1)]).await?;
    llm.keep_within(Bounds::new(1, 2));
    let traffic = Traffic::start(stage, "llm-http").await?;

    stage.say("Change the template: a second group covers while the first is replaced.").await;
    llm.edit(|llm| llm.on(new)).await?;
    llm.rests(Done, &[new.serving(1)]).await?;
    llm.pods
        .until("group 0 alone to be left, with all its members", |now| {
            now.units.len() == 1 && now.has("llm-0", |group| group.members.len() == size)
        })
        .await?;

    let serves_new = |group: &Unit| group.is_on(new) && group.is_serving();
    llm.pods.saw_in_order(&[
        ("group 1 appears on the new template", &|then| then.has("llm-1", |g| g.is_on(new))),
        ("group 1 is ready", &|then| then.has("llm-1", serves_new)),
        ("group 0 is replaced", &|then| then.has("llm-0", Unit::is_stopping)),
        ("the new group 0 is ready", &|then| then.has("llm-0", serves_new)),
        ("group 1 goes", &|then| then.has("llm-1", Unit::is_stopping)),
    ])?;
    traffic.lost_nothing().await
}
