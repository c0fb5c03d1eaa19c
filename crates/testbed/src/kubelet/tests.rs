use std::net::Ipv4Addr;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, from_value, json};

use super::pod::SimulatedPod;
use super::{Clock, Fault, Pace};

/// A pod, its kubelet and a clock that moves only when told.
struct Bench {
    pod: Value,
    simulated: SimulatedPod,
    clock: Clock,
}

impl Bench {
    fn running(tag: &str) -> Self {
        Self::new(json!({ "containers": [container(tag)] }))
    }

    fn new(spec: Value) -> Self {
        let pod = json!({ "metadata": {}, "spec": spec });
        let simulated =
            SimulatedPod::new(&typed(&pod), Ipv4Addr::new(10, 128, 0, 1), &Default::default());
        Self { pod, simulated, clock: Clock { now: Timestamp::UNIX_EPOCH, pace: Pace::Brisk } }
    }

    fn after(&mut self, millis: u64) -> &mut Self {
        let end = self.clock.now + Duration::from_millis(millis);
        loop {
            let pod = typed(&self.pod);
            self.simulated.advance(&pod, self.clock);
            self.pod["status"] = json!(self.simulated.status(&pod, self.clock));
            if self.clock.now == end {
                return self;
            }
            self.clock.now = self.simulated.due().map_or(end, |due| due.min(end));
        }
    }

    fn suffer(&mut self, fault: Fault) -> &mut Self {
        self.simulated.suffer(&fault, &typed(&self.pod), self.clock);
        self
    }

    fn is_ready(&self) -> bool {
        let conditions = self.pod["status"]["conditions"].as_array().unwrap();
        conditions.iter().any(|c| c["type"] == "Ready" && c["status"] == "True")
    }

    fn phase(&self) -> &Value {
        &self.pod["status"]["phase"]
    }

    fn app(&self) -> &Value {
        &self.pod["status"]["containerStatuses"][0]
    }
}

fn typed(pod: &Value) -> Pod {
    from_value(pod.clone()).unwrap()
}

fn container(tag: &str) -> Value {
    json!({ "name": "app", "image": format!("localhost/app:{tag}") })
}

#[test]
fn the_tag_decides_when_a_pod_turns_ready() {
    assert!(!Bench::running("v1").after(0).is_ready());
    assert!(Bench::running("v1").after(1000).is_ready());
    assert!(!Bench::running("slow-2").after(3000).is_ready());
    assert!(Bench::running("slow-2").after(5000).is_ready());
    assert!(!Bench::running("unready").after(3_600_000).is_ready());
}

#[test]
fn a_missing_image_fails_to_pull_and_then_backs_off() {
    let mut bench = Bench::running("missing");
    assert_eq!(bench.after(0).app()["state"]["waiting"]["reason"], "ErrImagePull");
    assert_eq!(bench.after(1000).app()["state"]["waiting"]["reason"], "ImagePullBackOff");
    assert_eq!(bench.phase(), "Pending");
}

#[test]
fn a_crashing_init_container_loops_and_holds_back_the_others() {
    let mut bench = Bench::new(
        json!({ "initContainers": [container("crash")], "containers": [container("v1")] }),
    );
    let init = &bench.after(2000).pod["status"]["initContainerStatuses"][0];
    assert_eq!(init["state"]["waiting"]["reason"], "CrashLoopBackOff");
    assert_eq!(init["lastState"]["terminated"]["exitCode"], 3);
    assert_eq!(init["restartCount"], 1);
    assert_eq!(bench.app()["state"]["waiting"]["reason"], "PodInitializing");
}

#[test]
fn a_readiness_gate_holds_a_pod_until_it_is_true() {
    let gates = json!([{ "conditionType": "Open" }]);
    let mut bench = Bench::new(json!({ "containers": [container("v1")], "readinessGates": gates }));
    assert!(!bench.after(1000).is_ready());
    bench.pod["status"]["conditions"] = json!([{ "type": "Open", "status": "True" }]);
    assert!(bench.after(0).is_ready());
}

#[test]
fn a_new_image_restarts_the_container_in_place() {
    let mut bench = Bench::running("v1");
    let id = bench.after(1000).app()["containerID"].clone();
    bench.pod["spec"]["containers"][0] = container("v2");
    assert!(!bench.after(0).is_ready());
    assert!(bench.after(1000).is_ready());
    assert_ne!(bench.app()["containerID"], id);
    assert_eq!(bench.app()["restartCount"], 1);
}

#[test]
fn faults_show_in_the_status() {
    let mut bench = Bench::running("v1");
    assert!(!bench.after(1000).suffer(Fault::Unready).after(0).is_ready());
    assert_eq!(bench.suffer(Fault::Restart("app".into())).after(1000).app()["restartCount"], 1);
    assert_eq!(bench.suffer(Fault::Evict).after(0).phase(), "Failed");
    assert!(!bench.is_ready());
}

#[test]
fn only_a_lingering_pod_uses_its_whole_grace_period() {
    for (tag, stopped_early) in [("v1", true), ("linger", false)] {
        let mut bench = Bench::running(tag);
        bench.after(1000).pod["metadata"]["deletionTimestamp"] = json!("1970-01-01T00:00:30Z");
        assert_eq!(bench.after(1000).simulated.has_stopped(), stopped_early, "{tag}");
        assert!(bench.after(30_000).simulated.has_stopped(), "{tag}");
    }
}

#[test]
fn a_pod_at_rest_needs_no_write() {
    let mut bench = Bench::running("v1");
    let before = bench.after(1000).pod.clone();
    assert_eq!(bench.after(60_000).pod, before);
}
