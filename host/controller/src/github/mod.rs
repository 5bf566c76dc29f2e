//! The seam between the controller and GitHub.

pub mod https;

use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use paddock_api::ConfigUrl;
use paddock_github::{
    Credentials, ErrorKind, JitConfig, Message, Runner, ScaleSet, ScaleSetSpec, Statistics, Transport,
};
use paddock_plan::{Failure, FailureClass};

/// Everything that decides whom a client speaks to, and as whom.
#[derive(Clone)]
pub struct Login {
    pub namespace: String,
    pub credentials: Credentials,
    pub transport: Transport,
    /// Digests of the proxy and CA that `transport` was built from.
    pub route: [String; 2],
}

pub trait Connector: Send + Sync {
    fn client(&self, url: &ConfigUrl, login: &Login) -> Arc<dyn GitHub>;
}

/// The calls of [`paddock_github::Client`] that the controller makes.
#[async_trait]
pub trait GitHub: Send + Sync {
    fn credential_expiry(&self) -> Option<Timestamp>;
    async fn runner_group_id(&self, name: &str) -> Result<i64, GitHubError>;
    async fn find_scale_set(&self, group_id: i64, name: &str) -> Result<Option<ScaleSet>, GitHubError>;
    async fn get_scale_set(&self, id: i64) -> Result<Option<ScaleSet>, GitHubError>;
    async fn create_scale_set(&self, spec: &ScaleSetSpec) -> Result<ScaleSet, GitHubError>;
    async fn update_scale_set(&self, id: i64, spec: &ScaleSetSpec) -> Result<ScaleSet, GitHubError>;
    async fn delete_scale_set(&self, id: i64) -> Result<(), GitHubError>;
    async fn register_runner(&self, scale_set_id: i64, name: &str, work_folder: &str)
    -> Result<JitConfig, GitHubError>;
    async fn get_runner(&self, id: i64) -> Result<Option<Runner>, GitHubError>;
    async fn find_runner(&self, name: &str) -> Result<Option<Runner>, GitHubError>;
    async fn remove_runner(&self, id: i64) -> Result<(), GitHubError>;
    async fn open_session(&self, scale_set_id: i64, owner: &str) -> Result<Box<dyn Session>, GitHubError>;
    async fn close_session(&self, scale_set_id: i64, session_id: &str) -> Result<(), GitHubError>;
}

/// The calls of [`paddock_github::Session`].
#[async_trait]
pub trait Session: Send {
    fn id(&self) -> String;
    fn statistics(&self) -> Option<Statistics>;
    async fn poll(&mut self, last_message_id: i64, capacity: u32) -> Result<Option<Message>, GitHubError>;
    async fn acknowledge(&mut self, message_id: i64) -> Result<(), GitHubError>;
    async fn acquire(&mut self, request_ids: &[i64]) -> Result<(), GitHubError>;
}

#[derive(Clone, Debug)]
pub struct GitHubError {
    pub kind: ErrorKind,
    /// Fit for a status.
    pub message: String,
    pub retry_after: Option<SignedDuration>,
}

impl From<GitHubError> for Failure {
    fn from(error: GitHubError) -> Self {
        let class = match error.kind {
            ErrorKind::CredentialsRefused => FailureClass::CredentialsRefused,
            ErrorKind::ScaleSetGone => FailureClass::ScaleSetGone,
            ErrorKind::SessionConflict => FailureClass::SessionConflict,
            ErrorKind::RateLimited => FailureClass::RateLimited,
            ErrorKind::NameTaken | ErrorKind::SessionGone | ErrorKind::Transient | ErrorKind::BadReply => {
                FailureClass::GitHubUnavailable
            }
            ErrorKind::NotFound
            | ErrorKind::JobStillRunning
            | ErrorKind::Tls
            | ErrorKind::Proxy
            | ErrorKind::Rejected => FailureClass::GitHubRefused,
        };
        Self { class, message: error.message, retry_after: error.retry_after }
    }
}
