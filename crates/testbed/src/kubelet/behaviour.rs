//! What an image does, as told by its tag.
//!
//! The real test workload, `e2e/app`, includes this file, so both back ends read tags alike. It may
//! use nothing but `std`.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

pub const CRASH_EXIT_CODE: i32 = 3;
pub const LIFE_OF_A_FLAPPING_ONE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Behaviour {
    /// Turns ready at once.
    Healthy,
    /// Turns ready after 4 s.
    Slow,
    /// Turns ready after a random time of up to 4 s.
    Uneven,
    /// Turns ready at once, and takes its whole grace period to shut down.
    Lingering,
    /// Starts, but never turns ready. As an init container, never ends.
    NeverReady,
    /// Exits with [`CRASH_EXIT_CODE`] just after it starts.
    Crashing,
    /// Turns ready at once, and exits in the same way after [`LIFE_OF_A_FLAPPING_ONE`].
    Flapping,
    /// Takes 20 s to pull on a simulated node, and then turns ready after 4 s.
    Large,
    /// The image does not exist.
    Missing,
}

impl Behaviour {
    /// Reads the tag up to its first `-`, so `slow` and `slow-2` are two releases that act alike.
    pub fn of(image: &str) -> Self {
        let tag = image.rsplit_once(':').map_or("", |(_, tag)| tag);
        match tag.split('-').next() {
            Some("slow") => Self::Slow,
            Some("uneven") => Self::Uneven,
            Some("linger") => Self::Lingering,
            Some("unready") => Self::NeverReady,
            Some("crash") => Self::Crashing,
            Some("flap") => Self::Flapping,
            Some("large") => Self::Large,
            Some("missing") => Self::Missing,
            _ => Self::Healthy,
        }
    }

    /// The time from its start until it turns ready, ends as an init container, or crashes.
    pub fn startup(self) -> Option<Duration> {
        let millis = match self {
            Self::Healthy | Self::Lingering | Self::Crashing | Self::Flapping => 300,
            Self::Slow | Self::Large => 4000,
            Self::Uneven => RandomState::new().hash_one(()) % 4000,
            Self::NeverReady | Self::Missing => return None,
        };
        Some(Duration::from_millis(millis))
    }
}
