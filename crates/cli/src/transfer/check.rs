//! What is in the way of a move. It changes nothing.

use std::fmt;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use tidegate_api::{extensions::PREFIX, json::text, template::items, united_deployment::ChildKind};

use super::{
    Direction,
    children::Children,
    references,
    rest::unfinished_rollout,
    rights,
    route::{Progress, Route, is_stopped_by_tidegate},
};
use crate::{cluster::controller_of, output::sections, workload::Target};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    obstacles: Vec<String>,
    /// What points at the old object.
    references: Vec<String>,
    warnings: Vec<String>,
}

impl Report {
    pub fn is_clear(&self) -> bool {
        self.obstacles.is_empty()
    }
}

pub async fn check(route: &Route<'_>, progress: &Progress) -> Result<Report> {
    let mut report = Report::default();
    let workload = match progress {
        Progress::NotBegun { old } => {
            report.obstacles = obstacles(route, old).await?;
            old.clone()
        }
        Progress::Begun { old: Some(old), .. } => old.clone(),
        Progress::Begun { .. } | Progress::Done => route.cluster.get(&route.to).await?,
    };
    (report.references, report.warnings) = references::find(route, &workload).await?;
    if route.direction == Direction::HandBack {
        let annotations = workload["metadata"]["annotations"].as_object().into_iter().flatten();
        let settings = annotations.filter(|(key, _)| key.starts_with(PREFIX));
        report.warnings.extend(settings.map(|(key, _)| format!("OpenKruise ignores {key}")));
    }
    Ok(report)
}

async fn obstacles(route: &Route<'_>, old: &Value) -> Result<Vec<String>> {
    if let Some(owner) = controller_of(old) {
        return Ok(vec![match Target::parent_of(old) {
            Some(parent) => format!("it belongs to {parent}: move that"),
            None => format!(
                "it belongs to the {} {}, which would make it again",
                text(&owner["kind"]),
                text(&owner["name"])
            ),
        }]);
    }
    // Just after a move was called off, the status is still about that. The move waits for a new one.
    let mut all = Vec::from_iter(
        unfinished_rollout(old)
            .filter(|_| !is_stopped_by_tidegate(old))
            .map(|why| format!("a rollout is under way, as {why}: let it finish, or abort it")),
    );
    all.extend(rights::missing(route, old).await?);
    if let Some(refusal) = refusal(route, old).await? {
        all.push(refusal);
    } else if !route.is_for_a_clone_set() {
        all.extend(obstacles_in_subsets(route, old).await?);
    }
    Ok(all)
}

async fn obstacles_in_subsets(route: &Route<'_>, old: &Value) -> Result<Vec<String>> {
    let (children, mut all) = (Children::of(route, old)?, Vec::new());
    for child in children.owned_by(old).await? {
        let name = text(&child["metadata"]["name"]);
        all.extend(
            unfinished_rollout(&child)
                .map(|why| format!("its {} {name} is not at rest, as {why}", children.kind)),
        );
        if let Some(route) = children.route_of(name) {
            all.extend(refusal(&route, &child).await?);
        }
    }
    if route.direction == Direction::HandBack {
        if children.kind == ChildKind::LeaderWorkerSet {
            all.push("OpenKruise has no leaderWorkerSetTemplate".into());
        }
        let subsets = items(&old["spec"]["topology"]["subsets"]).iter();
        let by_field =
            subsets.filter(|it| !items(&it["nodeSelectorTerm"]["matchFields"]).is_empty());
        all.extend(by_field.map(|subset| {
            let name = text(&subset["name"]);
            format!(
                "OpenKruise ignores the matchFields of subset {name}, and would replace its pods"
            )
        }));
    }
    Ok(all)
}

/// Why the other group would not take a copy, by a dry run.
async fn refusal(route: &Route<'_>, old: &Value) -> Result<Option<String>> {
    let Route { cluster, to, direction, .. } = route;
    let Some(status) = cluster.refusal_of(&to.kind.resource(), &route.copy(old)).await? else {
        return Ok(None);
    };
    let definition = to.kind.definition_name();
    Ok(Some(match direction {
        _ if status.code != 404 => format!("{to} would be refused: {}", status.message),
        Direction::Adopt => {
            format!("{definition} is not installed: set the chart's apis.{}", to.kind.chart_key)
        }
        Direction::HandBack => format!("{definition} is not installed: install OpenKruise"),
    }))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        sections(
            f,
            &[
                ("In the way", &self.obstacles),
                ("Yours to change", &self.references),
                ("Worth a look", &self.warnings),
            ],
        )
    }
}
