//! Visits every state that a world can reach with a bounded number of surprises.
//!
//! Dropped actions and the progress of units are not bounded. Between surprises the states must
//! form no cycle, so every run ends, and the promises say where it may end.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};

use crate::promises::{Breach, Promise};

/// A world, as the explorer sees it.
pub trait Model: Clone + Eq + Hash {
    type Planner: Copy;
    type Plan;

    /// Merges states that differ in nothing that matters.
    fn normalise(&mut self);
    /// Plans, stores the memory, and has the referee judge the plan.
    fn judge(&mut self, planner: Self::Planner) -> (Self::Plan, Vec<Breach>);
    /// How many writes the plan has, each of which may be lost.
    fn writes(plan: &Self::Plan) -> usize;
    /// Makes the writes whose positions are `chosen`.
    fn write(&mut self, plan: &Self::Plan, chosen: impl Fn(usize) -> bool);
    /// What it may turn into by itself.
    fn later(&self) -> Vec<Self>;
    /// What an edit or a fault may turn it into.
    fn surprised(&self, bounds: Bounds) -> Vec<Self>;
    /// Its goal, and a line for the units and the plan.
    fn show(&self, plan: &Self::Plan) -> (String, String);
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub replicas: u32,
    /// The most that maxSurge and maxUnavailable are set to.
    pub budget: u32,
    pub surprises: u8,
}

pub struct Counterexample {
    pub breaches: Vec<Breach>,
    /// From the last state back to the first, as [`Model::show`] gives them.
    path: Vec<(String, String)>,
}

/// Returns the number of states visited.
pub fn explore<M: Model>(
    planner: M::Planner,
    bounds: Bounds,
    starts: impl IntoIterator<Item = M>,
) -> Result<usize, Counterexample> {
    let mut explorer = Explorer { planner, bounds, seen: HashMap::default() };
    for mut start in starts {
        start.normalise();
        explorer.visit(&start, bounds.surprises)?;
    }
    Ok(explorer.seen.len())
}

struct Explorer<M: Model> {
    planner: M::Planner,
    bounds: Bounds,
    seen: HashMap<u64, Visit, BuildHasherDefault<Fingerprint>>,
}

#[derive(Clone, Copy)]
struct Visit {
    surprises_left: u8,
    on_path: bool,
}

type Outcome = Result<(), Counterexample>;

impl<M: Model> Explorer<M> {
    fn visit(&mut self, world: &M, surprises_left: u8) -> Outcome {
        let key = self.seen.hasher().hash_one(world);
        match self.seen.get(&key) {
            Some(visit) if visit.on_path && visit.surprises_left == surprises_left => {
                let breaches = vec![(Promise::Rest, "nothing is created and removed in a loop")];
                return Err(Counterexample { breaches, path: Vec::new() });
            }
            Some(visit) if visit.surprises_left >= surprises_left => return Ok(()),
            _ => self.seen.insert(key, Visit { surprises_left, on_path: true }),
        };

        let mut planned = world.clone();
        let (plan, breaches) = planned.judge(self.planner);
        let outcome = if breaches.is_empty() {
            self.go_on(world, &planned, &plan, surprises_left)
        } else {
            Err(Counterexample { breaches, path: Vec::new() })
        };
        self.seen.insert(key, Visit { surprises_left, on_path: false });
        outcome.map_err(|mut found| {
            found.path.push(world.show(&plan));
            found
        })
    }

    /// Applies every subset of the plan, lets time pass, and springs every surprise.
    fn go_on(&mut self, world: &M, planned: &M, plan: &M::Plan, left: u8) -> Outcome {
        for subset in (u32::from(planned == world)..1 << M::writes(plan)).rev() {
            let mut next = planned.clone();
            next.write(plan, |position| subset >> position & 1 == 1);
            next.normalise();
            self.visit(&next, left)?;
        }
        self.branch(world, world.later(), left)?;
        let Some(left) = left.checked_sub(1) else { return Ok(()) };
        self.branch(world, world.surprised(self.bounds), left)
    }

    fn branch(&mut self, world: &M, branches: Vec<M>, left: u8) -> Outcome {
        branches.into_iter().try_for_each(|mut next| {
            next.normalise();
            if next == *world { Ok(()) } else { self.visit(&next, left) }
        })
    }
}

/// A quick 64-bit hash. Among ten million states, the odds of a collision are three in a million.
#[derive(Default)]
struct Fingerprint(u64);

impl Hasher for Fingerprint {
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            let mixed = self.0 ^ u64::from_le_bytes(word) ^ 0x2d35_8dcc_aa6c_78a5;
            let product = u128::from(mixed) * 0x9e37_79b9_7f4a_7c15;
            self.0 = product as u64 ^ (product >> 64) as u64;
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

impl fmt::Debug for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?}", self.breaches)?;
        let mut last_goal = None;
        for (goal, step) in self.path.iter().rev() {
            if last_goal.replace(goal) != Some(goal) {
                writeln!(f, "{goal}")?;
            }
            writeln!(f, "  {step}")?;
        }
        Ok(())
    }
}
