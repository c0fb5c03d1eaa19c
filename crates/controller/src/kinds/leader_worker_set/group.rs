//! A group: its leader, its workers, and how it stands.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Set, member::Member};
use crate::model::{failure::Failure, group_name::GroupName, object::Cached, pod::Trouble};

pub struct Group<'a> {
    pub name: GroupName,
    /// The hash of its leader's revision.
    pub revision: &'a str,
    pub size: u32,
    /// By position.
    pub members: BTreeMap<u32, &'a Cached<Member>>,
    /// It has the leader's name, and is no member.
    pub placeholder: Option<&'a Cached<Member>>,
    pub standing: Standing<'a>,
    /// Why a missing member could not be created.
    pub refusal: Option<&'a Failure>,
}

pub enum Standing<'a> {
    /// Its leader could not be created yet.
    Uncreated,
    /// It failed and is gone, and it is too soon to make it again.
    BackingOff(Trouble),
    /// It has used up its restarts, with this failure, and stays down.
    Exhausted(&'a str),
    Running,
    /// The restart policy wants it recreated.
    Faulty(Fault),
    /// Its leader is terminating or gone.
    Leaving,
}

/// Why a group must be recreated.
pub struct Fault {
    pub cause: String,
    pub blame: Blame,
}

#[derive(PartialEq, Eq)]
pub enum Blame {
    /// A container or a pod failed, and may do so again.
    Group,
    /// Someone deleted a pod.
    Outside,
    /// A drain evicted a pod.
    Eviction,
    /// Upstream left it unfinished.
    Takeover,
}

impl Fault {
    /// The cause, unless someone else brought it about.
    pub fn own_failure(&self) -> Option<&str> {
        (self.blame == Blame::Group).then_some(&self.cause)
    }
}

impl<'a> Group<'a> {
    pub fn new(
        set: &Set,
        name: GroupName,
        revision: &'a str,
        stated_size: u32,
        standing: Standing<'a>,
    ) -> Self {
        let size = set.history.content(revision).map_or(stated_size, |data| data.size());
        let members = BTreeMap::new();
        Self { name, revision, size, members, placeholder: None, standing, refusal: None }
    }

    /// Its index, if it has one. See [`GroupName::id`].
    pub fn id(&self) -> u32 {
        self.name.id()
    }

    pub fn leader(&self) -> Option<&'a Cached<Member>> {
        self.members.get(&0).copied()
    }

    pub fn pods(&self) -> impl Iterator<Item = &'a Cached<Member>> {
        self.members.values().copied()
    }

    /// The positions that lack a pod.
    pub fn vacancies(&self) -> impl Iterator<Item = u32> {
        (0..self.size).filter(|position| !self.members.contains_key(position))
    }

    pub fn is_complete(&self) -> bool {
        self.vacancies().next().is_none()
    }

    pub fn is_running(&self) -> bool {
        matches!(self.standing, Standing::Running)
    }

    /// Whether it is on its way out, and another is to take its place.
    pub fn is_leaving(&self) -> bool {
        matches!(self.standing, Standing::Faulty(_) | Standing::Leaving)
    }

    pub fn is_updating(&self) -> bool {
        self.pods().any(|pod| pod.in_place_state.is_updating())
    }

    /// When its last member turned ready, if all are.
    pub fn ready_since(&self) -> Option<Timestamp> {
        let latest = self
            .pods()
            .try_fold(Timestamp::MIN, |latest, pod| Some(latest.max(pod.ready_since()?)));
        latest.filter(|_| self.is_running() && self.is_complete())
    }

    pub fn no_room_since(&self, set: &Set) -> Option<Timestamp> {
        let refused_since = self.refusal(set).and_then(Failure::no_room_since);
        self.pods().filter_map(|pod| pod.state.no_room_since).chain(refused_since).min()
    }

    /// After a few refusals no more pods of a revision are tried, so those speak for this group too.
    pub fn refusal(&self, set: &Set<'a>) -> Option<&'a Failure> {
        let mut uncreated = set.pass.failures.uncreated();
        let alike = || {
            uncreated
                .find(|(_, pending_create, _)| pending_create.revision == self.revision)
                .map(|(.., f)| f)
        };
        self.refusal.or_else(alike).filter(|_| !self.is_complete())
    }
}
