//! Seeing a rollout without the plugin: kubectl, events, metrics and the dashboard.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tidegate_testbed::{Fault, manifest::items, repository, wait};

use super::{MISSING, V1, V2};
use crate::Verdict::{Done, Held, Waiting};
use crate::{Manifest, Scenario, Stage};

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("observability::kubectl_shows_and_awaits_the_verdict", kubectl).local_only(),
        Scenario::new("observability::events_tell_each_step_once", events).local_only(),
        Scenario::new("observability::prometheus_answers_every_dashboard_query", metrics)
            .local_only(),
    ]
}

async fn kubectl(stage: &Stage) -> Result<()> {
    let kinds = [
        ("bad-release", "lws", "--for=condition=Available"),
        ("blue-green", "clone", "--for=jsonpath={.status.rollout.verdict}=Done"),
        ("subsets-of-clonesets", "ud", "--for=condition=UnitedDeploymentUpdated"),
    ];
    for (example, kind, condition) in kinds {
        let manifest = Manifest::example(example)?;
        let name = format!("{kind}/{}", manifest.name());
        let mut workload = stage.deploy(manifest).await?;
        stage.kubectl(&["wait", &name, condition, "--timeout=90s"]).await?;
        workload.says(Done, &[]).await?;

        workload.edit(|manifest| manifest.on(MISSING)).await?;
        wait::until("kubectl get to give the cause", || async {
            let row = stage.kubectl(&["get", &name, "--output=wide"]).await?;
            ensure!(
                row.contains("Waiting") && row.contains("cannot pull image"),
                "it prints {row}"
            );
            Ok(())
        })
        .await?;
        ensure!(stage.kubectl(&["wait", &name, condition, "--timeout=0"]).await.is_err());
    }
    Ok(())
}

async fn events(stage: &Stage) -> Result<()> {
    let mut llm = stage.deploy(Manifest::example("zero-downtime")?).await?;
    llm.rests(Done, &[V1.serving(1)]).await?;
    llm.edit(|llm| llm.on(V2)).await?;
    llm.rests(Done, &[V2.serving(1)]).await?;

    let expected = [
        "creating group 0 (scaling)",
        "creating group 1 (surge)",
        "removing group 0 (replacing an outdated revision)",
        "creating group 0 (replacing an outdated revision)",
        "removing group 1 (surge)",
    ];
    let ours = "--field-selector=involvedObject.kind=LeaderWorkerSet";
    let messages = r#"--output=jsonpath={range .items[*]}{.message}{"\n"}{end}"#;
    wait::until("the steps to be told", || async {
        let told = stage.kubectl(&["get", "events", ours, messages]).await?;
        let steps = told.split(['\n', ';']).map(str::trim).filter(|part| part.contains(" group "));
        ensure!(steps.eq(expected) && told.lines().count() <= 16, "there are:\n{told}");
        Ok(())
    })
    .await
}

async fn metrics(stage: &Stage) -> Result<()> {
    let prometheus = stage.testbed()?.start_prometheus().await?;
    let shows = async |metric: &str, labels: &str, wanted: &[f64]| {
        let query =
            format!(r#"tidegate_workload_{metric}{{namespace="{}",{labels}}}"#, stage.namespace());
        wait::until(&format!("{query} to be {wanted:?}"), || async {
            let found = prometheus.query(&query).await?;
            ensure!(found == wanted, "it is {found:?}");
            Ok(())
        })
        .await
    };

    stage.say("One rollout that ends, one restart, and one rollout that is held.").await;
    let mut llm = stage.deploy(Manifest::example("zero-downtime")?).await?;
    let mut web = stage.deploy(Manifest::example("blue-green")?).await?;
    llm.rests(Done, &[V1.serving(1)]).await?;
    llm.edit(|llm| llm.on(V2)).await?;
    llm.rests(Done, &[V2.serving(1)]).await?;
    stage.inflict("llm-0", Fault::Restart("app".into())).await?;
    shows("group_restarts_total", "", &[1.0]).await?;
    web.rests(Done, &[V1.serving(4)]).await?;
    web.edit(|web| web.on(V2).set("/spec/minReadySeconds", 9999)).await?;
    web.rests(Held, &[V1.serving(4), V2.serving(2)]).await?;

    let held =
        [("desired", 4.0), ("serving", 6.0), ("updated", 2.0), ("floor", 4.0), ("surge", 2.0)];
    for (figure, value) in held {
        shows(&format!("{figure}_units"), r#"name="web""#, &[value]).await?;
    }
    shows("verdict", r#"name="web",verdict="Held""#, &[1.0]).await?;

    stage.say("Series go with their revision, and with their workload.").await;
    web.edit(|web| web.on(MISSING)).await?;
    web.rests(Waiting, &[V1.serving(4), MISSING.unready(2)]).await?;
    shows("units", r#"name="web",state="serving""#, &[4.0]).await?;
    shows("units", r#"name="web",state="not_ready""#, &[2.0]).await?;
    shows("reason", r#"name="web",reason="ImagePullBackOff""#, &[1.0]).await?;
    let guarded = Manifest::example("guarded")?.set("/metadata/name", "guarded");
    let (mut guarded, _) = super::checks::serving(stage, guarded.set("/spec/replicas", 2)).await?;
    guarded.edit(|guarded| guarded.on(V2)).await?;
    shows("release_check_value", r#"check="faulty-replicas""#, &[0.0]).await?;
    let queries = dashboard_queries(stage.namespace())?;
    for query in &queries {
        wait::until(query, || async {
            let answer = prometheus.query(query).await?;
            answer.into_iter().find(|value| value.is_finite()).context("it gives no number")
        })
        .await?;
    }

    stage.say("The dashboard counts a parent and its children once.").await;
    let shop = stage.deploy(Manifest::example("subsets-of-clonesets")?).await?;
    shop.rests(Done, &[V1.serving(4)]).await?;
    shows("parent", r#"parent="shop""#, &[1.0; 3]).await?;
    shows("desired_units", r#"name="shop""#, &[4.0]).await?;
    let desired = queries.iter().find(|query| query.starts_with("sum(tidegate_workload_desired"));
    let desired = prometheus.query(desired.context("no query of the desired units")?).await?;
    ensure!(desired == [1.0 + 4.0 + 2.0 + 4.0], "it counts {desired:?}");

    stage.kubectl(&["delete", "ud,lws,clone", "--all", "--ignore-not-found"]).await?;
    for metric in ["verdict", "units", "group_restarts_total"] {
        shows(metric, "", &[]).await?;
    }
    prometheus.stop().await
}

/// With its variables set to all that is in the namespace.
fn dashboard_queries(namespace: &str) -> Result<Vec<String>> {
    let path = repository().join("charts/tidegate/monitoring/dashboard.json");
    let dashboard: Value = serde_json::from_slice(&std::fs::read(path)?)?;
    let targets = items(&dashboard["panels"]).iter().flat_map(|panel| items(&panel["targets"]));
    let variables = items(&dashboard["templating"]["list"]).iter().filter_map(|variable| {
        let arguments = variable["query"].as_str()?.strip_prefix("label_values(")?;
        Some(arguments.rsplit_once(',')?.0)
    });
    let queries =
        Vec::from_iter(targets.filter_map(|target| target["expr"].as_str()).chain(variables));
    ensure!(!queries.is_empty(), "the dashboard has no queries");
    let values =
        [("$namespace", namespace), ("$name", ".*"), ("$kind", ".*"), ("$__rate_interval", "5m")];
    let fill_in = |query: &str| {
        values.iter().fold(query.to_owned(), |query, (name, value)| query.replace(name, value))
    };
    Ok(queries.into_iter().map(fill_in).collect())
}
