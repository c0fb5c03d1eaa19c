//! One stored revision, and the way back to it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use tidegate_api::{
    decode,
    disaggregated_set::{self, Role},
    json::{at, entry, set, text},
    kinds::{self, KindInfo, PodSource},
    leader_worker_set::keys::TOPOLOGY,
    memory::{CHANGE_CAUSE, STABLE_SINCE, STABLE_UNTIL},
    template::{Template, items},
    united_deployment::{ChildKind, PatchRevision},
};
use tidegate_controller::preview::{Replica, Workload};

use crate::workload::{maker, pod_templates};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    #[serde(rename = "revision")]
    pub number: i64,
    /// The one on its pods. A UnitedDeployment's revisions share it if only their patches differ.
    pub hash: String,
    pub created: String,
    pub images: BTreeSet<String>,
    pub change_cause: Option<String>,
    /// Whether the workload's spec is on it.
    #[serde(rename = "current")]
    pub is_current: bool,
    #[serde(rename = "stable")]
    pub is_stable: bool,
    /// Whether it is the stable revision, or ever was.
    pub was_stable: bool,
    #[serde(skip)]
    pub stable_since: Option<String>,
    /// What the workload would ask for on this revision.
    #[serde(skip)]
    pub restored: Option<Workload>,
    /// The part of the workload that it holds.
    #[serde(skip)]
    data: Value,
    #[serde(skip)]
    patches: Option<PatchRevision>,
}

impl Revision {
    /// From a ControllerRevision that holds a template.
    pub fn read(kind: &'static KindInfo, stored: &Value) -> Option<Self> {
        let mut data = stored["data"].clone();
        for part in data.get_mut("spec")?.as_object_mut()?.values_mut() {
            part.as_object_mut().and_then(|fields| fields.remove("$patch"));
        }
        // A takeover notes the topology beside upstream's revisions, as their data cannot change.
        if kind == &kinds::LEADER_WORKER_SET && data["metadata"].is_null() {
            let noted = TOPOLOGY.map(|key| (key, &stored["metadata"]["annotations"][key]));
            let noted = noted.into_iter().filter(|(_, value)| !value.is_null());
            data["metadata"] = json!({ "annotations": BTreeMap::from_iter(noted) });
        }
        let hash = stored["metadata"]["labels"][kind.revision_label].as_str()?;
        Some(Self::new(kind, stored, hash.into(), data, None))
    }

    /// This template, with the `patches` that the ControllerRevision `stored` holds.
    pub fn with_patches(&self, stored: &Value, patches: PatchRevision) -> Self {
        let (hash, data) = (self.hash.clone(), self.data.clone());
        Self::new(&kinds::UNITED_DEPLOYMENT, stored, hash, data, Some(patches))
    }

    fn new(
        kind: &'static KindInfo,
        stored: &Value,
        hash: String,
        data: Value,
        patches: Option<PatchRevision>,
    ) -> Self {
        let note = |key| stored["metadata"]["annotations"][key].as_str().map(String::from);
        let patched = patches.iter().flat_map(|all| all.patches.values()).map(Template::to_value);
        let pods = Vec::from_iter(pod_templates(kind, &data).into_iter().chain(patched));
        let containers = pods.iter().flat_map(|pod| items(&pod["spec"]["containers"]));
        Self {
            number: stored["revision"].as_i64().unwrap_or_default(),
            hash,
            created: text(&stored["metadata"]["creationTimestamp"]).into(),
            images: containers.filter_map(|c| Some(c["image"].as_str()?.into())).collect(),
            change_cause: note(CHANGE_CAUSE),
            is_current: false,
            is_stable: false,
            was_stable: note(STABLE_SINCE).or(note(STABLE_UNTIL)).is_some(),
            stable_since: note(STABLE_SINCE),
            restored: None,
            data,
            patches,
        }
    }

    /// All that it holds, to compare with another.
    pub fn content(&self) -> Value {
        let mut content = self.data.clone();
        for (subset, patch) in self.patches.iter().flat_map(|all| &all.patches) {
            set(&mut content, &["patches", subset], unless_empty(patch));
        }
        content
    }

    pub fn made(&self, replica: &Replica) -> bool {
        self.hash == replica.revision
            && self.restored.as_ref().is_none_or(|restored| restored.has_the_patch_of(replica))
    }

    pub fn makes_the_pods_of(&self, workload: &Workload) -> bool {
        self.restored.as_ref().is_some_and(|own| own.makes_the_same_pods_as(workload))
    }

    /// `workload` with this revision's pods and change cause, and all its settings as they are.
    pub fn restore(&self, kind: &'static KindInfo, workload: &Value) -> Result<Value> {
        let mut restored = workload.clone();
        let PodSource { kind: child, path, is_a_list, .. } = maker(kind, &self.data)?;
        if is_a_list {
            let roles = |object| decode::<Vec<Role>>(&path.join("."), at(object, &path));
            let roles = disaggregated_set::restored(&roles(&self.data)?, &roles(workload)?);
            set(&mut restored, &path, json!(roles));
        } else if maker(kind, workload)?.kind == child {
            let spec = entry(entry(&mut restored, &path), &["spec"]);
            let stored = &at(&self.data, &path)["spec"];
            // A CloneSet's own revision holds no claim templates, and these then stay.
            let is_held =
                |&&field: &&&str| kind.name != kinds::CLONE_SET.name || field == "template";
            for field in child.pod_fields().iter().filter(is_held) {
                set(spec, &[field], stored[field].clone());
            }
            // An older retention policy could delete claims.
            for setting in child.nested_settings() {
                set(spec, setting, at(&at(workload, &path)["spec"], setting).clone());
            }
        } else {
            restored["spec"]["template"] = self.data["spec"]["template"].clone();
        }
        let topology = match &self.patches {
            Some(patches) if child == ChildKind::LeaderWorkerSet => &json!(patches.topology),
            _ => &self.data["metadata"]["annotations"],
        };
        for key in TOPOLOGY.into_iter().filter(|_| topology.is_object()) {
            let maker = entry(&mut restored, &path);
            set(maker, &["metadata", "annotations", key], topology[key].clone());
        }
        self.restore_patches(&mut restored);
        set(&mut restored, &["metadata", "annotations", CHANGE_CAUSE], json!(self.change_cause));
        Ok(restored)
    }

    /// A subset that was added since keeps its own.
    fn restore_patches(&self, workload: &mut Value) {
        let subsets = workload.pointer_mut("/spec/topology/subsets").and_then(Value::as_array_mut);
        let Some((subsets, stored)) = subsets.zip(self.patches.as_ref()) else { return };
        for subset in subsets {
            if let Some(patch) = stored.patches.get(text(&subset["name"])) {
                set(subset, &["patch"], unless_empty(patch));
            }
        }
    }
}

fn unless_empty(patch: &Template) -> Value {
    json!((*patch != Template::default()).then_some(patch))
}
