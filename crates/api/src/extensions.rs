//! Settings that upstream's schemas lack.
//!
//! They are annotations, because typed clients drop unknown spec fields on update. They stand
//! outside the revision, so editing one rolls nothing.

use kube::core::ObjectMeta;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{Amount, Count, FieldError, Kind};

pub const PREFIX: &str = "tidegate.dev/";
pub const MIN_READY_SECONDS: &str = "tidegate.dev/min-ready-seconds";
pub const PAUSED: &str = "tidegate.dev/paused";
pub const PROGRESS_DEADLINE_SECONDS: &str = "tidegate.dev/progress-deadline-seconds";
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

struct Extension {
    key: &'static str,
    kinds: &'static [Kind],
    read: fn(&mut Extensions, &str) -> Result<(), String>,
}

const EXTENSIONS: &[Extension] = &[
    Extension {
        key: SURGE_FIRST_TIMEOUT_SECONDS,
        kinds: &[Kind::LeaderWorkerSet, Kind::CloneSet],
        read: |all, text| text.parse().map(|n| all.surge_first_timeout_seconds = Some(n)),
    },
    Extension {
        key: MIN_READY_SECONDS,
        kinds: &[Kind::LeaderWorkerSet],
        read: |all, text| text.parse().map(|n| all.min_ready_seconds = n),
    },
    Extension {
        key: PAUSED,
        kinds: &[Kind::LeaderWorkerSet],
        read: |all, text| boolean(text).map(|paused| all.paused = paused),
    },
    Extension {
        key: PROGRESS_DEADLINE_SECONDS,
        kinds: &[Kind::LeaderWorkerSet],
        read: |all, text| text.parse().map(|n| all.progress_deadline_seconds = Some(n)),
    },
    Extension {
        key: "tidegate.dev/revision-history-limit",
        kinds: &[Kind::LeaderWorkerSet],
        read: |all, text| text.parse().map(|n| all.revision_history_limit = Some(n)),
    },
    Extension {
        key: UPDATE_POLICY,
        kinds: &[Kind::LeaderWorkerSet],
        read: |all, text| variant(text).map(|policy| all.update_policy = policy),
    },
    Extension {
        key: "tidegate.dev/pod-replacement-policy",
        kinds: &[Kind::CloneSet],
        read: |all, text| variant(text).map(|policy| all.pod_replacement_policy = policy),
    },
    Extension {
        key: "tidegate.dev/max-unavailable",
        kinds: &[Kind::UnitedDeployment],
        read: |all, text| budget(text).map(|budget| all.max_unavailable = Some(budget)),
    },
];

impl Extensions {
    pub fn read(kind: Kind, metadata: &ObjectMeta) -> Result<Self, FieldError> {
        let known = || EXTENSIONS.iter().filter(|extension| extension.kinds.contains(&kind));
        let mut extensions = Self::default();
        let annotations = metadata.annotations.iter().flatten();
        for (key, text) in annotations.filter(|(key, _)| key.starts_with(PREFIX)) {
            let outcome = match known().find(|extension| extension.key == key) {
                Some(extension) => (extension.read)(&mut extensions, text.trim()),
                None => {
                    let names =
                        Vec::from_iter(known().filter_map(|known| known.key.strip_prefix(PREFIX)));
                    Err(format!("is not a setting of a {kind}, which has [{}]", names.join(", ")))
                }
            };
            outcome.map_err(|message| FieldError::new(annotation_path(key), message))?;
        }
        Ok(extensions)
    }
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
