//! A manifest as the workloads that the planner sees: itself, or one for each subset.

use serde::Serialize;
use serde_json::{Value, json};
use tidegate_api::{
    Count, FieldError, Kind, admission, decode,
    extensions::SURGE_FIRST_TIMEOUT_SECONDS,
    json::{at, entry},
    template::meaning,
    united_deployment::{Child, ChildKind, UnitedDeploymentSpec},
};
use tidegate_controller::{
    Settings,
    preview::{Outline, amount},
};
use tidegate_planner::{
    Amount,
    subsets::{self, Scheduling, allocate, take_turns},
};

pub struct Parts {
    pub parts: Vec<Part>,
    /// A UnitedDeployment's budget over all its subsets.
    pub max_unavailable: Option<Amount>,
}

pub struct Part {
    pub subset: Option<String>,
    pub kind: ChildKind,
    pub outline: Outline,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub replicas: u32,
    pub floor: u32,
    pub max_surge: u32,
}

impl Parts {
    /// Replicas stay in the subsets that have them `before`, or else in the object's status.
    pub fn of(
        kind: Kind,
        object: &Value,
        before: Option<&Self>,
        settings: &Settings,
    ) -> Result<Self, FieldError> {
        let (kind, outline) = match kind {
            Kind::LeaderWorkerSet => {
                (ChildKind::LeaderWorkerSet, Outline::of_leader_worker_set(object, settings)?)
            }
            Kind::CloneSet => (ChildKind::CloneSet, Outline::of_clone_set(object, settings)?),
            Kind::UnitedDeployment => return Self::of_subsets(object, before, settings),
        };
        Ok(Self { parts: vec![Part { subset: None, kind, outline }], max_unavailable: None })
    }

    fn of_subsets(
        object: &Value,
        before: Option<&Self>,
        settings: &Settings,
    ) -> Result<Self, FieldError> {
        let metadata = decode("metadata", &object["metadata"])?;
        let (spec, extensions) =
            admission::read::<UnitedDeploymentSpec>(&metadata, &object["spec"])?;
        let current = |name: &str| match before {
            Some(before) => before
                .parts
                .iter()
                .find(|part| part.subset.as_deref() == Some(name))
                .map(|part| part.outline.goal.replicas),
            None => object["status"]["subsetReplicas"][name].as_u64().map(|n| Count::new(n).get()),
        };
        let rules = spec.topology.subsets.iter().map(|subset| subsets::Subset {
            name: &subset.name,
            replicas: subset.replicas.map(amount),
            min: subset.min_replicas.map(amount),
            max: subset.max_replicas.map(amount),
            current: current(&subset.name).unwrap_or_default(),
            ..subsets::Subset::default()
        });
        let scheduling = spec
            .topology
            .schedule_strategy
            .adaptive()
            .map_or(Scheduling::Fixed, |_| Scheduling::Adaptive);
        let counts = allocate(spec.replicas.map(Count::get), scheduling, &Vec::from_iter(rules));
        let part = |(subset, replicas)| {
            let child = spec.child(subset)?;
            let partition = spec.update_strategy.manual_update.partitions.get(&subset.name);
            let outline =
                outline(&child, replicas, partition.copied().unwrap_or_default(), settings)?;
            Ok(Part { subset: Some(subset.name.clone()), kind: child.kind, outline })
        };
        let parts = spec.topology.subsets.iter().zip(counts).map(part).collect::<Result<_, _>>()?;
        Ok(Self { parts, max_unavailable: extensions.max_unavailable.map(amount) })
    }

    pub fn limits(&self) -> Limits {
        let sum = |figure: fn(&Outline) -> u32| {
            self.parts.iter().map(|part| figure(&part.outline)).fold(0, u32::saturating_add)
        };
        let replicas = sum(|outline| outline.goal.replicas);
        let common = take_turns(replicas, self.max_unavailable, None, &[]).budget;
        let own = sum(|outline| outline.goal.budget().floor);
        Limits {
            replicas,
            floor: own.max(common.map_or(0, |budget| replicas.saturating_sub(budget))),
            max_surge: sum(|outline| outline.goal.budget().surge),
        }
    }
}

fn outline(
    child: &Child,
    replicas: u32,
    partition: Count,
    settings: &Settings,
) -> Result<Outline, FieldError> {
    let mut spec = child.spec.clone();
    spec["replicas"] = replicas.into();
    if let Some(path) = child.kind.partition_path() {
        *entry(&mut spec, path) = json!(partition);
    }
    let mut object =
        json!({ "metadata": { "name": "child", "annotations": child.annotations }, "spec": spec });
    match child.kind {
        ChildKind::LeaderWorkerSet => return Outline::of_leader_worker_set(&object, settings),
        ChildKind::CloneSet => {
            // Under a UnitedDeployment, these roll the pods too.
            let claims = meaning(&json!({ "volumeClaimTemplates": spec["volumeClaimTemplates"] }));
            *entry(
                &mut object,
                &["spec", "template", "metadata", "annotations", "volumeClaimTemplates"],
            ) = claims.to_string().into();
        }
        ChildKind::Deployment | ChildKind::StatefulSet => object = as_clone_set(child.kind, &spec),
    }
    Outline::of_clone_set(&object, settings)
}

/// The CloneSet that rolls most like one of Kubernetes' own workloads.
fn as_clone_set(kind: ChildKind, spec: &Value) -> Value {
    let budgets = at(spec, kind.budgets_path());
    let or = |value: &Value, default: Value| if value.is_null() { default } else { value.clone() };
    let strategy = match kind {
        ChildKind::Deployment if spec["strategy"]["type"] == "Recreate" => {
            json!({ "maxUnavailable": "100%" })
        }
        ChildKind::Deployment => json!({
            "maxSurge": or(&budgets["maxSurge"], "25%".into()),
            "maxUnavailable": or(&budgets["maxUnavailable"], "25%".into()),
            "paused": spec["paused"] == true,
        }),
        _ if spec["updateStrategy"]["type"] == "OnDelete" => json!({ "type": "OnDelete" }),
        _ => {
            json!({ "maxUnavailable": or(&budgets["maxUnavailable"], 1.into()), "partition": budgets["partition"] })
        }
    };
    json!({
        "metadata": { "annotations": { SURGE_FIRST_TIMEOUT_SECONDS: "0" } },
        "spec": {
            "replicas": spec["replicas"],
            "selector": spec["selector"],
            "template": spec["template"],
            "minReadySeconds": or(&spec["minReadySeconds"], 0.into()),
            "updateStrategy": strategy,
        },
    })
}
