//! Times one call of `plan` on 10,000 units: `cargo bench -p tidegate-planner`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tidegate_planner::{Amount, Goal, Health, Identity, Memory, Revision, Unit, plan};

const UNITS: u32 = 10_000;
const OLD: Revision = Revision(0);
const NEW: Revision = Revision(1);

fn main() {
    for identity in [Identity::Ordinal, Identity::Anonymous] {
        let rest = Goal {
            max_surge: Amount::Percent(25),
            max_unavailable: Amount::Percent(25),
            ..Goal::new(identity, OLD, UNITS)
        };
        let rolling = Goal { target: NEW, ..rest };
        let cases = [
            ("at rest", rest, 0),
            ("starting a rollout", rolling, 0),
            ("in mid-rollout", rolling, UNITS / 2),
            ("with a partition", Goal { partition: Amount::Percent(25), ..rolling }, UNITS / 2),
            ("scaling in by half", Goal { replicas: UNITS / 2, ..rest }, 0),
        ];
        for (name, goal, updated) in cases {
            let mut units = shuffled_units(updated);
            let shuffled = median(&goal, &units).as_micros();
            units.sort_by_key(|unit| unit.index);
            let by_index = median(&goal, &units).as_micros();
            println!("{identity:?}, {name}: {by_index} µs by index, {shuffled} µs shuffled");
        }
    }
}

fn shuffled_units(updated: u32) -> Vec<Unit> {
    let mut rng = fastrand::Rng::with_seed(0);
    let unit = |index| Unit {
        index,
        scale_in_rank: rng.u32(..),
        update_rank: rng.u32(..),
        ..Unit::new(if index < UNITS - updated { OLD } else { NEW }, Health::Available)
    };
    let mut units: Vec<_> = (0..UNITS).map(unit).collect();
    rng.shuffle(&mut units);
    units
}

fn median(goal: &Goal, units: &[Unit]) -> Duration {
    let memory = Memory { stable: Some(OLD), replicas: UNITS, rollout: None };
    let time = |_| {
        let started = Instant::now();
        black_box(plan(black_box(goal), &memory, black_box(units)));
        started.elapsed()
    };
    let mut times: Vec<_> = (0..501).map(time).collect();
    times.sort_unstable();
    times[times.len() / 2]
}
