//! Stories of edits and accidents, played against every kind. Five properties must hold:
//!
//! | Property | Checked by |
//! |---|---|
//! | 1. No claim is deleted that the user asked to keep, or that no template names | [`claims`] |
//! | 2. Once edits stop, writes stop, and no more pods were made than the edits call for | [`play`] |
//! | 3. The floor, the ceiling and a common budget hold after every write | [`budgets`], [`roles`] |
//! | 4. With no faults, a preview shows the same waves, lowest point and peak | [`preview`] |
//! | 5. A parent's children are admitted, and no pod stays drained unexplained | [`play`] |
//!
//! Guarded releases have stories and promises of their own, in [`guard`].
//!
//! `cargo test` plays a sample, and `make simulate` all of them. `SEED=n` plays one story again.

mod budgets;
mod claims;
mod guard;
mod play;
mod preview;
mod random;
mod roles;
mod short;
mod story;

use std::{
    env,
    panic::catch_unwind,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::Instant,
};

use self::story::Story;

/// Why a property does not hold.
type Fault = String;

const FAULTED_ROLLOUTS: usize = 10_000;
/// An unoptimised build is too slow for more than one story in so many.
const SAMPLE: usize = 101;
const MOST_FAULTS_SHOWN: usize = 5;

#[test]
fn seeded_stories_keep_every_property() {
    if let Ok(seed) = env::var("SEED") {
        return check("one seed", vec![random::story(seed.parse().unwrap())]);
    }
    let mut rollouts = 0;
    let stories = (0..).map(random::story).take_while(|story| {
        let is_needed = rollouts < FAULTED_ROLLOUTS;
        rollouts += story.faulted_rollouts();
        is_needed
    });
    check("seeded", sample(stories));
}

#[test]
fn every_short_story_of_two_replicas_keeps_every_property() {
    check("short", sample(short::stories()));
}

fn sample<T>(all: impl Iterator<Item = T>) -> Vec<T> {
    all.step_by(if env::var_os("SIMULATE_ALL").is_some() { 1 } else { SAMPLE }).collect()
}

/// Tries them on every core.
fn first_that_fail<T: Sync>(all: &[T], fails: impl Fn(&T) -> bool + Sync) -> Vec<&T> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let queue = std::iter::from_fn(|| all.get(next.fetch_add(1, Ordering::Relaxed)));
        Vec::from_iter(queue.filter(|story| fails(story)).take(MOST_FAULTS_SHOWN))
    };
    thread::scope(|scope| {
        let threads = thread::available_parallelism().unwrap().get();
        let workers = Vec::from_iter((0..threads).map(|_| scope.spawn(worker)));
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

fn check(title: &str, stories: Vec<Story>) {
    let started = Instant::now();
    let failed = first_that_fail(&stories, |story| fault(story).is_some());
    let reports = Vec::from_iter(failed.into_iter().map(|story| {
        let short = shorten(story.clone());
        format!("{}\n{}", short.title(), fault(&short).unwrap())
    }));
    assert!(reports.is_empty(), "\n{}\n", reports.join("\n\n"));
    let rollouts: usize = stories.iter().map(Story::faulted_rollouts).sum();
    println!(
        "{title}: {} stories, with {rollouts} faulted rollouts, in {:.1?}",
        stories.len(),
        started.elapsed()
    );
}

/// The story's trace, if it ends in a fault.
fn fault(story: &Story) -> Option<String> {
    let panicked = |_| Err(format!("{:?}\nit panicked", story.events));
    catch_unwind(|| play::play(story)).unwrap_or_else(panicked).err()
}

/// Leaves out every event that the fault does not need.
fn shorten(mut story: Story) -> Story {
    for position in (0..story.events.len()).rev() {
        let mut shorter = story.clone();
        shorter.events.remove(position);
        if fault(&shorter).is_some() {
            story = shorter;
        }
    }
    story
}
