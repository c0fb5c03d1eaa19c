//! Who was last seen to hold the Lease, and whether it may be claimed. No I/O.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{api::coordination::v1::LeaseSpec, apimachinery::pkg::apis::meta::v1::MicroTime};
use tokio::time::Instant;

use super::LEASE_SECONDS;

#[derive(Default)]
pub struct Tenure {
    spec: LeaseSpec,
    expires: Option<Instant>,
}

impl Tenure {
    /// A released Lease has an empty holder. One with none was deleted or wiped, and its last
    /// holder may still lead, so that changes nothing here.
    pub fn observe(&mut self, spec: Option<LeaseSpec>, now: Instant) {
        if let Some(spec) = spec.filter(|spec| spec.holder_identity.is_some() && *spec != self.spec)
        {
            let seconds = spec.lease_duration_seconds.unwrap_or(LEASE_SECONDS).unsigned_abs();
            *self = Self { spec, expires: Some(now + Duration::from_secs(seconds.into())) };
        }
    }

    /// What `identity` should write to take or renew the Lease, unless another still holds it.
    pub fn claim(&self, identity: &str, now: Instant) -> Option<LeaseSpec> {
        let stamp = Some(MicroTime(Timestamp::now()));
        let holder = self.spec.holder_identity.as_deref().unwrap_or_default();
        if holder == identity {
            return Some(LeaseSpec { renew_time: stamp, ..self.spec.clone() });
        }
        let is_free = holder.is_empty() || self.expires.is_some_and(|expires| expires <= now);
        is_free.then(|| LeaseSpec {
            holder_identity: Some(identity.to_owned()),
            lease_duration_seconds: Some(LEASE_SECONDS),
            lease_transitions: Some(self.spec.lease_transitions.map_or(0, |n| n.saturating_add(1))),
            acquire_time: stamp.clone(),
            renew_time: stamp,
            ..LeaseSpec::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Renewed decades ago by its holder's clock, which must not matter.
    fn held_by(holder: &str, renewal: i64) -> Option<LeaseSpec> {
        Some(LeaseSpec {
            holder_identity: Some(holder.to_owned()),
            lease_duration_seconds: Some(15),
            renew_time: Some(MicroTime(Timestamp::constant(renewal, 0))),
            ..LeaseSpec::default()
        })
    }

    /// The first second at which "me" may claim, seeing one spec a second and then the last forever.
    fn first_claim(specs: &[Option<LeaseSpec>]) -> Option<usize> {
        let (mut tenure, start) = (Tenure::default(), Instant::now());
        (0..60).find(|&second| {
            let now = start + Duration::from_secs(second as u64);
            tenure.observe(specs[second.min(specs.len() - 1)].clone(), now);
            tenure.claim("me", now).is_some()
        })
    }

    #[test]
    fn a_missing_released_or_own_lease_is_claimed_at_once() {
        assert_eq!(first_claim(&[None]), Some(0));
        assert_eq!(first_claim(&[held_by("other", 0), held_by("", 0)]), Some(1));
        assert_eq!(first_claim(&[held_by("me", 0)]), Some(0));
    }

    #[test]
    fn a_lease_expires_its_duration_after_the_last_renewal_was_seen() {
        let renewals: Vec<_> = (0..=20).map(|second| held_by("other", second)).collect();
        assert_eq!(first_claim(&renewals), Some(35));
    }

    #[test]
    fn deleting_or_wiping_the_lease_does_not_make_a_second_leader() {
        assert_eq!(first_claim(&[held_by("other", 0), None]), Some(15));
        assert_eq!(first_claim(&[held_by("other", 0), Some(LeaseSpec::default())]), Some(15));
    }
}
