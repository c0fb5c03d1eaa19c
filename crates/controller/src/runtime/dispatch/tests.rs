//! The controller of CloneSets, against an API server that fails one tenant.

use serde_json::{Value, json};
use tidegate_api::kinds;

use super::*;
use crate::{
    kinds::clone_set::CloneSets,
    runtime::cluster::fake::{Answer, Call, Server},
    testing::{RICH_POD, yaml},
};

/// Shorter than a request may hang.
const A_WHILE: Duration = Duration::from_secs(5);

fn set(namespace: &str, name: &str, replicas: u32) -> Value {
    let selector = json!({ "matchLabels": { "app": "web" } });
    json!({
        "metadata": { "namespace": namespace, "name": name, "uid": name, "resourceVersion": "1" },
        "spec": { "replicas": replicas, "selector": selector, "template": yaml(RICH_POD) },
        "status": { "rollout": {} },
    })
}

/// Runs the controller over `sets`. It finds nothing else, and `create` answers its creates.
async fn run(sets: Vec<Value>, create: impl Fn(&Call) -> Answer + Send + 'static) -> Server {
    let (server, cluster) = Server::start(move |call| match call.verb.as_str() {
        "watch" if call.path.ends_with("clonesets") => Answer::Events,
        "watch" => Answer::Never,
        "GET" if call.path.contains("definitions") => {
            Answer::Json(200, kinds::CLONE_SET.definition())
        }
        "GET" if call.path.ends_with("clonesets") => Answer::list(1, &sets),
        "GET" => Answer::list(1, &[]),
        "POST" => create(call),
        _ => Answer::written(1),
    });
    tokio::spawn(dispatch::<CloneSets>(cluster, &kinds::CLONE_SET, Options::default()));
    sleep(A_WHILE).await;
    server
}

/// How many of its pods a new workload asks for.
async fn pods_of_a_newcomer(server: &Server, namespace: &str) -> usize {
    let pods = || server.calls("POST", &format!("{namespace}/pods")).len();
    let before = pods();
    server.tell("ADDED", set(namespace, "newcomer", 1));
    sleep(A_WHILE).await;
    pods() - before
}

fn pods_hang(call: &Call) -> Answer {
    if call.path.ends_with("pods") { Answer::Never } else { Answer::written(0) }
}

#[tokio::test(start_paused = true)]
async fn a_workload_whose_creates_hang_leaves_room_for_its_neighbour() {
    let server = run(vec![set("slow", "web", 100)], pods_hang).await;
    assert_eq!(pods_of_a_newcomer(&server, "slow").await, 1);
    assert_eq!(server.calls("POST", "pods").len(), 28 + 1);
}

#[tokio::test(start_paused = true)]
async fn a_namespace_whose_creates_hang_leaves_room_for_others() {
    let sets = (0..50).map(|index| set("slow", &format!("web-{index}"), 100));
    let server = run(sets.collect(), pods_hang).await;
    for namespace in ["a", "b", "c"] {
        assert_eq!(pods_of_a_newcomer(&server, namespace).await, 1, "{namespace}");
    }
    assert_eq!(pods_of_a_newcomer(&server, "d").await, 0);
    assert_eq!(server.calls("POST", "pods").len(), 32);
}

#[tokio::test(start_paused = true)]
async fn no_event_follows_a_create_that_a_terminating_namespace_refused() {
    let details = || json!({ "causes": [{ "reason": "NamespaceTerminating" }] });
    let server =
        run(vec![set("doomed", "web", 3)], move |_| Answer::refusal(403, "Forbidden", details()))
            .await;
    assert_eq!(server.calls("POST", "controllerrevisions").len(), 1);
    assert_eq!(server.calls("POST", "events").len(), 0);
}
