//! The command line.

use std::{net::SocketAddr, num::NonZero, time::Duration};

use clap::{ArgAction, Parser, Subcommand, ValueEnum};
use tidegate_api::{kinds, kinds::KindInfo, takeover};
use tidegate_webhook::Issuer;

use crate::prometheus_flags::PrometheusFlags;

/// A Kubernetes operator for LeaderWorkerSet, DisaggregatedSet, CloneSet and UnitedDeployment.
///
/// A later flag overrides an earlier one. RUST_LOG sets the log level.
#[derive(Debug, Parser)]
#[command(version, args_override_self = true)]
pub struct Flags {
    /// The namespace that tidegate is installed in
    #[arg(long)]
    pub namespace: String,

    /// The name of its Secret, Lease, Service and webhook configurations
    #[arg(long)]
    pub name: String,

    /// The APIs to serve
    #[arg(
        long,
        action = ArgAction::Set,
        value_delimiter = ',',
        value_parser = kinds::named,
        default_value = "leaderworkerset,cloneset,uniteddeployment"
    )]
    pub apis: Vec<&'static KindInfo>,

    /// The namespaces to serve [default: all]
    #[arg(long, action = ArgAction::Set, value_delimiter = ',')]
    watch_namespaces: Vec<String>,

    /// The APIs whose workloads are taken over from the upstream operators
    #[arg(long, action = ArgAction::Set, value_delimiter = ',', value_name = "APIS", value_parser = kinds::named)]
    takeover: Vec<&'static KindInfo>,

    /// Where the upstream operators run, and so where their Leases count
    #[arg(
        long,
        action = ArgAction::Set,
        value_delimiter = ',',
        value_name = "NAMESPACES",
        default_values = takeover::Namespaces::DEFAULT
    )]
    upstream_namespaces: Vec<String>,

    /// The most requests that the controller has in flight [default: 32]
    #[arg(long)]
    concurrency: Option<NonZero<u16>>,

    /// Serve the tls.crt and tls.key that something else keeps in the Secret, and make none
    #[arg(long)]
    external_certificate: bool,

    /// Where to serve admission. `[::]` is every address, of IPv4 and IPv6
    #[arg(long, default_value = "[::]:9443")]
    pub webhook_address: SocketAddr,

    /// The DNS name or IP address in the certificate [default: NAME.NAMESPACE.svc]
    #[arg(long)]
    webhook_host: Option<String>,

    /// Where to serve /healthz, /readyz and /metrics
    #[arg(long, default_value = "[::]:8080")]
    pub http_address: SocketAddr,

    /// How long a rollout waits for room to surge, unless the workload says otherwise
    #[arg(long, value_name = "SECONDS")]
    surge_first_timeout_seconds: Option<u32>,

    /// The scheduler that places each LeaderWorkerSet group as a whole
    #[arg(long)]
    gang_scheduler: Option<GangScheduler>,

    /// Let the cluster autoscaler evict LeaderWorkerSet pods
    #[arg(long)]
    safe_to_evict: bool,

    /// Put off each eviction until its workload can spare the pod. The chart installs the webhook
    #[arg(long)]
    pub drains: bool,

    /// Guard the releases of the workloads that a RolloutPolicy selects
    #[arg(long)]
    rollout_policies: bool,

    #[command(flatten)]
    prometheus: PrometheusFlags,

    /// How to write logs
    #[arg(long, default_value = "text")]
    pub log_format: LogFormat,

    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Wait until the API server reaches an installed tidegate's webhooks, then exit
    AwaitAdmission,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum GangScheduler {
    Volcano,
}

impl Flags {
    pub fn has_volcano(&self) -> bool {
        self.gang_scheduler.is_some()
    }

    pub fn webhook(&self) -> tidegate_webhook::Settings {
        let service = || format!("{}.{}.svc", self.name, self.namespace);
        tidegate_webhook::Settings {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            host: self.webhook_host.clone().unwrap_or_else(service),
            address: self.webhook_address,
            issuer: if self.external_certificate { Issuer::External } else { Issuer::Itself },
        }
    }

    pub fn controller(&self) -> tidegate_controller::Options {
        let mut options = tidegate_controller::Options::default();
        options.kinds = self.apis.clone();
        options.namespaces = self.watch_namespaces.clone();
        options.takeover = self.takeover.clone();
        options.concurrency = self.concurrency;
        options.surge_first_timeout =
            self.surge_first_timeout_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        options.gang_scheduler = (self.gang_scheduler)
            .map(|GangScheduler::Volcano| tidegate_controller::GangScheduler::Volcano);
        options.safe_to_evict = self.safe_to_evict;
        options.drains = self.drains;
        options.rollout_policies = self.rollout_policies;
        options.prometheus = self.prometheus.server();
        options.upstream_namespaces = self.upstream_namespaces.iter().collect();
        options
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(extra: &str) -> Flags {
        let line = format!("tidegate --namespace=system --name=gate {extra}");
        Flags::try_parse_from(line.split_whitespace()).unwrap()
    }

    #[test]
    fn by_default_the_first_three_apis_are_served_under_the_services_name() {
        let flags = parse("");
        assert_eq!(flags.controller().kinds, kinds::ALL[..3]);
        assert_eq!(flags.controller().surge_first_timeout, None);
        assert_eq!(flags.webhook().host, "gate.system.svc");
    }

    #[test]
    fn by_default_it_listens_on_both_ip_families() {
        assert_eq!(parse("").webhook().address.to_string(), "[::]:9443");
        assert_eq!(parse("").http_address.to_string(), "[::]:8080");
    }

    #[test]
    fn upstreams_namespaces_are_its_defaults_unless_others_or_none_are_named() {
        let namespaces = |extra| parse(extra).controller().upstream_namespaces;
        assert_eq!(namespaces(""), takeover::Namespaces::default());
        assert_eq!(namespaces("--upstream-namespaces=a,b"), ["a", "b"].into_iter().collect());
        assert_eq!(namespaces("--upstream-namespaces="), [""; 0].into_iter().collect());
    }

    #[test]
    fn a_later_flag_overrides_an_earlier_one() {
        let flags = parse("--apis=leaderworkerset --name other --apis cloneset");
        assert_eq!(flags.controller().kinds, [&kinds::CLONE_SET]);
        assert_eq!(flags.webhook().host, "other.system.svc");
    }
}
