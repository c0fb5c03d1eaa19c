//! `plan`: what applying manifests, or draining nodes, would do, by the operator's own planner.

mod applied;
mod course;
mod drain;
mod fields;
mod fleet;
mod release;
mod report;

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tidegate_api::{Amount, Count, json::set, kinds::KindInfo, rollout_policy};
use tidegate_controller::{
    Options,
    preview::{Live, Start, Workload},
};

pub use self::report::Report;
use self::{
    drain::Drain,
    fleet::{Fleet, Removal},
    report::Versions,
};
use crate::{
    cluster::{Cluster, Connection, unless_forbidden},
    flags::amount,
    history::History,
    manifest::{Contents, Files, Manifest, NO_WORKLOAD, PolicyManifest},
    outcome::Outcome,
    output::{Format, say, warn},
    policy::Policy,
    workload::{Target, is_name},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// Preview a drain of these nodes, in place of manifests
    #[arg(long, value_name = "NODE", num_args = 1.., value_parser = node, conflicts_with_all = ["Files", "start", "replicas"])]
    drain: Vec<String>,
    /// Start from these manifests, at rest, and use no cluster
    #[arg(long, value_name = "FILE", group = "start")]
    from: Vec<PathBuf>,
    /// The same, from a folder with a kustomization.yaml
    #[arg(long, value_name = "FOLDER", group = "start")]
    from_kustomize: Vec<PathBuf>,
    /// Fail if an edit or a drain lets fewer replicas serve at any moment: a number, or a percentage
    #[arg(long, value_name = "N", value_parser = amount)]
    fail_below: Option<Amount>,
    /// Fail if --from has a workload that the new manifests lack
    #[arg(long, requires = "start")]
    fail_on_removal: bool,
    /// The replicas that an autoscaler has given every workload, or the one that is named
    #[arg(long, value_name = "[KIND/NAME=]N", value_parser = scale)]
    replicas: Vec<Scale>,
    /// The chart's surgeFirstTimeoutSeconds, if you set it
    #[arg(long, value_name = "SECONDS")]
    surge_first_timeout_seconds: Option<u32>,
}

#[derive(Clone)]
struct Scale {
    workload: Option<Target>,
    replicas: Count,
}

fn scale(text: &str) -> Result<Scale> {
    let (workload, number) = text.rsplit_once('=').map_or((None, text), |(w, n)| (Some(w), n));
    let replicas = number.parse().map_err(anyhow::Error::msg)?;
    Ok(Scale { workload: workload.map(str::parse).transpose()?, replicas })
}

fn node(text: &str) -> Result<String> {
    let name = text.strip_prefix("node/").unwrap_or(text);
    ensure!(is_name(name), "it is not the name of a node");
    Ok(name.into())
}

/// What follows if the live object `old` is edited into `new`.
pub async fn of_edit(
    cluster: &Cluster,
    kind: &'static KindInfo,
    old: &Value,
    new: &Value,
) -> Result<Report> {
    let target = Target::of(kind, old);
    let before = Workload::read(kind, old, &Options::default())
        .with_context(|| format!("{target} cannot run as it is now"))?;
    let after = before.edited(new).with_context(|| target.clone())?;
    let start = Start::Live(&before, live(cluster, kind, old).await?);
    let policies = &selecting(new, Vec::new(), Some(cluster)).await?;
    let versions = Versions { kind, old: Some(old), new, start, after: &after, policies };
    Report::of(&versions, cluster.namespace()).with_context(|| target)
}

/// The policies that select a workload. Of two with one name, the first is the one that will hold.
async fn selecting(
    workload: &Value,
    mut all: Vec<Policy>,
    cluster: Option<&Cluster>,
) -> Result<Vec<Policy>> {
    if let Some(cluster) = cluster {
        // The chart gives users no rights over an API that is switched off.
        let stored =
            unless_forbidden(cluster.list(&rollout_policy::resource(), Default::default()).await)?;
        all.extend(stored.iter().flatten().filter_map(|policy| Policy::read(policy).ok()));
    }
    let mut names = BTreeSet::new();
    all.retain(|it| {
        it.shares_a_namespace_with(workload)
            && names.insert(it.name.clone())
            && it.selects(workload)
    });
    Ok(all)
}

/// What the manifests are compared with.
enum Present {
    Files(Vec<Manifest>),
    Cluster(Cluster),
}

/// One run of the command.
struct Planner<'a> {
    args: &'a Args,
    connection: &'a Connection,
    present: &'a Present,
    /// Those of the files, the new ones first.
    policies: Vec<Policy>,
    options: Options,
    /// Each is said once, however many workloads it is about.
    warnings: BTreeSet<String>,
}

pub async fn run(args: &Args, connection: &Connection, format: Format) -> Result<Outcome> {
    let mut options = Options::default();
    options.surge_first_timeout =
        args.surge_first_timeout_seconds.map(|s| Duration::from_secs(s.into()));
    if !args.drain.is_empty() {
        let drain = Drain::preview(&args.drain, connection, &options).await?;
        format.print(&drain)?;
        return Ok(fail_on(args.fail_below.map(|limit| drain.failures(limit)).unwrap_or_default()));
    }

    let Contents { workloads: manifests, mut policies } = args.files.read()?;
    let (paths, kustomize) = (args.from.clone(), args.from_kustomize.clone());
    let from = Files { paths, kustomize, ..args.files };
    let earlier = from.are_given().then(|| from.read()).transpose()?.map(|from| {
        policies.extend(from.policies);
        from.workloads
    });
    let policies = policies.iter().map(PolicyManifest::read).collect::<Result<_>>()?;
    ensure!(manifests.iter().chain(earlier.iter().flatten()).count() > 0, NO_WORKLOAD);
    if earlier.as_ref().is_some_and(Vec::is_empty) {
        warn("--from holds no workload, so each counts as new; -R reads folders below");
    }
    for named in args.replicas.iter().filter_map(|scale| scale.workload.as_ref()) {
        let is_there = manifests.iter().any(|manifest| manifest.target() == *named);
        ensure!(is_there, "--replicas names {named}, which the manifests lack");
    }
    let removed = earlier.iter().flatten().filter(|old| !manifests.iter().any(|m| are_one(old, m)));
    let removals = removed.map(|old| Removal::of(old, connection)).collect();
    let present = &match earlier {
        Some(files) => Present::Files(files),
        None => Present::Cluster(Cluster::connect(connection).await?),
    };

    let mut planner =
        Planner { args, connection, present, policies, options, warnings: BTreeSet::new() };
    let mut items = Vec::new();
    for manifest in &manifests {
        items.push(planner.preview(manifest).await?);
    }
    planner.warnings.iter().for_each(warn);
    let fleet = Fleet::new(items, removals);
    format.print(&fleet)?;
    Ok(fail_on(fleet.failures(args.fail_below, args.fail_on_removal)))
}

fn fail_on(failures: Vec<String>) -> Outcome {
    failures.iter().for_each(say);
    Outcome::failed_if(!failures.is_empty())
}

impl Planner<'_> {
    async fn preview(&mut self, manifest: &Manifest) -> Result<Report> {
        let (kind, target) = (manifest.kind, manifest.target());
        manifest.check(self.connection)?;
        let (mut old, mut new, cluster) = match self.present {
            Present::Files(files) => (namesake(manifest, files)?, manifest.object(), None),
            Present::Cluster(cluster) => {
                let home = manifest.home(cluster)?;
                let old = home.find(&kind.resource(), &target.name).await?;
                let new = applied::apply(&home, manifest, old.as_ref(), &mut self.warnings).await?;
                (old, new, Some(home))
            }
        };
        let scale = self.args.replicas.iter().filter(|s| s.workload.iter().all(|w| *w == target));
        let scale = scale.max_by_key(|scale| scale.workload.is_some());
        if let Some(Scale { replicas, .. }) = scale {
            for version in old.iter_mut().chain([&mut new]) {
                set_replicas(kind, version, *replicas);
            }
        }
        if let Some(error) = kind.validate(&new, old.as_ref()).errors.first() {
            return Err(manifest.blame(error));
        }

        let before = old.as_ref().map(|old| Workload::read(kind, old, &self.options)).transpose();
        let before = before.with_context(|| format!("{target} cannot run as it is now"))?;
        let after = match &before {
            Some(before) => before.edited(&new),
            None => Workload::read(kind, &new, &self.options),
        };
        let after = &after.map_err(|error| manifest.blame(&error))?;
        let start = match (&before, &cluster, &old) {
            (None, ..) => Start::Nothing,
            (Some(before), Some(cluster), Some(old)) if scale.is_none() => {
                Start::Live(before, live(cluster, kind, old).await?)
            }
            (Some(before), ..) => Start::AtRest(before),
        };
        let namespace = (cluster.as_ref().and_then(Cluster::namespace))
            .or(manifest.namespace())
            .or(self.connection.namespace.as_deref());
        let policies = &selecting(&new, self.policies.clone(), cluster.as_ref()).await?;
        let versions = Versions { kind, old: old.as_ref(), new: &new, start, after, policies };
        Report::of(&versions, namespace).with_context(|| target)
    }
}

/// Of a workload with roles, an autoscaler scales the External ones.
fn set_replicas(kind: &KindInfo, workload: &mut Value, replicas: Count) {
    let scaled = match kind.pod_source(workload).filter(|source| source.is_a_list) {
        None => vec![workload],
        Some(source) => {
            set(workload, &["status", "roleStatuses"], Value::Null);
            let roles = source.templates_mut(workload).into_iter();
            roles.filter(|role| role["scaling"]["mode"] == "External").collect()
        }
    };
    scaled.into_iter().for_each(|it| set(it, &["spec", "replicas"], replicas.get().into()));
}

/// A manifest without a namespace may be applied to any.
fn are_one(a: &Manifest, b: &Manifest) -> bool {
    a.target() == b.target() && a.namespace().zip(b.namespace()).is_none_or(|(a, b)| a == b)
}

fn namesake(manifest: &Manifest, files: &[Manifest]) -> Result<Option<Value>> {
    let mut found = files.iter().filter(|old| are_one(old, manifest));
    let Some(old) = found.next() else { return Ok(None) };
    ensure!(found.next().is_none(), "--from has {} more than once: give only one", old.target());
    let object = old.object();
    Workload::read(old.kind, &object, &Options::default()).map_err(|error| old.blame(&error))?;
    Ok(Some(object))
}

async fn live(cluster: &Cluster, kind: &'static KindInfo, object: &Value) -> Result<Live> {
    let (replicas, history) =
        tokio::try_join!(cluster.replicas(kind, object), History::of(cluster, kind, object))?;
    let stored = history.revisions.into_iter().filter_map(|it| Some((it.hash, it.restored?)));
    let mut live = Live::default();
    (live.replicas, live.revisions) = (replicas, stored.collect());
    live.stable = object["status"]["rollout"]["stableRevision"].as_str().map(String::from);
    Ok(live)
}
