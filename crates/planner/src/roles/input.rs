//! What is asked for, and what exists.

use crate::{Amount, Budget, Identity, Promotion, Revision, SurgeFirst, Unit, count};

/// What every slice is to have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Goal {
    /// The revision of the present templates.
    pub target: Revision,
    /// The target's roles.
    pub roles: Vec<Role>,
    /// [`SurgeFirst::Off`] is for roles that turn ready only together: none waits for another.
    pub surge_first: SurgeFirst,
    /// How far a guarded release may go for now. See [`shares`](Self::shares).
    pub step: Option<Amount>,
    /// Whether the target may become stable.
    pub promotion: Promotion,
}

impl Goal {
    /// A goal with the default wait for room.
    #[must_use]
    pub fn new(target: Revision, roles: Vec<Role>) -> Self {
        Self {
            target,
            roles,
            surge_first: SurgeFirst::Default,
            step: None,
            promotion: Promotion::Allowed,
        }
    }

    /// The fewest groups that a rollout leaves usable, over all roles and slices. A lone role takes
    /// one slice down at a time.
    #[must_use]
    pub fn floor(&self, slices: u32) -> u32 {
        let floors = self.roles.iter().map(|role| role.floor().max(role.replicas.min(1)));
        let down = u32::from(self.roles.iter().any(Role::is_lone));
        floors.fold(0, u32::saturating_add).saturating_mul(slices.saturating_sub(down))
    }
}

/// One role's groups and budgets, in each slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Role {
    /// The number of groups wanted, R.
    pub replicas: u32,
    /// maxSurge, S.
    pub surge: u32,
    /// maxUnavailable, U. It is 1 where S and U would both be 0.
    pub unavailable: u32,
}

impl Role {
    /// Percentages round as in a LeaderWorkerSet.
    #[must_use]
    pub fn new(replicas: u32, max_surge: Amount, max_unavailable: Amount) -> Self {
        let alone = crate::Goal::new(Identity::Ordinal, Revision(0), replicas);
        let Budget { surge, unavailable, .. } =
            crate::Goal { max_surge, max_unavailable, ..alone }.budget();
        Self { replicas, surge, unavailable }
    }

    /// Whether its only group must go before the next can start.
    #[must_use]
    pub fn is_lone(&self) -> bool {
        self.replicas == 1 && self.surge == 0
    }

    /// No step leaves fewer groups usable. Only a lone role may be left with none.
    #[must_use]
    pub fn floor(&self) -> u32 {
        let least = u32::from(self.replicas > 0 && !self.is_lone());
        self.replicas.saturating_sub(self.unavailable).max(least)
    }

    /// No step asks for more groups, over all revisions.
    #[must_use]
    pub fn ceiling(&self) -> u32 {
        self.replicas.saturating_add(self.surge)
    }

    /// On a full cluster, a role that can spend maxUnavailable does that instead of surging.
    pub(super) fn on_a_full_cluster(self) -> Self {
        if self.unavailable > 0 && self.replicas > 1 { Self { surge: 0, ..self } } else { self }
    }
}

/// The groups of one revision and role, in one slice.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Child {
    /// The caller numbers revisions, oldest first.
    pub revision: Revision,
    /// Its position in [`Goal::roles`]. Any other number is a role that the target no longer has.
    pub role: usize,
    /// An ordinal child sheds its highest index, serving or not. Any other first sheds the groups
    /// that do not serve.
    pub identity: Identity,
    /// How many groups it has been asked for.
    pub size: u32,
    /// With those that terminate, if they count against the ceiling.
    pub groups: Vec<Unit>,
}

impl Child {
    /// A child with no groups.
    #[must_use]
    pub fn new(revision: Revision, role: usize, identity: Identity) -> Self {
        Self { revision, role, identity, size: 0, groups: Vec::new() }
    }

    /// How many of its serving groups it keeps at this size.
    pub(super) fn serving_at(&self, size: u32) -> u32 {
        let serving = self.groups.iter().filter(|group| group.is_serving());
        match self.identity {
            Identity::Ordinal => count(serving.filter(|group| group.index < size)),
            Identity::Anonymous => count(serving).min(size),
        }
    }

    /// The least size at which it keeps so many of them.
    pub(super) fn size_that_keeps(&self, serving: u32) -> u32 {
        if self.identity == Identity::Anonymous {
            return serving;
        }
        let mut indices =
            Vec::from_iter(self.groups.iter().filter(|g| g.is_serving()).map(|g| g.index));
        indices.sort_unstable();
        indices.iter().take(serving as usize).max().map_or(0, |last| last.saturating_add(1))
    }

    /// The most groups that it may have at this size, with those that have yet to go.
    pub(super) fn most_groups_at(&self, size: u32) -> u32 {
        match self.identity {
            Identity::Ordinal => {
                size.saturating_add(count(self.groups.iter().filter(|group| group.index >= size)))
            }
            Identity::Anonymous => size.max(count(&self.groups)),
        }
    }
}
