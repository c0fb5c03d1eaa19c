//! One workload's rollouts, and the checks of each.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use kube::api::{DeleteParams, Preconditions};
use tidegate_e2e::{Bounds, Census, Rollout, Stage, Verdict, Workload};
use tidegate_testbed::wait;
use tokio::sync::watch;

use crate::drain;
use crate::subject::{Spec, Subject};

/// Faults add up, and each backoff after them.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub rollouts: u32,
    pub edits: u32,
    pub deleted_pods: u32,
    pub drains: u32,
}

pub struct Player<'a> {
    stage: &'a Stage,
    subject: Subject,
    workload: Workload<'a>,
    spec: Spec,
    rng: fastrand::Rng,
    tally: &'a watch::Sender<Tally>,
    /// The claims that must still be there at the end of this round.
    claims: BTreeSet<String>,
}

/// What a round may come to, given all that has been done to the workload in it.
struct Limits {
    floor: usize,
    ceiling: usize,
    new_units: usize,
}

impl<'a> Player<'a> {
    pub async fn deploy(
        stage: &'a Stage,
        subject: Subject,
        rng: fastrand::Rng,
        tally: &'a watch::Sender<Tally>,
    ) -> Result<Self> {
        let (spec, claims) = (Spec::FIRST, BTreeSet::new());
        let workload = Workload::observe(stage, subject.manifest(spec)?).await?;
        Ok(Self { stage, subject, workload, spec, rng, tally, claims })
    }

    pub async fn play(mut self, rounds: u32) -> Result<()> {
        self.apply().await?;
        self.converges().await?;
        for round in 1..=rounds {
            self.round().await.with_context(|| format!("{:?}, round {round}", self.subject))?;
            self.tally.send_modify(|tally| tally.rollouts += 1);
        }
        Ok(())
    }

    async fn round(&mut self) -> Result<()> {
        let pods_before = self.workload.pods.ever(|_| true).len();
        let replicas = self.spec.replicas;
        let mut limits = Limits { floor: replicas, ceiling: replicas, new_units: 0 };
        self.edit(&mut limits).await?;
        // The pause is one of the dice: it puts the next blow anywhere in the rollout.
        let pause = Duration::from_millis(self.rng.u64(..3000));
        let (blow, victim) = (self.rng.u8(..5), self.rng.usize(..));
        if blow < 3 {
            tokio::time::sleep(pause).await;
            // It may cost the release its proof, and what is missing then comes back on the old one.
            limits.new_units += limits.ceiling - limits.floor;
        }
        match blow {
            0 => self.edit(&mut limits).await?,
            1 => self.delete_a_pod(victim, &mut limits).await?,
            2 => self.drain(victim, &mut limits).await?,
            _ => {}
        }
        self.converges().await?;

        let made = self.workload.pods.ever(|_| true).len() - pods_before;
        let most = limits.new_units * self.subject.pods_per_replica();
        ensure!(made <= most, "{made} pods were made, and {most} would have done");
        wait::until_within(PATIENCE, "every claim", || self.has_its_claims())
            .await
            .map(|claims| self.claims = claims)
    }

    async fn edit(&mut self, limits: &mut Limits) -> Result<()> {
        let (subject, before) = (self.subject, self.spec);
        self.spec = before.edited(&mut self.rng);
        // A subset spends its budget whether or not the others have grown yet.
        let smaller = Spec {
            replicas: limits.ceiling.min(before.replicas).min(self.spec.replicas),
            ..self.spec
        };
        limits.floor = match subject {
            Subject::Subsets => limits
                .floor
                .min(smaller.replicas)
                .saturating_sub(subject.budgets() * self.spec.unavailable),
            _ => limits.floor.min(subject.floor(self.spec)),
        };
        limits.ceiling = limits.ceiling.max(subject.ceiling(self.spec));
        // Each replica and each surge group once, and the added replicas first on the old release.
        limits.new_units +=
            subject.ceiling(self.spec) + self.spec.replicas.saturating_sub(before.replicas);
        self.keep_within(limits);
        self.stage.say(format!("{:?}", self.spec)).await;
        self.tally.send_modify(|tally| tally.edits += 1);
        self.apply().await
    }

    fn keep_within(&self, limits: &Limits) {
        self.workload
            .keep_within(Bounds::new(limits.floor, limits.ceiling).without_groups_that_stop());
    }

    /// Admission is down whenever the operator is.
    async fn apply(&self) -> Result<()> {
        let manifest = self.subject.manifest(self.spec)?;
        wait::until_within(PATIENCE, "admission", || self.stage.apply(&manifest.workload))
            .await
            .map(drop)
    }

    /// The operator may have decided on a delete just before it, so the floor gives way by one.
    async fn delete_a_pod(&self, victim: usize, limits: &mut Limits) -> Result<()> {
        let census = self.workload.pods.until("the pods", |_| true).await?;
        let pods = Vec::from_iter(census.live().flat_map(|unit| &unit.members));
        let Some(pod) = victim.checked_rem(pods.len()).map(|index| pods[index]) else {
            return Ok(());
        };
        limits.floor = limits.floor.saturating_sub(1);
        limits.new_units += 1;
        // The last group of a role takes its whole revision with it.
        if self.subject == Subject::Roles {
            (limits.floor, limits.new_units) = (0, limits.new_units + limits.ceiling);
        }
        self.keep_within(limits);
        self.stage.say(format!("Delete {}.", pod.name)).await;
        let this_one = Preconditions { uid: Some(pod.uid.clone()), resource_version: None };
        let outcome = self
            .stage
            .api::<Pod>()
            .delete(&pod.name, &DeleteParams::default().preconditions(this_one))
            .await;
        self.tally.send_modify(|tally| tally.deleted_pods += u32::from(outcome.is_ok()));
        Ok(())
    }

    /// Evicts the members of some of the serving units, as chosen by the bits of `victims`.
    async fn drain(&mut self, victims: usize, limits: &mut Limits) -> Result<()> {
        // A unit that restarts in place is evicted unasked, and may turn ready in that very moment.
        if matches!(self.subject, Subject::GroupsInPlace | Subject::ClonesInPlace) {
            self.converges().await?;
        }
        if matches!(self.subject, Subject::Clones | Subject::ClonesInPlace) {
            // Its pods have claims, and so get no stand-in.
            limits.floor = limits.floor.min(self.spec.replicas - 1);
            self.keep_within(limits);
        }
        let census = self.workload.pods.until("the pods", |_| true).await?;
        let serving = census.units.iter().filter(|unit| unit.is_serving()).enumerate();
        let units = Vec::from_iter(serving.filter(|(bit, _)| (victims | 1) >> bit & 1 == 1));
        let pods = Vec::from_iter(units.iter().flat_map(|(_, unit)| &unit.members));
        // A stand-in and a successor for each, and the surge that they displace.
        limits.new_units += 2 * units.len() + self.spec.surge * self.subject.budgets();
        self.stage.say(format!("Evict {} pods.", pods.len())).await;
        self.tally.send_modify(|tally| tally.drains += 1);
        drain::evict(self.stage, &pods, Duration::from_millis(self.rng.u64(..1500)), PATIENCE).await
    }

    async fn converges(&self) -> Result<Census> {
        let Spec { release, replicas, partition, .. } = self.spec;
        let replicas = replicas * self.subject.roles();
        wait::until_within(PATIENCE, "the rollout to end", || async {
            let rollout = Rollout::of(&self.workload.get().await?)?;
            ensure!(rollout.verdict == Verdict::Done, "it says {rollout}");
            let census = self.workload.pods.census().await?;
            let is_complete = census.serving() == replicas && census.units.len() == replicas;
            ensure!(
                is_complete && census.names_on(release).len() + partition >= replicas,
                "there are {census}"
            );
            Ok(census)
        })
        .await
    }

    /// Every pod has its claims. Those of groups are retained, and are returned to be found again.
    async fn has_its_claims(&self) -> Result<BTreeSet<String>> {
        let mut claims =
            self.stage.api::<PersistentVolumeClaim>().list(&Default::default()).await?.items;
        claims.retain(|claim| claim.metadata.deletion_timestamp.is_none());
        for pod in self.stage.api::<Pod>().list(&Default::default()).await? {
            let volumes = pod.spec.iter().flat_map(|spec| &spec.volumes).flatten();
            for wanted in volumes.filter_map(|volume| volume.persistent_volume_claim.as_ref()) {
                ensure!(
                    claims.iter().any(|claim| claim.name_any() == wanted.claim_name),
                    "{} is gone",
                    wanted.claim_name
                );
            }
        }
        let retained = claims.iter().filter(|_| self.subject.has_groups());
        let retained = BTreeSet::from_iter(retained.filter_map(ResourceExt::uid));
        ensure!(retained.is_superset(&self.claims), "a retained claim was lost");
        Ok(retained)
    }
}
