//! The built-in check: which new replicas restart, or lose readiness.
//!
//! A pod does not tell when that happened, so each pass compares it with the last.

use std::collections::{BTreeSet, HashMap};

use tidegate_api::{
    Amount, Count,
    rollout_policy::{Check, CheckStatus, Outcome},
};

use super::{steps::OpenRelease, subject::Member};
use crate::model::{event::plain, pod::PodState};

#[derive(Clone, Debug, Default)]
pub struct Watched {
    /// By UID, the new pods that nothing else acts on.
    pods: HashMap<String, PodHealth>,
    /// The replicas that have been counted since the last reading, each by the name of a pod.
    faulty: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug)]
struct PodHealth {
    restarts: u32,
    is_ready: bool,
}

impl PodHealth {
    /// A lost node changes the pod's Ready condition, and not that of its containers.
    fn of(pod: &PodState) -> Self {
        Self { restarts: pod.restarts, is_ready: pod.are_containers_ready }
    }
}

impl Watched {
    /// Describes a restart or a loss of readiness in the replica since the last pass.
    fn fault(&self, member: &Member) -> Option<String> {
        member.pods.iter().find_map(|(meta, pod)| {
            let (before, now, name) = (self.pods.get(&meta.uid)?, PodHealth::of(pod), &meta.name);
            let lost_readiness = before.is_ready && !now.is_ready && !member.is_leaving();
            match &pod.last_exit {
                Some(exit) if now.restarts > before.restarts => Some(exit.clone()),
                None if now.restarts > before.restarts => {
                    Some(format!("a container of {name} restarted"))
                }
                _ => lost_readiness.then(|| format!("{name} lost readiness")),
            }
        })
    }
}

impl OpenRelease<'_> {
    pub(super) fn watch_for_faults(&mut self) {
        let (before, now) = (&self.guard.memory.watched, &mut self.guarded.watched);
        now.faulty.clone_from(&before.faulty);
        // The peers of a pod that is evicted may fail with it.
        let is_left_alone = |it: &&Member| it.pods.iter().all(|(_, pod)| !pod.is_disrupted);
        for member in self.subject.new_members().filter(is_left_alone) {
            now.pods.extend(
                member.pods.iter().map(|(meta, pod)| (meta.uid.clone(), PodHealth::of(pod))),
            );
            let name = member.pods.iter().map(|(meta, _)| &meta.name).min();
            if let Some((fault, name)) = before.fault(member).zip(name)
                && now.faulty.insert(name.clone())
            {
                self.release.faulty = Count::new(self.release.faulty.get() + 1);
                self.release.fault = plain(&fault);
            }
        }
    }

    fn most_faulty(&self) -> u32 {
        match self.policy.max_faulty {
            Amount::Count(count) => count,
            Amount::Percent(percent) => {
                self.subject.count_new(|_| true).saturating_mul(percent) / 100
            }
        }
    }

    pub(super) fn is_too_faulty(&self) -> bool {
        self.release.faulty.get() > self.most_faulty()
    }

    /// Reads the built-in check, and resets its count for the next interval.
    pub(super) fn read_faults(&mut self) -> CheckStatus {
        let mut status = CheckStatus::default();
        status.name = Check::BUILT_IN.into();
        status.outcome = if self.is_too_faulty() { Outcome::Failed } else { Outcome::Passed };
        status.limit = format!("at most {}", self.most_faulty());
        status.value = Some(std::mem::take(&mut self.release.faulty).to_string());
        status.message = std::mem::take(&mut self.release.fault);
        self.guarded.watched.faulty.clear();
        status
    }
}
