//! The shipped passes of every kind, with the store in the place of the caches and the client.

use std::collections::{BTreeMap, BTreeSet};

use futures::FutureExt;
use jiff::Timestamp;
use serde_json::Value;
use tidegate_api::{
    StringMap,
    kinds::{self, Spec},
};

use super::{
    CLAIM,
    object::Object,
    store::{Store, refused},
};
use crate::{
    kinds::{PerKind, for_kind},
    model::{
        api_error::ApiError,
        clock::Clock,
        event::Event,
        failure::Failures,
        guard::{Answer, Answers},
        object::{Key, Record, View, label},
        options::Options,
        pass::Reconciler,
        resource::Resource,
        scope::Scope,
        source::{NodeLabels, Source, Watch},
        step::{Step, Write, WriteOrder},
        stored::Stored,
        task::{Observed, Task},
    },
};

/// What a restart loses.
pub struct Operator {
    /// Parents come first, so that they hear of a change before their children do.
    controllers: Vec<Box<dyn Controller>>,
}

/// How a pass reaches the world.
pub trait Connection {
    fn store(&self) -> &Store;
    fn random_seed(&mut self) -> u64;
    fn write(&mut self, write: &Write) -> Result<(), ApiError>;
    fn write_status(&mut self, workload: Value) -> Result<(), ApiError>;
    fn report(&mut self, taken: Option<&Step>, events: &[Event]);
    fn query(&mut self, promql: String) -> Answer;
}

impl Operator {
    pub fn start() -> Self {
        // The store tells kinds apart by name alone, so it has upstream's groups only.
        let kinds = kinds::ALL.iter().filter(|kind| !kind.is_in_own_group());
        Self { controllers: kinds.rev().map(|kind| for_kind(kind).unwrap()).collect() }
    }

    /// When the next pass is due. As in a cluster, only a change to a workload's own objects, or an
    /// alarm that its last pass set, calls for one.
    pub fn due(&mut self, store: &Store, options: &Options) -> Option<Timestamp> {
        self.controllers.iter_mut().filter_map(|kind| kind.due(store, options)).min()
    }

    /// Runs one pass of the first workload that is due.
    pub fn pass(&mut self, connection: &mut dyn Connection, options: &Options) {
        let now = connection.store().now;
        for kind in &mut self.controllers {
            if kind.due(connection.store(), options).is_some_and(|due| due <= now) {
                return kind.pass(connection, options);
            }
        }
    }
}

trait Controller {
    fn due(&mut self, store: &Store, options: &Options) -> Option<Timestamp>;
    fn pass(&mut self, connection: &mut dyn Connection, options: &Options);
}

impl PerKind for Box<dyn Controller> {
    fn of<R: Reconciler>() -> Self {
        let (scopes, tasks, due) = Default::default();
        Box::new(OneKind::<R> { scopes, seen: None, tasks, due })
    }
}

struct OneKind<R: Reconciler> {
    scopes: Scopes,
    /// How many of the store's changes it has heard of, once it has listed.
    seen: Option<usize>,
    /// By the workload's UID.
    tasks: BTreeMap<String, Task<R>>,
    /// By its name.
    due: BTreeMap<String, Timestamp>,
}

impl<R: Reconciler> Controller for OneKind<R> {
    fn due(&mut self, store: &Store, options: &Options) -> Option<Timestamp> {
        let changed: Vec<_> = match self.seen.replace(store.version()) {
            Some(seen) => store.changes[seen..].iter().flat_map(|c| c.versions()).collect(),
            None => {
                self.scopes.watch::<()>(Resource::Workload(R::Spec::KIND), Scope::Itself);
                Observed::<R>::watch(&mut self.scopes, R::Spec::KIND, options);
                store.everything().collect()
            }
        };
        for key in changed.into_iter().flat_map(|object| self.scopes.owners(object)) {
            let names = store.all(R::Spec::KIND.name).map(super::object::name);
            let woken = names.filter(|&name| [name, Key::EVERY_NAME].contains(&key.name.as_str()));
            self.due.extend(woken.map(|name| (name.into(), store.now)));
        }
        self.due.values().copied().min()
    }

    fn pass(&mut self, connection: &mut dyn Connection, options: &Options) {
        let (store, now) = (connection.store(), connection.store().now);
        let Some((name, _)) = self.due.extract_if(.., |_, due| *due <= now).next() else { return };
        let Some(object) = store.object(R::Spec::KIND.name, &name).cloned() else { return };
        let stored = object.record::<Stored<R>>().unwrap();
        let source = OneWorkload { store, scopes: &self.scopes, key: &stored.workload.key };
        let objects =
            Observed::<R>::from(&source, R::Spec::KIND, options).now_or_never().unwrap().unwrap();

        let (task, clock) =
            (self.tasks.entry(stored.meta.uid.clone()).or_default(), Clock::at(now));
        let proposal = task.propose(&stored, &objects, options, &clock, connection.random_seed());
        if proposal.stores_status {
            let mut workload = object.json().clone();
            workload["status"] = proposal.status();
            if connection.write_status(workload).is_err() {
                self.due.insert(name, now);
                return;
            }
        }
        let forgot_failures = proposal.forgot_failures;
        let decision = task.accept(proposal, now);
        connection.report(None, &decision.events);
        let had_a_setback = take(&decision.steps, &mut task.failures, connection);
        let questions = decision.guarded.and_then(|guarded| guarded.questions);
        let at_once = (had_a_setback || forgot_failures || questions.is_some()).then_some(now);
        if let Some(questions) = questions {
            let queries = questions.queries.into_iter();
            let by_check = queries.map(|(check, query)| (check, connection.query(query))).collect();
            task.hear(Answers { reading: questions.reading, by_check });
        }
        let alarms = [at_once, clock.alarm(), task.failures.next_retry(now)];
        self.due.extend(alarms.into_iter().flatten().min().map(|alarm| (name, alarm)));
    }
}

/// One step after the other. Returns whether a write failed.
fn take(steps: &[Step], failures: &mut Failures, connection: &mut dyn Connection) -> bool {
    let (now, mut has_failed) = (connection.store().now, false);
    for order in [WriteOrder::Prerequisite, WriteOrder::Main] {
        let mut is_complete = true;
        for step in steps.iter().filter(|step| step.order == order) {
            if !failures.allow(step, now) {
                is_complete = false;
                continue;
            }
            match step.writes().find_map(|write| Some((write, connection.write(write).err()?))) {
                Some((write, error)) => {
                    (is_complete, has_failed) = (false, true);
                    failures.record(step, write, &error, now);
                }
                None => {
                    failures.clear(step);
                    connection.report(Some(step), step.event.as_slice());
                }
            }
        }
        if !is_complete {
            break;
        }
    }
    has_failed
}

/// What one kind watches, by the `kind` of the objects.
#[derive(Default)]
struct Scopes(BTreeMap<String, Vec<(Resource, Scope)>>);

impl Watch for Scopes {
    fn watch<T: Record>(&mut self, resource: Resource, scope: Scope) {
        self.0.entry(resource.api().kind).or_default().push((resource, scope));
    }

    fn watch_if_installed<T: Record>(&mut self, resource: Resource, scope: Scope) {
        self.watch::<T>(resource, scope);
    }
}

impl Scopes {
    fn owners(&self, object: &Object) -> impl Iterator<Item = Key> {
        let watches = self.0.get(object.kind()).into_iter().flatten();
        watches.filter_map(move |&(_, scope)| owner(scope, object))
    }
}

fn owner(scope: Scope, object: &Object) -> Option<Key> {
    let metadata = object.metadata();
    scope.label().is_none_or(|key| label(metadata, key).is_some()).then(|| scope.key(metadata))?
}

struct OneWorkload<'a> {
    store: &'a Store,
    scopes: &'a Scopes,
    key: &'a Key,
}

/// No node has labels.
impl Source for OneWorkload<'_> {
    async fn view<T: Record>(&self, resource: Resource) -> Result<View<T>, ApiError> {
        match resource {
            Resource::PodGroup if !self.store.has_volcano => {
                Err(refused(404, "NotFound", "no API"))
            }
            _ => Ok(self.peek(resource)),
        }
    }

    fn peek<T: Record>(&self, resource: Resource) -> View<T> {
        let kind = resource.api().kind;
        let mut watches = self.scopes.0.get(&kind).into_iter().flatten();
        let Some(&(_, scope)) = watches.find(|(watched, _)| *watched == resource) else {
            return View::new();
        };
        let home = scope.home(self.key);
        let own =
            self.store.objects(&kind).filter(|object| owner(scope, object).as_ref() == Some(&home));
        own.filter_map(|object| object.record()).collect()
    }

    async fn node_labels(&self, _: &str) -> Result<StringMap, ApiError> {
        Ok(StringMap::new())
    }

    async fn recent_node_labels(&self, _: BTreeSet<String>) -> Result<NodeLabels, ApiError> {
        Ok(NodeLabels::new())
    }

    async fn access_modes(&self, claim: &str) -> Result<Value, ApiError> {
        let claim = self.store.get(CLAIM, claim);
        Ok(claim.map(|claim| claim["spec"]["accessModes"].clone()).unwrap_or_default())
    }
}
