//! The keys, tokens and kubeconfigs of one cluster.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use k8s_openapi::ByteString;
use serde_json::json;

pub const SERVING_CERTIFICATE: &str = "serving.crt";
pub const SERVING_KEY: &str = "serving.key";
pub const SIGNING_KEY: &str = "service-accounts.key";
pub const VERIFYING_KEY: &str = "service-accounts.pub";
pub const TOKENS: &str = "tokens.csv";

/// Where the API server listens and how to recognise it.
#[derive(Clone)]
pub struct Endpoint {
    url: String,
    certificate: ByteString,
}

impl Endpoint {
    /// A proxy in front of it.
    pub fn via(&self, proxy: SocketAddr) -> Self {
        Self { url: format!("http://{proxy}"), ..self.clone() }
    }

    pub fn write_kubeconfig(&self, path: &Path, token: &str, namespace: &str) -> Result<()> {
        let name = "tidegate-testbed";
        let cluster = json!({ "server": self.url, "certificate-authority-data": self.certificate });
        let context = json!({ "cluster": name, "user": name, "namespace": namespace });
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{ "name": name, "cluster": cluster }],
            "users": [{ "name": name, "user": { "token": token } }],
            "contexts": [{ "name": name, "context": context }],
            "current-context": name,
        });
        fs::write(path, format!("{kubeconfig:#}\n"))?;
        Ok(fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?)
    }
}

/// Writes the API server's files into `dir`. Returns its endpoint and the admin's kubeconfig.
pub fn generate(dir: &Path, port: u16) -> Result<(Endpoint, PathBuf)> {
    let serving = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    fs::write(dir.join(SERVING_CERTIFICATE), serving.cert.pem())?;
    fs::write(dir.join(SERVING_KEY), serving.signing_key.serialize_pem())?;

    let signing = rcgen::KeyPair::generate()?;
    fs::write(dir.join(SIGNING_KEY), signing.serialize_pem())?;
    fs::write(dir.join(VERIFYING_KEY), signing.public_key_pem())?;

    let token: String = std::iter::repeat_with(fastrand::alphanumeric).take(32).collect();
    fs::write(dir.join(TOKENS), format!("{token},admin,admin,system:masters\n"))?;

    let endpoint = Endpoint {
        url: format!("https://127.0.0.1:{port}"),
        certificate: ByteString(serving.cert.pem().into_bytes()),
    };
    let kubeconfig = dir.join("admin.kubeconfig");
    endpoint.write_kubeconfig(&kubeconfig, &token, "default")?;
    Ok((endpoint, kubeconfig))
}
