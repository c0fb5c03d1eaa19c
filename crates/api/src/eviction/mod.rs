//! How an eviction is put off until the workload can spare the pod.
//!
//! Any replica of tidegate may get the request, and only the leader plans. So the two talk through
//! annotations on the pod: the webhook notes the [`Request`], and the controller its [`Grant`].

mod answer;

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub use self::answer::{
    Answer, Case, group_selector, may_be_a_successor, parent_of, timeout_of, workload_of,
};
use crate::json::text;

/// Its name in the chart's ValidatingWebhookConfiguration.
pub const WEBHOOK: &str = "evict.tidegate.dev";

/// On a pod, by the webhook.
pub const REQUEST: &str = "tidegate.dev/eviction-request";
/// On a pod, by the controller.
pub const GRANT: &str = "tidegate.dev/eviction-grant";
/// On a pod that has the name of one that was just evicted.
pub const SUCCESSOR: &str = "tidegate.dev/succeeds-evicted-pod";
/// On a DisaggregatedSet's child: how many stand-ins it may have, out of its role's maxSurge.
pub const LENT_SURGE: &str = "disaggregatedset.tidegate.dev/drain-surge";

/// A request that is not repeated lapses this long after its unit could have gone.
pub const LAPSES_AFTER: Duration = Duration::from_secs(600);
/// It lapses this long after its last repeat in any case, as a stand-in may never turn ready.
pub const LAPSES_AT_THE_LATEST: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    pub first: Timestamp,
    /// It is up to a minute behind, which saves writes.
    pub last: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state")]
#[non_exhaustive]
pub enum Grant {
    /// The pod's workload can spare it, and that workload's parent has yet to agree.
    Proposed,
    /// The next request passes.
    Granted,
}

/// Both annotations of one pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notes {
    pub request: Option<Request>,
    pub grant: Option<Grant>,
}

/// A note names its pod, so that it means nothing on a copy, as from a backup.
#[derive(Serialize, Deserialize)]
struct PodNote<T> {
    pod: String,
    #[serde(flatten)]
    note: T,
}

impl Notes {
    /// From the UID of a pod, and a lookup of its annotations.
    pub fn read<'a>(uid: &str, annotation: impl Fn(&str) -> Option<&'a str>) -> Self {
        fn note<T: DeserializeOwned>(uid: &str, text: Option<&str>) -> Option<T> {
            let PodNote { pod, note } = serde_json::from_str(text?).ok()?;
            (pod == uid).then_some(note)
        }
        Self { request: note(uid, annotation(REQUEST)), grant: note(uid, annotation(GRANT)) }
    }

    fn of(pod: &Value) -> Self {
        let metadata = &pod["metadata"];
        Self::read(text(&metadata["uid"]), |key| metadata["annotations"][key].as_str())
    }
}

impl Grant {
    /// The value of [`GRANT`] on the pod with this UID.
    pub fn on(self, uid: &str) -> String {
        note_for_pod(uid, self)
    }
}

fn note_for_pod(uid: &str, note: impl Serialize) -> String {
    json!(PodNote { pod: uid.into(), note }).to_string()
}
