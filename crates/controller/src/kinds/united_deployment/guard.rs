//! A guarded release, dealt to the subsets in list order. One that has no share stays on the
//! stable template, and one that has a share gets the new template with a partition.

use std::collections::BTreeMap;

use tidegate_api::{
    FieldError,
    json::entry,
    reason::Reason,
    united_deployment::{self as api, ChildKind},
};
use tidegate_planner::{
    Amount, Identity, MinReady,
    guard::{ordinal_partition, step_size},
    subsets::Change,
};

use super::{
    UnitedDeployments,
    applied::copy_nested_settings,
    replica::Replica,
    revision::{RevisionData, Stamp, revision_hash, revision_name},
    subset::{SubsetState, Wanted},
};
use crate::{
    children::{controls, pacing},
    model::{
        clock::seconds,
        desired::{Children, DesiredChild},
        guard::{Course, Guarded, Images, Member, Subject, templates_in_use},
        history::History,
        pass::Pass,
    },
};

/// The stable template, for a workload that the guard applies to.
pub struct Stable<'a> {
    hash: Option<&'a str>,
    /// By subset, its child on that template, if the release changes its pods. `None` if the
    /// template was deleted.
    children: Option<BTreeMap<&'a str, api::Child>>,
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

impl<'a> Stable<'a> {
    /// Each child has the present settings, and the stable template's pods.
    pub fn render(
        pass: &Pass<UnitedDeployments>,
        desired: &'a Children,
        history: &'a History<RevisionData>,
        hash: Option<&'a str>,
    ) -> Result<Self, FieldError> {
        let hash =
            hash.map(|hash| if history.is_target(hash) { &history.target().hash } else { hash });
        let is_released = |hash: &&str| pass.guard.applies() && !history.is_target(hash);
        let Some(data) = hash.filter(is_released).and_then(|hash| history.content(hash)) else {
            return Ok(Self { hash, children: None });
        };
        let mut spec = pass.spec.clone();
        spec.template = tidegate_api::decode(
            "spec.template",
            &serde_json::json!({ data.kind.field(): data.template }),
        )?;
        let mut children = BTreeMap::new();
        for DesiredChild { subset, child: new, .. } in &desired.all {
            let (mut old, kind) = (spec.child(subset)?, new.kind);
            if old.kind == kind {
                let pods = std::mem::replace(&mut old, new.clone()).spec;
                kind.pod_fields()
                    .iter()
                    .for_each(|field| *entry(&mut old.spec, &[field]) = pods[field].clone());
                copy_nested_settings(new, &mut old.spec);
            }
            if old.kind != kind || kind.pod_meaning(&old.spec) != kind.pod_meaning(&new.spec) {
                children.insert(subset.name.as_str(), old);
            }
        }
        Ok(Self { hash, children: Some(children) })
    }

    fn child(&self, subset: &str) -> Option<&api::Child> {
        self.children.as_ref()?.get(subset)
    }

    /// What a subset that is held back is to be.
    pub fn wanted(
        &'a self,
        pass: &Pass<UnitedDeployments>,
        subset: &'a api::Subset,
    ) -> Option<Wanted<'a>> {
        let stamp = Stamp::new(revision_name(pass.workload.name(), self.hash?), subset);
        Some(Wanted { subset, child: self.child(&subset.name)?, stamp })
    }
}

/// A subset whose pods the release changes.
struct Reached<'a> {
    state: &'a SubsetState<'a>,
    new: &'a api::Child,
    size: u32,
    /// What the user's partition leaves of it.
    most: u32,
    /// How much of a share it has taken up, if its child has the release.
    given: Option<u32>,
}

/// `states` are those of the spec. Returns the guard's decision, and the share of each subset.
pub fn judge(
    pass: &Pass<UnitedDeployments>,
    states: &[SubsetState],
    history: &History<RevisionData>,
    stable: &Stable,
) -> (Guarded, BTreeMap<String, Share>) {
    let revision = history.target().hash.as_str();
    // While a rollback is under way, the spec may be a third revision.
    let released =
        pass.guard.stored.filter(|_| pass.guard.rolls_back()).map_or(revision, |it| &it.revision);
    let is_reached = |state: &&SubsetState| {
        pass.guard.applies()
            && (stable.children.is_none() || stable.child(state.subset_name).is_some())
    };
    let reached = Vec::from_iter(
        states.iter().filter(is_reached).filter_map(|state| Reached::of(pass, state, released)),
    );
    let guarded = pass.guard.judge(|| subject(pass, &reached, revision, stable));

    let frozen = |subset: &Reached| match subset.given {
        None if stable.children.is_some() => Share::HeldBack,
        given => Share::Frozen(given.unwrap_or(0)),
    };
    let shares = match guarded.course {
        Course::Unguarded => Vec::new(),
        Course::RollBack => vec![Share::HeldBack; reached.len()],
        Course::Paused => reached.iter().map(frozen).collect(),
        Course::UpTo(step) => {
            deal(&reached, step).map(|share| share.map_or(Share::HeldBack, Share::UpTo)).collect()
        }
    };
    (
        guarded,
        reached.iter().map(|subset| subset.state.subset_name.to_owned()).zip(shares).collect(),
    )
}

impl<'a> Reached<'a> {
    fn of(
        pass: &Pass<UnitedDeployments>,
        state: &'a SubsetState<'a>,
        released: &str,
    ) -> Option<Self> {
        let (name, new) = (state.subset_name, state.wanted.as_ref()?.child);
        let size =
            pass.status.subset(name).map_or(state.replicas(), |status| status.replicas.get());
        let most = size.saturating_sub(super::desired::partition(pass.spec, name));
        let mut subset = Self { state, new, size, most, given: None };
        let child = state.child.filter(|child| revision_hash(&child.stamp.revision) == released);
        subset.given = child.map(|child| {
            let partition = controls::partition(state.kind, &child.spec);
            let new = |unit: &Replica| unit.revision() == released;
            let below =
                state.count(|unit| new(unit) && unit.index.is_some_and(|it| it < partition));
            // Any more than these are surge.
            let places = child.replicas.saturating_sub(partition).saturating_add(below);
            if subset.goes_whole() { size } else { state.count(new).min(places).min(size) }
        });
        Some(subset)
    }

    /// Whether it has no partition, or no replica that one could keep.
    fn goes_whole(&self) -> bool {
        !controls::has_a_partition(self.new) || self.state.replicas() == 0
    }
}

/// Each subset keeps what it has been given, and the rest of the step goes to the first that can take it.
fn deal<'a>(reached: &'a [Reached], step: Amount) -> impl Iterator<Item = Option<u32>> + 'a {
    let sum = |figure: fn(&Reached) -> u32| reached.iter().map(figure).fold(0, u32::saturating_add);
    let mut left =
        step_size(step, sum(|it| it.size)).saturating_sub(sum(|it| it.given.unwrap_or(0)));
    reached.iter().map(move |subset| {
        let given = subset.given.unwrap_or(0);
        let more = subset.most.saturating_sub(given).min(left);
        let share = if more > 0 && subset.goes_whole() { subset.size } else { given + more };
        left = left.saturating_sub(share - given);
        (share > 0 || subset.given.is_some()).then_some(share)
    })
}

fn subject<'a>(
    pass: &'a Pass<UnitedDeployments>,
    reached: &'a [Reached],
    revision: &'a str,
    stable: &'a Stable,
) -> Subject<'a> {
    let units = || reached.iter().flat_map(|subset| &subset.state.units);
    let member = |unit: &'a Replica| Member {
        revision: unit.revision(),
        serving_since: unit.serving_since(),
        counts: unit.is_serving(),
        pods: unit.pods.iter().map(|pod| (&pod.meta, &pod.state)).collect(),
    };
    // A group that restarts may be terminating by the time that its failure is seen.
    let going = reached.iter().flat_map(|subset| &subset.state.terminating).map(|pod| Member {
        revision: revision_hash(&pod.stamp.revision),
        serving_since: None,
        counts: false,
        pods: vec![(&pod.meta, &pod.state)],
    });
    let is_held_up = |subset: &Reached| {
        let reason = subset.state.child.and_then(|child| child.holdup.as_ref()).map(|it| it.reason);
        matches!(reason, Some(Reason::NoRoom | Reason::Draining | Reason::DrainBlocked))
            || MinReady::from_seconds(seconds(controls::min_ready(subset.new)).as_secs())
                == MinReady::Hold
    };
    let images = move |step| {
        let growing =
            reached.iter().zip(deal(reached, step)).filter(|(subset, share)| *share > subset.given);
        let images = growing.flat_map(|(subset, _)| {
            let templates = |child: &api::Child| templates_in_use(child.kind, &child.spec);
            let old = stable.child(subset.state.subset_name).map(templates).unwrap_or_default();
            // Which of them go first is up to the child.
            let outdated = subset.state.units.iter().filter(|unit| unit.revision() != revision);
            Images::between(
                &old,
                &templates(subset.new),
                outdated.flat_map(|unit| &unit.pods).map(|pod| &pod.state),
            )
        });
        images.collect()
    };
    let has_work = pass.guard.stored.is_some() || units().any(|unit| unit.revision() != revision);
    Subject {
        revision,
        stable: stable.hash,
        can_roll_back: stable.children.is_some(),
        replicas: reached.iter().map(|subset| subset.size).fold(0, u32::saturating_add),
        rolls: has_work && !reached.iter().any(|subset| controls::is_on_delete(subset.new)),
        is_paused: reached.iter().any(|subset| controls::is_paused(subset.new)),
        is_held_up: reached.iter().any(is_held_up)
            || units().any(|unit| unit.revision() == revision && unit.no_room_since().is_some()),
        members: units().map(member).chain(going).collect(),
        size: Box::new(|step| deal(reached, step).flatten().fold(0, u32::saturating_add)),
        images: Box::new(images),
    }
}

impl SubsetState<'_> {
    /// The partition that keeps it to its share at this size. `own` is the user's.
    pub fn partition(&self, own: u32, size: u32) -> u32 {
        let Some(wanted) = self.wanted.as_ref().filter(|it| controls::has_a_partition(it.child))
        else {
            return own;
        };
        let share = match self.share {
            Share::Unlimited => return own,
            Share::UpTo(share) | Share::Frozen(share) => share,
            // Until its turn to go back, it must not go on with the release.
            Share::HeldBack if self.change != Change::None => return size,
            Share::HeldBack => return 0,
        };
        let rolled = self.units.iter().filter(|unit| self.is_updated(unit));
        own.max(match pacing::identity(self.kind, &wanted.child.spec) {
            Identity::Ordinal => {
                ordinal_partition(size, share, rolled.filter_map(|unit| unit.index))
            }
            Identity::Anonymous => size.saturating_sub(share),
        })
    }

    /// Whether its child is one of ours that has a release which may yet be rejected, or was.
    pub fn is_on_probation(&self) -> bool {
        let is_ours = matches!(self.kind, ChildKind::CloneSet | ChildKind::LeaderWorkerSet);
        is_ours
            && self.share != Share::Unlimited
            && (self.share != Share::HeldBack || self.change != Change::None)
    }
}
