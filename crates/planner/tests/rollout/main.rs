//! Checks of `plan` itself: by example, exhaustively for small sizes, and at random for large ones.

#![expect(clippy::unwrap_used, clippy::expect_used, reason = "a failed check should panic")]

// The machinery.
mod explore;
mod history;
mod notation;
mod promises;
mod step;
mod story;
mod world;

// The tests.
mod arithmetic;
mod drains;
mod exhaustive;
mod lifecycles;
mod random;
mod reported_faults;
mod saboteurs;
mod traces;
mod wording;
mod wrong_turns;
