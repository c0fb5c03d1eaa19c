//! The store, the nodes and the operator, as a test drives them.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tidegate_api::{
    json::text,
    kinds,
    status::{RolloutStatus, Verdict},
};

use super::{
    census::Census,
    evictor::Evictor,
    nodes::Nodes,
    object::{is_terminating, name},
    operator::{Connection, Operator},
    store::Store,
};
use crate::{
    model::{
        api_error::ApiError,
        event::Event,
        guard::Answer,
        options::Options,
        step::{Step, Write},
    },
    testing::{at, told, with},
};

const SECOND: Duration = Duration::from_secs(1);
const MOST_PASSES_A_SECOND: usize = 300;

/// It has one workload without a parent, and that workload's children.
pub struct Cluster {
    pub store: Store,
    pub nodes: Nodes,
    pub evictor: Evictor,
    pub options: Options,
    /// What Prometheus answers to any query.
    pub metrics: Answer,
    pub log: Log,
    /// What befalls the operator once it has made so many more writes.
    pub mishap: Option<(u32, Mishap)>,
    operator: Operator,
    passes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    LostRequest,
    LostReply,
    /// It starts again at once.
    Crash,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    Operator,
    Evictor,
    Other,
}

/// Looks at the store after each change, and panics if it finds fault.
pub type Referee = Box<dyn FnMut(&Store, &Census, Actor)>;

/// What has happened since the last edit.
#[derive(Default)]
pub struct Log {
    /// Such as "delete Pod llm-0".
    pub steps: Vec<String>,
    pub events: Vec<Event>,
    pub queries: Vec<String>,
    pub fewest_serving: usize,
    pub most_replicas: usize,
    pub referee: Option<Referee>,
    census: Census,
    /// How many of the store's changes it has seen.
    seen: usize,
}

impl Log {
    fn look(&mut self, store: &Store, actor: Actor) {
        let changes = &store.changes[std::mem::replace(&mut self.seen, store.version())..];
        if changes.iter().any(|change| change.is_of("Pod")) {
            self.census = Census::of(store);
            self.fewest_serving = self.census.serving().min(self.fewest_serving);
            self.most_replicas = self.census.staying().max(self.most_replicas);
        }
        if let Some(referee) = self.referee.as_mut().filter(|_| !changes.is_empty()) {
            referee(store, &self.census, actor);
        }
    }
}

impl Cluster {
    /// Two large nodes, and no workload.
    pub fn empty() -> Self {
        let mut store = Store::default();
        store.now = at(1_000_000);
        let options = Options { kinds: kinds::ALL.to_vec(), drains: true, ..Options::default() };
        let (nodes, operator) = (Nodes::with_gpus(vec![1000; 2]), Operator::start());
        let (evictor, log) = Default::default();
        let metrics = Answer::Values(Vec::new());
        Self { store, nodes, evictor, options, metrics, log, mishap: None, operator, passes: 0 }
    }

    pub fn with(mut self, workload: Value) -> Self {
        self.store.create(workload).unwrap();
        self
    }

    /// With every replica of `workload` serving.
    pub fn running(workload: Value) -> Self {
        let mut cluster = Self::empty().with(workload);
        cluster.run(10).says(Verdict::Done, "");
        cluster
    }

    /// The one without a parent.
    pub fn workload(&self) -> &Value {
        kinds::ALL.iter().rev().find_map(|kind| self.store.all(kind.name).next()).unwrap()
    }

    /// Applies a merge patch to the workload, and begins a new log.
    #[track_caller]
    pub fn edit(&mut self, patch: &str) -> &mut Self {
        self.store.update(with(self.workload().clone(), patch)).unwrap();
        let log = &mut self.log;
        log.look(&self.store, Actor::Other);
        (log.fewest_serving, log.most_replicas) = (log.census.serving(), log.census.staying());
        (log.steps, log.events, log.queries) = Default::default();
        self
    }

    /// Applies a merge patch to any object, without admission.
    pub fn patch(&mut self, kind: &str, name: &str, patch: &str) -> &mut Self {
        self.store.put(with(self.store.get(kind, name).unwrap().clone(), patch));
        self
    }

    /// Cordons the node with this number, and begins to evict its pods.
    pub fn drain(&mut self, node: usize) -> &mut Self {
        let node = format!("node-{node}");
        self.evictor.take_on(&node, &self.store);
        self.nodes.cordoned.retain(|other| *other != node);
        self.nodes.cordoned.push(node);
        self.evict();
        self
    }

    fn evict(&mut self) {
        let Self { store, nodes, evictor, log, .. } = self;
        log.look(store, Actor::Other);
        if evictor.due().is_some_and(|due| due <= store.now) {
            evictor.try_all(store, nodes, |store| log.look(store, Actor::Evictor));
        }
    }

    pub fn restart_operator(&mut self) -> &mut Self {
        self.operator = Operator::start();
        self
    }

    /// One pass, if one is due, in which no time passes. Returns its steps.
    pub fn pass(&mut self) -> Vec<String> {
        let Self { store, log, mishap, operator, options, metrics, passes, .. } = self;
        log.look(store, Actor::Other);
        let earlier = log.steps.len();
        let mut client = Client { store, log, metrics, mishap, passes, has_crashed: false };
        operator.pass(&mut client, options);
        if client.has_crashed {
            self.restart_operator();
        }
        self.log.steps[earlier..].to_vec()
    }

    /// All the passes that are due now.
    pub fn run_operator(&mut self) -> &mut Self {
        for passes in 0.. {
            if self.operator.due(&self.store, &self.options).is_none_or(|due| due > self.store.now)
            {
                break;
            }
            assert!(passes < MOST_PASSES_A_SECOND, "it does not rest: {:?}", self.pass());
            self.pass();
        }
        self
    }

    pub fn run(&mut self, seconds: u32) -> &mut Self {
        let end = self.store.now + SECOND * seconds;
        while self.store.now < end {
            self.run_operator().evict();
            self.run_operator();
            let operator = self.operator.due(&self.store, &self.options);
            let due = [operator, self.nodes.due(&self.store), self.evictor.due()];
            self.tick(due.into_iter().flatten().fold(end, Timestamp::min));
        }
        self
    }

    pub fn run_without_operator(&mut self, seconds: u32) -> &mut Self {
        for _ in 0..seconds {
            self.evict();
            self.tick(self.store.now);
        }
        self
    }

    /// Moves on to the first whole second that is at least `moment`, and is later than now.
    fn tick(&mut self, moment: Timestamp) {
        let second = moment.as_second() + i64::from(moment.subsec_nanosecond() > 0);
        self.store.now = at(second).max(self.store.now + SECOND);
        if self.nodes.due(&self.store).is_some_and(|due| due <= self.store.now) {
            self.nodes.tick(&mut self.store);
        }
        self.log.look(&self.store, Actor::Other);
    }

    pub fn rollout(&self) -> RolloutStatus {
        RolloutStatus::deserialize(&self.workload()["status"]["rollout"]).unwrap()
    }

    #[track_caller]
    pub fn says(&mut self, verdict: Verdict, words: &str) -> &mut Self {
        let RolloutStatus { verdict: given, message, .. } = self.rollout();
        assert!(given == verdict && message.contains(words), "it says {given:?}: {message}");
        self
    }

    pub fn census(&self) -> Census {
        Census::of(&self.store)
    }

    /// Compares the [`Census`] with one such as "3 v1, 1 v2*".
    #[track_caller]
    pub fn has(&mut self, expected: &str) -> &mut Self {
        let found = self.census().to_string();
        assert_eq!(found, expected, "{}\n{:#?}", self.rollout().message, self.log.steps);
        self
    }

    /// Of the objects of a kind that are not being deleted.
    pub fn names(&self, kind: &str) -> Vec<String> {
        let live = self.store.all(kind).filter(|object| !is_terminating(object));
        live.map(|object| name(object).into()).collect()
    }

    /// Of the same objects, in the order of their creation.
    pub fn uids(&self, kind: &str) -> Vec<String> {
        let live = self.store.all(kind).filter(|object| !is_terminating(object));
        let mut uids = Vec::from_iter(live.map(|object| text(&object["metadata"]["uid"]).into()));
        uids.sort();
        uids
    }

    /// How many steps since the last edit begin with these words.
    pub fn count(&self, words: &str) -> usize {
        self.log.steps.iter().filter(|step| step.starts_with(words)).count()
    }

    /// What a backup holds: the objects that are not being deleted, without status, owners or node.
    pub fn backup(&self) -> Vec<Value> {
        let live = self.store.everything().map(|object| object.json());
        let mut objects = Vec::from_iter(live.filter(|object| !is_terminating(object)).cloned());
        let bare = json!({ "metadata": { "ownerReferences": null }, "status": null });
        for object in &mut objects {
            json_patch::merge(object, &bare);
            object["spec"].as_object_mut().and_then(|spec| spec.remove("nodeName"));
        }
        objects
    }

    /// Restores the objects of these kinds, `pause` seconds apart. As Velero does, it leaves out
    /// those whose name is taken.
    pub fn restore(&mut self, backup: &[Value], kinds: &[&str], pause: u32) -> &mut Self {
        for &kind in kinds {
            for object in backup.iter().filter(|object| object["kind"] == kind) {
                _ = self.store.create(object.clone());
            }
            self.run(pause);
        }
        self
    }
}

/// The operator's way to the store during one pass.
struct Client<'a> {
    store: &'a mut Store,
    log: &'a mut Log,
    metrics: &'a Answer,
    mishap: &'a mut Option<(u32, Mishap)>,
    passes: &'a mut u64,
    has_crashed: bool,
}

impl Client<'_> {
    fn send(
        &mut self,
        request: impl FnOnce(&mut Store) -> Result<(), ApiError>,
    ) -> Result<(), ApiError> {
        let mishap = self.mishap.take_if(|(writes, _)| *writes == 0).map(|(_, mishap)| mishap);
        self.mishap.iter_mut().for_each(|(writes, _)| *writes -= 1);
        self.has_crashed |= mishap == Some(Mishap::Crash);
        let unanswered = || Err(ApiError::Unanswered("the connection was lost".into()));
        if self.has_crashed || mishap == Some(Mishap::LostRequest) {
            return unanswered();
        }
        let outcome = request(self.store);
        self.log.look(self.store, Actor::Operator);
        if mishap == Some(Mishap::LostReply) { unanswered() } else { outcome }
    }
}

impl Connection for Client<'_> {
    fn store(&self) -> &Store {
        self.store
    }

    fn random_seed(&mut self) -> u64 {
        *self.passes += 1;
        // Two clusters make different names, unless they have the same past.
        *self.passes << 32 | self.store.version() as u64
    }

    fn write(&mut self, write: &Write) -> Result<(), ApiError> {
        self.send(|store| store.write(write))
    }

    fn write_status(&mut self, workload: Value) -> Result<(), ApiError> {
        self.send(|store| {
            store.put(workload);
            Ok(())
        })
    }

    fn query(&mut self, promql: String) -> Answer {
        self.log.queries.push(promql);
        self.metrics.clone()
    }

    fn report(&mut self, taken: Option<&Step>, events: &[Event]) {
        self.log.steps.extend(taken.into_iter().flat_map(|step| told(std::slice::from_ref(step))));
        self.log.events.extend_from_slice(events);
    }
}
