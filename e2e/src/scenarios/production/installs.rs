//! Upgrades, failover, and the chart's other ways to be installed.

use anyhow::{Context, Result, ensure};
use k8s_openapi::ByteString;
use serde_json::json;
use tidegate_testbed::{Values, repository, tool, wait};

use crate::Verdict::{Done, Held};
use crate::cluster::{OPERATOR_NAME, OPERATOR_NAMESPACE};
use crate::scenarios::checks::{install_kind, serving, system, warnings_of};
use crate::scenarios::clones::clones;
use crate::scenarios::{V1, V2};
use crate::{Bounds, Manifest, Scenario, Stage, Traffic};

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("installs::an_upgrade_and_a_lost_leader_restart_no_pod", upgrade)
            .kind_only()
            .alone(),
        Scenario::new("installs::it_can_be_limited_to_chosen_namespaces", limited)
            .local_only()
            .alone(),
        Scenario::new("installs::it_serves_a_certificate_from_cert_manager", cert_manager)
            .local_only()
            .alone(),
    ]
}

async fn upgrade(stage: &Stage) -> Result<()> {
    let (mut web, _) = serving(stage, Manifest::example("blue-green")?).await?;
    web.keep_within(Bounds::new(4, 6));
    let traffic = Traffic::start(stage, "web-http").await?;
    web.edit(|web| web.on(V2)).await?;
    let before = web.rests(Held, &[V1.serving(4), V2.serving(2)]).await?;

    stage.say("helm upgrade replaces both replicas in the middle of the rollout.").await;
    let (mut helm, home) = (tool("helm")?, tempfile::tempdir()?);
    helm.env("HOME", home.path()).env("KUBECONFIG", stage.cluster().kubectl.kubeconfig());
    helm.args(["upgrade", OPERATOR_NAME]).arg(repository().join("charts/tidegate"));
    helm.args([
        "--namespace",
        OPERATOR_NAMESPACE,
        "--reuse-values",
        "--wait",
        "--set=logFormat=json",
    ]);
    let output = helm.output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    web.edit(|web| web.set("/spec/revisionHistoryLimit", 9)).await?;
    ensure!(
        web.rests(Held, &[V1.serving(4), V2.serving(2)]).await? == before,
        "a pod was replaced"
    );

    stage.say("The leader's pod is deleted as the rollout goes on.").await;
    web.edit(|web| web.set("/spec/minReadySeconds", 0)).await?;
    wait::until("a leader to delete", || async {
        let holder = system(
            stage,
            &["get", "lease", OPERATOR_NAME, "-o=jsonpath={.spec.holderIdentity}"],
            "",
        )
        .await?;
        system(stage, &["delete", "pod", holder.split_once('_').context("no one leads")?.0], "")
            .await
    })
    .await?;
    let after = web.rests(Done, &[V2.serving(4)]).await?;
    ensure!(after.pods_on(V2).is_superset(&before.pods_on(V2)), "a new pod was replaced");
    ensure!(web.pods.ever(|pod| pod.is_on(V2)).len() == 4, "a pod was made twice");
    system(stage, &["rollout", "status", "deployment", OPERATOR_NAME, "--timeout=90s"], "").await?;
    traffic.lost_nothing().await
}

async fn limited(stage: &Stage) -> Result<()> {
    let operator = stage.testbed()?.operator();
    operator
        .upgrade(
            &Values::default().set(format!("namespaces={{{},kube-public}}", stage.namespace())),
        )
        .await?;
    let (mut web, _) = serving(stage, clones(1)?).await?;
    web.edit(|web| web.on(V2)).await?;
    web.rests(Done, &[V2.serving(1)]).await?;

    stage.say("Elsewhere it has no rights, and admission does not see an object.").await;
    let outside = async |args: &[&str], input: &str| {
        stage.cluster().kubectl.run(&[args, &["--namespace=default"]].concat(), input).await
    };
    let account = format!("--as=system:serviceaccount:{OPERATOR_NAMESPACE}:{OPERATOR_NAME}");
    let refusal =
        outside(&["get", "pods", &account], "").await.err().context("it may list pods")?;
    ensure!(format!("{refusal:#}").contains("forbidden"), "{refusal:#}");
    let misplaced = clones(1)?.set("/spec/maxSurge", 1).workload.to_string();
    outside(&["create", "--dry-run=server", "--filename=-"], &misplaced).await.map(drop)
}

/// The scenario plays cert-manager: it fills the Secret, and injects the authority.
async fn cert_manager(stage: &Stage) -> Result<()> {
    install_kind(stage, "cert-manager.io/v1", "Certificate").await?;
    let values = Values::default().set("certManager.issuerName=internal");
    let is_requested = || system(stage, &["get", "certificate", OPERATOR_NAME], "");
    let is_gone = || async {
        ensure!(
            system(stage, &["get", "secret", OPERATOR_NAME, "--ignore-not-found"], "")
                .await?
                .is_empty()
        );
        Ok(())
    };
    let issue_first = async {
        wait::until("the Certificate", is_requested).await?;
        wait::until("the chart's own Secret to go", is_gone).await?;
        issue(stage).await
    };
    tokio::try_join!(stage.testbed()?.operator().upgrade(&values), issue_first)?;
    let manifest = clones(0)?;
    wait::until("admission", || warnings_of(stage, &manifest)).await?;

    stage.say("A renewed certificate is served without a restart.").await;
    issue(stage).await?;
    wait::until("admission", || warnings_of(stage, &manifest)).await?;
    system(stage, &["delete", "secret", OPERATOR_NAME], "").await.map(drop)
}

async fn issue(stage: &Stage) -> Result<()> {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    let (chain, key) = (issued.cert.pem(), issued.signing_key.serialize_pem());
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": { "name": OPERATOR_NAME },
        "type": "kubernetes.io/tls",
        "stringData": { "tls.crt": chain, "tls.key": key },
    });
    system(stage, &["apply", "--filename=-"], &secret.to_string()).await?;
    let inject = json!([{ "op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": ByteString(chain.into()) }]);
    for kind in ["mutatingwebhookconfiguration", "validatingwebhookconfiguration"] {
        system(
            stage,
            &["patch", kind, OPERATOR_NAME, "--type=json", &format!("--patch={inject}")],
            "",
        )
        .await?;
    }
    Ok(())
}
