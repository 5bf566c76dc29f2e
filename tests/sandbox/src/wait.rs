//! Waiting on conditions instead of sleeping.

use std::fmt::Debug;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

/// Generous, because it only ever delays a failure and the machine may be overloaded.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(120);
const MAX_SHOWN_CHARACTERS: usize = 6000;

/// How long [`eventually`] waits: `PADDOCK_PATIENCE` seconds, or two minutes.
pub fn patience() -> Duration {
    let seconds = std::env::var("PADDOCK_PATIENCE").ok().and_then(|text| text.parse().ok());
    seconds.map_or(DEFAULT_PATIENCE, Duration::from_secs)
}

/// Probes until `accept` holds, and returns that value. A probe that fails is tried again.
/// `what` completes the sentence "gave up waiting for".
pub async fn eventually<T: Debug>(
    what: &str,
    mut probe: impl AsyncFnMut() -> Result<T>,
    accept: impl Fn(&T) -> bool,
) -> Result<T> {
    let (start, patience) = (Instant::now(), patience());
    let mut pause = Duration::from_millis(10);
    loop {
        let last = match probe().await {
            Ok(value) if accept(&value) => return Ok(value),
            other => other,
        };
        if start.elapsed() > patience {
            let last = match last {
                Ok(value) => format!("{value:#?}"),
                Err(error) => format!("an error: {error:#}"),
            };
            bail!("gave up waiting for {what} after {patience:?}; last saw {last:.MAX_SHOWN_CHARACTERS$}");
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}
