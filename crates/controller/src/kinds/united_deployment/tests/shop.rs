//! A UnitedDeployment and its objects, where writes land at once and the test makes the pods.

use kube::api::Patch;
use serde_json::{Value, json};
use tidegate_api::{
    json::{at as field, text},
    leader_worker_set::keys as group_keys,
    united_deployment::{ChildKind, keys},
};

use crate::{
    kinds::united_deployment::{Objects, UnitedDeployments},
    model::step::{Step, Verb},
    testing::{at, decide, told, view, with, yaml},
};

pub const READY: &str = "{ spec: { nodeName: node },
    status: { phase: Running, conditions: [{ type: Ready, status: 'True' }] } }";
pub const STARTING: &str = "spec: { nodeName: node }";
pub const NO_ROOM: &str =
    "status: { conditions: [{ type: PodScheduled, status: 'False', reason: Unschedulable }] }";
pub const BUDGET: &str = "metadata: { annotations: { tidegate.dev/max-unavailable: '1' } }";

pub struct Shop {
    kind: ChildKind,
    pub parent: Value,
    pub objects: Vec<Value>,
    pub second: i64,
}

impl Shop {
    /// With its children, and no pods. A group has two pods.
    pub fn new(kind: ChildKind, patch: &str) -> Self {
        let pod = "{ metadata: { labels: { app: web } },
            spec: { containers: [{ name: app, image: 'app:v1' }] } }";
        let spec = match kind {
            ChildKind::LeaderWorkerSet => {
                format!("leaderWorkerTemplate: {{ size: 2, workerTemplate: {pod} }}")
            }
            _ => format!("template: {pod}"),
        };
        let parent = yaml(&format!(
            "{{ metadata: {{ name: shop }}, spec: {{ selector: {{ matchLabels: {{ app: web }} }},
                template: {{ {}: {{ spec: {{ {spec} }} }} }} }} }}",
            kind.field()
        ));
        let mut shop = Self { kind, parent, objects: Vec::new(), second: 0 };
        shop.edit(patch);
        shop
    }

    /// Under a common budget of 1, with every replica ready.
    pub fn serving(kind: ChildKind, subsets: &str) -> Self {
        let mut shop = Self::new(kind, &format!("spec: {{ topology: {{ subsets: {subsets} }} }}"));
        for (subset, size) in ["a", "b", "c"].into_iter().zip(shop.sizes()) {
            (0..size).for_each(|index| shop.run(subset, index, READY));
        }
        shop.edit(BUDGET);
        shop
    }

    pub fn edit(&mut self, patch: &str) -> Vec<String> {
        self.parent = with(self.parent.take(), patch);
        self.pass()
    }

    pub fn edit_template(&mut self, patch: &str) -> Vec<String> {
        self.edit(&format!("spec: {{ template: {{ {}: {{ {patch} }} }} }}", self.kind.field()))
    }

    /// Gives the one container of a pod template these fields.
    pub fn release(&mut self, fields: &str) {
        self.edit_template(&format!(
            "spec: {{ template: {{ spec: {{ containers: [{{ name: app, {fields} }}] }} }} }}"
        ));
    }

    pub fn pass(&mut self) -> Vec<String> {
        let all = |kind: String| self.objects.iter().filter(move |object| object["kind"] == kind);
        let objects = Objects {
            children: [(self.kind, view(all(self.kind.to_string())))].into(),
            revisions: view(all("ControllerRevision".into())).into(),
            pods: view(all("Pod".into())),
        };
        let decision = decide::<UnitedDeployments>(&self.parent, &objects, at(self.second));
        self.parent["status"] = json!(decision.status);
        for Step { write, .. } in &decision.steps {
            let is_it = |object: &Value| object["metadata"]["name"] == write.name;
            match &write.verb {
                Verb::Create(object) => self.objects.push(object.to_value()),
                Verb::Patch(Patch::Merge(patch)) | Verb::Adopt(Patch::Merge(patch)) => {
                    json_patch::merge(self.objects.iter_mut().find(|o| is_it(o)).unwrap(), patch);
                }
                Verb::Delete { .. } => self.objects.retain(|object| !is_it(object)),
                other => panic!("{other:?}"),
            }
        }
        told(&decision.steps)
    }

    pub fn children(&self) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(|object| object["kind"] == self.kind.to_string())
    }

    pub fn child(&self, subset: &str) -> &Value {
        self.children().find(|child| child["metadata"]["labels"][keys::SUBSET] == subset).unwrap()
    }

    pub fn sizes(&self) -> Vec<u64> {
        self.children().map(|child| child["spec"]["replicas"].as_u64().unwrap()).collect()
    }

    /// The subsets whose child has `words` in it, apart from tidegate's note.
    pub fn subsets_with(&self, words: &str) -> String {
        let has = |child: &&Value| {
            let note = format!("metadata: {{ annotations: {{ {}: null }} }}", keys::APPLIED);
            with((*child).clone(), &note).to_string().contains(words)
        };
        self.children().filter(has).map(|c| text(&c["metadata"]["labels"][keys::SUBSET])).collect()
    }

    /// Puts a replica of the child's present template at `index`, with a patch for its pods.
    pub fn run(&mut self, subset: &str, index: u64, state: &str) {
        let size = if self.kind == ChildKind::LeaderWorkerSet { 2 } else { 1 };
        self.run_pods(subset, index, &vec![state; size]);
    }

    pub fn run_pods(&mut self, subset: &str, index: u64, states: &[&str]) {
        let child = self.child(subset).clone();
        let set = text(&child["metadata"]["name"]);
        let name = format!("{set}-{index}");
        self.objects.retain(|pod| !text(&pod["metadata"]["name"]).starts_with(&name));
        for (position, state) in states.iter().enumerate() {
            let mut pod = self.kind.pod_templates(&child["spec"]).remove(0).1;
            let metadata = &mut pod["metadata"];
            metadata["name"] = json!(name);
            let (mut kind, mut owner) = (self.kind.to_string(), set.to_owned());
            match self.kind {
                ChildKind::CloneSet => {
                    metadata["labels"]["apps.kruise.io/cloneset-instance-id"] = json!(name);
                    metadata["labels"]["pod-template-hash"] = json!("hash");
                }
                ChildKind::Deployment => {
                    metadata["labels"]["pod-template-hash"] = json!("hash");
                    (kind, owner) = ("ReplicaSet".into(), format!("{set}-hash"));
                }
                ChildKind::StatefulSet => metadata["labels"][group_keys::POD_NAME] = json!(name),
                ChildKind::LeaderWorkerSet => {
                    metadata["name"] = json!(format!("{name}-{position}"));
                    metadata["labels"][group_keys::NAME] = json!(set);
                    metadata["labels"][group_keys::GROUP_INDEX] = json!(index.to_string());
                    metadata["annotations"][group_keys::SIZE] = json!("2");
                    let key = group_keys::EXCLUSIVE_TOPOLOGY;
                    if let Some(label) = field(&child, &["metadata", "annotations"]).get(key) {
                        metadata["annotations"][key] = label.clone();
                    }
                }
            }
            metadata["creationTimestamp"] = json!(at(self.second));
            metadata["ownerReferences"] = json!([
                { "apiVersion": self.kind.resource().api_version, "kind": kind, "name": owner, "uid": owner, "controller": true }
            ]);
            pod["kind"] = "Pod".into();
            self.objects.push(with(pod, state));
        }
    }
}
