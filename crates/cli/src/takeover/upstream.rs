//! The upstream operators, and how their objects are found.

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::{
    admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
    apps::v1::Deployment,
    coordination::v1::Lease,
};
use kube::api::{ApiResource, ListParams};
use serde_json::Value;
use tidegate_api::{
    json::text,
    kinds::{self, KindInfo},
    takeover::{Namespaces, Traces},
    template::items,
};

use crate::{
    cluster::{Cluster, builtin},
    version,
};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Operator {
    #[value(name = "lws")]
    LeaderWorkerSet,
    #[value(name = "kruise")]
    OpenKruise,
}

impl Operator {
    /// The names of its objects begin with this.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::LeaderWorkerSet => "lws-",
            Self::OpenKruise => "kruise-",
        }
    }

    pub fn kinds(self) -> Vec<&'static KindInfo> {
        match self {
            Self::LeaderWorkerSet => vec![&kinds::LEADER_WORKER_SET, &kinds::DISAGGREGATED_SET],
            Self::OpenKruise => vec![&kinds::CLONE_SET, &kinds::UNITED_DEPLOYMENT],
        }
    }
}

/// What a takeover is about.
pub struct Scope {
    pub operators: Vec<Operator>,
    /// Where they run, if that is not their default.
    pub namespaces: Option<Vec<String>>,
    /// Why those may not be the namespaces that an installed tidegate goes by.
    pub warning: Option<String>,
}

impl Scope {
    /// Without `namespaces`, it takes those of an installed tidegate.
    pub async fn new(cluster: &Cluster, only: Option<Operator>, namespaces: &[String]) -> Self {
        let all = vec![Operator::LeaderWorkerSet, Operator::OpenKruise];
        let operators = only.map_or(all, |only| vec![only]);
        let (namespaces, warning) = match version::operators(cluster).await {
            _ if !namespaces.is_empty() => (Some(namespaces.to_vec()), None),
            Ok(installed) => {
                (installed.iter().filter_map(its_namespaces).reduce(|a, b| [a, b].concat()), None)
            }
            Err(error) => {
                let warning = "tidegate's Deployment cannot be listed, so upstreamNamespaces is taken to be the default";
                (None, Some(format!("{warning}: {error}")))
            }
        };
        Self { operators, namespaces, warning }
    }

    pub fn kinds(&self) -> impl Iterator<Item = &'static KindInfo> {
        self.operators.iter().flat_map(|operator| operator.kinds())
    }

    fn has(&self, object: &Value) -> bool {
        self.namespaces.as_ref().map(Namespaces::from_iter).unwrap_or_default().contains(object)
    }

    fn is_named(&self, name: &Value, end: &str) -> bool {
        self.operators
            .iter()
            .any(|operator| text(name).ends_with(&format!("{}{end}", operator.prefix())))
    }

    /// The Leases with the name that upstream uses: those in its namespaces, and those elsewhere.
    pub async fn leases(
        &self,
        cluster: &Cluster,
        kind: &KindInfo,
    ) -> Result<(Vec<Value>, Vec<Value>)> {
        let query = ListParams::default()
            .fields(&format!("metadata.name={}", kind.upstream_lease.unwrap_or_default()));
        let all = cluster.list(&builtin::<Lease>(), query).await?;
        Ok(all.into_iter().partition(|lease| self.has(lease)))
    }

    pub async fn is_running(&self, cluster: &Cluster) -> Result<bool> {
        for kind in self.kinds() {
            let traces =
                Traces { leases: self.leases(cluster, kind).await?.0, ..Traces::default() };
            if !traces.obstacles_to(kind, Timestamp::now()).is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Those with upstream's name, and any other whose pod holds upstream's Lease.
    pub async fn deployments(&self, cluster: &Cluster) -> Result<Vec<Value>> {
        let mut leases = Vec::new();
        for kind in self.kinds() {
            leases.extend(self.leases(cluster, kind).await?.0);
        }
        let holds_a_lease = |deployment: &Value| {
            leases.iter().any(|lease| {
                // A holder is `<deployment>-<hash>-<random>_<uuid>`.
                let pod =
                    text(&lease["spec"]["holderIdentity"]).split('_').next().unwrap_or_default();
                pod.rsplitn(3, '-').nth(2) == deployment["metadata"]["name"].as_str()
                    && lease["metadata"]["namespace"] == deployment["metadata"]["namespace"]
            })
        };
        let mut all = cluster.list(&builtin::<Deployment>(), ListParams::default()).await?;
        all.retain(|it| {
            self.has(it)
                && (self.is_named(&it["metadata"]["name"], "controller-manager")
                    || holds_a_lease(it))
        });
        Ok(all)
    }

    /// The configurations that call upstream.
    pub async fn webhooks(&self, cluster: &Cluster) -> Result<Vec<(ApiResource, Value)>> {
        let calls_upstream = |hook: &Value| {
            self.is_named(&hook["clientConfig"]["service"]["name"], "webhook-service")
        };
        let mut found = Vec::new();
        for resource in
            [builtin::<MutatingWebhookConfiguration>(), builtin::<ValidatingWebhookConfiguration>()]
        {
            let all = cluster.list(&resource, ListParams::default()).await?.into_iter();
            let theirs = all.filter(|it| items(&it["webhooks"]).iter().any(calls_upstream));
            found.extend(theirs.map(|configuration| (resource.clone(), configuration)));
        }
        Ok(found)
    }
}

/// A later flag overrides an earlier one.
fn its_namespaces(deployment: &Value) -> Option<Vec<String>> {
    let args = items(&deployment["spec"]["template"]["spec"]["containers"][0]["args"]);
    let list =
        args.iter().rev().find_map(|arg| text(arg).strip_prefix("--upstream-namespaces="))?;
    Some(list.split(',').map(String::from).collect())
}
