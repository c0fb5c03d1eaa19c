//! Gang scheduling through Volcano: a PodGroup for each group.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tidegate_api::{
    StringMap,
    leader_worker_set::{StartupPolicy, keys},
    quantity::Quantity,
    template::{Template, items},
};

use super::{Set, member::Member, owned, render::Seat};
use crate::{
    cache::{Cached, named},
    cluster::Resource,
    step::{Step, Write},
};

const GROUP_NAME: &str = "scheduling.k8s.io/group-name";
const QUEUE_NAME: &str = "scheduling.volcano.sh/queue-name";

fn name(seat: &Seat) -> String {
    format!("{}-{}", seat.leader_name(), seat.revision)
}

pub fn enrol(seat: &Seat, pod: &mut Value) {
    pod["metadata"]["annotations"][GROUP_NAME] = name(seat).into();
}

/// The PodGroup goes with the leader.
pub fn keep_pod_group(set: &Set, seat: &Seat, leader: &Cached<Member>) -> Option<Step> {
    let name = name(seat);
    if named(&set.world.pod_groups, &name).is_some() {
        return None;
    }
    let (template, size) = (&seat.blueprint.template, seat.blueprint.size());
    let workers = requests(&template.worker_template).times(size.saturating_sub(1));
    let resources = requests(template.leader()).merge(workers, std::ops::Add::add);
    let mut annotations = set.pass.workload.annotations.clone();
    let queue = annotations.get(QUEUE_NAME).cloned();
    annotations.retain(|key, _| key.starts_with("volcano.sh/"));
    let pod_group = json!({
        "metadata": {
            "name": name,
            "labels": {
                keys::NAME: seat.set.name,
                keys::GROUP_INDEX: seat.group.to_string(),
                keys::REVISION: seat.revision,
            },
            "annotations": annotations,
            "ownerReferences": [owned::as_controller(leader)],
        },
        "spec": {
            // Workers that wait for a ready leader cannot be waited for.
            "minMember": if set.pass.spec.startup_policy == StartupPolicy::LeaderReady { 1 } else { size },
            "minResources": StringMap::from_iter(resources.0.into_iter().map(|(k, v)| (k, v.to_string()))),
            "queue": queue,
        },
    });
    Some(Write::create(Resource::PodGroup, pod_group).into())
}

#[derive(Clone, Default)]
struct Resources(BTreeMap<String, Quantity>);

impl Resources {
    fn read(list: &Value) -> Self {
        let entries = list.as_object().into_iter().flatten();
        Self(
            entries
                .filter_map(|(name, amount)| Some((name.clone(), amount.try_into().ok()?)))
                .collect(),
        )
    }

    /// A limit stands for a request that is left out.
    fn requested(holder: &Value) -> Self {
        let [limits, requests] =
            ["limits", "requests"].map(|list| Self::read(&holder["resources"][list]));
        limits.merge(requests, |_, request| request)
    }

    fn merge(mut self, other: Self, combine: fn(Quantity, Quantity) -> Quantity) -> Self {
        for (name, amount) in other.0 {
            self.0.entry(name).and_modify(|own| *own = combine(*own, amount)).or_insert(amount);
        }
        self
    }

    fn times(self, factor: u32) -> Self {
        Self(self.0.into_iter().map(|(name, amount)| (name, amount.times(factor))).collect())
    }
}

/// What the scheduler sets aside for a pod: the most that runs at any one time.
fn requests(template: &Template) -> Resources {
    let (spec, add) = (template.spec(), std::ops::Add::add);
    let (mut running, mut peak) = (Resources::default(), Resources::default());
    for init in items(&spec["initContainers"]) {
        let during = running.clone().merge(Resources::requested(init), add);
        peak = peak.merge(during.clone(), Ord::max);
        if init["restartPolicy"] == "Always" {
            running = during;
        }
    }
    let running = items(&spec["containers"])
        .iter()
        .map(Resources::requested)
        .fold(running, |a, b| a.merge(b, add));
    let pod_level = Resources::read(&spec["resources"]["requests"]);
    peak.merge(running, Ord::max)
        .merge(pod_level, |_, own| own)
        .merge(Resources::read(&spec["overhead"]), add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_requests_the_most_that_runs_at_once() {
        let template = serde_json::from_value(json!({ "spec": {
            "initContainers": [
                { "restartPolicy": "Always", "resources": { "requests": { "cpu": "100m", "memory": 1 } } },
                { "resources": { "requests": { "cpu": 4, "memory": 1 } } },
            ],
            "containers": [
                { "resources": { "requests": { "cpu": 1, "memory": 5 }, "limits": { "cpu": 2, "gpu": 8 } } },
                { "resources": { "requests": { "cpu": 0.5 } } },
            ],
        } }));
        let requests = requests(&template.unwrap()).0;
        let printed =
            Vec::from_iter(requests.iter().map(|(name, amount)| format!("{name}={amount}")));
        assert_eq!(printed, ["cpu=4100m", "gpu=8", "memory=6"]);
    }
}
