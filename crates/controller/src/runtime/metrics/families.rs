//! The metrics that each workload has, and their samples during one scrape.
//!
//! The samples are written directly. A `GaugeVec` would hold each of them twice, and with a
//! thousand workloads one scrape would take more memory than all their pods.

use std::collections::{BTreeMap, HashMap};

use prometheus::{
    core::Desc,
    proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType},
};
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

/// The labels that name a workload. Every family has them.
const WORKLOAD: [&str; 3] = ["kind", "namespace", "name"];

/// Each is named `tidegate_workload_` and then as here, in snake case.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Family {
    Verdict,
    Reason,
    Parent,
    Units,
    KeptUnits,
    DesiredUnits,
    ServingUnits,
    UpdatedUnits,
    FloorUnits,
    SurgeUnits,
    EvictingUnits,
    ReleasePhase,
    ReleaseStep,
    ReleaseSoakedSeconds,
    ReleaseFailedReadings,
    ReleaseCheckValue,
    RolloutStartTimestampSeconds,
    LastRolloutDurationSeconds,
    GroupRestartsTotal,
}

impl Family {
    pub fn descriptions() -> prometheus::Result<Vec<Desc>> {
        let describe = |family: Self| {
            let labels = family.labels().map(String::from).collect();
            Desc::new(family.name(), family.help().into(), labels, HashMap::new())
        };
        Self::iter().map(describe).collect()
    }

    fn name(self) -> String {
        format!("tidegate_workload_{}", <&str>::from(self))
    }

    fn help(self) -> &'static str {
        match self {
            Self::Verdict => "1 for the present verdict.",
            Self::Reason => "1 for the present verdict and its reason.",
            Self::Parent => "1 if another workload runs this one.",
            Self::Units => "Pods, or groups of pods.",
            Self::KeptUnits => "The units that a partition keeps on an older revision.",
            Self::DesiredUnits => "The replicas wanted.",
            Self::ServingUnits => "The units that serve.",
            Self::UpdatedUnits => "The units that serve on the revision wanted.",
            Self::FloorUnits => "No unit is taken down if fewer would serve.",
            Self::SurgeUnits => "The units above the replicas wanted.",
            Self::EvictingUnits => "The serving units that are to be evicted.",
            Self::ReleasePhase => "1 for the phase of a guarded release.",
            Self::ReleaseStep => "The step that it has reached, from 1.",
            Self::ReleaseSoakedSeconds => "How long that step has soaked.",
            Self::ReleaseFailedReadings => "The failed readings since its last full soak.",
            Self::ReleaseCheckValue => "The last value of each of its checks.",
            Self::RolloutStartTimestampSeconds => "When the rollout under way began.",
            Self::LastRolloutDurationSeconds => "How long the last rollout took.",
            Self::GroupRestartsTotal => "Groups that the restart policy recreated.",
        }
    }

    fn labels(self) -> impl Iterator<Item = &'static str> {
        let own: &[&str] = match self {
            Self::Verdict => &["verdict"],
            Self::Reason => &["verdict", "reason"],
            Self::Parent => &["parent_kind", "parent"],
            Self::Units => &["revision", "state"],
            Self::EvictingUnits => &["state"],
            Self::ReleasePhase => &["phase", "policy"],
            Self::ReleaseCheckValue => &["check"],
            _ => &[],
        };
        WORKLOAD.into_iter().chain(own.iter().copied())
    }

    fn metric_type(self) -> MetricType {
        if self == Self::GroupRestartsTotal { MetricType::COUNTER } else { MetricType::GAUGE }
    }
}

#[derive(Default)]
pub struct Samples(BTreeMap<Family, Vec<Metric>>);

impl Samples {
    /// `labels` has a value for each of the family's, the workload's first.
    pub fn add(&mut self, family: Family, labels: &[&str], value: f64) {
        let mut pairs = Vec::with_capacity(labels.len());
        pairs.extend(family.labels().zip(labels).map(|(name, &value)| {
            let mut pair = LabelPair::default();
            pair.set_name(name.into());
            pair.set_value(value.into());
            pair
        }));
        pairs.sort();
        let mut sample = Metric::from_label(pairs);
        if family.metric_type() == MetricType::COUNTER {
            let mut counter = Counter::default();
            counter.set_value(value);
            sample.set_counter(counter);
        } else {
            let mut gauge = Gauge::default();
            gauge.set_value(value);
            sample.set_gauge(gauge);
        }
        self.0.entry(family).or_default().push(sample);
    }

    pub fn into_families(self) -> Vec<MetricFamily> {
        let named = |(family, samples): (Family, _)| {
            let mut all = MetricFamily::default();
            all.set_name(family.name());
            all.set_help(family.help().into());
            all.set_field_type(family.metric_type());
            all.set_metric(samples);
            all
        };
        self.0.into_iter().map(named).collect()
    }
}
