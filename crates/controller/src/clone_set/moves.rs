//! From the planner's actions to steps. A pod gets at most one step in a pass.

use std::collections::BTreeSet;

use serde_json::json;
use tidegate_api::clone_set::keys;
use tidegate_planner::{Action, Cause};

use super::{
    Set,
    claims::{Claims, Identifier},
    lifecycle::Stage,
    pod::Pod,
    replica::{Replica, Unborn},
    update::{self, Route},
};
use crate::{
    cache::{Cached, Tie},
    cluster::Resource,
    event::Event,
    step::{Birth, Step, Write},
};

pub struct Moves<'a> {
    set: &'a Set<'a>,
    claims: Claims<'a>,
    pub steps: Vec<Step>,
    /// A pod that must be gone before a new one can have its claims.
    pub awaited: Option<&'a Cached<Pod>>,
}

impl<'a> Moves<'a> {
    /// The actions are about the units of `replicas`, and then those of `unborn`.
    pub fn of(
        set: &'a Set<'a>,
        replicas: &[Replica],
        unborn: &[Unborn],
        actions: &[Action],
    ) -> Self {
        let going = replicas.iter().filter(|r| r.is_released(set) && keeps_claims_unplanned(r));
        let going = going.map(|replica| replica.pod.instance_id()).collect();
        let claims = Claims::gather(set, unborn, &going);
        let mut moves = Self { set, steps: claims.upkeep().collect(), claims, awaited: None };

        let mut planned = BTreeSet::new();
        for action in actions {
            let mut replica = |unit| planned.insert(unit).then(|| replicas.get(unit)).flatten();
            let step = match *action {
                Action::Create { revision, cause, .. } => {
                    moves.add(set.history.hash(revision), cause)
                }
                Action::Remove { unit, cause } => {
                    replica(unit).and_then(|r| moves.remove(r, cause))
                }
                Action::UpdateInPlace { unit, .. } => replica(unit).and_then(|r| moves.update(r)),
                Action::Revive { unit, .. } => replica(unit).map(|r| moves.revive(r.pod)),
            };
            moves.steps.extend(step);
        }
        for (_, replica) in replicas.iter().enumerate().filter(|(unit, _)| !planned.contains(unit))
        {
            moves.steps.extend(moves.tend(replica));
        }
        for (_, pod) in (replicas.len()..).zip(unborn).filter(|(unit, _)| !planned.contains(unit)) {
            moves.steps.extend(moves.create(pod.revision, pod.id, Cause::Repair));
        }
        moves
    }

    fn add(&mut self, hash: &str, cause: Cause) -> Option<Step> {
        match self.claims.next_id() {
            Identifier::Free(id) => self.create(hash, &id, cause),
            Identifier::HeldBy(pod) => {
                self.awaited = Some(pod);
                None
            }
        }
    }

    fn create(&self, hash: &str, id: &str, cause: Cause) -> Option<Step> {
        let blueprint = self.set.history.content(hash)?;
        let write = Write::create(Resource::Pod, blueprint.pod(self.set, hash, id));
        let message = format!("created pod {} ({cause})", write.name);
        Some(Step {
            before: self.claims.create(blueprint, id),
            birth: Some(Birth { revision: hash.into(), index: None }),
            event: Some(Event::normal("SuccessfulCreate", message)),
            ..write.into()
        })
    }

    fn remove(&self, replica: &Replica, cause: Cause) -> Option<Step> {
        let (set, pod) = (self.set, replica.pod);
        let is_update = matches!(cause, Cause::Replace | Cause::Broken);
        let fallback = replica.failed_resize.as_ref().filter(|_| !replica.is_marked);
        let keeps_claims =
            fallback.is_some() || is_update && matches!(replica.route, Route::Fallback);
        let why = fallback.map_or(cause.to_string(), |trouble| trouble.text.clone());

        if pod.is_active() && set.hooks().holds_deletion(pod) {
            let message = format!("handed pod {} to the preDelete hook ({why})", pod.meta.name);
            let step = Step::from(self.hand_to_hook(pod, keeps_claims));
            return Some(step.reporting(Event::normal("PreparingDelete", message)));
        }
        let recreates = is_update || fallback.is_some();
        let reason = if recreates { "SuccessfulUpdatePodReCreate" } else { "SuccessfulDelete" };
        self.delete(pod, keeps_claims, reason, &why)
    }

    fn hand_to_hook(&self, pod: &Cached<Pod>, keeps_claims: bool) -> Write {
        let mut patch = Stage::PreparingDelete.patch(self.set.pass.clock);
        patch["metadata"]["annotations"][keys::KEEP_CLAIMS] = json!(keeps_claims.then_some("true"));
        Write::patch(Resource::Pod, &pod.meta, patch)
    }

    /// The pod goes before its claims, so that a lost write leaves data behind and takes none.
    fn delete(
        &self,
        pod: &Cached<Pod>,
        keeps_claims: bool,
        reason: &str,
        why: &str,
    ) -> Option<Step> {
        // No hook holds a pod that has stopped, but its controller may have a finalizer to remove.
        let is_news = pod.stage != Stage::PreparingDelete && self.set.hooks().holds_deletion(pod);
        let mut before = Vec::from_iter(is_news.then(|| self.hand_to_hook(pod, keeps_claims)));
        before.push(Write::delete(Resource::Pod, &pod.meta));
        before.extend(self.claims.delete(pod.instance_id()).filter(|_| !keeps_claims));
        let last = Step::from(before.pop()?);
        let event = Event::normal(reason, format!("deleted pod {} ({why})", pod.meta.name));
        Some(Step { before, ..last }.reporting(event))
    }

    fn update(&self, replica: &Replica) -> Option<Step> {
        let (set, pod) = (self.set, replica.pod);
        let Route::InPlace(change) = replica.route else { return None };
        Some(match replica.stage {
            Stage::Updating => update::begin(set, pod, change),
            stage if stage == Stage::Updated || set.hooks().holds_update(pod) => {
                set.hooks().prepare_update(pod, set.pass.clock).into()
            }
            _ => update::begin(set, pod, change),
        })
    }

    fn revive(&self, pod: &Cached<Pod>) -> Step {
        let mut patch = self.set.hooks().stage_of_new(pod).patch(self.set.pass.clock);
        patch["metadata"]["annotations"][keys::KEEP_CLAIMS] = json!(null);
        let message = format!("took pod {} back from the preDelete hook", pod.meta.name);
        Step::from(Write::patch(Resource::Pod, &pod.meta, patch))
            .reporting(Event::normal("Revived", message))
    }

    /// What is due for a pod that the plan leaves alone.
    fn tend(&self, replica: &Replica) -> Option<Step> {
        let (set, pod, pass) = (self.set, replica.pod, self.set.pass);
        if pod.meta.is_terminating() {
            return None;
        }
        if replica.is_released(set) {
            let why = if replica.is_spent { "it has stopped" } else { "the preDelete hook let go" };
            return self.delete(pod, keeps_claims_unplanned(replica), "SuccessfulDelete", why);
        }
        if pod.meta.tie(&pass.workload.uid) == Tie::Orphan {
            let owner = [pass.workload.as_controller()];
            let adoption = Write::adopt(Resource::Pod, &pod.meta, &owner).into();
            return Some(Step { before: self.claims.adopt(pod.instance_id()), ..adoption });
        }
        if pod.has_finished() {
            return None;
        }
        let hook = set.hooks().marking_not_ready(replica.stage);
        pod.in_place().set_gates(hook, pass.clock).map(Step::from).or_else(|| self.move_on(replica))
    }

    fn move_on(&self, replica: &Replica) -> Option<Step> {
        let (set, pod) = (self.set, replica.pod);
        match (replica.stage, replica.route) {
            (Stage::Updating, _) => update::carry_on(set, pod),
            (Stage::PreparingUpdate, Route::InPlace(change)) if !set.hooks().holds_update(pod) => {
                Some(update::begin(set, pod, change))
            }
            (stage, _) => (stage != pod.stage).then(|| stage.write(pod, set.pass.clock).into()),
        }
    }
}

/// For a pod that has failed, or that the preDelete hook has let go.
fn keeps_claims_unplanned(replica: &Replica) -> bool {
    match replica.stage {
        Stage::PreparingDelete => replica.pod.keeps_claims,
        _ => !replica.is_marked,
    }
}
