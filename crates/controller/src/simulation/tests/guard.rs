//! Guarded releases. Readings are 10 s apart.

use serde_json::Value;
use tidegate_api::{
    reason::Reason,
    rollout_policy::{Command, KIND, PULL_POD, Phase},
    status::Verdict::{Blocked, Done, Held, Waiting},
    template::items,
};

use super::{CLAIM, CloneSets, Cluster, HashGroups, LeaderWorkerSets, Manifest, keeps, running};
use crate::{
    model::{guard::Answer, step::Verb},
    simulation::{
        manifests::{RolesOf, SubsetsOf},
        object::holds,
        policy::POLICY,
    },
};

/// Declares a test for each kind, from each generic function.
macro_rules! for_every_kind {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use super::*;
            for_every_kind!($name:
                clone_set CloneSets, ordinal_groups LeaderWorkerSets, hash_groups HashGroups,
                subsets_of_clone_sets SubsetsOf<CloneSets>, subsets_of_groups SubsetsOf<LeaderWorkerSets>,
                roles RolesOf<LeaderWorkerSets>);
        }
    )*};
    ($name:ident: $($test:ident $kind:ty),*) => {$(
        #[test]
        fn $test() {
            super::$name::<$kind>();
        }
    )*};
}

for_every_kind!(
    a_good_release_takes_its_steps,
    one_that_turns_ready_and_then_restarts_is_rolled_back_within_the_floor,
    a_missing_image_costs_nothing_even_without_surge,
    a_failed_release_can_be_held_and_then_aborted,
    a_rollback_works_once_every_replica_runs_the_release,
    a_new_template_follows_the_rollback_under_way,
    a_release_is_held_while_its_policy_is_missing_or_has_a_rival,
);

const TWO_STEPS: &str =
    "steps: [{ replicas: 1, soak: 30s }, { replicas: 50%, soak: 10s, approval: true }]";
const ERRORS: &str = "checks: [{ name: errors, query: 'errors{$canary}[$interval]', max: 0.02 }]";

fn guarded<R: Manifest>(r: u32, s: u32, u: u32, policy: &str, tag: &str) -> Cluster {
    let mut cluster = running::<R>(r, s, u, &[]);
    cluster.metrics = Answer::Values(vec![0.0]);
    cluster.guard(policy).edit(&R::image(tag));
    cluster
}

impl Cluster {
    /// Like `has`, for each role if there are several.
    #[track_caller]
    fn runs(&mut self, expected: &[(usize, &str)]) -> &mut Self {
        let roles = items(&self.workload()["spec"]["roles"]).len().max(1);
        let parts =
            Vec::from_iter(expected.iter().map(|(count, tag)| format!("{} {tag}", count * roles)));
        self.has(&parts.join(", "))
    }

    #[track_caller]
    fn kept_serving(&mut self, least: usize) -> &mut Self {
        let roles = items(&self.workload()["spec"]["roles"]).len().max(1);
        assert!(
            self.log.fewest_serving >= least * roles,
            "{}: {:#?}",
            self.log.fewest_serving,
            self.log.steps
        );
        self
    }

    fn pull_pods(&self) -> Vec<&Value> {
        self.store
            .all("Pod")
            .filter(|pod| pod["metadata"]["labels"][PULL_POD].is_string())
            .collect()
    }

    fn times_told(&self, reason: Reason) -> usize {
        self.log.events.iter().filter(|event| event.reason == reason).count()
    }
}

fn a_good_release_takes_its_steps<R: Manifest>() {
    for (surge, unavailable) in [(1, 0), (0, 1)] {
        let mut cluster = guarded::<R>(6, surge, unavailable, TWO_STEPS, "v2");
        cluster
            .run(30)
            .says(Waiting, "step 1 of 2: soaked for 20s of 30s")
            .runs(&[(5, "v1"), (1, "v2")]);
        assert!(holds(cluster.workload(), "Reconciling"));
        cluster.run(600).says(Held, "step 2 of 2: it has soaked").runs(&[(3, "v1"), (3, "v2")]);
        cluster.order(Command::Approve).run(60).says(Done, "").runs(&[(6, "v2")]);
        cluster.kept_serving(6 - unavailable as usize);
        assert_eq!((cluster.release(), cluster.pull_pods().len()), (None, 0));
        assert!(!cluster.workload()["status"].to_string().contains("Reconciling"));
        assert_eq!(
            [Reason::ReleaseStarted, Reason::StepPassed, Reason::ReleaseAccepted]
                .map(|it| cluster.times_told(it)),
            [1, 2, 1]
        );

        // It is the stable revision now.
        cluster.edit(&R::image("v3")).run(20).order(Command::Abort).run(30).runs(&[(6, "v2")]);
    }
}

fn one_that_turns_ready_and_then_restarts_is_rolled_back_within_the_floor<R: Manifest>() {
    let mut cluster = guarded::<R>(4, 1, 1, "", "flap");
    let workload = cluster.workload().clone();
    cluster.run(200).says(Blocked, "was rolled back, as check faulty-replicas read");
    cluster.runs(&[(4, "v1")]).kept_serving(3);
    assert_eq!(cluster.workload()["spec"], workload["spec"]);
    assert!(holds(cluster.workload(), "Stalled") && !holds(cluster.workload(), "Reconciling"));
    assert_eq!(
        (cluster.times_told(Reason::RolledBack), cluster.times_told(Reason::ReadingFailed)),
        (1, 2)
    );
    assert_eq!(cluster.workload()["status"]["updatedReplicas"].as_u64().unwrap_or(0), 0);

    // Scaling goes on, and neither that nor the policy's end revives it.
    cluster.store.remove(KIND, POLICY);
    cluster
        .restart_operator()
        .edit(&R::scaled(6))
        .run(60)
        .says(Blocked, "rolled back")
        .runs(&[(6, "v1")]);
    cluster.edit(&R::image("v1")).run(10).says(Done, "");
    assert_eq!((cluster.count("create Pod"), cluster.release()), (0, None));
}

fn a_missing_image_costs_nothing_even_without_surge<R: Manifest>() {
    let mut cluster = guarded::<R>(2, 0, 1, "startTimeout: 1m", "missing");
    cluster.run(55).says(Waiting, "cannot pull image \"app:missing\"");
    assert_eq!(cluster.pull_pods().len(), 1);
    cluster
        .run(30)
        .says(Blocked, "as it made no progress for 1m: web-pull-")
        .runs(&[(2, "v1")])
        .kept_serving(2);
    assert_eq!(cluster.pull_pods().len(), 0);
}

fn a_failed_release_can_be_held_and_then_aborted<R: Manifest>() {
    let mut cluster = guarded::<R>(4, 1, 0, &format!("{ERRORS}, onFailure: Hold"), "v2");
    cluster.metrics = Answer::Values(vec![0.01, 0.5]);
    cluster.run(60).says(Blocked, "is held, as check errors read 0.5, and allows at most 0.02");
    cluster.runs(&[(3, "v1"), (1, "v2")]).edit(&R::scaled(6)).run(30).runs(&[(5, "v1"), (1, "v2")]);
    cluster
        .order(Command::Abort)
        .run(30)
        .says(Blocked, "was rolled back, as check errors")
        .runs(&[(6, "v1")]);

    // A retry applies once.
    cluster
        .order(Command::Retry)
        .run(20)
        .runs(&[(5, "v1"), (1, "v2")])
        .run(100)
        .says(Blocked, "is held");
    cluster.order(Command::Promote).run(60).says(Done, "").runs(&[(6, "v2")]).kept_serving(4);
}

fn a_rollback_works_once_every_replica_runs_the_release<R: Manifest>() {
    let steps = "steps: [{ replicas: 100%, soak: 10s, approval: true }]";
    let mut cluster = guarded::<R>(2, 1, 0, &format!("{ERRORS}, {steps}"), "v2");
    cluster.run(100).says(Held, "approve").runs(&[(2, "v2")]);
    cluster.edit(&R::scaled(0)).run(30).edit(&R::scaled(2)).run(30).runs(&[(2, "v2")]).edit("{}");
    cluster.metrics = Answer::Values(vec![1.0]);
    cluster.run(100).says(Blocked, "rolled back").runs(&[(2, "v1")]).kept_serving(2);
}

fn a_new_template_follows_the_rollback_under_way<R: Manifest>() {
    let mut cluster = running::<R>(4, 0, 1, &[&R::image("slow")]);
    cluster.guard("steps: [{ replicas: 75%, soak: 1h }]").edit(&R::image("v2")).run(60);
    cluster
        .order(Command::Abort)
        .run(1)
        .edit(&R::image("v3"))
        .run(1)
        .says(Waiting, "is being rolled back");
    cluster.run(100).says(Waiting, "soaked").runs(&[(1, "slow"), (3, "v3")]);
}

fn a_release_is_held_while_its_policy_is_missing_or_has_a_rival<R: Manifest>() {
    let mut cluster = guarded::<R>(4, 1, 0, TWO_STEPS, "v2");
    cluster.run(20).add_policy("other", "").run(100).says(Blocked, "the policies guard and other");
    cluster.store.remove(KIND, POLICY);
    cluster.store.remove(KIND, "other");
    cluster.run(100).says(Held, "no RolloutPolicy selects").runs(&[(3, "v1"), (1, "v2")]);
    cluster.add_policy(POLICY, TWO_STEPS).run(5).says(Waiting, "soaked for 10s of 30s");
    cluster.edit_policy("maxFaulty: 1").run(5).says(Waiting, "step 1 of 2: soaked for 0s");
    cluster.store.remove(KIND, POLICY);
    cluster.edit(&R::image("v3")).run(60).says(Done, "").runs(&[(4, "v3")]);
}

#[test]
fn a_single_replica_soaks_beside_the_old_one_or_in_its_place() {
    fn check<R: Manifest>() {
        let mut beside = guarded::<R>(1, 1, 0, TWO_STEPS, "v2");
        beside.run(100).says(Held, "approve").runs(&[(1, "v1"), (1, "v2")]);
        beside.order(Command::Approve).run(30).says(Done, "").runs(&[(1, "v2")]).kept_serving(1);
        guarded::<R>(1, 1, 0, "", "flap")
            .run(200)
            .says(Blocked, "rolled back")
            .runs(&[(1, "v1")])
            .kept_serving(1);

        let mut in_its_place = guarded::<R>(1, 0, 1, TWO_STEPS, "v2");
        in_its_place.run(100).says(Held, "approve").runs(&[(1, "v2")]);
        in_its_place.order(Command::Abort).run(30).runs(&[(1, "v1")]);
    }
    check::<CloneSets>();
    check::<LeaderWorkerSets>();
    check::<HashGroups>();
    check::<RolesOf<LeaderWorkerSets>>();
}

#[test]
fn scaling_up_adds_no_canary() {
    fn check<R: Manifest>() {
        let mut cluster = guarded::<R>(2, 1, 0, "", "v2");
        for replicas in [3, 6, 7, 4] {
            cluster.run(20).edit(&R::scaled(replicas)).run(20);
            cluster.runs(&[(replicas as usize - 1, "v1"), (1, "v2")]);
        }
    }
    check::<CloneSets>();
    check::<LeaderWorkerSets>();
    check::<SubsetsOf<CloneSets>>();
    check::<SubsetsOf<LeaderWorkerSets>>();
    check::<RolesOf<HashGroups>>();
}

#[test]
fn a_subset_without_a_partition_goes_whole_and_so_does_a_slice_with_a_lone_role() {
    guarded::<SubsetsOf<HashGroups>>(4, 1, 0, "", "v2")
        .run(60)
        .says(Waiting, "soaked")
        .has("2 v1, 2 v2");
    let mut slices = guarded::<RolesOf<LeaderWorkerSets, 2>>(1, 0, 1, TWO_STEPS, "v2");
    slices.run(100).says(Held, "approve").has("2 v1, 2 v2");
    slices.order(Command::Approve).run(60).says(Done, "").has("4 v2");
}

#[test]
fn the_users_partition_caps_a_step_and_their_pause_stops_soak_and_rollback() {
    let mut cluster = running::<CloneSets>(4, 1, 0, &[&CloneSets::partition(4)]);
    cluster.guard("steps: [{ replicas: 50%, soak: 30s }]").edit(&CloneSets::image("v2"));
    cluster.run(3000).says(Done, "the partition keeps 4").has("4 v1");
    let pause = |paused| CloneSets::budgets(&format!("paused: {paused}"));
    cluster
        .edit(&CloneSets::partition(3))
        .run(20)
        .edit(&pause(true))
        .run(3000)
        .says(Held, "paused");
    cluster.edit(&pause(false)).run(5).says(Waiting, "soaked for 10s");
    cluster.run(3000).says(Done, "the partition keeps 3").has("3 v1, 1 v2");
    cluster
        .edit(&pause(true))
        .order(Command::Abort)
        .run(30)
        .says(Blocked, "Meanwhile")
        .has("3 v1, 1 v2");
    cluster.edit(&pause(false)).run(30).has("4 v1");
}

#[test]
fn first_deployments_and_edits_at_zero_or_under_on_delete_are_not_guarded() {
    let mut cluster = Cluster::empty().with(CloneSets::web(3, 1, 0, &[]));
    cluster.guard("").run(10).says(Done, "");
    cluster.edit(&CloneSets::scaled(0)).run(5).edit(&CloneSets::image("v2")).run(5);
    cluster.edit(&CloneSets::scaled(3)).run(5).says(Done, "").has("3 v2");
    cluster.edit(&CloneSets::budgets("type: OnDelete")).edit(&CloneSets::image("v3")).run(5);
    assert_eq!(cluster.release(), None);
}

#[test]
fn a_workload_that_no_policy_selects_takes_the_same_steps() {
    let steps = |has_a_policy| {
        let mut cluster = running::<LeaderWorkerSets>(3, 1, 1, &[]);
        if has_a_policy {
            cluster.guard("selector: { matchLabels: { guarded: other } }");
        }
        cluster.edit(&LeaderWorkerSets::image("v2")).run(30).says(Done, "");
        (cluster.log.steps.clone(), cluster.log.events.len())
    };
    assert_eq!(steps(true), steps(false));
}

#[test]
fn downtime_neither_soaks_nor_fails_a_release() {
    let mut cluster =
        guarded::<CloneSets>(4, 1, 0, &format!("{ERRORS}, {TWO_STEPS}, startTimeout: 20s"), "v2");
    cluster.run(20).says(Waiting, "soaked for 10s").run_without_operator(600).restart_operator();
    cluster.run(9).says(Waiting, "soaked for 10s");
    cluster.metrics = Answer::Unavailable("connection refused".into());
    cluster
        .run(600)
        .says(Waiting, "the soak waits for Prometheus; check errors: connection refused");
    cluster.metrics = Answer::Values(vec![f64::NAN]);
    cluster.run(600).says(Waiting, "the soak waits for data");
    cluster.metrics = Answer::BadQuery("parse error".into());
    cluster
        .run(600)
        .says(Blocked, "check errors: parse error; mend policy guard")
        .has("3 v1, 1 v2");
    cluster.metrics = Answer::Values(vec![0.0]);
    cluster.run(10).says(Waiting, "soaked for 20s");

    cluster.options.prometheus = None;
    cluster.restart_operator().run(1).says(Blocked, "set the chart's prometheus.url");
}

#[test]
fn a_full_soak_forgives_failed_readings_and_a_shorter_one_does_not() {
    for (passing, phase) in [(30, Phase::AwaitingApproval), (20, Phase::RolledBack)] {
        let steps = "steps: [{ replicas: 1, soak: 30s, approval: true }]";
        let mut cluster = guarded::<CloneSets>(4, 1, 0, &format!("{ERRORS}, {steps}"), "v2");
        cluster.run(60);
        for _ in 0..3 {
            cluster.metrics = Answer::Values(vec![1.0]);
            cluster.run(10).metrics = Answer::Values(vec![0.0]);
            cluster.run(passing);
        }
        assert_eq!(cluster.release().unwrap().phase, phase);
    }
}

#[test]
fn a_query_names_only_pods_that_have_served_for_an_interval() {
    let check = "checks: [{ name: slower, query: 'a{$canary} / a{$stable}[$interval]', max: 2 }]";
    let steps = "steps: [{ replicas: 1, soak: 10s }, { replicas: 100%, soak: 1h }]";
    let mut cluster = guarded::<LeaderWorkerSets>(2, 0, 1, &format!("{check}, {steps}"), "v2");
    cluster.run(100).says(Waiting, "step 2 of 2: soaked for 1m");
    let pods = |group| format!(r#"namespace="default",pod=~"web-{group}|web-{group}-1""#);
    assert_eq!(cluster.log.queries, [format!("a{{{}}} / a{{{}}}[10s]", pods(1), pods(0))]);
}

#[test]
fn evictions_and_updates_in_place_are_no_faults_and_a_rollback_in_place_keeps_claims() {
    fn check<R: Manifest>() {
        let mut cluster = running::<R>(4, 1, 1, &[&R::in_place(), &R::with_claims()]);
        let claims = cluster.names(CLAIM);
        cluster.guard("steps: [{ replicas: 75%, soak: 1h }]").edit(&R::image("v2")).run(60);
        for node in [0, 1, 0] {
            cluster.nodes.cordoned.clear();
            cluster.drain(node).run(100);
        }
        assert_eq!(cluster.times_told(Reason::ReadingFailed), 0);
        cluster.says(Waiting, "soaked").order(Command::Abort).run(60).has("4 v1").kept_serving(3);
        keeps(&cluster, &claims);
    }
    check::<CloneSets>();
    check::<LeaderWorkerSets>();
}

#[test]
fn one_pod_tries_the_images_and_then_ten_nodes_pull_at_a_time() {
    let mut cluster = Cluster::empty().with(CloneSets::web(15, 0, 1, &[]));
    cluster.nodes.gpus = vec![1000; 15];
    cluster.run(10).guard("steps: [{ replicas: 100% }]").edit(&CloneSets::image("pulling"));
    for (done, pulling) in [(0, 1), (1, 10), (11, 4)] {
        cluster.run(30).says(Waiting, &format!("{done} of 15 done")).has("15 v1");
        assert_eq!(cluster.pull_pods().len(), pulling);
        cluster.restart_operator().run(33);
    }
    assert_eq!(cluster.release().unwrap().phase, Phase::Starting);
}

#[test]
fn a_node_that_takes_no_pull_pod_is_skipped_and_if_none_does_the_release_is_blocked() {
    let mut cluster = running::<LeaderWorkerSets>(2, 1, 0, &[]);
    cluster.nodes.cordoned.push("node-0".into());
    cluster
        .guard("steps: [{ replicas: 100% }]")
        .edit(&LeaderWorkerSets::image("v2"))
        .run(110)
        .says(Waiting, "pulling")
        .has("2 v1");
    cluster.run(30).says(Waiting, "soaked");

    // The only node that the first step is about.
    let mut cluster = running::<LeaderWorkerSets>(2, 1, 0, &[]);
    cluster.nodes.cordoned.push("node-1".into());
    cluster.guard("").edit(&LeaderWorkerSets::image("v2")).run(140).says(Waiting, "soaked");

    let mut cluster = running::<LeaderWorkerSets>(2, 1, 0, &[]);
    cluster.store.webhook = Some(Box::new(|verb, pod| match verb {
        Verb::Create(_) if pod["metadata"]["labels"][PULL_POD].is_string() => {
            Err("pods need a team label")
        }
        _ => Ok(()),
    }));
    cluster.guard("startTimeout: 5m").edit(&LeaderWorkerSets::image("v2")).run(3000);
    cluster.says(Blocked, "pods need a team label").says(Blocked, "set prePull: false").has("2 v1");
    cluster.edit_policy("prePull: false").run(10).has("1 v1, 1 v2");
}

#[test]
fn time_without_room_does_not_count_towards_the_start_timeout() {
    let mut cluster = running::<CloneSets>(2, 1, 0, &[&CloneSets::gpus("v1", 1000)]);
    cluster
        .guard("startTimeout: 1m")
        .edit(&CloneSets::gpus("unready", 1000))
        .run(1000)
        .says(Blocked, "step 1 of 1");
    cluster.nodes.gpus.push(1000);
    cluster.run(80).says(Blocked, "no progress for 1m: 0 of 1 new replicas serve").has("2 v1");
}

#[test]
fn a_release_that_waits_for_a_broken_old_replica_is_not_failed_for_it() {
    let mut cluster = running::<LeaderWorkerSets>(4, 0, 1, &[]);
    cluster.patch(
        "Pod",
        "web-0",
        "spec: { readinessGates: [{ conditionType: example.com/never }] }",
    );
    cluster.guard("startTimeout: 1m").run(2).edit(&LeaderWorkerSets::image("v2")).run(600);
    cluster.says(Waiting, "an old replica is down (`kubectl tidegate promote`").has("3 v1, 1 v1*");
    cluster.order(Command::Promote).run(60).says(Done, "").has("4 v2");
}

#[test]
fn a_role_that_the_release_drops_comes_back_at_its_last_size() {
    type Roles = RolesOf<LeaderWorkerSets>;
    let mut cluster = running::<Roles>(2, 1, 0, &[]);
    cluster.edit(&Roles::scaled(4)).run(20).guard("");
    let mut renamed = cluster.workload().clone();
    renamed["spec"]["roles"][1]["name"] = "generate".into();
    cluster.store.update(renamed).unwrap();
    cluster.run(20).order(Command::Abort).run(60).has("8 v1");
}

#[test]
fn a_subsets_patch_is_held_back_and_rolled_back_with_its_template() {
    type Subsets = SubsetsOf<CloneSets>;
    let patched = |name: &str, tag: &str| {
        let patch = format!(
            "patch: {{ spec: {{ containers: [{{ name: {name}, image: 'app:{tag}' }}] }} }}"
        );
        format!(
            "spec: {{ topology: {{ subsets: [{{ name: a, {patch} }}, {{ name: b, {patch} }}] }} }}"
        )
    };
    let mut cluster = running::<Subsets>(4, 1, 0, &[&patched("app", "v1")]);
    let renamed = Subsets::pod("containers: [{ name: server, image: 'app:v0' }]");
    cluster.guard("").edit(&renamed).edit(&patched("server", "v2")).run(60).has("3 v1, 1 v2");
    assert_eq!(cluster.count("create Pod web-b"), 0);
    cluster.order(Command::Abort).run(60).has("4 v1");
    assert!(cluster.store.all("Pod").all(|pod| items(&pod["spec"]["containers"]).len() == 1));
}

#[test]
fn a_united_deployment_is_guarded_although_a_subset_is_down_or_its_kind_changes() {
    type Subsets = SubsetsOf<CloneSets>;
    let nowhere = "spec: { topology: { subsets: [{ name: a }, { name: b, patch: { spec: { nodeSelector: { pool: none } } } }] } }";
    let mut cluster = Cluster::empty().with(Subsets::web(4, 1, 0, &[nowhere]));
    cluster.guard("").run(20).edit(&Subsets::image("v2")).run(60).has("1 v1, 2 v1*, 1 v2");

    let mut cluster = running::<Subsets>(4, 1, 0, &[]);
    let mut groups = cluster.guard("").workload().clone();
    let other =
        SubsetsOf::<LeaderWorkerSets>::web(4, 1, 0, &[&SubsetsOf::<LeaderWorkerSets>::image("v2")]);
    groups["spec"]["template"] = other["spec"]["template"].clone();
    cluster.store.update(groups).unwrap();
    cluster.run(60).says(Waiting, "soaked").has("2 v1, 2 v2");
    cluster.order(Command::Abort).run(60).has("4 v1").kept_serving(4);
}
