//! Checks against a real Prometheus, which scrapes an exporter that speaks for the simulated pods.

use std::fmt::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Instant;

use anyhow::Result;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use tidegate_testbed::Values;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::guarded;
use crate::Verdict::{Blocked, Done, Waiting};
use crate::scenarios::checks::serving;
use crate::scenarios::{V1, V2};
use crate::{Manifest, Release, Stage, Workload};

/// Half of its requests fail, and it takes three times as long.
const WORSE: Release = Release::Image("v3");
const ERRORS: &str =
    "sum(rate(errors_total{$canary}[$interval])) / sum(rate(requests_total{$canary}[$interval]))";
const SLOWDOWN: &str = "avg(latency_seconds{$canary}) / avg(latency_seconds{$stable})";

pub async fn play(stage: &Stage) -> Result<()> {
    let testbed = stage.testbed()?;
    let prometheus = testbed.start_prometheus_for(start_exporter(stage).await?).await?;
    testbed
        .operator()
        .upgrade(&Values::default().set(format!("prometheus.url={}", prometheus.url())))
        .await?;

    let check = |query: &str, max: f64| json!({ "name": "it", "query": query, "max": max });
    let good = async {
        let mut slowdown = check(SLOWDOWN, 1.5);
        slowdown["name"] = "slowdown".into();
        release(stage, "good.v1", json!([check(ERRORS, 0.02), slowdown]), V2)
            .await?
            .rests(Done, &[V2.serving(2)])
            .await
    };
    let fails = async |name, check: Value, words| {
        let workload = release(stage, name, json!([check]), WORSE).await?;
        workload.says(Blocked, &["was rolled back", words]).await?;
        workload.rests(Blocked, &[V1.serving(2)]).await
    };
    let waits = async |name, checks, verdict, words| {
        let workload = release(stage, name, checks, V2).await?;
        workload.says(verdict, &[words]).await.map(|_| workload)
    };
    let mut nan = check("0 / sum(errors_total{$canary} * 0)", 1.0);
    nan["noData"] = "Fail".into();
    let vllm = Manifest::example("vllm-policy")?.workload["spec"]["checks"].take();
    let (.., no_data) = tokio::try_join!(
        good,
        fails("errors", check(ERRORS, 0.02), "read 0.5, and allows at most 0.02"),
        fails("latency", check(SLOWDOWN, 1.5), "read 3, and allows at most 1.5"),
        fails("nan", nan, "only NaN"),
        waits(
            "bad",
            json!([check("rate(up{$canary})", 1.0)]),
            Blocked,
            "expected type range vector"
        ),
        waits("matrix", json!([check("up{$canary}[$interval]", 1.0)]), Blocked, "gives a matrix"),
        waits("no-data", vllm, Waiting, "found no series"),
    )?;

    prometheus.stop().await?;
    no_data.says(Waiting, &["the soak waits for Prometheus", "refused"]).await?;
    no_data.rests(Waiting, &[V1.serving(1), V2.serving(1)]).await.map(drop)
}

/// A CloneSet of two pods, with a release under way that soaks for one reading.
async fn release<'a>(
    stage: &'a Stage,
    name: &str,
    checks: Value,
    release: Release,
) -> Result<Workload<'a>> {
    let labels = json!({ "app": name });
    let manifest = Manifest::example("blue-green")?
        .set("/metadata/name", name)
        .set("/spec/replicas", 2)
        .set("/spec/minReadySeconds", 0)
        .set("/spec/selector/matchLabels", labels.clone())
        .set("/spec/template/metadata/labels", labels);
    let fields =
        json!({ "interval": "3s", "steps": [{ "replicas": 1, "soak": "3s" }], "checks": checks });
    let (mut workload, _) = serving(stage, guarded(manifest, fields)).await?;
    workload.edit(|manifest| manifest.on(release)).await?;
    Ok(workload)
}

async fn start_exporter(stage: &Stage) -> Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let (address, pods, began) = (listener.local_addr()?, stage.api::<Pod>(), Instant::now());
    stage.spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            // Prometheus scrapes again in a second.
            _ = answer(connection, &pods, began).await;
        }
    });
    Ok(address)
}

async fn answer(mut connection: TcpStream, pods: &Api<Pod>, began: Instant) -> Result<()> {
    let mut page =
        String::from("HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n");
    _ = connection.read(&mut [0; 4096]).await?;
    let requests = began.elapsed().as_millis() as f64;
    for pod in pods.list(&Default::default()).await? {
        let is_worse = json!(pod.spec)["containers"][0]["image"] == "localhost/app:v3";
        let (errors, latency) = if is_worse { (requests / 2.0, 0.75) } else { (0.0, 0.25) };
        let labels =
            format!("namespace={:?},pod={:?}", pod.namespace().unwrap_or_default(), pod.name_any());
        for (name, value) in
            [("requests_total", requests), ("errors_total", errors), ("latency_seconds", latency)]
        {
            writeln!(page, "{name}{{{labels}}} {value}")?;
        }
    }
    Ok(connection.write_all(page.as_bytes()).await?)
}
