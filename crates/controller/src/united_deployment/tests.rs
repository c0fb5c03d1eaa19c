use serde_json::{Value, json};
use tidegate_api::united_deployment::ChildKind;

use super::{UnitedDeployments, World};
use crate::testing::{
    RICH_POD, all_created, at, decide, golden, of_kind, survives_any_part_being_odd, told, view,
    yaml,
};

fn world(objects: &Value) -> World {
    World {
        children: [(ChildKind::Deployment, view(of_kind(objects, "Deployment")))].into(),
        revisions: view(of_kind(objects, "ControllerRevision")),
        ..World::default()
    }
}

fn shop() -> Value {
    yaml(&format!("{{
        metadata: {{ name: shop }},
        spec: {{
            replicas: 3,
            selector: {{ matchLabels: {{ app: web }} }},
            template: {{ deploymentTemplate: {{ spec: {{ minReadySeconds: 5, template: {RICH_POD} }} }} }},
            topology: {{ subsets: [{{
                name: a,
                nodeSelectorTerm: {{ matchExpressions: [{{ key: zone, operator: In, values: [a] }}] }},
                tolerations: [{{ key: spot, operator: Exists }}],
                patch: {{ spec: {{ containers: [{{ name: app, args: [a] }}] }} }}
            }}] }}
        }}
    }}"))
}

#[test]
fn no_spec_makes_it_panic() {
    let first = decide::<UnitedDeployments>(&shop(), &world(&json!([])), at(0));
    survives_any_part_being_odd::<UnitedDeployments>(
        &shop(),
        &world(&json!(all_created(&first.steps))),
    );
}

#[test]
fn what_a_release_stored_is_still_made_and_still_at_rest() {
    let mut shop = shop();
    let first = decide::<UnitedDeployments>(&shop, &world(&json!([])), at(0));
    let pinned = golden(
        "uniteddeployment",
        json!({ "objects": all_created(&first.steps), "status": first.status }),
    );

    shop["status"] = pinned["status"].clone();
    let steps = decide::<UnitedDeployments>(&shop, &world(&pinned["objects"]), at(3600)).steps;
    assert_eq!(told(&steps), [""; 0]);
}
