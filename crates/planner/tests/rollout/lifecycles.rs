//! Units that are marked, held by a hook, updated in place or terminating, and the caller's ranks.

use tidegate_planner::Amount::Percent;
use tidegate_planner::{
    Action, Cause, Goal, Identity, Memory, Replacement, Unit, UpdateMethod, Updates, plan,
};

use crate::notation::{parse, revision};
use crate::story::{anonymous, ordinal};

#[test]
fn an_update_in_place_spends_max_unavailable() {
    anonymous(3, 0, 1)
        .updated(UpdateMethod::InPlace)
        .template('B')
        .goes("3A → ^A; 2A B? → Waiting for B?; 2A B^ → Waiting for B^; 2A B → ^A");
}

#[test]
fn a_bad_update_in_place_is_reverted_in_place() {
    anonymous(2, 0, 1)
        .updated(UpdateMethod::InPlace)
        .template('X')
        .goes("A A → ^A; A X*^ → Waiting for X*^")
        .template('A')
        .goes("A X*^ → ^X*^; A A → Done");
}

#[test]
fn a_surge_group_covers_for_an_update_in_place() {
    ordinal(1, 1, 0)
        .updated(UpdateMethod::InPlace)
        .template('B')
        .goes("A0 → +B1; A0 B1 → ^A0; B0^ B1 → Waiting for B0^; B0 B1 → -B1");
}

#[test]
fn a_change_that_cannot_be_made_in_place_is_reported() {
    anonymous(2, 1, 1).updated(UpdateMethod::Impossible).template('B').goes("A A → Blocked by A");
}

#[test]
fn on_delete_replaces_only_what_the_user_deletes() {
    anonymous(3, 1, 1)
        .edit(|goal| goal.updates = Updates::OnDelete)
        .template('B')
        .goes("3A → Held by A; A → +2B; A 2B → Held by A")
        .replicas(2)
        .goes("A 2B → -A; 2B → Done")
        .template('C')
        .replicas(1)
        .goes("A B* → -B*");
}

#[test]
fn a_marked_unit_goes_within_the_budget() {
    anonymous(2, 1, 0).goes("A A' → +A; A A' A* → Waiting for A*; A A' A → -A'; A A → Done");
    anonymous(2, 0, 1).goes("A' A' → -A'; A' → +A; A' A* → Waiting for A*; A' A → -A'");
}

#[test]
fn a_marked_unit_is_the_one_that_a_scale_in_takes() {
    anonymous(3, 0, 1).replicas(2).goes("A* A A' → -A'");
}

#[test]
fn a_unit_held_for_removal_is_revived_by_a_revert_if_it_may_be() {
    let held = || anonymous(2, 0, 1).template('B').goes("A A → -A; A A# → Waiting for A#");
    held().template('A').goes("A A# → <A#; A A → Done");
    held().template('A').goes("A A## → Waiting for A##; A → +A");
}

#[test]
fn terminating_units_count_against_the_ceiling_on_request() {
    let rolling = || anonymous(15, Percent(25), 0).template('B');
    rolling().goes("11A 4A† 4B → +4B");
    rolling()
        .edit(|goal| goal.replacement = Replacement::TerminationComplete)
        .goes("11A 4A† 4B → Waiting for A†; 11A 3A† 4B → +B");
}

#[test]
fn a_replica_waits_for_its_own_index() {
    ordinal(2, 1, 0).template('X').goes("A0† A1 X2* → Waiting for X2*; A1 X2* → +A0");
}

#[test]
fn the_scale_up_limit_paces_creates_by_min_ready_seconds() {
    anonymous(1, 0, 1)
        .edit(|goal| goal.scale_up_limit = Some(2.into()))
        .replicas(6)
        .goes("A → +2A; A 2A~ → Waiting for A~ to mature; 2A A~ → +A");
}

#[test]
fn the_scale_up_limit_lets_stable_be_repaired_during_a_hold() {
    anonymous(3, 1, 0)
        .edit(|goal| goal.scale_up_limit = Some(1.into()))
        .hold()
        .template('B')
        .goes("3A~ → +B; 2A~ B~ → +A");
}

#[test]
fn scale_in_and_update_each_follow_their_own_rank() {
    let ranked =
        |(scale_in_rank, update_rank)| Unit { scale_in_rank, update_rank, ..parse("A")[0] };
    let units = [(1, 1), (0, 2), (2, 0)].map(ranked);
    let actions = |target, replicas| {
        let goal = Goal::new(Identity::Anonymous, revision(target), replicas);
        plan(&goal, &Memory::default(), &units).actions
    };
    assert_eq!(actions('A', 2), [Action::Remove { unit: 1, cause: Cause::Scale }]);
    assert_eq!(actions('B', 3), [Action::Remove { unit: 2, cause: Cause::Replace }]);
}

#[test]
fn a_create_says_why() {
    let cause = |target, replicas, units| {
        let goal = Goal::new(Identity::Ordinal, revision(target), replicas);
        let memory = Memory { stable: Some(revision('A')), replicas: 2, rollout: None };
        let goal = Goal { max_surge: 1.into(), max_unavailable: 0.into(), ..goal };
        match plan(&goal, &memory, &parse(units)).actions[..] {
            [Action::Create { cause, .. }] => Some(cause),
            _ => None,
        }
    };
    assert_eq!(cause('A', 3, "A0 A1"), Some(Cause::Scale));
    assert_eq!(cause('A', 2, "A1"), Some(Cause::Repair));
    assert_eq!(cause('B', 2, "A0 A1"), Some(Cause::Surge));
    assert_eq!(cause('B', 2, "A0 B2"), Some(Cause::Replace));
}
