//! The observer is only worth having if it can fail.

use k8s_openapi::api::core::v1::Pod;
use kube::runtime::watcher::Event::{self, Apply, Delete};
use serde_json::{Value, from_value, json};

use super::{Bounds, Census, Ledger};
use crate::{Journal, Release};

#[derive(Clone, Copy, PartialEq)]
enum Is {
    Ready,
    Unready,
    /// And still ready, as a pod is until its containers stop.
    Terminating,
}

fn json(name: &str, state: Is) -> Value {
    let deleted = (state == Is::Terminating).then_some("2030-01-01T00:00:00Z");
    let ready = if state == Is::Unready { "False" } else { "True" };
    json!({
        "metadata": { "name": name, "uid": name, "deletionTimestamp": deleted },
        "spec": { "containers": [{ "name": "app", "image": "localhost/app:v1" }] },
        "status": { "conditions": [{ "type": "Ready", "status": ready }] },
    })
}

fn pod(name: &str, state: Is) -> Pod {
    from_value(json(name, state)).unwrap()
}

/// A member of group 0, which has two.
fn member(name: &str, revision: &str, state: Is) -> Pod {
    let mut pod = json(name, state);
    pod["metadata"]["annotations"] = json!({ "leaderworkerset.sigs.k8s.io/size": "2" });
    pod["metadata"]["labels"] = json!({
        "leaderworkerset.sigs.k8s.io/name": "llm",
        "leaderworkerset.sigs.k8s.io/group-index": "0",
        "leaderworkerset.sigs.k8s.io/template-revision-hash": revision,
    });
    from_value(pod).unwrap()
}

/// Starts from one ready pod, `a`.
fn replay(bounds: Bounds, events: Vec<Event<Pod>>) -> (Ledger, String) {
    let journal = Journal::new();
    let mut ledger = Ledger::new(journal.clone());
    for event in [Event::Init, Event::InitApply(pod("a", Is::Ready)), Event::InitDone] {
        ledger.enter(event);
    }
    ledger.set_bounds(bounds);
    events.into_iter().for_each(|event| ledger.enter(event));
    (ledger, journal.breach().unwrap_or_default())
}

fn surge_then_replace() -> Vec<Event<Pod>> {
    vec![
        Apply(pod("b", Is::Unready)),
        Apply(pod("b", Is::Ready)),
        Apply(pod("a", Is::Terminating)),
        Apply(pod("c", Is::Unready)),
        Delete(pod("a", Is::Terminating)),
    ]
}

#[test]
fn a_rollout_within_its_bounds_passes() {
    assert_eq!(replay(Bounds::new(1, 2), surge_then_replace()).1, "");
}

#[test]
fn a_dip_of_one_event_breaks_the_floor() {
    let dips = [
        Apply(pod("a", Is::Unready)),
        Apply(pod("a", Is::Terminating)),
        Delete(pod("a", Is::Ready)),
    ];
    for dip in dips {
        let (_, breach) = replay(Bounds::new(1, 2), vec![dip, Apply(pod("b", Is::Ready))]);
        assert!(breach.starts_with("below the floor of 1"), "{breach}");
    }
}

#[test]
fn one_unit_too_many_breaks_the_ceiling() {
    let blip = vec![Apply(pod("b", Is::Unready)), Delete(pod("b", Is::Unready))];
    assert!(replay(Bounds::new(1, 1), blip).1.starts_with("above the ceiling of 1"));
}

#[test]
fn terminating_units_count_against_the_ceiling_on_request() {
    let (_, breach) = replay(Bounds::new(1, 2).counting_terminating(), surge_then_replace());
    assert!(breach.starts_with("above the ceiling of 2"), "{breach}");
}

#[test]
fn new_bounds_apply_to_the_present_state() {
    assert!(replay(Bounds::new(2, 2), vec![]).1.starts_with("below the floor of 2"));
}

#[test]
fn a_gap_in_the_watch_is_a_breach() {
    assert_eq!(replay(Bounds::new(1, 1), vec![Event::Init]).1, "the watch lost pod events");
}

#[test]
fn a_group_serves_only_when_it_is_whole_ready_and_of_one_revision() {
    let leader = member("llm-0", "a", Is::Ready);
    let with = |worker: Pod| Census::of([&leader, &worker]).serving();
    assert_eq!(with(member("llm-0-1", "a", Is::Ready)), 1);
    assert_eq!(with(member("llm-0-1", "a", Is::Unready)), 0);
    assert_eq!(with(member("llm-0-1", "a", Is::Terminating)), 0);
    assert_eq!(with(member("llm-0-1", "b", Is::Ready)), 0);
    assert_eq!(Census::of([&leader]).serving(), 0);
}

#[test]
fn shares_must_account_for_every_live_unit() {
    let v1 = Release::Image("v1");
    let census =
        Census::of(&[pod("a", Is::Ready), pod("b", Is::Unready), pod("c", Is::Terminating)]);
    assert!(census.consists_of(&[v1.serving(1), v1.unready(1)]));
    assert!(!census.consists_of(&[v1.serving(1)]));
    assert!(!census.consists_of(&[v1.serving(2)]));
    assert!(!census.consists_of(&[Release::Image("v2").serving(1), v1.unready(1)]));
}

#[test]
fn milestones_must_all_be_reached_in_order() {
    let (ledger, _) = replay(Bounds::new(1, 2), surge_then_replace());
    let b_serves = |census: &Census| census.has("b", |unit| unit.is_serving());
    let a_stops = |census: &Census| census.has("a", |unit| unit.is_stopping());
    assert!(ledger.saw_in_order(&[("b serves", &b_serves), ("a stops", &a_stops)]).is_ok());
    assert!(ledger.saw_in_order(&[("a stops", &a_stops), ("b serves", &b_serves)]).is_err());
    assert!(ledger.saw_in_order(&[("nothing", &|_| false)]).is_err());
}
