//! Runs the planner for roles wave by wave. A group counts as serving only if it is usable.

use tidegate_api::resources::Resources;
use tidegate_planner::{Health, Identity, Revision, Unit, Verdict, Wait, roles};

use super::{
    waves::{MOST_WORK, Outcome, Release, RoleWaves, TooLarge, Wave, check_size},
    workload::{Part, Workload},
};
use crate::model::desired::Route;

const OLD: Revision = Revision(0);
const NEW: Revision = Revision(1);

/// By role, why its groups are recreated.
pub fn changes<'a>(
    old: Option<&'a Workload>,
    new: &'a Workload,
) -> impl Iterator<Item = (Option<String>, Route)> {
    let before =
        old.filter(|old| !old.makes_the_same_pods_as(new)).into_iter().flat_map(|old| &old.parts);
    before.filter_map(|before| {
        let part = new.parts.iter().find(|part| part.subset == before.subset)?;
        let route = match part.pods.route_from(&before.pods, false) {
            Route::Unchanged => {
                Route::Recreate { field: "the set's new revision".into(), obstacle: None }
            }
            route => route,
        };
        Some((part.subset.clone(), route))
    })
}

struct Run<'a> {
    goal: roles::Goal,
    memory: roles::Memory,
    slices: Vec<Vec<roles::Child>>,
    /// What each child of a slice is made from.
    parts: Vec<&'a Part>,
    /// The roles of the new version, and then those that only the old one has.
    names: Vec<&'a str>,
}

pub fn simulate(
    old: Option<&Workload>,
    new: &Workload,
    release: Release,
) -> Result<Outcome, TooLarge> {
    check_size(old, new)?;
    let mut run = Run::at_rest(old, new);
    let mut outcome = Outcome::starting_at(sum(run.waves()), run.requests());
    let role =
        |(name, start): (&&str, _)| RoleWaves { name: (*name).into(), start, waves: Vec::new() };
    outcome.roles = run.names.iter().zip(run.waves()).map(role).collect();
    let (mut before, mut work) = (run.slices.clone(), 0);
    run.slices.truncate(new.slices() as usize);
    loop {
        let mut verdict = roles::Verdict::Progressing;
        while verdict == roles::Verdict::Progressing {
            let step = roles::step(&run.goal, &run.memory, &run.slices);
            (run.memory, verdict) = (step.memory, step.verdict);
            // One child may grow before another has shrunk.
            for towards in [u32::max, u32::min] {
                for (child, &size) in
                    run.slices.iter_mut().flatten().zip(step.sizes.iter().flatten())
                {
                    resize(child, towards(child.size, size), Health::NotReady);
                }
                outcome.note(sum(run.waves()), run.requests());
            }
            // A step looks at each group a few dozen times.
            work += 32 * (u64::from(outcome.end.units()) + 1);
            if work >= MOST_WORK {
                return Err(TooLarge::Work);
            }
        }
        if run.slices != before {
            outcome.waves.push(outcome.end);
            outcome
                .roles
                .iter_mut()
                .zip(run.waves())
                .for_each(|(role, wave)| role.waves.push(wave));
        }
        if !run.turn_ready(release) {
            if verdict != roles::Verdict::Done {
                outcome.verdict = Verdict::Waiting(Wait::NotReady { unit: 0 });
            }
            return Ok(outcome);
        }
        before = run.slices.clone();
    }
}

fn sum(waves: Vec<Wave>) -> Wave {
    waves.into_iter().fold(Wave::default(), |sum, Wave { old, new, starting }| Wave {
        old: sum.old + old,
        new: sum.new + new,
        starting: sum.starting + starting,
    })
}

impl<'a> Run<'a> {
    fn at_rest(old: Option<&'a Workload>, new: &'a Workload) -> Self {
        let replaced = old.filter(|old| !old.makes_the_same_pods_as(new));
        let running = if replaced.is_some() { OLD } else { NEW };
        let earlier = replaced.into_iter().flat_map(|old| &old.parts).map(|part| (OLD, part));
        let all = Vec::from_iter(new.parts.iter().map(|part| (NEW, part)).chain(earlier));
        let mut names = Vec::new();
        let empty = Vec::from_iter(all.iter().map(|&(revision, part)| {
            let name = part.subset.as_deref().unwrap_or_default();
            let position = names.iter().position(|&known| known == name).unwrap_or(names.len());
            names.extend((position == names.len()).then_some(name));
            // The newest groups are the last to turn ready, so both identities shed the same.
            roles::Child::new(revision, position, Identity::Ordinal)
        }));

        let old_slices = old.map_or(0, Workload::slices) as usize;
        let mut slices = vec![empty; old_slices.max(new.slices() as usize)];
        for part in old.iter().flat_map(|old| &old.parts) {
            let at = all
                .iter()
                .position(|(revision, own)| (*revision, &own.subset) == (running, &part.subset));
            for child in slices.iter_mut().take(old_slices).filter_map(|slice| slice.get_mut(at?)) {
                resize(child, part.pods.goal.replicas, Health::Available);
            }
        }
        let mut memory = roles::Memory::default();
        (memory.stable, memory.target) = (old.map(|_| running), Some(running));
        let goal = new.roles_goal(NEW).unwrap_or_else(|| roles::Goal::new(NEW, Vec::new()));
        Self { goal, memory, slices, parts: all.into_iter().map(|(_, part)| part).collect(), names }
    }

    /// Returns whether any group did. A revision that is stable has been seen to work.
    fn turn_ready(&mut self, release: Release) -> bool {
        let works = release == Release::Works || self.memory.stable == Some(NEW);
        let groups = self.slices.iter_mut().flatten().flat_map(|child| &mut child.groups);
        let starting =
            groups.filter(|group| !group.is_serving() && (works || group.revision == OLD));
        starting.map(|group| group.health = Health::Available).count() > 0
    }

    /// For each role.
    fn waves(&self) -> Vec<Wave> {
        let mut waves = vec![Wave::default(); self.names.len()];
        for slice in &self.slices {
            for (child, usable) in slice.iter().zip(roles::usable(&self.goal, slice)) {
                let wave = &mut waves[child.role];
                *if child.revision == NEW { &mut wave.new } else { &mut wave.old } += usable;
                wave.starting += child.size - usable;
            }
        }
        waves
    }

    fn requests(&self) -> Resources {
        let children = self.slices.iter().flat_map(|slice| slice.iter().zip(&self.parts));
        children.map(|(child, part)| part.pods.requests.clone().times(child.size)).sum()
    }
}

fn resize(child: &mut roles::Child, size: u32, health: Health) {
    let added = (child.size..size).map(|index| Unit { index, ..Unit::new(child.revision, health) });
    child.groups.extend(added);
    child.groups.truncate(size as usize);
    child.size = size;
}
