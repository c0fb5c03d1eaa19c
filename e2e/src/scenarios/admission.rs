//! Admission stores defaults, and refuses a mistake by its field.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tidegate_testbed::repository;

use crate::Verdict::Done;
use crate::{Manifest, Release, Scenario, Stage};

/// An example of each kind.
const EXAMPLES: [&str; 3] = ["bad-release", "blue-green", "subsets-of-clonesets"];

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("admission::kubectl_can_apply_every_example", every_example),
        Scenario::new("admission::a_leaderworkerset_is_stored_with_defaults", group_defaults),
        Scenario::new("admission::a_cloneset_is_stored_with_defaults", cloneset_defaults),
        Scenario::new("admission::a_uniteddeployment_is_stored_with_defaults", subset_defaults),
        Scenario::new("admission::a_misspelt_pod_field_is_refused", misspelt_pod_field),
        Scenario::new("admission::a_misspelt_claim_field_is_refused", misspelt_claim_field),
        Scenario::new("admission::a_bad_quantity_is_refused", bad_quantity),
        Scenario::new("admission::a_misplaced_field_is_refused", misplaced_field),
        Scenario::new("admission::a_fractional_cpu_reaches_the_pod", fractional_cpu),
    ]
}

async fn every_example(stage: &Stage) -> Result<()> {
    let examples = format!("--filename={}", repository().join("examples").display());
    stage.kubectl(&["apply", "--dry-run=server", "--warnings-as-errors", &examples]).await.map(drop)
}

async fn group_defaults(stage: &Stage) -> Result<()> {
    let bare = Manifest::example("bad-release")?
        .unset("/spec/replicas")
        .unset("/spec/rolloutStrategy")
        .unset("/spec/leaderWorkerTemplate/size");
    let template = &bare.workload["spec"]["leaderWorkerTemplate"]["workerTemplate"];
    let defaults = [
        ("/replicas", json!(1)),
        ("/startupPolicy", json!("LeaderCreated")),
        ("/networkConfig/subdomainPolicy", json!("Shared")),
        ("/rolloutStrategy/type", json!("RollingUpdate")),
        (
            "/rolloutStrategy/rollingUpdateConfiguration",
            json!({ "partition": 0, "maxUnavailable": 1, "maxSurge": 0 }),
        ),
        ("/leaderWorkerTemplate/size", json!(1)),
        ("/leaderWorkerTemplate/restartPolicy", json!("RecreateGroupOnPodRestart")),
        ("/leaderWorkerTemplate/workerTemplate", template.clone()),
    ];
    is_stored_with(stage, &bare, &defaults).await
}

async fn cloneset_defaults(stage: &Stage) -> Result<()> {
    let bare =
        Manifest::example("blue-green")?.unset("/spec/replicas").unset("/spec/updateStrategy");
    let defaults = [
        ("/replicas", json!(1)),
        ("/revisionHistoryLimit", json!(10)),
        ("/updateStrategy/type", json!("ReCreate")),
        ("/updateStrategy/partition", json!(0)),
        ("/updateStrategy/maxUnavailable", json!("20%")),
        ("/updateStrategy/maxSurge", json!(0)),
        ("/template", bare.workload["spec"]["template"].clone()),
    ];
    is_stored_with(stage, &bare, &defaults).await
}

async fn subset_defaults(stage: &Stage) -> Result<()> {
    let bare = Manifest::example("subsets-of-deployments")?
        .set("/spec/topology/subsets", json!([{ "name": "zone-a", "replicas": 0 }]));
    let defaults = [
        ("/replicas", Value::Null),
        ("/revisionHistoryLimit", json!(10)),
        ("/updateStrategy/type", json!("Manual")),
    ];
    is_stored_with(stage, &bare, &defaults).await
}

async fn is_stored_with(stage: &Stage, manifest: &Manifest, spec: &[(&str, Value)]) -> Result<()> {
    let stored = stage.apply(&manifest.workload).await?;
    for (pointer, wanted) in spec {
        let found = stored["spec"].pointer(pointer).unwrap_or_default();
        ensure!(found == wanted, "spec{pointer} is stored as {found}, not {wanted}");
    }
    Ok(())
}

async fn misspelt_pod_field(stage: &Stage) -> Result<()> {
    let misspell = |m: Manifest| m.set_in_pods("/containers/0/imagePulPolicy", "Never");
    every_kind_refuses(stage, misspell, &["spec.containers[0].imagePulPolicy"]).await
}

async fn misspelt_claim_field(stage: &Stage) -> Result<()> {
    let claims = json!([{ "metadata": { "name": "data" }, "spec": {
        "accessModes": ["ReadWriteOnce"],
        "resources": { "requests": { "storage": "1Mi" } },
        "storageClasName": "fast",
    } }]);
    let holders = ["spec.leaderWorkerTemplate", "spec", "spec.template.cloneSetTemplate.spec"];
    for (example, holder) in EXAMPLES.into_iter().zip(holders) {
        let list = format!("{holder}.volumeClaimTemplates");
        let mistake = Manifest::example(example)?
            .set(&format!("/{}", list.replace('.', "/")), claims.clone());
        stage
            .refusal_of(&mistake)
            .await?
            .mentions(&[&format!("{list}[0].spec.storageClasName")])?;
    }
    Ok(())
}

async fn bad_quantity(stage: &Stage) -> Result<()> {
    let mistake = |m: Manifest| m.set_in_pods("/containers/0/resources/limits/memory", "16GB");
    every_kind_refuses(stage, mistake, &["spec.containers[0].resources.limits", "memory", "16GB"])
        .await
}

async fn misplaced_field(stage: &Stage) -> Result<()> {
    every_kind_refuses(stage, |m| m.set("/spec/maxSurge", 1), &["spec.maxSurge"]).await
}

async fn every_kind_refuses(
    stage: &Stage,
    mistake: fn(Manifest) -> Manifest,
    words: &[&str],
) -> Result<()> {
    for example in EXAMPLES {
        stage.say(format!("Make the mistake in {example}.")).await;
        stage.refusal_of(&mistake(Manifest::example(example)?)).await?.mentions(words)?;
    }
    Ok(())
}

async fn fractional_cpu(stage: &Stage) -> Result<()> {
    for example in ["bad-release", "blue-green"] {
        stage.say(format!("Ask for cpu: 0.5, as a number, in {example}.")).await;
        let manifest = Manifest::example(example)?
            .set("/spec/replicas", 1)
            .set_in_pods("/containers/0/resources/requests/cpu", 0.5);
        stage.deploy(manifest).await?.rests(Done, &[Release::Cpu("500m").serving(1)]).await?;
    }
    Ok(())
}
