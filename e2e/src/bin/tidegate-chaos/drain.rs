//! Evictions, asked for again and again while the operator is killed.

use std::time::Duration;

use anyhow::{Result, bail};
use futures::future::try_join_all;
use k8s_openapi::api::{admissionregistration::v1::ValidatingWebhookConfiguration, core::v1::Pod};
use kube::{
    Api,
    api::{DeleteParams, EvictParams, Patch, Preconditions},
};
use serde_json::json;
use tidegate_e2e::{Cluster, Member, OPERATOR_NAME, Stage};
use tidegate_testbed::wait;

/// One process is the only replica here. A second would go on answering 429 while the leader is
/// dead, so a failed call is made to refuse the eviction too.
pub async fn fail_closed(cluster: &Cluster) -> Result<()> {
    let patch = json!({ "webhooks": [{ "name": "evict.tidegate.dev", "failurePolicy": "Fail" }] });
    let all = Api::<ValidatingWebhookConfiguration>::all(cluster.client.clone());
    all.patch(OPERATOR_NAME, &Default::default(), &Patch::Strategic(patch)).await?;
    Ok(())
}

/// Returns once all the `pods` are evicted or gone. The operator is killed after the `pause`.
pub async fn evict(
    stage: &Stage,
    pods: &[&Member],
    pause: Duration,
    patience: Duration,
) -> Result<()> {
    let api = &stage.api::<Pod>();
    let evictions = pods.iter().map(|pod| {
        wait::until_within(patience, "an eviction", move || async move {
            let this_one = Preconditions { uid: Some(pod.uid.clone()), resource_version: None };
            let delete_options = Some(DeleteParams::default().preconditions(this_one));
            match api.evict(&pod.name, &EvictParams { delete_options, ..Default::default() }).await
            {
                Err(kube::Error::Api(status)) if status.is_not_found() || status.is_conflict() => {
                    Ok(())
                }
                Err(error) => bail!("{} stays: {error}", pod.name),
                Ok(_) => Ok(()),
            }
        })
    });
    let kill = async {
        tokio::time::sleep(pause).await;
        // The proxy may have killed it just now.
        _ = stage.testbed()?.operator().kill();
        Ok(())
    };
    tokio::try_join!(try_join_all(evictions), kill).map(drop)
}
