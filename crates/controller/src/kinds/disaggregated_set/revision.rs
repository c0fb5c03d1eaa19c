//! The set's revisions: what each is made of, what it is called, and which is the stable one.

use std::collections::BTreeMap;

use kube::core::DynamicObject;
use serde::Deserialize;
use serde_json::{Value, json};
use tidegate_api::{
    default_history_limit,
    disaggregated_set::{Role, keys, meaning_of, names_of},
};
use tidegate_planner as planner;

use super::{Pass, child::Children};
use crate::model::{
    history::{Content, History, Revision},
    object::{Ownership, View},
    step::Step,
};

#[derive(Clone)]
pub struct RevisionData(Vec<Role>);

impl Content for RevisionData {
    const HASH_LABEL: &str = keys::REVISION;

    fn read(revision: &DynamicObject) -> Option<Self> {
        Vec::deserialize(&revision.data["data"]["spec"]["roles"]).ok().map(Self)
    }

    fn store(&self, set: &str, hash: &str, _: i64) -> Value {
        let labels = json!({ keys::NAME: set, keys::REVISION: hash });
        json!({
            "metadata": { "name": format!("{set}-{hash}"), "labels": labels },
            "data": { "spec": { "roles": self.0 } },
        })
    }

    fn meaning(&self) -> Value {
        meaning_of(&self.0)
    }
}

pub struct Revisions<'a> {
    history: History<'a, RevisionData>,
    stored: &'a View<Revision<RevisionData>>,
    /// The revisions known only from their children: upstream stores none, and ours can be deleted.
    unstored: BTreeMap<&'a str, RevisionData>,
    /// Those that may get groups, oldest first. The position is the planner's name for each.
    order: Vec<String>,
    pub stable: Option<planner::Revision>,
}

impl<'a> Revisions<'a> {
    pub fn gather(
        pass: &Pass<'a>,
        stored: &'a View<Revision<RevisionData>>,
        children: &Children<'a>,
    ) -> Self {
        let is_stored = |hash: &str| {
            let mut own = stored
                .iter()
                .filter(|it| it.meta.ownership(&pass.workload.uid) != Ownership::Foreign);
            own.any(|revision| revision.hash == hash)
        };
        let mut unstored = BTreeMap::new();
        for (name, child) in children.iter().filter(|(name, _)| !is_stored(name.revision)) {
            let RevisionData(roles) =
                unstored.entry(name.revision).or_insert(RevisionData(Vec::new()));
            if roles.iter().all(|role| role.name != name.role) {
                roles.extend(child.role());
            }
        }
        let wanted = RevisionData(pass.spec.roles.clone());
        let history = History::named(pass.workload, stored, wanted, |wanted| {
            let free = names_of(&wanted.0).find(|name| !is_stored(name)).unwrap_or_default();
            // Children keep their label, whatever upstream computed it from.
            let same = unstored.iter().find(|(_, found)| found.meaning() == wanted.meaning());
            same.filter(|_| !unstored.contains_key(free.as_str()))
                .map_or(free, |(&hash, _)| hash.into())
        });

        let target = history.target().hash.as_str();
        let marked = |mark: Option<_>| mark.map(|id| history.hash(id));
        let stable = (marked(history.restored_mark()))
            .or(pass.status.rollout.stable_revision.as_deref())
            .or(marked(history.mark()))
            .filter(|&hash| hash == target || is_stored(hash) || unstored.contains_key(hash));
        let mut order = Vec::<String>::new();
        let old = stable.into_iter().chain(children.iter().map(|(name, _)| name.revision));
        for hash in old.filter(|&hash| hash != target).chain([target]) {
            if order.iter().all(|listed| listed != hash) {
                order.push(hash.into());
            }
        }
        let stable = stable.and_then(|hash| position(&order, hash));
        Self { history, stored, unstored, order, stable }
    }

    pub fn target(&self) -> &str {
        &self.history.target().hash
    }

    pub fn stable_hash(&self) -> Option<&str> {
        self.hash(self.stable?)
    }

    /// The target comes last.
    pub fn target_id(&self) -> planner::Revision {
        self.all().last().map_or(planner::Revision(0), |(id, _)| id)
    }

    pub fn id(&self, hash: &str) -> Option<planner::Revision> {
        position(&self.order, hash)
    }

    pub fn all(&self) -> impl Iterator<Item = (planner::Revision, &str)> {
        (0..).map(planner::Revision).zip(self.order.iter().map(String::as_str))
    }

    pub fn hash(&self, id: planner::Revision) -> Option<&str> {
        self.order.get(id.0 as usize).map(String::as_str)
    }

    pub fn roles(&self, hash: &str) -> &[Role] {
        self.history.content(hash).or(self.unstored.get(hash)).map_or(&[], |data| &data.0)
    }

    /// Stores what is not stored, marks the stable one, and prunes.
    pub fn upkeep(&self, pass: &Pass, stable: Option<&str>) -> Vec<Step> {
        // One at a time and before the target, so that their numbers tell their order.
        let mut found =
            self.order.iter().filter(|hash| *hash != self.target()).filter_map(|hash| {
                let data = self.unstored.get(hash.as_str())?.clone();
                let is_the_target = data.meaning() == self.history.target().content.meaning();
                let history = History::named(pass.workload, self.stored, data, |_| hash.clone());
                (history.target().hash == *hash && !is_the_target).then_some(history)
            });
        let found = found.next();
        let in_use = |hash: &str| self.id(hash).is_some();
        let history = found.as_ref().unwrap_or(&self.history);
        let mut steps = history.upkeep(pass.failures, default_history_limit(), in_use);
        if found.is_none() {
            steps.extend(stable.into_iter().flat_map(|hash| history.mark_stable(hash, pass.clock)));
        }
        steps
    }
}

fn position(order: &[String], hash: &str) -> Option<planner::Revision> {
    (0..).zip(order).find(|(_, listed)| *listed == hash).map(|(at, _)| planner::Revision(at))
}
