//! What exists.

/// A version of the template. The caller numbers revisions, oldest first; the numbers need only
/// agree within one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(pub u32);

/// The thing that rolls: a pod, or a group of pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Unit {
    /// Its index, if units are ordinal; otherwise ignored.
    pub index: u32,
    /// The revision it runs, or is being updated to.
    pub revision: Revision,
    /// How well it runs.
    pub health: Health,
    /// What is being done to it.
    pub lifecycle: Lifecycle,
    /// How it can reach the target, if it is not on it.
    pub update: UpdateMethod,
    /// Among otherwise equal anonymous units, the lowest is scaled in first.
    pub scale_in_rank: u32,
    /// Among otherwise equal anonymous units, the lowest is updated first.
    pub update_rank: u32,
}

impl Unit {
    /// An active unit at index 0 that is updated by recreating it.
    #[must_use]
    pub fn new(revision: Revision, health: Health) -> Self {
        Self {
            index: 0,
            revision,
            health,
            lifecycle: Lifecycle::Active,
            update: UpdateMethod::Recreate,
            scale_in_rank: 0,
            update_rank: 0,
        }
    }

    /// Whether it is ready and can be relied on to stay so. A unit that is being updated or
    /// removed is already spent, whatever its health.
    #[must_use]
    pub fn is_serving(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::Active | Lifecycle::Marked)
            && self.health >= Health::Ready
    }

    pub(crate) fn is_available(&self) -> bool {
        self.is_serving() && self.health == Health::Available
    }

    pub(crate) fn is_leaving(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::HeldForRemoval { .. } | Lifecycle::Terminating)
    }

    pub(crate) fn has_room(&self) -> bool {
        self.health > Health::NoRoom
    }
}

/// How well a unit runs, worst first. The caller owns the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Health {
    /// It has had no room for the whole of the [surge-first wait](crate::SurgeFirst).
    NoRoomOverdue,
    /// Unschedulable, scheduling-gated, or refused by quota. Pass a refused create as a unit;
    /// removing it means forgetting it.
    NoRoom,
    /// Starting or broken.
    NotReady,
    /// Serving, for less than minReadySeconds.
    Ready,
    /// Serving, for at least minReadySeconds.
    Available,
}

/// What is being done to a unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lifecycle {
    /// Nothing.
    #[default]
    Active,
    /// The user wants it gone. It goes as the floor allows, whatever partition and pause say.
    Marked,
    /// A hook holds up its update in place. Give it the target as its revision: the caller carries
    /// on when the hook lets go, or makes it active again if the update no longer applies.
    HeldForUpdate,
    /// It is being updated in place.
    Updating,
    /// A hook holds up its removal, which the caller finishes when the hook lets go. It counts
    /// against the ceiling.
    HeldForRemoval {
        /// Whether it may be [revived](crate::Action::Revive).
        revivable: bool,
    },
    /// It is on its way out.
    Terminating,
}

/// How a unit can reach the target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum UpdateMethod {
    /// It is removed, and another is created.
    #[default]
    Recreate,
    /// It is updated where it stands.
    InPlace,
    /// It may only be updated in place, and this change cannot be made in place.
    Impossible,
}
