//! A CloneSet's revision.

use kube::core::DynamicObject;
use serde_json::{Value, json};
use tidegate_api::{
    clone_set::{CloneSetSpec, keys, with_pull_policy, without_restart},
    in_place::{Change, Obstacle},
    json::entry,
    names::MAX_LABEL_LENGTH,
    template::{Template, meaning},
    united_deployment::keys::REVISION as PARENT_REVISION,
};

use super::Set;
use crate::model::{
    history::{Content, replaced, replacing, suffixed},
    object::annotation,
    resource::Resource,
    step::{Step, Write},
    workload::WorkloadMeta,
};

const MAX_NAME: usize = 234;
const OWN_LABELS: [&str; 4] =
    [keys::INSTANCE_ID, keys::CONTROLLER_REVISION, keys::TEMPLATE_HASH, keys::LIFECYCLE_STATE];

pub struct RevisionData {
    pub template: Template,
    /// They stand beside the revision, so editing them rolls nothing. Upstream's revisions lack them.
    claims: Option<Vec<Template>>,
}

impl Content for RevisionData {
    const HASH_LABEL: &str = keys::REVISION_HASH;

    fn read(revision: &DynamicObject) -> Option<Self> {
        let claims = annotation(&revision.metadata, keys::CLAIM_TEMPLATES);
        Some(Self {
            template: replaced(&revision.data["data"]["spec"]["template"])?,
            claims: claims.and_then(|claims| serde_json::from_str(claims).ok()),
        })
    }

    fn store(&self, workload: &str, hash: &str, _: i64) -> Value {
        let mut labels = self.template.labels();
        labels.insert(keys::REVISION_HASH.into(), hash.into());
        json!({
            "metadata": {
                "name": revision_name(workload, hash),
                "labels": labels,
                "annotations": self.annotations(),
            },
            "data": { "spec": { "template": replacing(self.template.to_value()) } },
        })
    }

    fn meaning(&self) -> Value {
        meaning(&with_pull_policy(&self.template).to_value())
    }
}

pub fn revision_name(set: &str, hash: &str) -> String {
    suffixed(set, hash, MAX_NAME)
}

pub fn pod_name(set: &WorkloadMeta, id: &str) -> String {
    format!("{}-{id}", set.name())
}

impl RevisionData {
    pub fn of(spec: &CloneSetSpec) -> Self {
        Self { template: spec.template.clone(), claims: Some(spec.volume_claim_templates.clone()) }
    }

    pub fn without_restart(&self) -> Self {
        Self { template: without_restart(&self.template), claims: None }
    }

    /// Under a UnitedDeployment, a restart also changes the label that names the parent's revision.
    pub fn differs_only_by_a_restart(&self, other: &Self) -> bool {
        let restarted_at = |data: &Self| data.template.annotations().remove(keys::RESTARTED_AT);
        let rest = |data: &Self| {
            let mut meaning = data.without_restart().meaning();
            entry(&mut meaning, &["metadata", "labels", PARENT_REVISION]).take();
            meaning
        };
        restarted_at(self) != restarted_at(other) && rest(self) == rest(other)
    }

    fn annotations(&self) -> Value {
        json!({ keys::CLAIM_TEMPLATES: json!(self.claims).to_string() })
    }

    pub fn claims<'a>(&'a self, spec: &'a CloneSetSpec) -> &'a [Template] {
        self.claims.as_ref().unwrap_or(&spec.volume_claim_templates)
    }

    /// What takes a running pod from here to `new`. A template may have tidegate's own labels,
    /// which never pass on.
    pub fn change_to(&self, new: &Self) -> Result<Change, Obstacle> {
        let (old, new) = (with_pull_policy(&self.template), with_pull_policy(&new.template));
        let mut change = Change::between(&old, &new)?;
        change.labels.retain(|key, _| !OWN_LABELS.contains(&key.as_str()));
        change.annotations.remove(keys::LIFECYCLE_TIMESTAMP);
        Ok(change)
    }
}

/// For a pod, or a patch of one.
pub fn label_revision(pod: &mut Value, set: &WorkloadMeta, hash: &str) {
    let labels = entry(pod, &["metadata", "labels"]);
    labels[keys::CONTROLLER_REVISION] = suffixed(set.name(), hash, MAX_LABEL_LENGTH).into();
    labels[keys::TEMPLATE_HASH] = hash.into();
}

/// Keeps the present claim templates beside the spec's revision.
pub fn record_claims(set: &Set) -> Option<Step> {
    let (stored, wanted) = (set.history.stored_spec()?, &set.history.spec().content);
    let recorded = stored.content.claims.as_deref().unwrap_or_default();
    (recorded != wanted.claims(set.pass.spec)).then(|| {
        let patch = json!({ "metadata": { "annotations": wanted.annotations() } });
        Write::patch(Resource::Revision, &stored.meta, patch).into()
    })
}
