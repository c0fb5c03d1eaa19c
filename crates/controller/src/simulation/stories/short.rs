//! Every story of two replicas in which a release is followed by any two events.

use super::story::{Backup, Event, Refused, Release, Retention, Setup, Story, Subject};
use crate::simulation::cluster::Mishap;

const EVENTS: [Event; 15] = [
    Event::Release(Release::V1),
    Event::Release(Release::TooLarge),
    Event::Restart,
    Event::Scale(0),
    Event::Scale(3),
    Event::Partition(1),
    Event::WhenScaled(Retention::Delete),
    Event::LosePod(0),
    Event::Drain(0, 60),
    Event::DeleteRevision(0),
    Event::LoseStatus,
    Event::Restore(Backup::InVelerosOrder, 2),
    Event::Refuse(Refused::Patches),
    Event::FillCluster(0),
    Event::Operator(Mishap::Crash, 1),
];

pub fn stories() -> impl Iterator<Item = Story> {
    let pairs = || EVENTS.into_iter().flat_map(|first| EVENTS.map(|second| (first, second)));
    let starts = setups().flat_map(|setup| [Release::V2, Release::NeverReady].map(|r| (setup, r)));
    starts.flat_map(move |(setup, release)| {
        pairs().map(move |(first, second)| {
            let events = vec![(Event::Release(release), 1), (first, 2), (second, 0)];
            Story { seed: None, setup, events }
        })
    })
}

/// For each subject, one that surges and recreates, and one that has no surge and updates in place
/// if it can. Parents of hash groups are left to the seeded stories.
fn setups() -> impl Iterator<Item = Setup> {
    let subjects = Subject::ALL.into_iter().filter(|it| it.parts() == 1 || !it.has_hash_groups());
    subjects.flat_map(|subject| {
        [false, true].map(|in_place| Setup {
            subject,
            replicas: 2,
            surge: u32::from(!in_place),
            unavailable: u32::from(in_place),
            in_place,
            budget: subject.has_subsets().then_some(1),
        })
    })
}
