//! Guarded releases among restarts, scaling, drains, restores and edits of the policy. After every
//! change a referee looks at the objects, and holds them against the guard's promises.

use std::{
    cell::{Cell, RefCell},
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
};

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::Value;
use tidegate_api::{
    kinds,
    rollout_policy::{Command, KIND, Phase, Release},
    status::Verdict,
    template::items,
};

use crate::{
    model::guard::Answer,
    simulation::{
        CLAIM, REVISION,
        census::{Census, Replica},
        cluster::{Actor, Cluster, Mishap},
        manifests::{CloneSets, HashGroups, LeaderWorkerSets, Manifest, RolesOf, SubsetsOf},
        policy::POLICY,
        store::Store,
    },
};

const STORIES: u64 = 600;
const SOAK: i64 = 20;
const FIELDS: &str = "startTimeout: 2m, checks: [{ name: errors, query: 'errors{$canary}', max: 1 }], \
    steps: [{ replicas: 1, soak: 20s }, { replicas: 50%, soak: 20s, approval: true }]";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Quality {
    Good,
    HasErrors,
    Restarts,
    Missing,
}

/// What the story has done, and the referee must know.
#[derive(Clone, Copy, Default)]
struct Facts {
    replicas: usize,
    /// The most that there have been while a parent's children may still have gone by them.
    most_replicas: usize,
    fewest_replicas: usize,
    is_approved: bool,
    /// For how long in all no readings could be taken.
    lost_seconds: i64,
}

struct Referee {
    facts: Rc<Cell<Facts>>,
    kind: &'static kinds::KindInfo,
    quality: Quality,
    surge: usize,
    unavailable: usize,
    /// As they were at the last look.
    workload: Value,
    policy: Option<Value>,
    release: Option<Release>,
    new: usize,
    serving: usize,
    /// The new replicas that the release began with, as after a restore.
    inherited: usize,
    /// When the step was first seen, with the seconds that had been lost by then.
    step_began: (Timestamp, i64),
}

impl Referee {
    fn look(&mut self, store: &Store, census: &Census, actor: Actor) {
        let workload = store.get(self.kind.name, "web").cloned().unwrap_or_default();
        let (release, policy) = (Release::of(&workload), store.get(KIND, POLICY).cloned());
        let is_new = |it: &Replica| it.first().tag != "v1" && !it.first().is_a_worker;
        let (new, serving) = (census.count(is_new), census.count(Replica::serves_for_good));
        if actor == Actor::Operator {
            let own = |it: &Value| {
                ["/spec", "/metadata/labels", "/metadata/annotations", "/metadata/finalizers"]
                    .map(|at| it.pointer(at).cloned())
            };
            assert!(own(&workload) == own(&self.workload) && policy == self.policy, "5: hands off");
            assert!(self.quality != Quality::Missing || new == 0, "6: a bad image is free");
            if let Some(before) = &self.release {
                self.check_replicas(before, &workload, new, serving);
                self.check_progress(before, release.as_ref(), &workload, store.now);
            }
        }
        if self.release.is_none() {
            self.inherited = new;
        }
        let place = |it: &Option<Release>| it.as_ref().map(|it| (it.id.clone(), it.step));
        if place(&release) != place(&self.release) {
            self.step_began = (store.now, self.facts.get().lost_seconds);
        }
        (self.workload, self.policy, self.release, self.new, self.serving) =
            (workload, policy, release, new, serving);
    }

    fn check_replicas(&self, release: &Release, workload: &Value, new: usize, serving: usize) {
        let (facts, roles) = (self.facts.get(), items(&workload["spec"]["roles"]).len().max(1));
        let subsets = items(&workload["spec"]["topology"]["subsets"]).len().max(1);
        let makes_its_own = roles * subsets == 1;
        if new > self.new {
            let replicas = if makes_its_own { facts.replicas } else { facts.most_replicas };
            let step = [1, (replicas / 2).max(1), replicas][release.step.get() as usize - 1];
            let surge = self.surge * subsets;
            assert!(
                release.is_accepted() || new <= (step * roles).max(self.inherited) + surge * roles,
                "1: bounded, with {new}"
            );
            // A child repairs its groups until its parent has scaled it down.
            assert!(!release.is_rejected() || !makes_its_own, "4: final");
        }
        // A group of a crashing release takes its revision's other roles with it.
        if serving < self.serving && self.quality != Quality::Restarts {
            let floor = facts.fewest_replicas.saturating_sub(self.unavailable * subsets);
            assert!(serving >= floor * roles, "3: the floor holds, with {serving}");
        }
    }

    fn check_progress(
        &self,
        before: &Release,
        now: Option<&Release>,
        workload: &Value,
        time: Timestamp,
    ) {
        let stable = |it: &Value| it["status"]["rollout"]["stableRevision"].clone();
        let is_accepted = before.is_accepted() || now.is_some_and(Release::is_accepted);
        assert!(is_accepted || stable(workload) == stable(&self.workload), "3: stable stays");
        assert!(now.is_some() || is_accepted, "4: only its end or an edit ends a release");
        let Some(now) = now.filter(|now| now.id == before.id) else { return };
        let facts = self.facts.get();
        if now.step > before.step {
            let lost = facts.lost_seconds - self.step_began.1;
            let watched = time.duration_since(self.step_began.0).as_secs() - lost;
            assert!(watched >= SOAK && self.quality == Quality::Good, "2: earned, in {watched} s");
            assert!(before.step.get() < 2 || facts.is_approved, "2: approved");
        }
        assert!(
            !now.is_rejected() || self.quality != Quality::Good,
            "2: it failed, as {}",
            now.cause
        );
        assert!(now.is_rejected() || !before.is_rejected(), "4: it was revived");
    }
}

struct Story<'a> {
    cluster: Cluster,
    facts: Rc<Cell<Facts>>,
    rng: &'a mut Rng,
    trace: &'a RefCell<Vec<String>>,
    metrics: Answer,
}

impl Story<'_> {
    fn note(&self, change: impl FnOnce(&mut Facts)) {
        let mut facts = self.facts.get();
        change(&mut facts);
        self.facts.set(facts);
    }

    fn approve(&mut self) {
        let awaits = self.cluster.release().is_some_and(|it| it.phase == Phase::AwaitingApproval);
        if awaits && self.cluster.store.get(KIND, POLICY).is_some() {
            self.note(|facts| facts.is_approved = true);
            self.cluster.order(Command::Approve);
        }
    }

    fn anything<R: Manifest>(&mut self) {
        let (choice, cluster) = (self.rng.u8(0..10), &mut self.cluster);
        let has_policy = cluster.store.get(KIND, POLICY).is_some();
        let (now, message) =
            (cluster.store.now, &cluster.workload()["status"]["rollout"]["message"]);
        self.trace
            .borrow_mut()
            .push(format!("{now}: event {choice} meets {}: {message}", cluster.census()));
        match choice {
            0 => {
                let mishaps = [Mishap::Crash, Mishap::LostReply, Mishap::LostRequest];
                cluster.mishap = Some((self.rng.u32(0..6), mishaps[self.rng.usize(0..3)]));
            }
            1 => {
                cluster.run_without_operator(40).restart_operator();
                self.note(|facts| facts.lost_seconds += 40);
            }
            2 | 3 => {
                let replicas = self.rng.usize(2..7);
                self.trace.borrow_mut().push(format!("to {replicas} replicas"));
                cluster.edit(&R::scaled(replicas as u32));
                self.note(|it| {
                    (it.most_replicas, it.fewest_replicas) =
                        (it.most_replicas.max(replicas), it.fewest_replicas.min(replicas));
                    it.replicas = replicas;
                });
            }
            4 => {
                cluster.nodes.cordoned.clear();
                cluster.evictor.pods.clear();
                cluster.drain(self.rng.usize(0..2));
            }
            5 if has_policy => {
                _ = cluster.edit_policy(&format!("maxFaulty: '{}%'", self.rng.u8(0..10)))
            }
            // With neither a policy nor a status, as just after a restore, nothing is guarded.
            6 if has_policy && cluster.release().is_none() => {}
            6 if has_policy => cluster.store.remove(KIND, POLICY),
            5 | 6 => _ = cluster.add_policy(POLICY, FIELDS),
            7 => {
                cluster.metrics = Answer::Unavailable("it is down".into());
                cluster.run(40).metrics = self.metrics.clone();
                // The first reading afterwards looks back by an interval.
                self.note(|facts| facts.lost_seconds += 30);
            }
            8 if has_policy && cluster.release().is_some_and(|it| !it.is_accepted()) => {
                self.restore()
            }
            _ => self.approve(),
        }
    }

    /// The policy comes first, as the manual asks. The release begins anew, unwatched by the referee
    /// until the cluster is whole again.
    fn restore(&mut self) {
        let cluster = &mut self.cluster;
        let (backup, referee) = (cluster.backup(), cluster.log.referee.take());
        cluster.store.remove_everything();
        cluster.evictor.pods.clear();
        let workloads = kinds::ALL.iter().map(|kind| kind.name);
        let kinds = Vec::from_iter(
            [KIND, REVISION, CLAIM, "Pod", "Service", "WorkerSet"].into_iter().chain(workloads),
        );
        cluster.restart_operator().restore(&backup, &kinds, 0);
        cluster.log.referee = referee;
        self.note(|facts| facts.is_approved = false);
    }
}

fn play<R: Manifest>(rng: &mut Rng, trace: &RefCell<Vec<String>>) {
    let qualities =
        [Quality::Good, Quality::Good, Quality::HasErrors, Quality::Restarts, Quality::Missing];
    let (quality, replicas) = (qualities[rng.usize(0..5)], rng.usize(2..6));
    let (surge, unavailable) = [(1, 0), (0, 1), (1, 1)][rng.usize(0..3)];
    let kind = std::any::type_name::<R>();
    trace
        .borrow_mut()
        .push(format!("{kind}: {quality:?}, R {replicas}, S {surge}, U {unavailable}"));
    let mut cluster =
        Cluster::running(R::web(replicas as u32, surge as u32, unavailable as u32, &[]));
    let metrics = Answer::Values(vec![if quality == Quality::HasErrors { 2.0 } else { 0.0 }]);
    cluster.metrics = metrics.clone();
    let facts = Rc::new(Cell::new(Facts {
        replicas,
        most_replicas: replicas,
        fewest_replicas: replicas,
        ..Facts::default()
    }));
    let (workload, policy, release, new, serving, inherited, step_began) = Default::default();
    let mut referee = Referee {
        facts: facts.clone(),
        kind: R::KIND,
        quality,
        surge,
        unavailable,
        workload,
        policy,
        release,
        new,
        serving,
        inherited,
        step_began,
    };
    cluster.guard(FIELDS).log.referee =
        Some(Box::new(move |store, census, actor| referee.look(store, census, actor)));
    let tag = match quality {
        Quality::Good | Quality::HasErrors => "v2",
        Quality::Restarts => "flap",
        Quality::Missing => "missing",
    };
    cluster.edit(&R::image(tag)).run(1);

    let mut story = Story { cluster, facts, rng, trace, metrics };
    for _ in 0..5 {
        story.cluster.run(story.rng.u32(0..25));
        story.anything::<R>();
    }
    story.cluster.run(60).nodes.cordoned.clear();
    if story.cluster.store.get(KIND, POLICY).is_none() {
        story.cluster.add_policy(POLICY, FIELDS);
    }
    for _ in 0..5 {
        story.cluster.run(200);
        story.approve();
    }
    // Promise 7: it ends, or says why not.
    let all =
        story.facts.get().replicas * items(&story.cluster.workload()["spec"]["roles"]).len().max(1);
    match quality {
        Quality::Good => story.cluster.says(Verdict::Done, "").has(&format!("{all} v2")),
        _ => {
            story.cluster.says(Verdict::Blocked, "kubectl tidegate retry").has(&format!("{all} v1"))
        }
    };
}

#[test]
fn guarded_releases_keep_their_promises() {
    let plays = [
        play::<CloneSets>,
        play::<LeaderWorkerSets>,
        play::<HashGroups>,
        play::<SubsetsOf<CloneSets>>,
        play::<SubsetsOf<LeaderWorkerSets>>,
        play::<RolesOf<LeaderWorkerSets>>,
    ];
    let fault = |&seed: &u64| {
        let trace = RefCell::new(Vec::new());
        let story = || plays[seed as usize % plays.len()](&mut Rng::with_seed(seed), &trace);
        let has_failed = catch_unwind(AssertUnwindSafe(story)).is_err();
        has_failed.then(|| format!("seed {seed}: {}", trace.take().join("\n  ")))
    };
    let seeds = super::sample(0..STORIES);
    let failed = super::first_that_fail(&seeds, |seed| fault(seed).is_some());
    assert!(
        failed.is_empty(),
        "\n{}",
        Vec::from_iter(failed.into_iter().filter_map(fault)).join("\n")
    );
    println!("guarded: {} stories", seeds.len());
}
