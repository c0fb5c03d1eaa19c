//! The scenarios. Each module lists its own.

mod admission;
pub mod bad_release;
mod beside;
pub mod blue_green;
mod certificates;
pub mod checks;
mod clones;
pub mod drains;
mod groups;
pub mod guarded;
mod harness;
mod observability;
mod plugin;
mod production;
mod restore;
mod roles;
pub mod run_plugin;
mod sequences;
mod spread;
pub mod subsets;
mod takeover;
mod transcripts;
pub mod zero_downtime;

use crate::{Release, Scenario};

pub const V1: Release = Release::Image("v1");
pub const V2: Release = Release::Image("v2");
pub const MISSING: Release = Release::Image("missing");

pub fn all() -> Vec<Scenario> {
    let modules = [
        blue_green::scenarios(),
        bad_release::scenarios(),
        zero_downtime::scenarios(),
        subsets::scenarios(),
        groups::scenarios(),
        clones::scenarios(),
        spread::scenarios(),
        roles::scenarios(),
        drains::scenarios(),
        guarded::scenarios(),
        sequences::scenarios(),
        plugin::scenarios(),
        transcripts::scenarios(),
        restore::scenarios(),
        takeover::scenarios(),
        beside::scenarios(),
        production::scenarios(),
        observability::scenarios(),
        admission::scenarios(),
        certificates::scenarios(),
        harness::scenarios(),
    ];
    modules.into_iter().flatten().collect()
}
