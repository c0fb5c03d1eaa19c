//! Every move among three small children, with units that turn ready or break at any step, and
//! writes that land in any order.

use tidegate_planner::subsets::{Holder, ScaleIn, hand_over};

use crate::{explore, lists};

const SIZES: [u32; 4] = [0, 1, 2, 3];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Child {
    target: u32,
    /// Whether each unit is ready.
    units: Vec<bool>,
    receiving: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct World {
    children: Vec<Child>,
    is_ordinal: bool,
    /// The fewest units that may serve: the lower of the two totals, less one for each fault.
    floor: u32,
    faults_left: u32,
    edits_left: u32,
}

fn count(items: impl Iterator) -> u32 {
    items.count().try_into().unwrap()
}

impl World {
    fn serving(&self) -> u32 {
        count(self.children.iter().flat_map(|child| &child.units).filter(|ready| **ready))
    }

    fn holder(&self, child: &Child) -> Holder {
        let serving = Vec::from_iter((0..).zip(&child.units).filter(|u| *u.1).map(|u| u.0));
        Holder {
            target: child.target,
            replicas: count(child.units.iter()),
            serving: count(serving.iter()),
            reserved: 0,
            roomless: 0,
            scale_in: if self.is_ordinal {
                ScaleIn::FromTheTop(serving)
            } else {
                ScaleIn::UnreadyFirst
            },
            receiving: child.receiving,
        }
    }

    /// A pass that stores its status, and of whose writes those for `written` land.
    fn pass(&self, written: impl Fn(usize) -> bool) -> Self {
        let holdings = hand_over(&Vec::from_iter(self.children.iter().map(|c| self.holder(c))));
        let mut next = self.clone();
        for (position, (child, holding)) in next.children.iter_mut().zip(holdings).enumerate() {
            assert!(holding.replicas >= child.target, "growth waits: {self:?}");
            child.receiving = holding.receiving;
            if !self.is_ordinal {
                child.units.sort_by_key(|ready| !ready);
            }
            if written(position) {
                child.units.resize(holding.replicas as usize, false);
            }
        }
        next
    }

    fn with_targets(&self, targets: &[u32]) -> Self {
        let mut next = self.clone();
        next.children.iter_mut().zip(targets).for_each(|(child, &target)| child.target = target);
        next
    }

    fn next(&self) -> Vec<Self> {
        assert!(self.serving() >= self.floor, "capacity was lost: {self:?}");
        self.assert_converges();
        let mut all = Vec::from_iter((0..8).map(|mask| self.pass(|child| mask >> child & 1 == 1)));
        for (position, child) in self.children.iter().enumerate() {
            for (index, &ready) in child.units.iter().enumerate() {
                let mut next = self.clone();
                next.children[position].units[index] = !ready;
                if ready {
                    let Some(faults_left) = self.faults_left.checked_sub(1) else { continue };
                    (next.faults_left, next.floor) = (faults_left, self.floor.saturating_sub(1));
                }
                all.push(next);
            }
        }
        // The same total is shared out anew, in the middle of a move.
        let total: u32 = self.children.iter().map(|child| child.target).sum();
        if self.edits_left > 0 {
            let edits = lists(&SIZES, 3).into_iter().filter(|t| t.iter().sum::<u32>() == total);
            all.extend(edits.map(|targets| Self { edits_left: 0, ..self.with_targets(&targets) }));
        }
        all
    }

    fn assert_converges(&self) {
        let mut world = self.pass(|_| true);
        world.children.iter_mut().for_each(|child| child.units.fill(true));
        let world = world.pass(|_| true).pass(|_| true);
        let rests = |c: &Child| c.units == vec![true; c.target as usize] && !c.receiving;
        assert!(world.children.iter().all(rests), "{self:?} ends in {world:?}");
    }
}

#[test]
fn a_move_loses_no_capacity_and_ends() {
    let allocations =
        Vec::from_iter(lists(&SIZES, 3).into_iter().filter(|a| a.iter().sum::<u32>() <= 4));
    let mut starts = Vec::new();
    for pair in lists(&allocations, 2) {
        let [before, after] = [&pair[0], &pair[1]].map(|counts| counts.iter().sum::<u32>());
        let child = |&n: &u32| Child { target: n, units: vec![true; n as usize], receiving: false };
        starts.extend([false, true].map(|is_ordinal| {
            let children = pair[0].iter().map(child).collect();
            let edits_left = (before == after).into();
            World { children, is_ordinal, floor: before.min(after), faults_left: 1, edits_left }
                .with_targets(&pair[1])
        }));
    }
    println!("moves: {} states", explore(starts, World::next));
}

fn sizes(children: &[Holder]) -> Vec<u32> {
    hand_over(children).iter().map(|holding| holding.replicas).collect()
}

fn child(replicas: u32, serving: u32, target: u32) -> Holder {
    let scale_in = ScaleIn::UnreadyFirst;
    Holder { target, replicas, serving, reserved: 0, roomless: 0, scale_in, receiving: false }
}

#[test]
fn a_giver_shrinks_as_far_as_replacements_are_ready() {
    let receiver = Holder { receiving: true, ..child(6, 2, 6) };
    assert_eq!(sizes(&[child(6, 6, 0), receiver]), [4, 6]);
}

#[test]
fn a_plain_scale_in_does_not_wait_for_a_broken_subset() {
    assert_eq!(sizes(&[child(5, 5, 3), child(5, 0, 3)]), [3, 3]);
}

#[test]
fn a_giver_keeps_units_that_may_serve_again_but_not_those_without_room() {
    assert_eq!(sizes(&[child(6, 4, 0), child(0, 0, 6)]), [6, 6]);
    assert_eq!(sizes(&[Holder { roomless: 2, ..child(6, 4, 0) }, child(0, 0, 6)]), [4, 6]);
}

#[test]
fn a_giver_in_mid_rollout_keeps_its_size_and_with_it_its_own_floor() {
    let giver = Holder { roomless: 1, scale_in: ScaleIn::Unknown, ..child(4, 3, 3) };
    assert_eq!(sizes(&[giver, child(0, 0, 1)]), [4, 1]);
}

#[test]
fn nothing_waits_for_reserved_units() {
    let receiver = Holder { receiving: true, reserved: 1, ..child(4, 3, 4) };
    assert_eq!(sizes(&[receiver, child(2, 2, 1)]), [4, 1]);
}
