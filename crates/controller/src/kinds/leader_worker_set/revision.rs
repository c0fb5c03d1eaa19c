use kube::core::DynamicObject;
use serde::Deserialize;
use serde_json::{Value, json};
use tidegate_api::{
    StringMap,
    leader_worker_set::{
        FullSpec, GroupTemplate, NetworkConfig, PlacementPolicy, SubdomainPolicy, keys, topology,
    },
    template::meaning,
    united_deployment::ChildKind,
};

use crate::model::{
    guard::templates_in_use,
    history::{Content, replaced, replacing},
    workload::WorkloadMeta,
};

/// A LeaderWorkerSet's revision: all that a group is made from.
pub struct RevisionData {
    pub template: GroupTemplate,
    pub network: NetworkConfig,
    /// The exclusive placement that is asked for, as annotations. It changes pods, so it rolls.
    pub topology: StringMap,
    /// The two ways of asking for it, as they were written, so that an undo can restore them.
    annotations: StringMap,
    placement: Option<PlacementPolicy>,
    /// Whether upstream stored it. Its topology then stands beside its data, which cannot change.
    pub is_upstreams: bool,
}

impl RevisionData {
    pub fn of(set: &WorkloadMeta, spec: &FullSpec) -> Self {
        Self {
            template: spec.leader_worker_template.for_a_revision(),
            network: spec.network_config,
            topology: topology(&set.annotations, spec.placement_policy.as_ref()),
            annotations: topology(&set.annotations, None),
            placement: spec.placement_policy.clone(),
            is_upstreams: false,
        }
    }

    pub fn size(&self) -> u32 {
        self.template.size.get()
    }

    pub fn pod_templates(&self) -> Vec<Value> {
        templates_in_use(
            ChildKind::LeaderWorkerSet,
            &json!({ "leaderWorkerTemplate": self.template }),
        )
    }

    pub fn shares_subdomain(&self) -> bool {
        self.network.subdomain_policy == SubdomainPolicy::Shared
    }
}

impl Content for RevisionData {
    const HASH_LABEL: &str = keys::REVISION;

    fn read(revision: &DynamicObject) -> Option<Self> {
        let data = &revision.data["data"];
        let own = StringMap::deserialize(&data["metadata"]["annotations"]).ok();
        let is_upstreams = own.is_none();
        let annotations = own.or_else(|| revision.metadata.annotations.clone()).unwrap_or_default();
        let placement = replaced(&data["spec"]["placementPolicy"]);
        Some(Self {
            template: replaced::<GroupTemplate>(&data["spec"]["leaderWorkerTemplate"])?
                .for_a_revision(),
            network: replaced(&data["spec"]["networkConfig"]).unwrap_or_default(),
            topology: topology(&annotations, placement.as_ref()),
            annotations: topology(&annotations, None),
            placement,
            is_upstreams,
        })
    }

    fn store(&self, workload: &str, hash: &str, number: i64) -> Value {
        let mut spec = json!({
            "leaderWorkerTemplate": replacing(json!(self.template)),
            "networkConfig": replacing(json!(self.network)),
        });
        if let Some(placement) = &self.placement {
            spec["placementPolicy"] = replacing(json!(placement));
        }
        json!({
            "metadata": {
                "name": format!("{workload}-{hash}-{number}"),
                "labels": { keys::NAME: workload, keys::REVISION: hash },
            },
            "data": { "metadata": { "annotations": self.annotations }, "spec": spec },
        })
    }

    fn meaning(&self) -> Value {
        let mut template = self.template.clone();
        // It changes no pod.
        template.persistent_volume_claim_retention_policy = None;
        meaning(
            &json!({ "template": template, "network": self.network, "annotations": self.topology }),
        )
    }
}
