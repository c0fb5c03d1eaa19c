//! Observe, decide, report, act: one loop for every kind.
//!
//! Each folder imports only those below it.
//!
//! | Folder | Holds |
//! |---|---|
//! | `runtime` | All the I/O: the watches, the client, and the task that runs each workload's passes |
//! | `preview` | What applying a manifest would do, for the plugin |
//! | `kinds` | What each kind decides, as pure functions |
//! | `children` | What a parent knows about the kinds that it runs |
//! | `model` | The types and rules that the kinds share |
//!
//! A pass reads the caches, and a kind decides on a status and on some steps. The status is stored
//! first, as it holds the planner's memory. Then the steps are taken.

mod children;
mod compat;
mod kinds;
mod model;
pub mod preview;
mod runtime;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod testing;

pub use crate::{
    compat::{Settings, run},
    model::options::{GangScheduler, Options, Prometheus},
    runtime::{Error, serve},
};
