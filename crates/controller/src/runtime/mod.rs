//! All the I/O, for any kind.
//!
//! Watches fill a [`cache`] per resource and wake the workload that an object belongs to. Each
//! workload has a task ([`dispatch`]) that runs one pass ([`reconcile`]) after another, and makes
//! the writes that it decides on ([`act`]).

mod act;
mod cache;
mod cluster;
mod dispatch;
mod events;
mod metrics;
mod nodes;
mod observe;
mod prometheus;
mod reconcile;
mod serve;
mod takeover;

pub use serve::{Error, serve};
