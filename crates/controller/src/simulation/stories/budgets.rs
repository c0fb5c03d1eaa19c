//! Property 3: the floor, the ceiling and a common budget hold after each of the operator's writes.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Fault, story::Setup};
use crate::simulation::{census::Census, cluster::Actor, object::name, store::Store};

pub struct Budgets {
    setup: Setup,
    /// Stand-ins that no status names are plain surge, and go within their own child's budget.
    pub has_forgotten_a_drain: bool,
    /// By the workload that makes the pods.
    before: BTreeMap<String, Counts>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    replicas: u32,
    /// Without those that have a grant.
    serving: u32,
    granted: u32,
}

impl Budgets {
    pub fn new(setup: Setup) -> Self {
        Self { setup, has_forgotten_a_drain: false, before: BTreeMap::new() }
    }

    pub fn check(&mut self, store: &Store, census: &Census, actor: Actor) -> Result<(), Fault> {
        let mut now = BTreeMap::<String, Counts>::new();
        for replica in &census.0 {
            let counts = now.entry(replica.first().workload.clone()).or_default();
            counts.replicas += 1;
            counts.serving += u32::from(replica.serves_for_good());
            counts.granted += u32::from(replica.has_a_grant());
        }
        let before = std::mem::replace(&mut self.before, now);
        let serving = |all: &BTreeMap<_, Counts>| all.values().map(|it| it.serving).sum::<u32>();
        // The webhook lets an eviction pass if it may not note it, or if no one looks after the pod.
        let is_hindered = store.webhook.is_some()
            || store.objects("Pod").any(|pod| pod.metadata().owner_references.is_none());
        if actor == Actor::Evictor && serving(&self.before) < serving(&before) && !is_hindered {
            return Err("a serving replica was evicted without a grant".into());
        }
        if actor != Actor::Operator {
            return Ok(());
        }
        for workload in makers(store) {
            let name = name(workload);
            let [before, now] =
                [&before, &self.before].map(|all| all.get(name).copied().unwrap_or_default());
            let ceiling = count(&workload["spec"]["replicas"]) + self.setup.surge;
            if now.replicas > before.replicas && now.replicas > ceiling {
                return Err(format!(
                    "{name} has {} replicas; its ceiling is {ceiling}",
                    now.replicas
                ));
            }
            // A CloneSet's pods have claims here, so they get no stand-in.
            let floor = match now.granted > before.granted && workload["kind"] == "CloneSet" {
                true => count(&workload["spec"]["replicas"])
                    .saturating_sub(self.setup.unavailable.max(1)),
                false => self.floor(workload),
            };
            if now.serving < before.serving && now.serving < floor {
                return Err(format!("{} of {name} serve; its floor is {floor}", now.serving));
            }
        }
        self.check_common_budget(store, &before)
    }

    fn check_common_budget(
        &self,
        store: &Store,
        before: &BTreeMap<String, Counts>,
    ) -> Result<(), Fault> {
        let parent = store.all("UnitedDeployment").next();
        let Some((parent, budget)) = parent.zip(self.setup.budget) else { return Ok(()) };
        // A child that has no room measures its floor from what has served in it.
        if self.has_forgotten_a_drain
            || makers(store)
                .any(|child| child["status"]["rollout"]["current"]["waitExpired"] == true)
        {
            return Ok(());
        }
        // Surge in one subset makes up for no other.
        let [before, now] = [before, &self.before].map(|all| {
            let serving = |child: &Value| {
                let counts = all.get(name(child)).copied().unwrap_or_default();
                counts.serving.min(count(&child["spec"]["replicas"]))
            };
            makers(store).map(serving).sum::<u32>()
        });
        let floor = count(&parent["spec"]["replicas"]).saturating_sub(budget);
        if now < before && now < floor {
            return Err(format!("{now} serve over all subsets; the common budget allows {floor}"));
        }
        Ok(())
    }

    fn floor(&self, workload: &Value) -> u32 {
        let (wanted, rollout) =
            (count(&workload["spec"]["replicas"]), &workload["status"]["rollout"]["current"]);
        // Once the wait for room has run out, it is measured from the most that have served.
        let has_no_room = rollout["waitExpired"] == true;
        let capacity = if has_no_room { count(&rollout["mostServed"]).min(wanted) } else { wanted };
        let keeps_the_last = self.setup.surge > 0 && capacity > 0;
        capacity.saturating_sub(self.setup.unavailable).max(keeps_the_last.into())
    }
}

/// The workloads that make pods.
fn makers(store: &Store) -> impl Iterator<Item = &Value> {
    store.all("CloneSet").chain(store.all("LeaderWorkerSet"))
}

pub fn count(number: &Value) -> u32 {
    number.as_u64().unwrap_or_default() as u32
}
