//! The two ends of a move, and the steps that both kinds take between them.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tidegate_api::{
    json::{entry, set},
    kinds,
    reason::Reason,
};

use super::{
    Direction,
    note::{Note, has_finalizer, is_moving},
    rest::unfinished_rollout,
    wait::until,
};
use crate::{
    cluster::{Cluster, is_observed, is_terminating},
    managers::{self, Heir},
    workload::Target,
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub struct Route<'a> {
    pub cluster: &'a Cluster,
    pub direction: Direction,
    pub from: Target,
    pub to: Target,
}

pub enum Progress {
    NotBegun {
        old: Value,
    },
    /// The old object goes only once the new one is there.
    Begun {
        old: Option<Value>,
        new: Option<Value>,
    },
    Done,
}

impl<'a> Route<'a> {
    /// The workload may be named by either group.
    pub fn new(cluster: &'a Cluster, direction: Direction, named: Target) -> Result<Self> {
        let other = named.kind.in_other_group().with_context(|| {
            format!("{named} cannot be moved by itself: only clone/NAME and ud/NAME can")
        })?;
        let other = Target { kind: other, name: named.name.clone() };
        let is_origin = named.kind.is_in_own_group() == (direction == Direction::HandBack);
        let (from, to) = if is_origin { (named, other) } else { (other, named) };
        Ok(Self { cluster, direction, from, to })
    }

    pub fn is_for_a_clone_set(&self) -> bool {
        self.from.kind.name == kinds::CLONE_SET.name
    }

    pub async fn progress(&self) -> Result<Progress> {
        let Self { cluster, from, to, .. } = self;
        let find = async |end: &Target| cluster.find(&end.kind.resource(), &end.name).await;
        let (old, new) = tokio::try_join!(find(from), find(to))?;
        match (old.filter(|old| !is_terminating(old) || has_finalizer(old)), new) {
            (_, Some(new)) if is_terminating(&new) => {
                bail!("{to} is being deleted: wait for that, or finish the move that deletes it")
            }
            (old, Some(new)) if is_moving(&new) => {
                // `kubectl replace` removes the note. An object that was made anew is no part of the move.
                let origin = Note::of(&new)?.origin;
                let is_origin = |old: &Value| old["metadata"]["uid"].as_str() == origin.as_deref();
                let old = old.filter(|old| is_moving(old) || is_origin(old));
                Ok(Progress::Begun { old, new: Some(new) })
            }
            (Some(_), Some(_)) => bail!("{from} and {to} both exist, and neither is being moved"),
            (Some(old), None) if is_moving(&old) => {
                // It is the copy of an opposite move, and has yet to adopt its children.
                let is_a_copy = !self.is_for_a_clone_set() && !has_finalizer(&old);
                ensure!(!is_a_copy, "the move to {from} has not ended: finish that first");
                Ok(Progress::Begun { old: Some(old), new: None })
            }
            (Some(old), None) => Ok(Progress::NotBegun { old }),
            (None, Some(_)) => Ok(Progress::Done),
            (None, None) => {
                let namespace = cluster.namespace().unwrap_or_default();
                bail!("{from} was not found in the namespace {namespace}")
            }
        }
    }

    pub async fn await_rest(&self) -> Result<Value> {
        until(&format!("{} to come to rest", self.from), async || {
            let old = self.cluster.get(&self.from).await?;
            Ok(unfinished_rollout(&old).is_none().then_some(old))
        })
        .await
    }

    /// The new object, as the old one stands.
    pub fn copy(&self, old: &Value) -> Value {
        let api_version = json!(self.to.kind.resource().api_version);
        let mut new =
            json!({ "apiVersion": api_version, "kind": old["kind"], "spec": old["spec"] });
        for field in ["name", "labels", "annotations", "ownerReferences"] {
            set(&mut new, &["metadata", field], old["metadata"][field].clone());
        }
        let applied = old["metadata"]["annotations"][LAST_APPLIED].as_str();
        if let Some(mut applied) = applied.and_then(|text| serde_json::from_str(text).ok()) {
            *entry(&mut applied, &["apiVersion"]) = api_version;
            new["metadata"]["annotations"][LAST_APPLIED] = applied.to_string().into();
        }
        new
    }

    /// Waits until its operator has seen the object as it stands, and returns it.
    pub async fn await_operator(&self, end: &Target) -> Result<Value> {
        let what = format!("an operator that serves {} to see {end}", end.kind.definition_name());
        until(&what, async || {
            let object = self.cluster.get(end).await?;
            // An annotation has no generation, so tidegate says whether it has seen the note.
            let is_tidegates = end.kind.is_in_own_group() || is_stopped_by_tidegate(&object);
            let knows = !is_tidegates || is_stopped_by_tidegate(&object) == is_moving(&object);
            Ok((is_observed(&object) && knows).then_some(object))
        })
        .await
    }

    /// The last write of a move. The note is gone by then, so a move that looks done repeats it.
    pub async fn give_up_fields(&self) -> Result<()> {
        managers::give_up_fields(self.cluster, &self.to, Heir::Nobody).await
    }

    /// Lets the new object run, once the old one has no hold on anything.
    pub async fn finish(&self) -> Result<()> {
        let Self { cluster, from, to, .. } = self;
        let new = self.await_operator(to).await?;
        cluster.patch(&to.kind.resource(), &new, Note::of(&new)?.undo_on(&new)).await?;
        self.give_up_fields().await?;
        self.await_operator(to).await?;
        until(&format!("{from} to go, which any finalizer of its own puts off"), async || {
            let old = cluster.find(&from.kind.resource(), &from.name).await?;
            Ok(old.is_none_or(|old| !is_terminating(&old)).then_some(()))
        })
        .await
    }
}

/// tidegate may be serving OpenKruise's group too.
pub fn is_stopped_by_tidegate(workload: &Value) -> bool {
    workload["status"]["rollout"]["reason"] == Reason::Moving.as_str()
}
