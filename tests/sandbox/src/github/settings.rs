//! What a test can adjust about the simulated GitHub, at any time.

use std::time::Duration;

/// Change these with [`GitHub::configure`](super::GitHub::configure).
#[derive(Clone, Debug)]
pub struct Settings {
    /// Added to every call before it is handled. Default: none.
    pub latency: Duration,
    /// How long an empty poll is held. Default: 1 s, where GitHub holds for about 50 s.
    pub poll_hold: Duration,
    /// How long a message session outlives its last use. Default: 5 min.
    pub session_lifetime: Duration,
    /// Applies to tokens issued from now on. Default: 1 h.
    pub admin_token_lifetime: Duration,
    /// Applies to tokens issued from now on. Default: 1 h.
    pub queue_token_lifetime: Duration,
    /// How long a runner that vanished mid-job still counts as busy. Default: not at all.
    pub lost_runner_timeout: Duration,
    /// How jobs reach a scale set. Default: directly.
    pub assignment: Assignment,
    /// Turn off to hand a scale set more jobs than it advertised capacity for. Default: on.
    pub respect_capacity: bool,
    /// Start every reply's body with a byte order mark. Default: off.
    pub byte_order_mark: bool,
    /// Default: none. GitHub allows 1,500 in five minutes.
    pub registration_limit: Option<RegistrationLimit>,
    /// What a registration token's headers say is left of 5,000 requests an hour. Default: 4,999.
    pub rate_limit_remaining: u32,
}

/// How jobs reach a scale set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assignment {
    /// `JobAssigned` arrives unasked.
    Direct,
    /// `JobAvailable` arrives, and the job is assigned once the listener acquires it.
    AcquireFirst,
}

/// At most `count` runner registrations for one owner in any `window`; further ones get 429.
#[derive(Clone, Copy, Debug)]
pub struct RegistrationLimit {
    pub count: usize,
    pub window: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            latency: Duration::ZERO,
            poll_hold: Duration::from_secs(1),
            session_lifetime: Duration::from_secs(300),
            admin_token_lifetime: Duration::from_secs(3600),
            queue_token_lifetime: Duration::from_secs(3600),
            lost_runner_timeout: Duration::ZERO,
            assignment: Assignment::Direct,
            respect_capacity: true,
            byte_order_mark: false,
            registration_limit: None,
            rate_limit_remaining: 4999,
        }
    }
}
