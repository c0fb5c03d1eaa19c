//! Rounding, and sizes at the limits of the types.

use tidegate_planner::Amount::{Count, Percent};
use tidegate_planner::{Amount, CREATE_BATCH, Goal, Identity, Memory, Revision, plan};

const LEADER_WORKER_SET: Identity = Identity::Ordinal;
const CLONE_SET: Identity = Identity::Anonymous;

#[test]
fn each_api_rounds_its_own_way() {
    let resolve = |api, max_surge, max_unavailable| {
        let budget =
            Goal { max_surge, max_unavailable, ..Goal::new(api, Revision(0), 10) }.budget();
        (budget.surge, budget.unavailable)
    };
    assert_eq!(resolve(LEADER_WORKER_SET, Percent(25), Percent(25)), (3, 2));
    assert_eq!(resolve(LEADER_WORKER_SET, Count(0), Percent(25)), (0, 2));
    assert_eq!(resolve(LEADER_WORKER_SET, Count(0), Percent(5)), (0, 1));
    assert_eq!(resolve(CLONE_SET, Percent(25), Percent(25)), (3, 2));
    assert_eq!(resolve(CLONE_SET, Count(0), Percent(25)), (0, 3));
    assert_eq!(resolve(CLONE_SET, Count(0), Count(0)), (0, 1));
}

#[test]
fn a_partition_below_a_hundred_percent_leaves_a_pod_to_update() {
    let resolve = |replicas, partition: Amount| {
        Goal { partition, ..Goal::new(CLONE_SET, Revision(0), replicas) }.budget().partition
    };
    assert_eq!(resolve(10, Percent(25)), 3);
    assert_eq!(resolve(10, Percent(99)), 9);
    assert_eq!(resolve(10, Percent(100)), 10);
    assert_eq!(resolve(1, Percent(1)), 1);
    assert_eq!(resolve(10, Count(11)), 10);
}

#[test]
fn billions_of_replicas_are_created_a_batch_at_a_time() {
    for identity in [Identity::Ordinal, Identity::Anonymous] {
        let goal = Goal {
            max_surge: Percent(u32::MAX),
            partition: Percent(50),
            ..Goal::new(identity, Revision(1), u32::MAX)
        };
        let memory = Memory { stable: Some(Revision(0)), ..Memory::default() };
        assert_eq!(plan(&goal, &memory, &[]).actions.len(), CREATE_BATCH as usize);
    }
}
