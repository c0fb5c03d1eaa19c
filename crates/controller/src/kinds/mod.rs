//! What each kind decides, as pure functions. No kind imports another.

pub mod clone_set;
pub mod disaggregated_set;
pub mod leader_worker_set;
pub mod united_deployment;

use tidegate_api::kinds::{KindInfo, Spec};

use crate::model::pass::Reconciler;

/// Something that is written once, and exists for every kind.
pub trait PerKind {
    fn of<R: Reconciler>() -> Self;
}

/// A kind that is served in two groups has the same code in both. `None` only if
/// the list below lacks a kind that the API's table has.
pub fn for_kind<T: PerKind>(kind: &KindInfo) -> Option<T> {
    fn row<R: Reconciler, T: PerKind>(kind: &KindInfo) -> Option<T> {
        (R::Spec::KIND.name == kind.name).then(T::of::<R>)
    }
    let rows = [
        row::<leader_worker_set::LeaderWorkerSets, T>,
        row::<clone_set::CloneSets, T>,
        row::<united_deployment::UnitedDeployments, T>,
        row::<disaggregated_set::DisaggregatedSets, T>,
    ];
    rows.iter().find_map(|row| row(kind))
}

#[cfg(test)]
mod tests {
    use super::*;

    impl PerKind for &str {
        fn of<R: Reconciler>() -> Self {
            R::Spec::KIND.name
        }
    }

    #[test]
    fn every_kind_in_the_table_has_a_controller() {
        for &kind in tidegate_api::kinds::ALL {
            assert_eq!(for_kind(kind), Some(kind.name));
        }
    }
}
