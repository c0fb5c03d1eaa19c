//! A workload's revisions, stored as ControllerRevisions and compared by meaning.

mod revision;
mod writes;

use std::collections::{BTreeMap, BTreeSet};

use tidegate_api::{Count, memory::CHANGE_CAUSE, status::RolloutStatus};
use tidegate_planner as planner;

use self::revision::digest;
pub use self::revision::{
    Content, LastStable, Revision, last_stable, replaced, replacing, suffixed,
};
use crate::model::{
    failure::Failures,
    object::{Cached, Ownership, View},
    resource::Resource,
    workload::WorkloadMeta,
};

const HASH_LENGTH: usize = 10;
/// Stands for the hash of a pod that runs no revision whole, as after half an update in place.
pub const UNKNOWN_REVISION: &str = "unknown";
/// A pass holds all its new pods in memory at once, so it makes fewer of a large template.
const TEMPLATE_BYTES_PER_PASS: usize = 1 << 20;
const FEWEST_CREATES_PER_PASS: usize = 4;
/// In characters. A revision whose annotations are too large is refused, and its rollout waits.
const LONGEST_CHANGE_CAUSE: usize = 1000;

/// What is known of the stable revision, in case its ControllerRevision is gone.
pub struct StableRevision<'a, C> {
    pub status: &'a RolloutStatus,
    /// Whether the status is about the present spec, and no guard has rolled that back.
    pub is_observed: bool,
    pub last_seen: &'a LastStable<C>,
}

/// The stored revisions, and the present spec's place among them.
pub struct History<'a, C> {
    workload: &'a WorkloadMeta,
    /// Oldest first.
    stored: Vec<&'a Cached<Revision<C>>>,
    /// The stable revision, if it was deleted since the last pass.
    deleted: Option<&'a Revision<C>>,
    spec: Revision<C>,
    /// The stable revision, while it is the target in the place of a spec that was rejected.
    fallback: Option<&'a Revision<C>>,
    /// Every hash that is stored or in use, oldest first, with the spec's last.
    order: Vec<String>,
    ids: BTreeMap<String, planner::Revision>,
}

impl<'a, C: Content> History<'a, C> {
    /// `in_use` are the hashes on the workload's pods, whose revisions may have been deleted.
    pub fn new<'h>(
        workload: &'a WorkloadMeta,
        revisions: &'a View<Revision<C>>,
        wanted: C,
        in_use: impl IntoIterator<Item = &'h str>,
    ) -> Self {
        Self::assemble(workload, revisions, wanted, in_use, None, None)
    }

    /// For a kind that names its revisions itself. `name` is asked only if `wanted` is not stored.
    pub fn named(
        workload: &'a WorkloadMeta,
        revisions: &'a View<Revision<C>>,
        wanted: C,
        name: impl FnOnce(&C) -> String,
    ) -> Self {
        let history = Self::new(workload, revisions, wanted, []);
        if history.stored_spec().is_some() {
            return history;
        }
        let (name, wanted) = (name(&history.spec.content), history.spec.content);
        Self::assemble(workload, revisions, wanted, [], None, Some(&name))
    }

    /// As [`new`](Self::new), for a kind whose pods come back on the stable revision.
    pub fn with_stable(
        workload: &'a WorkloadMeta,
        revisions: &'a View<Revision<C>>,
        wanted: C,
        in_use: impl IntoIterator<Item = &'a str>,
        stable: StableRevision<'a, C>,
    ) -> Self {
        let hash = stable.status.stable_revision.as_deref();
        let gone = hash.filter(|hash| revisions.iter().all(|stored| stored.hash != *hash));
        let seen = stable.last_seen.as_deref().map(|seen| &seen.record);
        let deleted = seen.filter(|seen| Some(seen.hash.as_str()) == gone);
        // With no rollout under way, the spec is the stable revision.
        let is_at_rest = stable.is_observed && stable.status.current.is_none();
        let target_hash = gone.filter(|_| deleted.is_none() && is_at_rest);
        let in_use = in_use.into_iter().chain(hash).chain([UNKNOWN_REVISION]);
        Self::assemble(workload, revisions, wanted, in_use, deleted, target_hash)
    }

    fn assemble<'h>(
        workload: &'a WorkloadMeta,
        revisions: &'a View<Revision<C>>,
        wanted: C,
        in_use: impl IntoIterator<Item = &'h str>,
        deleted: Option<&'a Revision<C>>,
        target_hash: Option<&str>,
    ) -> Self {
        let ours = revisions
            .iter()
            .filter(|stored| stored.meta.ownership(&workload.uid) != Ownership::Foreign);
        let mut stored: Vec<_> = ours.map(AsRef::as_ref).collect();
        stored.sort_by_key(|stored| stored.number);
        let mut known = Vec::from_iter(stored.iter().map(|stored| &stored.record).chain(deleted));
        known.sort_by_key(|known| known.number);
        let cause = workload.annotations.get(CHANGE_CAUSE);
        let target = Revision {
            change_cause: cause.map(|cause| cause.chars().take(LONGEST_CHANGE_CAUSE).collect()),
            ..Self::place(workload, wanted, &known, target_hash)
        };

        let mut lost = BTreeSet::from_iter(in_use);
        lost.retain(|hash| *hash != target.hash && known.iter().all(|known| known.hash != *hash));
        let unknown = lost.take(UNKNOWN_REVISION);
        let (same, other): (Vec<&Revision<C>>, Vec<_>) =
            known.iter().partition(|known| known.digest == target.digest);
        let earlier = lost.into_iter().chain(other.iter().map(|known| known.hash.as_str()));
        let order: Vec<_> =
            earlier.chain(unknown).chain([target.hash.as_str()]).map(String::from).collect();

        let mut ids: BTreeMap<_, _> =
            order.iter().cloned().zip((0..).map(planner::Revision)).collect();
        let target_id = planner::Revision(Count::new(order.len() - 1).get());
        ids.extend(same.iter().map(|stored| (stored.hash.clone(), target_id)));
        Self { workload, stored, deleted, spec: target, fallback: None, order, ids }
    }

    /// A stored revision of the same meaning keeps its hash, so that its pods are up to date.
    fn place(
        workload: &WorkloadMeta,
        content: C,
        stored: &[&Revision<C>],
        known_as: Option<&str>,
    ) -> Revision<C> {
        let meaning = content.meaning().to_string();
        let wanted = digest(&meaning);
        let newest = stored.last();
        let number = match newest {
            Some(newest) if newest.digest == wanted => newest.number,
            _ => newest.map_or(1, |newest| newest.number.saturating_add(1)),
        };
        let hash = match stored.iter().rfind(|stored| stored.digest == wanted) {
            Some(same) => same.hash.clone(),
            None if let Some(hash) = known_as => hash.into(),
            None => std::iter::successors(Some(digest(&*workload.salted(&meaning))), |taken| {
                Some(digest(taken.bytes()))
            })
            .map(|digest| digest.to_string()[..HASH_LENGTH].to_owned())
            .find(|hash| stored.iter().all(|stored| stored.hash != *hash))
            .unwrap_or_default(),
        };
        let (digest, bytes) = (wanted, meaning.len());
        Revision { hash, content, number, digest, bytes, stable_since: None, change_cause: None }
    }

    /// Gives a spec that is yet to be numbered at least the number of the other history's.
    pub fn number_in_step_with<D>(&mut self, other: &History<D>) {
        if self.stored_spec().is_none_or(|stored| stored.number != self.spec.number) {
            self.spec.number = self.spec.number.max(other.spec.number);
        }
    }

    /// Makes the revision with this hash the target, if it is known. Nothing is stored differently.
    pub fn falling_back_on(self, hash: Option<&str>) -> Self {
        let mut known =
            self.stored.iter().copied().map(|stored| &stored.record).chain(self.deleted);
        let fallback =
            known.find(|known| Some(known.hash.as_str()) == hash && !self.is_spec(&known.hash));
        Self { fallback, ..self }
    }

    /// What the spec asks for.
    pub fn spec(&self) -> &Revision<C> {
        &self.spec
    }

    pub fn spec_id(&self) -> planner::Revision {
        planner::Revision(Count::new(self.order.len() - 1).get())
    }

    pub fn is_spec(&self, hash: &str) -> bool {
        self.id(hash) == Some(self.spec_id())
    }

    /// What replicas are to run: the spec, unless a guard has rolled that back.
    pub fn target(&self) -> &Revision<C> {
        self.fallback.unwrap_or(&self.spec)
    }

    pub fn target_id(&self) -> planner::Revision {
        self.fallback.and_then(|stable| self.id(&stable.hash)).unwrap_or_else(|| self.spec_id())
    }

    pub fn is_target(&self, hash: &str) -> bool {
        self.id(hash) == Some(self.target_id())
    }

    /// The planner's name for a hash that is stored or in use.
    pub fn id(&self, hash: &str) -> Option<planner::Revision> {
        self.ids.get(hash).copied()
    }

    /// The same. Any other hash is outdated, and equal to no revision that is known.
    pub fn id_or_unknown(&self, hash: &str) -> planner::Revision {
        self.id(hash).or_else(|| self.id(UNKNOWN_REVISION)).unwrap_or(planner::Revision(u32::MAX))
    }

    pub fn hash(&self, id: planner::Revision) -> &str {
        self.order.get(id.0 as usize).map_or(UNKNOWN_REVISION, String::as_str)
    }

    /// What to make pods of this hash from, unless its revision was deleted.
    pub fn content(&self, hash: &str) -> Option<&C> {
        if self.is_spec(hash) {
            return Some(&self.spec.content);
        }
        self.revisions().find(|known| known.hash == hash).map(|known| &known.content)
    }

    /// The target's content, and that of every revision that is known.
    pub fn contents(&self) -> impl Iterator<Item = &C> {
        self.revisions().map(|known| &known.content)
    }

    fn revisions(&self) -> impl Iterator<Item = &Revision<C>> {
        let stored = self.stored.iter().map(|stored| &stored.record);
        stored.chain(self.deleted).chain([&self.spec])
    }

    /// How many pods one pass may create.
    pub fn most_creates(&self) -> usize {
        let largest = self.revisions().map(|known| known.bytes).fold(1, usize::max);
        (TEMPLATE_BYTES_PER_PASS / largest)
            .clamp(FEWEST_CREATES_PER_PASS, planner::CREATE_BATCH as usize)
    }

    /// The revision that is marked as stable. A restored mark counts before one of our own.
    pub fn mark(&self) -> Option<planner::Revision> {
        self.restored_mark().or_else(|| self.latest_mark(Ownership::Owned))
    }

    pub fn restored_mark(&self) -> Option<planner::Revision> {
        self.latest_mark(Ownership::Orphan)
    }

    fn latest_mark(&self, ownership: Ownership) -> Option<planner::Revision> {
        let marked = self.stored.iter().filter(|stored| {
            stored.stable_since.is_some() && stored.meta.ownership(&self.workload.uid) == ownership
        });
        self.id(&marked.max_by_key(|stored| stored.stable_since)?.hash)
    }

    /// The spec's ControllerRevision, if it is stored yet.
    pub fn stored_spec(&self) -> Option<&Cached<Revision<C>>> {
        self.stored.iter().copied().rfind(|stored| stored.hash == self.spec.hash)
    }

    /// Whether the spec cannot be stored. Its rollout then waits, and all else goes on.
    pub fn is_barred(&self, failures: &Failures) -> bool {
        self.stored_spec().is_none() && failures.bar(Resource::Revision)
    }
}
