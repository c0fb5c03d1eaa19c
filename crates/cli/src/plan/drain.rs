//! `plan --drain`: what draining some nodes would do to the workloads that have pods on them.

use std::{collections::BTreeSet, fmt};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::{
    admissionregistration::v1::ValidatingWebhookConfiguration,
    core::v1::{Node, Pod},
};
use kube::api::ListParams;
use serde::Serialize;
use serde_json::Value;
use tidegate_api::{
    Amount,
    eviction::{self, WEBHOOK},
    json::text,
    kinds::{self, KindInfo},
    resources::Resources,
    template::items,
    united_deployment::ChildKind,
};
use tidegate_controller::{
    Options,
    preview::{DrainOutcome, DrainPreview, Replica, Workload},
};

use super::{
    course::as_quantities,
    fleet::gpus,
    report::{least, placed},
};
use crate::{
    cluster::{Cluster, Connection, builtin, united_deployments_revision, unless_forbidden},
    output::{BAD, STRONG, paint, plural, printable, table, warn},
    workload::Target,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Drain {
    nodes: Vec<String>,
    /// Whether the cluster has the webhook. `None` for a user who may not look.
    webhook: Option<bool>,
    items: Vec<Item>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    workload: Target,
    namespace: Option<String>,
    unit: &'static str,
    replicas: u32,
    /// The groups or pods that are on the nodes.
    hit: Vec<String>,
    with_webhook: Figures,
    without_webhook: Figures,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Figures {
    lowest_serving: u32,
    surge_units: u32,
    surge_gpus: u64,
    #[serde(serialize_with = "as_quantities")]
    surge_requests: Resources,
    waves: u32,
    blocked: bool,
}

impl Drain {
    /// It looks in every namespace, unless one is named.
    pub async fn preview(
        nodes: &[String],
        connection: &Connection,
        options: &Options,
    ) -> Result<Self> {
        let cluster = Cluster::connect(connection).await?;
        let all = cluster.everywhere();
        let scope = if connection.namespace.is_some() { &cluster } else { &all };
        let mut makers = BTreeSet::new();
        for node in nodes {
            let found = unless_forbidden(all.find(&builtin::<Node>(), node).await)?;
            ensure!(found.is_none_or(|node| node.is_some()), "there is no node {node:?}");
            let on_it = ListParams::default().fields(&format!("spec.nodeName={node}"));
            for pod in scope.list(&builtin::<Pod>(), on_it).await? {
                let namespace = text(&pod["metadata"]["namespace"]);
                let owner = owner(&all.within(namespace)?, &pod).await?;
                makers.extend(owner.map(|owner| (namespace.to_owned(), owner)));
            }
        }

        let (mut seen, mut items) = (BTreeSet::new(), Vec::new());
        for (namespace, (kind, name)) in makers {
            let home = all.within(&namespace)?;
            let Some((kind, object)) = topmost(&home, kind, &name).await? else { continue };
            if seen.insert(text(&object["metadata"]["uid"]).to_owned()) {
                items.extend(Item::of(&home, kind, &object, nodes, options).await?);
            }
        }
        Ok(Self { nodes: nodes.to_vec(), webhook: has_webhook(&all).await?, items })
    }

    /// Why it does not pass the gate. If it is not known whether the webhook is on, it counts as off.
    pub fn failures(&self, limit: Amount) -> Vec<String> {
        let failures = self.items.iter().filter_map(|item| {
            let figures =
                if self.webhook == Some(true) { &item.with_webhook } else { &item.without_webhook };
            let name = placed(&item.workload, &item.namespace);
            if u64::from(figures.lowest_serving) < least(limit, item.replicas) {
                let lowest = plural(figures.lowest_serving, item.unit);
                return Some(format!(
                    "{name}: only {lowest} would serve, and --fail-below is {limit}"
                ));
            }
            figures.blocked.then(|| format!("{name}: the drain would be blocked, as too few serve"))
        });
        failures.collect()
    }
}

/// The workload that makes the pod or, if Kubernetes does, the UnitedDeployment behind that.
async fn owner(home: &Cluster, pod: &Value) -> Result<Option<(&'static KindInfo, String)>> {
    if let Some(workload) = eviction::workload_of(pod) {
        return Ok(Some(workload));
    }
    let Some(revision) = united_deployments_revision(pod) else { return Ok(None) };
    let kind = home.kind_that_owns_revision(revision).await?.unwrap_or(&kinds::UNITED_DEPLOYMENT);
    Ok(revision.rsplit_once('-').map(|(name, _)| (kind, name.into())))
}

async fn topmost(
    home: &Cluster,
    kind: &'static KindInfo,
    name: &str,
) -> Result<Option<(&'static KindInfo, Value)>> {
    let Some(object) = home.find(&kind.resource(), name).await? else { return Ok(None) };
    let Some((parent_kind, name)) = eviction::parent_of(&object) else {
        return Ok(Some((kind, object)));
    };
    Ok(Some(
        home.find(&parent_kind.resource(), &name)
            .await?
            .map_or((kind, object), |parent| (parent_kind, parent)),
    ))
}

async fn has_webhook(cluster: &Cluster) -> Result<Option<bool>> {
    let all =
        cluster.list(&builtin::<ValidatingWebhookConfiguration>(), ListParams::default()).await;
    let has_it = |it: &Value| items(&it["webhooks"]).iter().any(|hook| hook["name"] == WEBHOOK);
    Ok(unless_forbidden(all)?.map(|all| all.iter().any(has_it)))
}

impl Item {
    async fn of(
        home: &Cluster,
        kind: &'static KindInfo,
        object: &Value,
        nodes: &[String],
        options: &Options,
    ) -> Result<Option<Self>> {
        let target = Target::of(kind, object);
        let Ok(workload) = Workload::read(kind, object, options) else {
            warn(format!(
                "{target} is left out: its spec is invalid, so its evictions pass at once"
            ));
            return Ok(None);
        };
        let replicas = home.replicas(kind, object).await?;
        let preview =
            DrainPreview::of(&workload, &replicas, nodes).with_context(|| target.clone())?;
        let name = |replica: &&Replica| replica.pods.first().map(|pod| pod.name.clone());
        let without_webhook = Figures::from(preview.without_webhook);
        let times_out = eviction::timeout_of(object)
            .is_some_and(|timeout| timeout.is_zero() || preview.with_webhook.is_blocked);
        Ok(Some(Self {
            workload: target,
            namespace: home.namespace().map(String::from),
            unit: if workload.runs(ChildKind::LeaderWorkerSet) { "group" } else { "pod" },
            replicas: workload.limits().replicas,
            hit: preview.hit.iter().filter_map(name).collect(),
            with_webhook: match times_out {
                true => without_webhook.clone(),
                false => preview.with_webhook.into(),
            },
            without_webhook,
        }))
    }
}

impl From<DrainOutcome> for Figures {
    fn from(outcome: DrainOutcome) -> Self {
        Self {
            lowest_serving: outcome.lowest_serving,
            surge_units: outcome.surge_units,
            surge_gpus: gpus(&outcome.surge_requests),
            surge_requests: outcome.surge_requests,
            waves: outcome.waves,
            blocked: outcome.is_blocked,
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_NAMES: usize = 8;
        let Self { unit, replicas, hit, .. } = self;
        let name = paint(STRONG, placed(&self.workload, &self.namespace));
        let more = if hit.len() > MOST_NAMES { ", …" } else { "" };
        let names = printable(&hit[..hit.len().min(MOST_NAMES)].join(", "));
        writeln!(f, "{name}: {} of {} hit: {names}{more}\n", hit.len(), plural(replicas, unit))?;
        let row = |(state, figures): (&str, &Figures)| {
            let surge = match figures.surge_units {
                0 => "none".into(),
                units => format!("{}, {}", plural(units, unit), plural(figures.surge_gpus, "GPU")),
            };
            let blocked = figures.blocked.then(|| paint(BAD, "then blocked, as too few serve"));
            let waves = format!("{}  {}", figures.waves, blocked.unwrap_or_default());
            vec![
                format!("  {state}"),
                format!("{} of {replicas}", figures.lowest_serving),
                surge,
                waves,
            ]
        };
        let rows = [("on", &self.with_webhook), ("off", &self.without_webhook)].map(row);
        table(f, &["  WEBHOOK", "LOWEST SERVING", "SURGE", "WAVES"], rows.into())?;
        writeln!(f)
    }
}

impl fmt::Display for Drain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items.iter().try_for_each(|item| item.fmt(f))?;
        let surge =
            self.items.iter().map(|item| item.with_webhook.surge_gpus).fold(0, u64::saturating_add);
        let webhook = match self.webhook {
            Some(true) => format!("The webhook is on. Surge: {}.", plural(surge, "GPU")),
            Some(false) => "The webhook is off: the chart value drains.enabled turns it on.".into(),
            None => "You may not see whether the webhook is on.".into(),
        };
        let (hit, nodes) =
            (plural(self.items.len(), "workload"), printable(&self.nodes.join(", ")));
        writeln!(f, "{} {hit} on {nodes}. {webhook}", paint(STRONG, "Drain:"))
    }
}
