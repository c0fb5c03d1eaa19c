//! `plan`: what applying a manifest would do, by the operator's own planner.

mod fleet;
mod parts;
mod report;
mod simulate;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tidegate_api::{
    Kind, admission,
    json::{merge_patch, text},
};
use tidegate_controller::Settings;

pub use self::parts::Limits;
use self::{
    fleet::Fleet,
    parts::{Part, Parts},
    report::Report,
};
use crate::{
    Outcome,
    args::{Connection, Plan},
    cluster::Cluster,
    history::revisions,
    manifest::{self, Manifest},
    output::{Format, List},
    units,
};

const MOST_REPLICAS: u32 = 100_000;

/// `None` for a spec that cannot run.
pub fn limits(kind: Kind, workload: &Value) -> Option<Limits> {
    Parts::of(kind, workload, None, &Settings::default()).ok().map(|parts| parts.limits())
}

pub fn permits_downtime(kind: Kind, workload: &Value) -> bool {
    Parts::of(kind, workload, None, &Settings::default()).is_ok_and(|parts| {
        let keeps_none = parts.parts.iter().all(|part| part.outline.goal.budget().partition == 0);
        let Limits { replicas, floor, .. } = parts.limits();
        replicas > 0 && floor == 0 && keeps_none
    })
}

/// What the manifests are compared with.
enum Present {
    Files(Vec<Manifest>),
    Cluster(Cluster),
}

pub async fn run(args: &Plan, connection: &Connection, format: Format) -> Result<Outcome> {
    let manifests = manifest::read(&args.files.paths, args.files.recursive)?;
    ensure!(
        !manifests.is_empty(),
        "these files hold no LeaderWorkerSet, CloneSet or UnitedDeployment"
    );
    let present = match args.from.as_slice() {
        [] => Present::Cluster(Cluster::connect(connection).await?),
        files => Present::Files(manifest::read(files, args.files.recursive)?),
    };
    if matches!(&present, Present::Files(files) if files.is_empty()) {
        eprintln!(
            "warning: --from holds no workload, so each counts as new; -R reads folders below"
        );
    }
    let surge_first_timeout =
        args.surge_first_timeout_seconds.map(|s| Duration::from_secs(s.into()));
    let settings = Settings { surge_first_timeout, ..Settings::default() };

    let mut items = Vec::new();
    for manifest in &manifests {
        if let Some((own, asked)) = manifest.namespace().zip(connection.namespace.as_deref()) {
            ensure!(
                own == asked,
                "{} is in the namespace {own}, and --namespace says {asked}",
                manifest.target()
            );
        }
        items.push(preview(manifest, &present, &settings).await?);
    }
    let too_low =
        Vec::from_iter(items.iter().filter_map(|report| report.falls_below(args.fail_below?)));
    format.print(&List { items })?;
    too_low.iter().for_each(|failure| eprintln!("{failure}"));
    Ok(Outcome::failed_if(!too_low.is_empty()))
}

async fn preview(manifest: &Manifest, present: &Present, settings: &Settings) -> Result<Report> {
    let (kind, target) = (manifest.kind, manifest.target());
    if let Some(error) = manifest.name_error() {
        return Err(manifest.blame(&error));
    }
    let (old, cluster) = match present {
        Present::Files(files) => (namesake(manifest, files)?.map(|old| old.object.clone()), None),
        Present::Cluster(cluster) => {
            let home =
                manifest.namespace().map_or(Ok(cluster.clone()), |own| cluster.within(own))?;
            (home.find(&kind.resource(), &target.name).await?, Some(home))
        }
    };
    let object = match old.as_ref().filter(|_| cluster.is_some()) {
        Some(live) => as_applied(&manifest.object, live),
        None => manifest.object.clone(),
    };
    if let Some(error) = admission::validate(kind, &object, old.as_ref()).errors.first() {
        return Err(manifest.blame(error));
    }
    let before = old.as_ref().map(|old| Parts::of(kind, old, None, settings)).transpose();
    let before = before.with_context(|| format!("{target} cannot run as it is now"))?;
    let after = Parts::of(kind, &object, before.as_ref(), settings)
        .map_err(|error| manifest.blame(&error))?;
    let most = before.iter().chain([&after]).map(|parts| parts.limits().replicas).max();
    ensure!(
        most <= Some(MOST_REPLICAS),
        "{target} has more than the {MOST_REPLICAS} replicas that can be previewed"
    );

    let fleets = match (cluster.zip(old.as_ref()), &before, after.parts.as_slice()) {
        (Some((cluster, live)), Some(before), [new]) if kind != Kind::UnitedDeployment => {
            vec![live_fleet(&cluster, kind, live, before.limits().replicas, new, settings).await?]
        }
        _ => fleets_at_rest(before.as_ref().map_or(&[], |before| &before.parts), &after.parts),
    };
    Report::of(target.clone(), old.as_ref(), &after, fleets).with_context(|| target)
}

/// `kubectl apply` keeps what neither this manifest nor the last one has. Without a record of the
/// last, only the replicas are taken to be someone else's.
fn as_applied(manifest: &Value, live: &Value) -> Value {
    let last = &live["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"];
    let (mut object, patch) = match serde_json::from_str(text(last)) {
        Ok(last) => (live.clone(), merge_patch(&last, manifest)),
        Err(_) if manifest["spec"]["replicas"].is_null() => {
            (manifest.clone(), json!({ "spec": { "replicas": live["spec"]["replicas"] } }))
        }
        Err(_) => return manifest.clone(),
    };
    json_patch::merge(&mut object, &patch);
    object
}

fn namesake<'a>(manifest: &Manifest, files: &'a [Manifest]) -> Result<Option<&'a Manifest>> {
    let is_same = |old: &&Manifest| {
        old.target() == manifest.target()
            && old.namespace().zip(manifest.namespace()).is_none_or(|(a, b)| a == b)
    };
    let mut found = files.iter().filter(is_same);
    let first = found.next();
    ensure!(
        found.next().is_none(),
        "--from has {} more than once: give only one",
        manifest.target()
    );
    if let Some(old) = first
        && let Err(error) = Parts::of(old.kind, &old.object, None, &Settings::default())
    {
        return Err(old.blame(&error));
    }
    Ok(first)
}

fn fleets_at_rest(before: &[Part], after: &[Part]) -> Vec<Fleet> {
    let is_same = |a: &Part, b: &Part| (&a.subset, a.kind) == (&b.subset, b.kind);
    let staying = after.iter().map(|new| match before.iter().find(|old| is_same(old, new)) {
        Some(old) => Fleet::at_rest(old, Some(new)),
        None => Fleet::empty(new),
    });
    let leaving = before.iter().filter(|old| !after.iter().any(|new| is_same(old, new)));
    staying.chain(leaving.map(|old| Fleet::at_rest(old, None))).collect()
}

async fn live_fleet(
    cluster: &Cluster,
    kind: Kind,
    live: &Value,
    replicas: u32,
    new: &Part,
    settings: &Settings,
) -> Result<Fleet> {
    let (units, revisions) =
        tokio::try_join!(units::of(cluster, kind, live), revisions(cluster, kind, live))?;
    let stored = revisions.iter().filter_map(|revision| {
        let mut parts =
            Parts::of(kind, &revision.restore(kind, live).ok()?, None, settings).ok()?;
        Some((revision.hash.as_str(), parts.parts.pop()?.outline))
    });
    let stable = live["status"]["rollout"]["stableRevision"].as_str();
    Ok(Fleet::live(new, &units, &Vec::from_iter(stored), stable, replicas))
}
