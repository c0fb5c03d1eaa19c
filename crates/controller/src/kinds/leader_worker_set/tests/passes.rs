//! Single passes, and what they create.

use serde::Deserialize;
use serde_json::{Value, json};
use tidegate_api::{kinds, leader_worker_set::keys};

use super::{
    super::{FullStatus, LeaderWorkerSets, Objects},
    llm,
};
use crate::{
    model::{
        options::{GangScheduler, Options},
        pass::Decision,
        step::Verb,
    },
    testing::{
        CLAIMS, RICH_POD, all_created, at, decide, decide_under, golden, of_kind,
        survives_any_part_being_odd, told, view, with,
    },
};

fn pass(options: &Options, set: &Value, objects: &Value) -> Decision<FullStatus> {
    let objects = Objects {
        pods: view(of_kind(objects, "Pod")),
        revisions: view(of_kind(objects, "ControllerRevision")),
        services: view(of_kind(objects, "Service")),
        companions: view(of_kind(objects, "WorkerSet")),
        stateful_sets: view(of_kind(objects, "StatefulSet")),
        ..Objects::default()
    };
    decide_under::<LeaderWorkerSets>(options, set, &objects, at(0))
}

/// All that is created for a new set, each object ready at once. The set gets its status.
fn start(options: &Options, set: &mut Value) -> Value {
    let ready = json!({ "type": "Ready", "status": "True", "lastTransitionTime": at(0) });
    let mut objects = Vec::new();
    for _ in 0..5 {
        let decision = pass(options, set, &json!(objects));
        for step in decision.steps {
            if let Verb::Create(object) = step.write.verb {
                let mut object = object.to_value();
                object["metadata"]["uid"] = (objects.len() + 1).to_string().into();
                object["status"] = json!({ "phase": "Running", "conditions": [ready] });
                objects.push(object);
            }
        }
        set["status"] = json!(decision.status);
    }
    objects.into()
}

/// The steps of one pass. [`start`] applies no patch, so the stable revision's mark is left out.
fn steps(options: &Options, set: &Value, objects: &Value) -> Vec<String> {
    let mut steps = told(&pass(options, set, objects).steps);
    steps.retain(|step| !step.starts_with("patch ControllerRevision"));
    steps
}

const SURGE: &str =
    "spec: { rolloutStrategy: { rollingUpdateConfiguration: { maxSurge: 1, maxUnavailable: 0 } } }";

fn under_kueue(set: Value) -> Value {
    let mark = format!("{{ annotations: {{ {}: lws }} }}", keys::KUEUE_SUSPENDING_PARENT);
    with(
        set,
        &format!("spec: {{ leaderWorkerTemplate: {{ workerTemplate: {{ metadata: {mark} }} }} }}"),
    )
}

#[test]
fn a_revision_keeps_its_hash() {
    // A release that hashed otherwise would take the pods of a deleted revision for outdated.
    let steps = steps(&Options::default(), &llm("{}"), &json!([]));
    assert!(steps.contains(&"create ControllerRevision llm-d0f8acebc8-1".into()), "{steps:?}");
}

#[test]
fn a_huge_set_is_started_in_a_bounded_batch() {
    let set = llm("spec: { replicas: 1000000, leaderWorkerTemplate: { size: 2000 } }");
    let created = all_created(&decide::<LeaderWorkerSets>(&set, &Objects::default(), at(0)).steps);
    assert_eq!(of_kind(&created, "Pod").count(), 500);
    assert_eq!(of_kind(&created, "WorkerSet").next().unwrap()["spec"]["replicas"], 1_999_000_000);
}

#[test]
fn what_a_release_stored_is_still_made_and_still_at_rest() {
    let template = format!("{{ workerTemplate: {RICH_POD}, volumeClaimTemplates: {CLAIMS} }}");
    let mut set = llm(&format!("spec: {{ leaderWorkerTemplate: {template} }}"));
    let objects = start(&Options::default(), &mut set);
    let mut status = FullStatus::deserialize(&set["status"]).unwrap().public;
    status.conditions.retain(|condition| condition.r#type != "Degraded");
    let added = ["/objects/4/metadata/annotations/leaderworkerset.sigs.k8s.io~1leader-address"];
    let pinned = golden("leaderworkerset", json!({ "objects": objects, "status": status }), &added);

    set["status"] = pinned["status"].clone();
    assert_eq!(steps(&Options::default(), &set, &pinned["objects"]), [""; 0]);
}

#[test]
fn no_spec_makes_it_panic() {
    let template = format!(
        "{{ workerTemplate: {RICH_POD}, volumeClaimTemplates: {CLAIMS}, subGroupPolicy: {{ subGroupSize: 2 }} }}"
    );
    let in_place = "metadata: { annotations: { tidegate.dev/update-policy: InPlaceIfPossible } }";
    let set = with(
        with(llm(&format!("spec: {{ replicas: 2, leaderWorkerTemplate: {template} }}")), SURGE),
        in_place,
    );
    let objects = start(&Options::default(), &mut set.clone());
    let revisions = view(of_kind(&objects, "ControllerRevision"));
    let objects = Objects { pods: view(of_kind(&objects, "Pod")), revisions, ..Objects::default() };
    survives_any_part_being_odd::<LeaderWorkerSets>(&set, &objects);
}

#[test]
fn under_kueue_a_takeover_replaces_the_stateful_set_at_once() {
    let options = Options { takeover: vec![&kinds::LEADER_WORKER_SET], ..Options::default() };
    let mut set = under_kueue(llm("{}"));
    let mut objects = start(&options, &mut set);
    let owner = json!({ "apiVersion": "v1", "kind": "Pod", "name": "llm-0", "uid": "leader", "controller": true });
    let all = objects.as_array_mut().unwrap();
    all.retain(|object| object["kind"] != "StatefulSet");
    all.push(json!({ "kind": "StatefulSet", "metadata": { "name": "llm-0", "ownerReferences": [owner] } }));
    let steps = steps(&options, &set, &objects);
    assert_eq!(steps, ["delete StatefulSet llm-0", "create StatefulSet llm"]);
}

#[test]
fn volcano_waits_for_no_worker_that_waits_for_its_leader() {
    let exclusive =
        format!("metadata: {{ annotations: {{ {}: rack }} }}", keys::EXCLUSIVE_TOPOLOGY);
    for (patch, members) in
        [("{}", 2), ("spec: { startupPolicy: LeaderReady }", 1), (&exclusive, 1)]
    {
        let options =
            Options { gang_scheduler: Some(GangScheduler::Volcano), ..Options::default() };
        let objects = start(&options, &mut llm(patch));
        let pod_group = of_kind(&objects, "PodGroup").next().unwrap();
        assert_eq!(pod_group["spec"]["minMember"], members, "{patch}");
    }
}
