//! Pre-pull: which images a step needs on which nodes, and how far that has got.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::{Value, json};
use tidegate_api::{
    names::MAX_LABEL_LENGTH, reason::Reason, rollout_policy::Release, united_deployment::ChildKind,
};

use super::{Guard, pull_pod};
use crate::model::{
    hash::short_hash,
    history::suffixed,
    object::named,
    pod::{Phase, PodState, Trouble},
    resource::Resource,
    step::{Step, Write},
};

const MOST_AT_ONCE: usize = 10;
/// A node is skipped if its pod cannot run for so long.
const SKIP_AFTER: Duration = Duration::from_secs(120);

/// The new images of one pod template.
pub struct Images {
    /// The spec of a pod that pulls them.
    spec: Value,
    /// Where the pods run that are to be replaced. If there are none, any node will do.
    nodes: BTreeSet<String>,
}

/// The pod templates in a `spec` that pods are made from. For groups, the worker template comes
/// before the leader's, and a group of one pod has only the template of its leader.
pub fn templates_in_use(kind: ChildKind, spec: &Value) -> Vec<Value> {
    let mut templates = Vec::from_iter(kind.pod_templates(spec).into_iter().map(|(_, pod)| pod));
    if spec["leaderWorkerTemplate"]["size"].as_u64().unwrap_or(1) == 1 {
        templates.drain(..templates.len().saturating_sub(1));
    }
    templates
}

impl Images {
    /// For a change of the [`templates_in_use`] from `old` to `new`, which replaces these pods.
    pub fn between<'a>(
        old: &[Value],
        new: &[Value],
        pods: impl Iterator<Item = &'a PodState> + Clone,
    ) -> Vec<Self> {
        let images = |(position, template): (usize, &Value)| {
            let own = pods
                .clone()
                .filter(|pod| position == if pod.is_a_worker { 0 } else { new.len() - 1 });
            let nodes = own.filter_map(|pod| pod.node.clone()).collect();
            Some(Self { spec: pull_pod::spec(template, old)?, nodes })
        };
        new.iter().enumerate().filter_map(images).collect()
    }
}

/// How far a step's pulls have got.
#[derive(Default)]
pub struct Pulls {
    /// The names of the pods that are under way.
    pub wanted: BTreeSet<String>,
    pub creates: Vec<Step>,
    pub done: usize,
    /// The step may begin once there are none.
    pub left: usize,
    /// An image that fails to be pulled.
    pub trouble: Option<Trouble>,
    /// Why no pull pod can run, if some images have been pulled nowhere.
    pub obstacle: Option<String>,
}

/// One set of images on one node.
struct Job {
    /// It begins with the hash of the images.
    id: String,
    pod: String,
    node: Option<String>,
    state: State,
}

enum State {
    Absent,
    Running(Option<Trouble>),
    Pulled,
    /// Its pod cannot run, and why.
    Overdue(String),
}

impl Pulls {
    /// Notes in the `release` what has been pulled or skipped.
    pub fn of(guard: &Guard, release: &mut Release, images: Vec<Images>) -> Self {
        let mut merged = BTreeMap::<String, Images>::new();
        for Images { spec, nodes } in images {
            let hash = short_hash(&spec, 8);
            merged
                .entry(hash)
                .or_insert(Images { spec, nodes: BTreeSet::new() })
                .nodes
                .extend(nodes);
        }
        let mut pulls = Self::default();
        for (hash, images) in &merged {
            pulls.add(guard, release, hash, images);
        }
        pulls
    }

    fn add(&mut self, guard: &Guard, release: &mut Release, hash: &str, images: &Images) {
        let is_overdue = |job: &Job| matches!(job.state, State::Overdue(_));
        let job = |node| Job::new(guard, release, hash, node);
        let mut jobs = Vec::from_iter(images.nodes.iter().cloned().map(Some).map(job));
        // If none of those nodes takes a pod, any other can show that the images exist.
        if jobs.iter().take(MOST_AT_ONCE).all(is_overdue) {
            jobs.insert(0, job(None));
        }
        let pulled = jobs.iter().filter(|job| matches!(job.state, State::Pulled));
        release.pulled.extend(pulled.map(|job| job.id.clone()));
        let is_proven = release.pulled.iter().any(|id| id.starts_with(hash));
        if is_proven {
            let needless = jobs.iter().filter(|job| is_overdue(job) || job.node.is_none());
            release.skipped.extend(needless.map(|job| job.id.clone()));
        }
        let all = jobs.len();
        jobs.retain(|job| !release.pulled.contains(&job.id) && !release.skipped.contains(&job.id));
        (self.done, self.left) = (self.done + all - jobs.len(), self.left + jobs.len());

        // One pod finds out whether the images exist, unless it cannot run.
        let most = if is_proven || jobs.iter().any(is_overdue) { MOST_AT_ONCE } else { 1 };
        jobs.sort_by_key(|job| job.node.is_some() && matches!(job.state, State::Absent));
        jobs.truncate(most.min(MOST_AT_ONCE - self.wanted.len()));
        let is_blocked = jobs.iter().all(is_overdue);
        for Job { pod, node, state, .. } in jobs {
            match state {
                State::Running(trouble) => self.trouble = self.trouble.take().or(trouble),
                State::Overdue(why) if is_blocked => _ = self.obstacle.get_or_insert(why),
                _ => {}
            }
            match named(&guard.objects.pull_pods, &pod) {
                // Its kubelet turned it away. It is deleted, and then made anew.
                Some(old)
                    if old.state.phase == Phase::Finished
                        && guard.clock.has_passed(SKIP_AFTER, old.meta.created) =>
                {
                    continue;
                }
                Some(_) => {}
                None => {
                    let object =
                        pull_pod::render(guard.workload, &pod, &images.spec, node.as_deref());
                    self.creates.push(Write::create(Resource::PullPod, object).into());
                }
            }
            self.wanted.insert(pod);
        }
    }
}

impl Job {
    fn new(guard: &Guard, release: &Release, images: &str, node: Option<String>) -> Self {
        let id = format!("{images}{}", short_hash(&json!(node), 8));
        let suffix = format!("pull-{}", short_hash(&json!([release.id, id]), 10));
        let name = suffixed(guard.workload.name(), &suffix, MAX_LABEL_LENGTH);
        let has_waited = |since| guard.clock.has_passed(SKIP_AFTER, since);
        let state = match named(&guard.objects.pull_pods, &name) {
            Some(pod) if pod.has_pulled => State::Pulled,
            Some(pod)
                if pod.state.phase == Phase::Finished
                    || pod.state.node.is_none() && has_waited(pod.meta.created) =>
            {
                let trouble = pod.state.trouble.as_ref().map(|trouble| trouble.text.clone());
                State::Overdue(trouble.unwrap_or_else(|| format!("{name} has no node")))
            }
            Some(pod) => State::Running(pod.state.trouble_of(Reason::ImagePullBackOff).cloned()),
            None => match guard.failures.of(Resource::PullPod, &name) {
                Some(failure) if has_waited(failure.since) => {
                    State::Overdue(failure.message.clone())
                }
                Some(_) => State::Running(None),
                None => State::Absent,
            },
        };
        Self { id, pod: name, node, state }
    }
}
