//! What points at a workload by its API group, and so must be changed by whoever manages it.

use anyhow::Result;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::{
    api::{ApiResource, GroupVersionKind, ListParams},
    core::SelectorExt,
};
use serde::Deserialize;
use serde_json::Value;
use tidegate_api::{LabelSelector, StringMap, json::text, kinds};

use super::route::Route;
use crate::{
    cluster::{builtin, unless_forbidden},
    workload::pod_templates,
};

/// The `apiVersion` and `kind` of each, and where it names a workload.
const REFERRERS: [(&str, &str, &str, &str); 6] = [
    ("autoscaling", "v2", "HorizontalPodAutoscaler", "/spec/scaleTargetRef"),
    ("autoscaling.k8s.io", "v1", "VerticalPodAutoscaler", "/spec/targetRef"),
    ("keda.sh", "v1alpha1", "ScaledObject", "/spec/scaleTargetRef"),
    ("policy.kruise.io", "v1alpha1", "PodUnavailableBudget", "/spec/targetRef"),
    ("apps.kruise.io", "v1alpha1", "WorkloadSpread", "/spec/targetRef"),
    ("rollouts.kruise.io", "v1alpha1", "Rollout", "/spec/objectRef/workloadRef"),
];

/// What applies the manifest, and where the workload says so.
const APPLIERS: [(&str, &str, &str); 3] = [
    ("the Helm release", "annotations", "meta.helm.sh/release-name"),
    ("the Argo CD application", "annotations", "argocd.argoproj.io/tracking-id"),
    ("the Flux Kustomization", "labels", "kustomize.toolkit.fluxcd.io/name"),
];

/// What must be changed, and what is only worth a look.
pub async fn find(route: &Route<'_>, workload: &Value) -> Result<(Vec<String>, Vec<String>)> {
    let Route { cluster, from, to, .. } = route;
    let (mut references, mut warnings) = (Vec::new(), Vec::new());
    let mut list = async |resource: ApiResource| {
        let all = unless_forbidden(cluster.list(&resource, ListParams::default()).await)?;
        if all.is_none() {
            warnings.push(format!("you may not list {}, so none is named", resource.plural));
        }
        anyhow::Ok(all.unwrap_or_default())
    };
    let api_version = to.kind.resource().api_version;

    for (group, version, kind, pointer) in REFERRERS {
        let all = list(ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))).await?;
        let is_the_old_one = |target: &Value| {
            target["name"] == from.name
                && kinds::of(text(&target["apiVersion"]), text(&target["kind"])) == Some(from.kind)
        };
        for referrer in all.iter().filter(|it| it.pointer(pointer).is_some_and(is_the_old_one)) {
            let (name, field) =
                (text(&referrer["metadata"]["name"]), pointer[1..].replace('/', "."));
            references.push(match group.ends_with("kruise.io") {
                true => format!("the {kind} {name} points at {from}, and may not work with {to}"),
                false => format!("the {kind} {name}: set {field}.apiVersion to {api_version}"),
            });
        }
    }
    for (applier, map, key) in APPLIERS {
        let name = workload["metadata"][map][key].as_str().and_then(|id| id.split(':').next());
        references.extend(name.map(|name| {
            format!(
                "{applier} {name}: change the manifest's apiVersion before it is applied again, \
                 or {from} comes back with pods of its own"
            )
        }));
    }

    let budgets = list(builtin::<PodDisruptionBudget>()).await?;
    let pod = pod_templates(from.kind, workload).pop().unwrap_or_default();
    let labels = StringMap::deserialize(&pod["metadata"]["labels"]).unwrap_or_default();
    let selects = |budget: &&Value| {
        let selector = LabelSelector::deserialize(&budget["spec"]["selector"]);
        selector.is_ok_and(|selector| selector.compile().matches(&labels))
    };
    warnings.extend(budgets.iter().filter(selects).map(|budget| {
        let name = text(&budget["metadata"]["name"]);
        format!("the PodDisruptionBudget {name} selects its pods, and needs no change")
    }));
    Ok((references, warnings))
}
