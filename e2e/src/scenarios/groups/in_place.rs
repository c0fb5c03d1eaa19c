//! Groups that are updated where they stand.

use anyhow::{Result, ensure};
use tidegate_testbed::Fault;

use super::{groups, has_event, pods_of, serving};
use crate::Verdict::{Done, Waiting};
use crate::scenarios::checks::places;
use crate::scenarios::{MISSING, V1, V2};
use crate::{Bounds, Manifest, Release, Scenario, Stage, Traffic};

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("groups::in_place_keeps_every_pod_and_fails_no_request", images),
        Scenario::new("groups::in_place_recovers_and_the_restart_policy_lives_on", recovers)
            .local_only(),
        Scenario::new("groups::what_cannot_be_done_in_place_recreates_the_group", recreated)
            .local_only(),
    ]
}

fn in_place(manifest: Manifest) -> Manifest {
    manifest.annotate("tidegate.dev/update-policy", "InPlaceIfPossible")
}

async fn images(stage: &Stage) -> Result<()> {
    let (mut llm, _) = serving(stage, Manifest::example("groups-in-place")?).await?;
    let before = places(stage).await?;
    llm.keep_within(Bounds::new(1, 2));
    let traffic = Traffic::start(stage, "llm-http").await?;
    llm.edit(|llm| llm.on(V2)).await?;
    llm.rests(Done, &[V2.serving(2)]).await?;
    ensure!(places(stage).await? == before, "a pod moved");
    llm.pods.left_service_before(V2)?;
    traffic.lost_nothing().await
}

async fn recovers(stage: &Stage) -> Result<()> {
    let (mut llm, before) = serving(stage, in_place(groups(1, 3)?)).await?;
    llm.edit(|llm| llm.on(MISSING)).await?;
    llm.says(Waiting, &["group 0", "cannot pull image"]).await?;
    llm.edit(|llm| llm.on(V2)).await?;
    ensure!(llm.rests(Done, &[V2.serving(1)]).await?.pods_on(V2) == before.pods_on(V1));

    stage.say("A restart that is not the update's recreates the group.").await;
    stage.inflict("llm-0-2", Fault::Restart("app".into())).await?;
    let old = before.pods_on(V1);
    llm.pods
        .until("a new group", |now| now.serving() == 1 && now.pods_on(V2).is_disjoint(&old))
        .await
        .map(drop)
}

async fn recreated(stage: &Stage) -> Result<()> {
    let small = Release::Cpu("10m");
    let (mut llm, mut before) = serving(stage, groups(1, 2)?.on(small)).await?;
    let worker_image = "workerTemplate/spec/containers/0/image";
    let edits: [(&str, &dyn Fn(Manifest) -> Manifest); 3] = [
        ("The pods lack the gate.", &|llm| in_place(llm).on(V2)),
        ("Only the worker would restart.", &|llm| {
            llm.in_template(worker_image, "localhost/app:v3")
        }),
        ("The worker's node cannot resize it.", &|llm| llm.on(Release::Cpu("20m"))),
    ];
    for (why, edit) in edits {
        stage.say(why).await;
        stage.inflict("llm-0-1", Fault::RefuseResize).await?;
        llm.edit(edit).await?;
        let after = llm.rests(Done, &[V2.serving(1)]).await?;
        ensure!(pods_of(&after, "llm-0").is_disjoint(&pods_of(&before, "llm-0")), "a pod was kept");
        before = after;
    }
    has_event(stage, "FailedResize", "recreating group 0").await
}
