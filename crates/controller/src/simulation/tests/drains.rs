//! Node drains, by a simulated `kubectl drain` and the webhook's own rules.

use tidegate_api::{eviction::REQUEST, reason::Reason, status::Verdict};

use super::{
    CLAIM, CloneSets, Cluster, HashGroups, LeaderWorkerSets, Manifest, group, keeps, replicas,
    running,
};
use crate::simulation::{
    cluster::Mishap,
    manifests::{RolesOf, SubsetsOf},
};

/// Declares a test for each way in which a workload makes pods, from each generic function.
macro_rules! for_every_maker {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn clone_set() {
                super::$name::<super::CloneSets>();
            }

            #[test]
            fn ordinal_groups() {
                super::$name::<super::LeaderWorkerSets>();
            }

            #[test]
            fn hash_groups() {
                super::$name::<super::HashGroups>();
            }
        }
    )*};
}

for_every_maker!(
    with_surge_every_replica_serves_throughout,
    without_surge_they_go_within_max_unavailable,
    a_drain_does_not_wait_for_a_bad_release_or_a_hold,
    a_drain_and_a_rollout_share_the_budgets,
    with_no_room_it_is_blocked_and_says_what_to_change,
    an_abandoned_drain_leaves_no_surge_behind,
    nothing_is_deleted_while_a_disruption_budget_refuses,
    a_grant_is_withdrawn_when_the_floor_needs_it,
    a_crash_of_the_operator_at_any_write_costs_nothing,
    subsets_keep_their_common_budget,
);

const TIMEOUT: &str = "metadata: { annotations: { tidegate.dev/drain-timeout-seconds: '200' } }";

/// With every pod on node 0, and two empty nodes beside it.
fn packed<R: Manifest>(r: u32, s: u32, u: u32, patches: &[&str]) -> Cluster {
    let mut cluster = Cluster::empty();
    cluster.nodes.gpus = vec![1000];
    let mut cluster = cluster.with(R::web(r, s, u, patches));
    cluster.run(15).says(Verdict::Done, "").nodes.gpus = vec![1000; 3];
    cluster.edit("{}");
    cluster
}

impl Cluster {
    /// Expects the drain to be over, with no fewer serving on the way and no more in all.
    #[track_caller]
    fn is_drained(&mut self, fewest: usize, most: usize) -> &mut Self {
        let is_left = |pod: &&serde_json::Value| {
            self.nodes.cordoned.iter().any(|node| pod["spec"]["nodeName"] == *node)
        };
        let (left, log) = (self.store.all("Pod").filter(is_left).count(), &self.log);
        assert_eq!(
            (left, log.fewest_serving, log.most_replicas),
            (0, fewest, most),
            "{}\n{:#?}",
            self.rollout().message,
            log.steps
        );
        self
    }

    fn has_told(&self, reason: Reason) -> bool {
        self.log.events.iter().any(|event| event.reason == reason)
    }
}

fn with_surge_every_replica_serves_throughout<R: Manifest>() {
    for (replicas, unavailable) in [(4, 0), (4, 1), (1, 0), (1, 1)] {
        let mut cluster = packed::<R>(replicas, 1, unavailable, &[&R::image("slow")]);
        cluster.drain(0).run(3).says(Verdict::Waiting, "its stand-in");
        assert!(cluster.evictor.was_told.contains("once its budgets allow; try again"));
        let all = replicas as usize;
        cluster
            .run(120)
            .is_drained(all, all + 1)
            .says(Verdict::Done, "")
            .has(&format!("{all} slow"));
        assert!(cluster.has_told(Reason::Draining) && cluster.has_told(Reason::EvictionGranted));
        assert!(cluster.workload()["status"]["memory"]["drain"].is_null());

        // An upgrade goes on with the next nodes, and may take several at once.
        cluster.nodes.cordoned.clear();
        cluster.drain(1).drain(2).run(120).is_drained(all, all + 1).says(Verdict::Done, "");
    }
}

fn without_surge_they_go_within_max_unavailable<R: Manifest>() {
    packed::<R>(4, 0, 2, &[&R::image("slow")]).drain(0).run(60).is_drained(2, 4).has("4 slow");
}

fn a_drain_does_not_wait_for_a_bad_release_or_a_hold<R: Manifest>() {
    let mut cluster = packed::<R>(2, 1, 0, &[]);
    cluster.edit(&R::image("unready")).run(5).drain(0).run(60);
    cluster.is_drained(2, 3).has("1 unready*, 2 v1").says(Verdict::Waiting, "the rollout waits");

    let mut cluster = packed::<R>(2, 1, 0, &[]);
    cluster.edit(&R::hold()).edit(&R::image("v2")).run(5).drain(0).run(60);
    cluster.is_drained(2, 3).has("2 v1, 1 v2").says(Verdict::Held, "minReadySeconds");
}

fn a_drain_and_a_rollout_share_the_budgets<R: Manifest>() {
    for delay in 0..12 {
        let mut cluster = packed::<R>(4, 1, 1, &[]);
        cluster.edit(&R::image("slow")).run(delay).drain(0).run(120);
        assert!(cluster.log.fewest_serving >= 3, "{delay}: {:#?}", cluster.log.steps);
        let fewest = cluster.log.fewest_serving;
        cluster.is_drained(fewest, 5).has("4 slow").says(Verdict::Done, "");
    }
}

fn with_no_room_it_is_blocked_and_says_what_to_change<R: Manifest>() {
    let mut cluster = packed::<R>(3, 1, 1, &[]);
    cluster.nodes.gpus.truncate(1);
    cluster.drain(0).run(115).says(Verdict::Waiting, "has no room");
    assert_eq!(cluster.log.fewest_serving, 3);
    cluster.run(300).says(Verdict::Blocked, "add capacity, raise maxUnavailable to 2, or set");
    assert!(cluster.evictor.was_told.contains("raise maxUnavailable to 2"));
    assert!(cluster.has_told(Reason::DrainBlocked));
    cluster.nodes.gpus.push(1000);
    cluster.run(120).is_drained(2, 4).says(Verdict::Done, "");

    let mut last = packed::<R>(1, 1, 1, &[TIMEOUT]);
    last.nodes.gpus.truncate(1);
    last.drain(0).run(195).says(Verdict::Blocked, "accept downtime").has("1 v1, 1 v1*");
    assert_eq!(last.run(15).census().serving(), 0);
}

fn an_abandoned_drain_leaves_no_surge_behind<R: Manifest>() {
    for nodes in [3, 1] {
        let mut cluster = packed::<R>(2, 1, 0, &[]);
        let pods = cluster.uids("Pod");
        cluster.nodes.gpus.truncate(nodes);
        cluster.drain(0).run(2).evictor.pods.clear();
        assert_eq!(cluster.run(590).census().staying(), 3);
        cluster.run(150).has("2 v1").says(Verdict::Done, "");
        assert_eq!((cluster.uids("Pod"), cluster.log.fewest_serving), (pods, 2));
        assert!(
            cluster.store.all("Pod").all(|pod| pod["metadata"]["annotations"][REQUEST].is_null())
        );
    }
}

fn nothing_is_deleted_while_a_disruption_budget_refuses<R: Manifest>() {
    let mut cluster = packed::<R>(2, 1, 1, &[]);
    cluster.evictor.meets_a_budget = true;
    cluster.drain(0).run(2000).says(Verdict::Waiting, "its disruption budgets").has("3 v1");
    assert_eq!(cluster.count("delete"), 0);
    cluster.evictor.meets_a_budget = false;
    cluster.run(60).is_drained(2, 3);
}

fn a_grant_is_withdrawn_when_the_floor_needs_it<R: Manifest>() {
    let mut cluster = packed::<R>(3, 0, 1, &[&R::image("slow")]);
    cluster.drain(0).run(2);
    let pods = cluster.store.all("Pod").filter(|pod| !pod.to_string().contains("eviction-grant"));
    let other = crate::simulation::object::name(pods.last().unwrap()).to_owned();
    cluster.store.delete("Pod", &other);
    cluster.run(120).is_drained(2, 3);
    assert!(cluster.has_told(Reason::EvictionWithdrawn));
}

fn a_crash_of_the_operator_at_any_write_costs_nothing<R: Manifest>() {
    for mishap in [Mishap::Crash, Mishap::LostReply, Mishap::LostRequest] {
        for writes in 0..30 {
            let mut cluster = packed::<R>(2, 1, 1, &[]);
            cluster.mishap = Some((writes, mishap));
            cluster.drain(0).run(90).is_drained(2, 3).says(Verdict::Done, "");
        }
    }
}

fn subsets_keep_their_common_budget<R: Manifest>() {
    let budget = "metadata: { annotations: { tidegate.dev/max-unavailable: '1' } }";
    let slow = SubsetsOf::<R>::image("slow");
    packed::<SubsetsOf<R>>(4, 0, 2, &[&slow]).drain(0).run(120).is_drained(0, 4);
    packed::<SubsetsOf<R>>(4, 0, 2, &[&slow, budget]).drain(0).run(120).is_drained(3, 4);
    packed::<SubsetsOf<R>>(4, 1, 0, &[&slow, budget]).drain(0).run(120).is_drained(4, 6);
    for delay in 0..10 {
        let mut cluster = packed::<SubsetsOf<R>>(4, 0, 2, &[budget]);
        cluster.edit(&slow).run(delay).drain(0).run(200).is_drained(3, 4).has("4 slow");
    }

    let mut full = packed::<SubsetsOf<R>>(4, 0, 2, &[budget]);
    full.nodes.gpus.truncate(1);
    full.drain(0).run(200).says(Verdict::Blocked, "tidegate.dev/max-unavailable cannot spare");
    assert!(full.evictor.was_told.contains("cannot spare"));
    assert_eq!(full.log.fewest_serving, 3);
}

#[test]
fn a_pause_keeps_each_replica_on_its_revision() {
    fn check<R: Manifest>(pause: &str, surge: u32, fewest: usize) {
        let mut cluster = packed::<R>(4, surge, 1 - surge, &[]);
        cluster.nodes.gpus.truncate(1);
        cluster.edit(&R::partition(2)).edit(&R::image("v2")).run(30);
        cluster.edit(pause).edit(&R::partition(0)).nodes.gpus.push(1000);
        cluster.drain(0).run(120).is_drained(fewest, 4 + surge as usize);
        cluster.has("2 v1, 2 v2").says(Verdict::Held, "paused");
    }
    for (surge, fewest) in [(1, 4), (0, 3)] {
        check::<CloneSets>(&CloneSets::budgets("paused: true"), surge, fewest);
        let pause = "metadata: { annotations: { tidegate.dev/paused: 'true' } }";
        check::<LeaderWorkerSets>(pause, surge, fewest);
    }
}

#[test]
fn a_pod_with_claims_gets_no_stand_in_and_keeps_them() {
    for replicas in [1, 3] {
        let mut cluster = packed::<CloneSets>(replicas, 1, 0, &[&CloneSets::with_claims()]);
        let (claims, all) = (cluster.uids(CLAIM), replicas as usize);
        cluster.drain(0).run(60).is_drained(all - 1, all).says(Verdict::Done, "");
        assert_eq!(cluster.uids(CLAIM), claims);
    }
}

#[test]
fn a_stand_ins_claims_follow_the_retention_policy_and_no_others_go() {
    for (policy, left) in [("Delete", 4), ("Retain", 6)] {
        let retention = LeaderWorkerSets::retention(&format!("whenScaled: {policy}")).unwrap();
        let mut cluster =
            packed::<LeaderWorkerSets>(2, 1, 0, &[&LeaderWorkerSets::with_claims(), &retention]);
        let claims = cluster.names(CLAIM);
        cluster.drain(0).run(90).is_drained(2, 3);
        keeps(&cluster, &claims);
        assert_eq!(cluster.names(CLAIM).len(), left);
    }
}

#[test]
fn a_request_for_a_member_that_has_moved_does_not_take_its_successor() {
    let mut cluster = packed::<LeaderWorkerSets>(1, 1, 0, &[]);
    cluster.drain(0).run(2);
    // The request for the worker comes too late: the group is replaced by then.
    cluster.evictor.pods.retain(|pod| pod == "web-0");
    cluster.run(15).is_drained(1, 2).says(Verdict::Done, "");
    let pods = cluster.uids("Pod");
    cluster.evictor.pods.push("web-0-1".into());
    cluster.run(15);
    assert_eq!((cluster.uids("Pod"), cluster.evictor.pods.len()), (pods, 0));
}

#[test]
fn an_eviction_is_no_failure_whatever_the_restart_policy() {
    for policy in ["RecreateGroupOnPodRestart", "RecreateGroupAfterStart", "None"] {
        let policy = group(&format!("size: 3, restartPolicy: {policy}"));
        // The members of each group are on different nodes.
        let mut cluster = running::<LeaderWorkerSets>(2, 1, 0, &[&policy]);
        cluster.edit("{}").drain(1).run(120).is_drained(2, 3).says(Verdict::Done, "");
        assert!(cluster.workload()["status"]["groupRestarts"].is_null());
    }
}

#[test]
fn an_eviction_does_not_count_against_max_group_restarts() {
    let budget = group("size: 3, maxGroupRestarts: 0");
    let mut cluster = running::<LeaderWorkerSets>(2, 1, 0, &[&budget]);
    cluster.edit("{}").drain(1).run(120).is_drained(2, 3).says(Verdict::Done, "");
}

#[test]
fn a_rollout_of_labels_waits_for_a_drain_and_replaces_no_other_pod() {
    let mut cluster =
        running::<CloneSets>(3, 1, 0, &[&CloneSets::budgets("type: InPlaceIfPossible")]);
    let elsewhere = cluster.store.all("Pod").filter(|pod| pod["spec"]["nodeName"] != "node-0");
    let staying =
        Vec::from_iter(elsewhere.map(|pod| crate::simulation::object::name(pod).to_owned()));
    cluster.edit("{}").drain(0).run(1);
    cluster.edit("spec: { template: { metadata: { labels: { team: blue } } } }").run(120);
    cluster.is_drained(3, 4).says(Verdict::Done, "");
    assert!(!staying.is_empty() && staying.iter().all(|pod| cluster.names("Pod").contains(pod)));
}

#[test]
fn a_replica_that_does_not_serve_or_has_a_timeout_of_zero_is_evicted_at_once() {
    let mut cluster = packed::<LeaderWorkerSets>(2, 1, 0, &[&TIMEOUT.replace("200", "0")]);
    assert_eq!(cluster.drain(0).run(1).census().serving(), 0);

    let mut cluster = packed::<LeaderWorkerSets>(0, 1, 0, &[&LeaderWorkerSets::image("unready")]);
    cluster.edit(&replicas(3)).run(5).drain(0).run(1);
    assert_eq!((cluster.evictor.pods.len(), cluster.evictor.was_told.as_str()), (0, ""));
}

#[test]
fn a_request_that_no_controller_takes_up_passes_after_a_minute() {
    let mut cluster = packed::<CloneSets>(1, 1, 0, &[]);
    cluster.drain(0).run_without_operator(55).has("1 v1").run_without_operator(15).has("");
}

#[test]
fn roles_keep_their_floors_and_ceilings() {
    fn check<R: Manifest>() {
        type Two<R> = RolesOf<R, 2>;
        let slow = RolesOf::<R>::image("slow");
        packed::<RolesOf<R>>(2, 1, 0, &[&slow])
            .drain(0)
            .run(120)
            .is_drained(4, 6)
            .says(Verdict::Done, "");
        packed::<RolesOf<R>>(1, 1, 0, &[&slow])
            .drain(0)
            .run(120)
            .is_drained(2, 4)
            .says(Verdict::Done, "");
        packed::<RolesOf<R>>(3, 0, 2, &[&slow]).drain(0).run(120).is_drained(2, 6);
        // A lone role takes one slice down at a time.
        packed::<Two<R>>(1, 0, 1, &[&slow]).drain(0).run(120).is_drained(2, 4);

        let mut bad = packed::<RolesOf<R>>(2, 1, 0, &[]);
        bad.edit(&RolesOf::<R>::image("unready")).run(5).drain(0).run(120);
        bad.is_drained(4, 6).has("2 unready*, 4 v1");
        for delay in 0..15 {
            let mut rolling = packed::<RolesOf<R>>(2, 1, 0, &[]);
            rolling.edit(&slow).run(delay).drain(0).run(200).is_drained(4, 6).has("4 slow");
        }

        let mut full = packed::<RolesOf<R>>(2, 1, 0, &[]);
        full.nodes.gpus.truncate(1);
        full.drain(0).run(300).says(Verdict::Blocked, "its role cannot spare");
        assert_eq!(full.log.fewest_serving, 4);
    }
    check::<LeaderWorkerSets>();
    check::<HashGroups>();
}
