//! What cannot go back to upstream unharmed. It only reads.

use std::fmt;

use anyhow::Result;
use kube::api::ListParams;
use serde::Serialize;
use tidegate_api::{extensions::PREFIX, json::text, kinds, status::Verdict};

use super::set::Set;
use crate::{
    cluster::{Cluster, placed},
    output::sections,
    status::rollout_of,
    workload::Target,
};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    unharmed: Vec<String>,
    pub harmed: Vec<String>,
    warnings: Vec<String>,
}

pub async fn check(cluster: &Cluster, sets: &[Set]) -> Result<Report> {
    let mut report = Report::default();
    for set in sets.iter().filter(|set| !set.is_back()) {
        let name = format!("lws/{}", placed(&set.object));
        let harms = harms(set);
        report.unharmed.extend(harms.is_empty().then(|| name.clone()));
        report.harmed.extend(harms.iter().map(|harm| format!("{name}: {harm}")));
        let annotations = set.object["metadata"]["annotations"].as_object().into_iter().flatten();
        let settings = annotations.filter(|(key, _)| key.starts_with(PREFIX));
        report.warnings.extend(settings.map(|(key, _)| format!("{name}: upstream ignores {key}")));
    }
    for kind in [&kinds::CLONE_SET, &kinds::UNITED_DEPLOYMENT] {
        report
            .warnings
            .extend(cluster.list(&kind.resource(), ListParams::default()).await?.iter().map(|it| {
            format!(
                "{}/{} is not handed back with them: keep tidegate for it, or see docs/beside-openkruise.md",
                kind.short_name,
                placed(it)
            )
        }));
    }
    Ok(report)
}

fn harms(set: &Set) -> Vec<String> {
    let mut harms = Vec::new();
    if set.is_hashed() {
        harms.push(
            "hash groups cannot go back: upstream starts new ones, and you then delete these"
                .into(),
        );
    }
    if let Some(parent) = Target::parent_of(&set.object) {
        harms.push(format!("it belongs to {parent}, which is not handed back"));
    }
    if set.placeholder.is_some() {
        harms.push(
            "it is under Kueue, which may evict its groups while their StatefulSet is swapped"
                .into(),
        );
    }
    if is_rolling(set) {
        harms.push(
            "a rollout is under way, or a partition keeps one open: finish it, or abort it".into(),
        );
    }
    let policy = text(&set.object["spec"]["leaderWorkerTemplate"]["restartPolicy"]);
    let restarted = set
        .pods_left()
        .filter(|pod| Set::restarts(pod) > 0 && !matches!(policy, "None" | "Default"));
    harms.extend(restarted.map(|pod| {
        let name = text(&pod["metadata"]["name"]);
        format!("a container of {name} has restarted, so upstream will recreate its group")
    }));
    harms
}

/// Every pod is about to be labelled as up to date, so it had better be.
fn is_rolling(set: &Set) -> bool {
    let (object, status) = (&set.object, &set.object["status"]);
    // Once the hand-back has begun, the status is no longer tidegate's.
    let has_begun = set.revisions.is_empty() || set.is_seen_by_upstream();
    !has_begun
        && (rollout_of(object).verdict != Verdict::Done
            || status["updatedReplicas"].as_u64().unwrap_or_default() != object["spec"]["replicas"])
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        sections(
            f,
            &[
                ("Cannot go back unharmed", &self.harmed),
                ("Would keep every pod", &self.unharmed),
                ("Worth a look", &self.warnings),
            ],
        )
    }
}
