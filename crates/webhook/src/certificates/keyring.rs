//! Which certificates exist, which one to serve, and when to make the next. No I/O.
//!
//! A certificate is self-signed and is its own trust anchor. Its successor joins the `caBundle` a
//! day before anyone serves it, so every replica and API server trusts both during the switch.

use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use serde::{Deserialize, Serialize};

const DAY: SignedDuration = SignedDuration::from_hours(24);
const LIFETIME: SignedDuration = SignedDuration::from_hours(365 * 24);
const RENEWAL_AGE: SignedDuration = SignedDuration::from_hours(270 * 24);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Certificate {
    host: String,
    issued: Timestamp,
    pub pem: String,
    pub key_pem: String,
}

impl Certificate {
    fn issue(host: &str, now: Timestamp) -> Result<Self, rcgen::Error> {
        let mut params = CertificateParams::new([host.to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, "tidegate");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // A day's margin at each end, for an API server whose clock differs from ours.
        params.not_before = SystemTime::from(now - DAY).into();
        params.not_after = SystemTime::from(now + LIFETIME + DAY).into();
        let key = KeyPair::generate()?;
        let pem = params.self_signed(&key)?.pem();
        Ok(Self { host: host.to_owned(), issued: now, pem, key_pem: key.serialize_pem() })
    }

    fn age(&self, now: Timestamp) -> SignedDuration {
        now.duration_since(self.issued)
    }

    fn is_valid(&self, host: &str, now: Timestamp) -> bool {
        self.host == host && (-DAY..LIFETIME).contains(&self.age(now))
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Keyring {
    newest: Certificate,
    previous: Option<Certificate>,
}

impl Keyring {
    /// What `existing` should be now: itself, unless a certificate for `host` is missing or due.
    pub fn renew(existing: Option<Self>, host: &str, now: Timestamp) -> Result<Self, rcgen::Error> {
        match existing.filter(|keyring| keyring.newest.is_valid(host, now)) {
            Some(keyring) if keyring.newest.age(now) < RENEWAL_AGE => Ok(keyring),
            due => Ok(Self {
                newest: Certificate::issue(host, now)?,
                previous: due.map(|keyring| keyring.newest),
            }),
        }
    }

    pub fn serving(&self, now: Timestamp) -> &Certificate {
        match &self.previous {
            Some(previous) if self.newest.age(now) < DAY && previous.age(now) < LIFETIME => {
                previous
            }
            _ => &self.newest,
        }
    }

    /// What the API server should trust, as PEM.
    pub fn bundle(&self) -> String {
        self.previous.iter().chain([&self.newest]).map(|certificate| &*certificate.pem).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: &str = "tidegate.tidegate-system.svc";

    fn day(number: i32) -> Timestamp {
        Timestamp::constant(1_800_000_000, 0) + DAY * number
    }

    fn first() -> Keyring {
        Keyring::renew(None, HOST, day(0)).unwrap()
    }

    #[test]
    fn for_three_years_a_replica_and_an_api_server_may_lag_each_other() {
        let mut keyring = first();
        let mut switches = 0;
        for number in 1..3 * 365 {
            let (yesterday, today) = (day(number - 1), day(number));
            let next = Keyring::renew(Some(keyring.clone()), HOST, today).unwrap();
            let (served, serving) = (keyring.serving(yesterday), next.serving(today));
            assert!(serving.is_valid(HOST, today));
            assert!(keyring.bundle().contains(&serving.pem), "served too early on day {number}");
            assert!(next.bundle().contains(&served.pem), "distrusted too early on day {number}");
            switches += i32::from(served != serving);
            keyring = next;
        }
        assert_eq!(switches, 4);
    }

    #[test]
    fn an_expired_certificate_is_replaced_at_once() {
        let keyring = Keyring::renew(Some(first()), HOST, day(400)).unwrap();
        assert_eq!(keyring.serving(day(400)).issued, day(400));
        assert_eq!(keyring.bundle(), keyring.newest.pem);
    }

    #[test]
    fn a_certificate_for_another_host_is_replaced_at_once() {
        let keyring = Keyring::renew(Some(first()), "127.0.0.1", day(1)).unwrap();
        assert_eq!(keyring.serving(day(1)).host, "127.0.0.1");
    }
}
