//! A subset's patch, beside what Kubernetes' own code makes of it.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Child, rests_at, shop};
use crate::scenarios::V1;
use crate::scenarios::checks::{list, text};
use crate::{Scenario, Stage};

pub(super) fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("spread::a_patch_merges_as_kubectl_merges_it", merges)]
}

fn pod_spec() -> Value {
    let variables = ["A", "B", "C"].map(|name| json!({ "name": name, "value": "old" }));
    json!({
        "containers": [
            { "name": "app", "image": "a", "args": ["one", "two"], "env": variables, "ports": [{ "containerPort": 80 }] },
            { "name": "proxy", "image": "b", "resources": { "limits": { "cpu": "1", "memory": "1Gi" } } },
        ],
        "tolerations": [{ "key": "old", "operator": "Exists" }],
        "volumes": [{ "name": "cache", "emptyDir": {} }],
    })
}

fn patches() -> Vec<Value> {
    let in_app = |mut fields: Value| {
        fields["name"] = "app".into();
        json!({ "containers": [fields] })
    };
    let order = json!([{ "name": "C" }, { "name": "A" }, { "name": "B" }]);
    vec![
        in_app(
            json!({ "env": [{ "name": "NEW", "value": "new" }, { "name": "B", "value": "new" }] }),
        ),
        in_app(
            json!({ "env": [{ "name": "C", "value": "new" }, { "name": "A", "value": "new" }] }),
        ),
        in_app(json!({ "env": [{ "name": "B", "$patch": "delete" }] })),
        in_app(json!({ "env": [{ "$patch": "replace" }, { "name": "ONLY", "value": "new" }] })),
        in_app(json!({ "$setElementOrder/env": order })),
        in_app(
            json!({ "args": ["three"], "ports": [{ "containerPort": 80, "name": "http" }, { "containerPort": 81 }] }),
        ),
        json!({ "containers": [{ "name": "proxy", "resources": { "limits": { "cpu": null } } }, { "name": "more", "image": "c" }] }),
        json!({ "containers": [{ "name": "proxy", "resources": { "$patch": "replace", "requests": { "cpu": "2" } } }] }),
        json!({ "tolerations": [{ "key": "new", "operator": "Exists" }] }),
        json!({ "volumes": [{ "name": "cache", "$retainKeys": ["name", "hostPath"], "hostPath": { "path": "/a" } }] }),
    ]
}

async fn merges(stage: &Stage) -> Result<()> {
    let subset =
        |(n, patch)| json!({ "name": format!("s{n}"), "replicas": 0, "patch": { "spec": patch } });
    let manifest = shop(Child::CloneSet, patches().iter().enumerate().map(subset).collect())?;
    let shop =
        stage.deploy(manifest.set(&Child::CloneSet.setting("template/spec"), pod_spec())).await?;
    rests_at(&shop, V1, &[]).await?;

    let children = list(stage, "clonesets").await?;
    let pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "any" }, "spec": pod_spec() });
    for (n, patch) in patches().into_iter().enumerate() {
        let flag = format!("--patch={}", json!({ "spec": patch }));
        let args = ["patch", "--local", "--filename=-", "--type=strategic", "--output=json", &flag];
        let theirs: Value =
            serde_json::from_str(&stage.cluster().kubectl.run(&args, &pod.to_string()).await?)?;
        let is_its = |child: &&Value| {
            text(child, "/metadata/labels/apps.kruise.io~1subset-name") == format!("s{n}")
        };
        let ours = &children.iter().find(is_its).context("no child")?["spec"]["template"]["spec"];
        ensure!(*ours == theirs["spec"], "{patch} gives\n{ours}\nand not\n{}", theirs["spec"]);
    }
    Ok(())
}
