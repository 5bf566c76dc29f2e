//! The one Secret that gives a scale set's runners their proxy.

use base64::{Engine, prelude::BASE64_STANDARD};
use paddock_api::{Kind, ObjectName};
use paddock_plan::{Failure, FailureClass};
use secrecy::ExposeSecret;
use serde_json::{Map, Value, json};

use super::Executor;
use crate::cluster::{ApiError, Patch};

impl Executor {
    /// Writes only what differs, so that a restart costs one read.
    pub(super) async fn write_proxy_secret(&self, manifest: &Value) -> Result<(), Failure> {
        let secret = ObjectName::new(Kind::Secret, manifest["metadata"]["name"].as_str().unwrap_or_default());
        let encoded =
            self.proxy_variables.iter().map(|(key, value)| (key, BASE64_STANDARD.encode(value.expose_secret())));
        let mut data: Map<String, Value> = encoded.map(|(key, value)| ((*key).into(), value.into())).collect();
        match self.cluster().get(self.namespace(), &secret).await {
            Ok(existing) if !self.is_ours(&existing) => {
                let message =
                    format!("{secret} is needed for the runners' proxy, but belongs to something else. Rename it");
                return Err(Failure::new(FailureClass::ApiForbidden, message));
            }
            // A key that is no longer configured stays, as a pod that has yet to start may refer to it, but is emptied.
            Ok(existing) => {
                for key in existing["data"].as_object().into_iter().flat_map(Map::keys) {
                    data.entry(key).or_insert_with(|| json!(""));
                }
                if existing["data"].as_object() != Some(&data) {
                    let patch = json!({"metadata": {"uid": existing["metadata"]["uid"]}, "data": data});
                    self.cluster().patch(self.namespace(), &secret, Patch::Merge(&patch)).await?;
                }
            }
            Err(ApiError::NotFound) => {
                let mut manifest = manifest.clone();
                manifest["data"] = data.into();
                self.create(Kind::Secret, &manifest).await?;
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    pub(super) async fn remove_proxy_secret(&self, name: &str) -> Result<(), ApiError> {
        let secret = ObjectName::new(Kind::Secret, name);
        let remove = async {
            let existing = self.cluster().get(self.namespace(), &secret).await?;
            if let Some(uid) = existing["metadata"]["uid"].as_str().filter(|_| self.is_ours(&existing)) {
                self.cluster().delete(self.namespace(), &secret, uid).await?;
            }
            Ok(())
        };
        match remove.await {
            // Without the right, the garbage collector takes it along with the scale set.
            Err(ApiError::NotFound | ApiError::Forbidden(_)) => Ok(()),
            other => other,
        }
    }
}
