//! The images that one node has, or is pulling.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::Clock;
use super::behaviour::Behaviour;

const LARGE_PULL: Duration = Duration::from_secs(20);

/// When each is there.
#[derive(Clone, Default)]
pub struct Images(Arc<Mutex<HashMap<String, Timestamp>>>);

impl Images {
    /// Pulls it, if need be. Returns when that ends, unless it has.
    pub fn pull(&self, image: &str, clock: Clock) -> Option<Timestamp> {
        let takes = (Behaviour::of(image) == Behaviour::Large).then_some(LARGE_PULL)?;
        let end = *self.0.lock().entry(image.into()).or_insert_with(|| clock.after(takes));
        (end > clock.now).then_some(end)
    }
}
