//! Every run in which a node is drained: at rest, or at any point of a rollout.

use tidegate_planner::{
    Goal, Identity, Revision,
    drain::{Cover, Eviction, Step},
};

use super::world::{Drained, Planner, plan};
use crate::{
    exhaustive::{checks, report, rollouts},
    explore::{Bounds, explore},
    promises::Promise,
    world::{Pods, World},
};

type Variant = fn(World) -> Drained;

const PLAIN: &[Variant] = &[|world| Drained::new(world, Cover::Possible)];
const FULL: &[Variant] = &[|world| Drained::new(World { full: true, ..world }, Cover::Possible)];
const LIFECYCLES: &[Variant] = &[
    |world| Drained::new(World { pods: Pods::Slow, ..world }, Cover::Possible),
    |world| Drained::new(World { pods: Pods::Hooked, ..world }, Cover::Possible),
];
const CLAIMS: &[Variant] = &[|world| Drained::new(world, Cover::HasClaims)];

/// With and without an edit of the template, and with any units asked for. So the first surprise
/// is on top of a drain.
fn drains(identity: Identity, bounds: Bounds, variants: &[Variant]) -> Vec<Drained> {
    let at_rest =
        |world: &World| World { goal: Goal { target: Revision(0), ..world.goal }, ..world.clone() };
    let worlds = rollouts(identity, bounds).into_iter().flat_map(|world| [at_rest(&world), world]);
    let varied = worlds.flat_map(|world| variants.iter().map(move |vary| vary(world.clone())));
    let asked =
        |start: Drained| (1..1 << start.world.units.len()).map(move |bits| start.asked_for(bits));
    varied.flat_map(asked).collect()
}

fn check(name: &str, identity: Identity, bounds: Bounds, variants: &[Variant]) {
    let starts = drains(identity, bounds, variants).into_iter();
    report::<Drained>(&format!("drains, {name}"), plan, bounds, starts);
}

// The columns are the most replicas, the most surge and unavailability, and the surprises.
checks! {
    ordinal_wide:           Ordinal,   PLAIN,      3, 1, 1;
    ordinal_deep:           Ordinal,   PLAIN,      2, 1, 2;
    ordinal_more_surge:     Ordinal,   PLAIN,      2, 2, 1;
    ordinal_full_cluster:   Ordinal,   FULL,       2, 1, 1;
    ordinal_lifecycles:     Ordinal,   LIFECYCLES, 2, 1, 1;
    anonymous_wide:         Anonymous, PLAIN,      3, 2, 1;
    anonymous_deep:         Anonymous, PLAIN,      2, 1, 2;
    anonymous_full_cluster: Anonymous, FULL,       3, 1, 1;
    anonymous_lifecycles:   Anonymous, LIFECYCLES, 2, 1, 1;
    anonymous_claims:       Anonymous, CLAIMS,     3, 1, 1;
}

fn with_grants(world: &Drained, grant: fn(Eviction) -> Eviction) -> Step {
    let mut step = plan(world);
    step.drain.states.iter_mut().for_each(|state| state.eviction = grant(state.eviction));
    step
}

#[test]
fn the_check_finds_a_planner_that_grants_everything_or_nothing() {
    let grants_all: Planner = |world| {
        with_grants(world, |it| if it == Eviction::NotAsked { it } else { Eviction::Granted })
    };
    let grants_none: Planner = |world| with_grants(world, |it| it.min(Eviction::Asked));
    let bounds = Bounds { replicas: 2, budget: 1, surprises: 0 };
    for (saboteur, number) in [(grants_all, 2), (grants_none, 6)] {
        let found =
            explore(saboteur, bounds, drains(Identity::Ordinal, bounds, PLAIN)).unwrap_err();
        assert_eq!(found.breaches[0].0, Promise::Drain(number), "{found:?}");
    }
}
