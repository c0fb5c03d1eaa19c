//! LeaderWorkerSet, field by field.

mod budgets;
mod claims;
mod neighbours;
mod placement;
mod restarts;
mod rollouts;
mod room;
mod shape;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tidegate_testbed::{manifest::items, wait};

use super::V1;
use crate::Verdict::Done;
use crate::{Census, Manifest, Scenario, Stage, Workload};

const TEMPLATE: &str = "/spec/leaderWorkerTemplate";
const ROLLING: &str = "/spec/rolloutStrategy/rollingUpdateConfiguration";

pub(super) fn scenarios() -> Vec<Scenario> {
    let modules = [
        restarts::scenarios(),
        rollouts::scenarios(),
        room::scenarios(),
        shape::scenarios(),
        placement::scenarios(),
        claims::scenarios(),
        budgets::scenarios(),
        neighbours::scenarios(),
    ];
    modules.into_iter().flatten().collect()
}

/// The set `llm`, on [`V1`].
fn groups(replicas: usize, size: usize) -> Result<Manifest> {
    Ok(Manifest::example("groups")?.set("/spec/replicas", replicas).in_template("size", size))
}

impl Manifest {
    fn in_template(self, field: &str, value: impl Into<Value>) -> Self {
        self.set(&format!("{TEMPLATE}/{field}"), value)
    }

    fn rolling(self, field: &str, value: impl Into<Value>) -> Self {
        self.set(&format!("{ROLLING}/{field}"), value)
    }

    fn surge_and_unavailable(self, surge: u32, unavailable: u32) -> Self {
        self.rolling("maxSurge", surge).rolling("maxUnavailable", unavailable)
    }
}

/// Deploys a set, and waits until all its groups serve.
async fn serving(stage: &Stage, manifest: Manifest) -> Result<(Workload<'_>, Census)> {
    let replicas = manifest.workload["spec"]["replicas"].as_u64().context("no replicas")?;
    let llm = stage.deploy(manifest).await?;
    let census = llm.rests(Done, &[V1.serving(replicas.try_into()?)]).await?;
    Ok((llm, census))
}

async fn get(stage: &Stage, kind: &str, name: &str) -> Result<Value> {
    Ok(serde_json::from_str(&stage.kubectl(&["get", kind, name, "--output=json"]).await?)?)
}

/// Waits until the namespace has just these objects of a kind.
async fn has_exactly(stage: &Stage, kind: &str, names: &[&str]) -> Result<()> {
    wait::until(&format!("{kind} {names:?}"), || async {
        let list: Value = serde_json::from_str(&stage.kubectl(&["get", kind, "-o=json"]).await?)?;
        let found = items(&list["items"]).iter().filter_map(|o| o["metadata"]["name"].as_str());
        let found = BTreeSet::from_iter(found);
        ensure!(found == names.iter().copied().collect(), "there are {found:?}");
        Ok(())
    })
    .await
}

async fn has_event(stage: &Stage, reason: &str, words: &str) -> Result<()> {
    let selector = format!("--field-selector=reason={reason}");
    wait::until(&format!("a {reason} event with {words:?}"), || async {
        let events = stage.kubectl(&["get", "events", &selector]).await?;
        ensure!(events.contains(words), "there are:\n{events}");
        Ok(())
    })
    .await
}

/// A condition's status, reason and message.
async fn condition(llm: &Workload<'_>, kind: &str) -> Result<Value> {
    let object = llm.get().await?;
    let found = items(&object["status"]["conditions"]).iter().find(|c| c["type"] == kind);
    Ok(found.map_or(Value::Null, |c| json!([c["status"], c["reason"], c["message"]])))
}

/// The UIDs of a group's pods.
fn pods_of<'a>(census: &'a Census, leader: &str) -> BTreeSet<&'a str> {
    let group = census.units.iter().filter(|unit| unit.name == leader);
    group.flat_map(|group| &group.members).map(|member| member.uid.as_str()).collect()
}
