//! A cluster that exists only in memory, and whose clock a test moves.
//!
//! The shipped passes of every kind run in it on real JSON objects, parents and children together.
//! So a wait of minutes takes no time, and the same events always have the same outcome.
//!
//! | Module | Stands for |
//! |---|---|
//! | [`store`] | The API server, with admission and the garbage collector |
//! | [`nodes`], [`kubelet`] | The scheduler and the kubelets |
//! | [`evictor`] | `kubectl drain`, and the eviction webhook |
//! | [`operator`] | tidegate's watches and its client |
//! | [`cluster`] | All of them, as a test drives them |
//! | [`stories`] | Users and accidents, and the properties that must hold throughout |

mod census;
mod cluster;
mod evictor;
mod kubelet;
mod manifests;
mod nodes;
mod object;
mod operator;
mod patch;
mod policy;
mod store;
mod stories;
mod tests;

/// A third of the stories' time would go to the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const CLAIM: &str = "PersistentVolumeClaim";
const REVISION: &str = "ControllerRevision";
