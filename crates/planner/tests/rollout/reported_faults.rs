//! Cases that users of LeaderWorkerSet and CloneSet have reported going wrong.

use tidegate_planner::Amount::Percent;
use tidegate_planner::SurgeFirst;

use crate::story::{anonymous, ordinal};

#[test]
fn max_unavailable_rolls_that_many_groups_at_a_time() {
    ordinal(6, 0, 2)
        .template('B')
        .goes("A0 A1 A2 A3 A4 A5 → -A5 -A4; A0 A1 A2 A3 → +B4 +B5; A0 A1 A2 A3 B4 B5 → -A3 -A2");
}

#[test]
fn a_sick_group_goes_first() {
    ordinal(3, 0, 1)
        .template('B')
        .goes("A0* A1 A2 → -A0*; A1 A2 → +B0; B0* A1 A2 → Waiting for B0*; B0 A1 A2 → -A2");
}

#[test]
fn a_good_image_replaces_groups_that_all_broke() {
    ordinal(4, 1, 0)
        .template('B')
        .goes("A0* A1* A2* A3* → +B4; A0* A1* A2* A3* B4 → -A3* -A2* -A1* -A0*")
        .goes("B4 → +B0 +B1 +B2 +B3; B0 B1 B2 B3 B4 → -B4; B0 B1 B2 B3 → Done");
}

#[test]
fn a_partition_rests_with_no_surge_left() {
    ordinal(4, 2, 0)
        .partition(3)
        .template('B')
        .goes("A0 A1 A2 A3 → +B4; A0 A1 A2 A3 B4 → -A3; A0 A1 A2 B4 → +B3")
        .goes("A0 A1 A2 B3 B4 → -B4; A0 A1 A2 B3 → Done");
}

#[test]
fn two_large_groups_become_four_small_ones_on_a_full_cluster() {
    ordinal(2, 0, 1)
        .template('H')
        .replicas(4)
        .goes("A0 A1 → +H2 +H3; A0 A1 H2!! H3!! → -A1; A0 H2~ H3~ → +H1")
        .goes("A0 H1! H2 H3 → -A0; H1* H2 H3 → +H0; H0 H1 H2 H3 → Done");
}

#[test]
fn with_no_unavailability_a_large_group_stays_and_says_why() {
    ordinal(1, 1, 0)
        .template('H')
        .replicas(2)
        .goes("A0 → +H1 +H2; A0 H1!! H2!! → Blocked: AllowDowntime { max_unavailable: Some(1) }");
}

#[test]
fn a_quarter_of_one_replica_is_one_surge_and_no_downtime() {
    ordinal(1, Percent(25), Percent(25)).template('B').goes("A0 → +B1; A0 B1 → -A0");
}

#[test]
fn with_no_wait_surge_and_unavailability_are_spent_together() {
    anonymous(4, 1, 1)
        .edit(|goal| goal.surge_first = SurgeFirst::Off)
        .template('X')
        .goes("4A → -A +X; 3A X* → +X; 3A 2X* → Waiting for X*");
}

#[test]
fn all_surge_slots_stay_in_use_while_pods_turn_ready_unevenly() {
    anonymous(20, Percent(25), 0)
        .template('B')
        .goes("20A → +5B; 20A 2B 3B* → -2A; 18A 2B 3B* → +2B; 18A 3B 4B* → -A; 17A 3B 4B* → +B");
}

#[test]
fn surge_can_be_stepped_up_in_a_hold() {
    let mut story = anonymous(4, 0, 0).hold().template('B');
    for surge in 1..=4 {
        let steps = format!("4A~ {}B~ → +B; 4A~ {surge}B~ → Held by B~", surge - 1);
        story = story.surge(surge).goes(&steps);
    }
}

#[test]
fn a_huge_min_ready_seconds_does_not_block_a_scale_in() {
    anonymous(5, 0, 0).hold().replicas(3).goes("5A~ → -2A~; 3A~ → Done");
}

#[test]
fn no_more_new_pods_are_made_than_partition_leaves() {
    anonymous(8, Percent(50), 0)
        .partition(6)
        .template('B')
        .goes("8A → +2B; 8A B B* → -A; 7A B B* → Waiting for B*; 7A 2B → -A; 6A 2B → Done");
}

#[test]
fn a_revert_takes_only_the_pending_pod() {
    anonymous(1, Percent(50), 0)
        .template('B')
        .goes("A → +B")
        .template('A')
        .goes("A B! → -B!; A → Done");
}

#[test]
fn an_edit_while_paused_makes_no_new_pods() {
    anonymous(2, 1, 0)
        .pause()
        .template('B')
        .goes("2A → Paused")
        .replicas(3)
        .goes("2A → +A")
        .replicas(1)
        .goes("3A → -2A; A → Paused");
}
