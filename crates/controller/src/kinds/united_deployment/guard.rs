//! A guarded release, dealt to the subsets in list order. One that has no share stays on the
//! stable template, and one that has a share gets the new template with a partition.

use std::collections::BTreeMap;

use tidegate_api::{reason::Reason, united_deployment as api};
use tidegate_planner::{Amount, MinReady, guard::step_size, subsets::Change};

use super::{
    UnitedDeployments,
    replica::Replica,
    revision::{RevisionData, revision_hash},
    stable::Stable,
    subset::{Share, SubsetState},
};
use crate::{
    children::controls,
    model::{
        clock::seconds,
        guard::{Course, Guarded, Images, Member, Subject, templates_in_use},
        history::History,
        pass::Pass,
    },
};

/// A subset whose pods the release changes.
struct Reached<'a> {
    state: &'a SubsetState<'a>,
    new: &'a api::Child,
    size: u32,
    /// What the user's partition leaves of it.
    most: u32,
    /// How many of its replicas are on the release, surge aside. `None` if its child does not have it.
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
        pass.guard.applies() && (!stable.is_known() || stable.child(state.subset_name).is_some())
    };
    let reached = Vec::from_iter(
        states
            .iter()
            .filter(is_reached)
            .filter_map(|state| Reached::of(pass, state, revision, released)),
    );
    let guarded = pass.guard.judge(|| subject(pass, states, &reached, revision, stable));

    let frozen = |subset: &Reached| match subset.given {
        None if stable.is_known() => Share::HeldBack,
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
        revision: &str,
        released: &str,
    ) -> Option<Self> {
        let (name, new) = (state.subset_name, state.wanted.as_ref()?.child);
        let size =
            pass.status.subset(name).map_or(state.replicas(), |status| status.replicas.get());
        let most = size.saturating_sub(super::desired::partition(pass.spec, name));
        let mut subset = Self { state, new, size, most, given: None };
        let has_the_spec = state.change == Change::None && released == revision;
        let child =
            state.child.filter(|it| has_the_spec || revision_hash(&it.stamp.revision) == released);
        subset.given = child.map(|child| {
            let partition = controls::partition(state.kind, &state.child_spec);
            let new = |unit: &Replica| revision_of(state, unit, revision) == released;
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

/// A child keeps its label if a release leaves its pods as they are, and then counts as updated.
fn revision_of<'a>(state: &SubsetState, unit: &Replica<'a>, spec: &'a str) -> &'a str {
    if state.is_updated(unit) { spec } else { unit.revision() }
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
    states: &'a [SubsetState],
    reached: &'a [Reached],
    revision: &'a str,
    stable: &'a Stable,
) -> Subject<'a> {
    let retiring = || states.iter().filter(|state| state.wanted.is_none());
    let units = || {
        let states = reached.iter().map(|subset| subset.state).chain(retiring());
        states.flat_map(|state| {
            state.units.iter().map(move |unit| (revision_of(state, unit, revision), unit))
        })
    };
    let member = |(revision, unit): (&'a str, &'a Replica)| Member {
        revision,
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
            let outdated = subset.state.units.iter().filter(|unit| !subset.state.is_updated(unit));
            Images::between(
                &old,
                &templates(subset.new),
                outdated.flat_map(|unit| &unit.pods).map(|pod| &pod.state),
            )
        });
        images.collect()
    };
    let has_work = pass.guard.stored.is_some() || units().any(|(own, _)| own != revision);
    Subject {
        revision,
        stable: stable.hash,
        can_roll_back: stable.is_known(),
        replicas: reached.iter().map(|subset| subset.size).fold(0, u32::saturating_add),
        rolls: has_work && !reached.iter().any(|subset| controls::is_on_delete(subset.new)),
        is_paused: reached.iter().any(|subset| controls::is_paused(subset.new)),
        is_held_up: reached.iter().any(is_held_up)
            || units().any(|(own, unit)| own == revision && unit.no_room_since().is_some()),
        members: units().map(member).chain(going).collect(),
        size: Box::new(|step| deal(reached, step).flatten().fold(0, u32::saturating_add)),
        images: Box::new(images),
    }
}
