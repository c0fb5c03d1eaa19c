//! Pairs each subset with its child, and tells how the child differs from what it should be.

use kube::core::SelectorExt;
use serde_json::{Value, json};
use tidegate_api::{
    Count,
    united_deployment::{self as api, ChildKind, Subset, keys},
};
use tidegate_planner::subsets::Change;

use super::{
    Objects, UnitedDeployments,
    child::Child,
    occupancy::Occupancy,
    replica::{Pod, Replica, pods_of},
    revision::{RevisionData, Stamp, revision_hash, revision_name},
    topology,
};
use crate::model::{
    desired::{Children, DesiredChild},
    hash::short_hash,
    history::History,
    object::{Cached, Ownership},
    pass::Pass,
    scope::may_adopt,
    workload::WorkloadMeta,
};

/// Leaves room for the hash, and for what a StatefulSet or a group adds to the name.
const MAX_NAME_PREFIX: usize = 46;

/// A subset and its child, if it has one yet; or a child that no subset wants any more.
pub struct SubsetState<'a> {
    pub subset_name: &'a str,
    pub kind: ChildKind,
    pub child_name: String,
    pub child: Option<&'a Cached<Child>>,
    /// Parsed once for the pass. Null without a child.
    pub child_spec: Value,
    pub wanted: Option<Wanted<'a>>,
    pub change: Change,
    pub share: Share,
    pub units: Vec<Replica<'a>>,
    pub terminating: Vec<&'a Cached<Pod>>,
    pub occupancy: Occupancy,
}

/// What the guard allows a subset.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Share {
    #[default]
    Unlimited,
    /// It is to be on the stable template.
    HeldBack,
    /// So many of its replicas may run the release.
    UpTo(u32),
    /// It has a rejected release, or one that is held, and may put no more replicas on it.
    Frozen(u32),
}

pub struct Wanted<'a> {
    pub subset: &'a Subset,
    pub child: &'a api::Child,
    pub stamp: Stamp,
}

/// The subsets in list order, then the children that are left over. `guarded` gives a subset's
/// share of a release, and what it is to be if it is held back.
pub fn gather<'a>(
    pass: &Pass<'a, UnitedDeployments>,
    desired: &'a Children,
    objects: &'a Objects,
    history: &History<RevisionData>,
    guarded: impl Fn(&'a Subset) -> (Share, Option<Wanted<'a>>),
) -> Vec<SubsetState<'a>> {
    let mut children = own_children(pass, objects);
    let revision = revision_name(pass.workload.name(), &history.target().hash);
    let mut states = Vec::new();
    for DesiredChild { subset, child, .. } in &desired.all {
        let stamp = Stamp::new(revision.clone(), subset);
        let (share, stable) = guarded(subset);
        let wanted = stable.unwrap_or(Wanted { subset, child, stamp });
        let kind = wanted.child.kind;
        let found =
            children.iter().position(|(k, child)| *k == kind && child.subset == subset.name);
        let mut state = match found {
            Some(position) => SubsetState::of_child(children.remove(position), objects),
            None => SubsetState::without_child(pass.workload, &subset.name, kind),
        };
        state.change = state.child.map_or(Change::None, |child| wanted.change(child, history));
        states.push(SubsetState { wanted: Some(wanted), share, ..state });
    }
    states.extend(children.into_iter().map(|child| SubsetState::of_child(child, objects)));
    states
}

/// The children that it controls or may adopt. Of two for one subset, the first is the one to keep.
fn own_children<'a>(
    pass: &Pass<UnitedDeployments>,
    objects: &'a Objects,
) -> Vec<(ChildKind, &'a Cached<Child>)> {
    let selector = pass.spec.selector.compile();
    let ownership = |child: &Cached<Child>| child.meta.ownership(&pass.workload.uid);
    let all =
        objects.children.iter().flat_map(|(&kind, view)| view.iter().map(move |c| (kind, &**c)));
    let mut own = Vec::from_iter(all.filter(|(_, child)| match ownership(child) {
        _ if child.meta.is_terminating() => false,
        Ownership::Owned => true,
        Ownership::Orphan => {
            selector.matches(&child.labels)
                && may_adopt(pass.workload.kind, Some(&child.annotations))
        }
        Ownership::Foreign => false,
    }));
    own.sort_by_key(|(_, child)| (ownership(child) != Ownership::Owned, child.meta.created));
    own
}

impl<'a> SubsetState<'a> {
    fn of_child((kind, child): (ChildKind, &'a Cached<Child>), objects: &'a Objects) -> Self {
        let child_spec = child.spec();
        let pods = pods_of(&objects.pods, kind, child, &child_spec).into_iter();
        let (terminating, live) = pods.partition(|pod| pod.meta.is_terminating());
        Self {
            subset_name: &child.subset,
            kind,
            child_name: child.meta.name.clone(),
            child: Some(child),
            wanted: None,
            change: Change::Retiring,
            share: Share::default(),
            units: Replica::all(live, &child_spec),
            child_spec,
            terminating,
            occupancy: Occupancy::default(),
        }
    }

    /// The name is always the same, so a create is never repeated under another, and a
    /// StatefulSet that is made again finds its claims.
    fn without_child(parent: &WorkloadMeta, subset_name: &'a str, kind: ChildKind) -> Self {
        let prefix = format!("{}-{subset_name}", parent.name()).replace('.', "-");
        let prefix = prefix.get(..MAX_NAME_PREFIX).unwrap_or(&prefix);
        let hash = short_hash(&json!([parent.salted(parent.name()), subset_name, kind.field()]), 5);
        Self {
            subset_name,
            kind,
            child_name: format!("{prefix}-{hash}"),
            child: None,
            child_spec: Value::Null,
            wanted: None,
            change: Change::None,
            share: Share::default(),
            units: Vec::new(),
            terminating: Vec::new(),
            occupancy: Occupancy::default(),
        }
    }

    /// The child's present size.
    pub fn replicas(&self) -> u32 {
        self.child.map_or(0, |child| child.replicas)
    }

    pub fn count(&self, test: impl Fn(&Replica) -> bool) -> u32 {
        Count::new(self.units.iter().filter(|unit| test(unit)).count()).get()
    }

    /// Whether `unit` is on the template that the child has, which need not be the latest.
    pub fn has_rolled(&self, unit: &Replica) -> bool {
        self.child.is_some_and(|child| {
            let has_its_topology = || {
                unit.pods
                    .iter()
                    .all(|pod| topology::is_current(&pod.topology, child, &self.child_spec))
            };
            unit.bears(&child.stamp)
                && (self.kind != ChildKind::LeaderWorkerSet || has_its_topology())
        })
    }

    pub fn is_updated(&self, unit: &Replica) -> bool {
        self.change == Change::None && self.share != Share::HeldBack && self.has_rolled(unit)
    }
}

impl Wanted<'_> {
    /// A child is up to date if it was made from the same inputs, whatever the API server or a
    /// user has added since, or if it comes to the same pods. Its stamp then stays.
    fn change(&self, child: &Child, history: &History<RevisionData>) -> Change {
        let kind = self.child.kind;
        let id = |stamp: &Stamp| history.id(revision_hash(&stamp.revision));
        let same_release = id(&child.stamp) == id(&self.stamp);
        let same_subset = match &child.stamp.subset {
            Some(_) => child.stamp.subset == self.stamp.subset,
            None => {
                let patch = child.annotations.get(keys::PATCH);
                let patch = patch.and_then(|text| serde_json::from_str::<Value>(text).ok());
                patch.unwrap_or_default() == json!(self.subset.patch)
            }
        };
        let same_pods = || kind.pod_meaning(&child.spec()) == kind.pod_meaning(&self.child.spec);
        match same_release {
            // Without the label, its pods are not even seen.
            _ if child.stamp.revision.is_empty() => Change::Release,
            _ if topology::is_edited(self.child, child) => Change::Release,
            _ if (same_release && same_subset) || same_pods() => Change::None,
            true => Change::Own,
            false => Change::Release,
        }
    }
}
