//! The exhaustive check. `PLANNER_EXTRA_SURPRISES=1` allows every run one more edit or fault.

use std::io::Write;
use std::time::Instant;

use tidegate_planner::{Goal, Identity, Revision, UpdateMethod, plan};

use crate::explore::{Bounds, explore};
use crate::world::{Pods, World};

/// Workloads at rest whose template has just been edited, for every size, budget and partition.
pub fn rollouts(identity: Identity, bounds: Bounds) -> Vec<World> {
    let mut worlds = Vec::new();
    for replicas in 0..=bounds.replicas {
        let rest = World::at_rest(Goal::new(identity, Revision(0), replicas));
        for partition in 0..replicas.max(1) {
            for surge in 0..=bounds.budget {
                for unavailable in 0..=bounds.budget {
                    let goal = Goal {
                        target: Revision(1),
                        max_surge: surge.into(),
                        max_unavailable: unavailable.into(),
                        partition: partition.into(),
                        ..rest.goal
                    };
                    worlds.push(World { goal, ..rest.clone() });
                }
            }
        }
    }
    worlds
}

fn check(name: &str, identity: Identity, mut bounds: Bounds, variants: &[fn(World) -> World]) {
    if let Ok(extra) = std::env::var("PLANNER_EXTRA_SURPRISES") {
        bounds.surprises += extra.parse::<u8>().unwrap();
    }
    let rollouts = rollouts(identity, bounds);
    let starts = rollouts.iter().flat_map(|world| variants.iter().map(|vary| vary(world.clone())));
    let started = Instant::now();
    let states = explore(plan, bounds, starts).unwrap();

    let Bounds { replicas, budget, surprises } = bounds;
    let report = format!(
        "{identity:?}, {name}, R ≤ {replicas}, S and U ≤ {budget}, surprises ≤ {surprises}: \
         {states} states in {:.1?}\n",
        started.elapsed()
    );
    // Not `eprint!`, which the test harness would swallow.
    std::io::stderr().write_all(report.as_bytes()).unwrap();
}

macro_rules! for_both_identities {
    ($($name:ident: $bounds:expr, $variants:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn ordinal() {
                check(stringify!($name), Identity::Ordinal, $bounds, $variants);
            }

            #[test]
            fn anonymous() {
                check(stringify!($name), Identity::Anonymous, $bounds, $variants);
            }
        }
    )*};
}

for_both_identities! {
    wide: Bounds { replicas: 4, budget: 2, surprises: 1 }, &[|world| world];
    deep: Bounds { replicas: 2, budget: 2, surprises: 2 }, &[|world| world];
    full_cluster: Bounds { replicas: 2, budget: 2, surprises: 1 }, &[
        |world| World { full: true, ..world },
    ];
    lifecycles: Bounds { replicas: 2, budget: 1, surprises: 1 }, &[
        |world| World { pods: Pods::Slow, ..world },
        |world| World { pods: Pods::Hooked, ..world },
        |world| World { pods: Pods::Hooked, update: UpdateMethod::InPlace, ..world },
        |world| World { update: UpdateMethod::Impossible, ..world },
    ];
}
