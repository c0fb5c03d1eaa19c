//! The revisions of the subsets' patches, which `kubectl tidegate undo` and `abort` go back to.
//! Their mark also tells a guarded release which template is stable.

use std::sync::Arc;

use kube::core::DynamicObject;
use serde::Deserialize;
use serde_json::{Value, json};
use tidegate_api::{
    StringMap,
    united_deployment::{ChildKind, PatchRevision},
};
use tidegate_planner::Promotion;

use super::{
    UnitedDeployments,
    plan::{Plan, SubsetPlan},
    revision::{RevisionData, revision_name},
    topology::topology,
};
use crate::{
    children::controls,
    model::{
        clock::seconds,
        history::{Content, History, Revision},
        object::{Cached, Record, View},
        pass::Pass,
        step::Step,
    },
};

pub struct Patches {
    data: PatchRevision,
    /// The template's, so that a backup that selects by label takes these revisions too.
    labels: StringMap,
}

impl Content for Patches {
    const HASH_LABEL: &str = RevisionData::HASH_LABEL;

    fn read(revision: &DynamicObject) -> Option<Self> {
        let data = PatchRevision::deserialize(&revision.data["data"]).ok()?;
        Some(Self { data, labels: StringMap::new() })
    }

    fn store(&self, workload: &str, hash: &str, _: i64) -> Value {
        let mut labels = self.labels.clone();
        labels.insert(Self::HASH_LABEL.into(), hash.into());
        json!({
            "metadata": { "name": revision_name(workload, hash), "labels": labels },
            "data": self.data,
        })
    }

    fn meaning(&self) -> Value {
        json!(self.data)
    }
}

/// One watch brings both sorts of ControllerRevision.
pub enum AnyRevision {
    Template(Arc<Cached<Revision<RevisionData>>>),
    Patches(Arc<Cached<Revision<Patches>>>),
}

impl Record for AnyRevision {
    fn read(object: &DynamicObject) -> Option<Self> {
        let template = Cached::read(object).map(Arc::new).map(Self::Template);
        template.or_else(|| Cached::read(object).map(Arc::new).map(Self::Patches))
    }
}

#[derive(Default)]
pub struct Revisions {
    pub templates: View<Revision<RevisionData>>,
    pub patches: View<Revision<Patches>>,
}

impl From<View<AnyRevision>> for Revisions {
    fn from(all: View<AnyRevision>) -> Self {
        let mut revisions = Self::default();
        for revision in &all {
            match &revision.record {
                AnyRevision::Template(template) => revisions.templates.push(template.clone()),
                AnyRevision::Patches(patches) => revisions.patches.push(patches.clone()),
            }
        }
        revisions
    }
}

/// Both histories. An edit has the same number in both, so that users see one list.
pub fn histories<'a>(
    pass: &Pass<'a, UnitedDeployments>,
    revisions: &'a Revisions,
    wanted: RevisionData,
) -> (History<'a, RevisionData>, History<'a, Patches>) {
    let labels = wanted.template.labels();
    let topology = match wanted.kind {
        ChildKind::LeaderWorkerSet => topology(&wanted.template.annotations()),
        _ => StringMap::new(),
    };
    let mut templates = History::new(pass.workload, &revisions.templates, wanted, []);
    let data = PatchRevision::new(pass.spec, &templates.target().hash, topology);
    let mut patches = History::new(pass.workload, &revisions.patches, Patches { data, labels }, []);
    patches.number_in_step_with(&templates);
    templates.number_in_step_with(&patches);
    (templates, patches)
}

/// Stores the present patches, marks them as stable once they are rolled out, and prunes old ones.
pub fn upkeep(
    pass: &Pass<UnitedDeployments>,
    plan: &Plan,
    history: &History<Patches>,
    promotion: Promotion,
) -> Vec<Step> {
    let marked = history.mark().map(|id| history.hash(id));
    let is_stable = promotion == Promotion::Allowed && is_rolled_out(pass, plan, marked.is_none());
    let stable = if is_stable { Some(history.target().hash.as_str()) } else { marked };
    let limit = pass.spec.revision_history_limit;
    let stored = history.upkeep(pass.failures, limit, |hash| Some(hash) == marked);
    // An event would name a hash that is on no pod.
    let stored = stored.into_iter().map(|step| Step { event: None, ..step });
    stored
        .chain(stable.into_iter().flat_map(|hash| history.mark_stable(hash, pass.clock)))
        .collect()
}

/// The stable patches, with the hash of the template that went with them.
pub fn stable<'a>(history: &'a History<Patches>) -> Option<&'a PatchRevision> {
    Some(&history.content(history.hash(history.mark()?))?.data)
}

/// Whether no replica is outdated, and each subset that has replicas has one that has served for
/// minReadySeconds. The first revision need only serve, as there is none to fall back on.
fn is_rolled_out(pass: &Pass<UnitedDeployments>, plan: &Plan, is_first: bool) -> bool {
    let is_proven = |SubsetPlan { state, .. }: &SubsetPlan| {
        let Some(wanted) = &state.wanted else { return false };
        let min_ready = seconds(controls::min_ready(wanted.child));
        let since = state.units.iter().filter_map(|unit| unit.serving_since()).min();
        since.is_some_and(|since| is_first || pass.clock.has_passed(min_ready, since))
    };
    let mut states = plan.subsets.iter().map(|planned| planned.state);
    let mut in_use = plan.subsets.iter().filter(|planned| planned.size > 0).peekable();
    states.all(|state| state.units.iter().all(|unit| state.is_updated(unit)))
        && in_use.peek().is_some()
        // A guard must know what the subsets run, also while one of them has no room.
        && if pass.guard.applies() { in_use.any(is_proven) } else { in_use.all(is_proven) }
}
