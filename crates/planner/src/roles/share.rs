//! A step of a guarded release: a share of every role, dealt to one slice after the other.

use super::{
    input::{Goal, Role},
    slice::Slice,
};
use crate::{
    Amount, Revision,
    guard::{is_everything, step_size},
};

/// How much of one slice a step puts on the target.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Share {
    /// So many groups of each role, beside an old revision that stays whole. They may all be 0.
    Part(Vec<u32>),
    /// All of it.
    Whole,
}

impl Goal {
    /// For each of so many slices. One with a lone role cannot run two revisions, so it goes whole.
    #[must_use]
    pub fn shares(&self, slices: u32) -> Vec<Share> {
        let share = |step: Amount, slice: u32| {
            let dealt = |role: &Role| {
                let in_all = step_size(step, role.replicas.saturating_mul(slices));
                in_all.saturating_sub(role.replicas.saturating_mul(slice)).min(role.replicas)
            };
            let is_full = self.roles.iter().all(|role| dealt(role) == role.replicas);
            // With one group of each role in all, that one soaks beside the old one.
            let leaves_an_old_one = slice + 1 < slices || is_everything(step);
            if self.roles.iter().all(|role| dealt(role) == 0) {
                Share::Part(vec![0; self.roles.len()])
            } else if is_full && leaves_an_old_one || self.roles.iter().any(Role::is_lone) {
                Share::Whole
            } else {
                let part = |role: &Role| step_size(dealt(role).max(1).into(), role.replicas);
                Share::Part(self.roles.iter().map(part).collect())
            }
        };
        (0..slices).map(|slice| self.step.map_or(Share::Whole, |step| share(step, slice))).collect()
    }

    /// How many groups its step puts on the target, over all roles and so many slices.
    #[must_use]
    pub fn step_size(&self, slices: u32) -> u32 {
        let groups = self.shares(slices).into_iter().flat_map(|share| match share {
            Share::Part(groups) => groups,
            Share::Whole => self.roles.iter().map(|role| role.replicas).collect(),
        });
        groups.fold(0, u32::saturating_add)
    }
}

impl Share {
    /// Whether the target gets no group.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Part(groups) if groups.iter().all(|&count| count == 0))
    }
}

impl Slice<'_> {
    /// Gives the target its `share` of each role, and the fallback the rest. It reverts nothing.
    pub(super) fn roll_partly(&mut self, fallback: Revision, share: &[u32], may_try: bool) {
        let (target, is_whole) = (self.goal.target, self.is_whole(self.goal.target));
        let mut old = self.leaving(fallback, None);
        old.iter().for_each(|&abandoned| self.remove_unready(abandoned));
        old.push(fallback);
        self.keep_only(|child| child.revision == target || old.contains(&child.revision));

        let wanted = Vec::from_iter(self.wanted_roles().into_iter().map(|(position, role)| {
            let of =
                |is_new| self.total(|c| c.role == position && (c.revision == target) == is_new);
            let places = role.ceiling() - of(false).min(role.replicas - share[position]);
            let allowed = match (is_whole, may_try) {
                (true, _) => share[position],
                (false, true) => share[position].min(self.trial_size(role)),
                (false, false) => 0,
            };
            (position, role, of(true).min(places).min(role.replicas).max(allowed))
        }));
        let old_stays = share.iter().any(|&count| count > 0) && self.is_whole(fallback)
            || wanted.iter().any(|&(_, role, new)| new < role.replicas);
        for (position, role, new) in wanted {
            let kept = match is_whole {
                true => (role.replicas - new).max(old_stays.into()),
                false => role.replicas.min(role.ceiling() - new),
            };
            self.lower_together(&old, position, kept);
            if let Some(at) = self.find(target, position) {
                self.lower(at, new);
                self.raise(at, new);
            }
            self.fill_up(fallback, position, kept);
        }
    }
}
