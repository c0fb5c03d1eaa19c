//! The first release's values, with the chart of this checkout.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use tidegate_e2e::scenarios::checks::text;
use tidegate_e2e::{Manifest, OPERATOR_NAME, OPERATOR_NAMESPACE};
use tidegate_testbed::{Build, manifest, output, tool};

use crate::{old, old_build, old_cluster};

/// The chart as `helm upgrade --reuse-values` sees it: without the values that are newer.
pub fn with_old_defaults() -> Result<TempDir> {
    let copy = TempDir::new()?;
    let chart = Build::of_this_checkout()?.chart.join(".");
    let copied = std::process::Command::new("cp").arg("-R").arg(chart).arg(copy.path()).status()?;
    ensure!(copied.success(), "the chart was not copied");
    std::fs::copy(old("charts/tidegate/values.yaml")?, copy.path().join("values.yaml"))?;
    Ok(copy)
}

/// What a value added to the old chart's objects, it adds to the new one's, and likewise for what it
/// took away.
#[tokio::test]
async fn each_old_value_does_what_it_did() -> Result<()> {
    let (old_chart, reused) = (old_build()?.chart, with_old_defaults()?);
    let defaults = document(&std::fs::read_to_string(old_chart.join("values.yaml"))?)?;
    let others = document(include_str!("values.yaml"))?;
    let mut cases = Vec::new();
    for pointer in pointers(&defaults) {
        let other = others.pointer(&pointer).filter(|it| Some(*it) != defaults.pointer(&pointer));
        let other = other.with_context(|| format!("no other value for {pointer}"))?;
        let all = Manifest { workload: defaults.clone(), companions: Vec::new() };
        cases.push((pointer.clone(), all.set(&pointer, other.clone()).workload));
    }
    // Some do nothing alone.
    let mut together = others.clone();
    together["apis"] = defaults["apis"].clone();
    cases.push(("all values".into(), together));

    let plain = facts(&old_chart, &defaults).await?;
    let charts = [Build::of_this_checkout()?.chart, reused.path().into()];
    for (name, values) in cases {
        let was = facts(&old_chart, &values).await?;
        for chart in &charts {
            let is = facts(chart, &values).await.with_context(|| name.clone())?;
            let lost = Vec::from_iter(was.difference(&plain).filter(|it| !is.contains(*it)));
            ensure!(lost.is_empty(), "{name} no longer gives {lost:#?}");
            let left = Vec::from_iter(plain.difference(&was).filter(|it| is.contains(*it)));
            ensure!(left.is_empty(), "{name} no longer takes away {left:#?}");
        }
    }
    for chart in &charts {
        facts(chart, &defaults).await.context("the old defaults")?;
    }
    Ok(())
}

/// Helm applies the Deployment too, of which some fields cannot change, and minds who owns a field.
#[tokio::test(flavor = "multi_thread")]
async fn helm_upgrades_the_release_and_rolls_it_back() -> Result<()> {
    let (cluster, old, new) = (old_cluster().await?, old_build()?, Build::of_this_checkout()?);
    let (old, new) = (utf8(&old.chart)?, utf8(&new.chart)?);
    let kubeconfig = utf8(cluster.kubectl.kubeconfig())?;
    let on_cluster = async |args: &[&str]| {
        helm(&[args, &["--kubeconfig", kubeconfig, "--no-hooks"]].concat(), "").await
    };
    let args = async || {
        let path = "-o=jsonpath={.spec.template.spec.containers[0].args}";
        let get = ["get", "deployment", OPERATOR_NAME, "-n", OPERATOR_NAMESPACE, path];
        cluster.kubectl.run(&get, "").await
    };
    // The testbed's own install makes way.
    cluster.testbed().context("no testbed")?.operator().stop().await?;
    let objects = on_cluster(&["template", OPERATOR_NAME, old]).await?;
    cluster.kubectl.run(&["delete", "--ignore-not-found", "--filename=-"], &objects).await?;

    on_cluster(&["install", OPERATOR_NAME, old, "--set=concurrency=7"]).await?;
    let installed = args().await?;
    for reuse in ["--reuse-values", "--reset-then-reuse-values"] {
        on_cluster(&["upgrade", OPERATOR_NAME, new, reuse, "--set=drains.enabled=true"]).await?;
        let args_now = args().await?;
        let has_both = args_now.contains("--concurrency=7") && args_now.contains("--drains");
        ensure!(has_both, "{reuse} gives {args_now}");
        on_cluster(&["rollback", OPERATOR_NAME, "1"]).await?;
        ensure!(args().await? == installed, "it was not rolled back");
    }
    Ok(())
}

/// Runs Helm away from the user's own configuration.
async fn helm(args: &[&str], input: &str) -> Result<String> {
    let (mut helm, home) = (tool("helm")?, TempDir::new()?);
    helm.env_clear().env("HOME", home.path()).args(args).args(["-n", OPERATOR_NAMESPACE]);
    output(&mut helm, input).await.with_context(|| format!("helm {}", args.join(" ")))
}

fn utf8(path: &Path) -> Result<&str> {
    path.to_str().context("a path is not UTF-8")
}

fn document(yaml: &str) -> Result<Value> {
    manifest::parse(yaml)?.pop().context("the file is empty")
}

/// To each value that holds no others.
fn pointers(values: &Value) -> Vec<String> {
    let Some(fields) = values.as_object().filter(|fields| !fields.is_empty()) else {
        return vec![String::new()];
    };
    let below = |(key, value)| pointers(value).into_iter().map(move |rest| format!("/{key}{rest}"));
    fields.iter().flat_map(below).collect()
}

/// Each field that the chart renders, as a line such as `Deployment tidegate/spec/replicas = 2`.
async fn facts(chart: &Path, values: &Value) -> Result<BTreeSet<String>> {
    let args = ["template", OPERATOR_NAME, utf8(chart)?, "--values=-"];
    let mut facts = BTreeSet::new();
    for mut object in manifest::parse(&helm(&args, &values.to_string()).await?)? {
        let (kind, name) = (text(&object, "/kind"), text(&object, "/metadata/name"));
        let path = format!("{kind} {name}");
        // Schemas, alert rules and the dashboard grow with each release, and hold no value.
        if matches!(kind, "CustomResourceDefinition" | "PrometheusRule" | "ConfigMap") {
            object = json!({ "metadata": object["metadata"] });
        }
        flatten(&path, &object, &mut facts);
    }
    let about = document(&std::fs::read_to_string(chart.join("Chart.yaml"))?)?;
    Ok(facts.iter().map(|fact| fact.replace(text(&about, "/version"), "VERSION")).collect())
}

/// Without the positions in lists, which a new element shifts.
fn flatten(path: &str, value: &Value, facts: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| flatten(&format!("{path}/{key}"), field, facts));
        }
        Value::Array(items) => items.iter().for_each(|item| flatten(path, item, facts)),
        _ => _ = facts.insert(format!("{path} = {value}")),
    }
}
