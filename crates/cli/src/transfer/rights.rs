//! Asks whether the user may make every write of a move, as one that stops halfway stays stopped.

use anyhow::Result;
use k8s_openapi::api::{
    apps::v1::{ControllerRevision, Deployment, ReplicaSet, StatefulSet},
    core::v1::{PersistentVolumeClaim, Pod},
};
use kube::api::ApiResource;
use serde_json::Value;
use tidegate_api::united_deployment::ChildKind;

use super::route::Route;
use crate::{cluster::builtin, workload::maker};

/// The rights that the user lacks, each as an obstacle. A dry run tells of the right to create.
pub async fn missing(route: &Route<'_>, old: &Value) -> Result<Vec<String>> {
    let mut missing = Vec::new();
    for (verb, resource) in needed(route, maker(route.from.kind, old)?.kind) {
        if !route.cluster.may(verb, &resource).await? {
            let ApiResource { plural, api_version, .. } = resource;
            missing.push(format!(
                "you may not {verb} {plural} of {api_version}: ask an administrator"
            ));
        }
    }
    Ok(missing)
}

fn needed(route: &Route, makes_pods: ChildKind) -> Vec<(&'static str, ApiResource)> {
    let (mut patched, mut deleted) =
        (vec![builtin::<Pod>()], vec![builtin::<ControllerRevision>()]);
    let ends = [route.from.kind, route.to.kind];
    deleted.extend(ends.map(|kind| kind.resource()));
    if !route.is_for_a_clone_set() {
        deleted.extend(ends.iter().filter_map(|kind| Some(kind.child(makes_pods)?.resource())));
    }
    match makes_pods {
        ChildKind::CloneSet => patched.push(builtin::<PersistentVolumeClaim>()),
        ChildKind::StatefulSet => patched.push(builtin::<StatefulSet>()),
        ChildKind::Deployment => {
            patched.push(builtin::<Deployment>());
            deleted.push(builtin::<ReplicaSet>());
        }
        _ => {}
    }
    let patches = patched.iter().chain(&deleted).map(|resource| ("patch", resource.clone()));
    patches.chain(deleted.iter().map(|resource| ("delete", resource.clone()))).collect()
}
