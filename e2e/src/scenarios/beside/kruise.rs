//! Stands in for OpenKruise's two controllers, by the rules that decide whether a move is safe.
//!
//! | OpenKruise | |
//! |---|---|
//! | Knows a CloneSet's pods and claims by its UID among their owners | and adopts none |
//! | Creates at most `scaleStrategy.maxUnavailable` pods | and replaces none while paused |
//! | Deletes a pod's claims with the pod | and, under `disablePVCReuse`, any claim without one |
//! | Takes a revision for its own only if the data are equal | and otherwise names one by its hash |
//! | Adopts the orphans that a UnitedDeployment selects | and deletes those that no subset wants |
//! | Asks the API server before it adopts | whether the UnitedDeployment is being deleted |
//! | Writes the revision's name into each child's pod template | |

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result};
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch};
use kube::core::SelectorExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tidegate_api::clone_set::keys::{CONTROLLER_REVISION, INSTANCE_ID, REVISION_HASH};
use tidegate_api::template::items;
use tidegate_api::united_deployment::UnitedDeploymentSpec;
use tidegate_api::united_deployment::keys::{REVISION, SUBSET};
use tidegate_api::{LabelSelector, StringMap};

use crate::Stage;
use crate::scenarios::checks::text;
use crate::scenarios::takeover::upstream::{controlled_by, create};

const GROUP: &str = "apps.kruise.io/v1alpha1";

pub struct Kruise<'a>(pub &'a Stage);

impl Kruise<'_> {
    pub async fn run(&self) -> Infallible {
        loop {
            // A write may meet a conflict, and the next pass starts from what is there.
            _ = self.pass().await;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    async fn pass(&self) -> Result<()> {
        for set in self.list(GROUP, "CloneSet").await? {
            self.clone_set(&set).await?;
        }
        for united in self.list(GROUP, "UnitedDeployment").await? {
            self.united_deployment(&united).await?;
        }
        Ok(())
    }

    async fn clone_set(&self, set: &Value) -> Result<()> {
        let (spec, scaling) = (&set["spec"], &set["spec"]["scaleStrategy"]);
        let owned =
            |all: Vec<Value>| Vec::from_iter(all.into_iter().filter(|it| is_owned(it, set)));
        let pods = owned(self.list("v1", "Pod").await?);
        let claims = owned(self.list("v1", "PersistentVolumeClaim").await?);
        let revision = self.revision(set).await?;

        let wanted = spec["replicas"].as_u64().context("no replicas")? as usize;
        let is_paused = spec["updateStrategy"]["paused"] == true;
        let is_updated = |pod: &&Value| {
            label(pod, CONTROLLER_REVISION).rsplit('-').next() == revision.rsplit('-').next()
        };
        let outdated = pods.iter().filter(|pod| !is_paused && !is_updated(pod));
        let going = Vec::from_iter(outdated.chain(pods.iter().skip(wanted)));
        let unwanted = claims.iter().filter(|claim| {
            let is_its = |pod: &Value| label(pod, INSTANCE_ID) == label(claim, INSTANCE_ID);
            going.iter().copied().any(is_its)
                || (scaling["disablePVCReuse"] == true && !pods.iter().any(is_its))
        });
        for object in going.iter().copied().chain(unwanted) {
            self.delete(object).await?;
        }
        if pods.len() < wanted && scaling["maxUnavailable"] != 0 {
            self.create_pod(set, &revision).await?;
        }

        let is_ready = |pod: &&Value| {
            let mut conditions = items(&pod["status"]["conditions"]).iter();
            conditions.any(|it| it["type"] == "Ready" && it["status"] == "True")
        };
        self.report(
            set,
            json!({
                "replicas": pods.len(),
                "readyReplicas": pods.iter().filter(is_ready).count(),
                "updatedReplicas": pods.iter().filter(is_updated).count(),
                "updateRevision": revision,
            }),
        )
        .await
    }

    /// Without claims, which no scenario needs of it.
    async fn create_pod(&self, set: &Value, revision: &str) -> Result<()> {
        let (mut pod, id) = (set["spec"]["template"].clone(), format!("{:05x}", fastrand::u16(..)));
        json_patch::merge(
            &mut pod,
            &json!({
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": {
                    "name": format!("{}-{id}", text(set, "/metadata/name")),
                    "labels": { INSTANCE_ID: id, CONTROLLER_REVISION: revision },
                    "ownerReferences": controlled_by(set),
                },
            }),
        );
        pod["spec"]["containers"][0]["volumeMounts"] = Value::Null;
        create(self.0, &pod).await.map(drop)
    }

    async fn united_deployment(&self, united: &Value) -> Result<()> {
        let spec = UnitedDeploymentSpec::deserialize(&united["spec"])?;
        let revision = self.revision(united).await?;
        let resource = spec.template.chosen()?.kind.resource();
        let mut children = self.list(&resource.api_version, &resource.kind).await?;
        children.retain(|child| may_claim(united, child));
        let live = self.list(GROUP, "UnitedDeployment").await?;
        if live.iter().all(|it| it["metadata"]["uid"] != united["metadata"]["uid"]) {
            return Ok(());
        }

        let mut counts = [("replicas", 0), ("readyReplicas", 0), ("updatedReplicas", 0)];
        for subset in &spec.topology.subsets {
            let rendered = spec.child(subset)?;
            let mut child = match children.iter().position(|it| label(it, SUBSET) == subset.name) {
                Some(found) => children.remove(found),
                None => json!({
                    "apiVersion": resource.api_version,
                    "kind": resource.kind,
                    "metadata": { "generateName": "made-by-kruise-", "labels": rendered.labels },
                    "spec": rendered.spec,
                }),
            };
            child["metadata"]["ownerReferences"] = controlled_by(united);
            child["metadata"]["labels"][REVISION] = json!(revision);
            child["spec"]["replicas"] = json!(subset.replicas);
            child["spec"]["template"] = rendered.spec["template"].clone();
            child["spec"]["template"]["metadata"]["labels"][REVISION] = json!(revision);
            for (field, sum) in &mut counts {
                *sum += child["status"][*field].as_u64().unwrap_or_default();
            }
            match child["metadata"]["name"].as_str() {
                Some(name) => {
                    let (api, object) = (self.0.api_of(&child)?, Deserialize::deserialize(&child)?);
                    drop(api.replace(name, &Default::default(), &object).await?);
                }
                None => drop(create(self.0, &child).await?),
            }
        }
        for unwanted in &children {
            self.delete(unwanted).await?;
        }
        self.report(united, Value::from_iter(counts)).await
    }

    /// The name of the present template's revision.
    async fn revision(&self, workload: &Value) -> Result<String> {
        let mut data = json!({ "spec": { "template": workload["spec"]["template"] } });
        // Go leaves an empty map out.
        if let Some(Value::Object(metadata)) = data.pointer_mut("/spec/template/metadata") {
            metadata.retain(|_, value| *value != json!({}));
        }
        data["spec"]["template"]["$patch"] = "replace".into();
        let stored = self.list("apps/v1", "ControllerRevision").await?;
        if let Some(same) = stored.iter().find(|it| it["data"] == data && may_claim(workload, it)) {
            return Ok(text(same, "/metadata/name").into());
        }
        let hash = hash(&data);
        let name = format!("{}-{hash}", text(workload, "/metadata/name"));
        if stored.iter().all(|it| it["metadata"]["name"] != name) {
            let mut labels = workload["spec"]["selector"]["matchLabels"].clone();
            labels[REVISION_HASH] = hash.into();
            create(self.0, &json!({
                "apiVersion": "apps/v1",
                "kind": "ControllerRevision",
                "metadata": { "name": name, "labels": labels, "ownerReferences": controlled_by(workload) },
                "data": data,
                "revision": 1,
            }))
            .await?;
        }
        Ok(name)
    }

    /// Those that are not being deleted.
    async fn list(&self, api_version: &str, kind: &str) -> Result<Vec<Value>> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        let api =
            Api::<DynamicObject>::namespaced_with(self.0.client(), self.0.namespace(), &resource);
        let all = api.list(&Default::default()).await?.into_iter();
        let typed = all.filter(|it| it.metadata.deletion_timestamp.is_none()).map(|it| {
            let mut object = json!(it);
            (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
            object
        });
        Ok(typed.collect())
    }

    async fn report(&self, workload: &Value, mut status: Value) -> Result<()> {
        status["observedGeneration"] = workload["metadata"]["generation"].clone();
        let (name, patch) =
            (text(workload, "/metadata/name"), Patch::Merge(json!({ "status": status })));
        Ok(self
            .0
            .api_of(workload)?
            .patch_status(name, &Default::default(), &patch)
            .await
            .map(drop)?)
    }

    async fn delete(&self, object: &Value) -> Result<()> {
        let name = text(object, "/metadata/name");
        Ok(self.0.api_of(object)?.delete(name, &Default::default()).await.map(drop)?)
    }
}

fn label<'a>(object: &'a Value, key: &str) -> &'a str {
    object["metadata"]["labels"][key].as_str().unwrap_or_default()
}

fn is_owned(object: &Value, owner: &Value) -> bool {
    items(&object["metadata"]["ownerReferences"])
        .iter()
        .any(|it| it["uid"] == owner["metadata"]["uid"])
}

/// Whether the workload selects the object, and no one else owns it.
fn may_claim(workload: &Value, object: &Value) -> bool {
    let labels = StringMap::deserialize(&object["metadata"]["labels"]).unwrap_or_default();
    LabelSelector::deserialize(&workload["spec"]["selector"])
        .is_ok_and(|it| it.compile().matches(&labels))
        && (is_owned(object, workload) || items(&object["metadata"]["ownerReferences"]).is_empty())
}

/// 32-bit FNV-1 over the data and a collision count of 0, with a letter for each decimal digit.
fn hash(data: &Value) -> String {
    const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    let bytes = format!("{data}0").into_bytes().into_iter();
    let sum =
        bytes.fold(0x811c_9dc5_u32, |sum, byte| sum.wrapping_mul(0x0100_0193) ^ u32::from(byte));
    sum.to_string().bytes().map(|digit| char::from(ALPHABET[usize::from(digit) % 27])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenarios::takeover::upstream::objects;

    #[test]
    fn it_names_revisions_as_openkruise_did() {
        for kind in ["cloneset", "uniteddeployment"] {
            let all = objects(kind).unwrap();
            let revision = all.iter().find(|it| it["kind"] == "ControllerRevision").unwrap();
            assert_eq!(hash(&revision["data"]), label(revision, REVISION_HASH));
        }
    }
}
