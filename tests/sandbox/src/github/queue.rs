//! A scale set's message queue, and the three calls that take the queue token.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use serde_json::{Value, json};
use tokio::sync::watch;

use super::Endpoint;
use super::endpoint::Request;
use super::keyring::TokenKind;
use super::records::JobId;
use super::reply::{Outcome, Reply};
use super::scale_sets::{Set, SetKey};
use super::state::{State, require_api_version};

const MAX_EVENTS: usize = 50;

/// Belongs to the scale set, so that a new session gets what its predecessor left.
#[derive(Default)]
pub(super) struct Queue {
    events: VecDeque<Value>,
    /// Message bodies by id.
    unacknowledged: BTreeMap<u64, String>,
    last_id: u64,
    changed: watch::Sender<()>,
}

impl Queue {
    pub(super) fn push(&mut self, event: Value) {
        self.events.push_back(event);
        self.wake();
    }

    pub(super) fn wake(&self) {
        self.changed.send_replace(());
    }

    pub(super) fn is_polled(&self) -> bool {
        self.changed.receiver_count() > 0
    }

    fn message_after(&mut self, cursor: u64) -> Option<(u64, String)> {
        if self.unacknowledged.keys().all(|id| *id <= cursor) && !self.events.is_empty() {
            let events = self.events.drain(..self.events.len().min(MAX_EVENTS)).collect();
            self.last_id += 1;
            self.unacknowledged.insert(self.last_id, Value::Array(events).to_string());
        }
        let (id, body) = self.unacknowledged.iter().find(|(id, _)| **id > cursor)?;
        Some((*id, body.clone()))
    }
}

impl State {
    /// Checks the queue token against the session, and counts the call as a use of it.
    fn session_set(&mut self, request: &Request) -> Result<(SetKey, &mut Set), Reply> {
        let token = request.token("Bearer");
        self.keyring.grant(token, &[TokenKind::Queue]).ok_or_else(Reply::unauthorized)?;
        require_api_version(request)?;
        let lifetime = self.settings.session_lifetime;
        let (key, set) = self.addressed_set(request)?;
        let session = set.live_session(lifetime).filter(|session| session.token == token);
        let session = session.ok_or_else(Reply::unauthorized)?;
        if request.endpoint != Endpoint::AcquireJobs && request.id::<String>(1)? != session.record.id {
            return Err(Reply::unauthorized());
        }
        session.last_used = Instant::now();
        Ok((key, set))
    }

    /// Takes in the advertised capacity, then looks for a message.
    pub(super) fn poll(&mut self, request: &Request) -> Outcome {
        let (key, set) = self.session_set(request)?;
        let capacity = request.header("x-scalesetmaxcapacity").and_then(|n| n.parse::<i32>().ok());
        set.record.capacity = capacity
            .and_then(|n| usize::try_from(n).ok())
            .ok_or_else(|| Reply::bad_request("X-ScaleSetMaxCapacity must be between 0 and 2147483647."))?;
        self.dispatch(&key);
        self.next_message(request)
    }

    pub(super) fn next_message(&mut self, request: &Request) -> Outcome {
        let cursor = request.query("lastMessageId").map_or(Ok(0), str::parse);
        let cursor = cursor.map_err(|_| Reply::bad_request("lastMessageId must be a number."))?;
        let (_, set) = self.session_set(request)?;
        let Some((id, body)) = set.queue.message_after(cursor) else {
            return Ok(Reply::empty(202));
        };
        let message = json!({
            "messageId": id,
            "messageType": "RunnerScaleSetJobMessages",
            "statistics": set.statistics(),
            "body": body,
        });
        Ok(Reply::json(200, &message))
    }

    /// Signals whenever a held poll should call [`Self::next_message`] again.
    pub(super) fn queue_changes(&mut self, request: &Request) -> Result<watch::Receiver<()>, Reply> {
        Ok(self.addressed_set(request)?.1.queue.changed.subscribe())
    }

    pub(super) fn acknowledge(&mut self, request: &Request) -> Outcome {
        let id = request.id(2)?;
        let (_, set) = self.session_set(request)?;
        set.queue.unacknowledged.remove(&id);
        Ok(Reply::empty(204))
    }

    pub(super) fn acquire_jobs(&mut self, request: &Request) -> Outcome {
        let (key, set) = self.session_set(request)?;
        let mut ids: Vec<u64> = request.json()?;
        ids.retain(|id| set.available_jobs.remove(&JobId(*id)));
        for id in &ids {
            self.assign(&key, JobId(*id));
        }
        self.dispatch(&key);
        Ok(Reply::list(ids.into_iter().map(Value::from)))
    }
}
