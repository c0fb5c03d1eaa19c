//! Leader election by a Lease.
//!
//! Every write is conditional on the version just read. A leader stops [`RENEW_DEADLINE`] after it
//! began its last good renewal, and others wait the longer [`LEASE_SECONDS`] after they saw that
//! renewal. Each times this on its own monotonic clock, so wall clocks need not agree.

mod tenure;

use std::{env, time::Duration};

use anyhow::{Result, anyhow};
use k8s_openapi::api::coordination::v1::Lease;
use kube::{Api, Client, api::PostParams};
use prometheus::{IntGauge, Registry};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use self::tenure::Tenure;

const LEASE_SECONDS: i32 = 15;
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RENEW_PERIOD: Duration = Duration::from_secs(2);
const RETRY_DELAY: Duration = Duration::from_millis(500);
const ATTEMPT_LIMIT: Duration = Duration::from_secs(4);

pub struct Election {
    leases: Api<Lease>,
    name: String,
    identity: String,
    tenure: Tenure,
    leading: IntGauge,
}

impl Election {
    pub fn new(client: Client, namespace: &str, name: &str, registry: &Registry) -> Result<Self> {
        let leading = IntGauge::new("tidegate_leader", "1 while this replica runs the controller")?;
        registry.register(Box::new(leading.clone()))?;
        let host = env::var("HOSTNAME").unwrap_or_else(|_| name.to_owned());
        Ok(Self {
            leases: Api::namespaced(client, namespace),
            name: name.to_owned(),
            identity: format!("{host}_{:016x}", fastrand::u64(..)),
            tenure: Tenure::default(),
            leading,
        })
    }

    /// Waits for the Lease, runs `work` until `stop`, and hands over. Losing the Lease is an error.
    /// In every case `work` is dropped before another replica can lead.
    pub async fn lead(
        mut self,
        work: impl Future<Output = Result<()>>,
        stop: &CancellationToken,
    ) -> Result<()> {
        let outcome = stop.run_until_cancelled(self.serve_term(work)).await;
        self.leading.set(0);
        if timeout(ATTEMPT_LIMIT, self.release()).await.is_err() {
            warn!("cannot release the Lease; it will expire");
        }
        outcome.unwrap_or(Ok(()))
    }

    async fn serve_term(&mut self, work: impl Future<Output = Result<()>>) -> Result<()> {
        let claimed = self.claim().await;
        info!(identity = self.identity, "leading");
        self.leading.set(1);
        tokio::select! {
            // After a long pause, notice the deadline before doing any more work.
            biased;
            () = self.renew_until_lost(claimed) => Err(anyhow!("lost the Lease {}", self.name)),
            outcome = work => outcome,
        }
    }

    async fn renew_until_lost(&mut self, mut claimed: Instant) {
        loop {
            sleep_until(claimed + RENEW_PERIOD).await;
            claimed = tokio::select! {
                biased;
                () = sleep_until(claimed + RENEW_DEADLINE) => return,
                renewed = self.claim() => renewed,
            };
        }
    }

    /// Tries until the Lease is ours, and returns when the attempt that won it began.
    async fn claim(&mut self) -> Instant {
        loop {
            let began = Instant::now();
            match timeout(ATTEMPT_LIMIT, self.try_claim()).await {
                Ok(Ok(true)) => return began,
                Ok(Ok(false)) => {}
                Ok(Err(error)) => warn!(%error, "cannot claim the Lease"),
                Err(_) => warn!("timed out claiming the Lease"),
            }
            sleep(RETRY_DELAY).await;
        }
    }

    async fn try_claim(&mut self) -> kube::Result<bool> {
        let mut lease = self.leases.get_opt(&self.name).await?.unwrap_or_default();
        self.tenure.observe(lease.spec.take(), Instant::now());
        lease.spec = self.tenure.claim(&self.identity, Instant::now());
        Ok(lease.spec.is_some() && self.write(lease).await?)
    }

    /// Reads first, since a claim that was cut short may have been written all the same.
    async fn release(&self) {
        while !matches!(self.try_release().await, Ok(true)) {
            sleep(RETRY_DELAY).await;
        }
    }

    async fn try_release(&self) -> kube::Result<bool> {
        let mut lease = self.leases.get_opt(&self.name).await?.unwrap_or_default();
        let holder = lease.spec.as_mut().and_then(|spec| spec.holder_identity.as_mut());
        let Some(holder) = holder.filter(|holder| **holder == self.identity) else {
            return Ok(true);
        };
        holder.clear();
        self.write(lease).await
    }

    /// Returns false if another replica wrote first. A PUT creates a Lease that is missing.
    async fn write(&self, mut lease: Lease) -> kube::Result<bool> {
        lease.metadata.name = Some(self.name.clone());
        match self.leases.replace(&self.name, &PostParams::default(), &lease).await {
            Ok(_) => Ok(true),
            Err(kube::Error::Api(status)) if status.is_conflict() || status.is_already_exists() => {
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }
}
