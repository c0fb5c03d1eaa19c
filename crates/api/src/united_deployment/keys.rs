//! Labels and annotations. Ours are not under `tidegate.dev/`, which holds the user's settings.

/// On a child, in its selector and on its pods.
pub const SUBSET: &str = "apps.kruise.io/subset-name";
/// On a child and its pods: `<UnitedDeployment>-<hash>`.
pub const REVISION: &str = "apps.kruise.io/controller-revision-hash";
/// On a child: the subset's patch as JSON, or nothing.
pub const PATCH: &str = "apps.kruise.io/subset-patch";
/// On a pod, where unschedulable pods are reserved: "true" or "false".
pub const RESERVED: &str = "apps.kruise.io/united-deployment-reserved-pod";

/// On a pod: a hash of the subset's node term, tolerations and patch, which are in no revision.
pub const SUBSET_HASH: &str = "uniteddeployment.tidegate.dev/subset-hash";
/// On a child: what was last written to it, apart from its replicas and pod templates.
pub const APPLIED: &str = "uniteddeployment.tidegate.dev/applied";
