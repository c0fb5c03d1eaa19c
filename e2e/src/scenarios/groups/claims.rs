//! Claim templates, and their retention policy.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{get, groups, has_exactly, serving};
use crate::Verdict::{Done, Waiting};
use crate::scenarios::checks::{is_made_anew, limit};
use crate::scenarios::{V1, V2};
use crate::{Manifest, Scenario, Stage};

const GROUP_0: [&str; 2] = ["cache-llm-0", "cache-llm-0-1"];
const BOTH: [&str; 4] = ["cache-llm-0", "cache-llm-0-1", "cache-llm-1", "cache-llm-1-1"];

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("groups::claims_outlive_releases_scaling_and_the_set", retained).local_only(),
        Scenario::new("groups::claims_go_when_the_policy_says_delete", deleted).local_only(),
        Scenario::new("groups::refused_claims_do_not_stop_repair", refused).local_only(),
    ]
}

fn claim(name: &str) -> Value {
    let spec = json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Mi" } } });
    json!({ "metadata": { "name": name }, "spec": spec })
}

fn cached() -> Result<Manifest> {
    Ok(groups(2, 2)?.in_template("volumeClaimTemplates", json!([claim("cache")])).set_in_pods(
        "/containers/0/volumeMounts",
        json!([{ "name": "cache", "mountPath": "/cache" }]),
    ))
}

async fn retained(stage: &Stage) -> Result<()> {
    let (mut llm, _) = serving(stage, cached()?).await?;
    has_exactly(stage, "pvc", &BOTH).await?;
    let first = get(stage, "pvc", "cache-llm-0-1").await?["metadata"]["uid"].clone();

    stage.say("Add a claim template, and scale in.").await;
    let claims = json!([claim("cache"), claim("logs")]);
    llm.edit(|llm| llm.set("/spec/replicas", 1).in_template("volumeClaimTemplates", claims))
        .await?;
    llm.rests(Done, &[V1.serving(1)]).await?;
    let volumes = get(stage, "pod", "llm-0-1").await?["spec"]["volumes"].clone();
    ensure!(volumes[1]["persistentVolumeClaim"]["claimName"] == "logs-llm-0-1", "it has {volumes}");

    stage.kubectl(&["delete", "lws", "llm", "--cascade=foreground"]).await?;
    has_exactly(stage, "pods", &[]).await?;
    has_exactly(stage, "pvc", &[&BOTH[..], &["logs-llm-0", "logs-llm-0-1"]].concat()).await?;
    ensure!(
        get(stage, "pvc", "cache-llm-0-1").await?["metadata"]["uid"] == first,
        "it was made anew"
    );
    Ok(())
}

async fn deleted(stage: &Stage) -> Result<()> {
    let (mut llm, _) = serving(stage, cached()?).await?;
    let first = get(stage, "pvc", "cache-llm-0-1").await?["metadata"]["uid"].clone();

    stage.say("The policy applies to the claims that exist, and a release keeps them.").await;
    let policy = json!({ "whenScaled": "Delete", "whenDeleted": "Delete" });
    llm.edit(|llm| {
        llm.in_template("persistentVolumeClaimRetentionPolicy", policy)
            .on(V2)
            .surge_and_unavailable(1, 0)
    })
    .await?;
    llm.rests(Done, &[V2.serving(2)]).await?;
    has_exactly(stage, "pvc", &BOTH).await?;
    ensure!(
        get(stage, "pvc", "cache-llm-0-1").await?["metadata"]["uid"] == first,
        "it was made anew"
    );

    llm.edit(|llm| llm.set("/spec/replicas", 1)).await?;
    has_exactly(stage, "pvc", &GROUP_0).await?;
    stage.kubectl(&["delete", "lws", "llm"]).await?;
    has_exactly(stage, "pvc", &[]).await
}

async fn refused(stage: &Stage) -> Result<()> {
    let (mut llm, _) = serving(stage, cached()?).await?;
    limit(stage, "persistentvolumeclaims=4").await?;
    llm.edit(|llm| llm.set("/spec/replicas", 24)).await?;
    llm.says(Waiting, &["PersistentVolumeClaim", "exceeded quota"]).await?;
    is_made_anew(stage, "pod", "llm-0").await?;
    llm.rests(Waiting, &[V1.serving(2)]).await.map(drop)
}
