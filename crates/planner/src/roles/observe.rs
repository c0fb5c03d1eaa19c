//! Brings the memory up to date with what the slices show.

use super::{
    input::Goal,
    memory::{Memory, Room},
    slice::Slice,
};
use crate::{Promotion, SurgeFirst};

impl Memory {
    /// `is_whole` tells whether the target is whole in any slice.
    pub(super) fn observe(&self, goal: &Goal, slices: &[Slice], is_whole: bool) -> Self {
        let target = goal.target;
        let is_edited = self.target.is_some_and(|earlier| earlier != target);
        let is_at_zero = goal.roles.iter().all(|role| role.replicas == 0);
        let oldest_whole = slices.iter().flat_map(Slice::whole_old_revisions).min();
        let stable = match oldest_whole {
            _ if goal.promotion == Promotion::Withheld => self.stable.or(oldest_whole),
            _ if is_at_zero && is_edited => Some(target),
            None if is_whole => Some(target),
            _ => self.stable.or(oldest_whole),
        };
        let is_proven = is_whole || stable == Some(target);
        let is_over = is_proven && !slices.iter().any(Slice::runs_an_old_revision);
        let room = match self.room {
            _ if is_edited || is_over => Room::Awaited,
            Room::GivenBack if is_proven || goal.surge_first == SurgeFirst::Off => Room::Made,
            room => room,
        };
        let is_found = self.target.is_none() && slices.iter().any(|slice| slice.runs(target));
        let is_inherited = (is_found || self.is_inherited) && !is_proven && !is_edited;
        let memory = Self { stable, target: Some(target), room, is_inherited };
        let has_run_out = |slice: &Slice| {
            slice.runs_an_old_revision()
                && slice.lacks_room(slice.phase(&memory, is_proven).arriving(goal))
        };
        match room {
            Room::Awaited if slices.iter().any(has_run_out) => Self { room: Room::Made, ..memory },
            _ => memory,
        }
    }
}
