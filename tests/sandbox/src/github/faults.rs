//! Faults that a test injects into calls.

use std::time::Duration;

use super::Endpoint;

/// What happens to a call instead of its normal handling.
#[derive(Clone, Debug)]
pub enum Fault {
    /// This status, with a small JSON error.
    Status(u16),
    /// This status, with `Retry-After` in seconds.
    RetryAfter { status: u16, seconds: u64 },
    /// Exactly this reply: a redirect, rate limit headers, an oversized or malformed body.
    Reply { status: u16, headers: Vec<(String, String)>, body: String },
    /// 200 with no body.
    EmptyOk,
    /// The call is handled, but later.
    Delay(Duration),
    /// No answer until the client gives up or the faults are healed.
    Hang,
    /// The connection breaks, and the call has no effect.
    Cut,
    /// The call takes effect, and then the connection breaks.
    LoseReply,
}

#[derive(Default)]
pub(super) struct Faults {
    rules: Vec<Rule>,
    pub down: bool,
}

struct Rule {
    endpoint: Endpoint,
    fault: Fault,
    remaining: usize,
}

impl Faults {
    pub(super) fn add(&mut self, endpoint: Endpoint, fault: Fault, times: usize) {
        self.rules.push(Rule { endpoint, fault, remaining: times });
    }

    /// Rules for one endpoint are used up in the order they were added.
    pub(super) fn take(&mut self, endpoint: Endpoint) -> Option<Fault> {
        if self.down {
            return Some(Fault::Cut);
        }
        self.rules.retain(|rule| rule.remaining > 0);
        let rule = self.rules.iter_mut().find(|rule| rule.endpoint == endpoint)?;
        rule.remaining -= 1;
        Some(rule.fault.clone())
    }
}
