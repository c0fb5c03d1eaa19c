//! The operator keeps its own certificate in place.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tidegate_testbed::wait;

use super::checks::system;
use crate::cluster::OPERATOR_NAME;
use crate::{Manifest, Scenario, Stage};

/// The kind of each object that the operator fills in, and the field.
const SECRET: (&str, &str) = ("secret", "/data");
const BUNDLES: [(&str, &str); 2] = [
    ("mutatingwebhookconfiguration", "/webhooks/0/clientConfig/caBundle"),
    ("validatingwebhookconfiguration", "/webhooks/0/clientConfig/caBundle"),
];

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("certificates::a_wiped_secret_and_ca_bundle_are_restored", restored).alone()]
}

async fn restored(stage: &Stage) -> Result<()> {
    stage.say("Wipe each caBundle.").await;
    wipe_and_await(stage, &BUNDLES).await?;

    stage.say("Wipe the Secret too, as `helm upgrade --force-replace` does.").await;
    wipe_and_await(stage, &[SECRET, BUNDLES[0], BUNDLES[1]]).await
}

async fn wipe_and_await(stage: &Stage, fields: &[(&str, &str)]) -> Result<()> {
    for (kind, pointer) in fields {
        let wipe = json!([{ "op": "remove", "path": pointer }]).to_string();
        system(stage, &["patch", kind, OPERATOR_NAME, "--type=json", "--patch", &wipe], "").await?;
    }
    for (kind, pointer) in fields {
        wait::until(&format!("the {kind} to be restored"), || async {
            let text = system(stage, &["get", kind, OPERATOR_NAME, "--output=json"], "").await?;
            ensure!(
                serde_json::from_str::<Value>(&text)?.pointer(pointer).is_some(),
                "no {pointer}"
            );
            Ok(())
        })
        .await?;
    }
    // To be refused for this mistake, a request has to get through to both webhooks.
    let mistake = Manifest::example("blue-green")?.set("/spec/maxSurge", 1);
    wait::until("admission to work again", || async {
        stage.refusal_of(&mistake).await?.mentions(&["spec.maxSurge"])
    })
    .await
}
