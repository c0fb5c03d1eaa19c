//! The life of one simulated pod: a spec and the time in, a status out. No I/O.

use std::net::Ipv4Addr;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{self as core, Pod, PodCondition, PodStatus};

use super::Clock;
use super::behaviour::Behaviour;
use super::container::{Container, KILLED, Role};
use super::images::Images;

const SHUTDOWN: Duration = Duration::from_millis(300);

/// Something that happens to a pod on its node.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault {
    /// Its readiness probes fail.
    Unready,
    /// The container of that name is killed, and restarts.
    Restart(String),
    /// The kubelet evicts it: the pod stays, in phase Failed.
    Evict,
    /// From now on its node finds every resize infeasible.
    RefuseResize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Life {
    Running,
    ShuttingDown { until: Timestamp },
    ShutDown,
    Evicted,
}

pub struct SimulatedPod {
    /// The init containers, then the others.
    containers: Vec<Container>,
    life: Life,
    probes_pass: bool,
    /// The spec whose resources it is stuck with.
    unresizable: Option<Pod>,
    ip: Ipv4Addr,
}

impl SimulatedPod {
    pub fn new(pod: &Pod, ip: Ipv4Addr, images: &Images) -> Self {
        let containers =
            specs(pod).map(|(role, spec)| Container::new(role, spec, images.clone())).collect();
        Self { containers, life: Life::Running, probes_pass: true, unresizable: None, ip }
    }

    /// When to call [`Self::advance`] again, if nothing else happens.
    pub fn due(&self) -> Option<Timestamp> {
        match self.life {
            Life::Running => self.containers.iter().filter_map(Container::due).min(),
            Life::ShuttingDown { until } => Some(until),
            Life::ShutDown | Life::Evicted => None,
        }
    }

    pub fn has_stopped(&self) -> bool {
        matches!(self.life, Life::ShutDown | Life::Evicted)
    }

    pub fn suffer(&mut self, fault: &Fault, pod: &Pod, clock: Clock) {
        match fault {
            Fault::Unready => self.probes_pass = false,
            Fault::RefuseResize => self.unresizable = Some(pod.clone()),
            Fault::Evict => self.stop(Life::Evicted, KILLED, clock),
            Fault::Restart(name) => {
                if let Some(index) = specs(pod).position(|(_, spec)| spec.name == *name) {
                    self.containers[index].crash(KILLED, clock);
                }
            }
        }
    }

    pub fn advance(&mut self, pod: &Pod, clock: Clock) {
        match self.life {
            Life::Running if pod.metadata.deletion_timestamp.is_some() => {
                self.life = Life::ShuttingDown { until: self.shutdown_ends(pod, clock) };
            }
            Life::Running => {
                for (container, (_, spec)) in self.containers.iter_mut().zip(specs(pod)) {
                    container.advance(spec, clock);
                    if !container.lets_next_start() {
                        break;
                    }
                }
            }
            Life::ShuttingDown { until } if until <= clock.now => {
                self.stop(Life::ShutDown, 0, clock)
            }
            Life::ShuttingDown { .. } | Life::ShutDown | Life::Evicted => {}
        }
    }

    fn shutdown_ends(&self, pod: &Pod, clock: Clock) -> Timestamp {
        let lingers = self.containers.iter().any(|c| c.behaviour() == Behaviour::Lingering);
        match &pod.metadata.deletion_timestamp {
            Some(end_of_grace) if lingers => end_of_grace.0,
            _ => clock.after(SHUTDOWN),
        }
    }

    fn stop(&mut self, life: Life, exit_code: i32, clock: Clock) {
        self.life = life;
        self.containers.iter_mut().for_each(|container| container.end(exit_code, clock));
    }

    /// The pod's status with the kubelet's part brought up to date.
    pub fn status(&self, pod: &Pod, clock: Clock) -> PodStatus {
        let mut status = pod.status.clone().unwrap_or_default();
        status.phase = Some(self.phase().to_owned());
        status.observed_generation = pod.metadata.generation;
        status.start_time.get_or_insert(clock.time());
        status.pod_ip = Some(self.ip.to_string());
        status.pod_ips = Some(vec![core::PodIP { ip: self.ip.to_string() }]);
        if self.life == Life::Evicted {
            status.reason = Some("Evicted".to_owned());
            status.message = Some("The node was low on resource: memory.".to_owned());
        }
        let granted = self.unresizable.as_ref().unwrap_or(pod);
        status.init_container_statuses =
            self.container_statuses(granted, |role| role != Role::Main);
        status.container_statuses = self.container_statuses(granted, |role| role == Role::Main);
        let conditions = status.conditions.get_or_insert_default();
        self.update_conditions(pod, conditions, clock);
        conditions.retain(|condition| condition.type_ != "PodResizePending");
        if specs(pod).zip(specs(granted)).any(|((_, a), (_, b))| a.resources != b.resources) {
            conditions.push(PodCondition {
                type_: "PodResizePending".into(),
                status: "True".into(),
                reason: Some("Infeasible".into()),
                message: Some("Node didn't have enough capacity".into()),
                observed_generation: pod.metadata.generation,
                ..Default::default()
            });
        }
        status
    }

    fn phase(&self) -> &'static str {
        let started = self.containers.iter().all(Container::has_started);
        match self.life {
            Life::Running if self.containers.iter().all(Container::has_ended) => "Failed",
            Life::Running | Life::ShuttingDown { .. } if started => "Running",
            Life::Running | Life::ShuttingDown { .. } => "Pending",
            Life::ShutDown if started => "Succeeded",
            Life::ShutDown | Life::Evicted => "Failed",
        }
    }

    fn is_initialized(&self) -> bool {
        self.containers.iter().all(Container::lets_next_start)
    }

    fn container_statuses(
        &self,
        pod: &Pod,
        wanted: fn(Role) -> bool,
    ) -> Option<Vec<core::ContainerStatus>> {
        let idle = if self.is_initialized() { "ContainerCreating" } else { "PodInitializing" };
        let all = self.containers.iter().zip(specs(pod));
        let statuses =
            all.filter(|(container, _)| wanted(container.role)).map(|(c, (role, spec))| {
                let mut status = c.status(spec, idle);
                status.ready &= self.probes_pass || role == Role::Init;
                status
            });
        Some(statuses.collect::<Vec<_>>()).filter(|statuses| !statuses.is_empty())
    }

    fn update_conditions(&self, pod: &Pod, conditions: &mut Vec<PodCondition>, clock: Clock) {
        let mut gates = pod.spec.iter().flat_map(|spec| &spec.readiness_gates).flatten();
        let gates_open = gates.all(|gate| {
            conditions.iter().any(|c| c.type_ == gate.condition_type && c.status == "True")
        });
        let unless = |holds: bool, reason| (!holds).then_some(reason);
        let ready = self.probes_pass && self.containers.iter().all(Container::is_ready);
        let unready = unless(ready, "ContainersNotReady");
        for (kind, why_not) in [
            ("PodReadyToStartContainers", unless(!self.has_stopped(), "PodSandboxStopped")),
            ("Initialized", unless(self.is_initialized(), "ContainersNotInitialized")),
            ("ContainersReady", unready),
            ("Ready", unready.or(unless(gates_open, "ReadinessGatesNotReady"))),
        ] {
            set_condition(conditions, kind, why_not, clock);
        }
    }
}

fn set_condition(all: &mut Vec<PodCondition>, kind: &str, why_not: Option<&str>, clock: Clock) {
    let mut new = PodCondition {
        type_: kind.to_owned(),
        status: if why_not.is_none() { "True" } else { "False" }.to_owned(),
        reason: why_not.map(str::to_owned),
        last_transition_time: Some(clock.time()),
        ..Default::default()
    };
    let Some(old) = all.iter_mut().find(|old| old.type_ == kind) else { return all.push(new) };
    if old.status == new.status {
        new.last_transition_time = old.last_transition_time.take();
    }
    *old = new;
}

fn specs(pod: &Pod) -> impl Iterator<Item = (Role, &core::Container)> {
    pod.spec.iter().flat_map(|spec| {
        let init = spec.init_containers.iter().flatten().map(|container| {
            let keeps_running = container.restart_policy.as_deref() == Some("Always");
            (if keeps_running { Role::Sidecar } else { Role::Init }, container)
        });
        init.chain(spec.containers.iter().map(|container| (Role::Main, container)))
    })
}
