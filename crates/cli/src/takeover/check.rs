//! What a takeover from upstream would adopt, and what is in its way. It only reads.

use std::fmt;

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::{
    api::{core::v1::Pod, policy::v1::PodDisruptionBudget},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    api::{ApiResource, GroupVersionKind, ListParams},
    core::SelectorExt,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidegate_api::{
    LabelSelector, StringMap,
    json::text,
    kinds,
    kinds::KindInfo,
    leader_worker_set::keys,
    takeover::{Custody, Obstacle, Traces},
    template::items,
};

use super::upstream::{Operator, Scope};
use crate::{
    cluster::{Cluster, builtin, placed},
    output::sections,
    workload::{self, Target, pod_templates},
};

/// OpenKruise makes these for itself.
const INTERNAL_KINDS: [&str; 2] = ["NodeImage", "NodePodProbe"];

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The obstacles that `takeover` cannot clear by itself.
    #[serde(skip)]
    lasting_obstacles: usize,
    adopted: Vec<String>,
    obstacles: Vec<String>,
    unsupported: Vec<String>,
    leftovers: Vec<String>,
    losing_their_operator: Vec<String>,
    warnings: Vec<String>,
}

/// `cluster` is every namespace.
pub async fn check(cluster: &Cluster, scope: &Scope) -> Result<Report> {
    let mut report = Report::default();
    let definitions = all(cluster, &builtin::<CustomResourceDefinition>()).await?;
    let autoscalers = GroupVersionKind::gvk("autoscaling.k8s.io", "v1", "VerticalPodAutoscaler");
    let neighbours = Neighbours {
        autoscalers: all(cluster, &ApiResource::from_gvk(&autoscalers)).await?,
        budgets: all(cluster, &builtin::<PodDisruptionBudget>()).await?,
    };
    report.warnings.extend(scope.warning.clone());
    for kind in scope.kinds() {
        let Some(definition) =
            definitions.iter().find(|d| d["metadata"]["name"] == kind.definition_name())
        else {
            continue;
        };
        report.check_definition(kind, definition);
        let (leases, elsewhere) = scope.leases(cluster, kind).await?;
        report.check_leases_elsewhere(kind, elsewhere);
        let traces = Traces { leases, definition: definition.clone(), ..Traces::default() };
        for obstacle in traces.obstacles_to(kind, Timestamp::now()) {
            report.lasting_obstacles += usize::from(!matches!(obstacle, Obstacle::Running(_)));
            report.obstacles.push(format!("{kind}: {obstacle}"));
        }
        match all(cluster, &kind.resource()).await {
            Ok(workloads) => {
                workloads.iter().for_each(|w| report.check_workload(kind, w, &neighbours))
            }
            // As when a conversion webhook is down.
            Err(error) => {
                report.lasting_obstacles += usize::from(!converts_by_webhook(definition));
                report.obstacles.push(format!("{kind}: cannot be listed: {error}"));
            }
        }
        if kind == &kinds::LEADER_WORKER_SET {
            report.check_pods(cluster).await?;
        }
    }
    for (resource, name) in
        scope.webhooks(cluster).await?.iter().map(|(r, it)| (r, text(&it["metadata"]["name"])))
    {
        report.leftovers.push(format!(
            "{} {name} calls upstream, and refuses writes once that is down: delete it",
            resource.kind
        ));
    }
    if scope.operators.contains(&Operator::OpenKruise) {
        report.check_other_kinds(cluster, &definitions).await;
    }
    Ok(report)
}

pub fn converts_by_webhook(definition: &Value) -> bool {
    definition["spec"]["conversion"]["strategy"] == "Webhook"
}

async fn all(cluster: &Cluster, resource: &ApiResource) -> Result<Vec<Value>> {
    cluster.list(resource, ListParams::default()).await
}

struct Neighbours {
    autoscalers: Vec<Value>,
    budgets: Vec<Value>,
}

impl Neighbours {
    fn may_evict_all(&self, kind: &'static KindInfo, workload: &Value) -> bool {
        let metadata = &workload["metadata"];
        let is_beside = |other: &&Value| other["metadata"]["namespace"] == metadata["namespace"];
        let is_scaled = self.autoscalers.iter().filter(is_beside).any(|autoscaler| {
            let target = &autoscaler["spec"]["targetRef"];
            target["kind"] == kind.to_string() && target["name"] == metadata["name"]
        });
        let labels = first_pod_labels(kind, workload);
        let covers = |budget: &Value| {
            LabelSelector::deserialize(&budget["spec"]["selector"])
                .is_ok_and(|selector| selector.compile().matches(&labels))
        };
        is_scaled && !self.budgets.iter().filter(is_beside).any(covers)
    }
}

/// Of a leader, where there are groups.
fn first_pod_labels(kind: &'static KindInfo, workload: &Value) -> StringMap {
    let pods = pod_templates(kind, workload);
    let labels =
        pods.last().and_then(|pod| StringMap::deserialize(&pod["metadata"]["labels"]).ok());
    let mut labels = labels.unwrap_or_default();
    if kind == &kinds::LEADER_WORKER_SET {
        labels.insert(keys::NAME.into(), text(&workload["metadata"]["name"]).into());
        labels.insert(keys::WORKER_INDEX.into(), "0".into());
    }
    labels
}

impl Report {
    /// Whether tidegate could be installed right now.
    pub fn is_clear(&self) -> bool {
        [&self.obstacles, &self.unsupported, &self.leftovers].iter().all(|found| found.is_empty())
    }

    /// Whether it could be, once upstream is stopped and its leftovers are cleared.
    pub fn can_be_cleared(&self) -> bool {
        self.lasting_obstacles == 0 && self.unsupported.is_empty()
    }

    fn check_definition(&mut self, kind: &'static KindInfo, definition: &Value) {
        let name = kind.definition_name();
        if converts_by_webhook(definition) {
            self.leftovers.push(format!("{name} converts through upstream's webhook: set spec.conversion to {{strategy: None}}"));
        }
        let release = definition["metadata"]["annotations"]["meta.helm.sh/release-name"].as_str();
        if let Some(release) = release.filter(|_| kind.pruned_status_field(definition).is_some()) {
            self.warnings.push(format!(
                "{name} belongs to the Helm release {release}: uninstalling that can delete it and every workload, and tidegate's install needs --take-ownership"
            ));
        }
    }

    fn check_leases_elsewhere(&mut self, kind: &'static KindInfo, leases: Vec<Value>) {
        for obstacle in
            (Traces { leases, ..Traces::default() }).obstacles_to(kind, Timestamp::now())
        {
            if let Obstacle::Running(lease) = obstacle {
                self.warnings.push(format!(
                    "{kind}: the Lease {lease} is held, but does not count there: if upstream runs in that namespace, stop it, and add the namespace to the chart's upstreamNamespaces"
                ));
            }
        }
    }

    fn check_workload(
        &mut self,
        kind: &'static KindInfo,
        workload: &Value,
        neighbours: &Neighbours,
    ) {
        if Custody::of(&workload["status"]) == Custody::Tidegate {
            return;
        }
        let name = format!(
            "{} in {}",
            Target::of(kind, workload),
            text(&workload["metadata"]["namespace"])
        );
        let errors = kind.validate(workload, Some(workload)).errors;
        self.unsupported.extend(errors.iter().map(|error| format!("{name}: {error}")));
        if workload["spec"]["scheduling"].is_object() {
            self.warnings.push(format!(
                "{name} asks for gangs: install tidegate with gangScheduler=volcano"
            ));
        }
        if neighbours.may_evict_all(kind, workload) {
            self.warnings.push(format!(
                "{name} has a VPA and no disruption budget, so every replica may be evicted at once"
            ));
        }
        if workload::read(kind, workload)
            .map(|read| read.limits())
            .is_some_and(|limits| limits.replicas == 1 && limits.max_surge > 0)
        {
            self.warnings.push(format!("{name} has one replica and surges, so a full cluster would hold its rollout: see surgeFirstTimeoutSeconds"));
        }
        if workload["metadata"]["annotations"][keys::AUTO_COMPUTE_DOMAIN] == "enabled" {
            self.unsupported
                .push(format!("{name}: {} is not implemented", keys::AUTO_COMPUTE_DOMAIN));
        } else if errors.is_empty() {
            self.adopted.push(name);
        }
    }

    /// Upstream's webhook gives a pod these two labels, and its StatefulSets go on without it.
    async fn check_pods(&mut self, cluster: &Cluster) -> Result<()> {
        for missing in [keys::GROUP_INDEX, keys::WORKER_INDEX] {
            let query = ListParams::default().labels(&format!(
                "{},{},!{missing}",
                keys::NAME,
                keys::REVISION
            ));
            self.warnings.extend(cluster.list(&builtin::<Pod>(), query).await?.iter().map(|pod| {
                format!(
                    "the pod {} was made while upstream's webhook was away, so tidegate will recreate its group",
                    placed(pod)
                )
            }));
        }
        Ok(())
    }

    async fn check_other_kinds(&mut self, cluster: &Cluster, definitions: &[Value]) {
        for spec in definitions.iter().map(|definition| &definition["spec"]) {
            let (group, kind) = (text(&spec["group"]), text(&spec["names"]["kind"]));
            let is_kruises = ["apps.kruise.io", "policy.kruise.io"].contains(&group);
            if !is_kruises || kinds::named(kind).is_ok() || INTERNAL_KINDS.contains(&kind) {
                continue;
            }
            let stored = items(&spec["versions"]).iter().find(|version| version["storage"] == true);
            let version = stored.map_or("", |version| text(&version["name"]));
            let resource = ApiResource::from_gvk_with_plural(
                &GroupVersionKind::gvk(group, version, kind),
                text(&spec["names"]["plural"]),
            );
            match all(cluster, &resource).await {
                Ok(objects) => self
                    .losing_their_operator
                    .extend(objects.iter().map(|object| format!("{kind} {}", placed(object)))),
                Err(error) => self.warnings.push(format!("{kind} cannot be listed: {error}")),
            }
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        sections(
            f,
            &[
                ("Would be adopted", &self.adopted),
                ("In the way", &self.obstacles),
                ("Not supported", &self.unsupported),
                ("Left over from upstream", &self.leftovers),
                ("Would lose their operator", &self.losing_their_operator),
                ("Worth a look", &self.warnings),
            ],
        )
    }
}
