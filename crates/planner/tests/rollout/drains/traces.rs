//! Drains by example. Every write is made, and then the first thing that can happen by itself does.

use tidegate_planner::{Goal, Identity, MinReady, Revision, drain::Cover};

use super::world::{Drained, plan};
use crate::{explore::Model, notation::parse, world::World};

/// All of `units` that have their bit set in `asked` are on the node that is drained.
fn drained(goal: Goal, units: &str, asked: u32) -> Drained {
    let at_rest = World::at_rest(Goal { target: Revision(0), ..goal });
    Drained::new(World { goal, units: parse(units), ..at_rest }, Cover::Possible).asked_for(asked)
}

fn goal(identity: Identity, replicas: u32, surge: u32, unavailable: u32) -> Goal {
    let goal = Goal::new(identity, Revision(0), replicas);
    Goal { max_surge: surge.into(), max_unavailable: unavailable.into(), ..goal }
}

/// Follows the `steps`, each of which must be among the states that can come next.
#[track_caller]
fn goes(mut now: Drained, steps: &str) {
    let mut next = vec![now];
    for step in steps.split(';').map(str::trim) {
        let (units, _) = step.split_once(" →").unwrap();
        next.iter_mut().for_each(Model::normalise);
        let shown = Vec::from_iter(next.iter().map(Drained::show_units));
        let at = shown.iter().position(|state| state == units);
        assert!(at.is_some(), "{units} is not among {shown:?}");
        now = next.swap_remove(at.unwrap());

        let before = now.clone();
        let (writes, breaches) = now.judge(plan);
        assert_eq!((before.show(&writes).1.as_str(), breaches), (step, Vec::new()));
        now.write(&writes, |_| true);
        next = now.later();
        next.push(now);
    }
}

#[test]
fn one_ordinal_stand_in_covers_one_unit_after_another() {
    goes(
        drained(goal(Identity::Ordinal, 2, 1, 0), "A0 A1", 0b11),
        "A0~@ A1~@ → [+A2]; A0~@ A1~@ [A2~] → grant A0~; A1~@ [A2~] → +A0;
         A0~ A1~@ [A2~] → grant A1~; A0~ [A2~] → +A1; A0~ A1~ [A2~] → -A2~; A0~ A1~ → Done",
    );
}

#[test]
fn an_anonymous_stand_in_takes_the_place_of_the_unit_that_it_covered() {
    goes(
        drained(goal(Identity::Anonymous, 1, 1, 1), "A", 0b1),
        "A~@ → [+A]; [A*] A~@ → Waiting for A*; [A~] A~@ → grant A~; [A~] → Done",
    );
}

#[test]
fn without_surge_units_go_in_turn_within_max_unavailable() {
    goes(
        drained(goal(Identity::Ordinal, 2, 0, 1), "A0 A1", 0b11),
        "A0~@ A1~@ → grant A0~; A1~@ → +A0; A0* A1~@ → Waiting for A0*; A0~ A1~@ → grant A1~",
    );
}

#[test]
fn with_no_room_max_unavailable_is_spent_after_the_wait_and_no_more() {
    let mut full = drained(goal(Identity::Ordinal, 3, 1, 1), "A0 A1 A2", 0b11);
    full.world.full = true;
    goes(
        full,
        "A0~@ A1~@ A2~ → [+A3]; A0~@ A1~@ A2~ [A3!] → Waiting for A3!;
         A0~@ A1~@ A2~ [A3!!] → grant A0~; A1~@ A2~ [A3!!] → +A0;
         A0!! A1~@ A2~ [A3!!] → Blocked: RaiseMaxUnavailable { to: 2 }",
    );
}

#[test]
fn a_hold_lends_its_serving_surge_to_a_drain() {
    let held = goal(Identity::Ordinal, 1, 1, 0);
    let held = Goal { target: Revision(1), min_ready: MinReady::Hold, ..held };
    goes(drained(held, "A0 B1~", 0b1), "A0~@ B1~ → grant A0~; B1~ → +A0");
}

#[test]
fn a_stand_in_takes_the_slot_of_a_release_that_does_not_start() {
    let bad = Goal { target: Revision(1), ..goal(Identity::Ordinal, 1, 1, 0) };
    goes(drained(bad, "A0 B1*", 0b1), "A0~@ B1* → -B1*; A0~@ → [+A1]; A0~@ [A1~] → grant A0~");
}

#[test]
fn in_a_pause_an_updated_unit_comes_back_updated() {
    let paused = Goal { target: Revision(1), paused: true, ..goal(Identity::Anonymous, 2, 0, 1) };
    goes(drained(paused, "A B", 0b10), "A~ B@ → grant B; A~ → +B; A~ B~ → Paused");
}
