//! A workload of each kind, and where each keeps its settings.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tidegate_e2e::{Bounds, Manifest};
use tidegate_testbed::manifest;

use Set::{CloneSet, Deployment, LeaderWorkerSet, StatefulSet};

const NAME: &str = "shop";
/// Of each set.
const REPLICAS: usize = 2;

/// What makes the pods.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Set {
    LeaderWorkerSet,
    CloneSet,
    Deployment,
    StatefulSet,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain(Set),
    /// A UnitedDeployment with two subsets.
    United(Set),
}

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::Plain(LeaderWorkerSet),
        Self::Plain(CloneSet),
        Self::United(LeaderWorkerSet),
        Self::United(CloneSet),
        Self::United(Deployment),
        Self::United(StatefulSet),
    ];

    pub fn set(self) -> Set {
        let (Self::Plain(set) | Self::United(set)) = self;
        set
    }

    pub fn sets(self) -> usize {
        if let Self::United(_) = self { 2 } else { 1 }
    }

    pub fn replicas(self) -> usize {
        REPLICAS * self.sets()
    }

    /// As the plugin takes it.
    pub fn target(self) -> &'static str {
        match self {
            Self::Plain(CloneSet) => "clone/shop",
            Self::Plain(_) => "lws/shop",
            Self::United(_) => "ud/shop",
        }
    }

    /// Every set surges by one and keeps all its replicas, but for a StatefulSet, which cannot.
    pub fn manifest(self) -> Result<Manifest> {
        let mut workload = match self {
            Self::Plain(set) => {
                json!({ "kind": format!("{set:?}"), "spec": set.spec()? })
            }
            Self::United(set) => {
                let child = json!({ "metadata": { "labels": labels() }, "spec": set.spec()? });
                let patch = json!({ "metadata": { "labels": { "tier": "spot" } } });
                let spec = json!({
                    "selector": { "matchLabels": labels() },
                    "topology": { "subsets": [{ "name": "a" }, { "name": "b", "patch": patch }] },
                    "template": { set.template_field(): child },
                });
                json!({ "kind": "UnitedDeployment", "spec": spec })
            }
        };
        workload["apiVersion"] = match self {
            Self::Plain(LeaderWorkerSet) => "leaderworkerset.x-k8s.io/v1".into(),
            _ => "apps.kruise.io/v1alpha1".into(),
        };
        workload["metadata"]["name"] = NAME.into();
        workload["spec"]["replicas"] = self.replicas().into();
        Ok(Manifest { workload, companions: Vec::new() })
    }

    pub fn bounds(self, surge: usize, unavailable: usize) -> Bounds {
        Bounds::new((REPLICAS - unavailable) * self.sets(), (REPLICAS + surge) * self.sets())
    }

    /// Sets a field of the set, or of the template for the sets.
    pub fn with(self, manifest: Manifest, pointer: &str, value: impl Into<Value>) -> Manifest {
        match self {
            Self::Plain(_) => manifest.set(pointer, value),
            Self::United(set) => {
                manifest.set(&format!("/spec/template/{}{pointer}", set.template_field()), value)
            }
        }
    }

    fn annotated(self, manifest: Manifest, setting: &str, value: &str) -> Manifest {
        self.with(manifest, &format!("/metadata/annotations/tidegate.dev~1{setting}"), value)
    }

    pub fn partition(self, manifest: Manifest, kept: usize) -> Manifest {
        match self {
            Self::Plain(CloneSet) => manifest.set("/spec/updateStrategy/partition", kept),
            Self::Plain(_) => {
                manifest.set("/spec/rolloutStrategy/rollingUpdateConfiguration/partition", kept)
            }
            Self::United(_) => manifest.set(
                "/spec/updateStrategy/manualUpdate/partitions",
                json!({ "a": kept, "b": kept }),
            ),
        }
    }

    pub fn min_ready(self, manifest: Manifest, seconds: u32) -> Manifest {
        match self.set() {
            LeaderWorkerSet => self.annotated(manifest, "min-ready-seconds", &seconds.to_string()),
            _ => self.with(manifest, "/spec/minReadySeconds", seconds),
        }
    }

    pub fn paused(self, manifest: Manifest, paused: bool) -> Manifest {
        match self.set() {
            LeaderWorkerSet => self.annotated(manifest, "paused", &paused.to_string()),
            CloneSet => self.with(manifest, "/spec/updateStrategy/paused", paused),
            _ => self.with(manifest, "/spec/paused", paused),
        }
    }

    /// One replica of each set at a time, with no surge.
    pub fn in_place(self, manifest: Manifest) -> Manifest {
        let mut budgets = json!({ "maxSurge": 0, "maxUnavailable": 1 });
        if self.set() == CloneSet {
            budgets["type"] = "InPlaceIfPossible".into();
            return self.with(manifest, "/spec/updateStrategy", budgets);
        }
        let manifest = self.annotated(manifest, "update-policy", "InPlaceIfPossible");
        self.with(manifest, "/spec/rolloutStrategy/rollingUpdateConfiguration", budgets)
    }
}

impl Set {
    fn template_field(self) -> &'static str {
        match self {
            LeaderWorkerSet => "leaderWorkerSetTemplate",
            CloneSet => "cloneSetTemplate",
            Deployment => "deploymentTemplate",
            StatefulSet => "statefulSetTemplate",
        }
    }

    fn spec(self) -> Result<Value> {
        let mut pod = manifest::parse(include_str!("pod.yaml"))?.pop().context("no pod")?;
        let selector = json!({ "matchLabels": labels() });
        let budgets = json!({ "maxSurge": 1, "maxUnavailable": 0 });
        let storage = json!({ "requests": { "storage": "1.5Gi" } });
        let claims = json!([{
            "metadata": { "name": "data" },
            "spec": { "accessModes": ["ReadWriteOnce"], "resources": storage },
        }]);
        Ok(match self {
            LeaderWorkerSet => json!({
                "rolloutStrategy": { "rollingUpdateConfiguration": budgets },
                "leaderWorkerTemplate": {
                    "size": 2,
                    "leaderTemplate": pod,
                    "workerTemplate": pod,
                    "volumeClaimTemplates": claims,
                },
            }),
            CloneSet => json!({
                "updateStrategy": budgets,
                "selector": selector,
                "template": pod,
                "volumeClaimTemplates": claims,
            }),
            StatefulSet => {
                json!({ "selector": selector, "template": pod, "volumeClaimTemplates": claims })
            }
            Deployment => {
                let volumes = pod["spec"]["volumes"].as_array_mut().context("no volumes")?;
                volumes.push(json!({ "name": "data", "emptyDir": {} }));
                json!({
                    "strategy": { "rollingUpdate": budgets },
                    // It must exceed the minReadySeconds of a hold.
                    "progressDeadlineSeconds": 99999,
                    "selector": selector,
                    "template": pod,
                })
            }
        })
    }
}

fn labels() -> Value {
    json!({ "app": NAME })
}
