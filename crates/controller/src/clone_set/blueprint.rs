//! A CloneSet's revision, and the pods made from it.

use kube::core::DynamicObject;
use serde_json::{Value, json};
use tidegate_api::{
    clone_set::{keys, with_pull_policy},
    template::{Template, meaning},
};

use crate::{
    clock::Clock,
    history::{Content, replaced, replacing, suffixed},
    pod::from_template,
    workload::Identity,
};

const MAX_LABEL_VALUE: usize = 63;
const MAX_NAME: usize = 234;

pub struct Blueprint {
    pub template: Template,
}

impl Content for Blueprint {
    const HASH_LABEL: &str = keys::REVISION_HASH;

    fn read(revision: &DynamicObject) -> Option<Self> {
        Some(Self { template: replaced(&revision.data["data"]["spec"]["template"])? })
    }

    fn store(&self, workload: &str, hash: &str, _: i64) -> Value {
        let mut labels = self.template.labels();
        labels.insert(keys::REVISION_HASH.into(), hash.into());
        json!({
            "metadata": { "name": revision_name(workload, hash), "labels": labels },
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

impl Blueprint {
    pub fn pod(&self, set: &Identity, hash: &str, id: &str, clock: &Clock) -> Value {
        let name = set.name();
        let mut pod = from_template(&with_pull_policy(&self.template), &format!("{name}-{id}"));
        let metadata = &mut pod["metadata"];
        metadata["generateName"] = format!("{name}-").into();
        metadata["ownerReferences"] = json!([set.as_controller()]);
        metadata["annotations"][keys::LIFECYCLE_TIMESTAMP] = json!(clock.time());
        let labels = &mut metadata["labels"];
        labels[keys::INSTANCE_ID] = id.into();
        labels[keys::CONTROLLER_REVISION] = suffixed(name, hash, MAX_LABEL_VALUE).into();
        labels[keys::TEMPLATE_HASH] = hash.into();
        labels[keys::LIFECYCLE_STATE] = "Normal".into();
        pod
    }
}

/// Five characters that spell no word.
pub fn new_instance_id() -> String {
    const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    (0..5).filter_map(|_| fastrand::choice(ALPHABET)).map(|&letter| char::from(letter)).collect()
}
