//! What a guarded release asks of the planner: a step as a partition, and a stable revision that
//! stays where it is.

use crate::{Amount, Goal, Health, Identity, MinReady, Unit, count};

/// Whether the target may become the stable revision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Promotion {
    /// It does once it has replaced every other.
    #[default]
    Allowed,
    /// A guard has yet to accept it, so stable does not move, even at zero replicas.
    Withheld,
}

/// How many of the `replicas` a step puts on the target: at least one and, short of 100%, not all.
/// A step of 0 puts none there, and stands for the time before the first step.
#[must_use]
pub fn step_size(step: Amount, replicas: u32) -> u32 {
    match step {
        Amount::Count(0) | Amount::Percent(0) => 0,
        Amount::Percent(100..) => replicas,
        _ => step.rounded_down(replicas).min(replicas.saturating_sub(1)).max(1).min(replicas),
    }
}

/// The lowest partition of ordinal units that leaves at most `size` on the target, counting those
/// that are below it already. Otherwise each scale-up would add one.
#[must_use]
pub fn ordinal_partition(replicas: u32, size: u32, on_target: impl Iterator<Item = u32>) -> u32 {
    let mut indices = Vec::from_iter(on_target.filter(|&index| index < replicas));
    indices.sort_unstable();
    let least = replicas.saturating_sub(size);
    let raised = |partition: u32, index| partition + u32::from(index < partition);
    indices.into_iter().fold(least, |partition, index| raised(partition, index).min(replicas))
}

/// The size of a step under this goal, whose own partition caps it.
#[must_use]
pub fn capped_size(goal: &Goal, step: Amount) -> u32 {
    step_size(step, goal.replicas).min(goal.replicas - goal.budget().partition)
}

/// The goal that goes as far as `step`.
///
/// A single replica cannot be shared. So short of 100%, its new unit is passed as not yet
/// available: it runs as surge beside the old one or, with no surge, in its place.
#[must_use]
pub fn up_to(goal: &Goal, step: Amount, units: &mut [Unit]) -> Goal {
    let size = capped_size(goal, step);
    if (goal.replicas, size) == (1, 1) && !is_everything(step) {
        for unit in units.iter_mut().filter(|unit| unit.revision == goal.target) {
            unit.health = unit.health.min(Health::Ready);
        }
        return Goal { min_ready: MinReady::Hold, ..*goal };
    }
    let new = units.iter().filter(|unit| unit.revision == goal.target && !unit.is_leaving());
    let partition = match goal.identity {
        Identity::Ordinal => ordinal_partition(goal.replicas, size, new.map(|unit| unit.index)),
        Identity::Anonymous => goal.replicas - size,
    };
    Goal { partition: partition.into(), ..*goal }
}

/// The positions of the units that `step` is likely to replace.
#[must_use]
pub fn next_to_go(goal: &Goal, step: Amount, units: &[Unit]) -> Vec<usize> {
    let live = (0..units.len()).filter(|&at| !units[at].is_leaving());
    let (new, mut old): (Vec<_>, Vec<_>) = live.partition(|&at| units[at].revision == goal.target);
    old.sort_by_key(|&at| match goal.identity {
        Identity::Ordinal => (false, u32::MAX - units[at].index),
        Identity::Anonymous => (units[at].is_serving(), units[at].update_rank),
    });
    old.truncate(capped_size(goal, step).saturating_sub(count(new)).max(1) as usize);
    old
}

pub(crate) fn is_everything(step: Amount) -> bool {
    matches!(step, Amount::Percent(100..))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_has_at_least_one_unit_and_leaves_one_unless_it_is_everything() {
        let steps = [Amount::Count(1), Amount::Percent(50), Amount::Percent(75), Amount::Count(9)];
        let sizes = |replicas| steps.map(|step| step_size(step, replicas));
        assert_eq!(
            [0, 1, 2, 3, 8].map(sizes),
            [[0; 4], [1; 4], [1; 4], [1, 1, 2, 2], [1, 4, 6, 7]]
        );
        assert_eq!([Amount::Count(0), Amount::Percent(100)].map(|step| step_size(step, 3)), [0, 3]);
    }

    #[test]
    fn the_partition_of_ordinal_units_is_the_lowest_that_keeps_to_the_step() {
        for (replicas, bits) in (0..=6).flat_map(|all| (0..1_u32 << 7).map(move |bits| (all, bits)))
        {
            let on_target = || (0..7).filter(|index| bits >> index & 1 == 1);
            for size in 0..=replicas {
                let fits =
                    |&at: &u32| replicas - at + count(on_target().filter(|&it| it < at)) <= size;
                let lowest = (0..=replicas).find(fits).unwrap_or(replicas);
                assert_eq!(ordinal_partition(replicas, size, on_target()), lowest);
            }
        }
    }
}
