//! The next step for all children: allocation, sizes and turns, one after the other.

use super::{
    Change, ChildRollout, ChildSize, Exposure, ScaleIn, Scheduling, Subset, Turn, allocate,
    hand_over, keep_serving, narrow, sum, take_turns_exposed,
};
use crate::{Amount, Health, Identity, count};

/// A child as it is now.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Child<'a> {
    /// `None` if no subset wants it any more. [`step`] works out [`Subset::unready`] itself.
    pub subset: Option<Subset<'a>>,
    /// Whether its units have an index.
    pub identity: Identity,
    /// Its present size: 0 if it does not exist yet.
    pub replicas: u32,
    /// Those that are not terminating.
    pub units: Vec<ChildUnit>,
    /// How many units its partition keeps back, or the user deletes by hand.
    pub kept: u32,
    /// Whether a unit on the template that it has has been ready for minReadySeconds.
    pub is_proven: bool,
    /// The edit that it has not been given yet.
    pub change: Change,
    /// How much of the release reaches it.
    pub exposure: Exposure,
    /// [`ChildStep::receiving`], from the last step.
    pub receiving: bool,
}

/// One replica of a child.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ChildUnit {
    /// Its ordinal, if it has one.
    pub index: Option<u32>,
    /// Only whether it serves and whether it has room matter here.
    pub health: Health,
    /// Whether it is on the template that its child has, which need not be the latest.
    pub is_updated: bool,
    /// Whether another subset runs a stand-in for it.
    pub is_reserved: bool,
}

/// What all children are to be and do for now.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// One for each child.
    pub children: Vec<ChildStep>,
    /// The child whose turn it is. To be stored first, and passed to the next call.
    pub rolling: Option<usize>,
    /// The common budget as a count.
    pub budget: Option<u32>,
    /// The replicas that it is measured from.
    pub total: u32,
}

/// What one child is to be and do for now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChildStep {
    /// What is allocated to it. To be stored, and passed back as [`Subset::current`].
    pub allocated: u32,
    /// Its size for now. That is more while other children are not ready to take over, and less
    /// where a scale-in took units that did not serve from here, and spared those of others.
    pub size: u32,
    /// Whether others wait for it. To be stored before any size is changed.
    pub receiving: bool,
    /// How many units it has yet to replace, by the template that it has.
    pub outdated: u32,
    /// Whether it may roll.
    pub turn: Turn,
}

/// Decides the next step for `children`, which share a `total` and may have `budget` of it down.
#[must_use]
pub fn step(
    total: Option<u32>,
    scheduling: Scheduling,
    budget: Option<Amount>,
    rolling: Option<usize>,
    children: &[Child],
) -> Step {
    let subsets = Vec::from_iter(children.iter().filter_map(Child::subset));
    let shares = allocate(total, scheduling, &subsets);
    let total = match (scheduling, total) {
        // Stand-ins come on top of it.
        (Scheduling::Reserving, Some(total)) => total,
        _ => narrow(sum(shares.iter().copied())),
    };
    let mut shares = subsets.iter().zip(shares);
    let (allocated, leeways): (Vec<_>, Vec<_>) = (children.iter())
        .map(|child| match child.subset.and_then(|_| shares.next()) {
            Some((subset, share)) => (share, subset.leeway(share, total)),
            None => (0, 0..=0),
        })
        .unzip();

    let mut sizes = Vec::from_iter(children.iter().zip(&allocated).map(|(c, &n)| c.size(n)));
    keep_serving(&mut sizes, &leeways);
    let holdings = hand_over(&sizes);

    let rollouts = children.iter().zip(&holdings).map(|(child, held)| child.rollout(held.replicas));
    let rollouts = Vec::from_iter(rollouts);
    let exposures = Vec::from_iter(children.iter().map(|child| child.exposure));
    let turns = take_turns_exposed(total, budget, rolling, &rollouts, &exposures);

    let children = (0..children.len()).map(|position| ChildStep {
        allocated: allocated[position],
        size: holdings[position].replicas,
        receiving: holdings[position].receiving,
        outdated: rollouts[position].outdated,
        turn: turns.turns[position],
    });
    Step { children: children.collect(), rolling: turns.rolling, budget: turns.budget, total }
}

impl ChildUnit {
    /// One that is not reserved.
    #[must_use]
    pub fn new(index: Option<u32>, health: Health, is_updated: bool) -> Self {
        Self { index, health, is_updated, is_reserved: false }
    }

    fn is_serving(&self) -> bool {
        self.health >= Health::Ready
    }
}

impl<'a> Child<'a> {
    /// One with no partition, no edit to come and no move under way.
    #[must_use]
    pub fn new(
        subset: Option<Subset<'a>>,
        identity: Identity,
        replicas: u32,
        units: Vec<ChildUnit>,
    ) -> Self {
        Self {
            subset,
            identity,
            replicas,
            units,
            kept: 0,
            is_proven: false,
            change: Change::None,
            exposure: Exposure::Full,
            receiving: false,
        }
    }

    fn count(&self, test: impl Fn(&ChildUnit) -> bool) -> u32 {
        count(self.units.iter().filter(|unit| test(unit)))
    }

    fn subset(&self) -> Option<Subset<'a>> {
        let subset = self.subset?;
        let unready = subset.current.saturating_sub(self.count(ChildUnit::is_serving));
        Some(Subset { unready, ..subset })
    }

    fn outdated(&self) -> u32 {
        match self.identity {
            Identity::Ordinal => {
                self.count(|unit| !unit.is_updated && unit.index >= Some(self.kept))
            }
            Identity::Anonymous => self.count(|unit| !unit.is_updated).saturating_sub(self.kept),
        }
    }

    fn reserved_and_down(&self) -> u32 {
        self.count(|unit| unit.is_reserved && !unit.is_serving())
    }

    fn size(&self, target: u32) -> ChildSize {
        let with_room = self.count(|unit| unit.health > Health::NoRoom);
        let lacks_room = with_room < count(&self.units);
        ChildSize {
            target,
            replicas: self.replicas,
            serving: self.count(ChildUnit::is_serving),
            reserved: self.reserved_and_down(),
            // Behind one pod that has no room, a StatefulSet does not even make the others.
            roomless: if lacks_room { self.replicas.saturating_sub(with_room) } else { 0 },
            scale_in: match self.identity {
                Identity::Ordinal => {
                    let serving = self.units.iter().filter(|unit| unit.is_serving());
                    let mut indices = Vec::from_iter(serving.filter_map(|unit| unit.index));
                    indices.sort_unstable();
                    ScaleIn::FromTheTop(indices)
                }
                Identity::Anonymous if self.outdated() > 0 => ScaleIn::Unknown,
                Identity::Anonymous => ScaleIn::UnreadyFirst,
            },
            receiving: self.receiving,
        }
    }

    fn rollout(&self, replicas: u32) -> ChildRollout {
        ChildRollout {
            replicas,
            serving: self.count(ChildUnit::is_serving),
            reserved: self.reserved_and_down(),
            kept: self.kept,
            outdated: self.outdated(),
            updated: self.count(|unit| unit.is_updated),
            proven: self.is_proven,
            change: self.change,
        }
    }
}
