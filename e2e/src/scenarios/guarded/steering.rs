//! The plugin's orders, and what Argo CD's health check makes of each status on the way.

use anyhow::{Result, ensure};
use serde_json::Value;
use tidegate_testbed::{repository, tool};

use crate::Verdict::{Blocked, Done, Held, Waiting};
use crate::scenarios::checks::serving;
use crate::scenarios::run_plugin::{
    Outcome::{Error, Failed, Fine},
    plugin,
};
use crate::scenarios::{V1, V2};
use crate::{Bounds, Manifest, Stage, Workload};

pub async fn play(stage: &Stage) -> Result<()> {
    let run = async |line: &str, outcome| {
        plugin(stage, &Vec::from_iter(line.split(' '))).await?.exited(outcome)
    };
    let mut manifest = Manifest::example("guarded")?;
    manifest.companions[0]["spec"]["steps"][0]["soak"] = "1h".into();
    let (mut llm, _) = serving(stage, manifest).await?;
    llm.keep_within(Bounds::new(3, 4));
    run("approve lws/llm", Error).await?.mentions(&["has no release"])?;
    let preview = run("set image lws/llm app=localhost/app:v2 --dry-run", Fine).await?;
    preview.mentions(&[
        "models: at least 1h2s",
        "1 of 4, soak 1h",
        "2 of 4, soak 2s, then approval",
    ])?;

    llm.edit(|llm| llm.on(V2)).await?;
    let generation = llm.get().await?["metadata"]["generation"].clone();
    llm.shows("/status/rollout/release/checks/0/value", "0").await?;
    llm.says(Waiting, &["step 1 of 2: soaked for"]).await?;
    is_seen_as(&llm, "Progressing").await?;
    run("status lws/llm --watch=false", Fine).await?.mentions(&[
        "step 1 of 2",
        "of 1h",
        "faulty-replicas: 0 (at most 0)",
    ])?;
    run("approve lws/llm", Error).await?.mentions(&["needs no approval"])?;

    run("abort lws/llm --dry-run", Fine).await?.mentions(&["(dry run)"])?;
    llm.says(Waiting, &["soaked for"]).await?;
    run("abort lws/llm", Fine).await?.mentions(&["keeps its spec"])?;
    run("status lws/llm", Failed).await?.mentions(&["it was aborted"])?;
    llm.rests(Blocked, &[V1.serving(4)]).await?;
    is_seen_as(&llm, "Degraded").await?;

    let shorter = r#"[{"op":"replace","path":"/spec/steps/0/soak","value":"0s"}]"#;
    stage.kubectl(&["patch", "rolloutpolicy", "models", "--type=json", "--patch", shorter]).await?;
    run("retry lws/llm", Fine).await?.mentions(&["anew"])?;
    llm.rests(Held, &[V1.serving(2), V2.serving(2)]).await?;
    is_seen_as(&llm, "Suspended").await?;
    run("approve lws/llm", Fine).await?.mentions(&["step 2 approved"])?;
    run("status lws/llm", Fine).await?;
    llm.rests(Done, &[V2.serving(4)]).await?;
    is_seen_as(&llm, "Healthy").await?;
    ensure!(llm.get().await?["metadata"]["generation"] == generation, "an order edited the spec");

    llm.edit(|llm| llm.on(V1)).await?;
    llm.says(Held, &["approve"]).await?;
    run("promote lws/llm", Fine).await?.mentions(&["past its steps"])?;
    llm.rests(Done, &[V1.serving(4)]).await.map(drop)
}

/// Runs the script on the stored object, as Argo CD does.
async fn is_seen_as(workload: &Workload<'_>, health: &str) -> Result<()> {
    let script = format!(
        "obj = {}; io.write(dofile('examples/ci/health.lua').status)",
        as_lua(&workload.get().await?)
    );
    let output = tool("lua")?.current_dir(repository()).args(["-e", &script]).output().await?;
    ensure!(output.stdout == health.as_bytes(), "Argo CD would not say {health}: {output:?}");
    Ok(())
}

fn as_lua(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    match value {
        Value::Null => "nil".into(),
        Value::Array(items) => table(items.iter().map(as_lua).collect()),
        Value::Object(fields) => table(
            fields.iter().map(|(key, value)| format!("[{key:?}]={}", as_lua(value))).collect(),
        ),
        scalar => scalar.to_string(),
    }
}
