//! A scale set's one message session.

use std::{fmt, str::FromStr};

use reqwest::StatusCode;
use secrecy::SecretString;
use serde_json::{Value, json};
use url::Url;
use uuid::Uuid;

use crate::{
    Client, Error, ErrorKind, Message, Statistics,
    client::{Call, unless_gone},
    http::{self, Reply, Request},
    json,
    operation::Operation,
    scale_set::SCALE_SETS,
};

/// Names a session. Store it: no call lists sessions, and an abandoned one blocks the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SessionId(Uuid);

impl FromStr for SessionId {
    type Err = uuid::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An open session. It outlives any error but [`ErrorKind::SessionGone`] and
/// [`ErrorKind::ScaleSetGone`], and any cancelled call. Dropping it does not [close](Self::close) it.
pub struct Session {
    client: Client,
    scale_set_id: i64,
    queue: Queue,
}

/// What opening or renewing a session yields.
struct Queue {
    session_id: SessionId,
    service_url: Url,
    url: Url,
    token: SecretString,
    statistics: Option<Statistics>,
}

impl Client {
    /// Fails with [`ErrorKind::SessionConflict`] while the scale set has another session. Is not
    /// repeated once sent.
    pub async fn open_session(&self, scale_set_id: i64, owner_name: &str) -> Result<Session, Error> {
        let call = Call::new(Operation::OpenSession, format!("{SCALE_SETS}/{scale_set_id}/sessions"));
        let queue = self.request_queue(call.body(json!({ "ownerName": owner_name }))).await?;
        Ok(Session { client: self.clone(), scale_set_id, queue })
    }

    /// Closes a session, such as a predecessor's. Succeeds also if it is already gone.
    pub async fn delete_session(&self, scale_set_id: i64, id: SessionId) -> Result<(), Error> {
        let result = self.call(Call::new(Operation::DeleteSession, session_path(scale_set_id, id))).await;
        unless_gone(result, &[ErrorKind::SessionGone, ErrorKind::ScaleSetGone]).map(drop)
    }

    async fn request_queue(&self, call: Call<'_>) -> Result<Queue, Error> {
        let (reply, service_url) = self.call_at(call).await?;
        reply.decode(|session| {
            Some(Queue {
                session_id: session.text("sessionId")?.parse().ok()?,
                url: http::onward_url(session.text("messageQueueUrl")?, &service_url)?,
                token: session.text("messageQueueAccessToken")?.into(),
                statistics: Statistics::within(session),
                service_url,
            })
        })
    }
}

fn session_path(scale_set_id: i64, id: SessionId) -> String {
    format!("{SCALE_SETS}/{scale_set_id}/sessions/{id}")
}

impl Session {
    /// Any call may renew the session, and GitHub may then give it another id.
    pub fn id(&self) -> SessionId {
        self.queue.session_id
    }

    /// The counts when the session was opened or last renewed.
    pub fn statistics(&self) -> Option<Statistics> {
        self.queue.statistics
    }

    /// Waits for the message after `last_message_id`, which starts at 0. `None` means that nothing
    /// changed. `capacity` is the most runners that the scale set may have.
    pub async fn poll(&mut self, last_message_id: i64, capacity: u32) -> Result<Option<Message>, Error> {
        let url = |queue: &Queue| {
            let mut url = queue.url.clone();
            if last_message_id > 0 {
                url.query_pairs_mut().append_pair("lastMessageId", &last_message_id.to_string());
            }
            url
        };
        let reply = self.send(Operation::Poll, url, None, Some(capacity)).await?;
        if reply.status == StatusCode::ACCEPTED {
            return Ok(None);
        }
        if matches!(json::without_bom(&reply.body).trim_ascii(), b"" | b"null" | b"{}") {
            // Something on the way cut the poll short, perhaps at once: keep the caller from spinning.
            self.client.http().pause(0).await;
            return Ok(None);
        }
        reply.decode(Message::decode).map(Some)
    }

    /// Takes a message off the queue. Succeeds also if it is no longer there.
    pub async fn ack(&mut self, message_id: i64) -> Result<(), Error> {
        let url = |queue: &Queue| http::below(&queue.url, [message_id.to_string().as_str()]);
        match self.send(Operation::Acknowledge, url, None, None).await {
            // If it is the session that is gone, the next poll says so.
            Err(error) if error.kind() == ErrorKind::SessionGone && error.status() == Some(404) => Ok(()),
            result => result.map(drop),
        }
    }

    /// Claims jobs on offer, and returns the request ids of those that this scale set got.
    pub async fn acquire(&mut self, request_ids: &[i64]) -> Result<Vec<i64>, Error> {
        if request_ids.is_empty() {
            return Ok(Vec::new());
        }
        let call = Call::new(Operation::Acquire, format!("{SCALE_SETS}/{}/acquirejobs", self.scale_set_id));
        let url = |queue: &Queue| call.url(&queue.service_url);
        let reply = self.send(Operation::Acquire, url, Some(&json!(request_ids)), None).await?;
        reply.decode(|acquired| acquired.list()?.iter().map(json::integer).collect())
    }

    pub async fn close(self) -> Result<(), Error> {
        self.client.delete_session(self.scale_set_id, self.id()).await
    }

    /// Sends with the queue token, which is renewed once if it has expired.
    async fn send(
        &mut self,
        operation: Operation,
        url: impl Fn(&Queue) -> Url,
        body: Option<&Value>,
        capacity: Option<u32>,
    ) -> Result<Reply, Error> {
        let mut renewed = false;
        loop {
            let request = Request { operation, url: url(&self.queue), token: &self.queue.token, body, capacity };
            match self.client.http().send(request).await {
                Err(error) if error.status() == Some(401) && !renewed => {
                    let call = Call::new(Operation::RefreshSession, session_path(self.scale_set_id, self.id()));
                    self.queue = self.client.request_queue(call).await?;
                    renewed = true;
                }
                result => return result,
            }
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("scale_set_id", &self.scale_set_id)
            .field("id", &self.id())
            .finish_non_exhaustive()
    }
}
