//! A UnitedDeployment shares its replicas among subsets, with or without a total.

use anyhow::{Result, ensure};

use super::{V1, V2};
use crate::Verdict::Done;
use crate::{Bounds, Manifest, Release, Scenario, Stage, Workload};

const ZONES: [&str; 3] = ["zone-a", "zone-b", "zone-c"];
const TOTAL: &str = "/spec/replicas";
const ZONE_A: &str = "/spec/topology/subsets/0/replicas";
const ZONE_B: &str = "/spec/topology/subsets/1/replicas";
const ZONE_C: &str = "/spec/topology/subsets/2/replicas";

#[derive(Debug, Clone, Copy)]
pub enum Children {
    CloneSets,
    Deployments,
}

impl Children {
    fn plural(self) -> &'static str {
        match self {
            Self::CloneSets => "clonesets",
            Self::Deployments => "deployments",
        }
    }

    /// How far one child may exceed its replicas under maxSurge 1.
    fn surge(self) -> usize {
        match self {
            Self::CloneSets => 1,
            // Its two ReplicaSets act independently, so the next pod may come before the last goes.
            Self::Deployments => 2,
        }
    }
}

pub(super) fn scenarios() -> Vec<Scenario> {
    let over = |children: Children| {
        let name = format!("subsets::replicas_are_shared_among_{}", children.plural());
        Scenario::new(name, async move |stage| play(stage, children).await)
    };
    vec![over(Children::CloneSets), over(Children::Deployments)]
}

pub async fn play(stage: &Stage, children: Children) -> Result<()> {
    stage.say("Without spec.replicas, each subset follows its own number: 1, 2, 1.").await;
    let example = Manifest::example(&format!("subsets-of-{}", children.plural()))?;
    let mut shop = stage.deploy(example).await?;
    rests_at(&shop, V1, [1, 2, 1]).await?;
    let made = stage.kubectl(&["get", children.plural(), "--output=name"]).await?;
    ensure!(made.lines().count() == ZONES.len(), "the children are:\n{made}");

    without_a_total(stage, &mut shop).await?;
    with_a_total(stage, &mut shop).await?;

    stage.say("Change the image: every subset rolls, and 7 pods serve throughout.").await;
    shop.keep_within(Bounds::new(7, 7 + ZONES.len() * children.surge()));
    shop.edit(|shop| shop.on(V2)).await?;
    rests_at(&shop, V2, [1, 3, 3]).await
}

async fn without_a_total(stage: &Stage, shop: &mut Workload<'_>) -> Result<()> {
    stage.say("Raise zone-c to 2: only that subset grows.").await;
    shop.keep_within(Bounds::new(4, 5));
    shop.edit(|shop| shop.set(ZONE_C, 2)).await?;
    rests_at(shop, V1, [1, 2, 2]).await?;
    shop.keep_within(Bounds::new(5, 5));
    ensure!(shop.get().await?.pointer(TOTAL).is_none(), "spec.replicas was defaulted");

    stage.say("A subset without a number, or with a percentage, is refused.").await;
    let field = ["spec.topology.subsets[1].replicas"];
    shop.refuses(|shop| shop.unset(ZONE_B)).await?.mentions(&field)?;
    shop.refuses(|shop| shop.set(ZONE_B, "50%")).await?.mentions(&field)
}

async fn with_a_total(stage: &Stage, shop: &mut Workload<'_>) -> Result<()> {
    stage.say("Set spec.replicas to 7, with 1 in zone-a: the others share the rest.").await;
    shop.keep_within(Bounds::new(5, 7));
    shop.edit(|shop| shop.set(TOTAL, 7).unset(ZONE_B).unset(ZONE_C)).await?;
    rests_at(shop, V1, [1, 3, 3]).await?;
    shop.keep_within(Bounds::new(7, 7));

    stage.say("Numbers that cannot add up to 7 are refused, with the figures.").await;
    shop.refuses(|shop| shop.set(ZONE_A, 4).set(ZONE_B, 5)).await?.mentions(&["9", "7"])?;
    shop.refuses(|shop| shop.set(ZONE_B, 2).set(ZONE_C, 3)).await?.mentions(&["6", "7"])
}

async fn rests_at(shop: &Workload<'_>, release: Release, wanted: [usize; 3]) -> Result<()> {
    let total: usize = wanted.iter().sum();
    let census = shop.rests(Done, &[release.serving(total)]).await?;
    let pods_in = |zone| census.live().filter(|pod| pod.subset.as_deref() == Some(zone)).count();
    let found = ZONES.map(pods_in);
    ensure!(found == wanted, "the subsets have {found:?} pods, not {wanted:?}");
    shop.shows("/status/readyReplicas", total).await
}
