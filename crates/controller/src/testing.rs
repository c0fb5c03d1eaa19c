//! Deciding without a cluster, for tests.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use tidegate_api::{kinds::Spec, template::items};

use crate::model::{
    clock::Clock,
    failure::Failures,
    guard::Guard,
    object::{Cached, Record, View},
    options::Options,
    pass::{Decision, Pass, Reconciler},
    step::{Step, Verb},
    stored::Stored,
};

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

/// `object` with a merge patch applied. The patch's `spec.everyRole` is applied to each role.
pub fn with(mut object: Value, patch: &str) -> Value {
    let mut patch = yaml(patch);
    if let Some(each) = patch.pointer_mut("/spec/everyRole").map(Value::take) {
        let roles = object["spec"]["roles"].as_array_mut().unwrap();
        roles.iter_mut().for_each(|role| json_patch::merge(role, &each));
    }
    json_patch::merge(&mut object, &patch);
    object
}

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// `object` as a cache would hold it. Its UID is its name, unless it has one.
pub fn cached<T: Record>(object: &Value) -> Cached<T> {
    let mut stored =
        json!({ "metadata": { "namespace": "default", "uid": object["metadata"]["name"] } });
    json_patch::merge(&mut stored, object);
    Cached::read(&serde_json::from_value(stored).unwrap()).unwrap()
}

pub fn view<'a, T: Record>(objects: impl IntoIterator<Item = &'a Value>) -> View<T> {
    let mut view: View<T> = objects.into_iter().map(|object| Arc::new(cached(object))).collect();
    view.sort_by(|a, b| a.meta.name.cmp(&b.meta.name));
    view
}

pub fn decide<R: Reconciler>(
    workload: &Value,
    objects: &R::Objects,
    now: Timestamp,
) -> Decision<R::Status> {
    decide_under::<R>(&Options::default(), workload, objects, now)
}

pub fn decide_under<R: Reconciler>(
    options: &Options,
    workload: &Value,
    objects: &R::Objects,
    now: Timestamp,
) -> Decision<R::Status> {
    let stored = cached::<Stored<R>>(workload);
    let (spec, extensions) = stored.settings.as_ref().unwrap();
    let (workload, clock, failures) = (&stored.workload, &Clock::at(now), &Failures::default());
    let (objects_of_none, memory) = Default::default();
    let guard = &Guard {
        workload,
        options,
        clock,
        failures,
        random_seed: 0,
        objects: &objects_of_none,
        memory: &memory,
        stored: None,
    };
    let pass = Pass {
        workload,
        spec,
        extensions,
        status: &stored.status,
        options,
        carried: &Default::default(),
        failures,
        clock,
        guard,
        random_seed: 0,
    };
    R::decide(&pass, objects)
}

/// Each step in a few words, such as "delete Pod llm-0".
pub fn told(steps: &[Step]) -> Vec<String> {
    let tell = |Step { write, .. }: &Step| {
        let verb = match write.verb {
            Verb::Create(_) | Verb::Ensure(_) => "create",
            Verb::Adopt(_) => "adopt",
            Verb::Delete { .. } => "delete",
            _ => "patch",
        };
        format!("{verb} {} {}", write.resource.api().kind, write.name)
    };
    steps.iter().map(tell).collect()
}

/// Compares with `golden/NAME.json`, which holds what releases have stored in clusters, and returns
/// that. A difference may restart every pod on an upgrade, so no command writes these files anew.
/// Only the `added` fields, which no release had, may differ.
pub fn golden(name: &str, stored: Value, added: &[&str]) -> Value {
    let path = format!("{}/golden/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let pinned: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let differences = json_patch::diff(&pinned, &stored).0;
    let told = differences.iter().map(|difference| match difference {
        json_patch::PatchOperation::Add(add) => add.path.to_string(),
        other => other.to_string(),
    });
    assert_eq!(Vec::from_iter(told), added);
    pinned
}

/// A pod template with something of everything that is normalised or escaped.
pub const RICH_POD: &str = "{
    metadata: { labels: { app: web }, annotations: { note: 'a && b' } },
    spec: { containers: [{
        name: app, image: 'app:v1', ports: [{ containerPort: 80 }], newerField: true,
        resources: { requests: { cpu: 0.5 }, limits: { nvidia.com/gpu: 8 } }
    }] }
}";
pub const CLAIMS: &str =
    "[{ metadata: { name: data }, spec: { resources: { requests: { storage: 1Gi } } } }]";

/// Everything that these steps would create.
pub fn all_created(steps: &[Step]) -> Value {
    let created = steps.iter().flat_map(Step::writes).filter_map(|write| match &write.verb {
        Verb::Create(object) | Verb::Ensure(object) => Some(object.to_value()),
        _ => None,
    });
    created.collect()
}

pub fn of_kind<'a>(objects: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items(objects).iter().filter(move |object| object["kind"] == kind)
}

/// Puts each of some odd values in the place of each part of the spec. Admission must answer, and
/// so must the controller, as an object may have been stored before admission was there.
pub fn survives_any_part_being_odd<R: Reconciler>(workload: &Value, objects: &R::Objects) {
    let odd = json!([null, true, -1, 0, 0.5, 2_147_483_647, "", "é%", "2147483647%", [], [null], [[]], {}, { "$patch": 1 }]);
    let (mut open, mut decided) = (vec!["/spec".to_owned()], 0);
    while let Some(pointer) = open.pop() {
        open.extend(match workload.pointer(&pointer).unwrap() {
            Value::Object(fields) => Vec::from_iter(
                fields.keys().map(|key| format!("{pointer}/{}", key.replace('/', "~1"))),
            ),
            Value::Array(items) => {
                (0..items.len()).map(|index| format!("{pointer}/{index}")).collect()
            }
            _ => Vec::new(),
        });
        for value in items(&odd) {
            let mut changed = workload.clone();
            *changed.pointer_mut(&pointer).unwrap() = value.clone();
            R::Spec::KIND.default(&mut changed);
            R::Spec::KIND.validate(&changed, Some(workload));
            if cached::<Stored<R>>(&changed).settings.is_ok() {
                decide::<R>(&changed, objects, at(0));
                decided += 1;
            }
        }
    }
    assert!(decided > 100, "only {decided} got as far as the controller");
}
