//! What runs before the manifest is applied.

use tidegate_planner::{
    Health,
    subsets::{Change, Exposure},
};

use super::{
    live::{Replica, ReplicaState},
    simulated::{NEW, Simulated},
    waves::{TooLarge, check_size},
    workload::{Part, Workload},
};
use crate::children::pacing;

#[non_exhaustive]
pub enum Start<'a> {
    /// The workload is new.
    Nothing,
    /// Every replica of this version serves.
    AtRest(&'a Workload),
    /// This version, as a cluster has it. One with children is taken to be at rest.
    Live(&'a Workload, Live),
}

/// What a cluster has of a workload.
#[derive(Default)]
#[non_exhaustive]
pub struct Live {
    pub replicas: Vec<Replica>,
    /// The workload as each stored revision would make it, with the hash, oldest first.
    pub revisions: Vec<(String, Workload)>,
    /// The hash of the stable revision.
    pub stable: Option<String>,
}

impl Start<'_> {
    /// The version that runs.
    pub fn workload(&self) -> Option<&Workload> {
        match self {
            Self::Nothing => None,
            Self::AtRest(old) | Self::Live(old, _) => Some(old),
        }
    }

    /// The parts of `new`, and then those that it no longer has.
    pub(super) fn parts<'a>(&'a self, new: &'a Workload) -> Result<Vec<Simulated<'a>>, TooLarge> {
        let old = self.workload();
        check_size(old, new)?;
        let mut parts =
            Vec::from_iter((0..new.parts.len()).map(|position| Simulated::empty(new, position)));
        match (self, parts.as_mut_slice()) {
            (Self::Live(old, live), [only]) if new.children.is_none() => {
                live.fill(only, old.limits().replicas);
            }
            _ => old.into_iter().for_each(|old| fill_at_rest(&mut parts, old, new)),
        }
        Ok(parts)
    }
}

fn fill_at_rest<'a>(parts: &mut Vec<Simulated<'a>>, old: &'a Workload, new: &Workload) {
    let parents = old.children.as_ref().zip(new.children.as_ref());
    let is_a_release = parents.is_none_or(|(old, new)| old.meaning != new.meaning);
    for (position, before) in old.parts.iter().enumerate() {
        let is_same = |part: &Part| (&part.subset, part.kind) == (&before.subset, before.kind);
        let Some(staying) = new.parts.iter().position(is_same) else {
            parts.push(Simulated::empty(old, position).at_rest(&before.pods).retiring());
            continue;
        };
        let mut part = parts[staying].clone().at_rest(&before.pods);
        let is_edited = part.memory.stable != Some(NEW);
        part.change = match is_edited {
            false => Change::None,
            true if is_a_release => Change::Release,
            true => Change::Own,
        };
        part.exposure = match parents {
            _ if is_a_release && !is_edited => Exposure::None,
            Some((old, new)) => {
                pacing::exposure(&new.all[staying].subset, &old.pod_templates, &new.pod_templates)
            }
            None => Exposure::Full,
        };
        parts[staying] = part;
    }
}

impl Live {
    fn fill(&self, part: &mut Simulated, size: u32) {
        let live = || self.replicas.iter().filter(|r| r.state != ReplicaState::Terminating);
        let age = |hash| self.revisions.iter().position(|(stored, _)| stored == hash);
        let mut hashes =
            Vec::from_iter(live().map(|replica| &replica.revision).chain(&self.stable));
        hashes.sort_by_key(|&hash| (age(hash), hash));
        hashes.dedup();
        for hash in hashes {
            let own = || live().filter(|replica| replica.revision == *hash);
            let stored = age(hash).and_then(|age| self.revisions[age].1.parts.first());
            let has_gate = own().all(|replica| replica.has_gate);
            let revision = part.add_revision(stored.map(|stored| &stored.pods), has_gate);
            for replica in own() {
                let health = match replica.state {
                    ReplicaState::Serving => part.when_ready(revision),
                    _ => Health::NotReady,
                };
                part.add_unit(replica.index.unwrap_or_default(), revision, health);
            }
            if self.stable.as_ref() == Some(hash) {
                part.memory.stable = Some(revision);
            }
        }
        (part.memory.replicas, part.size) = (size, size);
    }
}
