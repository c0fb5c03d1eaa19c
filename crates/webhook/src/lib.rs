//! Admission, and the certificates that it is served with.
//!
//! `tidegate_api` decides what is valid. This crate adds what needs a cluster: the HTTPS endpoints,
//! a dry run of each changed pod or claim template, the review of evictions, and a certificate that
//! the API server trusts.

mod certificates;
mod dry_run;
mod eviction;
mod https;
mod listen;
mod policy;
mod review;
mod routes;
mod workers;

use std::{
    io,
    net::{SocketAddr, TcpListener},
};

use axum::{Extension, Router};
use axum_server::{Handle, tls_rustls::RustlsConfig};
use futures::{FutureExt, future};
use kube::Client;
use prometheus::Registry;
use tidegate_api::kinds::KindInfo;

pub use crate::listen::listen;
use crate::{certificates::Keeper, dry_run::DryRun, eviction::Evictions, routes::HasVolcano};

/// Where the webhook runs.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Holds the Secret, and takes the dry runs.
    pub namespace: String,
    /// The name of the Secret and of both webhook configurations.
    pub name: String,
    /// The DNS name or IP address by which the API server calls.
    pub host: String,
    pub address: SocketAddr,
    pub issuer: Issuer,
}

/// Who keeps the certificate in the Secret, and its authority in the `caBundle`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Issuer {
    Itself,
    /// Such as cert-manager.
    External,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot serve admission on {0}")]
    Listen(SocketAddr, #[source] io::Error),
    #[error("cannot register the admission metrics")]
    Metrics(#[from] prometheus::Error),
}

/// An open port with a trusted certificate, ready to [`serve`](Self::serve).
pub struct Webhook {
    listener: TcpListener,
    tls: RustlsConfig,
    keeper: Keeper,
    router: Router,
    client: Client,
}

impl Webhook {
    /// Opens the port, then waits until the certificate is stored and in both `caBundle`s.
    pub async fn start(
        client: Client,
        settings: Settings,
        registry: &Registry,
    ) -> Result<Self, Error> {
        let listener =
            listen(settings.address).map_err(|error| Error::Listen(settings.address, error))?;
        let router = routes::router(DryRun::new(client.clone(), &settings.namespace), registry)?;
        let mut keeper = Keeper::new(client.clone(), settings);
        let tls = keeper.settle().await;
        Ok(Self { listener, tls, keeper, router, client })
    }

    /// Admits a LeaderWorkerSet's `scheduling`, which only Volcano can carry out.
    #[must_use]
    pub fn with_volcano(self) -> Self {
        Self { router: self.router.layer(Extension(HasVolcano)), ..self }
    }

    /// Puts off the evictions of the pods that these APIs make, until the controller grants them.
    #[must_use]
    pub fn with_drains(self, kinds: Vec<&'static KindInfo>) -> Self {
        let evictions = Evictions { client: self.client.clone(), kinds };
        Self { router: self.router.layer(Extension(evictions)), ..self }
    }

    /// Serves until `stop` resolves, then finishes the requests in hand.
    pub async fn serve(self, stop: impl Future<Output = ()>) -> io::Result<()> {
        let handle = Handle::new();
        let server = https::server(self.listener, self.tls.clone())?
            .handle(handle.clone())
            .serve(self.router.into_make_service());
        let shutdown = stop.map(|()| handle.graceful_shutdown(Some(routes::TIME_LIMIT)));
        tokio::select! {
            outcome = server => outcome,
            (never, ()) = future::join(self.keeper.maintain(&self.tls), shutdown) => match never {},
        }
    }
}
