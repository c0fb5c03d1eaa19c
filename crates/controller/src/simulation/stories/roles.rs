//! Property 3 for a DisaggregatedSet: each role's floor and ceiling hold in each slice.
//!
//! A group counts as lost from the moment when its child is told to shed it, or its eviction is granted.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tidegate_api::{disaggregated_set::keys, json::text, template::items};

use super::{Fault, budgets::count, story::Setup};
use crate::simulation::{
    census::{Census, ROLES, Replica},
    cluster::Actor,
    object::name,
    store::Store,
};

pub struct Roles {
    setup: Setup,
    /// By slice and role.
    before: BTreeMap<[String; 2], Counts>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    groups: u32,
    usable: u32,
}

impl Roles {
    pub fn new(setup: Setup) -> Self {
        Self { setup, before: BTreeMap::new() }
    }

    pub fn check(&mut self, store: &Store, census: &Census, actor: Actor) -> Result<(), Fault> {
        let before = std::mem::replace(&mut self.before, counts(store, census));
        let set = store.all("DisaggregatedSet").next().filter(|_| actor == Actor::Operator);
        let Some(set) = set else { return Ok(()) };
        let (wanted, Setup { surge, unavailable, .. }) =
            (count(&set["spec"]["roles"][0]["spec"]["replicas"]), self.setup);
        let is_lone = (wanted, surge) == (1, 0);
        let floor = wanted.saturating_sub(unavailable).max(u32::from(wanted > 0 && !is_lone));
        // A child that is created adopts the pods that a restore has brought, however many they are.
        let is_restoring =
            || store.objects("Pod").any(|pod| pod.metadata().owner_references.is_none());
        for place in BTreeSet::from_iter(before.keys().chain(self.before.keys())) {
            let [before, now] =
                [&before, &self.before].map(|all| all.get(place).copied().unwrap_or_default());
            if now.groups > before.groups.max(wanted + surge) && !is_restoring() {
                return Err(format!("{place:?} has {} groups, above its ceiling", now.groups));
            }
            if now.usable < before.usable.min(floor) {
                return Err(format!(
                    "{} of {place:?} are usable; its floor is {floor}",
                    now.usable
                ));
            }
        }
        let down = |all: &BTreeMap<_, Counts>| {
            all.values().filter(|it| it.usable == 0).count() / ROLES.len()
        };
        let has_taken_another_down = wanted > 0
            && down(&self.before) > down(&before).max(1)
            && before.len() == self.before.len();
        if has_taken_another_down { Err("two slices are down".into()) } else { Ok(()) }
    }
}

fn counts(store: &Store, census: &Census) -> BTreeMap<[String; 2], Counts> {
    let label = |child: &Value, key| text(&child["metadata"]["labels"][key]).to_owned();
    let each = Vec::from_iter(store.all("LeaderWorkerSet").map(|child| {
        let size = count(&child["spec"]["replicas"]);
        let is_own = |group: &Replica| group.first().workload == name(child);
        let is_kept = |group: &Replica| {
            let index = group.first().replica.rsplit('-').next().and_then(|it| it.parse().ok());
            let stand_ins = items(&child["status"]["memory"]["drain"]["standIns"]);
            let is_wanted =
                |index: u32| index < size || stand_ins.contains(&index.to_string().into());
            (child["spec"]["groupIdentity"] == "Hash" || index.is_some_and(is_wanted))
                && !group.has_a_grant()
        };
        let kept = census.count(|group| is_own(group) && group.is_ready() && is_kept(group));
        (child, size.max(census.count(is_own) as u32), size.min(kept as u32))
    }));
    let mut all = BTreeMap::<_, Counts>::new();
    for &(child, groups, ready) in &each {
        let revision = |child| [keys::SLICE, keys::REVISION].map(|key| label(child, key));
        let partners = each
            .iter()
            .filter(|(other, _, ready)| revision(other) == revision(child) && *ready > 0);
        let counts = all.entry([keys::SLICE, keys::ROLE].map(|key| label(child, key))).or_default();
        counts.groups += groups;
        counts.usable += if partners.count() == ROLES.len() { ready } else { 0 };
    }
    all
}
