//! What a namespace's users can do, and what they cannot do through tidegate.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tidegate_testbed::wait;

use crate::Verdict::Done;
use crate::scenarios::V1;
use crate::scenarios::checks::{get, list};
use crate::scenarios::clones::clones;
use crate::scenarios::groups::groups;
use crate::{Manifest, Scenario, Stage, Workload};

pub(super) fn scenarios() -> Vec<Scenario> {
    [
        Scenario::new("tenants::the_edit_role_manages_the_three_kinds_and_no_more", editor),
        Scenario::new("tenants::a_namespace_can_be_deleted_while_tidegate_is_down", deleted)
            .alone(),
    ]
    .map(Scenario::local_only)
    .into()
}

async fn editor(stage: &Stage) -> Result<()> {
    stage
        .kubectl(&["create", "rolebinding", "tenant", "--clusterrole=edit", "--user=tenant"])
        .await?;
    let stranger = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": { "name": "stranger", "labels": { "app": "shop" } },
        "spec": { "replicas": 0, "selector": { "matchLabels": { "app": "web" } }, "template": clones(0)?.workload["spec"]["template"] },
    });
    stage.apply(&stranger).await?;

    let elsewhere =
        json!({ "namespace": "kube-system", "name": "elsewhere", "labels": { "app": "web" } });
    let workloads = [
        (clones(1)?.set("/spec/template/metadata", elsewhere), 1),
        (groups(1, 2)?, 1),
        (Manifest::example("subsets-of-deployments")?, 4),
    ];
    let apply = ["apply", "--as=tenant", "--namespace", stage.namespace(), "--filename=-"];
    for (manifest, replicas) in workloads {
        let text = manifest.workload.to_string();
        let workload = Workload::observe(stage, manifest).await?;
        wait::until("the role", || stage.cluster().kubectl.run(&apply, &text)).await?;
        workload.rests(Done, &[V1.serving(replicas)]).await?;
    }
    ensure!(get(stage, "deployment", "stranger").await?["metadata"]["ownerReferences"].is_null());
    stage.kubectl(&["--as=tenant", "scale", "lws/llm", "--replicas=2"]).await?;
    stage.kubectl(&["--as=tenant", "get", "workerset/llm"]).await?;
    let refusal =
        stage.kubectl(&["--as=tenant", "delete", "workerset/llm"]).await.err().context("it may")?;
    ensure!(format!("{refusal:#}").contains("forbidden"), "{refusal:#}");
    stage.kubectl(&["--as=tenant", "delete", "lws/llm", "clone/web", "ud/shop"]).await?;
    ensure!(list(stage, "lws,ud").await?.is_empty());
    Ok(())
}

async fn deleted(stage: &Stage) -> Result<()> {
    let doomed = format!("{}-doomed", stage.namespace());
    let inside = async |args: &[&str], input: &str| {
        stage.cluster().kubectl.run(&[args, &["--namespace", &doomed]].concat(), input).await
    };
    stage.kubectl(&["create", "namespace", &doomed]).await?;
    for manifest in [clones(1)?, groups(1, 2)?, Manifest::example("subsets-of-deployments")?] {
        let held = manifest.set("/metadata/finalizers", json!(["example.com/held"]));
        inside(&["apply", "--filename=-"], &held.workload.to_string()).await?;
    }
    let all = ["lws/llm", "clone/web", "ud/shop"];
    inside(&[&["wait", "--for=condition=RolledOut", "--timeout=90s"], &all[..]].concat(), "")
        .await?;

    stage.testbed()?.operator().stop().await?;
    stage.kubectl(&["run", "other", "--image=localhost/app:v1"]).await?;
    stage.kubectl(&["delete", "namespace", &doomed, "--wait=false"]).await?;
    let release = r#"--patch={"metadata":{"finalizers":null}}"#;
    for workload in all {
        inside(
            &["wait", workload, "--for=jsonpath={.metadata.deletionTimestamp}", "--timeout=90s"],
            "",
        )
        .await?;
        inside(&["patch", workload, "--type=merge", release], "").await?;
    }
    stage.kubectl(&["wait", "namespace", &doomed, "--for=delete", "--timeout=90s"]).await.map(drop)
}
