//! The exhaustive check. `PLANNER_EXTRA_SURPRISES=1` allows every run one more edit or fault.

use std::io::Write;
use std::time::Instant;

use tidegate_planner::{Goal, Identity, Promotion, Revision, UpdateMethod};

use crate::explore::{Bounds, Model, explore};
use crate::step::plan;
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

type Variant = fn(World) -> World;

fn check(name: &str, identity: Identity, bounds: Bounds, variants: &[Variant]) {
    let rollouts = rollouts(identity, bounds);
    let starts = rollouts.iter().flat_map(|world| variants.iter().map(|vary| vary(world.clone())));
    report::<World>(name, plan, bounds, starts);
}

/// Explores, and prints how many states that took.
pub fn report<M: Model>(
    name: &str,
    planner: M::Planner,
    mut bounds: Bounds,
    starts: impl Iterator<Item = M>,
) {
    if let Ok(extra) = std::env::var("PLANNER_EXTRA_SURPRISES") {
        bounds.surprises += extra.parse::<u8>().unwrap();
    }
    let started = Instant::now();
    let states = explore(planner, bounds, starts).unwrap();

    let Bounds { replicas, budget, surprises } = bounds;
    let report = format!(
        "{name}: R ≤ {replicas}, S and U ≤ {budget}, surprises ≤ {surprises}; \
         {states} states in {:.1?}\n",
        started.elapsed()
    );
    // Not `eprint!`, which the test harness would swallow.
    std::io::stderr().write_all(report.as_bytes()).unwrap();
}

const PLAIN: &[Variant] = &[|world| world];
const FULL: &[Variant] = &[|world| World { full: true, ..world }];
const PROBATION: &[Variant] = &[|mut world| {
    (world.is_guarded, world.stored.promotion) = (true, Promotion::Withheld);
    world
}];
const LIFECYCLES: &[Variant] = &[
    |world| World { pods: Pods::Slow, ..world },
    |world| World { pods: Pods::Hooked, ..world },
    |world| World { pods: Pods::Hooked, update: UpdateMethod::InPlace, ..world },
    |world| World { update: UpdateMethod::InPlace, ..world },
    |world| World { update: UpdateMethod::Impossible, ..world },
];

/// One test for each row. It calls the `check` and the variants of the module that lists the rows.
macro_rules! checks {
    ($($name:ident: $identity:ident, $variants:ident, $r:literal, $b:literal, $s:literal;)*) => {$(
        #[test]
        fn $name() {
            let bounds = Bounds { replicas: $r, budget: $b, surprises: $s };
            check(stringify!($name), Identity::$identity, bounds, $variants);
        }
    )*};
}
pub(crate) use checks;

// The columns are the most replicas, the most surge and unavailability, and the surprises.
checks! {
    ordinal_wide:           Ordinal,   PLAIN,      4, 2, 1;
    ordinal_middling:       Ordinal,   PLAIN,      3, 1, 2;
    ordinal_deep:           Ordinal,   PLAIN,      2, 2, 2;
    ordinal_full_cluster:   Ordinal,   FULL,       2, 2, 1;
    ordinal_lifecycles:     Ordinal,   LIFECYCLES, 2, 2, 1;
    ordinal_probation:      Ordinal,   PROBATION,  2, 1, 2;
    anonymous_wide:         Anonymous, PLAIN,      4, 2, 2;
    anonymous_deep:         Anonymous, PLAIN,      2, 1, 3;
    anonymous_full_cluster: Anonymous, FULL,       4, 2, 1;
    anonymous_probation:    Anonymous, PROBATION,  2, 1, 2;
    anonymous_lifecycles:   Anonymous, LIFECYCLES, 2, 1, 2;
}
