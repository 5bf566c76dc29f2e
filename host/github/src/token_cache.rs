//! One service token for all of a client's calls, and one sign-in at a time.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use tokio::time::Instant;

use crate::{
    Error, ErrorKind,
    auth::{Grant, SignIn},
    observer,
    operation::Operation,
};

type Flight = Shared<BoxFuture<'static, Result<Arc<Grant>, Error>>>;

pub(crate) struct TokenCache {
    pub(crate) sign_in: SignIn,
    refusal_memory: Duration,
    /// Never held across an await.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    token: Token,
    /// An error that asking again before the instant would only repeat.
    refusal: Option<(Error, Instant)>,
}

#[derive(Default)]
enum Token {
    #[default]
    Absent,
    Coming(Flight),
    Held(Arc<Grant>),
}

impl TokenCache {
    pub(crate) fn new(sign_in: SignIn, refusal_memory: Duration) -> Arc<Self> {
        Arc::new(Self { sign_in, refusal_memory, state: Mutex::default() })
    }

    /// The current grant, a new one, or the refusal that still stands.
    pub(crate) async fn grant(self: &Arc<Self>) -> Result<Arc<Grant>, Error> {
        let flight = {
            let mut state = self.state();
            let now = Instant::now();
            if let Some((error, until)) = &state.refusal
                && now < *until
            {
                return Err(error.clone().unsent());
            }
            match &state.token {
                Token::Held(grant) if now < grant.renew_at => return Ok(grant.clone()),
                Token::Coming(flight) => flight.clone(),
                Token::Absent | Token::Held(_) => {
                    let flight = self.take_off();
                    state.token = Token::Coming(flight.clone());
                    flight
                }
            }
        };
        flight.await.map_err(Error::unsent)
    }

    /// Signs in on a task of its own, so that it ends even if every caller is cancelled.
    fn take_off(self: &Arc<Self>) -> Flight {
        let cache = self.clone();
        let task = tokio::spawn(observer::on_callers_behalf(async move {
            let result = cache.sign_in.run().await.map(Arc::new);
            // Before the token changes, or a caller in between would sign in again.
            if let Err(error) = &result {
                cache.remember(error);
            }
            cache.state().token = result.clone().map_or(Token::Absent, Token::Held);
            result
        }));
        let interrupted = |_| Err(Error::new(ErrorKind::Transient, Operation::ServiceToken, "the process is stopping"));
        task.map(move |joined| joined.unwrap_or_else(interrupted)).boxed().shared()
    }

    /// Drops a grant that the service refused, unless another caller has already replaced it.
    pub(crate) fn discard(&self, refused: &Arc<Grant>) {
        let mut state = self.state();
        if matches!(&state.token, Token::Held(grant) if Arc::ptr_eq(grant, refused)) {
            state.token = Token::Absent;
        }
    }

    /// Answers calls with this error for a while, if it is a refusal or a rate limit.
    pub(crate) fn remember(&self, error: &Error) {
        if matches!(error.kind(), ErrorKind::CredentialsRefused | ErrorKind::RateLimited) {
            let until = Instant::now() + error.retry_after().unwrap_or(self.refusal_memory);
            let refusal = &mut self.state().refusal;
            if refusal.as_ref().is_none_or(|(_, standing)| *standing < until) {
                *refusal = Some((error.clone(), until));
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
