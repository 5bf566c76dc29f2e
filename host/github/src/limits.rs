//! The bounds on a client's time, memory and concurrency.

use std::{num::NonZeroU16, time::Duration};

/// The bounds of one [`Client`](crate::Client) and its clones.
#[derive(Clone, Debug)]
pub struct Limits {
    /// For one request, from connecting to the reply's last byte: 30 s. Waiting for a turn and
    /// renewing a token are not counted. A request that times out is not repeated.
    pub request_timeout: Duration,
    /// The same for a poll, which GitHub holds for about 50 s: 65 s.
    pub poll_timeout: Duration,
    /// How often a request is repeated after a quick failure, where that is safe: 2.
    pub retries: u8,
    /// The longest pause before the first repeat, doubled for each later one: 250 ms.
    pub retry_pause: Duration,
    /// How long calls fail without asking GitHub after it refused the credentials, or reported a
    /// rate limit without saying when it ends: 5 s.
    pub refusal_memory: Duration,
    /// The largest reply: 1 MiB, over ten times a full message.
    pub max_reply_bytes: usize,
    /// How many calls run at once, for each of three sorts that never wait for one another: making
    /// runners, removing runners, and the rest: 32. A session's queue calls are not counted.
    pub concurrency: NonZeroU16,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            request_timeout: Duration::from_secs(30),
            poll_timeout: Duration::from_secs(65),
            retries: 2,
            retry_pause: Duration::from_millis(250),
            refusal_memory: Duration::from_secs(5),
            max_reply_bytes: 1024 * 1024,
            concurrency: const { NonZeroU16::new(32).unwrap() },
        }
    }
}
