//! The flags that say where the checks of RolloutPolicies are asked.

use std::path::PathBuf;

use http::{HeaderName, Uri};
use tidegate_controller::Prometheus;

#[derive(Debug, clap::Args)]
pub struct PrometheusFlags {
    /// The server that answers the checks of RolloutPolicies, without /api/v1/query
    #[arg(long = "prometheus-url", value_parser = url)]
    url: Option<Uri>,

    /// The authorities that its certificate must come from, as PEM
    #[arg(long = "prometheus-ca-file", value_name = "FILE")]
    ca_file: Option<PathBuf>,

    /// A folder with a file for each header to send it
    #[arg(long = "prometheus-headers", value_name = "FOLDER")]
    headers: Option<PathBuf>,

    /// The label of a series that holds its namespace
    #[arg(long = "prometheus-namespace-label", value_name = "LABEL", default_value = "namespace")]
    namespace_label: String,

    /// The label of a series that holds its pod
    #[arg(long = "prometheus-pod-label", value_name = "LABEL", default_value = "pod")]
    pod_label: String,

    /// A header that is to carry the workload's namespace
    #[arg(long = "prometheus-namespace-header", value_name = "NAME")]
    namespace_header: Option<HeaderName>,

    /// A parameter that is to carry it
    #[arg(long = "prometheus-namespace-parameter", value_name = "NAME")]
    namespace_parameter: Option<String>,
}

fn url(text: &str) -> Result<Uri, String> {
    let url: Uri = text.parse().map_err(|error| format!("{error}"))?;
    let has_a_password = url.authority().is_some_and(|it| it.as_str().contains('@'));
    let is_plain = matches!(url.scheme_str(), Some("http" | "https"))
        && url.query().is_none()
        && !has_a_password;
    is_plain
        .then_some(url)
        .ok_or("write http(s)://HOST[:PORT][/PATH], and put credentials in a header".into())
}

impl PrometheusFlags {
    pub fn server(&self) -> Option<Prometheus> {
        let mut server = Prometheus::at(self.url.clone()?);
        (server.ca_file, server.headers_folder) = (self.ca_file.clone(), self.headers.clone());
        (server.namespace_label, server.pod_label) =
            (self.namespace_label.clone(), self.pod_label.clone());
        server.namespace_header = self.namespace_header.clone();
        server.namespace_parameter = self.namespace_parameter.clone();
        Some(server)
    }
}
