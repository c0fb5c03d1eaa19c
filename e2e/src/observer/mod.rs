//! Watches a workload's pods, and fails the scenario if they ever leave their bounds.

mod census;
mod ledger;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::ListParams;
use kube::runtime::{WatchStreamExt, watcher};
use parking_lot::Mutex;
use tidegate_testbed::wait;

pub use census::{Census, Member, PodState, Template, Unit};
use ledger::Ledger;
pub use ledger::{Bounds, Milestone};

use crate::{Release, Stage};

pub struct Observer {
    pods: Api<Pod>,
    selector: String,
    ledger: Arc<Mutex<Ledger>>,
}

impl Observer {
    /// From its return until the scenario ends, no event of the selected pods goes unchecked.
    pub async fn start(stage: &Stage, selector: &str) -> Result<Self> {
        let ledger = Arc::new(Mutex::new(Ledger::new(stage.journal().clone())));
        let observer =
            Self { pods: stage.api(), selector: selector.into(), ledger: ledger.clone() };
        let events = watcher(stage.api(), watcher::Config::default().labels(selector));
        // After an error the watch resumes where it was, or lists anew, which the ledger reports.
        stage.spawn(events.default_backoff().for_each(move |event| {
            event.into_iter().for_each(|event| ledger.lock().enter(event));
            std::future::ready(())
        }));
        wait::until("the pod watch", || observer.census()).await?;
        Ok(observer)
    }

    /// Takes effect at once. Widen bounds before an edit, and narrow them after waiting for it.
    pub fn keep_within(&self, bounds: Bounds) {
        self.ledger.lock().set_bounds(bounds);
    }

    /// The units as the API server has them now. Fails while the watch is behind that.
    pub async fn census(&self) -> Result<Census> {
        let listed =
            Census::of(&self.pods.list(&ListParams::default().labels(&self.selector)).await?);
        let ledger = self.ledger.lock();
        ensure!(ledger.latest().context("no pods listed yet")? == &listed, "the pods are changing");
        Ok(listed)
    }

    pub async fn until(&self, what: &str, holds: impl Fn(&Census) -> bool) -> Result<Census> {
        wait::until(what, || async {
            let census = self.ledger.lock().latest().cloned().unwrap_or_default();
            ensure!(holds(&census), "there are {census}");
            Ok(census)
        })
        .await
    }

    /// Fails unless each milestone came true, for the first time, after the one before it.
    pub fn saw_in_order(&self, milestones: &[Milestone]) -> Result<()> {
        self.ledger.lock().saw_in_order(milestones)
    }

    /// The UIDs of all the pods that have been in a unit that passes `test`.
    pub fn ever(&self, test: impl Fn(&Unit) -> bool) -> BTreeSet<String> {
        let ledger = self.ledger.lock();
        let units = ledger.history().iter().flat_map(|census| &census.units).filter(|u| test(u));
        units.flat_map(|unit| &unit.members).map(|member| member.uid.clone()).collect()
    }

    /// Fails if a unit was serving at the moment when its spec changed to `release`.
    pub fn left_service_before(&self, release: Release) -> Result<()> {
        for (before, after) in self.history().array_windows().map(|[a, b]| (a, b)) {
            for unit in before.units.iter().filter(|unit| unit.is_serving() && !unit.is_on(release))
            {
                let changed = after.has(&unit.name, |unit| unit.is_on(release));
                ensure!(!changed, "{} was changed while it served", unit.name);
            }
        }
        Ok(())
    }

    /// Every state that the units have been in.
    pub fn history(&self) -> Vec<Census> {
        self.ledger.lock().history().to_vec()
    }

    pub fn never_saw(&self, what: &str, holds: impl Fn(&Census) -> bool) -> Result<()> {
        ensure!(!self.ledger.lock().history().iter().any(holds), "should never happen: {what}");
        Ok(())
    }
}
