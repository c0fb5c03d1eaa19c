//! Changes of size that keep to a slice's floors, ceilings and proportion.

use super::{
    input::{Child, Goal, Role},
    memory::{Memory, Room},
    slice::Slice,
};
use crate::{Revision, SurgeFirst};

impl Slice<'_> {
    /// Puts the budgets in force, and empties the roles that are scaled to zero.
    pub fn begin(&mut self, memory: &Memory) {
        self.memory = *memory;
        if memory.room == Room::Made {
            self.roles.iter_mut().for_each(|role| *role = role.on_a_full_cluster());
        }
        self.select(|child| !self.is_wanted(child)).into_iter().for_each(|at| self.sizes[at] = 0);
    }

    /// Empties every child that fails the test, whatever the floor says.
    pub fn keep_only(&mut self, test: impl Fn(&Child) -> bool) {
        self.select(|child| !test(child)).into_iter().for_each(|at| self.sizes[at] = 0);
    }

    /// Shrinks a child towards `wanted`, as far as its floor allows and its revision stays whole.
    pub fn lower(&mut self, at: usize, wanted: u32) {
        let child = &self.children[at];
        if wanted >= self.sizes[at] {
            return;
        }
        let floor = self.roles.get(child.role).map_or(u32::MAX, Role::floor);
        let spare = self.usable(child.role).saturating_sub(floor);
        let kept = match self.is_whole(child.revision) {
            true => self.serving(at).saturating_sub(spare).max(1),
            false => 0,
        };
        self.sizes[at] = wanted.max(child.size_that_keeps(kept));
    }

    /// Shrinks a role's children of these revisions, in their order, until they have `most` groups.
    pub fn lower_together(&mut self, revisions: &[Revision], role: usize, most: u32) {
        for at in Vec::from_iter(revisions.iter().filter_map(|&r| self.find(r, role))) {
            let total = self.total(|c| c.role == role && revisions.contains(&c.revision));
            self.lower(at, self.sizes[at].saturating_sub(total.saturating_sub(most)));
        }
    }

    /// Removes the groups of a revision that do not serve, where that costs none that does.
    pub fn remove_unready(&mut self, revision: Revision) {
        for at in self.select(|child| child.revision == revision) {
            self.sizes[at] = self.children[at].size_that_keeps(self.serving(at));
        }
    }

    /// Grows a child towards `wanted`, as far as its ceiling allows. What this step removes makes
    /// no place yet, since that write may be lost.
    pub fn raise(&mut self, at: usize, wanted: u32) {
        let (child, size) = (&self.children[at], self.sizes[at]);
        let others =
            self.select(|other| other.role == child.role && other.revision != child.revision);
        let taken = others
            .into_iter()
            .map(|at| self.children[at].most_groups_at(self.children[at].size.max(self.sizes[at])));
        let ceiling = self.roles.get(child.role).map_or(0, Role::ceiling);
        let places = taken.fold(ceiling, u32::saturating_sub);
        let fits =
            |&larger: &u32| child.most_groups_at(larger) <= places.max(child.most_groups_at(size));
        self.sizes[at] = (size..=wanted.min(places)).rev().find(fits).unwrap_or(size);
    }

    /// The most groups that a role of `revision` may have, so that its share stays within one
    /// group of the smallest role of the lowest share. It holds only beside one other revision.
    pub fn in_proportion(&self, revision: Revision, Role { replicas, .. }: Role) -> u32 {
        let others = self.children.iter().filter(|c| c.revision != revision && c.size > 0);
        let others = Vec::from_iter(others.map(|child| child.revision));
        if others.is_empty() || others.iter().any(|other| *other != others[0]) {
            return replicas;
        }
        let roles = self.wanted_roles();
        let smallest = roles.iter().map(|(_, role)| u128::from(role.replicas)).min().unwrap_or(1);
        let allowed_by = |&(position, other): &(usize, Role)| {
            let size = self.find(revision, position).map_or(0, |at| self.children[at].size);
            let (size, all) = (u128::from(size), u128::from(other.replicas));
            // replicas × (size / all + 1 / smallest)
            u128::from(replicas) * (size * smallest + all) / (all * smallest)
        };
        let most = roles.iter().map(allowed_by).fold(replicas.into(), u128::min);
        u32::try_from(most).unwrap_or(replicas)
    }

    /// The whole revisions but `staying`, in the order in which they shrink: the fallback is last.
    pub fn leaving(&self, staying: Revision, fallback: Option<Revision>) -> Vec<Revision> {
        let mut revisions = self.whole_old_revisions();
        revisions.retain(|&revision| revision != staying);
        revisions.reverse();
        revisions.sort_by_key(|&revision| Some(revision) == fallback);
        revisions
    }

    /// Whether the lone roles may be replaced: every other role has a new group that serves.
    pub fn others_are_ready(&self) -> bool {
        let serves =
            |role| self.find(self.goal.target, role).is_some_and(|at| self.serving(at) > 0);
        self.goal.surge_first == SurgeFirst::Off
            || self.wanted_roles().into_iter().all(|(at, role)| role.is_lone() || serves(at))
    }

    /// The one step that leaves nothing whole.
    pub fn remove_old_lone_groups(&mut self) {
        let Goal { target, roles, .. } = self.goal;
        self.keep_only(|c| c.revision == *target || !roles.get(c.role).is_some_and(Role::is_lone));
    }
}
