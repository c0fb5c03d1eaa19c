//! A workload's revisions, stored as ControllerRevisions and compared by meaning.

use std::collections::{BTreeMap, BTreeSet};

use kube::core::DynamicObject;
use serde_json::{Value, json};
use tidegate_api::Count;
use tidegate_planner as planner;

use crate::{
    cache::{Cached, Meta, Record, Tie, View, label},
    cluster::Resource,
    event::Event,
    failure::Failures,
    step::{Stage, Step, Write},
    workload::Identity,
};

const HASH_LENGTH: usize = 10;

/// The part of a spec that pods are made from.
pub trait Content: Sized + Send + Sync + 'static {
    /// The label of a revision that holds its hash.
    const HASH_LABEL: &str;

    fn read(revision: &DynamicObject) -> Option<Self>;

    /// The ControllerRevision to store, without its owner and number.
    fn store(&self, workload: &str, hash: &str, number: i64) -> Value;

    /// Equal for two contents exactly if they make the same pods.
    fn meaning(&self) -> Value;
}

pub struct Revision<C> {
    pub hash: String,
    pub content: C,
    number: i64,
    digest: Digest,
}

type Digest = sha1_smol::Digest;

fn digest(bytes: impl AsRef<[u8]>) -> Digest {
    sha1_smol::Sha1::from(bytes).digest()
}

impl<C: Content> Record for Revision<C> {
    fn read(object: &DynamicObject) -> Option<Self> {
        let content = C::read(object)?;
        Some(Self {
            hash: label(&object.metadata, C::HASH_LABEL)?.into(),
            number: object.data["revision"].as_i64()?,
            digest: digest(content.meaning().to_string()),
            content,
        })
    }
}

/// The stored revisions, and the present spec's place among them.
pub struct History<'a, C> {
    workload: &'a Identity,
    /// Oldest first.
    stored: Vec<&'a Cached<Revision<C>>>,
    target: Revision<C>,
    /// Every hash that is stored or in use, oldest first, with the target last.
    order: Vec<String>,
    ids: BTreeMap<String, planner::Revision>,
}

impl<'a, C: Content> History<'a, C> {
    /// `in_use` are the hashes on the workload's pods, whose revisions may have been deleted.
    pub fn new<'h>(
        workload: &'a Identity,
        revisions: &'a View<Revision<C>>,
        wanted: C,
        in_use: impl IntoIterator<Item = &'h str>,
    ) -> Self {
        let ours = revisions.iter().filter(|stored| stored.meta.tie(&workload.uid) != Tie::Foreign);
        let mut stored: Vec<_> = ours.map(AsRef::as_ref).collect();
        stored.sort_by_key(|stored| stored.number);
        let target = Self::place(wanted, &stored);

        let mut lost = BTreeSet::from_iter(in_use);
        lost.retain(|hash| {
            *hash != target.hash && stored.iter().all(|stored| stored.hash != *hash)
        });
        let (same, other): (Vec<&&Cached<_>>, Vec<_>) =
            stored.iter().partition(|stored| stored.digest == target.digest);
        let earlier = lost.into_iter().chain(other.iter().map(|stored| stored.hash.as_str()));
        let order: Vec<_> = earlier.chain([target.hash.as_str()]).map(String::from).collect();

        let mut ids: BTreeMap<_, _> =
            order.iter().cloned().zip((0..).map(planner::Revision)).collect();
        let target_id = planner::Revision(Count::new(order.len() - 1).get());
        ids.extend(same.iter().map(|stored| (stored.hash.clone(), target_id)));
        Self { workload, stored, target, order, ids }
    }

    /// A stored revision of the same meaning keeps its hash, so that its pods are up to date.
    fn place(content: C, stored: &[&Cached<Revision<C>>]) -> Revision<C> {
        let wanted = digest(content.meaning().to_string());
        let newest = stored.last();
        let number = match newest {
            Some(newest) if newest.digest == wanted => newest.number,
            _ => newest.map_or(1, |newest| newest.number.saturating_add(1)),
        };
        let hash = match stored.iter().rfind(|stored| stored.digest == wanted) {
            Some(same) => same.hash.clone(),
            None => std::iter::successors(Some(wanted), |taken| Some(digest(taken.bytes())))
                .map(|digest| digest.to_string()[..HASH_LENGTH].to_owned())
                .find(|hash| stored.iter().all(|stored| stored.hash != *hash))
                .unwrap_or_default(),
        };
        Revision { hash, content, number, digest: wanted }
    }

    pub fn target(&self) -> &Revision<C> {
        &self.target
    }

    pub fn target_id(&self) -> planner::Revision {
        planner::Revision(Count::new(self.order.len() - 1).get())
    }

    pub fn is_target(&self, hash: &str) -> bool {
        self.id(hash) == Some(self.target_id())
    }

    /// The planner's name for a hash that is stored or in use.
    pub fn id(&self, hash: &str) -> Option<planner::Revision> {
        self.ids.get(hash).copied()
    }

    pub fn hash(&self, id: planner::Revision) -> &str {
        self.order.get(id.0 as usize).unwrap_or(&self.target.hash)
    }

    /// What to make pods of this hash from, unless its revision was deleted.
    pub fn content(&self, hash: &str) -> Option<&C> {
        if self.is_target(hash) {
            return Some(&self.target.content);
        }
        self.stored.iter().find(|stored| stored.hash == hash).map(|stored| &stored.content)
    }

    /// The target's ControllerRevision, if it is stored yet.
    pub fn stored_target(&self) -> Option<&Cached<Revision<C>>> {
        self.stored.iter().copied().rfind(|stored| stored.hash == self.target.hash)
    }

    /// Whether the target cannot be stored. Its rollout then waits, and all else goes on.
    pub fn is_barred(&self, failures: &Failures) -> bool {
        self.stored_target().is_none() && failures.bar(Resource::Revision)
    }

    /// Stores the target as the newest revision, and keeps at most `limit` that are not in use.
    pub fn upkeep(
        &self,
        failures: &Failures,
        limit: Count,
        in_use: impl Fn(&str) -> bool,
    ) -> Vec<Step> {
        let stage = if self.is_barred(failures) { Stage::Main } else { Stage::Prerequisite };
        let creation = self.create_target().map(|step| Step { stage, ..step });
        let owner = [self.workload.as_controller()];
        let stored = self.stored.iter().filter(|stored| !stored.meta.is_terminating());
        let (owned, orphans): (Vec<&&Cached<_>>, Vec<_>) =
            stored.partition(|stored| stored.meta.tie(&self.workload.uid) == Tie::Owned);
        if !orphans.is_empty() {
            let adopt = |meta: &Meta| Write::adopt(Resource::Revision, meta, &owner).into();
            let adoptions = orphans.iter().map(|orphan| adopt(&orphan.meta));
            return adoptions.chain(creation).collect();
        }
        let Revision { hash, number, .. } = &self.target;
        let renumbered = self.stored_target().filter(|stored| stored.number != *number);
        let renumbered = renumbered.map(|stored| {
            Write::patch(Resource::Revision, &stored.meta, json!({ "revision": number }))
        });
        let unused =
            owned.iter().rev().filter(|stored| stored.hash != *hash && !in_use(&stored.hash));
        let pruned = unused
            .skip(limit.get() as usize)
            .map(|old| Write::delete(Resource::Revision, &old.meta));
        pruned.chain(renumbered).map(Step::from).chain(creation).collect()
    }

    fn create_target(&self) -> Option<Step> {
        let Revision { hash, content, number, .. } = &self.target;
        self.stored_target().is_none().then(|| {
            let mut revision = content.store(self.workload.name(), hash, *number);
            revision["revision"] = (*number).into();
            revision["metadata"]["ownerReferences"] = json!([self.workload.as_controller()]);
            Step::from(Write::create(Resource::Revision, revision)).reporting(Event::normal(
                "CreatingRevision",
                format!("revision {number} has the hash {hash}"),
            ))
        })
    }
}

/// `object` as a strategic merge patch that replaces it whole, which is how upstream stores it.
pub fn replacing(mut object: Value) -> Value {
    object["$patch"] = "replace".into();
    object
}

/// The object that [`replacing`] was given.
pub fn replaced<T: serde::de::DeserializeOwned>(patch: &Value) -> Option<T> {
    let mut object = patch.as_object()?.clone();
    object.remove("$patch");
    serde_json::from_value(object.into()).ok()
}

/// `<name>-<hash>` within `limit` bytes. Only the hash is ever compared, so the name is cut.
pub fn suffixed(name: &str, hash: &str, limit: usize) -> String {
    let room = name.floor_char_boundary(limit.saturating_sub(hash.len() + 1));
    format!("{}-{hash}", name[..room].trim_end_matches('.'))
}
