//! The RolloutPolicy `guard`, which selects the workload, as its user edits and steers it.

use serde_json::json;
use tidegate_api::{
    json::text,
    kinds,
    rollout_policy::{self, Command, KIND, Order, Release},
};

use super::cluster::Cluster;
use crate::{
    model::options::Prometheus,
    testing::{with, yaml},
};

pub const POLICY: &str = "guard";

impl Cluster {
    /// Switches the API on, and labels the workload. `fields` are added to a selector and an
    /// interval of 10 s.
    pub fn guard(&mut self, fields: &str) -> &mut Self {
        self.options.rollout_policies = true;
        self.options.prometheus = Some(Prometheus::at("http://prometheus".parse().unwrap()));
        self.restart_operator().add_policy(POLICY, fields);
        self.edit("metadata: { labels: { guarded: 'yes' } }")
    }

    pub fn add_policy(&mut self, name: &str, fields: &str) -> &mut Self {
        let base = "spec: { selector: { matchLabels: { guarded: 'yes' } }, interval: 10s }";
        let mut policy = with(yaml(base), &format!("spec: {{ {fields} }}"));
        (policy["kind"], policy["metadata"]) = (json!(KIND), json!({ "name": name }));
        rollout_policy::read(&policy).unwrap();
        self.store.create(policy).unwrap();
        self
    }

    pub fn edit_policy(&mut self, fields: &str) -> &mut Self {
        self.patch(KIND, POLICY, &format!("spec: {{ {fields} }}"))
    }

    pub fn release(&self) -> Option<Release> {
        Release::of(self.workload())
    }

    /// As the plugin does.
    pub fn order(&mut self, command: Command) -> &mut Self {
        let key = Order::key(kinds::named(text(&self.workload()["kind"])).unwrap(), "web");
        let order = Order::new(command, &self.release().unwrap());
        self.patch(KIND, POLICY, &json!({ "status": { "orders": { key: order } } }).to_string())
    }
}
