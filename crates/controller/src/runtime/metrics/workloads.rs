//! The series of each workload. They are made at each scrape from what its last pass saw, so none
//! outlives its workload, revision or state.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::{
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

use super::families::{Family, Samples};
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
        Ok(Self { readings: Arc::default(), descriptions: Family::descriptions()? })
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
        let mut samples = Samples::default();
        for ((kind, key), reading) in self.readings.lock().iter() {
            if let Some(reading) = reading.upgrade()
                && let Some(reading) = &*reading.lock()
            {
                reading.sample(kind, key, &mut samples);
            }
        }
        samples.into_families()
    }
}

impl Reading {
    fn sample(&self, kind: &'static KindInfo, key: &Key, samples: &mut Samples) {
        let workload = [kind.singular, &key.namespace, &key.name];
        let mut set = |family, more: &[&str], value: Option<f64>| {
            if let Some(value) = value {
                samples.add(family, &[&workload, more].concat(), value);
            }
        };
        let verdict = format!("{:?}", self.verdict);
        set(Family::Verdict, &[&verdict], Some(1.0));
        set(Family::Reason, &[&verdict, &self.reason], Some(1.0));
        if let Some((kind, name)) = &self.parent {
            set(Family::Parent, &[kind.singular, name], Some(1.0));
        }
        set(
            Family::RolloutStartTimestampSeconds,
            &[],
            self.rollout_start.map(|start| start.as_duration().as_secs_f64()),
        );
        set(Family::LastRolloutDurationSeconds, &[], self.last_rollout_seconds);
        if kind == &kinds::LEADER_WORKER_SET {
            set(Family::GroupRestartsTotal, &[], Some(self.group_restarts as f64));
        }
        if let Some(release) = &self.release {
            set(
                Family::ReleasePhase,
                &[&format!("{:?}", release.phase), &release.policy],
                Some(1.0),
            );
            set(Family::ReleaseStep, &[], Some(release.step.get().into()));
            set(Family::ReleaseSoakedSeconds, &[], Some(release.soaked.seconds().into()));
            set(Family::ReleaseFailedReadings, &[], Some(release.failures.get().into()));
            for check in &release.checks {
                set(
                    Family::ReleaseCheckValue,
                    &[&check.name],
                    check.value.as_ref().and_then(|it| it.parse().ok()),
                );
            }
        }
        let Some(capacity) = &self.capacity else { return };
        set(Family::DesiredUnits, &[], Some(capacity.desired.into()));
        set(Family::ServingUnits, &[], Some(capacity.serving().into()));
        set(Family::UpdatedUnits, &[], Some(capacity.updated.into()));
        set(Family::KeptUnits, &[], Some(capacity.kept.into()));
        set(Family::SurgeUnits, &[], Some(capacity.surge().into()));
        set(Family::FloorUnits, &[], capacity.floor.map(f64::from));
        for (state, count) in ["waiting", "granted"].into_iter().zip(capacity.evictions) {
            set(Family::EvictingUnits, &[state], (count > 0).then_some(count.into()));
        }
        for ((revision, state), &count) in &capacity.units {
            set(Family::Units, &[revision, state.label()], Some(count.into()));
        }
    }
}
