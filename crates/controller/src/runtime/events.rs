//! Stores events. kube's recorder would drop a changed message, so they are written here.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use serde_json::json;
use tracing::{info, warn};

use crate::{
    model::{
        event::{Event, plain},
        resource::Resource,
        step::NewObject,
        workload::WorkloadMeta,
    },
    runtime::cluster::Cluster,
};

const MOST_MERGED: usize = 5;
const MOST_RUNS: usize = 10;

/// Publishes the events of one pass. One that cannot be stored is still in the log.
pub async fn publish(cluster: &Cluster, workload: &WorkloadMeta, events: Vec<Event>) {
    let owner = workload.as_controller();
    for Event { severity, reason, message } in merge(events) {
        info!(reason = reason.as_str(), "{message}");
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
            "reportingController": workload.kind.singular,
            "reportingInstance": "tidegate",
            "action": "Reconcile",
            "type": severity,
            "reason": reason.as_str(),
            "note": message,
        });
        let event = NewObject::of(&event);
        if let Err(error) = cluster.create(Resource::Event, &workload.key.namespace, &event).await {
            warn!(%error, "cannot store an event");
        }
    }
}

/// One event for each run of the same reason, however many pods it tells of. The order of the
/// runs is kept, unless there are many.
fn merge(mut events: Vec<Event>) -> Vec<Event> {
    let is_alike = |a: &Event, b: &Event| (a.severity, a.reason) == (b.severity, b.reason);
    if events.chunk_by(is_alike).count() > MOST_RUNS {
        events.sort_by_key(|event| (event.severity, event.reason));
    }
    let alike = events.chunk_by(is_alike);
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

#[cfg(test)]
mod tests {
    use tidegate_api::reason::Reason::{FailedCreate, SuccessfulCreate};

    use super::*;

    #[test]
    fn a_few_events_keep_their_order_and_many_are_gathered_by_reason() {
        let in_turn = [Event::normal(SuccessfulCreate, "a"), Event::warning(FailedCreate, "b")];
        let events = |count| Vec::from_iter(in_turn.iter().cycle().take(count).cloned());
        assert_eq!(merge(events(MOST_RUNS)), events(MOST_RUNS));
        assert_eq!(merge(events(MOST_RUNS + 1)).len(), 2);
    }

    #[test]
    fn events_of_one_reason_become_one() {
        let created = (0..7).map(|pod| Event::normal(SuccessfulCreate, pod.to_string()));
        let merged = merge(created.chain([Event::warning(FailedCreate, "x")]).collect());
        assert_eq!(
            merged,
            [
                Event::normal(SuccessfulCreate, "0; 1; 2; 3; 4; and 2 more"),
                Event::warning(FailedCreate, "x")
            ]
        );
    }
}
