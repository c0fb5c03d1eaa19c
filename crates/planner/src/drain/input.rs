//! What a drain adds to the planner's input.

use crate::Revision;

/// The evictions of one workload. The default means that there are none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Drain {
    /// One for each unit, in their order. A unit without one has the default.
    pub states: Vec<State>,
    /// The caller adds one when a unit that was asked for is gone or going or, if it is ordinal,
    /// has stopped serving. A stand-in leaves none.
    pub vacancies: Vec<Vacancy>,
}

impl Drain {
    /// Whether nothing is asked for, and nothing is left to clear up.
    #[must_use]
    pub fn is_idle(&self) -> bool {
        let takes_part = |state: &State| state.is_stand_in || state.eviction != Eviction::NotAsked;
        self.vacancies.is_empty() && !self.states.iter().any(takes_part)
    }
}

/// A unit's part in a drain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct State {
    /// How far its eviction has got.
    pub eviction: Eviction,
    /// Whether another unit can cover for it.
    pub cover: Cover,
    /// Whether it is there only to cover for another.
    pub is_stand_in: bool,
    /// Whether it has had no room, or has failed to start, for the whole surge-first wait.
    pub is_stuck: bool,
}

/// How far the eviction of a unit has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Eviction {
    /// No one wants it evicted.
    #[default]
    NotAsked,
    /// Someone does, and is told to try again.
    Asked,
    /// The next try will pass, so the unit counts as down.
    Granted,
}

/// Whether a unit can have a stand-in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cover {
    /// It can.
    #[default]
    Possible,
    /// No unit of its revision can be made. It goes within maxUnavailable.
    Impossible,
    /// Its successor needs its claims. It goes within maxUnavailable, which is at least 1 for it.
    HasClaims,
}

/// The place of an evicted unit, until another has taken it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Vacancy {
    /// Ignored unless units are ordinal.
    pub index: u32,
    /// That of the evicted unit.
    pub revision: Revision,
}

impl Vacancy {
    /// The place that a unit of this index and revision had.
    #[must_use]
    pub fn new(index: u32, revision: Revision) -> Self {
        Self { index, revision }
    }
}
