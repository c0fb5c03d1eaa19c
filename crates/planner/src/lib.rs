//! Rollout steps and replica allocation, as pure functions.
//!
//! [`plan`] looks at the units that exist and says what to do next. It is level-triggered: any
//! subset of a plan's actions may be applied, in any order, and the promises still hold. The caller
//! stores [`Plan::memory`] first, then acts, and plans again once it has seen its own writes.
//!
//! ```
//! use tidegate_planner::{Action, Cause, Goal, Health, Identity, Memory, Revision, Unit, plan};
//!
//! let (old, new) = (Revision(1), Revision(2));
//! let goal = Goal {
//!     max_surge: 1.into(),
//!     max_unavailable: 0.into(),
//!     ..Goal::new(Identity::Ordinal, new, 1)
//! };
//! let step = plan(&goal, &Memory::default(), &[Unit::new(old, Health::Available)]);
//!
//! let surge = Action::Create { revision: new, index: Some(1), cause: Cause::Surge };
//! assert_eq!(step.actions, [surge]);
//! assert_eq!(step.memory.stable, Some(old));
//! ```

#![warn(missing_docs)]

mod action;
mod budget;
mod census;
mod compat;
mod create;
pub mod drain;
mod explain;
mod goal;
pub mod guard;
mod memory;
mod no_room;
mod pace;
mod retire;
pub mod roles;
pub mod subsets;
mod unit;
mod verdict;

pub use action::{Action, Cause};
pub use budget::{Amount, Budget};
pub use create::CREATE_BATCH;
pub use goal::{Goal, Identity, MinReady, Replacement, SurgeFirst, Updates};
pub use guard::Promotion;
pub use memory::{Memory, Rollout};
pub use no_room::GiveBack;
pub use unit::{Health, Lifecycle, Revision, Unit, UpdateMethod};
pub use verdict::{Blocker, Hold, Remedy, Verdict, Wait};

/// The next step towards a goal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// What to do now. None of them depends on another, and no unit is named twice.
    pub actions: Vec<Action>,
    /// How things stand: [`Verdict::Progressing`] exactly when there are actions.
    pub verdict: Verdict,
    /// To be stored before any action is applied, and passed to the next call.
    pub memory: Memory,
    /// The figures that this plan kept to.
    pub budget: Budget,
}

/// Decides the next step from `units` towards `goal`, for a caller that times no second wait for
/// room. See [`plan_with`].
#[must_use]
pub fn plan(goal: &Goal, memory: &Memory, units: &[Unit]) -> Plan {
    plan_with(goal, Promotion::Allowed, memory, GiveBack::NotDue, units).0
}

/// Decides the next step from `units` towards `goal`. The [`GiveBack`] is stored with the memory.
///
/// Time and memory depend on the number of units, not on the number of replicas.
#[must_use]
pub fn plan_with(
    goal: &Goal,
    promotion: Promotion,
    memory: &Memory,
    give_back: GiveBack,
    units: &[Unit],
) -> (Plan, GiveBack) {
    let scaled_up = goal.replicas > memory.replicas;
    let give_back = if memory.rolls_to(goal.target) { give_back } else { GiveBack::NotDue };
    let memory = memory.observe(goal, promotion, units);
    let mut census = census::Census::take(goal, &memory, units);
    let give_back = give_back.observe(&census);
    if let GiveBack::Done { unavailable } = give_back {
        census.given_back = Some(unavailable);
    }
    let pace = pace::Pace::of(&census);

    let retired = retire::retire(&census, &pace);
    let created = create::create(&census, &pace, &retired, scaled_up);

    let mut actions = retired.actions;
    actions.extend(created);
    let verdict = if actions.is_empty() { explain::idle(&census) } else { Verdict::Progressing };
    (Plan { actions, verdict, memory, budget: census.budget }, give_back)
}

/// The number of items, in the type that replicas are counted in.
fn count(items: impl IntoIterator) -> u32 {
    u32::try_from(items.into_iter().count()).unwrap_or(u32::MAX)
}

/// Saturates at `u32::MAX`.
fn narrow(number: u64) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}
