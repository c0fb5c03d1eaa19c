//! A workload's revisions, and which of them are the current and the stable one.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use k8s_openapi::api::apps::v1::ControllerRevision;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidegate_api::{kinds::KindInfo, united_deployment::PatchRevision};
use tidegate_controller::preview::Replica;

use super::revision::Revision;
use crate::{
    cluster::{Cluster, builtin},
    workload,
};

#[derive(Serialize)]
pub struct History {
    /// Oldest first.
    #[serde(rename = "items")]
    pub revisions: Vec<Revision>,
}

impl History {
    pub async fn of(cluster: &Cluster, kind: &'static KindInfo, workload: &Value) -> Result<Self> {
        let resource = builtin::<ControllerRevision>();
        let stored = cluster.owned_by(workload, &resource, kind.revision_label).await?;

        let mut templates = Vec::from_iter(stored.iter().filter_map(|it| Revision::read(kind, it)));
        let mut revisions = Vec::from_iter(stored.iter().filter_map(|stored| {
            let patches = PatchRevision::deserialize(&stored["data"]).ok()?;
            let template =
                templates.iter().find(|template| template.hash == patches.template_hash)?;
            Some(template.with_patches(stored, patches))
        }));
        let with_patches = BTreeSet::from_iter(revisions.iter().map(|revision| &revision.hash));
        templates.retain(|template| !with_patches.contains(&template.hash));
        revisions.extend(templates);
        revisions.sort_by_key(|revision| revision.number);

        let mut history = Self { revisions };
        history.mark_current(kind, workload);
        history.mark_stable(&workload["status"]);
        Ok(history)
    }

    /// By its pods and not by its number, as the last edit may not be stored yet.
    fn mark_current(&mut self, kind: &'static KindInfo, workload: &Value) {
        for revision in &mut self.revisions {
            let restored = revision.restore(kind, workload).ok();
            revision.restored = restored.and_then(|restored| workload::read(kind, &restored));
        }
        let Some(present) = workload::read(kind, workload) else { return };
        if let Some(current) = self.revisions.iter_mut().rfind(|it| it.makes_the_pods_of(&present))
        {
            current.is_current = true;
        }
    }

    /// Goes by `stableRevision` in the status, or else by the latest mark on a revision, or else,
    /// as upstream writes neither, by `currentRevision`.
    fn mark_stable(&mut self, status: &Value) {
        let all = || self.revisions.iter().enumerate();
        let named = |name: &Value| {
            let hash = name.as_str()?.rsplit('-').next()?;
            all().rfind(|(_, revision)| revision.hash == hash)
        };
        let marked = all().filter(|(_, revision)| revision.stable_since.is_some());
        let stable = match &status["rollout"]["stableRevision"] {
            Value::Null => marked
                .max_by_key(|(_, revision)| &revision.stable_since)
                .or_else(|| named(&status["currentRevision"])),
            hash => named(hash),
        };
        if let Some(position) = stable.map(|(position, _)| position) {
            let stable = &mut self.revisions[position];
            (stable.is_stable, stable.was_stable) = (true, true);
        }
    }

    pub fn current(&self) -> Option<&Revision> {
        self.revisions.iter().find(|revision| revision.is_current)
    }

    pub fn stable(&self) -> Option<&Revision> {
        self.revisions.iter().find(|revision| revision.is_stable)
    }

    pub fn numbered(&self, number: i64) -> Result<&Revision> {
        self.revisions.iter().find(|revision| revision.number == number).with_context(|| {
            let kept = Vec::from_iter(self.revisions.iter().map(|kept| kept.number.to_string()));
            format!("there is no revision {number}; those kept are {}", kept.join(", "))
        })
    }

    /// The replicas that the current revision has made, unless an earlier stable one makes the same.
    pub fn of_the_release<'a>(&self, replicas: &'a [Replica]) -> Vec<&'a Replica> {
        let (current, stable) = (self.current(), self.stable().filter(|it| !it.is_current));
        let made = |revision: Option<&Revision>, replica| revision.is_some_and(|r| r.made(replica));
        replicas.iter().filter(|r| made(current, r) && !made(stable, r)).collect()
    }
}
