//! Waiting for an operator.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::time::sleep;

use crate::output::say;

const LOOK_INTERVAL: Duration = Duration::from_millis(200);
const WORTH_A_WORD: Duration = Duration::from_secs(1);

/// Repeats `look` until it finds something, and says what it waits for if that takes a while.
pub async fn until<T>(what: &str, mut look: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    let mut silent_since = Some(Instant::now());
    loop {
        if let Some(found) = look().await? {
            return Ok(found);
        }
        if silent_since.take_if(|since| since.elapsed() > WORTH_A_WORD).is_some() {
            say(format_args!("Waiting for {what}."));
        }
        sleep(LOOK_INTERVAL).await;
    }
}
