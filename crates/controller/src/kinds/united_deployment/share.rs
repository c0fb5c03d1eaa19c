//! What keeps a child to its share of a guarded release.

use tidegate_api::united_deployment::ChildKind;
use tidegate_planner::{Identity, guard::ordinal_partition, subsets::Change};

use super::subset::{Share, SubsetState};
use crate::children::{controls, pacing};

impl SubsetState<'_> {
    /// The partition that keeps it to its share at this size. `own` is the user's.
    pub fn partition(&self, own: u32, size: u32) -> u32 {
        let Some(wanted) = self.wanted.as_ref().filter(|it| controls::has_a_partition(it.child))
        else {
            return own;
        };
        let share = match self.share {
            Share::Unlimited => return own,
            Share::UpTo(share) | Share::Frozen(share) => share,
            // Until its turn to go back, it must not go on with the release.
            Share::HeldBack if self.change != Change::None => return size,
            Share::HeldBack => return 0,
        };
        let rolled = self.units.iter().filter(|unit| self.is_updated(unit));
        own.max(match pacing::identity(self.kind, &wanted.child.spec) {
            Identity::Ordinal => {
                ordinal_partition(size, share, rolled.filter_map(|unit| unit.index))
            }
            Identity::Anonymous => size.saturating_sub(share),
        })
    }

    /// Whether its child is one of ours that has a release which may yet be rejected, or was.
    pub fn is_on_probation(&self) -> bool {
        let is_ours = matches!(self.kind, ChildKind::CloneSet | ChildKind::LeaderWorkerSet);
        is_ours
            && self.share != Share::Unlimited
            && (self.share != Share::HeldBack || self.change != Change::None)
    }
}
