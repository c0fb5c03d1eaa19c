//! Releases that a RolloutPolicy guards.

mod checks;
mod steering;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tidegate_testbed::wait;

use super::checks::{has_event, has_exactly, serving, uids};
use super::{MISSING, V1, V2};
use crate::Verdict::{Blocked, Done, Held, Waiting};
use crate::{Bounds, Manifest, Release, Scenario, Stage};

const FLAPPING: Release = Release::Image("flap");

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("guarded::a_release_that_turns_ready_and_fails_is_rolled_back", rolled_back),
        Scenario::new("guarded::a_missing_image_costs_nothing", missing_image),
        Scenario::new("guarded::roles_and_subsets_are_guarded_whole", parents).local_only(),
        Scenario::new("guarded::admission_refuses_a_bad_policy_by_field", admission).local_only(),
        Scenario::new("guarded::the_plugin_steers_and_argo_cd_follows", steering::play)
            .local_only(),
        Scenario::new("guarded::prometheus_judges_the_checks", checks::play).local_only().alone(),
    ]
}

/// Named as the workloads that it selects are labelled. `fields` are added to its spec.
fn policy(app: &str, mut fields: Value) -> Value {
    fields["selector"] = json!({ "matchLabels": { "app": app } });
    json!({ "apiVersion": "tidegate.dev/v1alpha1", "kind": "RolloutPolicy", "metadata": { "name": app }, "spec": fields })
}

/// With such a policy in the place of its own companions.
fn guarded(manifest: Manifest, fields: Value) -> Manifest {
    let name = manifest.name().to_owned();
    Manifest {
        companions: vec![policy(&name, fields)],
        ..manifest.set("/metadata/labels/app", name)
    }
}

pub async fn rolled_back(stage: &Stage) -> Result<()> {
    stage.say("Four groups, and a policy that soaks a release on one of them first.").await;
    let mut manifest = Manifest::example("guarded")?;
    // So that no soak ends between two failures, however slow the machine.
    manifest.companions[0]["spec"]["steps"][0]["soak"] = "5m".into();
    let (mut llm, _) = serving(stage, manifest).await?;
    llm.keep_within(Bounds::new(3, 4));

    stage.say("The new image turns ready, and exits a few seconds later.").await;
    llm.edit(|llm| llm.on(FLAPPING)).await?;
    let edited = llm.get().await?;
    llm.says(Blocked, &["was rolled back, as check faulty-replicas read 1"]).await?;
    llm.rests(Blocked, &[V1.serving(4)]).await?;
    llm.pods.never_saw("a second canary", |census| {
        census.units.iter().filter(|it| it.is_on(FLAPPING)).count() > 1
    })?;

    stage.say("It was rolled back, and its spec is as it was applied.").await;
    let now = llm.get().await?;
    ensure!(
        now["spec"] == edited["spec"]
            && now["metadata"]["generation"] == edited["metadata"]["generation"]
    );
    has_event(stage, "RolledBack", "was rolled back").await?;
    stage.kubectl(&["wait", "lws/llm", "--for=condition=Stalled"]).await?;
    stage.kubectl(&["wait", "lws/llm", "--for=condition=Available"]).await.map(drop)
}

/// The test images have no shell.
async fn missing_image(stage: &Stage) -> Result<()> {
    let level = "pod-security.kubernetes.io/enforce=restricted";
    stage.kubectl(&["label", "namespace", stage.namespace(), level]).await?;
    let restricted = json!({
        "runAsNonRoot": true, "allowPrivilegeEscalation": false,
        "capabilities": { "drop": ["ALL"] }, "seccompProfile": { "type": "RuntimeDefault" },
    });
    let manifest = Manifest::example("guarded")?.set("/spec/replicas", 2);
    let manifest = manifest.set_in_pods("/containers/0/securityContext", restricted);
    let steps = json!([{ "replicas": 1, "soak": "0s", "approval": true }]);
    let (mut llm, _) = serving(stage, guarded(manifest, json!({ "steps": steps }))).await?;
    let pods = uids(stage, "pods").await?;
    llm.keep_within(Bounds::new(2, 2));

    llm.edit(|llm| llm.on(MISSING)).await?;
    llm.says(Waiting, &["cannot pull image", "so no replica is replaced"]).await?;
    ensure!(uids(stage, "pods").await?.is_superset(&pods));

    llm.keep_within(Bounds::new(1, 2));
    llm.edit(|llm| llm.on(V2)).await?;
    llm.rests(Held, &[V1.serving(1), V2.serving(1)]).await?;
    has_exactly(stage, "pods", &["llm-0", "llm-1"]).await
}

async fn parents(stage: &Stage) -> Result<()> {
    let fields = json!({ "interval": "1s", "steps": [{ "replicas": 1, "soak": "5m" }] });
    let play = async |example| {
        let mut workload =
            stage.deploy(guarded(Manifest::example(example)?, fields.clone())).await?;
        workload.says(Done, &[]).await?;
        let all = wait::until("its pods to rest", || workload.pods.census()).await?.units.len();
        workload.edit(|manifest| manifest.on(FLAPPING)).await?;
        workload.says(Blocked, &["was rolled back"]).await?;
        workload.rests(Blocked, &[V1.serving(all)]).await?;
        workload.pods.never_saw("every replica on the release", |now| {
            !now.units.is_empty() && now.units.iter().all(|unit| unit.is_on(FLAPPING))
        })
    };
    tokio::try_join!(play("roles"), play("subsets-of-deployments")).map(drop)
}

async fn admission(stage: &Stage) -> Result<()> {
    let refusal = async |fields| {
        stage
            .refusal_of(&Manifest { workload: policy("web", fields), companions: Vec::new() })
            .await
    };
    refusal(json!({ "steps": [{ "replicas": 1, "soak": "1d" }] }))
        .await?
        .mentions(&["spec.steps[0].soak", "such as 90s"])?;
    refusal(json!({ "url": "http://elsewhere" }))
        .await?
        .mentions(&["spec.url", "unknown field"])?;
    let check = json!({ "name": "up", "query": "up{$pods}", "min": 1 });
    refusal(json!({ "checks": [check] })).await?.mentions(&["spec.checks[0].query", "$canary"])?;

    let stored = stage.apply(&policy("web", json!({}))).await?;
    ensure!(
        stored["spec"]["steps"][0]["soak"] == "5m" && stored["spec"]["prePull"] == true,
        "{stored}"
    );
    Ok(())
}
