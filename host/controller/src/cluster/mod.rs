//! The seam between the controller and the API server. Objects cross it as JSON.

pub mod kubernetes;
mod throttling;

use async_trait::async_trait;
use futures::stream::BoxStream;
use jiff::SignedDuration;
use paddock_api::{Kind, ObjectName, Packed};
use paddock_plan::{Failure, FailureClass};
use serde_json::Value;

/// No call is repeated behind the caller's back: a second try at creating a pod could start a second runner.
#[async_trait]
pub trait Cluster: Send + Sync {
    async fn get(&self, namespace: &str, object: &ObjectName) -> Result<Value, ApiError>;

    async fn list(&self, query: &Query) -> Result<Vec<Value>, ApiError>;

    /// Lists and then follows, for ever. After an error it pauses and goes on by itself.
    fn watch(&self, query: &Query) -> BoxStream<'static, Result<Watched, ApiError>>;

    async fn create(&self, namespace: &str, kind: Kind, manifest: &Value, dry_run: bool) -> Result<Value, ApiError>;

    async fn patch(&self, namespace: &str, object: &ObjectName, patch: Patch<'_>) -> Result<Value, ApiError>;

    /// Deletes in the background. Gives the object if it has yet to go, and `None` if it is gone.
    async fn delete(&self, namespace: &str, object: &ObjectName, uid: &str) -> Result<Option<Value>, ApiError>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    pub kind: Kind,
    /// `None` for all namespaces.
    pub namespace: Option<String>,
    pub name: Option<String>,
    /// A label selector.
    pub labels: Option<String>,
    pub metadata_only: bool,
}

impl Query {
    pub fn new(kind: Kind, namespace: Option<&str>) -> Self {
        Self { kind, namespace: namespace.map(Into::into), name: None, labels: None, metadata_only: false }
    }

    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    #[must_use]
    pub fn labelled(self, selector: impl Into<String>) -> Self {
        Self { labels: Some(selector.into()), ..self }
    }

    #[must_use]
    pub fn metadata_only(self) -> Self {
        Self { metadata_only: true, ..self }
    }
}

#[derive(Clone, Debug)]
pub enum Watched {
    /// Every object that exists follows as `Changed`, and then `Listed`.
    Listing,
    Listed,
    Changed(Value),
    Deleted(Value),
}

#[derive(Clone, Copy, Debug)]
pub enum Patch<'a> {
    Merge(&'a Value),
    /// Replaces the spec whole, if the object still has this UID.
    Spec {
        uid: &'a str,
        spec: &'a Value,
    },
    /// The same for the status. With a version, any other is a conflict.
    Status {
        uid: &'a str,
        version: Option<&'a str>,
        status: &'a Packed,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApiError {
    #[error("it does not exist")]
    NotFound,
    #[error("it exists already")]
    AlreadyExists,
    #[error("it has changed since it was read")]
    Conflict,
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Invalid(String),
    #[error("the API server asks for fewer requests")]
    Throttled { retry_after: SignedDuration },
    /// The only error after which the request may have been carried out all the same.
    #[error("the API server did not answer: {0}")]
    Unavailable(String),
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        let (class, remedy) = match &error {
            ApiError::NotFound | ApiError::AlreadyExists => (FailureClass::Stale, ""),
            ApiError::Conflict => (FailureClass::Conflict, ""),
            ApiError::Forbidden(message) if message.contains("exceeded quota") => {
                (FailureClass::QuotaExceeded, ". Raise the quota, or lower spec.maxRunners")
            }
            ApiError::Forbidden(message) if message.contains("cannot") && message.contains(" in API group ") => {
                (FailureClass::ApiForbidden, ". Grant that in the scale set's Role, and bind it to the controller")
            }
            ApiError::Forbidden(_) => (FailureClass::ApiForbidden, ""),
            ApiError::Invalid(_) => (FailureClass::ApiInvalid, ""),
            ApiError::Throttled { retry_after } => {
                let retry_after = Some(*retry_after);
                return Self { retry_after, ..Self::new(FailureClass::ApiThrottled, error.to_string()) };
            }
            ApiError::Unavailable(_) => (FailureClass::ApiUnavailable, ""),
        };
        Self::new(class, format!("{error}{remedy}"))
    }
}
