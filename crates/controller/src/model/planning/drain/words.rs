//! What a drain waits for, as a verdict. The webhook's 429 repeats it.

use tidegate_api::{
    extensions::{DRAIN_TIMEOUT_SECONDS, SURGE_FIRST_TIMEOUT_SECONDS},
    reason::Reason,
    status::{RolloutStatus, Verdict},
};
use tidegate_planner::{Remedy, drain::Wait};

use super::Evictions;
use crate::model::rollout::{Description, overrule};

impl Evictions {
    /// Puts the drain's verdict in the place of the rollout's, while an eviction is asked for.
    pub fn overrule(
        &self,
        status: &mut RolloutStatus,
        describe: impl Fn(usize) -> Option<Description>,
    ) {
        let about = |unit: usize| {
            let Description { name, trouble } = describe(unit)?;
            let role = if self.drain.states.get(unit)?.is_stand_in { ", its stand-in" } else { "" };
            let why = trouble.map(|trouble| format!(": {}", trouble.text)).unwrap_or_default();
            Some(format!("{name}{role}{why}"))
        };
        let awaited = match self.wait {
            None => return,
            Some(Wait::Blocked { stuck, remedy }) => {
                let why = stuck.and_then(about).map(|why| format!(" ({why})")).unwrap_or_default();
                let message = format!(
                    "a drain cannot go on, as no more replicas may be down; {}{why}",
                    advice(remedy)
                );
                return overrule(status, Verdict::Blocked, Reason::DrainBlocked, message);
            }
            Some(Wait::Unit { unit }) => about(unit),
            Some(Wait::Evictor { unit }) => describe(unit).map(|Description { name, .. }| {
                let parent = self.parent.as_ref().map(|parent| format!("{parent} and "));
                let parent = parent.unwrap_or_default();
                format!(
                    "the eviction of {name}, which passes if {parent}its disruption budgets allow"
                )
            }),
            Some(_) => None,
        };
        let awaited = awaited.unwrap_or_else(|| format!("these changes: {}", status.message));
        overrule(
            status,
            Verdict::Waiting,
            Reason::Draining,
            format!("a drain waits for {awaited}"),
        );
    }
}

fn advice(remedy: Remedy) -> String {
    let change = match remedy {
        Remedy::RaiseMaxUnavailable { to } => format!("raise maxUnavailable to {to}"),
        Remedy::AllowDowntime { max_unavailable: Some(to) } => {
            format!("accept downtime with {SURGE_FIRST_TIMEOUT_SECONDS} and maxUnavailable {to}")
        }
        Remedy::AllowDowntime { .. } | Remedy::AddRoom | Remedy::Delete { .. } => {
            format!("accept downtime with {SURGE_FIRST_TIMEOUT_SECONDS}")
        }
    };
    format!("add capacity, {change}, or set {DRAIN_TIMEOUT_SECONDS}")
}
