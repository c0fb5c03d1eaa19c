//! A huge minReadySeconds holds a CloneSet's release, and maxSurge steers it meanwhile.

use anyhow::{Result, ensure};

use super::{V1, V2};
use crate::Verdict::{Done, Held};
use crate::{Bounds, Census, Manifest, Scenario, Stage, Traffic, Workload};

const MAX_SURGE: &str = "/spec/updateStrategy/maxSurge";
const MIN_READY_SECONDS: &str = "/spec/minReadySeconds";

/// When minReadySeconds is set.
#[derive(Debug, Clone, Copy)]
pub enum Hold {
    AtCreation,
    WithTheNewTemplate,
}

pub(super) fn scenarios() -> Vec<Scenario> {
    let holds =
        [("at_creation", Hold::AtCreation), ("with_the_template", Hold::WithTheNewTemplate)];
    let both_endings = |(when, hold)| {
        let name = |ending| format!("blue_green::{ending}_a_hold_set_{when}");
        [
            Scenario::new(name("max_surge_steers"), async move |stage| steered(stage, hold).await),
            Scenario::new(name("reverting_ends"), async move |stage| reverted(stage, hold).await),
        ]
    };
    holds.into_iter().flat_map(both_endings).collect()
}

pub async fn steered(stage: &Stage, hold: Hold) -> Result<()> {
    let (mut web, traffic, start) = held_at_four_and_two(stage, hold).await?;

    stage.say("Edit maxSurge to 100%: 4 old + 4 new.").await;
    web.keep_within(Bounds::new(4, 8));
    web.edit(|web| web.set(MAX_SURGE, "100%")).await?;
    let wide = web.rests(Held, &[V1.serving(4), V2.serving(4)]).await?;

    stage.say("Edit maxSurge to 25%: 4 old + 1 new, and that one was already running.").await;
    web.edit(|web| web.set(MAX_SURGE, "25%")).await?;
    let narrow = web.rests(Held, &[V1.serving(4), V2.serving(1)]).await?;
    web.keep_within(Bounds::new(4, 5));
    ensure!(narrow.pods_on(V2).is_subset(&wide.pods_on(V2)), "the new pod was made anew");
    ensure!(narrow.pods_on(V1) == start.pods_on(V1), "an old pod was replaced during the hold");

    stage.say("Edit minReadySeconds to 0: 0 old + 4 new.").await;
    web.edit(|web| web.set(MIN_READY_SECONDS, 0)).await?;
    web.rests(Done, &[V2.serving(4)]).await?;
    traffic.lost_nothing().await
}

async fn reverted(stage: &Stage, hold: Hold) -> Result<()> {
    let (mut web, traffic, start) = held_at_four_and_two(stage, hold).await?;

    stage.say("Revert the template: 4 old + 0 new, without waiting for minReadySeconds.").await;
    web.edit(|web| web.on(V1)).await?;
    let end = web.rests(Done, &[V1.serving(4)]).await?;
    ensure!(end.pods_on(V1) == start.pods_on(V1), "an old pod was replaced");
    traffic.lost_nothing().await
}

/// Also returns the pods as they were before the release.
async fn held_at_four_and_two(
    stage: &Stage,
    hold: Hold,
) -> Result<(Workload<'_>, Traffic<'_>, Census)> {
    stage.say("Four pods, with maxSurge 50%.").await;
    let example = Manifest::example("blue-green")?;
    let manifest = match hold {
        Hold::AtCreation => example,
        Hold::WithTheNewTemplate => example.unset(MIN_READY_SECONDS),
    };
    let mut web = stage.deploy(manifest).await?;
    let start = web.rests(Done, &[V1.serving(4)]).await?;
    web.keep_within(Bounds::new(4, 6));
    let traffic = Traffic::start(stage, "web-http").await?;

    stage.say("Change the template under minReadySeconds 9999: held at 4 old + 2 new.").await;
    web.edit(|web| web.on(V2).set(MIN_READY_SECONDS, 9999)).await?;
    web.rests(Held, &[V1.serving(4), V2.serving(2)]).await?;
    Ok((web, traffic, start))
}
