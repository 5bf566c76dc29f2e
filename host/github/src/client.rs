//! The client, and the path that every call to the Actions service takes.

use std::{fmt, sync::Arc};

use jiff::Timestamp;
use paddock_api::ConfigUrl;
use serde_json::Value;
use tokio::sync::Semaphore;
use url::Url;

use crate::{
    Credentials, Error, ErrorKind, Limits, Transport,
    auth::SignIn,
    http::{self, Http, Reply, Request},
    operation::Operation,
    token_cache::TokenCache,
};

/// One set of credentials at one config URL. Clones share its token, limits and connections.
///
/// It signs in at the first call. Calls run concurrently, and any may be cancelled by dropping it.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    config_url: ConfigUrl,
    http: Http,
    tokens: Arc<TokenCache>,
    creations: Semaphore,
    removals: Semaphore,
    others: Semaphore,
}

/// A call to the Actions service, wherever that turns out to be.
pub(crate) struct Call<'a> {
    operation: Operation,
    path: String,
    query: &'a [(&'a str, &'a str)],
    body: Option<Value>,
}

impl<'a> Call<'a> {
    /// `path` is made of constants and numbers; what users wrote goes in the query or the body.
    pub(crate) fn new(operation: Operation, path: impl Into<String>) -> Self {
        Self { operation, path: path.into(), query: &[], body: None }
    }

    pub(crate) fn query(self, query: &'a [(&'a str, &'a str)]) -> Self {
        Self { query, ..self }
    }

    pub(crate) fn body(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    pub(crate) fn url(&self, service_url: &Url) -> Url {
        let mut url = http::below(service_url, self.path.split('/'));
        let version =
            url.query_pairs().all(|(name, _)| name != "api-version").then_some(("api-version", "6.0-preview"));
        url.query_pairs_mut().extend_pairs(self.query).extend_pairs(version);
        url
    }
}

impl Client {
    pub fn new(config_url: ConfigUrl, credentials: Credentials, transport: &Transport) -> Self {
        Self::with_limits(config_url, credentials, transport, Limits::default())
    }

    pub fn with_limits(config_url: ConfigUrl, credentials: Credentials, transport: &Transport, limits: Limits) -> Self {
        let lane = || Semaphore::new(limits.concurrency.get().into());
        let (creations, removals, others) = (lane(), lane(), lane());
        let http = Http { pool: transport.pool.clone(), limits };
        let sign_in = SignIn::new(http.clone(), config_url.clone(), credentials);
        let tokens = TokenCache::new(sign_in, http.limits.refusal_memory);
        Self(Arc::new(Shared { config_url, http, tokens, creations, removals, others }))
    }

    pub fn config_url(&self) -> &ConfigUrl {
        &self.0.config_url
    }

    /// Proves that GitHub accepts the credentials. It costs nothing while a token is held.
    pub async fn authenticate(&self) -> Result<(), Error> {
        self.0.tokens.grant().await.map(drop)
    }

    /// When the personal access token expires, as GitHub said at the last sign-in. An App, and a
    /// token without an end, have none.
    pub fn credential_expiry(&self) -> Option<Timestamp> {
        self.0.tokens.sign_in.credential_expiry()
    }

    pub(crate) fn http(&self) -> &Http {
        &self.0.http
    }

    pub(crate) async fn call(&self, call: Call<'_>) -> Result<Reply, Error> {
        self.call_at(call).await.map(|(reply, _)| reply)
    }

    /// Also returns the service's URL.
    pub(crate) async fn call_at(&self, call: Call<'_>) -> Result<(Reply, Url), Error> {
        let Shared { http, tokens, creations, removals, others, .. } = &*self.0;
        let lane = match call.operation {
            Operation::GenerateJitConfig => creations,
            Operation::RemoveRunner => removals,
            _ => others,
        };
        // The semaphores are never closed.
        let _turn = lane.acquire().await;

        let mut renewed = false;
        loop {
            let grant = tokens.grant().await?;
            let request = Request::new(call.operation, call.url(&grant.service_url), &grant.token);
            let error = match http.send(Request { body: call.body.as_ref(), ..request }).await {
                Ok(reply) => return Ok((reply, grant.service_url.clone())),
                Err(error) => error,
            };
            let unauthorized = error.kind() == ErrorKind::CredentialsRefused && error.status() == Some(401);
            if unauthorized && !renewed {
                tokens.discard(&grant);
                renewed = true;
                continue;
            }
            // A 403 may concern this call alone, so it holds up no other.
            if unauthorized || error.kind() == ErrorKind::RateLimited {
                tokens.remember(&error);
            }
            return Err(error);
        }
    }
}

/// Turns the errors that mean "there is no such thing" into `None`.
pub(crate) fn unless_gone(result: Result<Reply, Error>, gone: &[ErrorKind]) -> Result<Option<Reply>, Error> {
    match result {
        Err(error) if gone.contains(&error.kind()) => Ok(None),
        result => result.map(Some),
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Client({})", self.0.config_url)
    }
}
