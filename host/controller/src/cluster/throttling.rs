//! Obeys the API server's 429, so that no caller with a loop of its own has to.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use futures::{
    Stream, StreamExt,
    stream::{self, BoxStream},
};
use jiff::SignedDuration;
use kube::core::{Status, response::StatusDetails};
use tokio::time::{Instant, sleep};
use tower::BoxError;

use super::{ApiError, Watched};

/// The API server asks for 32 at most. A proxy that asks for hours must not stop all jobs.
const LONGEST_PAUSE_SECONDS: u32 = 120;

pub(super) fn throttled(seconds: Option<u32>) -> ApiError {
    let retry_after = SignedDuration::from_secs(seconds.unwrap_or(1).clamp(1, LONGEST_PAUSE_SECONDS).into());
    ApiError::Throttled { retry_after }
}

/// Priority and fairness says how long to wait in a header alone, and kube's errors keep only the body.
pub(super) fn keep_retry_after<B>(reply: Result<http::Response<B>, BoxError>) -> Result<http::Response<B>, BoxError> {
    let reply = reply?;
    if reply.status() != http::StatusCode::TOO_MANY_REQUESTS {
        return Ok(reply);
    }
    let asked = reply.headers().get(http::header::RETRY_AFTER);
    let details = StatusDetails {
        retry_after_seconds: asked.and_then(|seconds| seconds.to_str().ok()?.trim().parse().ok()).unwrap_or_default(),
        name: String::new(),
        group: String::new(),
        kind: String::new(),
        uid: String::new(),
        causes: Vec::new(),
    };
    let status = Status::failure("the API server asks for fewer requests; try again later", "TooManyRequests");
    Err(kube::Error::Api(status.with_code(reply.status().as_u16()).with_details(details).boxed()).into())
}

/// The requests that were refused, and when each may be sent again.
#[derive(Default)]
pub(super) struct Pauses(Mutex<HashMap<String, Instant>>);

impl Pauses {
    /// A repeat that comes too early is refused here. Held back instead, it would keep its turn from others.
    pub(super) async fn obey<T>(
        &self,
        request: String,
        send: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        let left = self.ends().get(&request).map(|end| end.duration_since(Instant::now()));
        if let Some(left) = left.filter(|left| !left.is_zero()) {
            return Err(ApiError::Throttled { retry_after: left.try_into().unwrap_or_default() });
        }
        let reply = send.await;
        if let Err(ApiError::Throttled { retry_after }) = &reply {
            let (mut ends, now) = (self.ends(), Instant::now());
            ends.retain(|_, end| *end > now);
            ends.insert(request, now + retry_after.unsigned_abs());
        }
        reply
    }

    fn ends(&self) -> MutexGuard<'_, HashMap<String, Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// kube's watcher asks again only when it is polled, and its own back-off knows nothing of `Retry-After`.
pub(super) fn pausing(
    events: BoxStream<'static, Result<Watched, ApiError>>,
) -> impl Stream<Item = Result<Watched, ApiError>> {
    stream::unfold((events, None), async |(mut events, pause)| {
        if let Some(pause) = pause {
            sleep(pause).await;
        }
        let event = events.next().await?;
        let pause = match &event {
            Err(ApiError::Throttled { retry_after }) => Some(retry_after.unsigned_abs()),
            _ => None,
        };
        Some((event, (events, pause)))
    })
}
