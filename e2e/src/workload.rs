//! A deployed workload: edit it, and wait for what should follow.

use anyhow::{Result, ensure};
use futures::StreamExt;
use kube::Api;
use kube::api::DynamicObject;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};
use tidegate_testbed::wait;

use crate::{Bounds, Census, Journal, Manifest, Note, Observer};
use crate::{Refusal, Rollout, Share, Stage, Verdict};

pub struct Workload<'a> {
    stage: &'a Stage,
    api: Api<DynamicObject>,
    /// As last applied.
    manifest: Manifest,
    pub pods: Observer,
}

impl<'a> Workload<'a> {
    pub(crate) async fn deploy(stage: &'a Stage, manifest: Manifest) -> Result<Self> {
        let workload = Self::observe(stage, manifest).await?;
        for object in workload.manifest.companions.iter().chain([&workload.manifest.workload]) {
            stage.apply(object).await?;
        }
        Ok(workload)
    }

    /// For a workload that gets into the cluster in some other way.
    pub async fn observe(stage: &'a Stage, manifest: Manifest) -> Result<Self> {
        let api = stage.api_of(&manifest.workload)?;
        let pods = Observer::start(stage, &manifest.selector()).await?;
        stage.spawn(record_verdicts(api.clone(), manifest.name().into(), stage.journal().clone()));
        Ok(Self { stage, api, manifest, pods })
    }

    /// Edits the manifest and applies it again.
    pub async fn edit(&mut self, edit: impl FnOnce(Manifest) -> Manifest) -> Result<()> {
        self.manifest = edit(self.manifest.clone());
        self.stage.apply(&self.manifest.workload).await.map(drop)
    }

    /// Fails unless admission refuses the edit.
    pub async fn refuses(&self, edit: impl FnOnce(Manifest) -> Manifest) -> Result<Refusal> {
        self.stage.refusal_of(&edit(self.manifest.clone())).await
    }

    /// See [`Observer::keep_within`].
    pub fn keep_within(&self, bounds: Bounds) {
        self.pods.keep_within(bounds);
    }

    /// Waits until the operator gives `verdict` on the present spec while the live units are
    /// exactly `shares`. The pods are read after the verdict, so they include all that led to it.
    pub async fn rests(&self, verdict: Verdict, shares: &[Share]) -> Result<Census> {
        wait::until(&format!("{verdict:?} with {shares:?}"), || async {
            self.rollout_with(verdict).await?;
            let census = self.pods.census().await?;
            ensure!(census.consists_of(shares), "there are {census}");
            Ok(census)
        })
        .await
    }

    /// Waits until the operator gives `verdict` on the present spec, with `words` in its message.
    pub async fn says(&self, verdict: Verdict, words: &[&str]) -> Result<Rollout> {
        wait::until(&format!("{verdict:?} with {words:?}"), || async {
            let rollout = self.rollout_with(verdict).await?;
            ensure!(words.iter().all(|word| rollout.message.contains(word)), "it says {rollout}");
            Ok(rollout)
        })
        .await
    }

    /// Waits until the stored object has `value` at a JSON pointer.
    pub async fn shows(&self, pointer: &str, value: impl Into<Value>) -> Result<()> {
        let wanted = value.into();
        wait::until(&format!("{pointer} to be {wanted}"), || async {
            let found = self.get().await?.pointer(pointer).cloned().unwrap_or_default();
            ensure!(found == wanted, "it is {found}");
            Ok(())
        })
        .await
    }

    /// The object as stored.
    pub async fn get(&self) -> Result<Value> {
        Ok(json!(self.api.get(self.manifest.name()).await?))
    }

    async fn rollout_with(&self, verdict: Verdict) -> Result<Rollout> {
        let rollout = Rollout::of(&self.get().await?)?;
        ensure!(rollout.verdict == verdict, "it says {rollout}");
        Ok(rollout)
    }
}

async fn record_verdicts(api: Api<DynamicObject>, name: String, journal: Journal) {
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    let mut versions = watcher(api, config).default_backoff().applied_objects().boxed();
    let mut last = None;
    while let Some(version) = versions.next().await {
        if let Ok(object) = version
            && let Ok(rollout) = Rollout::of(&json!(object))
            && last.as_ref() != Some(&rollout)
        {
            journal.record(Note::Verdict(last.insert(rollout).clone()));
        }
    }
}
