//! Plays one story, and checks what must hold once it is over.

use std::{cell::RefCell, rc::Rc, time::Duration};

use serde_json::Value;
use tidegate_api::{
    eviction::REQUEST, json::text, kinds, reason::Reason, status::Verdict, template::items,
};

use super::{
    Fault,
    budgets::{Budgets, count},
    claims::{COPY, Claims},
    roles::Roles,
    story::{Backup, Event, Refused, Release, Setup, Story, with_manifest},
};
use crate::{
    model::step::Verb,
    simulation::{
        CLAIM, REVISION, cluster::Cluster, manifests::Manifest, nodes::gpus, object::name,
    },
};

/// Longer than any wait after which the operator acts by itself.
const QUIET_SECONDS: u32 = 130;
/// Together they outlast a request for an eviction that is not repeated.
const MOST_QUIET_SPELLS: u32 = 40;
const AMPLE_GPUS: u64 = 1000;

/// The error is a trace, whose last line is the fault.
pub fn play(story: &Story) -> Result<(), String> {
    with_manifest!(story.setup.subject, play_as(story))
}

fn play_as<R: Manifest>(story: &Story) -> Result<(), String> {
    let mut player = Player::start::<R>(story.setup);
    let outcome = player.play::<R>(story);
    outcome.map_err(|fault| format!("{}{fault}", player.trace))
}

/// What looks at every change.
struct Referee {
    budgets: Budgets,
    roles: Roles,
    claims: Claims,
    fault: Option<Fault>,
}

struct Player {
    cluster: Cluster,
    setup: Setup,
    referee: Rc<RefCell<Referee>>,
    past: Vec<Event>,
    /// How many replicas the events so far call for, and how many pods were made.
    called_for: u32,
    pods_made: usize,
    trace: String,
}

impl Player {
    fn start<R: Manifest>(setup: Setup) -> Self {
        let mut cluster = Cluster::running(setup.manifest::<R>());
        let (budgets, claims) = (Budgets::new(setup), Claims::of(&cluster.store));
        let referee = Rc::new(RefCell::new(Referee {
            budgets,
            roles: Roles::new(setup),
            claims,
            fault: None,
        }));
        let shared = referee.clone();
        cluster.edit("{}").log.referee = Some(Box::new(move |store, census, actor| {
            let Referee { budgets, roles, claims, fault } = &mut *shared.borrow_mut();
            let kept = match setup.subject.has_roles() {
                true => roles.check(store, census, actor),
                false => budgets.check(store, census, actor),
            };
            let found = kept.and(claims.check(store, actor));
            *fault = fault.take().or(found.err().map(|fault| format!("with {census}: {fault}")));
        }));
        let (past, trace) = Default::default();
        Self { cluster, setup, referee, past, called_for: 0, pods_made: 0, trace }
    }

    fn play<R: Manifest>(&mut self, story: &Story) -> Result<(), Fault> {
        for &(event, seconds) in &story.events {
            self.act::<R>(event);
            self.cluster.run(seconds).run_operator();
            self.look(&format!("{event:?}, {seconds} s"))?;
        }
        if self.comes_to_rest()? {
            self.check_drained_pods()?;
            self.check_capacity()?;
        }
        for event in [Event::Mend, Event::Release(Release::Last), Event::Partition(0)] {
            self.act::<R>(event);
        }
        self.comes_to_rest()?;
        let expected = self.replicas() as usize;
        let updated = self.cluster.census().count(|r| r.serves() && r.first().tag == "last");
        if (self.cluster.rollout().verdict, updated) != (Verdict::Done, expected) {
            return Err("a good release does not complete".into());
        }
        self.check_pods_made()
    }

    fn replicas(&self) -> u32 {
        wanted(self.cluster.workload())
    }

    fn has_had(&self, test: impl Fn(&Event) -> bool) -> bool {
        self.past.iter().any(test)
    }

    fn act<R: Manifest>(&mut self, event: Event) {
        if matches!(event, Event::LoseStatus | Event::Restore(..)) && self.setup.surge > 0 {
            let has_had_a_drain = self.has_had(|earlier| matches!(earlier, Event::Drain(..)));
            self.referee.borrow_mut().budgets.has_forgotten_a_drain |= has_had_a_drain;
        }
        let (cluster, Setup { subject, surge, .. }) = (&mut self.cluster, self.setup);
        let nth = |cluster: &Cluster, kind, position: usize| {
            let names = cluster.names(kind);
            names.get(position % names.len().max(1)).cloned()
        };
        let before = wanted(cluster.workload());
        match event {
            Event::Release(release) => {
                if !self.setup.in_place || !release.fits() {
                    self.referee.borrow_mut().claims.expect_recreation();
                }
                cluster.edit(&release.patch::<R>());
            }
            Event::Restart => _ = cluster.edit(&R::restarted(&self.past.len().to_string())),
            Event::Scale(count) => _ = cluster.edit(&R::scaled(count)),
            Event::Partition(count) => _ = cluster.edit(&R::partition(count)),
            Event::WhenScaled(policy) => {
                let patch = R::retention(&format!("whenScaled: {policy:?}"));
                patch.iter().for_each(|patch| _ = cluster.edit(patch));
            }
            Event::CopyClaim(position) => {
                if let Some(claim) = nth(cluster, CLAIM, position) {
                    let mut copy = cluster.store.get(CLAIM, &claim).unwrap().clone();
                    copy["metadata"]["name"] = format!("{claim}{COPY}").into();
                    _ = cluster.store.create(copy);
                }
            }
            Event::LosePod(position) => {
                nth(cluster, "Pod", position).inspect(|pod| cluster.store.delete("Pod", pod));
            }
            Event::Drain(node, patience) => {
                cluster.evictor.gives_up =
                    Some(cluster.store.now + Duration::from_secs(patience.into()));
                cluster.drain(node);
            }
            Event::DeleteRevision(position) => {
                nth(cluster, REVISION, position).inspect(|it| cluster.store.delete(REVISION, it));
            }
            Event::LoseStatus => {
                for kind in kinds::ALL {
                    for workload in cluster.names(kind.name) {
                        cluster.patch(kind.name, &workload, "status: null");
                    }
                }
                cluster.restart_operator();
            }
            Event::Restore(backup, pause) => restore(cluster, backup, pause),
            Event::Refuse(refused) => refuse(cluster, refused),
            Event::FillCluster(spare) => {
                let used = |node| {
                    let pods =
                        cluster.store.all("Pod").filter(|pod| pod["spec"]["nodeName"] == node);
                    pods.map(gpus).sum::<u64>()
                };
                cluster.nodes.gpus = vec![used("node-0"), used("node-1") + spare];
            }
            Event::Operator(mishap, writes) => cluster.mishap = Some((writes, mishap)),
            Event::Mend => {
                (cluster.store.webhook, cluster.nodes.gpus) = (None, vec![AMPLE_GPUS; 2]);
                cluster.nodes.cordoned.clear();
            }
        }
        let (surge, all) = (surge * subject.parts(), self.replicas());
        self.called_for += match event {
            Event::Scale(_) => all.abs_diff(before) + surge,
            // It may have been the last of its role, and the whole revision goes with it.
            Event::LosePod(_) if subject.has_roles() => all + surge,
            Event::LosePod(_) => 1,
            // A stand-in and a successor for each, and the surge that they displace.
            Event::Drain(..) => 2 * (all + surge) + surge,
            // A role's retention policy is part of its revision.
            Event::WhenScaled(_) if subject.has_roles() => all + surge,
            Event::WhenScaled(_) | Event::CopyClaim(_) | Event::Operator(..) => 0,
            _ => all + surge,
        };
        self.past.push(event);
    }

    /// Adds a line to the trace, and gives the first fault so far.
    fn look(&mut self, when: &str) -> Result<(), Fault> {
        self.pods_made += self.cluster.count("create Pod");
        self.cluster.log.steps.clear();
        let (status, census) =
            (&self.cluster.workload()["status"]["rollout"], self.cluster.census());
        self.trace += &format!("  {when}: {census}; {} {}\n", status["verdict"], status["message"]);
        if let Some(refusal) = self.cluster.store.not_admitted.first() {
            return Err(format!("admission refused {refusal}"));
        }
        self.referee.borrow_mut().fault.take().map_or(Ok(()), Err)
    }

    /// Returns false if a container keeps crashing, as that is no fault of the operator.
    fn comes_to_rest(&mut self) -> Result<bool, Fault> {
        let crashes = |cluster: &Cluster| {
            cluster.census().count(|replica| replica.pods().any(|pod| pod.tag == "crash")) > 0
                || cluster.workload()["status"]["rollout"]["reason"]
                    == Reason::RestartBackOff.as_str()
        };
        let is_mended = self.past.contains(&Event::Release(Release::Last));
        for _ in 0..MOST_QUIET_SPELLS {
            if !is_mended && crashes(&self.cluster) {
                return Ok(false);
            }
            let version = self.cluster.store.version();
            let store = &self.cluster.run(QUIET_SECONDS).store;
            let is_asked = |pod: &Value| {
                text(&pod["metadata"]["annotations"][REQUEST])
                    .contains(text(&pod["metadata"]["uid"]))
            };
            // A request stays on its pod for as long as patches are refused.
            if store.version() == version
                && (store.webhook.is_some() || !store.all("Pod").any(is_asked))
            {
                return self.look("at rest").map(|()| true);
            }
        }
        self.look("much later")?;
        Err("the writes do not stop".into())
    }

    fn check_drained_pods(&self) -> Result<(), Fault> {
        let (census, rollout) = (self.cluster.census(), self.cluster.rollout());
        let mut pods = census.0.iter().flat_map(|replica| replica.pods());
        // A release that does not work keeps its pods in the middle of their update.
        let is_working = |tag: &str| tag != Release::NeverReady.tag();
        match pods.find(|pod| pod.is_drained && is_working(&pod.tag)) {
            Some(pod) if rollout.verdict != Verdict::Blocked => {
                Err(format!("{} stays drained, and the verdict is not Blocked", pod.meta.name))
            }
            _ => Ok(()),
        }
    }

    /// With surge allowed and room to spare, a bad release costs nothing for good.
    fn check_capacity(&self) -> Result<(), Fault> {
        let has_had_a_bad_release = self.has_had(|e| matches!(e, Event::Release(r) if !r.works()));
        let may_cost = self.setup.surge == 0
            // The stable revision may be gone, or a bad one may have been promoted at zero.
            || self.has_had(|e| matches!(e, Event::DeleteRevision(_) | Event::FillCluster(_)))
            || (0..2).all(|node| self.has_had(|e| matches!(e, Event::Drain(drained, _) if *drained == node)))
            || self.has_had(|e| matches!(e, Event::Scale(count) if *count < self.setup.subject.parts()))
            || self.setup.replicas < self.setup.subject.parts();
        let is_hindered = self.cluster.store.webhook.is_some()
            || self.cluster.nodes.gpus[0] < AMPLE_GPUS
            || self.cluster.nodes.cordoned.len() > 1;
        let serving = self.cluster.census().serving();
        if serving < self.replicas() as usize
            && !is_hindered
            && !(has_had_a_bad_release && may_cost)
        {
            return Err(format!("only {serving} of {} serve, for good", self.replicas()));
        }
        Ok(())
    }

    fn check_pods_made(&self) -> Result<(), Fault> {
        let size = if self.setup.subject.has_groups() { 2 } else { 1 };
        let most = (self.called_for * size) as usize;
        // A group that crashes is recreated, for as long as it does.
        if self.pods_made > most && !self.past.contains(&Event::Release(Release::Crashing)) {
            return Err(format!("{} pods were made; the events call for {most}", self.pods_made));
        }
        Ok(())
    }
}

/// Over all roles and slices, if it has any.
fn wanted(workload: &Value) -> u32 {
    let spec = &workload["spec"];
    let of_roles: u32 =
        items(&spec["roles"]).iter().map(|role| count(&role["spec"]["replicas"])).sum();
    count(&spec["replicas"]) + of_roles * count(&spec["slices"])
}

fn restore(cluster: &mut Cluster, backup: Backup, pause: u32) {
    let objects = cluster.backup();
    cluster.store.remove_everything();
    let rest = [
        "CloneSet",
        REVISION,
        "DisaggregatedSet",
        "LeaderWorkerSet",
        "Service",
        "UnitedDeployment",
        "WorkerSet",
    ];
    let order = match backup {
        Backup::InVelerosOrder => [&[CLAIM, "Pod"][..], &rest].concat(),
        Backup::WithPodsLast => [&[CLAIM][..], &rest, &["Pod"]].concat(),
        Backup::WithoutPods => [&[CLAIM][..], &rest].concat(),
    };
    let present = order.into_iter().filter(|&kind| objects.iter().any(|o| o["kind"] == kind));
    cluster.restart_operator().restore(&objects, &Vec::from_iter(present), pause);
}

fn refuse(cluster: &mut Cluster, refused: Refused) {
    let images = Vec::from_iter(
        cluster
            .store
            .all("Pod")
            .map(|pod| (name(pod).to_owned(), pod["spec"]["containers"][0]["image"].clone())),
    );
    cluster.store.webhook = Some(Box::new(move |verb, object| {
        let has_a_new_image = || {
            let image = &object["spec"]["containers"][0]["image"];
            images.iter().any(|(pod, old)| pod == name(object) && old != image)
        };
        let is_refused = match (refused, verb) {
            (Refused::NewImages, Verb::Patch(_)) => object["kind"] == "Pod" && has_a_new_image(),
            (Refused::Patches, Verb::Patch(_)) => object["kind"] == "Pod",
            (Refused::Deletes, Verb::Delete { .. }) | (Refused::Creates, Verb::Create(_)) => true,
            _ => false,
        };
        if is_refused { Err("not now") } else { Ok(()) }
    }));
}
