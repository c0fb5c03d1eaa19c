//! Settings that upstream's schemas lack.
//!
//! They are annotations, because typed clients drop unknown spec fields on update. They stand
//! outside the revision, so editing one rolls nothing.

use kube::core::ObjectMeta;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{Amount, Count, FieldError, StringMap, kinds::KindInfo};

pub const PREFIX: &str = "tidegate.dev/";
pub const DRAIN_TIMEOUT_SECONDS: &str = "tidegate.dev/drain-timeout-seconds";
pub const MAX_UNAVAILABLE: &str = "tidegate.dev/max-unavailable";
pub const MIN_READY_SECONDS: &str = "tidegate.dev/min-ready-seconds";
pub const PAUSED: &str = "tidegate.dev/paused";
pub const POD_REPLACEMENT_POLICY: &str = "tidegate.dev/pod-replacement-policy";
pub const PROGRESS_DEADLINE_SECONDS: &str = "tidegate.dev/progress-deadline-seconds";
pub const REVISION_HISTORY_LIMIT: &str = "tidegate.dev/revision-history-limit";
pub const SURGE_FIRST_TIMEOUT_SECONDS: &str = "tidegate.dev/surge-first-timeout-seconds";
pub const UPDATE_POLICY: &str = "tidegate.dev/update-policy";

/// The `tidegate.dev/` annotations of a workload.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Extensions {
    pub surge_first_timeout_seconds: Option<Count>,
    pub min_ready_seconds: Count,
    pub paused: bool,
    pub progress_deadline_seconds: Option<Count>,
    pub revision_history_limit: Option<Count>,
    pub max_unavailable: Option<Amount>,
    pub update_policy: UpdatePolicy,
    pub pod_replacement_policy: PodReplacementPolicy,
}

/// How a LeaderWorkerSet's group gets a new template.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum UpdatePolicy {
    #[default]
    ReCreate,
    InPlaceIfPossible,
}

/// When a CloneSet's terminating pod stops counting against replicas + maxSurge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum PodReplacementPolicy {
    #[default]
    TerminationStarted,
    TerminationComplete,
}

impl Extensions {
    /// Refuses an annotation that the kind's row does not list.
    pub fn of(kind: &KindInfo, metadata: &ObjectMeta) -> Result<Self, FieldError> {
        let mut extensions = Self::default();
        let annotations = metadata.annotations.iter().flatten();
        for (key, text) in annotations.filter(|(key, _)| key.starts_with(PREFIX)) {
            let outcome = if kind.extensions.contains(&key.as_str()) {
                extensions.set(key, text.trim())
            } else {
                let names = kind.extensions.iter().filter_map(|known| known.strip_prefix(PREFIX));
                let names = Vec::from_iter(names).join(", ");
                Err(format!("is not a setting of a {kind}, which has [{names}]"))
            };
            outcome.map_err(|message| FieldError::new(annotation_path(key), message))?;
        }
        Ok(extensions)
    }

    fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        match key {
            // Only checked here: `Extensions` is released and can get no new field, so
            // `eviction::timeout_of` reads it.
            DRAIN_TIMEOUT_SECONDS => _ = text.parse::<Count>()?,
            MAX_UNAVAILABLE => self.max_unavailable = Some(budget(text)?),
            MIN_READY_SECONDS => self.min_ready_seconds = text.parse()?,
            PAUSED => self.paused = boolean(text)?,
            POD_REPLACEMENT_POLICY => self.pod_replacement_policy = variant(text)?,
            PROGRESS_DEADLINE_SECONDS => self.progress_deadline_seconds = Some(text.parse()?),
            REVISION_HISTORY_LIMIT => self.revision_history_limit = Some(text.parse()?),
            SURGE_FIRST_TIMEOUT_SECONDS => self.surge_first_timeout_seconds = Some(text.parse()?),
            UPDATE_POLICY => self.update_policy = variant(text)?,
            _ => return Err("is not implemented".into()),
        }
        Ok(())
    }
}

/// Whether [`PAUSED`] is true among these annotations, in any spelling that admission accepts.
pub fn is_paused(annotations: &StringMap) -> bool {
    annotations.get(PAUSED).is_some_and(|text| boolean(text.trim()) == Ok(true))
}

pub(crate) fn annotation_path(key: &str) -> String {
    format!("metadata.annotations[{key}]")
}

fn boolean(text: &str) -> Result<bool, String> {
    let parsed = text.to_ascii_lowercase().parse();
    parsed.map_err(|_| format!("must be \"true\" or \"false\", not {text:?}"))
}

fn variant<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_value(text.into()).map_err(|error| error.to_string())
}

fn budget(text: &str) -> Result<Amount, String> {
    let amount = match text.strip_suffix('%') {
        Some(digits) => digits.parse().ok().map(Amount::Percent),
        None => text.parse().ok().map(Amount::Count),
    };
    amount.filter(|amount| !amount.is_zero() && !amount.exceeds_100_percent()).ok_or_else(|| {
        format!("must be a number from 1, or a percentage from 1% to 100%, not {text:?}")
    })
}
