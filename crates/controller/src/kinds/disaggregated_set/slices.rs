//! From the children and their pods to what the planner asks about each slice.

use std::collections::BTreeMap;

use tidegate_api::{
    disaggregated_set::{ChildName, Role},
    leader_worker_set::{self, ReplacementPolicy},
};
use tidegate_planner::{Health, Identity, Lifecycle, Unit, roles};

use super::{
    Pass,
    child::{Child, Children},
    groups::{Groups, Pod},
    revision::Revisions,
};
use crate::model::{object::Cached, rollout::Timing};

/// A child, or the place for one.
pub struct Slot<'a> {
    pub name: ChildName<'a>,
    /// As its revision has it.
    pub role: &'a Role,
    pub child: Option<&'a Cached<Child>>,
    /// The child's groups that have a pod.
    pub groups: Vec<Unit>,
    /// The pods of each.
    pub members: Vec<Vec<&'a Cached<Pod>>>,
    pub seen: roles::Child,
    /// How many groups it is to have now, and how many of its own are usable.
    pub size: u32,
    pub usable: u32,
    /// How many stand-ins it may have. `None` without a drain, and until that is known.
    pub lent_surge: Option<u32>,
}

impl Slot<'_> {
    pub fn count(&self, test: impl Fn(&Unit) -> bool) -> u32 {
        tidegate_api::Count::new(self.groups.iter().filter(|group| test(group)).count()).get()
    }

    /// Whether it has a child that is not being deleted.
    pub fn is_filled(&self) -> bool {
        self.child.is_some_and(|child| !child.meta.is_terminating())
    }

    /// As the planner sees it, with the groups at some positions counted as down.
    pub fn as_child(&self, timing: Timing, is_down: impl Fn(usize) -> bool) -> roles::Child {
        let mut seen = roles::Child::new(self.seen.revision, self.seen.role, self.seen.identity);
        let Some(child) = self.child else { return seen };
        seen.size = if child.meta.is_terminating() { 0 } else { child.spec.replicas.get() };
        let waits = child.spec.group_replacement_policy != Some(ReplacementPolicy::Immediate);
        let groups = (0..).zip(&self.groups).map(|(at, &group)| match is_down(at) {
            true => Unit { health: group.health.min(Health::NotReady), ..group },
            false => group,
        });
        seen.groups.extend(groups.filter(|group| waits || group.lifecycle == Lifecycle::Active));
        seen.count_stand_ins(child.stand_ins.as_deref().unwrap_or_default());
        // One unit takes the place of the groups that have no pod yet.
        if self.groups.len() < seen.size as usize {
            seen.groups.push(Unit::new(seen.revision, timing.health(None, child.no_room_since)));
        }
        seen
    }

    pub fn live_groups(&self) -> u32 {
        self.count(|group| group.lifecycle == Lifecycle::Active)
    }
}

/// For each slice, a slot for every role of every revision that may get groups.
pub fn gather<'a>(
    pass: &Pass<'a>,
    revisions: &'a Revisions,
    children: &Children<'a>,
    groups: &Groups<'a>,
    timing: Timing,
) -> Vec<Vec<Slot<'a>>> {
    let children = BTreeMap::from_iter(children.iter().copied());
    let slice = |slice| {
        let mut slots = Vec::new();
        for (revision, hash) in revisions.all() {
            for role in revisions.roles(hash) {
                let name = ChildName::new(pass.workload.name(), slice, hash, &role.name);
                let child = children.get(&name).copied();
                let position = pass.spec.roles.iter().position(|wanted| wanted.name == role.name);
                let seen =
                    roles::Child::new(revision, position.unwrap_or(usize::MAX), identity(role));
                let members = child.map(|child| groups.members(child)).unwrap_or_default();
                let groups =
                    child.map(|child| groups.units(child, revision, timing)).unwrap_or_default();
                let slot = Slot {
                    name,
                    role,
                    child,
                    groups,
                    members,
                    seen,
                    size: 0,
                    usable: 0,
                    lent_surge: None,
                };
                let seen =
                    slot.as_child(timing, |group| pass.options.drains && slot.has_a_grant(group));
                slots.push(Slot { size: seen.size, seen, ..slot });
            }
        }
        slots
    };
    (0..pass.spec.slices.get()).map(slice).collect()
}

fn identity(role: &Role) -> Identity {
    match role.spec.identity() {
        leader_worker_set::Identity::Hash => Identity::Anonymous,
        _ => Identity::Ordinal,
    }
}
