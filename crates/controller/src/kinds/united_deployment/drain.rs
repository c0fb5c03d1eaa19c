//! Keeps the children's evictions within the common budget.

use tidegate_api::{Count, extensions::MAX_UNAVAILABLE};
use tidegate_planner::subsets::Serving;

use super::{UnitedDeployments, plan::Plan};
use crate::{
    children::{
        evictions::{self, Proposal},
        holdup::Holdup,
    },
    model::{pass::Pass, rollout::Waits, step::Step},
};

/// `is_settled` tells whether every child knows what is left for its rollout of the budget.
pub fn decide(
    pass: &Pass<UnitedDeployments>,
    plan: &Plan,
    is_settled: bool,
) -> (Vec<Step>, Option<Holdup>) {
    let replicas = plan.subsets.iter().enumerate().flat_map(|(position, planned)| {
        planned.state.units.iter().map(move |replica| (position, replica))
    });
    let proposals =
        replicas.clone().filter(|_| pass.options.drains).filter_map(|(position, replica)| {
            let pods = replica.pods.iter().map(|pod| (&pod.meta, pod.state.eviction.as_deref()));
            Proposal::of((position, replica.is_serving()), pods)
        });
    let mut serving = Serving::new(plan.subsets.iter().map(|planned| {
        (planned.size.min(planned.state.replicas()), planned.state.count(|it| it.is_serving()))
    }));
    let decisions = evictions::decide(proposals.collect(), |proposal| {
        let (position, is_serving) = proposal.key;
        let may_spend = is_settled || proposal.is_granted();
        let floor = |budget| if may_spend { plan.total.saturating_sub(budget) } else { u32::MAX };
        !is_serving || serving.spare(position, plan.budget.map_or(0, floor))
    });

    let wait = Waits::new(Count::ZERO, pass.extensions, pass.options).for_room();
    let mut without_room = replicas.filter_map(|(_, replica)| replica.no_room_since());
    let lacks_room = || without_room.any(|since| pass.clock.has_passed(wait, since));
    let holdup =
        decisions.holdup(plan.budget.map_or("its parent", |_| MAX_UNAVAILABLE), lacks_room);
    (decisions.steps, holdup)
}
