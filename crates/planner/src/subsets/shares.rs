//! Allocation by numbers, percentages and an even split of the remainder.
//!
//! Rounding each percentage by itself makes the remainder jump about. So this is Webster's method:
//! as the total grows, each party's next replica falls due when its exact share passes the half,
//! and replicas are handed out in that order. The subsets without a count are one party.

use std::cmp::{Ordering, Reverse};

use super::{Subset, narrow, sum};
use crate::Amount;

pub(super) fn share_out(total: u32, subsets: &[Subset]) -> Vec<u32> {
    let fixed = |subset: &Subset| match subset.replicas {
        Some(Amount::Count(count)) => count,
        _ => 0,
    };
    let mut counts = Vec::from_iter(subsets.iter().map(fixed));
    let taken = sum(counts.iter().copied());
    let parties = Party::all(subsets, taken);
    let seats = apportion(&parties, u64::from(total).saturating_sub(taken), total);
    for (party, seats) in parties.iter().zip(seats) {
        party.split(seats, &mut counts);
    }
    counts
}

/// A subset with a percentage, or all those that share the remainder.
struct Party<'a> {
    /// With their positions in the list.
    members: Vec<(usize, &'a Subset<'a>)>,
    percent: u64,
    /// For the remainder: the fixed numbers, which come out of its percentage.
    deducted: Option<u64>,
}

impl<'a> Party<'a> {
    /// In the order in which they win a tie: by name from the last, then the remainder.
    fn all(subsets: &'a [Subset], fixed: u64) -> Vec<Self> {
        let (mut parties, mut rest) = (Vec::new(), Vec::new());
        for member @ (_, subset) in subsets.iter().enumerate() {
            match subset.replicas {
                Some(Amount::Percent(percent)) => {
                    let percent = percent.min(100).into();
                    parties.push(Self { members: vec![member], percent, deducted: None });
                }
                Some(Amount::Count(_)) => {}
                None => rest.push(member),
            }
        }
        parties.sort_by_key(|party| Reverse(party.members.first().map(|(_, subset)| subset.name)));
        if !rest.is_empty() {
            let percent = 100_u64.saturating_sub(parties.iter().map(|party| party.percent).sum());
            parties.push(Self { members: rest, percent, deducted: Some(fixed) });
        }
        parties.retain(|party| party.percent > 0);
        parties
    }

    fn current(&self) -> u64 {
        sum(self.members.iter().map(|(_, subset)| subset.current))
    }

    fn seats_due(&self, total: u64) -> u64 {
        ((total * self.percent + 50) / 100).saturating_sub(self.deducted.unwrap_or(0))
    }

    /// The total at which its seat number `seat`, counted from 1, falls due.
    fn due(&self, seat: u64) -> Due {
        let passed = 100 * u128::from(seat + self.deducted.unwrap_or(0)) - 50;
        Due { passed, percent: self.percent.into() }
    }

    /// How far `seats` is from its exact share of `total`, in hundredths of a replica.
    fn deviation(&self, seats: u64, total: u32) -> u64 {
        (100 * (seats + self.deducted.unwrap_or(0))).abs_diff(u64::from(total) * self.percent)
    }

    /// The odd replicas go to those who have the most, so that nothing moves.
    fn split(&self, seats: u64, counts: &mut [u32]) {
        let members = self.members.len() as u64;
        let (each, odd) = (narrow(seats / members), seats % members);
        let mut claimants = self.members.clone();
        claimants.sort_by_key(|(_, subset)| {
            let unready = if subset.current > each { subset.unready } else { 0 };
            (Reverse(subset.current), unready, Reverse(subset.name))
        });
        for (rank, (position, _)) in (0..).zip(claimants) {
            counts[position] = each + u32::from(rank < odd);
        }
    }
}

/// The fraction `passed / percent`.
#[derive(Clone, Copy)]
struct Due {
    passed: u128,
    percent: u128,
}

impl Due {
    fn compare(self, other: Self) -> Ordering {
        (self.passed * other.percent).cmp(&(other.passed * self.percent))
    }
}

/// Gets to `seats` from what the parties have by only adding or only taking away, unless the
/// outcome shows that the rules are no longer those that they got it by.
fn apportion(parties: &[Party], seats: u64, total: u32) -> Vec<u64> {
    let grows = parties.iter().map(Party::current).sum::<u64>() <= seats;
    let one_way =
        |party: &Party| if grows { (party.current(), u64::MAX) } else { (0, party.current()) };
    // What upstream left may be out of order, and then needs each percentage held to its share.
    let near_share = |party: &Party| {
        let (least, most) = one_way(party);
        let share = u64::from(total) * party.percent;
        match party.deducted {
            None => ((share / 100).clamp(least, most), share.div_ceil(100).clamp(least, most)),
            Some(_) => (least, most),
        }
    };
    let is_sound = |held: &Vec<u64>| {
        held.iter().sum::<u64>() == seats
            && (is_in_order(parties, held) || is_within_rounding(parties, held, total))
    };
    let from_current = [hand_out(parties, seats, one_way), hand_out(parties, seats, near_share)];
    from_current
        .into_iter()
        .find(is_sound)
        .unwrap_or_else(|| hand_out(parties, seats, |_| (0, u64::MAX)))
}

/// Hands out `seats` in the order in which they fall due, within each party's least and most.
fn hand_out(parties: &[Party], seats: u64, limits: impl Fn(&Party) -> (u64, u64)) -> Vec<u64> {
    let due_at = |total| {
        let limits = &limits;
        parties
            .iter()
            .map(move |party| party.seats_due(total).clamp(limits(party).0, limits(party).1))
    };
    // The last whole total at which no more than `seats` are due. A party gains one at most from
    // there to the next, so few are left to hand out singly.
    let (mut reached, mut beyond) = (0, 1 << 48);
    while beyond - reached > 1 {
        let middle = u64::midpoint(reached, beyond);
        if due_at(middle).sum::<u64>() <= seats { reached = middle } else { beyond = middle }
    }
    let mut held = Vec::from_iter(due_at(reached));
    while held.iter().sum::<u64>() < seats {
        let open = parties.iter().zip(&mut held).filter(|(party, held)| **held < limits(party).1);
        let claims = open.map(|(party, held)| {
            // Where one must give up a seat, a tie goes against the one with unready replicas.
            let shrinking = party.members.iter().filter(|_| *held < party.current());
            (party.due(*held + 1), sum(shrinking.map(|(_, subset)| subset.unready)), held)
        });
        let Some((.., held)) = claims.min_by(|a, b| a.0.compare(b.0).then(a.1.cmp(&b.1))) else {
            break;
        };
        *held += 1;
    }
    held
}

/// Whether no seat is held that falls due after one that is not.
fn is_in_order(parties: &[Party], seats: &[u64]) -> bool {
    let all = || parties.iter().zip(seats);
    let mut held = all().filter(|(_, seats)| **seats > 0).map(|(party, seats)| party.due(*seats));
    held.all(|held| all().all(|(party, seats)| held.compare(party.due(seats + 1)).is_le()))
}

/// Whether rounding each percentage by itself, as upstream does, could explain `seats`.
fn is_within_rounding(parties: &[Party], seats: &[u64], total: u32) -> bool {
    let percentages = parties.iter().filter(|party| party.deducted.is_none()).count() as u64;
    parties.iter().zip(seats).all(|(party, &seats)| match party.deducted {
        None => party.deviation(seats, total) < 100,
        Some(_) => party.deviation(seats, total) <= 50 * percentages,
    })
}
