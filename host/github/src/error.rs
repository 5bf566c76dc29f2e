//! The one error that calls to GitHub return.

use std::time::Duration;

use tokio::time::Instant;

use crate::operation::Operation;

/// What a caller can do about a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorKind {
    /// The credentials are wrong, expired, or have no access to the config URL.
    CredentialsRefused,
    /// There is no such runner group or runner.
    NotFound,
    /// The scale set was deleted on GitHub.
    ScaleSetGone,
    /// A runner or a scale set already has the name.
    NameTaken,
    /// The runner is busy, so it cannot be removed.
    JobStillRunning,
    /// The scale set already has a message session.
    SessionConflict,
    /// The message session has ended: open another.
    SessionGone,
    /// See [`Error::retry_after`].
    RateLimited,
    /// A network failure, a timeout or a 5xx: try again later.
    Transient,
    /// The server's certificate is not trusted, or the handshake failed.
    Tls,
    /// The proxy refused the connection.
    Proxy,
    /// GitHub understood the request and refused it for another reason.
    Rejected,
    /// The reply is not what the protocol says, is too large, or redirects elsewhere.
    BadReply,
}

/// The ids that GitHub's support asks for. They differ for each request, so they belong in logs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RequestIds {
    /// The `ActivityId` header.
    pub activity_id: Option<String>,
    /// The `X-GitHub-Request-Id` header.
    pub github_request_id: Option<String>,
}

/// A failed call.
///
/// `Display` is fit for a resource's status: it gives cause and remedy, reads the same for the same
/// failure, and holds nothing from a reply's body and no more of a URL than its host and port.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot {}: {}", .0.operation.purpose(), .0.explanation)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    operation: Operation,
    explanation: String,
    status: Option<u16>,
    request_ids: RequestIds,
    retry_at: Option<Instant>,
    sent: bool,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, operation: Operation, explanation: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            operation,
            explanation: explanation.into(),
            status: None,
            request_ids: RequestIds::default(),
            retry_at: None,
            sent: true,
        }))
    }

    pub(crate) fn in_reply(mut self, status: u16, request_ids: RequestIds) -> Self {
        self.0.status = Some(status);
        self.0.request_ids = request_ids;
        self
    }

    pub(crate) fn lasting(mut self, wait: Option<Duration>) -> Self {
        self.0.retry_at = wait.map(|wait| Instant::now() + wait);
        self
    }

    /// Marks a failure that came before the caller's own request left this process.
    pub(crate) fn unsent(mut self) -> Self {
        self.0.sent = false;
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The HTTP status, if there was a reply.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    pub fn request_ids(&self) -> &RequestIds {
        &self.0.request_ids
    }

    /// What is left of the wait that GitHub asked for, if it named one. At most an hour.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_at.map(|at| at.saturating_duration_since(Instant::now()))
    }

    /// Whether GitHub may have carried out the call all the same, as when its reply was lost.
    pub fn may_have_taken_effect(&self) -> bool {
        self.0.sent && matches!(self.0.kind, ErrorKind::Transient | ErrorKind::BadReply)
    }
}
