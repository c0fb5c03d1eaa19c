//! What is done to a status, whatever its kind.

use std::ops::Deref;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tidegate_api::{
    rollout_policy::Release,
    status::{Condition, RolloutStatus, Verdict},
};

use crate::model::clock::Clock;

const ROLLED_OUT: &str = "RolledOut";
const RECONCILING: &str = "Reconciling";
const STALLED: &str = "Stalled";

/// The fields that every kind's status has.
pub trait Status: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync {
    fn observed_generation(&mut self) -> &mut i64;
    fn rollout(&mut self) -> &mut RolloutStatus;
    fn conditions(&mut self) -> &mut Vec<Condition>;

    /// Whether what this kind remembers has changed in a way that later passes must know of.
    fn remembers_more_than(&self, old: &Self) -> bool;
}

/// A kind's public status, and `status.memory` beside its fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WithMemory<S, M: Default + PartialEq> {
    #[serde(flatten)]
    pub public: S,
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory: M,
}

fn is_default<M: Default + PartialEq>(memory: &M) -> bool {
    *memory == M::default()
}

impl<S, M: Default + PartialEq> Deref for WithMemory<S, M> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.public
    }
}

impl<S: Status, M> Status for WithMemory<S, M>
where
    M: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync,
{
    fn observed_generation(&mut self) -> &mut i64 {
        self.public.observed_generation()
    }

    fn rollout(&mut self) -> &mut RolloutStatus {
        self.public.rollout()
    }

    fn conditions(&mut self) -> &mut Vec<Condition> {
        self.public.conditions()
    }

    fn remembers_more_than(&self, old: &Self) -> bool {
        self.memory != old.memory || self.public.remembers_more_than(&old.public)
    }
}

/// Whether `new` must be stored before a step is taken, or has news that someone may wait for.
pub fn is_urgent<S: Status>(old: &mut S, new: &mut S) -> bool {
    if new.remembers_more_than(old) || new.observed_generation() != old.observed_generation() {
        return true;
    }
    let (old, new) = (old.rollout(), new.rollout());
    let is_transient = old.verdict.is_transient() && new.verdict.is_transient();
    !is_transient
        || old.stable_revision != new.stable_revision
        || old.observed_replicas != new.observed_replicas
        || old.current != new.current
}

/// The verdict as a condition, for `kubectl wait`, and a release as the two that Flux goes by.
pub fn set_conditions<S: Status>(
    old: &mut S,
    new: &mut S,
    release: Option<&Release>,
    clock: &Clock,
) {
    let (rollout, generation) = (new.rollout().clone(), *new.observed_generation());
    let is_done = rollout.verdict == Verdict::Done;
    let is_rejected =
        release.filter(|_| !is_done).map(|release| release.rejects_the_spec(&rollout));
    let wanted = [
        (ROLLED_OUT, Some(is_done)),
        (RECONCILING, (is_rejected == Some(false)).then_some(true)),
        (STALLED, (is_rejected == Some(true)).then_some(true)),
    ];
    let conditions = new.conditions();
    for (r#type, holds) in wanted {
        conditions.retain(|condition| condition.r#type != r#type);
        let Some(holds) = holds else { continue };
        conditions.extend(old.conditions().iter().find(|old| old.r#type == r#type).cloned());
        let mut condition = Condition::new(r#type, holds, &rollout.reason, &rollout.message);
        condition.observed_generation = Some(generation);
        condition.set_in(conditions, &clock.time());
    }
}
