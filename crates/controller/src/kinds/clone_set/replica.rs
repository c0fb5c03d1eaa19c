//! A pod as the planner sees it.

use jiff::Timestamp;
use tidegate_api::{clone_set::keys, reason::Reason};
use tidegate_planner::{Health, Lifecycle, Unit, UpdateMethod};

use super::{
    Set, backoff, desired,
    pod::Pod,
    revision::pod_name,
    state::LifecycleState,
    update::{self, Route},
};
use crate::model::{
    failure::Failure,
    history::UNKNOWN_REVISION,
    in_place::Policy,
    object::{Cached, named},
    planning::{Particulars, UnitPod},
    pod::Trouble,
    rollout::Description,
};

/// A pod of the set, and what is due for it.
pub struct Replica<'a> {
    pub pod: &'a Cached<Pod>,
    /// The state that it is in, or may move on to now.
    pub lifecycle_state: LifecycleState,
    pub route: Route<'a>,
    /// Whether the user wants it deleted.
    pub is_marked: bool,
    /// Whether it has matched the selector at all.
    pub is_selected: bool,
    /// Whether it has finished or is not selected, and its backoff has passed.
    pub is_spent: bool,
    /// Why its update in place cannot be completed.
    pub failed_update: Option<Trouble>,
}

/// A pod that could not be created yet.
pub struct Uncreated<'a> {
    pub id: &'a str,
    pub revision: &'a str,
    pub failure: &'a Failure,
}

impl<'a> Replica<'a> {
    pub fn new(set: &'a Set, pod: &'a Cached<Pod>, is_selected: bool) -> Self {
        let (pass, route) = (set.pass, update::route(set, pod));
        let lifecycle_state = match (pod.lifecycle_state, route) {
            (LifecycleState::PreparingDelete, _) => LifecycleState::PreparingDelete,
            _ if pod.in_place_state.is_updating() => LifecycleState::Updating,
            (LifecycleState::Normal, _) | (LifecycleState::PreparingUpdate, Route::InPlace(_)) => {
                pod.lifecycle_state
            }
            (LifecycleState::PreparingNormal, _) => set.hooks().state_of_new(pod),
            (
                LifecycleState::PreparingUpdate
                | LifecycleState::Updating
                | LifecycleState::Updated,
                _,
            ) => set.hooks().state_of_updated(pod),
        };
        Self {
            pod,
            lifecycle_state,
            route,
            is_marked: pod.labels.contains_key(keys::SPECIFIED_DELETE)
                || pass.spec.scale_strategy.pods_to_delete.contains(&pod.meta.name),
            is_selected,
            is_spent: (pod.has_finished() || !is_selected) && backoff::is_old_enough(pass, pod),
            failed_update: pod.in_place().failure(pass.failures, pass.clock),
        }
    }

    /// Whether it must be recreated after all.
    pub fn falls_back(&self, set: &Set) -> bool {
        self.failed_update.is_some() && desired::policy(set.pass.spec) != Policy::InPlaceOnly
    }

    /// Whether it is to be deleted now, whatever the plan.
    pub fn is_released(&self, set: &Set) -> bool {
        self.is_spent
            || self.lifecycle_state == LifecycleState::PreparingDelete
                && !set.hooks().holds_deletion(self.pod)
    }

    /// Since when it is ready with nothing being done to it. So minReadySeconds runs anew after an
    /// update that restarted nothing.
    fn serving_since(&self, set: &Set) -> Option<Timestamp> {
        let pod = self.pod;
        let entered = if pod.lifecycle_state == self.lifecycle_state {
            pod.lifecycle_since
        } else {
            set.pass.clock.time().0
        };
        let is_in_service = self.lifecycle_state == LifecycleState::Normal && self.is_selected;
        pod.ready_since().filter(|_| is_in_service).map(|ready| ready.max(entered))
    }

    pub fn health(&self, set: &Set) -> Health {
        // It still serves, so the floor protects it, but it proves nothing about the target.
        if self.falls_back(set) && self.pod.ready_since().is_some() {
            return Health::Ready;
        }
        set.timing.health(self.serving_since(set), self.pod.state.no_room_since)
    }

    fn is_intact(&self) -> bool {
        !self.pod.has_finished() && !self.pod.in_place_state.is_updating()
    }

    fn lifecycle(&self, set: &Set) -> Lifecycle {
        let exclusion = set.pass.workload.labels.get(keys::EXCLUDE_PREPARING_DELETE);
        match self.lifecycle_state {
            _ if self.pod.meta.is_terminating() || self.is_spent => Lifecycle::Terminating,
            LifecycleState::PreparingDelete if exclusion.is_some_and(|value| value == "true") => {
                Lifecycle::Terminating
            }
            LifecycleState::PreparingDelete => Lifecycle::HeldForRemoval {
                revivable: !self.is_marked && !self.is_released(set) && self.is_intact(),
            },
            _ if self.is_marked || self.falls_back(set) => Lifecycle::Marked,
            _ if self.pod.has_finished() => Lifecycle::Active,
            LifecycleState::PreparingUpdate => Lifecycle::HeldForUpdate,
            LifecycleState::Updating => Lifecycle::Updating,
            _ => Lifecycle::Active,
        }
    }

    /// Without its ranks.
    pub fn unit(&self, set: &Set) -> Unit {
        let lifecycle = self.lifecycle(set);
        let hash = if self.falls_back(set) { UNKNOWN_REVISION } else { &self.pod.revision };
        let revision = match lifecycle {
            Lifecycle::HeldForUpdate => set.history.target_id(),
            _ => set.history.id_or_unknown(hash),
        };
        Unit {
            lifecycle,
            update: match self.route {
                Route::InPlace(_) => UpdateMethod::InPlace,
                Route::Impossible(_) => UpdateMethod::Impossible,
                Route::Arrived | Route::Recreate | Route::Fallback => UpdateMethod::Recreate,
            },
            ..Unit::new(revision, self.health(set))
        }
    }

    /// For the unit at this position.
    pub fn as_unit_pod(&self, unit: usize) -> UnitPod<'a> {
        let pod = self.pod;
        let has_crashed =
            pod.is_active() && pod.state.is_crashing() && !pod.in_place_state.is_updating();
        let is_restored = pod.is_restored();
        UnitPod { unit, meta: &pod.meta, state: &pod.state, is_restored, has_crashed }
    }

    pub fn particulars(&self, set: &Set) -> Particulars {
        let (pod, own_claims) = (self.pod, &set.objects.claims);
        Particulars {
            id: pod.meta.name.clone(),
            has_claims: pod.state.claims.iter().any(|name| named(own_claims, name).is_some()),
            trouble: self.describe(set).trouble.map(|trouble| trouble.reason),
        }
    }

    /// The most telling of its troubles.
    pub fn describe(&self, set: &Set) -> Description {
        let (pod, name) = (self.pod, &self.pod.meta.name);
        let own = pod.state.explain(&pod.meta, set.pass.clock);
        let awaits_hook_alone = matches!(
            self.lifecycle_state,
            LifecycleState::PreparingUpdate | LifecycleState::PreparingDelete
        );
        let trouble = match own {
            _ if pod.meta.is_terminating() => own,
            _ if awaits_hook_alone => self.lifecycle_state.explain(name),
            Some(own) if !own.is_routine() => Some(own),
            _ => (self.failed_update.clone())
                .or_else(|| pod.in_place().explain())
                .or_else(|| self.lifecycle_state.explain(name))
                .or(own)
                .or_else(|| self.impossibility()),
        };
        let is_named = trouble.as_ref().is_some_and(|trouble| trouble.text.contains(name));
        Description { name: if is_named { "a pod".into() } else { format!("pod {name}") }, trouble }
    }

    fn impossibility(&self) -> Option<Trouble> {
        let Route::Impossible(obstacle) = self.route else { return None };
        let why = obstacle.map_or("what it runs is not on record".into(), ToString::to_string);
        Some(Trouble::new(Reason::NotInPlace, why))
    }
}

impl Uncreated<'_> {
    pub fn unit(&self, set: &Set) -> Unit {
        let revision = set.history.id_or_unknown(self.revision);
        Unit::new(revision, set.timing.health(None, self.failure.no_room_since()))
    }

    pub fn particulars(&self, set: &Set) -> Particulars {
        Particulars {
            id: pod_name(set.pass.workload, self.id),
            has_claims: false,
            trouble: Some(Reason::FailedCreate),
        }
    }

    pub fn describe(&self) -> Description {
        Description { name: "a new pod".into(), trouble: Some(self.failure.trouble()) }
    }
}
