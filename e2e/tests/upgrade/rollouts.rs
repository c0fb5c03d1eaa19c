//! Each kind is brought into each state by the first release, and out of it by this checkout.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::api::Patch;
use serde_json::{Value, json};
use tidegate_e2e::Verdict::{Done, Held, Progressing, Waiting};
use tidegate_e2e::scenarios::checks::{gated, open_gate, serving, text};
use tidegate_e2e::scenarios::{V1, V2};
use tidegate_e2e::{Manifest, PodState, Rollout, Stage, Workload};
use tidegate_testbed::{manifest::items, wait};

use crate::Upgrade;
use crate::kinds::Kind;
use crate::kinds::Set::{CloneSet, Deployment, LeaderWorkerSet, StatefulSet};
use crate::snapshot::{CLAIM, POD, Snapshot, restarts};
use State::{AtRest, Canary, Draining, Hold, Paused, Resizing, Restarting, Starting};

/// Seconds that no test outlasts.
pub const FOR_GOOD: u32 = 9999;
const GRACE: &str = "/spec/updateStrategy/inPlaceUpdateStrategy/gracePeriodSeconds";
const MEMORY: &str = "/containers/0/resources/limits/memory";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    AtRest,
    Canary,
    Hold,
    Paused,
    /// The first new replica is not ready. Subsets have a common budget, so the second waits.
    Starting,
    /// In place: a pod is out of its Services, and still has the old image.
    Draining,
    /// In place: a replica has been given more memory, which its kubelet has yet to grant.
    Resizing,
    /// In place: a replica has been given the new image, which its kubelet has yet to start.
    Restarting,
}

pub fn cases() -> Vec<(Kind, State)> {
    let states = [AtRest, Canary, Hold, Paused, Starting, Draining, Resizing, Restarting];
    let all = Kind::ALL.into_iter().flat_map(|kind| states.map(|state| (kind, state)));
    all.filter(|(kind, state)| state.applies_to(*kind)).collect()
}

impl State {
    fn applies_to(self, kind: Kind) -> bool {
        match self {
            AtRest | Starting => true,
            Canary => kind.set() != Deployment,
            Hold | Paused => kind.set() != StatefulSet,
            Draining => kind.set() == CloneSet,
            Resizing | Restarting => matches!(kind.set(), CloneSet | LeaderWorkerSet),
        }
    }

    fn is_in_place(self) -> bool {
        matches!(self, Draining | Resizing | Restarting)
    }
}

pub async fn goes_on(stage: &Stage, (kind, state): (Kind, State), upgrade: &Upgrade) -> Result<()> {
    let mut case = Case::deploy(stage, kind, state).await?;
    case.enter().await?;
    case.is_in_state().await?;
    let before = case.snapshot().await?;

    stage.say("Upgrade.").await;
    upgrade.happens().await;
    has_passed(stage, &before).await?;
    case.is_in_state().await?;
    Snapshot::take(stage).await?.is_same_as(&before)?;

    stage.say("The same manifest is applied again, and gets the new defaults.").await;
    case.workload.edit(|same| same).await?;
    case.is_in_state().await?;
    has_passed(stage, &before).await?;
    Snapshot::take(stage).await?.is_same_as(&before)?;

    stage.say("The rollout goes on to its end.").await;
    case.release().await?;
    case.workload.rests(Done, &[V2.serving(kind.replicas())]).await?;
    case.kept_what_it_should(&before, &case.snapshot().await?)
}

/// The status may be the old operator's. But only a pass gives a workload its series, and the
/// queue is empty only once every pass that was due has made its writes.
async fn has_passed(stage: &Stage, objects: &Snapshot) -> Result<()> {
    let kinds = ["LeaderWorkerSet", "CloneSet", "UnitedDeployment"];
    let workloads = kinds.into_iter().flat_map(|kind| objects.all(kind)).count();
    let namespace = format!("namespace=\"{}\"", stage.namespace());
    wait::until("the new operator's passes", || async {
        let page = stage.testbed()?.operator().get("/metrics").await?;
        let series = |name| page.lines().filter(move |line| line.starts_with(name));
        let verdicts = series("tidegate_workload_verdict{");
        let passed = verdicts.filter(|it| it.contains(&namespace) && it.ends_with(" 1")).count();
        ensure!(passed == workloads, "it has been over {passed} of {workloads} workloads");
        ensure!(
            series("tidegate_reconcile_queue_depth{").all(|it| it.ends_with(" 0")),
            "it is busy"
        );
        Ok(())
    })
    .await
}

struct Case<'a> {
    stage: &'a Stage,
    kind: Kind,
    state: State,
    workload: Workload<'a>,
    /// Its own, so that it can stop the kubelet.
    node: String,
}

impl<'a> Case<'a> {
    async fn deploy(stage: &'a Stage, kind: Kind, state: State) -> Result<Self> {
        let node = stage.add_node(|node| node).await?;
        let manifest = stage.on_own_nodes(kind.manifest()?);
        let manifest = match state {
            Starting if kind.sets() > 1 => manifest.annotate("tidegate.dev/max-unavailable", "1"),
            _ if state.is_in_place() => kind.in_place(manifest),
            _ => manifest,
        };
        let (workload, _) = serving(stage, manifest).await?;
        let surges = !state.is_in_place() && kind.set() != StatefulSet;
        workload.keep_within(if surges { kind.bounds(1, 0) } else { kind.bounds(0, 1) });
        Ok(Self { stage, kind, state, workload, node })
    }

    async fn enter(&mut self) -> Result<()> {
        let (kind, state) = (self.kind, self.state);
        if matches!(state, Resizing | Restarting) {
            self.stage.testbed()?.kubelets().stop(&self.node)?;
        }
        let edit = |manifest: Manifest| match state {
            AtRest => manifest,
            Canary => kind.partition(manifest.on(V2), 1),
            Hold => kind.min_ready(manifest.on(V2), FOR_GOOD),
            Paused => kind.paused(manifest.on(V2), true),
            Starting => gated(manifest.on(V2)),
            Draining => kind.with(manifest.on(V2), GRACE, FOR_GOOD),
            Resizing => manifest.on(V2).set_in_pods(MEMORY, "1.7Gi"),
            Restarting => manifest.on(V2),
        };
        self.workload.edit(edit).await?;
        if matches!(state, Resizing | Restarting) {
            self.report_as_unready().await?;
        }
        Ok(())
    }

    /// Does for the stopped kubelet what an update in place waits for first: the pods whose
    /// readiness gate is closed stop being Ready.
    async fn report_as_unready(&self) -> Result<()> {
        let has_closed_gate = |pod: &&Value| {
            let mut conditions = items(&pod["status"]["conditions"]).iter();
            conditions.any(|it| it["type"] == "InPlaceUpdateReady" && it["status"] == "False")
        };
        let names = wait::until("a replica of each set to be taken out of service", || async {
            let now = Snapshot::take(self.stage).await?;
            let closed = now.all(POD).filter(has_closed_gate);
            let names = Vec::from_iter(closed.map(|pod| text(pod, "/metadata/name").to_owned()));
            ensure!(names.len() == self.kind.sets() * self.pods_per_replica(), "{names:?} are");
            Ok(names)
        })
        .await?;
        let unready =
            json!({ "status": { "conditions": [{ "type": "Ready", "status": "False" }] } });
        for name in names {
            let (pods, patch) = (self.stage.api::<Pod>(), Patch::Strategic(&unready));
            pods.patch_status(&name, &Default::default(), &patch).await?;
        }
        Ok(())
    }

    fn pods_per_replica(&self) -> usize {
        if self.kind.set() == LeaderWorkerSet { 2 } else { 1 }
    }

    async fn is_in_state(&self) -> Result<()> {
        let (all, sets) = (self.kind.replicas(), self.kind.sets());
        let (verdict, shares) = match self.state {
            AtRest => (Done, vec![V1.serving(all)]),
            Canary => (Done, vec![V1.serving(all - sets), V2.serving(sets)]),
            // A Deployment does not say that it holds.
            Hold if self.kind.set() == Deployment => {
                (Progressing, vec![V1.serving(all), V2.serving(sets)])
            }
            Hold => (Held, vec![V1.serving(all), V2.serving(sets)]),
            Paused => (Held, vec![V1.serving(all)]),
            Starting if self.kind.set() == StatefulSet => {
                (Waiting, vec![V1.serving(all - 1), V2.unready(1)])
            }
            Starting => (Waiting, vec![V1.serving(all), V2.unready(1)]),
            Draining | Resizing => (Waiting, vec![V1.serving(all - sets), V1.unready(sets)]),
            Restarting => (Waiting, vec![V1.serving(all - sets), V2.unready(sets)]),
        };
        self.workload.rests(verdict, &shares).await.map(drop)
    }

    /// Waits for what the verdict does not: the last member of a group, the scheduler, and claims.
    async fn snapshot(&self) -> Result<Snapshot> {
        let (set, size) = (self.kind.set(), self.pods_per_replica());
        wait::until("the pods and claims to settle", || async {
            let units = self.workload.pods.census().await?.units.len();
            let now = Snapshot::take(self.stage).await?;
            let count =
                |pointer, value| now.all(POD).filter(|it| text(it, pointer) == value).count();
            let (pods, claims) = (now.all(POD).count(), now.all(CLAIM).count());
            ensure!(count("/status/phase", "Running") == units * size, "a pod is missing");
            let changed = match self.state {
                Resizing => pods - count(&format!("/spec{MEMORY}"), "1288490188800m"),
                _ => count("/spec/containers/0/image", "localhost/app:v2"),
            };
            ensure!(changed % size == 0, "a group is half changed");
            ensure!(
                self.state != Resizing || changed >= self.kind.sets() * size,
                "none is resized"
            );
            let has_its_claims = match set {
                Deployment => claims == 0,
                // Those of a surge group outlive it.
                LeaderWorkerSet => claims >= pods,
                CloneSet | StatefulSet => claims == pods,
            };
            ensure!(has_its_claims, "{pods} pods have {claims} claims");
            Ok(now)
        })
        .await
    }

    async fn release(&mut self) -> Result<()> {
        let kind = self.kind;
        match self.state {
            AtRest => self.workload.edit(|it| it.on(V2)).await,
            Canary => self.workload.edit(|it| kind.partition(it, 0)).await,
            Hold => self.workload.edit(|it| kind.min_ready(it, 0)).await,
            Paused => self.workload.edit(|it| kind.paused(it, false)).await,
            Starting => self.open_gates().await,
            Draining => self.workload.edit(|it| kind.with(it, GRACE, 1)).await,
            Resizing | Restarting => self.stage.testbed()?.kubelets().start(&self.node),
        }
    }

    async fn open_gates(&self) -> Result<()> {
        wait::until("every replica to be new", || async {
            let now = self.workload.pods.census().await?;
            for member in now.live().filter(|unit| unit.is_on(V2)).flat_map(|unit| &unit.members) {
                if member.state != PodState::Ready {
                    open_gate(self.stage, &member.name).await?;
                }
            }
            let rollout = Rollout::of(&self.workload.get().await?)?;
            ensure!(rollout.verdict == Done, "it says {rollout}");
            Ok(())
        })
        .await
    }

    fn kept_what_it_should(&self, before: &Snapshot, after: &Snapshot) -> Result<()> {
        let name = |object| text(object, "/metadata/name");
        let is_new = |pod| text(pod, "/spec/containers/0/image").ends_with(":v2");
        let has_surge_groups =
            self.kind.set() == LeaderWorkerSet && matches!(self.state, Hold | Starting);
        for pod in before.all(POD) {
            if self.state.is_in_place() || (is_new(pod) && !has_surge_groups) {
                after.find(pod).with_context(|| format!("{} was replaced", name(pod)))?;
            }
        }
        let wanted = [("migrate", 0), ("app", self.state.is_in_place().into()), ("logs", 0)];
        for pod in after.all(POD) {
            let found = restarts(pod);
            ensure!(found == BTreeMap::from(wanted), "{} has restarted {found:?}", name(pod));
        }
        for claim in before.all(CLAIM).filter(|claim| after.find(claim).is_none()) {
            // An update that recreates a CloneSet's pod takes its claims, as it always has.
            let user = before.all(POD).find(|pod| mounts(pod, name(claim)));
            let went_with_its_pod = user.is_some_and(|pod| after.find(pod).is_none());
            ensure!(self.kind.set() == CloneSet && went_with_its_pod, "{} went", name(claim));
        }
        Ok(())
    }
}

fn mounts(pod: &Value, claim: &str) -> bool {
    let mut volumes = items(&pod["spec"]["volumes"]).iter();
    volumes.any(|volume| volume["persistentVolumeClaim"]["claimName"] == claim)
}
