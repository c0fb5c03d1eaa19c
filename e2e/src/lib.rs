//! Scenarios that run on the local control plane and on kind, and what they are written with.
//!
//! They see the operator as a user does: through manifests, pods, status and `kubectl`. Nothing
//! here shares code with the operator, so one mistake cannot be made on both sides.

mod cluster;
mod journal;
mod manifest;
mod observer;
mod rollout;
mod scenario;
pub mod scenarios;
mod stage;
mod traffic;
mod transcript;
mod workload;

pub use cluster::{Backend, Cluster, OPERATOR_NAME, OPERATOR_NAMESPACE};
pub use journal::{Entry, Journal, Note};
pub use manifest::{Manifest, Release, Share};
pub use observer::{Bounds, Census, Member, Milestone, Observer, PodState, Template, Unit};
pub use rollout::{Rollout, Verdict};
pub use scenario::{Scenario, Sharing};
pub use stage::{Refusal, Stage};
pub use traffic::Traffic;
pub use transcript::Shell;
pub use workload::Workload;
