//! A scenario, where it runs, and what it reports when it fails.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::future::LocalBoxFuture;
use serde_json::Value;
use tidegate_testbed::Values;
use tidegate_testbed::manifest::items;

use crate::{Backend, Cluster, Journal, Stage};

const LOG_LINES: usize = 60;

type Script = dyn for<'a> Fn(&'a Stage) -> LocalBoxFuture<'a, Result<()>> + Send + Sync;

/// In the order in which scenarios run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    WithOthers,
    Alone,
}

#[derive(Debug, Clone, Copy)]
enum Backends {
    Both,
    Local,
    Kind,
}

pub struct Scenario {
    name: String,
    backends: Backends,
    sharing: Sharing,
    script: Box<Script>,
}

impl Scenario {
    /// A scenario that runs on both back ends, beside others.
    pub fn new<F>(name: impl Into<String>, script: F) -> Self
    where
        F: AsyncFn(&Stage) -> Result<()> + Copy + Send + Sync + 'static,
    {
        Self {
            name: name.into(),
            backends: Backends::Both,
            sharing: Sharing::WithOthers,
            script: Box::new(move |stage| Box::pin(async move { script(stage).await })),
        }
    }

    pub fn local_only(self) -> Self {
        Self { backends: Backends::Local, ..self }
    }

    pub fn kind_only(self) -> Self {
        Self { backends: Backends::Kind, ..self }
    }

    /// For a scenario that disturbs the operator. It may leave it stopped, or on other values.
    pub fn alone(self) -> Self {
        Self { sharing: Sharing::Alone, ..self }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn sharing(&self) -> Sharing {
        self.sharing
    }

    pub fn runs_on(&self, backend: &Backend) -> bool {
        matches!(
            (self.backends, backend),
            (Backends::Both, _)
                | (Backends::Local, Backend::Local)
                | (Backends::Kind, Backend::Kind(_))
        )
    }

    /// Plays the scenario in a namespace of its own, with a `pause` after each step.
    pub async fn play(
        &self,
        cluster: Arc<Cluster>,
        journal: Journal,
        pause: Duration,
    ) -> Result<()> {
        let outcome = Self::perform(
            async |stage| (self.script)(stage).await,
            cluster.clone(),
            journal,
            pause,
        )
        .await;
        let restored = match (self.sharing, cluster.testbed()) {
            (Sharing::Alone, Some(testbed)) => testbed.operator().upgrade(&Values::default()).await,
            _ => Ok(()),
        };
        outcome.and(restored)
    }

    /// The same, for a script that is no test of its own.
    pub async fn perform(
        script: impl AsyncFnOnce(&Stage) -> Result<()>,
        cluster: Arc<Cluster>,
        journal: Journal,
        pause: Duration,
    ) -> Result<()> {
        let stage = Stage::open(cluster, journal.clone(), pause).await?;
        let outcome = tokio::select! {
            outcome = script(&stage) => outcome,
            breach = journal.breached() => Err(anyhow!(breach)),
        };
        stage.pause().await;
        // A breach in the script's last moment counts too.
        let outcome = match journal.breach().map_or(outcome, |breach| Err(anyhow!(breach))) {
            Ok(()) => Ok(()),
            Err(error) => Err(anyhow!("{error:#}\n{}", evidence(&stage).await)),
        };
        outcome.and(stage.close().await)
    }
}

async fn evidence(stage: &Stage) -> String {
    let section = |title, text: Result<String>| {
        format!("\n{title}:\n{}\n", text.unwrap_or_else(|error| format!("{error:#}")).trim_end())
    };
    section("Timeline", Ok(stage.journal().to_string()))
        + &section("Status", statuses(stage).await)
        + &section("Operator log", log_lines(stage).await)
}

async fn statuses(stage: &Stage) -> Result<String> {
    let mut all = Vec::new();
    for kind in tidegate_api::kinds::ALL {
        // A kind that is switched off may have no definition.
        let Ok(list) = stage.kubectl(&["get", &kind.definition_name(), "-o=json"]).await else {
            continue;
        };
        all.extend_from_slice(items(&serde_json::from_str::<Value>(&list)?["items"]));
    }
    let describe = |object: &Value| {
        let (name, generation) = (&object["metadata"]["name"], &object["metadata"]["generation"]);
        format!("{} {name}, generation {generation}: {:#}\n", object["kind"], object["status"])
    };
    Ok(all.iter().map(describe).collect())
}

/// The last lines about this namespace, and those about no scenario in particular.
async fn log_lines(stage: &Stage) -> Result<String> {
    let log = stage.cluster().operator_log().await?;
    let ours = |line: &&str| line.contains(stage.namespace()) || !line.contains("scenario-");
    let lines: Vec<_> = log.lines().filter(ours).collect();
    Ok(lines[lines.len().saturating_sub(LOG_LINES)..].join("\n"))
}
