//! Kubernetes events. kube's recorder would drop a changed message, so they are written here.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use serde_json::json;
use tracing::{info, warn};

use crate::{
    cluster::{Cluster, Resource},
    workload::Identity,
};

/// The API server allows a note of 1 kB.
const MAX_MESSAGE_BYTES: usize = 1000;
const MOST_MERGED: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub severity: Severity,
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Severity {
    Normal,
    Warning,
}

impl Event {
    pub const RECREATE_GROUP: &str = "RecreateGroup";

    pub fn normal(reason: &str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Normal, reason: reason.into(), message: message.into() }
    }

    pub fn warning(reason: &str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::normal(reason, message) }
    }
}

/// Publishes the events of one pass. One that cannot be stored is still in the log.
pub async fn publish(cluster: &Cluster, workload: &Identity, events: Vec<Event>) {
    let owner = workload.as_controller();
    for Event { severity, reason, message } in merge(events) {
        info!(reason, "{message}");
        let now = Timestamp::now();
        let prefix =
            workload.name().get(..200).unwrap_or(workload.name()).trim_end_matches(['.', '-']);
        let event = json!({
            "apiVersion": "events.k8s.io/v1",
            "kind": "Event",
            "metadata": { "name": format!("{prefix}.{:x}", now.as_nanosecond()) },
            "eventTime": MicroTime(now),
            "regarding": {
                "apiVersion": owner.api_version,
                "kind": owner.kind,
                "namespace": workload.key.namespace,
                "name": owner.name,
                "uid": owner.uid,
            },
            "reportingController": workload.kind.singular(),
            "reportingInstance": "tidegate",
            "action": "Reconcile",
            "type": severity,
            "reason": reason,
            "note": message,
        });
        if let Err(error) = cluster.create(Resource::Event, &workload.key.namespace, &event).await {
            warn!(%error, "cannot store an event");
        }
    }
}

/// One event for each reason, however many pods a pass touched.
fn merge(mut events: Vec<Event>) -> Vec<Event> {
    events.sort_by(|a, b| (a.severity, &a.reason).cmp(&(b.severity, &b.reason)));
    let alike = events.chunk_by(|a, b| (a.severity, &a.reason) == (b.severity, &b.reason));
    alike
        .filter_map(|alike| {
            let mut told =
                Vec::from_iter(alike.iter().take(MOST_MERGED).map(|e| e.message.clone()));
            if alike.len() > MOST_MERGED {
                told.push(format!("and {} more", alike.len() - MOST_MERGED));
            }
            Some(Event { message: plain(&told.join("; ")), ..alike.first()?.clone() })
        })
        .collect()
}

/// Text from users and kubelets as one short line that a terminal shows as it is.
pub fn plain(text: &str) -> String {
    let line = text.replace(char::is_control, " ");
    line[..line.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_of_one_reason_become_one() {
        let created = (0..7).map(|pod| Event::normal("Created", pod.to_string()));
        let merged = merge(created.chain([Event::warning("Failed", "x")]).collect());
        assert_eq!(
            merged,
            [Event::normal("Created", "0; 1; 2; 3; 4; and 2 more"), Event::warning("Failed", "x")]
        );
    }

    #[test]
    fn a_message_is_one_line_of_bounded_length() {
        assert_eq!(plain("a\n\u{1b}[31mb"), "a  [31mb");
        assert_eq!(plain(&"€".repeat(400)), "€".repeat(333));
    }
}
