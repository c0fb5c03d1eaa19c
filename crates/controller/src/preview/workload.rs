//! A manifest as the workloads that make pods: itself, or a child for each subset or role.

use serde::Serialize;
use serde_json::{Value, json};
use tidegate_api::{
    Count, FieldError,
    disaggregated_set::{Role, meaning_of},
    json::entry,
    kinds::{self, KindInfo},
    template::{items, meaning},
    united_deployment::ChildKind,
};
use tidegate_planner::{
    MinReady, Revision, roles,
    subsets::{self, Scheduling, allocate, take_turns},
};

use super::{live::Replica, native};
use crate::{
    children::{controls, hash::subset_hash, pacing},
    kinds::{PerKind, for_kind},
    model::{
        desired::{Children, Desired, DesiredChild, Pods, Roles},
        options::Options,
        pass::Reconciler,
        stored::desired_by,
    },
};

/// What one version of a manifest asks for.
pub struct Workload {
    kind: &'static KindInfo,
    options: Options,
    /// `None` if it makes its own pods.
    pub(super) children: Option<Children>,
    pub(super) roles: Option<Roles>,
    /// In the order of the children, or of the roles in one slice.
    pub(super) parts: Vec<Part>,
}

pub(super) struct Part {
    pub subset: Option<String>,
    pub kind: ChildKind,
    pub pods: Pods,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Limits {
    pub replicas: u32,
    pub floor: u32,
    pub max_surge: u32,
}

impl Workload {
    /// Subsets and External roles keep the replicas that the object's status gives them.
    pub fn read(
        kind: &'static KindInfo,
        object: &Value,
        options: &Options,
    ) -> Result<Self, FieldError> {
        let status = &object["status"];
        let allocated = |name: &str| {
            let role = items(&status["roleStatuses"]).iter().find(|role| role["name"] == name);
            role.map_or(&status["subsetReplicas"][name], |role| &role["desiredReplicas"]).as_u64()
        };
        Self::new(kind, object, options, |subset| allocated(subset).map(|n| Count::new(n).get()))
    }

    /// What this becomes by an edit. Subsets and External roles keep the replicas that they have.
    pub fn edited(&self, object: &Value) -> Result<Self, FieldError> {
        Self::new(self.kind, object, &self.options, |subset| {
            let part = self.parts.iter().find(|part| part.subset.as_deref() == Some(subset))?;
            Some(part.pods.goal.replicas)
        })
    }

    fn new(
        kind: &'static KindInfo,
        object: &Value,
        options: &Options,
        allocated: impl Fn(&str) -> Option<u32>,
    ) -> Result<Self, FieldError> {
        let (mut children, mut roles) = (None, None);
        let parts = match desired(kind, object, options)? {
            Desired::Pods(pods) => {
                let source = kind.pod_source(object).ok_or_else(|| not_served(kind))?;
                vec![Part { subset: None, kind: source.kind, pods }]
            }
            Desired::Roles(wanted) => {
                let part = |role: &Role| {
                    let scaled = allocated(&role.name).filter(|_| role.is_external());
                    Part::of_role(role, scaled.map_or(role.spec.replicas, Count::new), options)
                };
                roles.insert(wanted).spec.roles.iter().map(part).collect::<Result<_, _>>()?
            }
            Desired::Children(wanted) => {
                let children = children.insert(wanted);
                let rules = children.all.iter().map(|DesiredChild { subset, .. }| {
                    pacing::rules(subset, allocated(&subset.name).unwrap_or_default())
                });
                let sizes = allocate(children.total, children.scheduling, &Vec::from_iter(rules));
                let parts = children.all.iter().zip(sizes).map(|(c, n)| Part::of(c, n, options));
                parts.collect::<Result<_, _>>()?
            }
        };
        Ok(Self { kind, options: options.clone(), children, roles, parts })
    }

    pub fn limits(&self) -> Limits {
        let sum = |figure: fn(&Pods) -> u32| {
            let one_slice =
                self.parts.iter().map(|part| figure(&part.pods)).fold(0, u32::saturating_add);
            one_slice.saturating_mul(self.slices())
        };
        let replicas = sum(|pods| pods.goal.replicas);
        let own = match self.roles_goal(Revision(0)) {
            Some(goal) => goal.floor(self.slices()),
            None => sum(|pods| pods.goal.budget().floor),
        };
        Limits {
            replicas,
            floor: own.max(self.common_floor()),
            max_surge: sum(|pods| pods.goal.budget().surge),
        }
    }

    /// The floor that a budget over all subsets sets, or 0 without one.
    pub(super) fn common_floor(&self) -> u32 {
        let replicas =
            self.parts.iter().map(|part| part.pods.goal.replicas).fold(0, u32::saturating_add);
        let common = self.children.as_ref().and_then(|children| children.budget);
        let common = take_turns(replicas, common, None, &[]).budget;
        common.map_or(0, |budget| replicas.saturating_sub(budget))
    }

    pub(super) fn slices(&self) -> u32 {
        self.roles.as_ref().map_or(1, |roles| roles.spec.slices.get())
    }

    pub(super) fn roles_goal(&self, target: Revision) -> Option<roles::Goal> {
        Some(
            self.roles
                .as_ref()?
                .goal(target, self.parts.iter().map(|part| part.pods.goal.replicas)),
        )
    }

    /// How many replicas a step of a RolloutPolicy puts on a release.
    pub fn step_size(&self, step: tidegate_api::Amount) -> u32 {
        let step = crate::model::rollout::amount(step);
        if let Some(mut goal) = self.roles_goal(Revision(0)) {
            goal.step = Some(step);
            return goal.step_size(self.slices());
        }
        let wanted = tidegate_planner::guard::step_size(step, self.limits().replicas);
        self.parts.iter().enumerate().fold(0, |dealt, (position, Part { pods, .. })| {
            let child = self.children.as_ref().and_then(|children| children.all.get(position));
            let goes_whole = child.is_some_and(|it| !controls::has_a_partition(&it.child));
            let most = pods.goal.replicas - pods.goal.budget().partition;
            let left = wanted.saturating_sub(dealt);
            dealt + if goes_whole && left > 0 { most } else { left.min(most) }
        })
    }

    /// The roles of one group and no surge, for which a rollout takes a whole slice down.
    pub fn lone_roles(&self) -> Vec<&str> {
        let roles = self.roles_goal(Revision(0)).map(|goal| goal.roles).unwrap_or_default();
        let lone = self.parts.iter().zip(roles).filter(|(_, role)| role.is_lone());
        lone.filter_map(|(part, _)| part.subset.as_deref()).collect()
    }

    /// How many replicas its partitions keep on their revision.
    pub fn partition(&self) -> u32 {
        self.parts.iter().map(|part| part.pods.goal.budget().partition).fold(0, u32::saturating_add)
    }

    /// Whether its minReadySeconds is so long that it holds a release.
    pub fn is_held(&self) -> bool {
        self.parts.iter().any(|part| part.pods.goal.min_ready == MinReady::Hold)
    }

    pub fn is_paused(&self) -> bool {
        self.parts.iter().any(|part| part.pods.goal.paused)
    }

    /// Whether an edit from one to the other leaves every pod up to date.
    pub fn makes_the_same_pods_as(&self, other: &Self) -> bool {
        if let Some((own, theirs)) = self.roles.as_ref().zip(other.roles.as_ref()) {
            return meaning_of(&own.spec.roles) == meaning_of(&theirs.spec.roles);
        }
        let meaning = |workload: &Self| {
            let of_part = |part: &Part| (part.subset.clone(), part.pods.template.meaning());
            let common = workload.children.as_ref().map(|children| children.meaning.clone());
            (common, Vec::from_iter(workload.parts.iter().map(of_part)))
        };
        meaning(self) == meaning(other)
    }

    /// Whether an edit from this version to `next` is one that a RolloutPolicy would guard.
    pub fn has_a_release_to(&self, next: &Self) -> bool {
        let is_the_same = match self.children.as_ref().zip(next.children.as_ref()) {
            // An edit of the subsets' patches is guarded only if the template changes too.
            Some((old, new)) => old.meaning == new.meaning,
            None => self.makes_the_same_pods_as(next),
        };
        let rolls = next
            .parts
            .iter()
            .all(|part| part.pods.goal.updates == tidegate_planner::Updates::Automatic);
        !is_the_same && rolls && next.limits().replicas > 0
    }

    /// Whether the replica was made with the patch that this version gives its subset.
    pub fn has_the_patch_of(&self, replica: &Replica) -> bool {
        let mut subsets = self.children.iter().flat_map(|all| &all.all).map(|child| &child.subset);
        let own = subsets.find(|subset| replica.subset.as_ref() == Some(&subset.name));
        // The pods that upstream made have no such hash, and count as matching.
        own.zip(replica.subset_hash.as_ref()).is_none_or(|(own, hash)| subset_hash(own) == *hash)
    }

    /// Whether a rollout may take every replica down at once.
    pub fn permits_downtime(&self) -> bool {
        let Limits { replicas, floor, .. } = self.limits();
        replicas > 0 && floor == 0 && self.partition() == 0
    }

    /// Whether some of its pods are made by this kind.
    pub fn runs(&self, kind: ChildKind) -> bool {
        self.parts.iter().any(|part| part.kind == kind)
    }

    /// The planner's next step. A workload without children counts as one subset of a fixed size.
    pub(super) fn step(&self, rolling: Option<usize>, parts: &[subsets::Child]) -> subsets::Step {
        match self.children {
            Some(Children { total, scheduling, budget, .. }) => {
                subsets::step(total, scheduling, budget, rolling, parts)
            }
            None => subsets::step(None, Scheduling::Fixed, None, None, parts),
        }
    }
}

impl Part {
    fn of(desired: &DesiredChild, size: u32, options: &Options) -> Result<Self, FieldError> {
        let (kind, mut child) = (desired.child.kind, desired.child.clone());
        controls::resize(&mut child, size, desired.partition.min(size));
        controls::ensure_budget(&mut child, size);
        if kind == ChildKind::CloneSet {
            // The parent's revision holds them and is on every pod, so editing them rolls the pods.
            const CLAIMS: &str = "volumeClaimTemplates";
            let claims = meaning(&json!({ CLAIMS: child.spec[CLAIMS] })).to_string();
            *entry(&mut child.spec, &["template", "metadata", "annotations", CLAIMS]) =
                claims.into();
        }
        let pods = match kinds::of_child(kind) {
            None => native::pods(&child, size)?,
            Some(served) => {
                let metadata = json!({ "name": "child", "annotations": child.annotations });
                let object = json!({ "metadata": metadata, "spec": child.spec });
                pods(served, &object, options)?
            }
        };
        Ok(Self { subset: Some(desired.subset.name.clone()), kind, pods })
    }

    fn of_role(role: &Role, replicas: Count, options: &Options) -> Result<Self, FieldError> {
        let metadata = json!({ "name": "child", "annotations": role.metadata.annotations });
        let mut object = json!({ "metadata": metadata, "spec": role.spec });
        object["spec"]["replicas"] = json!(replicas);
        let pods = pods(&kinds::LEADER_WORKER_SET, &object, options)?;
        Ok(Self { subset: Some(role.name.clone()), kind: ChildKind::LeaderWorkerSet, pods })
    }
}

fn pods(kind: &KindInfo, object: &Value, options: &Options) -> Result<Pods, FieldError> {
    match desired(kind, object, options)? {
        Desired::Pods(pods) => Ok(pods),
        _ => Err(not_served(kind)),
    }
}

struct Reader(fn(&Value, &Options) -> Result<Desired, FieldError>);

impl PerKind for Reader {
    fn of<R: Reconciler>() -> Self {
        Self(desired_by::<R>)
    }
}

fn desired(kind: &KindInfo, object: &Value, options: &Options) -> Result<Desired, FieldError> {
    let Reader(read) = for_kind(kind).ok_or_else(|| not_served(kind))?;
    read(object, options)
}

fn not_served(kind: &KindInfo) -> FieldError {
    FieldError::new("kind", format!("is {kind}, whose rollouts cannot be previewed"))
}
