//! What is left for the user after `takeover`: one Helm command, and later some tidying up.

use std::{fmt, process::Command};

use anyhow::Result;
use k8s_openapi::{
    api::rbac::v1::{ClusterRole, ClusterRoleBinding},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::api::ListParams;
use serde::Serialize;
use tidegate_api::{json::text, kinds};

use super::upstream::{Operator, Scope};
use crate::{
    cluster::{Cluster, Connection, builtin},
    output::{STRONG, paint, printable},
    workload::is_name,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Advice {
    install: String,
    clean_up: Vec<String>,
}

/// The flags with which Helm installs over definitions that another release has made.
pub fn ownership_flags() -> &'static str {
    let version = Command::new("helm").args(["version", "--short"]).output();
    // Helm 3 does not apply on the server, so it meets no conflict and lacks the flag.
    match version.is_ok_and(|version| version.stdout.starts_with(b"v3.")) {
        true => "--take-ownership",
        false => "--take-ownership --force-conflicts",
    }
}

impl Advice {
    pub async fn of(cluster: &Cluster, scope: &Scope, connection: &Connection) -> Result<Self> {
        let is_taken = |kind| scope.kinds().any(|taken| taken == kind);
        // That API is off unless it is needed.
        let sets = &kinds::DISAGGREGATED_SET;
        let has_sets = is_taken(sets)
            && !cluster.list(&sets.resource(), ListParams::default()).await?.is_empty();
        let value = |&kind: &&'static kinds::KindInfo| match (kind.chart_key, is_taken(kind)) {
            (key, _) if kind == sets => {
                has_sets.then(|| format!("apis.{key}=true,takeover.{key}=true"))
            }
            (key, true) => Some(format!("takeover.{key}=true")),
            (key, false) => Some(format!("apis.{key}=false")),
        };
        let upstreams =
            [Operator::LeaderWorkerSet, Operator::OpenKruise].map(Operator::kinds).concat();
        let mut values = Vec::from_iter(upstreams.iter().filter_map(value));
        let namespaces = scope.namespaces.iter().flatten().filter(|name| is_name(name));
        values.extend(
            namespaces.enumerate().map(|(at, name)| format!("upstreamNamespaces[{at}]={name}")),
        );
        let same_cluster = connection
            .flags()
            .into_iter()
            .map(|flag| format!(" '{}'", flag.replace('\'', r"'\''")));
        let same_cluster = String::from_iter(same_cluster);
        let install = format!(
            "helm upgrade --install tidegate charts/tidegate --namespace tidegate-system \
             --create-namespace --wait {} --set '{}' --set image.repository=$REGISTRY/tidegate{}",
            ownership_flags(),
            values.join(","),
            same_cluster.replace("'--context=", "'--kube-context=")
        );

        let mut clean_up = Vec::new();
        for resource in [
            builtin::<ClusterRoleBinding>(),
            builtin::<ClusterRole>(),
            builtin::<CustomResourceDefinition>(),
        ] {
            let all = cluster.list(&resource, ListParams::default()).await?;
            let names = all.iter().map(|object| text(&object["metadata"]["name"]));
            let names = Vec::from_iter(names.filter(|name| {
                is_name(name) && is_left_over(scope, &resource.kind, name, has_sets)
            }));
            if !names.is_empty() {
                clean_up.push(format!(
                    "kubectl delete {} {}{same_cluster}",
                    resource.plural,
                    names.join(" ")
                ));
            }
        }
        Ok(Self { install, clean_up })
    }
}

/// Whether upstream left this object behind. The CRDs of DisaggregatedSet count only if no such
/// set exists.
fn is_left_over(scope: &Scope, kind: &str, name: &str, has_sets: bool) -> bool {
    scope.operators.iter().any(|&operator| match kind {
        "CustomResourceDefinition" => {
            let group = kinds::DISAGGREGATED_SET.resource().group;
            operator == Operator::LeaderWorkerSet && name.ends_with(&group) && !has_sets
        }
        _ => name.starts_with(operator.prefix()),
    })
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = paint(
            STRONG,
            "Upstream is stopped. Install tidegate now, as no lost pod is replaced until then:",
        );
        writeln!(f, "\n{title}\n  {}", printable(&self.install))?;
        let warning = "Never `helm uninstall` upstream: that can delete every workload.";
        writeln!(
            f,
            "\n{} Once you will not go back, delete its namespace instead.",
            paint(STRONG, warning)
        )?;
        if !self.clean_up.is_empty() {
            writeln!(f, "These look like the rest of it; read the names before you run them:")?;
        }
        self.clean_up.iter().try_for_each(|command| writeln!(f, "  {}", printable(command)))
    }
}
