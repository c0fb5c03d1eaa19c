//! What a parent knows about the kinds of child that it runs. The preview uses it too.

pub mod controls;
pub mod evictions;
pub mod hash;
pub mod holdup;
pub mod pacing;
pub mod serving;
