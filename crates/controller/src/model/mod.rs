//! The types and rules that the kinds share. Nothing here does I/O or reads a clock.

pub mod api_error;
pub mod capacity;
pub mod clock;
pub mod desired;
pub mod event;
pub mod failure;
pub mod group_name;
pub mod guard;
pub mod hash;
pub mod history;
pub mod in_place;
pub mod object;
pub mod options;
pub mod pass;
pub mod planning;
pub mod pod;
pub mod resource;
pub mod rollout;
pub mod scheduling;
pub mod scope;
pub mod source;
pub mod status;
pub mod step;
pub mod stored;
pub mod task;
pub mod workload;
