//! From a CloneSet's pods to the planner's units, and from its actions to steps.

use kube::core::SelectorExt;
use tidegate_api::clone_set::CloneSetStatus;
use tidegate_planner::{self as planner, Action, Goal, Lifecycle, Unit};

use super::{
    CloneSets, World,
    blueprint::{Blueprint, new_instance_id},
    pod::{Pod, expendability},
    status,
};
use crate::{
    cache::{Cached, Tie},
    cluster::Resource,
    event::Event,
    failure::{Failure, Obstacle},
    history::History,
    reconcile::{Decision, Pass},
    rollout::{self, Description, Timing, amount},
    step::{Birth, Step, Write},
};

/// What the planner sees as a unit.
#[derive(Clone, Copy)]
enum Replica<'a> {
    Pod(&'a Cached<Pod>),
    /// A pod that could not be created yet.
    Unborn {
        id: &'a str,
        revision: &'a str,
        failure: &'a Failure,
    },
}

impl<'a> Replica<'a> {
    fn revision(self) -> &'a str {
        match self {
            Self::Pod(pod) => &pod.revision,
            Self::Unborn { revision, .. } => revision,
        }
    }
}

pub fn decide(pass: &Pass<CloneSets>, world: &World) -> Decision<CloneSetStatus> {
    let spec = pass.spec;
    let mut steps = Vec::new();
    let pods = claim_pods(pass, world, &mut steps);
    let replicas =
        Vec::from_iter(pods.iter().copied().map(Replica::Pod).chain(unborn(pass, world)));
    let wanted = Blueprint { template: spec.template.clone() };
    let in_use = || replicas.iter().map(|replica| replica.revision());
    let history = History::new(pass.workload, &world.revisions, wanted, in_use());

    let timing = Timing::new(pass.clock, spec.min_ready_seconds, pass.extensions, pass.settings);
    let strategy = &spec.update_strategy;
    let goal = Goal {
        max_surge: amount(strategy.max_surge),
        max_unavailable: amount(strategy.max_unavailable),
        partition: amount(strategy.partition),
        paused: strategy.paused,
        ..timing.goal(planner::Identity::Anonymous, history.target_id(), spec.replicas)
    };
    let units =
        Vec::from_iter((0..).zip(&replicas).map(|(rank, r)| unit(*r, rank, &history, &timing)));
    let plan = planner::plan(&goal, &rollout::recall(&pass.status.rollout, &history), &units);

    steps.extend(carry_out(pass, &history, &replicas, &plan.actions));
    let report =
        rollout::report(&plan, &history, |unit| Some(describe(pass, *replicas.get(unit)?)));
    let status = status::status(pass, &history, &pods, &units, &plan, report);
    let kept = |hash: &str| {
        status.rollout.stable_revision.as_deref() == Some(hash)
            || status.current_revision.ends_with(hash)
            || in_use().any(|used| used == hash)
    };
    steps.extend(history.upkeep(spec.revision_history_limit, kept));
    Decision { status, steps, events: Vec::new() }
}

/// The set's pods, the most expendable first. Adopts, releases and clears away as needed.
fn claim_pods<'a>(
    pass: &Pass<CloneSets>,
    world: &'a World,
    steps: &mut Vec<Step>,
) -> Vec<&'a Cached<Pod>> {
    let (selector, set) = (pass.spec.selector.compile(), pass.workload);
    let mut pods = Vec::new();
    for pod in &world.pods {
        let (meta, is_live) = (&pod.meta, !pod.meta.is_terminating());
        let is_spent = pod.state.is_spent(meta, pass.clock);
        match (meta.tie(&set.uid), selector.matches(&pod.labels)) {
            (Tie::Owned, false) if is_live => {
                steps.push(Write::release(Resource::Pod, meta, &set.uid).into())
            }
            (Tie::Owned, true) if is_live && is_spent => steps.push(delete(pod, "it has stopped")),
            (Tie::Owned, true) => pods.push(pod.as_ref()),
            (Tie::Orphan, true) if is_live => {
                steps.push(Write::adopt(Resource::Pod, meta, &[set.as_controller()]).into());
                pods.push(pod.as_ref());
            }
            _ => {}
        }
    }
    pods.sort_by_key(|pod| expendability(pod));
    pods
}

fn unborn<'a>(pass: &Pass<'a, CloneSets>, world: &'a World) -> impl Iterator<Item = Replica<'a>> {
    pass.failures.unborn().filter_map(|(name, birth, failure)| {
        let was_born = world.pods.iter().any(|pod| pod.meta.name == name);
        let (_, id) = name.rsplit_once('-')?;
        (!was_born && failure.obstacle != Obstacle::NameTaken).then_some(Replica::Unborn {
            id,
            revision: &birth.revision,
            failure,
        })
    })
}

fn unit(replica: Replica, rank: u32, history: &History<Blueprint>, timing: &Timing) -> Unit {
    let revision = history.id(replica.revision()).unwrap_or(history.target_id());
    match replica {
        Replica::Unborn { failure, .. } => {
            Unit::new(revision, timing.health(None, failure.no_room_since()))
        }
        Replica::Pod(pod) => Unit {
            lifecycle: if pod.meta.is_terminating() {
                Lifecycle::Terminating
            } else {
                Lifecycle::Active
            },
            scale_in_rank: rank + 1,
            update_rank: rank + 1,
            ..Unit::new(revision, timing.health(pod.state.ready_since, pod.state.no_room_since))
        },
    }
}

fn carry_out(
    pass: &Pass<CloneSets>,
    history: &History<Blueprint>,
    replicas: &[Replica],
    actions: &[Action],
) -> Vec<Step> {
    let mut remaining = Vec::from_iter(replicas.iter().copied().map(Some));
    let mut steps = Vec::new();
    for action in actions {
        match *action {
            Action::Create { revision, cause, .. } => {
                steps.extend(create(
                    pass,
                    history,
                    history.hash(revision),
                    &new_instance_id(),
                    cause,
                ));
            }
            Action::Remove { unit, cause } => {
                if let Some(Replica::Pod(pod)) = remaining.get_mut(unit).and_then(Option::take) {
                    steps.push(delete(pod, cause));
                }
            }
            // No unit is offered for these.
            Action::UpdateInPlace { .. } | Action::Revive { .. } => {}
        }
    }
    for replica in remaining.into_iter().flatten() {
        if let Replica::Unborn { id, revision, .. } = replica {
            steps.extend(create(pass, history, revision, id, planner::Cause::Repair));
        }
    }
    steps
}

fn create(
    pass: &Pass<CloneSets>,
    history: &History<Blueprint>,
    hash: &str,
    id: &str,
    cause: planner::Cause,
) -> Option<Step> {
    let pod = history.content(hash)?.pod(pass.workload, hash, id, pass.clock);
    let write = Write::create(Resource::Pod, pod);
    let event = Event::normal("SuccessfulCreate", format!("created pod {} ({cause})", write.name));
    let birth = Some(Birth { revision: hash.into(), index: None });
    Some(Step { birth, ..write.into() }.reporting(event))
}

fn delete(pod: &Cached<Pod>, cause: impl std::fmt::Display) -> Step {
    let event =
        Event::normal("SuccessfulDelete", format!("deleted pod {} ({cause})", pod.meta.name));
    Step::from(Write::delete(Resource::Pod, &pod.meta)).reporting(event)
}

fn describe(pass: &Pass<CloneSets>, replica: Replica) -> Description {
    match replica {
        Replica::Pod(pod) => Description {
            name: format!("pod {}", pod.meta.name),
            trouble: pod.state.explain(&pod.meta, pass.clock),
        },
        Replica::Unborn { failure, .. } => {
            Description { name: "a new pod".into(), trouble: Some(failure.trouble()) }
        }
    }
}
