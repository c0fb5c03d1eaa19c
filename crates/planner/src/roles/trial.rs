//! While the target is unproven, it gets a few groups of each role and the fallback keeps the rest.

use super::{input::Role, memory::Room, slice::Slice};
use crate::Revision;

impl Slice<'_> {
    pub(super) fn try_target(&mut self, fallback: Revision, may_try: bool, may_go_down: bool) {
        let target = self.goal.target;
        let mut old = self.leaving(fallback, None);
        old.iter().for_each(|&abandoned| self.remove_unready(abandoned));
        old.push(fallback);
        // Groups that serve no request must not keep a release from the room that they hold.
        let makes_way = self.memory.room == Room::Made && self.is_down() && self.lacks_room(target);
        self.keep_only(|c| c.revision == target || old.contains(&c.revision) && !makes_way);

        let replaces_lone_roles = may_try && may_go_down && self.others_are_ready();
        for (position, role) in self.wanted_roles() {
            let is_tried = may_try && (replaces_lone_roles || !role.is_lone());
            let trial = if is_tried { self.trial_size(role) } else { 0 };
            let trial = trial.max(self.inherited_size(position).min(role.replicas));
            let kept = role.replicas.min(role.ceiling() - trial);
            self.lower_together(&old, position, kept);
            if let Some(at) = self.find(target, position) {
                self.lower(at, trial);
                self.raise(at, trial.min(self.in_proportion(target, role)));
            }
            if !makes_way {
                self.fill_up(fallback, position, kept);
            }
        }
        // Last, as the other changes must be safe even if this one is lost.
        if replaces_lone_roles {
            self.remove_old_lone_groups();
        }
    }

    /// Grows the fallback until the old revisions have `kept` groups of the role.
    pub(super) fn fill_up(&mut self, fallback: Revision, role: usize, kept: u32) {
        let neither = |revision| ![self.goal.target, fallback].contains(&revision);
        let others = self.total(|child| child.role == role && neither(child.revision));
        if let Some(at) = self.find(fallback, role) {
            self.raise(at, kept.saturating_sub(others));
        }
    }

    fn inherited_size(&self, role: usize) -> u32 {
        let is_kept = self.memory.is_inherited && self.memory.room == Room::Awaited;
        self.total(|child| is_kept && (child.revision, child.role) == (self.goal.target, role))
    }

    pub(super) fn trial_size(&self, role: Role) -> u32 {
        if self.memory.room == Room::Made { 1 } else { role.surge.clamp(1, role.replicas) }
    }
}
