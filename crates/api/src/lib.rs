//! The kinds that tidegate serves: types, defaults, validation, label keys and CRDs. No I/O.
//!
//! A spec's defaults are its serde defaults, and it denies unknown fields, so decoding and
//! encoding it again is all the defaulting there is. Templates stay JSON, as written. The exception
//! is DisaggregatedSet, whose roles and pod templates also get the defaults of upstream's CRD.

pub mod clone_set;
mod compat;
pub mod disaggregated_set;
mod error;
pub mod eviction;
pub mod extensions;
pub mod in_place;
pub mod json;
pub mod kinds;
pub mod leader_worker_set;
pub mod memory;
pub mod names;
mod number;
pub mod own_group;
pub mod protection;
pub mod quantity;
pub mod reason;
pub mod resources;
pub mod rollout_policy;
mod selector;
pub mod status;
pub mod takeover;
pub mod template;
pub mod united_deployment;
pub mod worker_set;

pub use compat::{Kind, WorkloadSpec, admission, crd, upstream};
pub use error::{ChangedTemplate, FieldError, Findings, TemplateKind, decode};
pub use kinds::UnknownKind;
pub use number::{Amount, Count};
pub use selector::LabelSelector;

/// Labels or annotations.
pub type StringMap = std::collections::BTreeMap<String, String>;

/// For `skip_serializing_if`, where upstream omits an empty value.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn one() -> Count {
    Count::ONE
}

/// How many revisions that are out of use a workload keeps, unless it says otherwise.
pub fn default_history_limit() -> Count {
    Count::new(10)
}
