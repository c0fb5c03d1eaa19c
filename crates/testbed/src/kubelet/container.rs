//! The life of one simulated container.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::Clock;
use super::behaviour::{Behaviour, CRASH_EXIT_CODE, LIFE_OF_A_FLAPPING_ONE};
use super::images::Images;

/// How long `ErrImagePull` or `Error` shows before the backoff does.
const ERROR_SHOWS: Duration = Duration::from_millis(500);

pub const KILLED: i32 = 137;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Runs to its end before the next container starts.
    Init,
    /// An init container that keeps running.
    Sidecar,
    Main,
}

#[derive(Debug, Clone, PartialEq)]
enum State {
    NotStarted,
    Pulling,
    PullFailed,
    PullBackOff,
    Starting,
    Ready,
    Crashed,
    CrashBackOff,
    /// Ended, and not to be restarted.
    Ended(core::ContainerStateTerminated),
}

pub struct Container {
    pub role: Role,
    image: String,
    on_its_node: Images,
    /// Whether its command is one that no image has.
    cannot_start: bool,
    state: State,
    /// When the state changes by itself.
    due: Option<Timestamp>,
    starts: i32,
    /// The id and start of the latest run.
    run: Option<(String, Time)>,
    last_exit: Option<core::ContainerStateTerminated>,
}

impl Container {
    pub fn new(role: Role, spec: &core::Container, on_its_node: Images) -> Self {
        let image = spec.image.clone().unwrap_or_default();
        let state = State::NotStarted;
        let cannot_start = spec.command.iter().flatten().any(|word| word.starts_with("/tidegate-"));
        Self {
            role,
            image,
            on_its_node,
            cannot_start,
            state,
            due: None,
            starts: 0,
            run: None,
            last_exit: None,
        }
    }

    pub fn due(&self) -> Option<Timestamp> {
        self.due
    }

    pub fn behaviour(&self) -> Behaviour {
        Behaviour::of(&self.image)
    }

    pub fn has_started(&self) -> bool {
        self.starts > 0
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended(_))
    }

    fn is_running(&self) -> bool {
        matches!(self.state, State::Starting | State::Ready)
    }

    pub fn is_ready(&self) -> bool {
        match &self.state {
            State::Ended(exit) => self.role == Role::Init && exit.exit_code == 0,
            state => *state == State::Ready,
        }
    }

    /// Whether the containers after this one may start.
    pub fn lets_next_start(&self) -> bool {
        match self.role {
            Role::Init => self.is_ready(),
            Role::Sidecar => self.has_started(),
            Role::Main => true,
        }
    }

    /// Takes at most one step, so that each state is reported.
    pub fn advance(&mut self, spec: &core::Container, clock: Clock) {
        let image = spec.image.as_deref().unwrap_or_default();
        if image != self.image && !matches!(self.state, State::Ended(_)) {
            self.record_exit(KILLED, clock);
            self.image = image.to_owned();
            self.start(clock);
        } else if self.state == State::NotStarted {
            self.start(clock);
        } else if self.due.is_some_and(|due| due <= clock.now) {
            self.expire(clock);
        }
    }

    /// The process dies, and is restarted after a backoff.
    pub fn crash(&mut self, code: i32, clock: Clock) {
        if self.is_running() {
            self.record_exit(code, clock);
            self.enter(State::Crashed, Some(clock.after(ERROR_SHOWS)));
        }
    }

    /// The container ends for good.
    pub fn end(&mut self, code: i32, clock: Clock) {
        if self.is_running() {
            self.state = State::Ended(self.exit(code, clock));
        }
        self.due = None;
    }

    fn start(&mut self, clock: Clock) {
        if self.behaviour() == Behaviour::Missing {
            return self.enter(State::PullFailed, Some(clock.after(ERROR_SHOWS)));
        }
        if let Some(end) = self.on_its_node.pull(&self.image, clock) {
            return self.enter(State::Pulling, Some(end));
        }
        self.starts += 1;
        self.run = Some((format!("testbed://{:032x}", fastrand::u128(..)), clock.time()));
        if self.cannot_start {
            let reason = Some("StartError".into());
            return self.enter(
                State::Ended(core::ContainerStateTerminated { reason, ..self.exit(128, clock) }),
                None,
            );
        }
        self.enter(State::Starting, self.behaviour().startup().map(|time| clock.after(time)));
    }

    fn expire(&mut self, clock: Clock) {
        match self.state {
            State::Starting if self.behaviour() == Behaviour::Crashing => {
                self.crash(CRASH_EXIT_CODE, clock);
            }
            State::Starting if self.role == Role::Init => self.end(0, clock),
            State::Starting => {
                let flaps = self.behaviour() == Behaviour::Flapping;
                self.enter(State::Ready, flaps.then(|| clock.after(LIFE_OF_A_FLAPPING_ONE)));
            }
            State::Ready => self.crash(CRASH_EXIT_CODE, clock),
            State::PullFailed => self.enter(State::PullBackOff, None),
            // As on a real node, the first restart is immediate.
            State::Crashed if self.starts > 1 => {
                let backoff = Duration::from_secs(1 << (self.starts - 2).min(8));
                self.enter(State::CrashBackOff, Some(clock.after(backoff)));
            }
            State::Pulling | State::Crashed | State::CrashBackOff => self.start(clock),
            State::NotStarted | State::PullBackOff | State::Ended(_) => {}
        }
    }

    fn enter(&mut self, state: State, due: Option<Timestamp>) {
        (self.state, self.due) = (state, due);
    }

    fn record_exit(&mut self, code: i32, clock: Clock) {
        if self.is_running() {
            self.last_exit = Some(self.exit(code, clock));
        }
    }

    fn exit(&self, code: i32, clock: Clock) -> core::ContainerStateTerminated {
        let (container_id, started_at) = self.run.clone().unzip();
        core::ContainerStateTerminated {
            exit_code: code,
            reason: Some(if code == 0 { "Completed" } else { "Error" }.to_owned()),
            container_id,
            started_at,
            finished_at: Some(clock.time()),
            ..Default::default()
        }
    }

    /// `idle` is the reason to give while the container has yet to start.
    pub fn status(&self, spec: &core::Container, idle: &str) -> core::ContainerStatus {
        let last_exit = self.last_exit.clone().filter(|_| self.state != State::Crashed);
        let image_id = self.run.as_ref().map(|_| format!("testbed://{}", self.image));
        core::ContainerStatus {
            name: spec.name.clone(),
            image: self.image.clone(),
            image_id: image_id.unwrap_or_default(),
            container_id: self.run.as_ref().map(|(id, _)| id.clone()),
            ready: self.is_ready(),
            started: Some(self.is_running()),
            restart_count: (self.starts - 1).max(0),
            state: Some(self.reported_state(idle)),
            last_state: Some(terminated(last_exit)),
            resources: spec.resources.clone().filter(|_| self.is_running()).map(in_whole_bytes),
            allocated_resources: spec.resources.as_ref().and_then(|all| all.requests.clone()),
            ..Default::default()
        }
    }

    fn reported_state(&self, idle: &str) -> core::ContainerState {
        let image = &self.image;
        match &self.state {
            State::NotStarted | State::Pulling => waiting(idle, None),
            State::PullFailed => {
                waiting("ErrImagePull", Some(format!("failed to pull image {image:?}: not found")))
            }
            State::PullBackOff => {
                waiting("ImagePullBackOff", Some(format!("Back-off pulling image {image:?}")))
            }
            State::CrashBackOff => {
                waiting("CrashLoopBackOff", Some("back-off restarting failed container".into()))
            }
            State::Starting | State::Ready => {
                let started_at = self.run.as_ref().map(|(_, start)| start.clone());
                let running = Some(core::ContainerStateRunning { started_at });
                core::ContainerState { running, ..Default::default() }
            }
            State::Crashed => terminated(self.last_exit.clone()),
            State::Ended(exit) => terminated(Some(exit.clone())),
        }
    }
}

/// A kubelet reads the memory limit back from the runtime. The API server stores 1.2Gi in
/// thousandths of a byte.
fn in_whole_bytes(mut resources: core::ResourceRequirements) -> core::ResourceRequirements {
    if let Some(Quantity(limit)) = resources.limits.as_mut().and_then(|all| all.get_mut("memory"))
        && let Some(Ok(thousandths)) = limit.strip_suffix('m').map(str::parse::<u64>)
    {
        *limit = thousandths.div_ceil(1000).to_string();
    }
    resources
}

fn waiting(reason: &str, message: Option<String>) -> core::ContainerState {
    let waiting = Some(core::ContainerStateWaiting { reason: Some(reason.to_owned()), message });
    core::ContainerState { waiting, ..Default::default() }
}

fn terminated(terminated: Option<core::ContainerStateTerminated>) -> core::ContainerState {
    core::ContainerState { terminated, ..Default::default() }
}
