//! A real Prometheus that scrapes one target.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::sandbox::{Launcher, Process, free_ports};
use crate::{http, tools::tool, wait};

/// It runs until it is stopped, or its testbed ends.
pub struct Prometheus {
    address: SocketAddr,
    process: Process,
}

impl Prometheus {
    pub(crate) async fn start(launcher: &Launcher, target: SocketAddr) -> Result<Self> {
        let [port] = free_ports()?;
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let job = json!({ "job_name": "tidegate", "static_configs": [{ "targets": [target] }] });
        let config = json!({ "global": { "scrape_interval": "1s" }, "scrape_configs": [job] });
        let name = format!("prometheus-{port}");
        tokio::fs::write(launcher.dir().join(format!("{name}.yaml")), config.to_string()).await?;

        let mut command = tool("prometheus")?;
        command.args([
            format!("--config.file={name}.yaml"),
            format!("--storage.tsdb.path={name}"),
            format!("--web.listen-address={address}"),
        ]);
        let mut process = launcher.spawn("prometheus", &mut command)?;
        let is_ready = || async { http::get(address, "/-/ready").await.map(drop) };
        process.until(wait::until("Prometheus", is_ready)).await?;
        Ok(Self { address, process })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The present value of each series that an expression gives.
    pub async fn query(&self, expression: &str) -> Result<Vec<f64>> {
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("query", expression)
            .finish();
        let answer = http::get(self.address, &format!("/api/v1/query?{query}")).await?;
        let answer: Value = serde_json::from_str(&answer)?;
        ensure!(answer["status"] == "success", "{answer}");
        let series = crate::manifest::items(&answer["data"]["result"]).iter();
        series.map(|series| Ok(series["value"][1].as_str().unwrap_or_default().parse()?)).collect()
    }

    pub async fn stop(self) -> Result<()> {
        self.process.stop().await
    }
}
