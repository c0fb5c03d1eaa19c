//! Gives each workload a task, and wakes it when something of its own changes.

#[cfg(test)]
mod tests;

use std::{collections::HashMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use tidegate_api::kinds::KindInfo;
use tokio::{
    sync::{
        Notify, mpsc,
        oneshot::{self, error::TryRecvError},
    },
    task::{AbortHandle, JoinError, JoinSet},
    time::{sleep, timeout},
};
use tracing::{Instrument, info, info_span, warn};

use crate::{
    model::{
        failure::RETRY,
        guard::{Answers, Questions},
        object::Key,
        options::Options,
        pass::Reconciler,
        resource::Resource,
        scope::Scope,
        task::Observed,
    },
    runtime::{
        cache::Watches,
        cluster::{Cluster, Permits},
        metrics::Raised,
        observe::Observer,
        prometheus,
        reconcile::{Controller, Next, TaskState},
        takeover::Upstream,
    },
};

/// Runs the controller of one kind. It ends only if one of its tasks crashes.
pub async fn dispatch<R: Reconciler>(
    cluster: Cluster,
    kind: &'static KindInfo,
    options: Options,
) -> Result<(), JoinError> {
    await_definition(&cluster, kind).await;

    let (wake, mut woken) = mpsc::unbounded_channel();
    let mut watches = Watches::new(cluster.clone(), wake);
    let controller = Arc::new(Controller::<R> {
        observer: Observer::start(cluster.clone(), &mut watches, |all| {
            Observed::<R>::watch(all, kind, &options)
        }),
        workloads: watches.add(Resource::Workload(kind), Scope::Itself),
        expectations: watches.filled().await,
        upstream: Upstream::default(),
        turns: Permits::new(cluster.concurrency),
        kind,
        cluster,
        options,
    });
    info!(%kind, "reconciling");

    let mut workers = Workers { controller, by_key: HashMap::new(), tasks: JoinSet::new() };
    loop {
        tokio::select! {
            Some(key) = woken.recv() => workers.wake(key),
            Some(crash) = watches.crashed() => return Err(crash),
            Some(ended) = workers.tasks.join_next() => match ended {
                Err(crash) if crash.is_panic() => return Err(crash),
                _ => {}
            },
        }
    }
}

/// The status is the planner's memory, so a definition that would prune it is not safe to serve.
async fn await_definition(cluster: &Cluster, kind: &'static KindInfo) {
    let name = kind.definition_name();
    for attempt in 1.. {
        let obstacle = match cluster.get(Resource::Definition, &name).await {
            Ok(installed) => match kind.pruned_status_field(&installed) {
                Some(field) => format!("it would prune {field}; install the chart's definition"),
                None => return,
            },
            Err(error) => error.to_string(),
        };
        warn!(%kind, definition = name, "not reconciling: {obstacle}");
        sleep(RETRY.after(attempt)).await;
    }
}

struct Workers<R: Reconciler> {
    controller: Arc<Controller<R>>,
    by_key: HashMap<Key, Worker>,
    tasks: JoinSet<()>,
}

struct Worker {
    uid: String,
    bell: Arc<Notify>,
    task: AbortHandle,
}

impl<R: Reconciler> Workers<R> {
    fn wake(&mut self, key: Key) {
        if key.name == Key::EVERY_NAME {
            let all = self.by_key.iter().filter(|(other, _)| other.namespace == key.namespace);
            return all.for_each(|(_, worker)| worker.bell.notify_one());
        }
        let uid =
            self.controller.workloads.peek(&key).first().map(|stored| stored.meta.uid.clone());
        if let Some(worker) = self.by_key.get(&key) {
            if Some(&worker.uid) == uid.as_ref() {
                return worker.bell.notify_one();
            }
            worker.task.abort();
            self.by_key.remove(&key);
        }
        let Some(uid) = uid else { return self.controller.expectations.forget(&key) };
        let bell = Arc::new(Notify::new());
        let span = info_span!("workload", kind = %self.controller.kind, %key);
        let work = work(self.controller.clone(), key.clone(), bell.clone());
        self.by_key
            .insert(key, Worker { uid, bell, task: self.tasks.spawn(work.instrument(span)) });
    }
}

async fn work<R: Reconciler>(controller: Arc<Controller<R>>, key: Key, bell: Arc<Notify>) {
    let (metrics, kind) = (&controller.cluster.metrics, [controller.kind.singular]);
    let mut state = TaskState::default();
    let (mut errors, mut asked) = (0_u32, None::<oneshot::Receiver<Answers>>);
    let series = metrics.workloads.open(controller.kind, &key);
    let error_count = metrics.reconcile_errors.with_label_values(&kind);
    loop {
        match asked.as_mut().map(oneshot::Receiver::try_recv) {
            None | Some(Err(TryRecvError::Empty)) => {}
            Some(outcome) => {
                asked = None;
                outcome.into_iter().for_each(|answers| state.task.hear(answers));
            }
        }
        let due = Raised::new(metrics.queue_depth.with_label_values(&kind));
        let turn = controller.turns.acquire(&key.namespace).await;
        let timer = metrics.reconcile_duration.with_label_values(&kind).start_timer();
        // Boxed, so that a workload at rest holds no memory for a pass.
        let outcome = Box::pin(controller.pass(&key, &mut state, &series)).await;
        drop((due, turn, timer));
        if let Some(questions) = state.questions.take().filter(|_| asked.is_none()) {
            asked = Some(ask(controller.clone(), &key, questions, bell.clone()));
        }
        if let Some(rest) = state.rest.take() {
            sleep(rest).await;
        }
        errors = if outcome.is_ok() { 0 } else { errors.saturating_add(1) };
        match outcome {
            Ok(Next::Now) => {}
            Ok(Next::At(moment)) => {
                let wait = Duration::try_from(moment.duration_since(Timestamp::now()));
                _ = timeout(wait.unwrap_or_default(), bell.notified()).await;
            }
            Ok(Next::OnChange) => bell.notified().await,
            Err(error) => {
                warn!(%error, "a pass failed");
                error_count.inc();
                sleep(RETRY.after(errors)).await;
            }
        }
    }
}

/// Asks Prometheus beside the workload's passes, and rings its `bell` once the answers are there.
fn ask<R: Reconciler>(
    controller: Arc<Controller<R>>,
    key: &Key,
    questions: Questions,
    bell: Arc<Notify>,
) -> oneshot::Receiver<Answers> {
    let (namespace, (answer, answers)) = (key.namespace.clone(), oneshot::channel());
    tokio::spawn(async move {
        if let Some(server) = &controller.options.prometheus {
            _ = answer.send(prometheus::ask(server, &namespace, questions).await);
            bell.notify_one();
        }
    });
    answers
}
