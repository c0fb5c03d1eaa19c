//! One replica, from its start until it has handed over.
//!
//! The caller's thread keeps the Lease and answers the probes, and does nothing that can take long.
//! Admission and the controller each have threads and a client of their own. So no review or pass,
//! however slow, costs the replica its Lease or fails its liveness probe.

use anyhow::{Context, Result};
use kube::{Client, Config};
use prometheus::Registry;
use tidegate_webhook::Webhook;
use tokio_util::sync::CancellationToken;
use tracing::info;

use crate::{client::connect, election::Election, flags::Flags, health::Health, threads::Threads};

// Not one for each of the node's cores, as each has memory of its own.
const ADMISSION_THREADS: usize = 1;
const CONTROLLER_THREADS: usize = 2;

/// Serves admission until `stop`, and runs `controller` while it leads.
pub async fn run<Work: Future<Output = Result<()>> + Send>(
    config: Config,
    flags: &Flags,
    controller: impl FnOnce(Client, Registry) -> Work + Send + 'static,
    stop: CancellationToken,
) -> Result<()> {
    info!(version = env!("CARGO_PKG_VERSION"), apis = ?flags.apis, "starting");
    let registry = Registry::new();
    let health = Health::serve(flags.http_address, registry.clone())?;
    let client = connect(config.clone())?;
    let election = Election::new(client, &flags.namespace, &flags.name, &registry)?;

    let admission = Threads::start("admission", ADMISSION_THREADS)?;
    let starting = admission.spawn({
        let (config, settings, registry) = (config.clone(), flags.webhook(), registry.clone());
        async move { Ok(Webhook::start(connect(config)?, settings, &registry).await?) }
    });
    let Some(webhook) = stop.run_until_cancelled(starting).await.transpose()? else {
        return Ok(());
    };
    let webhook = if flags.has_volcano() { webhook.with_volcano() } else { webhook };
    let webhook = if flags.drains { webhook.with_drains(flags.apis.clone()) } else { webhook };
    let serving = admission.spawn(serve_admission(webhook, stop.clone()));
    health.set_ready();
    info!(address = %flags.webhook_address, "serving admission");

    // The threads end with the term, and the client's connections with them, so a pass that
    // outlasts the term can write nothing.
    let term = async {
        let threads = Threads::start("controller", CONTROLLER_THREADS)?;
        threads.spawn(async { controller(connect(config)?, registry).await }).await
    };
    let outcome = election.lead(term, &stop).await;
    stop.cancel();
    serving.await?;
    outcome
}

/// A replica that serves no admission should not go on leading, so its end stops the rest.
async fn serve_admission(webhook: Webhook, stop: CancellationToken) -> Result<()> {
    let _stop_the_rest = stop.clone().drop_guard();
    webhook.serve(stop.cancelled()).await.context("the webhook failed")
}

#[cfg(test)]
mod tests {
    use std::{future::pending, net::SocketAddr, sync::mpsc, time::Duration};

    use axum::{
        Json, Router,
        body::Bytes,
        extract::State,
        http::{Method, Request, StatusCode},
        routing::any,
    };
    use clap::Parser;
    use serde_json::{Value, json};
    use tokio::{net::TcpListener, sync::watch};

    use super::*;

    /// Each Lease that was written, oldest first.
    type Leases = watch::Sender<Vec<Value>>;

    /// Stores the Lease, accepts the Secret, and has nothing else.
    async fn api_server(leases: Leases) -> Config {
        async fn answer(
            State(leases): State<Leases>,
            method: Method,
            uri: axum::http::Uri,
            body: Bytes,
        ) -> (StatusCode, Json<Value>) {
            let written = serde_json::from_slice::<Value>(&body).ok();
            if method == Method::PUT {
                leases.send_modify(|all| all.extend(written.clone()));
            }
            let lease = leases.borrow().last().filter(|_| uri.path().contains("/leases/")).cloned();
            let missing = json!({ "status": "Failure", "reason": "NotFound", "code": 404 });
            match written.or(lease) {
                Some(object) => (StatusCode::OK, Json(object)),
                None => (StatusCode::NOT_FOUND, Json(missing)),
            }
        }
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = config_of(listener.local_addr().unwrap());
        let router = Router::new().fallback(any(answer)).with_state(leases);
        tokio::spawn(axum::serve(listener, router).into_future());
        config
    }

    fn config_of(address: SocketAddr) -> Config {
        Config::new(format!("http://{address}").parse().unwrap())
    }

    #[tokio::test]
    async fn the_lease_and_the_probes_do_not_wait_for_passes_that_never_end() {
        let (leases, mut written) = watch::channel(Vec::new());
        let config = api_server(leases).await;
        let http = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
        let line = format!(
            "tidegate --namespace=system --name=gate --webhook-address=127.0.0.1:0 --http-address={http}"
        );
        let (flags, stop) = (Flags::parse_from(line.split(' ')), CancellationToken::new());

        // Each of the controller's threads is stuck until this test ends.
        let (_releases, waits): (Vec<mpsc::Sender<()>>, Vec<_>) =
            (0..CONTROLLER_THREADS).map(|_| mpsc::channel()).unzip();
        let (count, mut stuck) = watch::channel(0);
        let controller = move |_, _| async move {
            for wait in waits {
                let count = count.clone();
                tokio::spawn(async move {
                    count.send_modify(|stuck| *stuck += 1);
                    _ = wait.recv_timeout(Duration::from_secs(60));
                    count.send_modify(|stuck| *stuck -= 1);
                });
            }
            pending().await
        };

        let observe = async {
            let _stop = stop.clone().drop_guard();
            let all_stuck = stuck.wait_for(|&stuck| stuck == CONTROLLER_THREADS);
            tokio::time::timeout(Duration::from_secs(60), all_stuck).await.unwrap().unwrap();
            let before = written.borrow().len();
            written.wait_for(|all| all.len() > before).await.unwrap();
            let prober = Client::try_from(config_of(http)).unwrap();
            for path in ["/healthz", "/readyz", "/metrics"] {
                prober.request_text(Request::get(path).body(Vec::new()).unwrap()).await.unwrap();
            }
        };
        tokio::join!(run(config, &flags, controller, stop.clone()), observe).0.unwrap();
        assert_eq!(written.borrow().last().unwrap()["spec"]["holderIdentity"], "");
        assert_eq!(*stuck.borrow(), CONTROLLER_THREADS);
    }
}
