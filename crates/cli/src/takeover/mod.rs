//! `takeover`: makes a cluster that upstream runs ready for tidegate's chart.
//!
//! It looks at what is left to do each time, so it can be interrupted and repeated.

mod advice;
mod check;
mod upstream;

use std::{
    fmt,
    fs::File,
    io::{BufWriter, Write},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result};
use jiff::Timestamp;
use k8s_openapi::{
    api::apps::v1::Deployment,
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::api::{ApiResource, ListParams};
use serde_json::{Value, json};
use tidegate_api::disaggregated_set::RoleScaler;
use tokio::time::sleep;

pub use self::advice::ownership_flags;
use self::{
    advice::Advice,
    check::converts_by_webhook,
    upstream::{Operator, Scope},
};
use crate::{
    cluster::{Cluster, Connection, builtin, placed},
    flags::{Consent, duration, within},
    outcome::Outcome,
    output::{Format, say, warn},
};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    consent: Consent,
    /// Take over from this operator, and leave the other running
    #[arg(long, value_name = "OPERATOR")]
    only: Option<Operator>,
    /// Where upstream runs [default: an installed tidegate's upstreamNamespaces, or else
    /// lws-system,kruise-system]
    #[arg(long, value_name = "NAMESPACES", value_delimiter = ',')]
    upstream_namespaces: Vec<String>,
    /// A new file for the backup [default: tidegate-takeover-TIME.json]
    #[arg(long, value_name = "FILE")]
    backup: Option<PathBuf>,
    /// How long to wait for upstream to stop. 0 never gives up
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "5m")]
    timeout: Duration,
}

enum Step {
    BackUp(PathBuf, Vec<Value>),
    Stop(Value),
    AwaitLease,
    DeleteWebhooks(ApiResource, Value),
    EndConversion(Value),
}

pub async fn run(args: &Args, connection: &Connection, format: Format) -> Result<Outcome> {
    let cluster = &Cluster::connect(connection).await?.everywhere();
    let scope = &Scope::new(cluster, args.only, &args.upstream_namespaces).await;
    let report = check::check(cluster, scope).await?;
    format.print(&report)?;
    if args.consent.check {
        return Ok(Outcome::failed_if(!report.is_clear()));
    }
    if !report.can_be_cleared() {
        say("Nothing was changed, as tidegate could not run all that upstream does.");
        return Ok(Outcome::Failed);
    }
    let steps = steps(args, cluster, scope).await?;
    if !steps.is_empty()
        && let Some(outcome) = args.consent.ask(steps.iter().map(Step::to_string))?
    {
        return Ok(outcome);
    }
    for step in &steps {
        say(format_args!("Now: {step}"));
        step.take(args, cluster, scope).await.with_context(|| format!("cannot {step}"))?;
    }
    format.print(&Advice::of(cluster, scope, connection).await?).map(|()| Outcome::Fine)
}

/// Empty if all is done.
async fn steps(args: &Args, cluster: &Cluster, scope: &Scope) -> Result<Vec<Step>> {
    let mut saved = scope.deployments(cluster).await?;
    let running = saved.iter().filter(|deployment| deployment["spec"]["replicas"] != 0);
    let mut steps = Vec::from_iter(running.cloned().map(Step::Stop));
    // OpenKruise would put its webhooks back for as long as it runs.
    if !steps.is_empty() || scope.is_running(cluster).await? {
        steps.push(Step::AwaitLease);
    }
    for (resource, configuration) in scope.webhooks(cluster).await? {
        saved.push(configuration.clone());
        steps.push(Step::DeleteWebhooks(resource, configuration));
    }
    for kind in scope.kinds() {
        let definitions = builtin::<CustomResourceDefinition>();
        let Some(definition) = cluster.find(&definitions, &kind.definition_name()).await? else {
            continue;
        };
        steps.extend(
            converts_by_webhook(&definition).then(|| Step::EndConversion(definition.clone())),
        );
        saved.push(definition);
        match cluster.list(&kind.resource(), ListParams::default()).await {
            Ok(workloads) => saved.extend(workloads),
            Err(error) => warn(format_args!(
                "the backup will lack every {kind}, so keep an earlier one: {error}"
            )),
        }
    }
    if scope.operators.contains(&Operator::LeaderWorkerSet) {
        saved.extend(cluster.list(&builtin::<RoleScaler>(), ListParams::default()).await?);
    }
    if !steps.is_empty() {
        let dated =
            || Timestamp::now().strftime("tidegate-takeover-%Y%m%d-%H%M%S.json").to_string();
        steps.insert(0, Step::BackUp(args.backup.clone().unwrap_or_else(|| dated().into()), saved));
    }
    Ok(steps)
}

impl Step {
    async fn take(&self, args: &Args, cluster: &Cluster, scope: &Scope) -> Result<()> {
        match self {
            Self::BackUp(path, objects) => {
                // An earlier backup has more of upstream than a later one could.
                let mut file = BufWriter::new(File::create_new(path)?);
                let list = json!({ "apiVersion": "v1", "kind": "List", "items": objects });
                writeln!(file, "{list:#}")?;
                Ok(file.into_inner()?.sync_all()?)
            }
            Self::Stop(deployment) => {
                cluster
                    .patch(
                        &builtin::<Deployment>(),
                        deployment,
                        json!({ "spec": { "replicas": 0 } }),
                    )
                    .await
            }
            Self::AwaitLease => {
                let wait = async {
                    while scope.is_running(cluster).await? {
                        sleep(LOOK_INTERVAL).await;
                    }
                    Ok(())
                };
                let advice = "it is still held: stop whatever runs upstream, such as a GitOps tool, and run this again";
                within(args.timeout, wait).await.context(advice)?
            }
            Self::DeleteWebhooks(resource, configuration) => {
                cluster.delete(resource, configuration).await
            }
            Self::EndConversion(definition) => {
                let patch =
                    json!({ "spec": { "conversion": { "strategy": "None", "webhook": null } } });
                cluster.patch(&builtin::<CustomResourceDefinition>(), definition, patch).await
            }
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BackUp(path, objects) => {
                write!(f, "back up {} objects to {}", objects.len(), path.display())
            }
            Self::Stop(deployment) => write!(f, "scale the Deployment {} to 0", placed(deployment)),
            Self::AwaitLease => f.write_str("wait for upstream's Lease to run out"),
            Self::DeleteWebhooks(resource, it) => {
                write!(f, "delete the {} {}", resource.kind, placed(it))
            }
            Self::EndConversion(definition) => {
                write!(f, "turn off the conversion of {}", placed(definition))
            }
        }
    }
}
