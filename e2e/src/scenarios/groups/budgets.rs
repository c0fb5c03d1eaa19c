//! PodDisruptionBudgets, as the real disruption controller counts them.

use anyhow::{Result, ensure};
use serde_json::json;
use tidegate_testbed::wait;

use super::{get, groups, serving};
use crate::{Scenario, Stage};

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("groups::a_disruption_budget_counts_every_pod", budgets).local_only()]
}

async fn budgets(stage: &Stage) -> Result<()> {
    serving(stage, groups(3, 4)?).await?;
    let selections =
        [("leaderworkerset.sigs.k8s.io/name=llm", 12), ("role=leader", 3), ("role=worker", 9)];
    for (selector, pods) in selections {
        let selector = format!("--selector={selector}");
        stage.kubectl(&["create", "pdb", "llm", &selector, "--max-unavailable=1"]).await?;
        wait::until(&format!("one of {pods} pods to be evictable"), || async {
            let status = get(stage, "pdb", "llm").await?["status"].clone();
            let counted = json!([status["expectedPods"], status["disruptionsAllowed"]]);
            ensure!(counted == json!([pods, 1]), "the budget says {status}");
            Ok(())
        })
        .await?;
        stage.kubectl(&["delete", "pdb", "llm"]).await?;
    }
    Ok(())
}
