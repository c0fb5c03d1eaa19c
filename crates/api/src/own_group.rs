//! `apps.tidegate.dev`: CloneSet and UnitedDeployment for a cluster that keeps OpenKruise.
//!
//! The pods of both groups have the same labels, and two workloads may share a name. An owner
//! reference tells their objects apart, and [`MARK`] does where a restore has dropped that.

use kube::core::ApiResource;

pub const NAME: &str = "apps.tidegate.dev";

/// An annotation on all that a workload of this group makes. An object without an owner is adopted
/// by this group only if it has it, and by upstream's group only if it does not.
pub const MARK: &str = "apps.tidegate.dev/managed";

/// An annotation on a workload that the plugin is moving from one group to the other. The operator
/// leaves such a workload alone.
pub const MOVING: &str = "apps.tidegate.dev/moving";

pub(crate) fn resource(upstream: ApiResource) -> ApiResource {
    let api_version = format!("{NAME}/{}", upstream.version);
    ApiResource { group: NAME.into(), api_version, ..upstream }
}
