//! Waiting for a condition instead of for a time.

use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::{Instant, sleep, timeout_at};

/// Long enough for a busy machine with two cores. Only a failure takes this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

const INTERVAL: Duration = Duration::from_millis(200);

/// Repeats `check` until it succeeds. After [`PATIENCE`], fails with what `check` last said.
pub async fn until<T, F>(what: &str, check: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    until_within(PATIENCE, what, check).await
}

/// [`until`], for something that is meant to take long.
pub async fn until_within<T, F>(limit: Duration, what: &str, check: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let deadline = Instant::now() + limit;
    let mut last = "no answer".to_owned();
    while Instant::now() < deadline {
        match timeout_at(deadline, check()).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => last = format!("{error:#}"),
            Err(_) => break,
        }
        sleep(INTERVAL).await;
    }
    bail!("waited {} s for {what}: {last}", limit.as_secs())
}
