//! The series of each workload. They are made at each scrape from what its last pass saw, so none
//! outlives its workload, revision or state.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::{
    GaugeVec, IntCounterVec, Opts,
    core::{Collector, Desc},
    proto::MetricFamily,
};
use tidegate_api::{
    kinds,
    kinds::KindInfo,
    reason::Reason,
    rollout_policy::Release,
    status::{RolloutStatus, Verdict},
};

use crate::model::{capacity::Capacity, event::Event, object::Key, workload::WorkloadMeta};

#[derive(Clone)]
pub struct Workloads {
    readings: Arc<Mutex<Readings>>,
    descriptions: Vec<Desc>,
}

type Readings = HashMap<(&'static KindInfo, Key), Weak<Mutex<Option<Reading>>>>;

/// One workload's series, which go when this is dropped.
pub struct Series(Arc<Mutex<Option<Reading>>>);

#[derive(Default)]
struct Reading {
    verdict: Verdict,
    reason: String,
    parent: Option<(&'static KindInfo, String)>,
    /// `None` while the workload is left alone.
    capacity: Option<Capacity>,
    release: Option<Box<Release>>,
    rollout_start: Option<Timestamp>,
    last_rollout_seconds: Option<f64>,
    group_restarts: u64,
}

impl Workloads {
    pub(super) fn new() -> prometheus::Result<Self> {
        let families = Families::new()?;
        let descriptions =
            families.all().iter().flat_map(|family| family.desc()).cloned().collect();
        Ok(Self { readings: Arc::default(), descriptions })
    }

    pub fn open(&self, kind: &'static KindInfo, key: &Key) -> Series {
        let series = Series(Arc::default());
        let mut readings = self.readings.lock();
        // Swept only when it would otherwise grow, which keeps a start with many workloads linear.
        if readings.len() == readings.capacity() {
            readings.retain(|_, reading| reading.strong_count() > 0);
        }
        readings.insert((kind, key.clone()), Arc::downgrade(&series.0));
        series
    }
}

impl Series {
    pub fn record(
        &self,
        workload: &WorkloadMeta,
        rollout: &RolloutStatus,
        release: Option<Release>,
        capacity: Option<Capacity>,
        events: &[Event],
    ) {
        let mut reading = self.0.lock();
        let reading = reading.get_or_insert_default();
        if let (Some(start), None) = (reading.rollout_start, &rollout.start_time) {
            reading.last_rollout_seconds =
                Some(Timestamp::now().duration_since(start).as_secs_f64());
        }
        reading.rollout_start = rollout.start_time.as_ref().map(|time| time.0);
        reading.group_restarts +=
            events.iter().filter(|event| event.reason == Reason::RecreateGroup).count() as u64;
        (reading.reason, reading.parent) = (rollout.reason.clone(), workload.parent.clone());
        reading.release = release.map(Box::new);
        (reading.verdict, reading.capacity) = (rollout.verdict, capacity);
    }
}

impl Collector for Workloads {
    fn desc(&self) -> Vec<&Desc> {
        self.descriptions.iter().collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        // The same names were accepted when this was made.
        let Ok(families) = Families::new() else { return Vec::new() };
        for ((kind, key), reading) in self.readings.lock().iter() {
            if let Some(reading) = reading.upgrade()
                && let Some(reading) = &*reading.lock()
            {
                families.add(kind, key, reading);
            }
        }
        families.all().iter().flat_map(|family| family.collect()).collect()
    }
}

struct Families {
    verdict: GaugeVec,
    reason: GaugeVec,
    parent: GaugeVec,
    units: GaugeVec,
    kept: GaugeVec,
    desired: GaugeVec,
    serving: GaugeVec,
    updated: GaugeVec,
    floor: GaugeVec,
    surge: GaugeVec,
    evictions: GaugeVec,
    release: GaugeVec,
    release_step: GaugeVec,
    release_soaked: GaugeVec,
    release_failures: GaugeVec,
    release_check: GaugeVec,
    rollout_start: GaugeVec,
    last_rollout: GaugeVec,
    group_restarts: IntCounterVec,
}

impl Families {
    fn new() -> prometheus::Result<Self> {
        const WORKLOAD: [&str; 3] = ["kind", "namespace", "name"];
        let named = |name, help| Opts::new(name, help).namespace("tidegate_workload");
        let by = |name, help, more: &[&str]| {
            GaugeVec::new(named(name, help), &[&WORKLOAD, more].concat())
        };
        let gauge = |name, help| by(name, help, &[]);
        Ok(Self {
            verdict: by("verdict", "1 for the present verdict.", &["verdict"])?,
            reason: by(
                "reason",
                "1 for the present verdict and its reason.",
                &["verdict", "reason"],
            )?,
            parent: by(
                "parent",
                "1 if another workload runs this one.",
                &["parent_kind", "parent"],
            )?,
            kept: gauge("kept_units", "The units that a partition keeps on an older revision.")?,
            units: by("units", "Pods, or groups of pods.", &["revision", "state"])?,
            desired: gauge("desired_units", "The replicas wanted.")?,
            serving: gauge("serving_units", "The units that serve.")?,
            updated: gauge("updated_units", "The units that serve on the revision wanted.")?,
            floor: gauge("floor_units", "No unit is taken down if fewer would serve.")?,
            surge: gauge("surge_units", "The units above the replicas wanted.")?,
            evictions: by(
                "evicting_units",
                "The serving units that are to be evicted.",
                &["state"],
            )?,
            release: by(
                "release_phase",
                "1 for the phase of a guarded release.",
                &["phase", "policy"],
            )?,
            release_step: gauge("release_step", "The step that it has reached, from 1.")?,
            release_soaked: gauge("release_soaked_seconds", "How long that step has soaked.")?,
            release_failures: gauge(
                "release_failed_readings",
                "The failed readings since its last full soak.",
            )?,
            release_check: by(
                "release_check_value",
                "The last value of each of its checks.",
                &["check"],
            )?,
            rollout_start: gauge(
                "rollout_start_timestamp_seconds",
                "When the rollout under way began.",
            )?,
            last_rollout: gauge(
                "last_rollout_duration_seconds",
                "How long the last rollout took.",
            )?,
            group_restarts: IntCounterVec::new(
                named("group_restarts_total", "Groups that the restart policy recreated."),
                &WORKLOAD,
            )?,
        })
    }

    fn all(&self) -> [&dyn Collector; 19] {
        [
            &self.verdict,
            &self.reason,
            &self.parent,
            &self.units,
            &self.kept,
            &self.desired,
            &self.serving,
            &self.updated,
            &self.floor,
            &self.surge,
            &self.evictions,
            &self.release,
            &self.release_step,
            &self.release_soaked,
            &self.release_failures,
            &self.release_check,
            &self.rollout_start,
            &self.last_rollout,
            &self.group_restarts,
        ]
    }

    fn add(&self, kind: &'static KindInfo, key: &Key, reading: &Reading) {
        let workload = [kind.singular, &key.namespace, &key.name];
        let set = |family: &GaugeVec, more: &[&str], value: Option<f64>| {
            if let Some(value) = value {
                family.with_label_values(&[&workload, more].concat()).set(value);
            }
        };
        let verdict = format!("{:?}", reading.verdict);
        set(&self.verdict, &[&verdict], Some(1.0));
        set(&self.reason, &[&verdict, &reading.reason], Some(1.0));
        if let Some((kind, name)) = &reading.parent {
            set(&self.parent, &[kind.singular, name], Some(1.0));
        }
        set(
            &self.rollout_start,
            &[],
            reading.rollout_start.map(|start| start.as_duration().as_secs_f64()),
        );
        set(&self.last_rollout, &[], reading.last_rollout_seconds);
        if kind == &kinds::LEADER_WORKER_SET {
            self.group_restarts.with_label_values(&workload).inc_by(reading.group_restarts);
        }
        if let Some(release) = &reading.release {
            set(&self.release, &[&format!("{:?}", release.phase), &release.policy], Some(1.0));
            set(&self.release_step, &[], Some(release.step.get().into()));
            set(&self.release_soaked, &[], Some(release.soaked.seconds().into()));
            set(&self.release_failures, &[], Some(release.failures.get().into()));
            for check in &release.checks {
                set(
                    &self.release_check,
                    &[&check.name],
                    check.value.as_ref().and_then(|it| it.parse().ok()),
                );
            }
        }
        let Some(capacity) = &reading.capacity else { return };
        set(&self.desired, &[], Some(capacity.desired.into()));
        set(&self.serving, &[], Some(capacity.serving().into()));
        set(&self.updated, &[], Some(capacity.updated.into()));
        set(&self.kept, &[], Some(capacity.kept.into()));
        set(&self.surge, &[], Some(capacity.surge().into()));
        set(&self.floor, &[], capacity.floor.map(f64::from));
        for (state, count) in ["waiting", "granted"].into_iter().zip(capacity.evictions) {
            set(&self.evictions, &[state], (count > 0).then_some(count.into()));
        }
        for ((revision, state), &count) in &capacity.units {
            set(&self.units, &[revision, state.label()], Some(count.into()));
        }
    }
}
