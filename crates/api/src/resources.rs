//! What a pod asks of a node.

use std::{collections::BTreeMap, iter::Sum, ops::Add};

use serde_json::Value;

use crate::{
    quantity::Quantity,
    template::{Template, items},
};

/// Amounts by resource name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resources(pub BTreeMap<String, Quantity>);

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

    pub fn merge(mut self, other: Self, combine: fn(Quantity, Quantity) -> Quantity) -> Self {
        for (name, amount) in other.0 {
            self.0.entry(name).and_modify(|own| *own = combine(*own, amount)).or_insert(amount);
        }
        self
    }

    pub fn times(self, factor: u32) -> Self {
        Self(self.0.into_iter().map(|(name, amount)| (name, amount.times(factor))).collect())
    }
}

impl Sum for Resources {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, more| sum.merge(more, Add::add))
    }
}

/// What the scheduler sets aside for a pod: the most that runs at any one time.
pub fn requests(template: &Template) -> Resources {
    let (spec, add) = (template.spec(), Add::add);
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
    use serde_json::json;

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
