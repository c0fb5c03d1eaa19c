//! The children as they were before a release, which a guard keeps and goes back to.

use std::collections::BTreeMap;

use serde_json::json;
use tidegate_api::{
    FieldError, decode,
    json::entry,
    leader_worker_set::keys::TOPOLOGY,
    united_deployment::{self as api, ChildKind, PatchRevision},
};

use super::{
    UnitedDeployments,
    applied::copy_nested_settings,
    revision::{RevisionData, Stamp, revision_name},
    subset::Wanted,
};
use crate::model::{
    desired::{Children, DesiredChild},
    history::History,
    pass::Pass,
};

/// The stable template, for a workload that the guard applies to.
pub struct Stable<'a> {
    pub hash: Option<&'a str>,
    /// Each subset whose pods the release changes, as it was. `None` if the template was deleted.
    children: Option<BTreeMap<&'a str, (api::Subset, api::Child)>>,
}

impl<'a> Stable<'a> {
    /// Each child has the present settings, and the pods of the `marked` template and patches.
    pub fn render(
        pass: &Pass<UnitedDeployments>,
        desired: &'a Children,
        history: &'a History<RevisionData>,
        marked: Option<&'a PatchRevision>,
    ) -> Result<Self, FieldError> {
        let hash = marked.map(|marked| match history.is_target(&marked.template_hash) {
            true => history.target().hash.as_str(),
            false => marked.template_hash.as_str(),
        });
        let is_released = |hash: &&str| pass.guard.applies() && !history.is_target(hash);
        let data = hash.filter(is_released).and_then(|hash| history.content(hash));
        let Some((data, marked)) = data.zip(marked) else {
            return Ok(Self { hash, children: None });
        };

        let mut spec = pass.spec.clone();
        spec.template = decode("spec.template", &json!({ data.kind.field(): data.template }))?;
        let mut children = BTreeMap::new();
        for DesiredChild { subset, child: new, .. } in &desired.all {
            let mut as_it_was = subset.clone();
            if let Some(patch) = marked.patches.get(&subset.name) {
                as_it_was.patch = Some(patch.clone()).filter(|patch| *patch != Default::default());
            }
            let old = with_settings_of(new, spec.child(&as_it_was)?, marked);
            if old.kind != new.kind
                || old.kind.pod_meaning(&old.spec) != new.kind.pod_meaning(&new.spec)
            {
                children.insert(subset.name.as_str(), (as_it_was, old));
            }
        }
        Ok(Self { hash, children: Some(children) })
    }

    /// Whether children can be made from it.
    pub fn is_known(&self) -> bool {
        self.children.is_some()
    }

    pub fn child(&self, subset: &str) -> Option<&api::Child> {
        Some(&self.children.as_ref()?.get(subset)?.1)
    }

    /// What a subset that is held back is to be.
    pub fn wanted(
        &'a self,
        pass: &Pass<UnitedDeployments>,
        subset: &'a api::Subset,
    ) -> Option<Wanted<'a>> {
        let (as_it_was, child) = self.children.as_ref()?.get(subset.name.as_str())?;
        let stamp = Stamp::new(revision_name(pass.workload.name(), self.hash?), as_it_was);
        Some(Wanted { subset, child, stamp })
    }
}

/// `new`, but with all that the pods of `old` are made from.
fn with_settings_of(new: &api::Child, old: api::Child, marked: &PatchRevision) -> api::Child {
    if old.kind != new.kind {
        return old;
    }
    let mut child = new.clone();
    for field in new.kind.pod_fields() {
        *entry(&mut child.spec, &[field]) = old.spec[field].clone();
    }
    copy_nested_settings(new, &mut child.spec);
    if new.kind == ChildKind::LeaderWorkerSet {
        child.annotations.retain(|key, _| !TOPOLOGY.contains(&key.as_str()));
        child.annotations.extend(marked.topology.clone());
    }
    child
        .annotations
        .extend(old.annotations.into_iter().filter(|(key, _)| key == api::keys::PATCH));
    child
}
