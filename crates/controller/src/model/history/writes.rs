//! The writes that store, mark and prune revisions.

use serde_json::{Value, json};
use tidegate_api::{
    Count,
    memory::{CHANGE_CAUSE, STABLE_SINCE, STABLE_UNTIL},
    reason::Reason,
    status::RolloutStatus,
};

use super::{Content, History, Revision};
use crate::model::{
    clock::Clock,
    event::Event,
    failure::Failures,
    object::{Cached, Meta, Ownership},
    resource::Resource,
    step::{Step, Write, WriteOrder, annotating},
};

impl<C: Content> History<'_, C> {
    /// Keeps the stable revision stored and marked.
    pub fn keep_stable(&self, status: &RolloutStatus, clock: &Clock) -> Vec<Step> {
        let Some(stable) = status.stable_revision.as_deref() else { return Vec::new() };
        // The spec is stored anyway.
        if let Some(deleted) = self.deleted.filter(|d| d.hash == stable && !self.is_spec(stable)) {
            let message = format!("stored the stable revision {stable} again, as it was deleted");
            let event = Event::warning(Reason::RestoredRevision, message);
            return vec![Step::from(self.create(deleted)).reporting(event)];
        }
        self.mark_stable(stable, clock)
    }

    /// The old mark goes once the new one is there.
    pub fn mark_stable(&self, stable: &str, clock: &Clock) -> Vec<Step> {
        let mark = |stored: &Cached<_>, annotations: Value| {
            Write::patch(Resource::Revision, &stored.meta, annotating(annotations)).into()
        };
        let owned =
            self.stored.iter().filter(|s| s.meta.ownership(&self.workload.uid) == Ownership::Owned);
        match owned.clone().find(|stored| stored.hash == stable) {
            Some(stored) if stored.stable_since.is_none() => {
                vec![mark(stored, json!({ STABLE_SINCE: clock.time() }))]
            }
            Some(_) => owned
                .filter(|other| other.hash != stable && other.stable_since.is_some())
                .map(|other| mark(other, json!({ STABLE_SINCE: null, STABLE_UNTIL: clock.time() })))
                .collect(),
            None => Vec::new(),
        }
    }

    /// Stores the spec as the newest revision, and keeps at most `limit` that are not in use.
    pub fn upkeep(
        &self,
        failures: &Failures,
        limit: Count,
        in_use: impl Fn(&str) -> bool,
    ) -> Vec<Step> {
        let order =
            if self.is_barred(failures) { WriteOrder::Main } else { WriteOrder::Prerequisite };
        let creation = self.create_spec().map(|step| Step { order, ..step });
        let owner = [self.workload.as_controller()];
        let stored = self.stored.iter().filter(|stored| !stored.meta.is_terminating());
        let (owned, orphans): (Vec<&&Cached<_>>, Vec<_>) = stored
            .partition(|stored| stored.meta.ownership(&self.workload.uid) == Ownership::Owned);
        if !orphans.is_empty() {
            let adopt = |meta: &Meta| Write::adopt(Resource::Revision, meta, &owner).into();
            let adoptions = orphans.iter().map(|orphan| adopt(&orphan.meta));
            return adoptions.chain(creation).collect();
        }
        let hash = &self.spec.hash;
        let unused =
            owned.iter().rev().filter(|stored| stored.hash != *hash && !in_use(&stored.hash));
        let pruned = unused
            .skip(limit.get() as usize)
            .map(|old| Write::delete(Resource::Revision, &old.meta));
        pruned.chain(self.update_spec()).map(Step::from).chain(creation).collect()
    }

    /// A revision that is returned to gets the next number, and a cause may be given after the edit.
    fn update_spec(&self) -> Option<Write> {
        let Revision { number, change_cause, .. } = &self.spec;
        let stored = self.stored_spec()?;
        let cause = change_cause.as_ref().filter(|_| *change_cause != stored.change_cause);
        (stored.number != *number || cause.is_some()).then(|| {
            let mut patch = json!({ "revision": number });
            if let Some(cause) = cause {
                patch["metadata"]["annotations"][CHANGE_CAUSE] = json!(cause);
            }
            Write::patch(Resource::Revision, &stored.meta, patch)
        })
    }

    fn create_spec(&self) -> Option<Step> {
        let Revision { hash, number, .. } = &self.spec;
        self.stored_spec().is_none().then(|| {
            let message = format!("revision {number} has the hash {hash}");
            Step::from(self.create(&self.spec))
                .reporting(Event::normal(Reason::CreatingRevision, message))
        })
    }

    fn create(&self, Revision { hash, content, number, change_cause, .. }: &Revision<C>) -> Write {
        let mut revision = content.store(self.workload.name(), hash, *number);
        revision["revision"] = (*number).into();
        if let Some(cause) = change_cause {
            revision["metadata"]["annotations"][CHANGE_CAUSE] = json!(cause);
        }
        revision["metadata"]["ownerReferences"] = json!([self.workload.as_controller()]);
        Write::create(Resource::Revision, revision)
    }
}
