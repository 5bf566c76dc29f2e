//! One exchange with GitHub: its deadline, its size limit and its quick retries.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use reqwest::{
    Method, StatusCode,
    header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use crate::{
    Error, ErrorKind, Exchange, Limits, RateLimit, RequestIds, diagnosis,
    json::{self, Object},
    observer,
    operation::Operation,
};

pub(crate) struct Request<'a> {
    pub(crate) operation: Operation,
    pub(crate) url: Url,
    pub(crate) token: &'a SecretString,
    pub(crate) body: Option<&'a Value>,
    /// The most runners that the scale set may have. Only a poll tells it.
    pub(crate) capacity: Option<u32>,
}

impl<'a> Request<'a> {
    pub(crate) fn new(operation: Operation, url: Url, token: &'a SecretString) -> Self {
        Self { operation, url, token, body: None, capacity: None }
    }
}

pub(crate) struct Reply {
    pub(crate) operation: Operation,
    pub(crate) status: StatusCode,
    headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

impl Reply {
    /// Reads the body, a JSON object, with a decoder that gives up if something essential is absent.
    pub(crate) fn decode<T>(&self, decoder: impl FnOnce(Object<'_>) -> Option<T>) -> Result<T, Error> {
        let value = json::parse(&self.body);
        value.as_ref().and_then(Object::new).and_then(decoder).ok_or_else(|| {
            self.error(
                ErrorKind::BadReply,
                "the reply is not what GitHub sends; check githubConfigUrl, and that no proxy or sign-in page answers in GitHub's place",
            )
        })
    }

    /// Reads the result of a search by name, which has at most one item.
    pub(crate) fn decode_match<T>(&self, decoder: fn(Object<'_>) -> Option<T>) -> Result<Option<T>, Error> {
        let mut found: Vec<T> =
            self.decode(|reply| reply.list()?.iter().map(|item| decoder(Object::new(item)?)).collect())?;
        if found.len() > 1 {
            return Err(
                self.error(ErrorKind::BadReply, "GitHub has several of that name; rename or delete all but one there")
            );
        }
        Ok(found.pop())
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    pub(crate) fn error(&self, kind: ErrorKind, explanation: impl Into<String>) -> Error {
        Error::new(kind, self.operation, explanation).in_reply(self.status.as_u16(), self.request_ids())
    }

    fn request_ids(&self) -> RequestIds {
        let id = |name| self.header(name).map(|id| id.chars().filter(char::is_ascii_graphic).take(128).collect());
        RequestIds { activity_id: id("activityid"), github_request_id: id("x-github-request-id") }
    }

    fn rate_limit(&self) -> Option<RateLimit> {
        Some(RateLimit {
            limit: self.header("x-ratelimit-limit")?.parse().ok()?,
            remaining: self.header("x-ratelimit-remaining")?.parse().ok()?,
            reset: Timestamp::from_second(self.header("x-ratelimit-reset")?.parse().ok()?).ok()?,
            resource: self.header("x-ratelimit-resource").unwrap_or("core").into(),
        })
    }
}

#[derive(Clone)]
pub(crate) struct Http {
    pub(crate) pool: Arc<reqwest::Client>,
    pub(crate) limits: Limits,
}

impl Http {
    /// Returns a reply with a 2xx status.
    pub(crate) async fn send(&self, request: Request<'_>) -> Result<Reply, Error> {
        let operation = request.operation;
        let deadline =
            if operation == Operation::Poll { self.limits.poll_timeout } else { self.limits.request_timeout };
        let mut repeats = 0;
        loop {
            let started = Instant::now();
            let attempt = tokio::time::timeout(deadline, self.attempt(&request)).await;
            let timed_out = attempt.is_err();
            let attempt = attempt.unwrap_or_else(|_| Err(diagnosis::timeout(operation, &request.url, deadline)));
            let rate_limit = attempt.as_ref().ok().and_then(Reply::rate_limit);
            let result = attempt
                .and_then(|reply| if reply.status.is_success() { Ok(reply) } else { Err(diagnosis::refusal(&reply)) });
            report(operation, &result, started.elapsed(), rate_limit);
            match result {
                Err(error) if !timed_out && repeats < self.limits.retries && is_worth_repeating(operation, &error) => {}
                result => return result,
            }
            self.pause(repeats).await;
            repeats += 1;
        }
    }

    /// Waits for between half and all of the pause that is due after so many repeats.
    pub(crate) async fn pause(&self, repeats: u8) {
        let longest: Duration = self.limits.retry_pause.saturating_mul(1 << repeats.min(6));
        tokio::time::sleep(longest.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
    }

    /// Returns a reply with any status.
    async fn attempt(&self, request: &Request<'_>) -> Result<Reply, Error> {
        let operation = request.operation;
        let failed = |error| diagnosis::network(operation, &request.url, &error);
        let mut response = self.build(request)?.send().await.map_err(failed)?;
        let headers = std::mem::take(response.headers_mut());
        let mut reply = Reply { operation, status: response.status(), headers, body: Vec::new() };
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            let limit = self.limits.max_reply_bytes;
            if reply.body.len() + chunk.len() <= limit {
                reply.body.extend_from_slice(&chunk);
            } else if reply.status.is_success() {
                let explanation =
                    format!("the reply is larger than {limit} bytes; check that githubConfigUrl names a GitHub server");
                return Err(reply.error(ErrorKind::BadReply, explanation));
            } else {
                // The status of a huge error page still tells what happened.
                break;
            }
        }
        Ok(reply)
    }

    fn build(&self, request: &Request<'_>) -> Result<reqwest::RequestBuilder, Error> {
        let operation = request.operation;
        let scheme = if operation == Operation::ServiceToken { "RemoteAuth" } else { "Bearer" };
        let mut authorization =
            HeaderValue::try_from(format!("{scheme} {}", request.token.expose_secret())).map_err(|_| {
                Error::new(
                    ErrorKind::BadReply,
                    operation,
                    "the server issued a malformed token; check that githubConfigUrl names a GitHub server",
                )
                .unsent()
            })?;
        authorization.set_sensitive(true);

        let builder = self.pool.request(operation.method(), request.url.clone()).header(AUTHORIZATION, authorization);
        if let Some(capacity) = request.capacity {
            return Ok(builder
                .header(ACCEPT, "application/json; api-version=6.0-preview")
                .header("X-ScaleSetMaxCapacity", capacity.min(i32::MAX.unsigned_abs())));
        }
        let builder = builder.header(CONTENT_TYPE, operation.content_type());
        Ok(match request.body {
            Some(body) => builder.body(body.to_string()),
            // Without it some servers answer 411.
            None if matches!(operation.method(), Method::POST | Method::PATCH) => builder.header(CONTENT_LENGTH, 0),
            None => builder,
        })
    }
}

/// Tells nothing of a URL or a body, as either can hold a token.
fn report(operation: Operation, result: &Result<Reply, Error>, took: Duration, rate_limit: Option<RateLimit>) {
    let (status, ids, error) = match result {
        Ok(reply) => (Some(reply.status.as_u16()), reply.request_ids(), None),
        Err(error) => (error.status(), error.request_ids().clone(), Some(error)),
    };
    tracing::debug!(
        operation = operation.name(),
        status,
        milliseconds = u64::try_from(took.as_millis()).ok(),
        request_id = ids.github_request_id,
        activity_id = ids.activity_id,
        error = error.map(tracing::field::display),
        "a request to GitHub"
    );
    if let Some(observer) = observer::current() {
        let (failure, duration) = (error.map(Error::kind), (operation != Operation::Poll).then_some(took));
        observer.exchanged(Exchange { operation: operation.name(), status, failure, duration, rate_limit });
    }
}

fn is_worth_repeating(operation: Operation, error: &Error) -> bool {
    match error.kind() {
        ErrorKind::Transient => {
            error.retry_after().is_none() && (operation.is_repeatable() || !error.may_have_taken_effect())
        }
        // A new registration token takes a moment to be known everywhere.
        ErrorKind::CredentialsRefused => {
            operation == Operation::ServiceToken && matches!(error.status(), Some(401 | 403))
        }
        _ => false,
    }
}

/// Adds path segments to a URL, keeping its path and query.
pub(crate) fn below<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// Reads a URL that `issuer` tells us to send a token to. TLS is never given up on the way.
pub(crate) fn onward_url(text: &str, issuer: &Url) -> Option<Url> {
    Url::parse(text).ok().filter(|url| url.scheme() == "https" || url.scheme() == issuer.scheme())
}
