//! The scalers of External roles, and how many groups each role is to have.

use kube::core::DynamicObject;
use serde::Deserialize;
use serde_json::json;
use tidegate_api::{
    Count,
    disaggregated_set::{Role, RoleScalerSpec, RoleScalerStatus, RoleStatus, keys},
    reason::Reason,
    status::Condition,
};

use super::{Pass, child::Children};
use crate::model::{
    event::Event,
    failure::FailureCause,
    object::{Cached, Ownership, Record, View, named},
    resource::Resource,
    step::{Step, Write},
};

pub struct Scaler {
    replicas: Count,
    generation: i64,
    status: RoleScalerStatus,
}

impl Record for Scaler {
    fn read(scaler: &DynamicObject) -> Option<Self> {
        Some(Self {
            replicas: RoleScalerSpec::deserialize(&scaler.data["spec"]).ok()?.replicas,
            generation: scaler.metadata.generation.unwrap_or_default(),
            status: RoleScalerStatus::deserialize(&scaler.data["status"]).unwrap_or_default(),
        })
    }
}

pub struct Scalers<'a> {
    pub pass: &'a Pass<'a>,
    pub all: &'a View<Scaler>,
}

impl Scalers<'_> {
    fn of(&self, role: &Role) -> Option<(&Cached<Scaler>, Ownership)> {
        let scaler = named(self.all, &role.scaler_name(self.pass.workload.name()))?;
        Some((scaler, scaler.meta.ownership(&self.pass.workload.uid)))
    }

    /// How many groups the role is to have in each slice. A scaler without a controller was
    /// restored from a backup: its count holds, although it is never adopted.
    pub fn replicas(&self, role: &Role, children: &Children, target: &str) -> u32 {
        let count = match self.of(role) {
            _ if !role.is_external() => role.spec.replicas,
            Some((scaler, Ownership::Owned | Ownership::Orphan)) => scaler.replicas,
            _ => present_replicas(role, children, target),
        };
        count.get()
    }

    /// The message for the first External role whose scaler the set does not control.
    pub fn conflict(&self) -> Option<String> {
        let mut external = self.pass.spec.roles.iter().filter(|role| role.is_external());
        external.find_map(|role| {
            let name = role.scaler_name(self.pass.workload.name());
            let failure = self.pass.failures.of(Resource::RoleScaler, &name);
            let is_taken = failure.is_some_and(|failure| failure.cause == FailureCause::NameTaken)
                || self.of(role).is_some_and(|(_, ownership)| ownership != Ownership::Owned);
            is_taken.then(|| {
                format!(
                    "this set does not control the DisaggregatedSetRoleScaler {name}, so no \
                     autoscaler can use it: delete it, and a new one starts at the present size"
                )
            })
        })
    }

    pub fn upkeep(&self, counts: &[RoleStatus]) -> Vec<Step> {
        let (set, roles) = (self.pass.workload, &self.pass.spec.roles);
        let external = || roles.iter().zip(counts).filter(|(role, _)| role.is_external());
        let wanted = external().filter_map(|(role, counts)| match self.of(role) {
            None => Some(self.create(role, counts.desired_replicas)),
            Some((scaler, Ownership::Owned)) => self.report(role, scaler, counts.replicas),
            Some(_) => None,
        });
        let unwanted = self.all.iter().filter(|scaler| {
            scaler.meta.ownership(&set.uid) == Ownership::Owned
                && !scaler.meta.is_terminating()
                && external().all(|(role, _)| role.scaler_name(set.name()) != scaler.meta.name)
        });
        let deletions = unwanted.map(|scaler| {
            let event =
                Event::normal(Reason::ScalerDeleted, format!("deleted {}", scaler.meta.name));
            Step::from(Write::delete(Resource::RoleScaler, &scaler.meta)).reporting(event)
        });
        wanted.chain(deletions).collect()
    }

    fn create(&self, role: &Role, replicas: Count) -> Step {
        let (set, name) = (self.pass.workload, role.scaler_name(self.pass.workload.name()));
        let labels = json!({ keys::NAME: set.name(), keys::ROLE: role.name });
        let scaler = json!({
            "metadata": { "name": name, "labels": labels, "ownerReferences": [set.as_controller()] },
            "spec": { "replicas": replicas },
        });
        let event = Event::normal(Reason::ScalerCreated, format!("created {name} at {replicas}"));
        Step::from(Write::create(Resource::RoleScaler, scaler)).reporting(event)
    }

    fn report(&self, role: &Role, scaler: &Cached<Scaler>, replicas: Count) -> Option<Step> {
        let mut status = scaler.status.clone();
        (status.replicas, status.observed_generation) = (replicas, scaler.generation);
        status.select(self.pass.workload.name(), &role.name);
        Condition::new("Ready", true, "Bound", "its DisaggregatedSet goes by it")
            .set_in(&mut status.conditions, &self.pass.clock.time());
        let write = || Write::patch_status(Resource::RoleScaler, &scaler.meta, json!(status));
        (status != scaler.status).then(|| write().into())
    }
}

/// The role's size according to its children. In a rollout their sizes include surge, so their sum
/// is used only if the newest child has no `initial-replicas` annotation.
fn present_replicas(role: &Role, children: &Children, target: &str) -> Count {
    let own = || children.iter().filter(|(name, _)| (name.slice, name.role) == (0, &role.name));
    let newest = own().max_by_key(|(name, child)| (name.revision == target, child.meta.created));
    let total =
        || Count::new(own().map(|(_, child)| u64::from(child.spec.replicas.get())).sum::<u64>());
    newest.map_or(Count::ONE, |(_, child)| child.initial_replicas().unwrap_or_else(total))
}
