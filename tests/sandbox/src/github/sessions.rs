//! Message sessions: one for each scale set, until it is deleted or left unused.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::endpoint::{Request, tenant_segment};
use super::keyring::TokenKind;
use super::records::Session;
use super::reply::{Outcome, Reply};
use super::scale_sets::Set;
use super::state::State;

pub(super) struct OpenSession {
    pub record: Session,
    /// Only the newest queue token is accepted.
    pub token: String,
    pub last_used: Instant,
}

impl Set {
    pub(super) fn live_session(&mut self, lifetime: Duration) -> Option<&mut OpenSession> {
        // A held poll is a use that has not ended yet.
        let polling = self.queue.is_polled();
        self.session.take_if(|session| !polling && session.last_used.elapsed() > lifetime);
        self.session.as_mut()
    }
}

impl State {
    pub(super) fn create_session(&mut self, request: &Request) -> Outcome {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Body {
            owner_name: String,
        }

        let lifetime = self.settings.session_lifetime;
        let body: Body = request.json()?;
        let (_, set) = self.addressed_set(request)?;
        if let Some(session) = set.live_session(lifetime) {
            let holder = &session.record.client;
            let message = format!("The scale set already has an active session for owner {holder}.");
            return Err(Reply::exception(409, "RunnerScaleSetSessionConflictException", &message));
        }
        self.open_session(request, Uuid::new_v4().to_string(), body.owner_name)
    }

    pub(super) fn refresh_session(&mut self, request: &Request) -> Outcome {
        let Session { id, client, .. } = self.addressed_session(request)?;
        self.open_session(request, id, client)
    }

    pub(super) fn delete_session(&mut self, request: &Request) -> Outcome {
        self.addressed_session(request)?;
        let (_, set) = self.addressed_set(request)?;
        set.session = None;
        set.queue.wake();
        Ok(Reply::empty(204))
    }

    fn addressed_session(&mut self, request: &Request) -> Result<Session, Reply> {
        let lifetime = self.settings.session_lifetime;
        let id: String = request.id(1)?;
        let (_, set) = self.addressed_set(request)?;
        let session = set.live_session(lifetime).filter(|session| session.record.id == id);
        session.map(|session| session.record.clone()).ok_or_else(|| {
            let message = format!("The session identifier {id} is not valid.");
            Reply::exception(400, "RunnerScaleSetSessionExpiredException", &message)
        })
    }

    fn open_session(&mut self, request: &Request, id: String, client: String) -> Outcome {
        let admin = self.admin_grant(request)?;
        let lifetime = self.settings.queue_token_lifetime;
        let (token, _) = self.keyring.derive(&admin, TokenKind::Queue, &admin.owner, lifetime);
        let (key, set) = self.addressed_set(request)?;
        let record = Session {
            id: id.clone(),
            owner: key.0.clone(),
            scale_set_id: key.1,
            client: client.clone(),
            credential: admin.root,
        };
        set.session = Some(OpenSession { record, token: token.clone(), last_used: Instant::now() });
        let statistics = set.statistics();
        let queue = format!("{}/_queues/{}/{}/{id}", self.base_url, tenant_segment(&key.0), key.1);
        let session = json!({
            "sessionId": id,
            "ownerName": client,
            "runnerScaleSet": self.describe_set(&key),
            "messageQueueUrl": format!("{queue}?api-version=6.0-preview"),
            "messageQueueAccessToken": token,
            "statistics": statistics,
        });
        Ok(Reply::json(200, &session))
    }
}
