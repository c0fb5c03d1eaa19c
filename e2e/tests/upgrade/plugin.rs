//! Every command of the first release's plugin, against the operator of this checkout.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::NamedTempFile;
use tidegate_e2e::Verdict::{Done, Held};
use tidegate_e2e::scenarios::checks::serving;
use tidegate_e2e::scenarios::run_plugin::{Outcome, Printed, plugin_at};
use tidegate_e2e::scenarios::{V1, V2};
use tidegate_e2e::{Manifest, Stage, Workload};

use crate::kinds::Kind;
use crate::rollouts::FOR_GOOD;
use crate::{Upgrade, old};

pub async fn steers(stage: &Stage, kind: Kind, upgrade: &Upgrade) -> Result<()> {
    let (mut workload, _) = serving(stage, kind.manifest()?).await?;
    workload.keep_within(kind.bounds(1, 0));
    upgrade.happens().await;

    let plugin = Plugin { stage, kind };
    plugin.works_alone().await?;
    plugin.previews().await?;
    plugin.promotes(&mut workload).await?;
    plugin.undoes(&workload).await?;
    plugin.restarts(&workload).await?;
    // Now that the new operator has written the status and revisions of its own.
    plugin.previews().await?;
    plugin.lists().await
}

struct Plugin<'a> {
    stage: &'a Stage,
    kind: Kind,
}

impl Plugin<'_> {
    async fn run(&self, args: &[&str], outcome: Outcome) -> Result<Printed> {
        self.stage.say(format!("kubectl tidegate {}", args.join(" "))).await;
        plugin_at(&old("target/debug/kubectl-tidegate")?, self.stage, args).await?.exited(outcome)
    }

    async fn on_workload(&self, args: &[&str]) -> Result<Printed> {
        self.run(&[args, &[self.kind.target()]].concat(), Outcome::Fine).await
    }

    async fn on_file(&self, args: &[&str], it: &Manifest, outcome: Outcome) -> Result<Printed> {
        let file = NamedTempFile::new()?;
        std::fs::write(&file, it.workload.to_string())?;
        self.run(&[args, &["-f", file.path().to_str().context("path")?]].concat(), outcome).await
    }

    async fn follows_to_the_end(&self) -> Result<()> {
        self.on_workload(&["status", "--timeout=90s"]).await?.mentions(&["Done"])
    }

    /// Its `lint` and the new admission must agree.
    async fn works_alone(&self) -> Result<()> {
        self.run(&["--version"], Outcome::Fine).await?.mentions(&["0.1.0"])?;
        self.run(&["completion", "bash"], Outcome::Fine).await?.mentions(&["promote"])?;
        let good = self.kind.manifest()?;
        self.on_file(&["lint"], &good, Outcome::Fine).await?;
        self.stage.apply(&good.workload).await?;
        let bad = good.set("/spec/replicas", -1);
        self.on_file(&["lint"], &bad, Outcome::Failed).await?.mentions(&["spec.replicas"])?;
        self.stage.refusal_of(&bad).await?.mentions(&["spec.replicas"])
    }

    async fn previews(&self) -> Result<()> {
        let (all, new) = (self.kind.replicas(), self.kind.manifest()?.on(V2));
        let printed = self.on_file(&["plan", "-o=json"], &new, Outcome::Fine).await?;
        let plan = &serde_json::from_str::<Value>(&printed.text)?["items"][0];
        let peak = all + self.kind.sets();
        ensure!(plan["lowestServing"] == all && plan["peak"]["units"] == peak, "it is {plan}");
        let too_many = format!("--fail-below={}", all + 1);
        self.on_file(&["plan", &too_many], &new, Outcome::Failed).await.map(drop)
    }

    async fn promotes(&self, workload: &mut Workload<'_>) -> Result<()> {
        let (kind, all) = (self.kind, self.kind.replicas());
        workload.edit(|it| kind.min_ready(it.on(V2), FOR_GOOD)).await?;
        workload.rests(Held, &[V1.serving(all), V2.serving(kind.sets())]).await?;
        let status = self.on_workload(&["status", "--watch=false"]).await?;
        status.mentions(&["Held", "revision 1", "revision 2"])?;

        workload.keep_within(kind.bounds(2, 0));
        self.on_workload(&["surge", "100%"]).await?;
        workload.rests(Held, &[V1.serving(all), V2.serving(all)]).await?;
        self.on_workload(&["promote"]).await?.mentions(&["promoted"])?;
        self.follows_to_the_end().await?;
        workload.rests(Done, &[V2.serving(all)]).await?;
        self.on_workload(&["surge", "1"]).await.map(drop)
    }

    /// Back to the revision that the old operator stored.
    async fn undoes(&self, workload: &Workload<'_>) -> Result<()> {
        self.on_workload(&["history"]).await?.mentions(&["app:v1", "app:v2"])?;
        let change = self.on_workload(&["history", "--revision=2"]).await?;
        let is_change =
            |line: &&str| line.trim_start().starts_with(['+', '-']) && line.contains("app:v");
        ensure!(change.text.lines().filter(is_change).count() >= 2, "it is {}", change.text);
        self.on_workload(&["undo"]).await?.mentions(&["rolled back"])?;
        self.follows_to_the_end().await?;
        workload.rests(Done, &[V1.serving(self.kind.replicas())]).await.map(drop)
    }

    async fn restarts(&self, workload: &Workload<'_>) -> Result<()> {
        let all = [V1.serving(self.kind.replicas())];
        let before = workload.rests(Done, &all).await?;
        self.on_workload(&["pause"]).await?;
        self.on_workload(&["restart"]).await?;
        let paused = workload.rests(Held, &all).await?;
        ensure!(paused.pods_on(V1) == before.pods_on(V1), "it was not paused");
        self.on_workload(&["resume"]).await?;
        self.follows_to_the_end().await?;
        let after = workload.rests(Done, &all).await?;
        ensure!(after.pods_on(V1).is_disjoint(&before.pods_on(V1)), "a pod was kept");
        Ok(())
    }

    async fn lists(&self) -> Result<()> {
        let (target, namespace) = (self.kind.target(), self.stage.namespace());
        self.run(&["status"], Outcome::Fine).await?.mentions(&[target, "Done"])?;
        self.run(&["status", "-A"], Outcome::Fine).await?.mentions(&[target, namespace])?;
        self.on_workload(&["status", "-o=json"]).await?.mentions(&[r#""verdict":"Done""#])?;
        // It must know the new operator's workloads from upstream's.
        let report = self.run(&["takeover", "--check"], Outcome::Fine).await?;
        report.mentions(&["Would be adopted: nothing", "In the way: nothing"])
    }
}
