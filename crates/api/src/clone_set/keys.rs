//! Upstream's labels and annotations.

pub const INSTANCE_ID: &str = "apps.kruise.io/cloneset-instance-id";
/// On a pod: `<set>-<hash>`.
pub const CONTROLLER_REVISION: &str = "controller-revision-hash";
pub const TEMPLATE_HASH: &str = "pod-template-hash";
pub const LIFECYCLE_STATE: &str = "lifecycle.apps.kruise.io/state";
pub const LIFECYCLE_TIMESTAMP: &str = "lifecycle.apps.kruise.io/timestamp";
/// On a ControllerRevision: the hash.
pub const REVISION_HASH: &str = "controller.kubernetes.io/hash";
