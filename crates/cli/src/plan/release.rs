//! The steps that a RolloutPolicy puts a release through, and the least time that they take.

use std::fmt;

use serde::Serialize;
use tidegate_api::rollout_policy::{Period, Step as PolicyStep};
use tidegate_controller::preview::Workload;

use super::course::fact;
use crate::policy::Policy;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    policy: String,
    steps: Vec<Step>,
    /// The soaks alone. Pulls, starts and approvals come on top.
    least_seconds: u32,
    #[serde(skip)]
    replicas: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    replicas: u32,
    /// In whole readings.
    soak: Period,
    approval: bool,
}

impl Release {
    pub fn of(Policy { name, spec, .. }: &Policy, workload: &Workload) -> Self {
        let step = |step: &PolicyStep| Step {
            replicas: workload.step_size(step.replicas),
            soak: step.soak.rounded_up_to(spec.interval),
            approval: step.approval,
        };
        let steps = Vec::from_iter(spec.steps.iter().map(step));
        let least_seconds =
            steps.iter().map(|step| step.soak).fold(Period::ZERO, Period::plus).seconds();
        Self { policy: name.clone(), steps, least_seconds, replicas: workload.limits().replicas }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let least = Period::from_seconds(self.least_seconds);
        fact(f, "Guarded by", &format!("{}: at least {least}, on top of the waves", self.policy))?;
        self.steps.iter().zip(1..).try_for_each(|(Step { replicas, soak, approval }, number)| {
            let then = if *approval { ", then approval" } else { "" };
            fact(
                f,
                &format!("Step {number}"),
                &format!("{replicas} of {}, soak {soak}{then}", self.replicas),
            )
        })
    }
}
