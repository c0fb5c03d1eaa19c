//! Time, as the simulated containers see it.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

/// How fast simulated containers start and stop.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pace {
    #[default]
    Brisk,
    /// Slow enough for a person to follow.
    Leisurely,
}

/// One moment. The simulation reads no other clock, so tests can move time themselves.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    pub now: Timestamp,
    pub pace: Pace,
}

impl Clock {
    pub fn after(self, duration: Duration) -> Timestamp {
        match self.pace {
            Pace::Brisk => self.now + duration,
            Pace::Leisurely => self.now + duration * 4,
        }
    }

    /// In whole seconds, as the API server stores it, so that a stored status equals ours.
    pub fn time(self) -> Time {
        Time(Timestamp::from_second(self.now.as_second()).unwrap_or(self.now))
    }
}
