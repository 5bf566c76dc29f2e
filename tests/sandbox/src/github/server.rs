//! The HTTP side: latency, faults, held polls and the log of calls.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State as Shared;
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::post;
use jiff::Timestamp;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout_at};
use uuid::Uuid;

use super::endpoint::Request;
use super::records::Call;
use super::reply::Reply;
use super::state::State;
use super::{Endpoint, Fault, link};

pub(super) const RUNNER_PATH: &str = "/_runner";

#[derive(Default)]
pub(super) struct Service {
    state: Mutex<State>,
    pub healed: Notify,
}

impl Service {
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn client_routes(self: &Arc<Self>) -> Router {
        Router::new().fallback(answer).with_state(self.clone())
    }

    pub(super) fn runner_routes(self: &Arc<Self>) -> Router {
        Router::new().route(RUNNER_PATH, post(link::connect)).with_state(self.clone())
    }

    /// `None` breaks the connection.
    async fn reply(&self, request: &Request) -> Option<Reply> {
        // Made first, so that healing cannot slip in between taking a fault and hanging on it.
        let healed = self.healed.notified();
        let (fault, latency) = {
            let mut state = self.lock();
            (state.faults.take(request.endpoint), state.settings.latency)
        };
        if !latency.is_zero() {
            sleep(latency).await;
        }
        match fault {
            None => self.handle(request).await,
            Some(Fault::Status(status)) => Some(Reply::message(status, "Injected fault")),
            Some(Fault::RetryAfter { status, seconds }) => {
                Some(Reply::message(status, "Injected fault").header("retry-after", seconds.to_string()))
            }
            Some(Fault::Reply { status, headers, body }) => Some(Reply { status, headers, body }),
            Some(Fault::EmptyOk) => Some(Reply::empty(200)),
            Some(Fault::Delay(delay)) => {
                sleep(delay).await;
                self.handle(request).await
            }
            Some(Fault::Hang) => {
                healed.await;
                None
            }
            Some(Fault::Cut) => None,
            Some(Fault::LoseReply) => {
                self.handle(request).await;
                None
            }
        }
    }

    async fn handle(&self, request: &Request) -> Option<Reply> {
        // Subscribing under the same lock as the first look means that no event is missed.
        let (mut changes, deadline) = {
            let mut state = self.lock();
            let (Ok(reply) | Err(reply)) = state.handle(request);
            if request.endpoint != Endpoint::Poll || reply.status != 202 {
                return Some(reply);
            }
            (state.queue_changes(request).ok()?, Instant::now() + state.settings.poll_hold)
        };
        loop {
            let expired = timeout_at(deadline, changes.changed()).await.is_err();
            let mut state = self.lock();
            if state.faults.down {
                return None;
            }
            let (Ok(reply) | Err(reply)) = state.next_message(request);
            if expired || reply.status != 202 {
                return Some(reply);
            }
        }
    }
}

async fn answer(Shared(service): Shared<Arc<Service>>, parts: Parts, body: Bytes) -> Response {
    let request_id = Uuid::new_v4().to_string();
    let Some(request) = Request::parse(parts, body) else {
        return Reply::message(404, "Not Found").into_http(&request_id, false);
    };
    let position = {
        let mut state = service.lock();
        let (endpoint, owner) = (request.endpoint, request.owner.clone());
        state.calls.push(Call { endpoint, owner, at: Timestamp::now(), request_id: request_id.clone(), status: None });
        state.calls.len() - 1
    };
    let Some(reply) = service.reply(&request).await else {
        let broken = async { Err::<Bytes, _>(io::Error::from(io::ErrorKind::ConnectionReset)) };
        return Response::new(Body::from_stream(futures::stream::once(broken)));
    };
    let mut state = service.lock();
    if let Some(call) = state.calls.get_mut(position) {
        call.status = Some(reply.status);
    }
    reply.into_http(&request_id, state.settings.byte_order_mark)
}
