//! Which of three things a slice does next.

use super::{
    input::Goal,
    memory::{Memory, Room},
    slice::Slice,
};
use crate::Revision;

#[derive(Clone, Copy)]
pub enum Phase {
    /// The target is unproven here, and gets only a few groups.
    Trial { fallback: Revision },
    /// The old revisions leave no place for a trial, so all go back to the fallback first.
    Return { fallback: Revision },
    /// The target grows, and the others shrink.
    Roll { fallback: Option<Revision> },
}

impl Phase {
    pub fn fallback(self) -> Option<Revision> {
        match self {
            Self::Trial { fallback } | Self::Return { fallback } => Some(fallback),
            Self::Roll { fallback } => fallback,
        }
    }

    /// The revision whose new groups it waits for.
    pub fn arriving(self, goal: &Goal) -> Revision {
        match self {
            Self::Return { fallback } => fallback,
            Self::Trial { .. } | Self::Roll { .. } => goal.target,
        }
    }
}

impl Slice<'_> {
    /// `is_proven` tells whether the target is stable, or whole in any slice.
    pub(super) fn phase(&self, memory: &Memory, is_proven: bool) -> Phase {
        let (target, whole) = (self.goal.target, self.whole_old_revisions());
        // One that lacks a role could never take that role's groups over from another.
        let fallback = whole.iter().copied().min_by_key(|&revision| {
            let lacking = self
                .wanted_roles()
                .into_iter()
                .filter(|(at, _)| self.find(revision, *at).is_none());
            (lacking.count(), memory.stable != Some(revision))
        });
        let leaves_no_place = memory.room == Room::Made
            || self.wanted_roles().iter().any(|(_, role)| role.ceiling() as usize <= whole.len());
        match fallback {
            _ if self.is_whole(target) => Phase::Roll { fallback },
            Some(fallback) if whole.len() > 1 && leaves_no_place => Phase::Return { fallback },
            _ if memory.stable == Some(target) => Phase::Roll { fallback },
            _ => match fallback.or_else(|| self.fallback_while_down(memory, is_proven)) {
                Some(fallback) => Phase::Trial { fallback },
                None => Phase::Roll { fallback: None },
            },
        }
    }

    fn fallback_while_down(&self, memory: &Memory, is_proven: bool) -> Option<Revision> {
        let is_listed = |stable: &Revision| self.children.iter().any(|c| c.revision == *stable);
        let stable = memory.stable.filter(is_listed);
        let serving = self.select(|c| c.revision != self.goal.target && c.serving_at(c.size) > 0);
        (stable.filter(|&stable| self.runs(stable)))
            .or(serving.into_iter().map(|at| self.children[at].revision).min())
            .or(stable.filter(|_| !is_proven))
    }
}
