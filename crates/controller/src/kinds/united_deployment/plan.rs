//! From the subsets to the planner's input, and from its answers to a plan for each.

use serde_json::Value;
use tidegate_planner::{
    Health,
    subsets::{self, ChildUnit, Exposure, Turn},
};

use super::{
    UnitedDeployments, desired,
    exposure::exposures,
    replica::Replica,
    revision::RevisionData,
    subset::{Share, SubsetState},
};
use crate::{
    children::{controls, pacing},
    model::{clock::seconds, desired::Children, history::History, pass::Pass},
};

/// What one subset is to be and do for now. See [`subsets::ChildStep`].
pub struct SubsetPlan<'a> {
    pub state: &'a SubsetState<'a>,
    /// What is allocated to it.
    pub target: u32,
    pub size: u32,
    pub receiving: bool,
    pub partition: u32,
    pub outdated: u32,
    pub turn: Turn,
}

pub struct Plan<'a> {
    pub subsets: Vec<SubsetPlan<'a>>,
    /// The subset whose turn it is, under a common budget.
    pub rolling: Option<&'a str>,
    pub budget: Option<u32>,
    /// The replicas that the budget is measured from.
    pub total: u32,
}

impl Plan<'_> {
    pub fn allocated(&self) -> u32 {
        self.subsets.iter().map(|planned| planned.target).fold(0, u32::saturating_add)
    }
}

pub fn plan<'a>(
    pass: &Pass<UnitedDeployments>,
    desired: &Children,
    states: &'a [SubsetState<'a>],
    history: &History<RevisionData>,
) -> Plan<'a> {
    // Only a common budget waits for proof, and comparing the revisions takes time.
    let exposures = match desired.budget {
        Some(_) => exposures(states, desired, history),
        None => vec![Exposure::Full; states.len()],
    };
    let children =
        states.iter().zip(exposures).map(|(state, exposure)| child(pass, state, exposure));
    let had_turn = pass.status.update_status.rolling_subset.as_deref();
    let had_turn = states.iter().position(|state| Some(state.subset_name) == had_turn);
    let Children { total, scheduling, budget, .. } = *desired;
    let step = subsets::step(total, scheduling, budget, had_turn, &Vec::from_iter(children));

    let subsets = states.iter().zip(step.children).map(|(state, step)| SubsetPlan {
        state,
        target: step.allocated,
        size: step.size,
        receiving: step.receiving,
        partition: partition(pass, state, step.size).min(step.size),
        outdated: step.outdated,
        turn: if matches!(state.share, Share::Frozen(_)) { Turn::Pause } else { step.turn },
    });
    let rolling = step.rolling.map(|position| states[position].subset_name);
    Plan { subsets: subsets.collect(), rolling, budget: step.budget, total: step.total }
}

fn partition(pass: &Pass<UnitedDeployments>, state: &SubsetState, size: u32) -> u32 {
    state.partition(desired::partition(pass.spec, state.subset_name), size)
}

fn child<'a>(
    pass: &Pass<UnitedDeployments>,
    state: &SubsetState<'a>,
    exposure: Exposure,
) -> subsets::Child<'a> {
    let status = pass.status.subset(state.subset_name);
    // The child's size will do when there is no status, but lags behind during a move.
    let allocated = status.map_or(state.replicas(), |status| status.replicas.get());
    let rules = state.wanted.as_ref().map(|wanted| subsets::Subset {
        room: state.occupancy.room,
        ..pacing::rules(wanted.subset, allocated)
    });
    let spec =
        state.child.map(|_| &state.child_spec).or(state.wanted.as_ref().map(|it| &it.child.spec));
    let identity = pacing::identity(state.kind, spec.unwrap_or(&Value::Null));
    let units = state.units.iter().map(|replica| unit(pass, state, replica)).collect();
    let mut child = subsets::Child::new(rules, identity, state.replicas(), units);
    (child.change, child.exposure) = (state.change, exposure);
    // Without a status, a move may be under way.
    child.receiving = status.is_none_or(|status| status.receiving);
    if let Some(wanted) = &state.wanted {
        let min_ready = seconds(controls::min_ready(wanted.child));
        let counts = |since| pass.clock.has_passed(min_ready, since);
        let mut updated = state.units.iter().filter(|unit| state.has_rolled(unit));
        child.is_proven = updated.any(|unit| unit.serving_since().is_some_and(counts));
        child.kept = pacing::kept(wanted.child, partition(pass, state, state.replicas()));
    }
    child
}

fn unit(pass: &Pass<UnitedDeployments>, state: &SubsetState, replica: &Replica) -> ChildUnit {
    // One that its child would let a drain take is down already, so a rollout leaves it the budget.
    let mut notes = replica.pods.iter().filter_map(|pod| pod.state.eviction.as_deref());
    let is_spared = pass.options.drains && notes.any(|notes| notes.grant.is_some());
    let health = match replica.no_room_since() {
        _ if replica.is_serving() && !is_spared => Health::Ready,
        Some(_) => Health::NoRoom,
        None => Health::NotReady,
    };
    let mut unit = ChildUnit::new(replica.index, health, state.has_rolled(replica));
    unit.is_reserved = state.occupancy.is_reserved(replica);
    unit
}
