//! Every small set of rules, through every sequence of totals.

use proptest::prelude::*;
use tidegate_planner::Amount::{self, Count, Percent};
use tidegate_planner::subsets::{Room, Scheduling, Subset, allocate};

use crate::{explore, lists, table::subsets};

const MOST: u32 = 14;
const SHARES: [&str; 10] = ["-", "0", "2", "0%", "10%", "25%", "33%", "50%", "75%", "100%"];
const COUNT_BOUNDS: [&str; 7] = ["0..", "1..", "3..", "..0", "..2", "1..2", "2..5"];
const PERCENT_BOUNDS: [&str; 7] = ["0..", "2..", "..3", "25%..", "50%..", "..25%", "10%..50%"];

fn rule_sets(choices: &[&str], most_subsets: usize) -> impl Iterator<Item = String> {
    (1..=most_subsets).flat_map(|length| lists(choices, length)).map(|rules| rules.join(", "))
}

/// As admission allows them: some subset takes what the others cannot.
fn bounded(choices: &[&str]) -> impl Iterator<Item = String> {
    rule_sets(choices, 3).filter(|rules| subsets(rules).iter().any(|subset| subset.max.is_none()))
}

fn with_current<'a>(subsets: &[Subset<'a>], counts: &[u32]) -> Vec<Subset<'a>> {
    subsets.iter().zip(counts).map(|(subset, &current)| Subset { current, ..*subset }).collect()
}

fn hundredths(amount: Amount, total: u32) -> u64 {
    match amount {
        Count(count) => 100 * u64::from(count),
        Percent(percent) => u64::from(percent) * u64::from(total),
    }
}

fn rounded(amount: Amount, total: u32) -> u32 {
    ((hundredths(amount, total) + 50) / 100).try_into().unwrap()
}

/// What upstream allocates, where it allocates at all.
fn upstream(total: u32, subsets: &[Subset]) -> Option<Vec<u32>> {
    let mut counts = vec![0; subsets.len()];
    let mut left = total;
    if subsets.iter().any(|subset| subset.min.or(subset.max).is_some()) {
        let mins = subsets.iter().map(|subset| subset.min.map_or(0, |min| rounded(min, total)));
        let maxes = subsets.iter().map(|subset| subset.max.map_or(total, |m| rounded(m, total)));
        for (position, level) in mins.enumerate().chain(maxes.enumerate()) {
            let added = level.saturating_sub(counts[position]).min(left);
            (counts[position], left) = (counts[position] + added, left - added);
        }
        return Some(counts);
    }
    for (count, subset) in counts.iter_mut().zip(subsets) {
        *count = subset.replicas.map_or(0, |replicas| rounded(replicas, total));
        left = left.checked_sub(*count)?;
    }
    let unset = Vec::from_iter((0..subsets.len()).filter(|&at| subsets[at].replicas.is_none()));
    for &position in unset.iter().rev().cycle().take(left as usize) {
        counts[position] += 1;
    }
    (left == 0 || !unset.is_empty()).then_some(counts)
}

/// Allocates, and checks what must hold whatever came before.
fn checked(total: u32, scheduling: Scheduling, subsets: &[Subset]) -> Vec<u32> {
    let counts = allocate(Some(total), scheduling, subsets);
    let case = || format!("{scheduling:?} {total} over {subsets:#?} gives {counts:?}");
    let pairs = || subsets.iter().zip(counts.iter().map(|&count| u64::from(count)));

    let number = |subset: &Subset| match subset.replicas {
        Some(Count(count)) => Some(u64::from(count)),
        _ => None,
    };
    assert!(pairs().all(|(s, count)| number(s).is_none_or(|n| n == count)), "number: {}", case());
    let fixed: u64 = subsets.iter().filter_map(number).sum();
    let can_stretch = subsets.iter().any(|s| matches!(s.replicas, None | Some(Percent(1..))));
    let closest = if can_stretch { fixed.max(total.into()) } else { fixed };
    assert_eq!(pairs().map(|(_, count)| count).sum::<u64>(), closest, "sum: {}", case());

    let unset = || pairs().filter(|(s, _)| s.replicas.is_none()).map(|(_, count)| count);
    let is_split =
        scheduling == Scheduling::Fixed && pairs().all(|(s, _)| s.min.or(s.max).is_none());
    assert!(!is_split || unset().max() <= unset().min().map(|least| least + 1), "even: {}", case());

    let least = |s: &Subset| s.min.map_or(0, |min| hundredths(min, total) / 100);
    let most = |s: &Subset| {
        let up = |bound| hundredths(bound, total).div_ceil(100);
        s.max.map_or(u64::MAX, up).max(s.min.map_or(0, up))
    };
    let mins_fit = subsets.iter().map(least).sum::<u64>() <= total.into();
    assert!(!mins_fit || pairs().all(|(s, count)| count >= least(s)), "minimum: {}", case());
    assert!(pairs().all(|(s, count)| count <= most(s)), "maximum: {}", case());

    let again = allocate(Some(total), scheduling, &with_current(subsets, &counts));
    assert_eq!(again, counts, "rest: {}", case());
    counts
}

/// Whether the minimums fit into `total`, but not without taking from a subset or adding to one.
fn is_forced(subsets: &[Subset], total: u32) -> bool {
    let least = |s: &Subset| s.min.map_or(0, |min| hundredths(min, total) / 100);
    let sum = |each: &dyn Fn(&Subset) -> u64| subsets.iter().map(each).sum::<u64>();
    let room = sum(&|s| s.current.into()).max(total.into());
    let is_short = subsets.iter().any(|s| least(s) > s.current.into());
    let shrinks = room > total.into();
    sum(&least) <= total.into()
        && is_short
        && (shrinks || sum(&|s| least(s).max(s.current.into())) > room)
}

/// Whether upstream rounded three or more percentages up, so that the subsets that share the
/// remainder have less than is left of `total` even if each percentage is rounded up again.
fn starves_the_rest(subsets: &[Subset], total: u32) -> bool {
    let (mut percentages, mut most) = (0, 0);
    for subset in subsets {
        percentages += u32::from(matches!(subset.replicas, Some(Percent(_))));
        let share =
            subset.replicas.map_or(u64::MAX, |share| hundredths(share, total).div_ceil(100));
        most += share.min(subset.current.into());
    }
    let shrinks = subsets.iter().map(|subset| subset.current).sum::<u32>() > total;
    percentages >= 3 && shrinks && most < total.into()
}

/// Follows every sequence of totals, from nothing and from what upstream leaves. Returns the
/// number of states, and the changes of the total that moved a replica between subsets.
fn follow_totals(rules: &str, scheduling: Scheduling) -> (usize, Vec<String>) {
    let subsets = subsets(rules);
    let fresh = (0..=MOST).map(|total| (total, checked(total, scheduling, &subsets)));
    let taken_over = (0..=MOST).filter_map(|total| {
        let theirs = upstream(total, &subsets)?;
        Some((total, checked(total, scheduling, &with_current(&subsets, &theirs))))
    });
    let moves = std::cell::RefCell::new(Vec::new());
    let states = explore(fresh.chain(taken_over).collect(), |(total, before)| {
        let standing = with_current(&subsets, before);
        let next = |new_total: u32| {
            let after = checked(new_total, scheduling, &standing);
            let direction = new_total.cmp(total);
            let mut changes = after.iter().zip(before).filter(|(new, old)| new != old);
            if changes.any(|(new, old)| new.cmp(old) != direction)
                && !is_forced(&standing, new_total)
                && !starves_the_rest(&standing, new_total)
            {
                moves.borrow_mut().push(format!("{rules}: {before:?} to {after:?}"));
            }
            (new_total, after)
        };
        (0..=MOST).map(next).collect()
    });
    (states, moves.into_inner())
}

fn assert_nothing_moves(rule_sets: impl Iterator<Item = String>, scheduling: Scheduling) {
    let (mut states, mut moves) = (0, Vec::new());
    for rules in rule_sets {
        let (more_states, more_moves) = follow_totals(&rules, scheduling);
        states += more_states;
        moves.extend(more_moves);
    }
    println!("{scheduling:?}: {states} allocations, each taken to every total up to {MOST}");
    assert!(moves.is_empty(), "{} moves: {:#?}", moves.len(), &moves[..moves.len().min(20)]);
}

#[test]
fn a_change_of_the_total_moves_nothing_between_shares() {
    let of_four = lists(&["-", "1", "10%", "25%", "35%"], 4).into_iter().map(|r| r.join(", "));
    assert_nothing_moves(rule_sets(&SHARES, 3).chain(of_four), Scheduling::Fixed);
}

#[test]
fn a_change_of_the_total_moves_nothing_between_bounds() {
    for scheduling in [Scheduling::Fixed, Scheduling::Adaptive, Scheduling::Reserving] {
        assert_nothing_moves(bounded(&COUNT_BOUNDS), scheduling);
    }
}

#[test]
fn percentage_bounds_move_nothing() {
    assert_nothing_moves(bounded(&PERCENT_BOUNDS), Scheduling::Fixed);
}

#[test]
fn what_upstream_allocated_stays() {
    let all = rule_sets(&SHARES, 4).chain(bounded(&COUNT_BOUNDS)).chain(bounded(&PERCENT_BOUNDS));
    for rules in all {
        let subsets = subsets(&rules);
        for total in 0..=MOST {
            let mins: u32 = subsets.iter().filter_map(|s| Some(rounded(s.min?, total))).sum();
            let Some(theirs) = upstream(total, &subsets).filter(|_| mins <= total) else {
                continue;
            };
            let ours = allocate(Some(total), Scheduling::Fixed, &with_current(&subsets, &theirs));
            assert_eq!(ours, theirs, "{rules}");
        }
    }
}

#[test]
fn a_percentage_is_within_one_replica_of_its_share() {
    for rules in rule_sets(&SHARES[3..], 2).map(|rules| format!("{rules}, -")) {
        let subsets = subsets(&rules);
        for (total, before) in
            (0..=MOST).flat_map(|t| lists(&[0, 1, 3, 6], 3).into_iter().map(move |b| (t, b)))
        {
            let shares = || subsets.iter().filter_map(|s| Some(hundredths(s.replicas?, total)));
            let counts = checked(total, Scheduling::Fixed, &with_current(&subsets, &before));
            let is_near =
                |(share, &count): (u64, &u32)| share.abs_diff(100 * u64::from(count)) < 100;
            let is_overbooked = shares().sum::<u64>() > 100 * u64::from(total);
            assert!(is_overbooked || shares().zip(&counts).all(is_near), "{rules}: {counts:?}");
        }
    }
}

/// Every way in which three subsets of up to three replicas can be full.
fn crowded(rules: &str) -> impl Iterator<Item = Vec<Subset<'static>>> {
    let full = |holds| Room::Full { holds };
    let states = [(0, Room::Open), (2, Room::Open), (0, full(0)), (3, full(1)), (2, full(2))];
    let subsets = subsets(rules);
    lists(&states, subsets.len()).into_iter().map(move |states| {
        let stand =
            |(subset, (current, room)): (&Subset<'static>, _)| Subset { current, room, ..*subset };
        subsets.iter().zip(states).map(stand).collect()
    })
}

fn room_of(subset: &Subset) -> u32 {
    match subset.room {
        Room::Open => subset.max.map_or(1000, |max| rounded(max, 0)),
        Room::Full { holds } => holds.min(subset.max.map_or(1000, |max| rounded(max, 0))),
    }
}

#[test]
fn adaptive_leaves_replicas_without_room_only_for_a_minimum_or_if_no_room_is_left() {
    for subsets in bounded(&COUNT_BOUNDS).flat_map(|rules| Vec::from_iter(crowded(&rules))) {
        for total in 0..10 {
            let counts = checked(total, Scheduling::Adaptive, &subsets);
            let pairs = || subsets.iter().zip(counts.iter().copied());
            let min = |s: &Subset| s.min.map_or(0, |min| rounded(min, total));
            let is_stranded = pairs().any(|(s, count)| count > room_of(s).max(min(s)));
            let has_room = pairs().any(|(s, count)| count < room_of(s));
            assert!(!(is_stranded && has_room), "{total} over {subsets:#?} gives {counts:?}");

            let is_evicted = pairs().any(|(s, count)| count < s.current.min(room_of(s)));
            let has_grown = pairs().any(|(s, count)| count > s.current.max(min(s)));
            assert!(!(is_evicted && has_grown), "{total} over {subsets:#?} gives {counts:?}");
        }
    }
}

#[test]
fn stand_ins_make_up_the_total_and_never_exceed_it() {
    for subsets in bounded(&COUNT_BOUNDS).flat_map(|rules| Vec::from_iter(crowded(&rules))) {
        for total in 0..10 {
            let counts = allocate(Some(total), Scheduling::Reserving, &subsets);
            let case = || format!("{total} over {subsets:#?} gives {counts:?}");
            let running: u32 = subsets.iter().zip(&counts).map(|(s, &n)| n.min(room_of(s))).sum();
            assert_eq!(running, total.min(subsets.iter().map(room_of).sum()), "{}", case());
            assert!(counts.iter().sum::<u32>() >= total, "{}", case());
            let again =
                allocate(Some(total), Scheduling::Reserving, &with_current(&subsets, &counts));
            assert_eq!(again, counts, "{}", case());
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(5000)
    })]

    #[test]
    fn any_total_has_an_answer(
        rules in prop::collection::vec("-|[0-9]{1,2}%|[1-9][0-9]{0,8}", 1..=4),
        totals in [0..=i32::MAX.unsigned_abs(), 0..=i32::MAX.unsigned_abs(), 0..=1000],
    ) {
        let mut subsets = subsets(&rules.join(", "));
        for total in totals {
            subsets = with_current(&subsets, &checked(total, Scheduling::Fixed, &subsets));
        }
    }
}
