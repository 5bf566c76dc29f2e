//! Tells a caller of the requests that its calls cause.
//!
//! Scale sets share clients, so the observer belongs to the task that calls, as a tracing span does. A sign-in counts
//! for the caller that set it off.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tracing::Instrument;

use crate::ErrorKind;

tokio::task_local! {
    static OBSERVER: Option<Arc<dyn Observer>>;
}

pub trait Observer: Send + Sync {
    fn exchanged(&self, exchange: Exchange);
}

/// One request that has ended. A repeat is another, and one that its caller dropped is none.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// Such as `register_runner`.
    pub operation: &'static str,
    /// `None` if there was no reply.
    pub status: Option<u16>,
    pub failure: Option<ErrorKind>,
    /// `None` for a poll, which GitHub holds on purpose.
    pub duration: Option<Duration>,
    pub rate_limit: Option<RateLimit>,
}

/// A reply's `X-RateLimit-*` headers.
#[derive(Clone, Debug)]
pub struct RateLimit {
    pub resource: String,
    pub limit: u32,
    pub remaining: u32,
    pub reset: Timestamp,
}

/// Has `observer` told of every request that `work` makes, through whichever client.
pub fn observed<F: Future>(observer: Arc<dyn Observer>, work: F) -> impl Future<Output = F::Output> {
    OBSERVER.scope(Some(observer), work)
}

/// Takes the caller's observer and span along to another task.
pub(crate) fn on_callers_behalf<F: Future>(work: F) -> impl Future<Output = F::Output> {
    OBSERVER.scope(current(), work.in_current_span())
}

pub(crate) fn current() -> Option<Arc<dyn Observer>> {
    OBSERVER.try_with(Clone::clone).ok().flatten()
}
