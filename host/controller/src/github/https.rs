//! [`GitHub`] over HTTP, with one client for each distinct login.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use async_trait::async_trait;
use jiff::Timestamp;
use paddock_api::ConfigUrl;
use paddock_github::{Client, JitConfig, Message, Runner, ScaleSet, ScaleSetSpec, Statistics};

use super::{Connector, GitHub, GitHubError, Login, Session};

/// Scale sets share a token and a rate limit only if each could have obtained that token by itself.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    namespace: String,
    url: ConfigUrl,
    credentials: [u8; 32],
    route: [String; 2],
}

#[derive(Default)]
pub struct Clients(Mutex<HashMap<Key, Weak<Client>>>);

impl Connector for Clients {
    fn client(&self, url: &ConfigUrl, login: &Login) -> Arc<dyn GitHub> {
        let Login { namespace, credentials, transport, route } = login;
        let key = Key {
            namespace: namespace.clone(),
            url: url.clone(),
            credentials: credentials.fingerprint(),
            route: route.clone(),
        };
        let mut clients = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&key).and_then(Weak::upgrade) {
            return client;
        }
        clients.retain(|_, client| client.strong_count() > 0);
        let client = Arc::new(Client::new(url.clone(), credentials.clone(), transport));
        clients.insert(key, Arc::downgrade(&client));
        client
    }
}

impl From<paddock_github::Error> for GitHubError {
    /// The request ids differ for each call, so they go to the log and not into the status.
    fn from(error: paddock_github::Error) -> Self {
        let ids = error.request_ids();
        let (request_id, activity_id) = (ids.github_request_id.as_deref(), ids.activity_id.as_deref());
        if error.kind() != paddock_github::ErrorKind::JobStillRunning {
            tracing::warn!(status = error.status(), request_id, activity_id, "{error}");
        }
        let retry_after = error.retry_after().and_then(|wait| wait.try_into().ok());
        Self { kind: error.kind(), message: error.to_string(), retry_after }
    }
}

#[async_trait]
impl GitHub for Client {
    fn credential_expiry(&self) -> Option<Timestamp> {
        self.credential_expiry()
    }

    async fn runner_group_id(&self, name: &str) -> Result<i64, GitHubError> {
        Ok(self.runner_group(name).await?.id)
    }

    async fn find_scale_set(&self, group_id: i64, name: &str) -> Result<Option<ScaleSet>, GitHubError> {
        Ok(self.find_scale_set(group_id, name).await?)
    }

    async fn get_scale_set(&self, id: i64) -> Result<Option<ScaleSet>, GitHubError> {
        Ok(self.get_scale_set(id).await?)
    }

    async fn create_scale_set(&self, spec: &ScaleSetSpec) -> Result<ScaleSet, GitHubError> {
        Ok(self.create_scale_set(spec).await?)
    }

    async fn update_scale_set(&self, id: i64, spec: &ScaleSetSpec) -> Result<ScaleSet, GitHubError> {
        Ok(self.update_scale_set(id, spec).await?)
    }

    async fn delete_scale_set(&self, id: i64) -> Result<(), GitHubError> {
        Ok(self.delete_scale_set(id).await?)
    }

    async fn register_runner(
        &self,
        scale_set_id: i64,
        name: &str,
        work_folder: &str,
    ) -> Result<JitConfig, GitHubError> {
        Ok(self.generate_jit_config(scale_set_id, name, work_folder).await?)
    }

    async fn get_runner(&self, id: i64) -> Result<Option<Runner>, GitHubError> {
        Ok(self.get_runner(id).await?)
    }

    async fn find_runner(&self, name: &str) -> Result<Option<Runner>, GitHubError> {
        Ok(self.find_runner(name).await?)
    }

    async fn remove_runner(&self, id: i64) -> Result<(), GitHubError> {
        Ok(self.remove_runner(id).await?)
    }

    async fn open_session(&self, scale_set_id: i64, owner: &str) -> Result<Box<dyn Session>, GitHubError> {
        Ok(Box::new(self.open_session(scale_set_id, owner).await?))
    }

    async fn close_session(&self, scale_set_id: i64, session_id: &str) -> Result<(), GitHubError> {
        match session_id.parse() {
            Ok(id) => Ok(self.delete_session(scale_set_id, id).await?),
            // No session can have such an id, so there is none to close.
            Err(_) => Ok(()),
        }
    }
}

#[async_trait]
impl Session for paddock_github::Session {
    fn id(&self) -> String {
        self.id().to_string()
    }

    fn statistics(&self) -> Option<Statistics> {
        self.statistics()
    }

    async fn poll(&mut self, last_message_id: i64, capacity: u32) -> Result<Option<Message>, GitHubError> {
        Ok(self.poll(last_message_id, capacity).await?)
    }

    async fn acknowledge(&mut self, message_id: i64) -> Result<(), GitHubError> {
        Ok(self.ack(message_id).await?)
    }

    async fn acquire(&mut self, request_ids: &[i64]) -> Result<(), GitHubError> {
        self.acquire(request_ids).await?;
        Ok(())
    }
}
