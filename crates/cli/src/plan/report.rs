//! One workload's preview, in words and as JSON.

use std::fmt;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use tidegate_api::{
    Amount,
    kinds::{self, KindInfo},
    resources::Resources,
    united_deployment::ChildKind,
};
use tidegate_controller::preview::{PodChange, Preview, Route, Start, Workload};

use super::{
    course::{Course, fact},
    fields::{self, FieldChange},
    release::Release,
};
use crate::{
    holds,
    output::{STRONG, paint, plural},
    policy::Policy,
    workload::Target,
};

/// A workload before an edit, and after it.
pub struct Versions<'a> {
    pub kind: &'static KindInfo,
    pub old: Option<&'a Value>,
    pub new: &'a Value,
    pub start: Start<'a>,
    pub after: &'a Workload,
    /// Those that select it.
    pub policies: &'a [Policy],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    workload: Target,
    namespace: Option<String>,
    /// Whether it is there already.
    pub exists: bool,
    unit: &'static str,
    replicas: u32,
    /// The replicas that it wants both before the edit and after it.
    #[serde(skip)]
    lasting_replicas: u32,
    fields: Vec<FieldChange>,
    changes: Vec<Change>,
    #[serde(flatten)]
    course: Course,
    afterwards: Option<Afterwards>,
    #[serde(skip_serializing_if = "Option::is_none")]
    release: Option<Release>,
    notes: Vec<String>,
}

/// The rest of a rollout that a partition, a hold or a pause stops.
#[derive(Serialize)]
struct Afterwards {
    /// Those that let it go on.
    commands: Vec<&'static str>,
    #[serde(flatten)]
    course: Course,
}

#[derive(Serialize)]
struct Change {
    subset: Option<String>,
    method: Method,
    field: Option<String>,
    /// Why not in place, where that was asked for.
    obstacle: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
enum Method {
    InPlace,
    InPlaceWithoutRestart,
    Recreate,
    Impossible,
}

impl Report {
    pub fn of(versions: &Versions, namespace: Option<&str>) -> Result<Self> {
        let &Versions { kind, old, new, ref start, after, policies } = versions;
        let preview = Preview::of(start, after)?;
        let changes = Vec::from_iter(preview.changes.iter().filter_map(Change::of));
        let is_a_release = start.workload().is_some_and(|old| old.has_a_release_to(after));
        let policies = if is_a_release { policies } else { &[] };
        let afterwards = if preview.outcome.end.old > 0 { Afterwards::of(versions)? } else { None };
        let mut course = Course::of(preview);
        course.if_never_ready.take_if(|_| old.is_none());

        let has = |kinds: &[ChildKind]| kinds.iter().any(|&kind| after.runs(kind));
        let status = old.map_or(&Value::Null, |old| &old["status"]);
        let is_unsettled = kind.name == kinds::UNITED_DEPLOYMENT.name
            && status["updatedReadyReplicas"] != status["replicas"]
            || kind == &kinds::DISAGGREGATED_SET && status["rollout"]["current"].is_object();
        let notes = [
            (
                has(&[ChildKind::Deployment, ChildKind::StatefulSet]),
                "Kubernetes rolls these subsets itself, so the waves are an estimate",
            ),
            (policies.len() > 1, "several RolloutPolicies select it, which blocks its release"),
            (is_unsettled, "it is not at rest, and this preview starts from when it is"),
        ];
        let notes = notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.into());
        let outages = after.lone_roles().into_iter().map(|role| {
            format!("{role} has one group and no surge, so its slice serves nothing while that is replaced")
        });
        let replicas = after.limits().replicas;
        Ok(Self {
            workload: Target::of(kind, new),
            namespace: namespace.map(String::from),
            exists: old.is_some(),
            unit: if has(&[ChildKind::LeaderWorkerSet]) { "group" } else { "pod" },
            replicas,
            lasting_replicas: start.workload().map_or(0, |old| old.limits().replicas.min(replicas)),
            fields: old.map(|old| fields::changed(kind, old, new)).unwrap_or_default(),
            changes,
            course,
            afterwards,
            release: policies.first().map(|policy| Release::of(policy, after)),
            notes: notes.chain(outages).collect(),
        })
    }

    pub fn is_changed(&self) -> bool {
        !self.fields.is_empty()
    }

    /// Whether a partition, a hold or a pause keeps old replicas that could otherwise go.
    pub fn is_held(&self) -> bool {
        self.afterwards.is_some()
    }

    pub fn peak_requests(&self) -> Resources {
        let later = self.afterwards.iter().map(|rest| rest.course.peak.requests.clone());
        later.fold(self.course.peak.requests.clone(), |a, b| a.merge(b, Ord::max))
    }

    /// A workload that is new or unchanged loses no capacity by being applied.
    pub fn falls_below(&self, limit: Amount) -> Option<String> {
        let least = least(limit, self.lasting_replicas);
        let later = self.afterwards.iter().map(|rest| (&rest.course, format!(" after {rest}")));
        let courses = [(&self.course, String::new())].into_iter().chain(later);
        let lows = courses.filter_map(|(course, when)| Some((course.worst()?, when)));
        let (lowest, when) = lows.min()?;
        (self.is_changed() && u64::from(lowest) < least).then(|| {
            let (name, lowest) =
                (placed(&self.workload, &self.namespace), plural(lowest, self.unit));
            format!("{name}: only {lowest} would serve{when}, and --fail-below is {limit}")
        })
    }
}

/// What `--fail-below` comes to for so many replicas.
pub fn least(limit: Amount, replicas: u32) -> u64 {
    match limit {
        Amount::Count(count) => count.into(),
        Amount::Percent(share) => (u64::from(share) * u64::from(replicas)).div_ceil(100),
    }
}

/// Such as "clone/web in shop".
pub fn placed(workload: &Target, namespace: &Option<String>) -> String {
    let place = namespace.as_ref().map(|namespace| format!(" in {namespace}"));
    format!("{workload}{}", place.unwrap_or_default())
}

impl Afterwards {
    fn of(&Versions { kind, new, ref start, after, .. }: &Versions) -> Result<Option<Self>> {
        let mut unheld = new.clone();
        holds::promote(kind, &mut unheld)?;
        let needs =
            [("promote", after.partition() > 0 || after.is_held()), ("resume", after.is_paused())];
        let commands = Vec::from_iter(needs.into_iter().filter(|need| need.1).map(|need| need.0));
        holds::resume(kind, &mut unheld)?;
        if commands.is_empty() {
            return Ok(None);
        }
        let course = Course::of(Preview::after_holds(start, after, &after.edited(&unheld)?)?);
        Ok((!course.waves.is_empty()).then_some(Self { commands, course }))
    }
}

impl fmt::Display for Afterwards {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.commands.join(" and "))
    }
}

impl Change {
    fn of(PodChange { subset, route, .. }: &PodChange) -> Option<Self> {
        let (method, field, obstacle) = match route {
            Route::Unchanged => return None,
            Route::InPlace { field, restarts: true } => (Method::InPlace, Some(field), None),
            Route::InPlace { field, restarts: false } => {
                (Method::InPlaceWithoutRestart, Some(field), None)
            }
            Route::Recreate { field, obstacle } => {
                (Method::Recreate, Some(field), obstacle.as_ref())
            }
            Route::Impossible(obstacle) => (Method::Impossible, None, Some(obstacle)),
        };
        Some(Self {
            subset: subset.clone(),
            method,
            field: field.cloned(),
            obstacle: obstacle.map(ToString::to_string),
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.subset.iter().try_for_each(|subset| write!(f, "in {subset}, "))?;
        f.write_str(match self.method {
            Method::InPlace => "restarted in place",
            Method::InPlaceWithoutRestart => "updated in place, with no restart",
            Method::Recreate => "recreated",
            Method::Impossible => "left as they are",
        })?;
        self.field.iter().try_for_each(|field| write!(f, ", for {field}"))?;
        self.obstacle.iter().try_for_each(|obstacle| write!(f, "; not in place, as {obstacle}"))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = paint(STRONG, placed(&self.workload, &self.namespace));
        let new = if self.exists { "" } else { "new, " };
        let outcome = match self.course.waves.len() {
            0 if self.is_held() => "no pod changes yet".into(),
            0 => "no pod changes".into(),
            waves => plural(waves, "wave"),
        };
        writeln!(f, "{name}: {new}{}, {outcome}", plural(self.replicas, self.unit))?;
        self.fields.iter().try_for_each(|field| field.fmt(f))?;
        if !self.course.waves.is_empty() {
            writeln!(f)?;
            self.course.draw(f, "now")?;
        }
        if !self.course.waves.is_empty() || self.is_held() {
            self.changes.iter().try_for_each(|change| fact(f, "Pods", &change.to_string()))?;
        }
        self.course.tell(f, self.unit)?;
        if let Some(rest) = &self.afterwards {
            let title = format!("After {rest}: {}", plural(rest.course.waves.len(), "wave"));
            writeln!(f, "\n  {}\n", paint(STRONG, title))?;
            rest.course.draw(f, "held")?;
            rest.course.tell(f, self.unit)?;
        }
        self.release.iter().try_for_each(|release| release.fmt(f))?;
        self.notes.iter().try_for_each(|note| fact(f, "Note", note))?;
        writeln!(f)
    }
}
