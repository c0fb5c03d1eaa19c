//! Checks of `drain::step`: the same world, in which an eviction is one more surprise.

mod exhaustive;
mod promises;
mod traces;
mod world;
