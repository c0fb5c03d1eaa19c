//! From pods to groups, and from a group to the unit that the planner sees.

use std::collections::BTreeMap;

use tidegate_api::{leader_worker_set::ReplacementPolicy, reason::Reason};
use tidegate_planner::{Lifecycle, Unit};

use super::{
    Set, backoff, budget,
    group::{Group, Standing},
    owned,
    placement::{self, Domain},
    restart,
    slot::pod_name,
    update,
};
use crate::model::{
    failure::Failure,
    history::UNKNOWN_REVISION,
    planning::{Particulars, UnitPod},
    pod::Trouble,
    rollout::{Description, Timing},
};

/// The set's groups, by their [ids](Group::id).
pub fn gather<'a>(set: &Set<'a>) -> Vec<Group<'a>> {
    let mut groups = BTreeMap::new();
    let pods = set.objects.pods.iter().filter(|pod| owned::is_member(set.pass.workload, &pod.meta));
    // It is the leader that founds a group, if it is there.
    let (leaders, workers): (Vec<_>, Vec<_>) = pods.partition(|pod| pod.position == 0);
    for pod in leaders.into_iter().chain(workers) {
        let founded = || Group::new(set, pod.group, &pod.revision, pod.size, Standing::Leaving);
        let group = groups.entry(pod.group.id()).or_insert_with(founded);
        match pod.placeholder {
            Some(_) => group.placeholder = Some(pod),
            None => _ = group.members.insert(pod.position, pod),
        }
    }
    let absent = |id, revision, standing| Group::new(set, set.name_of(id), revision, 1, standing);
    for count in budget::exhausted(set) {
        let id = count.group.get();
        groups.entry(id).or_insert_with(|| absent(id, &count.revision, Standing::Leaving));
    }
    for group in groups.values_mut() {
        if let Some(cause) = budget::exhaustion(set, group) {
            group.standing = Standing::Exhausted(cause);
        } else if group.leader().is_some_and(|leader| !leader.meta.is_terminating()) {
            group.standing = restart::fault(set, group).map_or(Standing::Running, Standing::Faulty);
        }
    }
    for (id, revision, why) in backoff::waiting(set).chain(budget::waiting(set)) {
        match groups.get_mut(&id) {
            None => _ = groups.insert(id, absent(id, revision, Standing::BackingOff(why))),
            // An index keeps the next group waiting, but a hash group's successor needs none.
            Some(group) if set.is_hashed() && matches!(group.standing, Standing::Leaving) => {
                group.standing = Standing::BackingOff(why);
            }
            Some(_) => {}
        }
    }
    for (_, pending_create, failure) in set.pass.failures.uncreated() {
        let Some(id) = pending_create.index else { continue };
        let uncreated = || absent(id, &pending_create.revision, Standing::Uncreated);
        groups.entry(id).or_insert_with(uncreated).refusal.get_or_insert(failure);
    }
    groups.into_values().collect()
}

impl<'a> Group<'a> {
    /// Its members, for the unit at this position.
    pub fn unit_pods(&self, unit: usize, set: &Set) -> impl Iterator<Item = UnitPod<'a>> {
        let was_evicted = backoff::record(set, self).is_some_and(|restart| restart.never_ready);
        self.pods().map(move |pod| UnitPod {
            unit,
            meta: &pod.meta,
            state: &pod.state,
            is_restored: pod.is_ownerless(),
            has_crashed: was_evicted || restart::has_crashed(pod),
        })
    }

    pub fn unit(&self, set: &Set, timing: &Timing) -> Unit {
        let gives_up = self.is_updating() && update::failure(set, self).is_some();
        let is_down = matches!(self.standing, Standing::BackingOff(_) | Standing::Exhausted(_));
        let health =
            timing.health(self.ready_since(), self.no_room_since(set).filter(|_| !is_down));
        let hash = if gives_up { UNKNOWN_REVISION } else { self.revision };
        let revision = set.history.id_or_unknown(hash);
        Unit {
            index: self.id(),
            lifecycle: match self.standing {
                // Its successor must wait for the backoff, which this pass is yet to store.
                Standing::Faulty(_) if set.is_hashed() => Lifecycle::Active,
                Standing::Faulty(_) | Standing::Leaving => self.on_its_way_out(set),
                Standing::BackingOff(_) | Standing::Exhausted(_) => Lifecycle::Active,
                _ if gives_up => Lifecycle::Marked,
                _ if self.is_updating() => Lifecycle::Updating,
                _ => Lifecycle::Active,
            },
            update: update::method(set, self),
            ..Unit::new(revision, health)
        }
    }

    /// Claims belong to an index, so a stand-in has its own.
    pub fn particulars(&self, set: &Set<'a>) -> Particulars {
        let trouble = self.describe(set).trouble.map(|trouble| trouble.reason);
        Particulars { id: self.id().to_string(), has_claims: false, trouble }
    }

    /// A delete may be lost or refused, so it keeps its place until each has been made.
    fn on_its_way_out(&self, set: &Set) -> Lifecycle {
        let is_immediate =
            set.pass.spec.group_replacement_policy == Some(ReplacementPolicy::Immediate);
        if is_immediate || self.pods().all(|pod| pod.meta.is_terminating()) {
            Lifecycle::Terminating
        } else {
            Lifecycle::HeldForRemoval { revivable: false }
        }
    }

    pub fn describe(&self, set: &Set<'a>) -> Description {
        let trouble = match &self.standing {
            Standing::BackingOff(why) => Some(why.clone()),
            Standing::Exhausted(cause) => Some(budget::explain(set, self, cause)),
            Standing::Faulty(fault) => Some(Trouble::new(Reason::Terminating, &fault.cause)),
            Standing::Leaving => {
                let mut going = self.pods().filter(|pod| pod.meta.is_terminating());
                let first = going.find_map(|pod| pod.state.explain(&pod.meta, set.pass.clock));
                let stuck = self.trouble(set).filter(|t| t.reason == Reason::StuckTerminating);
                stuck.or(first).or(Some(Trouble::new(Reason::Terminating, "its leader is gone")))
            }
            _ => self.trouble(set),
        };
        Description { name: format!("group {}", self.name), trouble }
    }

    /// The most telling of its members' troubles.
    fn trouble(&self, set: &Set<'a>) -> Option<Trouble> {
        let explained = self.pods().filter_map(|pod| pod.state.explain(&pod.meta, set.pass.clock));
        let (routine, telling): (Vec<_>, Vec<_>) = explained.partition(Trouble::is_routine);
        let missing = || {
            let name = pod_name(set.pass.workload.name(), self.name, self.vacancies().next()?);
            Some(Trouble::new(Reason::NotReady, format!("{name} does not exist yet")))
        };
        let is_lost = self.is_running() && set.history.content(self.revision).is_none();
        let lost = (is_lost && !self.is_complete()).then(|| {
            let text = format!(
                "its revision {} was deleted, so its missing pods cannot be made; delete its \
                 leader to have it recreated",
                self.revision
            );
            Trouble::new(Reason::RevisionLost, text)
        });
        let trouble = (update::failure(set, self))
            .or(lost)
            .or_else(|| telling.into_iter().next())
            .or_else(|| self.refusal(set).map(Failure::trouble))
            .or_else(|| match placement::domain(set, self) {
                Domain::Nowhere(trouble) => Some(trouble),
                _ => None,
            })
            .or_else(|| self.pods().find_map(|pod| pod.in_place().explain()))
            .or_else(|| routine.into_iter().next())
            .or_else(missing)?;
        Some(match backoff::record(set, self) {
            Some(restart) if trouble.is_routine() || trouble.reason == Reason::NoRoom => Trouble {
                text: format!("{}, after a restart: {}", trouble.text, restart.cause),
                ..trouble
            },
            _ => trouble,
        })
    }
}
