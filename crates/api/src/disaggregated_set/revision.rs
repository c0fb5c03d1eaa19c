//! What makes a revision, and what it is called.

use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::{Role, go_json, keys};
use crate::{
    Count,
    json::set,
    leader_worker_set::{Identity, TerminationPolicy},
    template::meaning,
};

/// Equal for two lists of roles exactly if they make the same pods.
pub fn meaning_of(roles: &[Role]) -> Value {
    let mut roles = roles.to_vec();
    roles.sort_by(|a, b| a.name.cmp(&b.name));
    for role in &mut roles {
        role.write_defaults();
        role.remove_labels();
        role.spec.pod_termination_policy.take_if(|policy| *policy == TerminationPolicy::Sequential);
        (role.spec.replicas, role.spec.rollout_strategy) = (Count::ONE, Default::default());
        (role.spec.group_replacement_policy, role.scaling) = (None, None);
    }
    meaning(&json!(roles))
}

/// The names that the revision of these roles can have. The first is upstream's, which other
/// programs compute too. Its hash leaves some fields out, so another revision may have that name.
pub fn names_of(roles: &[Role]) -> impl Iterator<Item = String> + use<> {
    let entry = |role: &Role| {
        let mut role = role.clone();
        role.write_defaults();
        let identity = role.spec.group_identity.filter(|identity| *identity == Identity::Hash);
        json!({ "name": role.name, "groupIdentity": identity, "template": role.spec.leader_worker_template })
    };
    let first = short_hash(&go_json::encode("Role", &roles.iter().map(entry).collect()));
    std::iter::successors(Some(first), |taken| Some(short_hash(taken)))
}

fn short_hash(text: &str) -> String {
    digest(&SHA256, text.as_bytes())
        .as_ref()
        .iter()
        .take(4)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// The `stored` roles, each with its `present` values of the settings that start no rollout: size,
/// scaling, budgets and `groupReplacementPolicy`. That policy is reverted only along with
/// `groupIdentity`, as Immediate is valid only with Hash.
pub fn restored(stored: &[Role], present: &[Role]) -> Vec<Role> {
    let restore = |stored: &Role| {
        let mut role = stored.clone();
        if let Some(now) = present.iter().find(|now| now.name == role.name) {
            (role.spec.replicas, role.scaling) = (now.spec.replicas, now.scaling);
            role.spec.rollout_strategy = now.spec.rollout_strategy;
            if role.spec.identity() == now.spec.identity() {
                role.spec.group_replacement_policy = now.spec.group_replacement_policy;
            }
        }
        role
    };
    stored.iter().map(restore).collect()
}

impl Role {
    /// Removes the labels that tidegate overwrites on each child and its pods.
    pub(super) fn remove_labels(&mut self) {
        self.metadata.labels.retain(|key, _| !keys::LABELS.contains(&key.as_str()));
        self.edit_pods(|pod| {
            keys::LABELS.iter().for_each(|key| set(pod, &["metadata", "labels", key], Value::Null));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn roles(group: &Value) -> Value {
        json!([{ "name": "prefill", "template": group }, { "name": "decode", "template": group }])
    }

    #[test]
    fn a_revision_has_the_name_that_upstream_gives_it() {
        let pod = json!({ "spec": { "containers": [{ "image": "image:v1", "name": "main" }] } });
        let group = json!({ "size": 2, "workerTemplate": pod });
        let without_defaults = go_json::encode("Role", &roles(&group));
        assert_eq!(
            (without_defaults.len(), short_hash(&without_defaults)),
            (296, "c51abc75".into())
        );

        let role = |name| json!({ "name": name, "spec": { "leaderWorkerTemplate": group } });
        let roles = ["prefill", "decode"].map(|name| serde_json::from_value(role(name)).unwrap());
        assert_eq!(names_of(&roles).next().unwrap(), "6332ccac");
    }
}
