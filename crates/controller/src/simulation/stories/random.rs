//! Stories from a seed.

use fastrand::Rng;

use super::story::{Backup, Event, Refused, Release, Retention, Setup, Story, Subject};
use crate::simulation::cluster::Mishap;

const MOST_REPLICAS: u32 = 5;

pub fn story(seed: u64) -> Story {
    let dice = &mut Rng::with_seed(seed);
    let (setup, mut events) = (setup(dice), Vec::new());
    for _ in 0..dice.u8(3..=8) {
        events.extend((dice.u8(..3) == 0).then(|| (edit(dice), wait(dice))));
        // The first fault meets the rollout while it is under way.
        events.push((rollout(dice), dice.u32(0..3)));
        for _ in 0..dice.u8(1..=2) {
            events.push((fault(dice), wait(dice)));
        }
        events.extend(dice.bool().then(|| (Event::Mend, wait(dice))));
    }
    Story { seed: Some(seed), setup, events }
}

pub fn setup(dice: &mut Rng) -> Setup {
    // A parent and its children take several times as long, so they get fewer of the stories.
    let weighted = Subject::ALL.map(|subject| vec![subject; 4 / subject.parts() as usize]).concat();
    let (subject, surge) = (dice.choice(weighted).unwrap(), dice.u32(0..3));
    Setup {
        subject,
        replicas: pick(dice, [1, 1, 2, 2, 3, 3, 4, MOST_REPLICAS]),
        surge,
        unavailable: dice.u32(u32::from(surge == 0)..3),
        in_place: dice.u8(..3) == 0,
        budget: (subject.has_subsets() && dice.bool()).then(|| dice.u32(1..3)),
    }
}

fn rollout(dice: &mut Rng) -> Event {
    use Release::{Crashing, Mistyped, NeverReady, Resized, Slow, TooLarge, V1, V2};
    let releases =
        [V1, V2, V2, Resized, Slow, NeverReady, NeverReady, Crashing, TooLarge, Mistyped];
    if dice.u8(..10) == 0 { Event::Restart } else { Event::Release(pick(dice, releases)) }
}

fn edit(dice: &mut Rng) -> Event {
    match dice.u8(..6) {
        0..3 => Event::Scale(pick(dice, [0, 1, 1, 2, 2, 3, 4, MOST_REPLICAS])),
        3 => Event::Partition(dice.u32(0..3)),
        4 => {
            Event::WhenScaled(pick(dice, [Retention::Retain, Retention::Delete, Retention::Delete]))
        }
        _ => Event::CopyClaim(dice.usize(..10)),
    }
}

fn fault(dice: &mut Rng) -> Event {
    use Backup::{InVelerosOrder, WithPodsLast, WithoutPods};
    use Mishap::{Crash, LostReply, LostRequest};
    use Refused::{Creates, Deletes, NewImages, Patches};
    match dice.u8(..15) {
        0..3 => Event::LosePod(dice.usize(..10)),
        3 => Event::DeleteRevision(dice.usize(..10)),
        4 => Event::LoseStatus,
        5 => {
            let backup = pick(dice, [InVelerosOrder, InVelerosOrder, WithPodsLast, WithoutPods]);
            Event::Restore(backup, pick(dice, [0, 2, 40]))
        }
        6 | 7 => Event::Refuse(pick(dice, [NewImages, Patches, Deletes, Creates])),
        8 => Event::FillCluster(dice.u64(..3)),
        9..12 => Event::Drain(dice.usize(..2), pick(dice, [3, 60, 300])),
        _ => Event::Operator(pick(dice, [Crash, LostReply, LostRequest]), dice.u32(..6)),
    }
}

/// The longest outlasts the wait for room.
fn wait(dice: &mut Rng) -> u32 {
    pick(dice, [0, 1, 1, 2, 3, 6, 15, 140])
}

pub fn pick<T, const N: usize>(dice: &mut Rng, choices: [T; N]) -> T {
    dice.choice(choices).unwrap()
}
