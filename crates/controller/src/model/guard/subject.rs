//! A workload of any kind, as the guard sees it.

use jiff::Timestamp;
use tidegate_api::Count;
use tidegate_planner::Amount;

use super::pull::Images;
use crate::model::{object::Meta, pod::PodState};

pub struct Subject<'a> {
    /// The hash of the spec's revision.
    pub revision: &'a str,
    /// That of the stable one.
    pub stable: Option<&'a str>,
    /// Whether replicas can still be made from it.
    pub can_roll_back: bool,
    pub replicas: u32,
    /// Whether tidegate replaces its replicas unasked, and so has a release to guard.
    pub rolls: bool,
    pub is_paused: bool,
    /// Whether its new replicas wait for room, a drain or a hold, which is no fault of the release.
    pub is_held_up: bool,
    /// With those on their way out, and those that have no pod yet.
    pub members: Vec<Member<'a>>,
    /// How many replicas a step puts on the release.
    pub size: Box<dyn Fn(Amount) -> u32 + 'a>,
    /// What a step needs, and where.
    pub images: Box<dyn Fn(Amount) -> Vec<Images> + 'a>,
}

/// One replica.
pub struct Member<'a> {
    /// The hash of its revision.
    pub revision: &'a str,
    pub serving_since: Option<Timestamp>,
    /// Whether it has served for minReadySeconds.
    pub counts: bool,
    pub pods: Vec<(&'a Meta, &'a PodState)>,
}

impl<'a> Subject<'a> {
    /// The members that run the spec's revision.
    pub fn new_members(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(|member| member.revision == self.revision)
    }

    /// Whether only an old replica is down, so that the floor may keep the step from its size.
    pub fn awaits_an_old_member(&self) -> bool {
        let mut down = self.members.iter().filter(|it| !it.serves() && !it.is_leaving()).peekable();
        down.peek().is_some() && down.all(|member| member.revision != self.revision)
    }

    pub fn count_new(&self, test: impl Fn(&Member) -> bool) -> u32 {
        Count::new(self.new_members().filter(|member| test(member)).count()).get()
    }
}

impl Member<'_> {
    pub fn serves(&self) -> bool {
        self.serving_since.is_some()
    }

    pub fn is_leaving(&self) -> bool {
        self.pods.iter().any(|(meta, _)| meta.is_terminating())
    }
}
