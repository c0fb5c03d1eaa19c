//! Keeps the Secret, both `caBundle`s and the served certificate in agreement.
//!
//! Every replica does this. The Secret decides, and writes to it are conditional, so they converge.

mod keyring;

use std::{convert::Infallible, fmt::Debug, io, time::Duration};

use axum_server::tls_rustls::RustlsConfig;
use futures::{StreamExt, stream, stream::BoxStream};
use jiff::Timestamp;
use k8s_openapi::{
    ByteString,
    api::{
        admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
        core::v1::Secret,
    },
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, Patch, PatchParams},
    runtime::{WatchStreamExt, watcher::watch_object},
};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::{sleep, timeout};
use tracing::{debug, info, warn};

use self::keyring::Keyring;
use crate::{Issuer, Settings};

const SECRET_KEY: &str = "keyring.json";
const FIELD_MANAGER: &str = "tidegate";
const SYNC_LIMIT: Duration = Duration::from_secs(10);
const RETRY_DELAY: Duration = Duration::from_secs(1);
/// Renewal is due by the clock, of which no watch tells.
const RESYNC_PERIOD: Duration = Duration::from_secs(600);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error("cannot issue a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error("cannot load the certificate: {0}")]
    Load(#[from] io::Error),
    #[error("the Secret has no tls.crt and tls.key yet: check the Certificate and its issuer")]
    NotIssued,
}

pub struct Keeper {
    settings: Settings,
    secrets: Api<Secret>,
    configurations: [Api<DynamicObject>; 2],
    /// Written back if the Secret is wiped, so that trust does not change under running replicas.
    last_stored: Option<Keyring>,
}

impl Keeper {
    pub fn new(client: Client, settings: Settings) -> Self {
        let configurations = [
            ApiResource::erase::<MutatingWebhookConfiguration>(&()),
            ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
        ]
        .map(|resource| Api::all_with(client.clone(), &resource));
        let secrets = Api::namespaced(client, &settings.namespace);
        Self { settings, secrets, configurations, last_stored: None }
    }

    /// Tries until everything agrees, and returns what to serve.
    pub async fn settle(&mut self) -> RustlsConfig {
        loop {
            match timeout(SYNC_LIMIT, self.sync()).await {
                Ok(Ok(tls)) => return tls,
                Ok(Err(Error::Api(kube::Error::Api(status)))) if status.is_conflict() => {
                    debug!("another replica wrote the certificate first");
                }
                Ok(Err(error)) => warn!(%error, "cannot put the webhook's certificate in place"),
                Err(_) => warn!("timed out putting the webhook's certificate in place"),
            }
            sleep(RETRY_DELAY).await;
        }
    }

    /// Settles again after every change, and keeps `tls` current.
    pub async fn maintain(mut self, tls: &RustlsConfig) -> Infallible {
        let name = &self.settings.name;
        let own = self.configurations.iter().filter(|_| self.settings.issuer == Issuer::Itself);
        let watches = own.map(|api| changes(api, name));
        let mut changes = stream::select_all(watches.chain([changes(&self.secrets, name)]));
        loop {
            tokio::select! {
                Some(()) = changes.next() => {}
                () = sleep(RESYNC_PERIOD) => {}
            }
            tls.reload_from_config(self.settle().await.get_inner());
        }
    }

    async fn sync(&mut self) -> Result<RustlsConfig, Error> {
        let now = Timestamp::now();
        let secret = self.secrets.get_opt(&self.settings.name).await?.unwrap_or_default();
        if self.settings.issuer == Issuer::External {
            let part = |key| Some(secret.data.as_ref()?.get(key)?.0.clone());
            let (chain, key) = part("tls.crt").zip(part("tls.key")).ok_or(Error::NotIssued)?;
            return Ok(RustlsConfig::from_pem(chain, key).await?);
        }
        let stored = read_keyring(&secret, now).await;
        let known = stored.clone().or_else(|| self.last_stored.clone());
        let keyring = Keyring::renew(known, &self.settings.host, now)?;
        if stored.as_ref() != Some(&keyring) {
            self.store(&keyring, &secret).await?;
        }
        self.last_stored = Some(keyring.clone());
        for api in &self.configurations {
            publish(api, &self.settings.name, keyring.bundle()).await?;
        }
        Ok(load(&keyring, now).await?)
    }

    /// Server-side apply also brings back a deleted Secret, with rights to that one name only.
    async fn store(&self, keyring: &Keyring, current: &Secret) -> kube::Result<()> {
        let name = &self.settings.name;
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": { "name": name, "resourceVersion": current.resource_version() },
            "data": { SECRET_KEY: ByteString(json!(keyring).to_string().into_bytes()) },
        });
        let params = PatchParams::apply(FIELD_MANAGER).force();
        self.secrets.patch(name, &params, &Patch::Apply(secret)).await?;
        info!(secret = name, "stored the webhook's certificate");
        Ok(())
    }
}

/// Anything that cannot be served counts as absent.
async fn read_keyring(secret: &Secret, now: Timestamp) -> Option<Keyring> {
    let ByteString(json) = secret.data.as_ref()?.get(SECRET_KEY)?;
    let keyring = serde_json::from_slice(json).ok()?;
    load(&keyring, now).await.is_ok().then_some(keyring)
}

async fn load(keyring: &Keyring, now: Timestamp) -> io::Result<RustlsConfig> {
    let certificate = keyring.serving(now).clone();
    RustlsConfig::from_pem(certificate.pem.into(), certificate.key_pem.into()).await
}

/// Sets the `caBundle` of each webhook in a configuration, if that exists.
async fn publish(api: &Api<DynamicObject>, name: &str, bundle: String) -> kube::Result<()> {
    let Some(configuration) = api.get_opt(name).await? else { return Ok(()) };
    let bundle = json!(ByteString(bundle.into_bytes()));
    let stale: Vec<_> = (configuration.data["webhooks"].as_array().into_iter().flatten())
        .filter(|webhook| webhook["clientConfig"]["caBundle"] != bundle)
        .map(|webhook| json!({ "name": webhook["name"], "clientConfig": { "caBundle": bundle } }))
        .collect();
    if stale.is_empty() {
        return Ok(());
    }
    let patch = json!({
        "metadata": { "resourceVersion": configuration.resource_version() },
        "webhooks": stale,
    });
    api.patch(name, &PatchParams::apply(FIELD_MANAGER), &Patch::Strategic(patch)).await?;
    info!(resource = api.resource_url(), name, "set the caBundle");
    Ok(())
}

/// An item for each change to one object. A failed watch is an item too, as it may hide a change.
fn changes<K>(api: &Api<K>, name: &str) -> BoxStream<'static, ()>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    watch_object(api.clone(), name).default_backoff().map(drop).boxed()
}
