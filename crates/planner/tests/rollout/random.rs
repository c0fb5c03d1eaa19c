//! Seeded runs at sizes that cannot be explored, and inputs that no world would reach.

use fastrand::Rng;
use tidegate_planner::{
    Action, Amount, CREATE_BATCH, GiveBack, Goal, Health, Identity, Lifecycle, Memory, Replacement,
    Revision, Rollout, SurgeFirst, Unit, UpdateMethod, Updates, Verdict,
};

use crate::step::{Plan, Stored, plan};
use crate::world::{Pods, Surprise, World};

#[test]
fn workloads_of_up_to_a_thousand_keep_the_promises_and_converge() {
    for (most_replicas, seeds) in [(8, 0..6000), (60, 6000..7000), (1000, 7000..7100)] {
        for seed in seeds {
            let mut run = Run::start(seed, most_replicas);
            (0..60).for_each(|_| run.stumble());
            run.converge();
        }
    }
}

struct Run {
    seed: u64,
    rng: Rng,
    most_replicas: u32,
    world: World,
}

impl Run {
    fn start(seed: u64, most_replicas: u32) -> Self {
        let mut rng = Rng::with_seed(seed);
        let identity = pick(&mut rng, [Identity::Ordinal, Identity::Anonymous]);
        let replicas = pick(&mut rng, [most_replicas, most_replicas / 2]);
        let world = World {
            pods: pick(&mut rng, [Pods::Prompt, Pods::Slow, Pods::Hooked]),
            update: pick(&mut rng, [UpdateMethod::Recreate, UpdateMethod::InPlace]),
            ..World::at_rest(Goal::new(identity, Revision(0), replicas))
        };
        Self { seed, rng, most_replicas, world }
    }

    /// One round in which things go wrong: edits, faults, lost actions and uneven progress.
    fn stumble(&mut self) {
        while self.rng.u8(..3) == 0 {
            let surprise = self.surprise();
            self.world.suffer(surprise);
        }
        let (actions, odds) = (self.plan().actions, self.rng.f32() * 2.0);
        self.world.apply(actions.iter().filter(|_| self.rng.f32() < odds));
        let odds = self.rng.f32();
        for unit in (0..self.world.units.len()).rev() {
            if self.rng.f32() < odds {
                self.world.advance(unit);
            }
        }
        if self.rng.bool() {
            self.world.let_the_wait_pass();
        }
    }

    fn converge(mut self) {
        let goal = &mut self.world.goal;
        (goal.paused, goal.updates) = (false, Updates::Automatic);
        // Even one unit at a time takes only a few rounds each.
        for _ in 0..10 * (self.world.units.len() + goal.replicas as usize + 2) {
            let plan = self.plan();
            if plan.verdict == Verdict::Done {
                return;
            }
            self.world.apply(&plan.actions);
            (0..self.world.units.len()).rev().for_each(|unit| self.world.advance(unit));
        }
        assert_eq!(self.plan().verdict, Verdict::Done, "seed {}", self.seed);
    }

    fn plan(&mut self) -> Plan {
        let (plan, breaches) = self.world.plan(plan);
        assert_eq!(breaches, [], "seed {}: {}", self.seed, self.world.describe(&plan));
        plan
    }

    fn surprise(&mut self) -> Surprise {
        let unit = self.rng.choice(0..self.world.units.len());
        match (self.rng.u8(..24), unit) {
            (0..2, Some(unit)) => Surprise::Break(unit),
            (2..4, Some(unit)) => Surprise::Lose(unit),
            (4, Some(unit)) => Surprise::Mark(unit),
            (5, _) => Surprise::FillCluster,
            (6, _) => Surprise::LoseStatus,
            _ => Surprise::Edit(self.edit()),
        }
    }

    fn edit(&mut self) -> Goal {
        let (mut goal, rng) = (self.world.goal, &mut self.rng);
        let count = Amount::Count(rng.u32(..=self.most_replicas / 3));
        let percent = Amount::Percent(rng.u32(..=110));
        let amount = pick(rng, [Amount::Count(0), count, percent]);
        match rng.u8(..16) {
            0..4 => goal.target = Revision(rng.u32(..4)),
            4..6 => goal.replicas = rng.u32(..=self.most_replicas),
            6..8 => goal.max_surge = amount,
            8..10 => goal.max_unavailable = amount,
            10 => goal.partition = amount,
            11 => goal.paused = rng.u8(..3) == 0,
            12 => goal.surge_first = pick(rng, WAITS),
            13 => goal.updates = pick(rng, [Updates::Automatic, Updates::OnDelete]),
            14 => goal.replacement = pick(rng, REPLACEMENTS),
            _ => goal.scale_up_limit = pick(rng, [None, Some(amount)]),
        }
        goal
    }
}

const WAITS: [SurgeFirst; 3] = [SurgeFirst::Default, SurgeFirst::Explicit, SurgeFirst::Off];
const REPLACEMENTS: [Replacement; 2] =
    [Replacement::TerminationStarted, Replacement::TerminationComplete];

fn pick<T: Copy, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    choices[rng.usize(..N)]
}

#[test]
fn any_input_gives_a_well_formed_plan() {
    for seed in 0..200_000 {
        let rng = &mut Rng::with_seed(seed);
        let (goal, memory) = (wild_goal(rng), wild_memory(rng));
        let units: Vec<_> = (0..rng.u8(..8)).map(|_| wild_unit(rng)).collect();
        let done = GiveBack::Done { unavailable: wild_number(rng) };
        let give_back = pick(rng, [GiveBack::NotDue, GiveBack::Waiting, GiveBack::WaitOver, done]);
        let Plan { actions, verdict, .. } =
            plan(&goal, &Stored { memory, give_back, ..Stored::default() }, &units);

        let mut named = vec![false; units.len()];
        for action in &actions {
            if let Action::Remove { unit, .. }
            | Action::UpdateInPlace { unit, .. }
            | Action::Revive { unit, .. } = *action
            {
                assert!(!std::mem::replace(&mut named[unit], true), "seed {seed}: named twice");
            }
        }
        assert!(actions.len() <= units.len() + CREATE_BATCH as usize, "seed {seed}");
        assert!(verdict.unit().is_none_or(|unit| unit < units.len()), "seed {seed}");
    }
}

fn wild_number(rng: &mut Rng) -> u32 {
    pick(rng, [0, 1, 2, 3, 4, 100, u32::MAX / 2, u32::MAX - 1, u32::MAX])
}

fn wild_amount(rng: &mut Rng) -> Amount {
    pick(rng, [Amount::Count, Amount::Percent])(wild_number(rng))
}

fn wild_goal(rng: &mut Rng) -> Goal {
    let identity = pick(rng, [Identity::Ordinal, Identity::Anonymous]);
    Goal {
        max_surge: wild_amount(rng),
        max_unavailable: wild_amount(rng),
        partition: wild_amount(rng),
        paused: rng.bool(),
        updates: pick(rng, [Updates::Automatic, Updates::OnDelete]),
        surge_first: pick(rng, WAITS),
        replacement: pick(rng, REPLACEMENTS),
        scale_up_limit: rng.bool().then(|| wild_amount(rng)),
        ..Goal::new(identity, Revision(rng.u32(..3)), wild_number(rng))
    }
}

fn wild_memory(rng: &mut Rng) -> Memory {
    let rollout = rng.bool().then(|| Rollout {
        target: Revision(rng.u32(..3)),
        added_replicas: wild_number(rng),
        most_served: wild_number(rng),
        wait_expired: rng.bool(),
    });
    let stable = rng.bool().then(|| Revision(rng.u32(..3)));
    Memory { stable, replicas: wild_number(rng), rollout }
}

fn wild_unit(rng: &mut Rng) -> Unit {
    use Health::{Available, NoRoom, NoRoomOverdue, NotReady, Ready};
    use Lifecycle::{Active, HeldForRemoval, HeldForUpdate, Marked, Terminating, Updating};
    use UpdateMethod::{Impossible, InPlace, Recreate};

    let held = HeldForRemoval { revivable: rng.bool() };
    Unit {
        index: wild_number(rng),
        revision: Revision(rng.u32(..3)),
        health: pick(rng, [NoRoomOverdue, NoRoom, NotReady, Ready, Available]),
        lifecycle: pick(rng, [Active, Active, Marked, HeldForUpdate, Updating, held, Terminating]),
        update: pick(rng, [Recreate, InPlace, Impossible]),
        scale_in_rank: wild_number(rng),
        update_rank: wild_number(rng),
    }
}
