//! Whether a child would be refused for what its subset adds to the template.

use kube::core::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Child, ChildKind, ChildTemplate, Subset, UnitedDeploymentSpec, keys};
use crate::{
    Findings, StringMap, clone_set::with_pull_policy, in_place::Change, kinds::Spec,
    leader_worker_set::FullSpec, template::Template,
};

/// The API server's 256 KiB, less what the controller adds.
const MAX_ANNOTATION_BYTES: usize = 255 << 10;

impl UnitedDeploymentSpec {
    /// Only a subset with a patch is rendered. The rules of the child's kind are checked only if
    /// the template keeps to them, or each subset would repeat its faults.
    pub(super) fn check_subsets(
        &self,
        chosen: ChildTemplate,
        old: Option<&Self>,
        findings: &mut Findings,
    ) {
        let is_sound = findings.errors.is_empty();
        let shared = chosen.template.spec();
        let shared_labels = pod_labels(chosen.kind, &shared);
        let is_in_place_only =
            chosen.kind == ChildKind::CloneSet && shared["updateStrategy"]["type"] == "InPlaceOnly";
        let old = old.filter(|old| old.template.chosen().is_ok_and(|old| old.kind == chosen.kind));

        let mut found = Findings::default();
        for (index, subset) in self.topology.subsets.iter().enumerate() {
            let path = format!("spec.topology.subsets[{index}].patch");
            let was =
                old.and_then(|old| old.topology.subsets.iter().find(|was| was.name == subset.name));
            if subset.patch.is_none() {
                for (at, labels) in &shared_labels {
                    let path = format!("{}.spec.{at}", chosen.path());
                    self.check_labels(&path, subset, labels.clone(), &mut found);
                }
                if was.is_none_or(|was| was.patch.is_none()) {
                    continue;
                }
            }
            let Ok(child) = self.child(subset).map_err(|error| found.errors.push(error)) else {
                continue;
            };
            if subset.patch.is_some() {
                for (_, labels) in pod_labels(child.kind, &child.spec) {
                    self.check_labels(&path, subset, labels, &mut found);
                }
            }
            let old_child = || old?.child(was?).ok();
            let mut faults = lasting_faults(&child);
            if !faults.is_empty() && old_child().is_some_and(|old| lasting_faults(&old) == faults) {
                faults.clear();
            }
            if is_in_place_only {
                faults.extend(old_child().and_then(|old| in_place_fault(&old, &child)));
            }
            faults.into_iter().filter(|_| is_sound).for_each(|fault| found.refuse(&path, fault));
        }
        found.errors.dedup();
        findings.errors.extend(found.errors);
    }

    fn check_labels(
        &self,
        path: &str,
        subset: &Subset,
        mut labels: StringMap,
        findings: &mut Findings,
    ) {
        labels.insert(keys::SUBSET.into(), subset.name.clone());
        self.selector.check_selects(&format!("{path}.metadata.labels"), &labels, findings);
    }
}

/// By the path of each pod template.
fn pod_labels(kind: ChildKind, spec: &Value) -> Vec<(String, StringMap)> {
    let labels = |pod: &Value| {
        Template::deserialize(json!({ "metadata": pod["metadata"] })).unwrap_or_default().labels()
    };
    kind.pod_templates(spec).iter().map(|(at, pod)| (at.join("."), labels(pod))).collect()
}

/// The faults that do not depend on what the child was before.
fn lasting_faults(child: &Child) -> Vec<String> {
    let mut faults = Vec::new();
    if annotation_bytes(child) > MAX_ANNOTATION_BYTES {
        faults.push(
            "does not fit into the child's annotations, which hold it twice and have 256 KiB: \
             move large values to a ConfigMap"
                .into(),
        );
    }
    if child.kind == ChildKind::LeaderWorkerSet
        && let Ok(spec) = FullSpec::deserialize(&child.spec)
    {
        let mut found = Findings::default();
        spec.check(&ObjectMeta { name: Some("any".into()), ..ObjectMeta::default() }, &mut found);
        faults.extend(found.errors.iter().map(|error| format!("is at odds with {error}")));
    }
    faults
}

/// Includes [`keys::APPLIED`], which repeats the other annotations, the labels and the settings.
fn annotation_bytes(child: &Child) -> usize {
    let fields = child.spec.as_object().into_iter().flatten();
    let settings = fields.filter(|(key, _)| !child.kind.pod_fields().contains(&key.as_str()));
    let note = json!([child.annotations, child.labels, Vec::from_iter(settings)]);
    let own: usize = child.annotations.iter().map(|(key, value)| key.len() + value.len()).sum();
    own + note.to_string().len()
}

fn in_place_fault(old: &Child, new: &Child) -> Option<String> {
    let (old, new) = (&old.spec["template"], &new.spec["template"]);
    if old == new {
        return None;
    }
    let pod = |pod| Template::deserialize(pod).ok().map(|pod| with_pull_policy(&pod));
    let obstacle = Change::between(&pod(old)?, &pod(new)?).err()?;
    Some(format!(
        "cannot be applied in place, as {obstacle}: set the template's updateStrategy.type to \
         InPlaceIfPossible to let pods be recreated"
    ))
}
