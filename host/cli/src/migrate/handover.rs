//! Writes to the objects that belong to the controller's release: ARC's Deployment, and the CRDs.

use std::fmt;

use anyhow::{Context, Result};
use kube::{
    Api, Client,
    api::{DynamicObject, Patch, PatchParams},
};
use paddock_controller::cluster::ApiError;
use serde_json::{Value, json};

use super::site::Release;
use crate::{
    deployments::{self, Deployment},
    schemas,
};

pub(super) const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub(super) const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
const FIELD_MANAGER: &str = "paddock-migrate";

pub(super) struct CrdChange {
    pub(super) name: String,
    pub(super) spec: Option<Value>,
    pub(super) mark: Option<Release>,
}

impl fmt::Display for CrdChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.spec, &self.mark) {
            (Some(_), Some(release)) => write!(f, "upgrade {}, and mark it for the release {release}", self.name),
            (None, Some(release)) => write!(f, "mark {} for the release {release}", self.name),
            (_, None) => write!(f, "upgrade {}", self.name),
        }
    }
}

pub(super) async fn scale_to_zero(client: &Client, arc: &Deployment) -> Result<()> {
    let api = Api::namespaced_with(client.clone(), &arc.namespace, &deployments::resource());
    let scaled = patch_without_owning(&api, &arc.name, &json!({"spec": {"replicas": 0}})).await;
    scaled.with_context(|| format!("cannot scale Deployment {}/{} to zero", arc.namespace, arc.name))
}

pub(super) async fn amend_crd(client: &Client, change: &CrdChange) -> Result<()> {
    let mut patch = json!({});
    if let Some(spec) = &change.spec {
        patch["spec"] = spec.clone();
    }
    if let Some(release) = &change.mark {
        patch["metadata"] = json!({
            "labels": {"app.kubernetes.io/managed-by": "Helm"},
            "annotations": {RELEASE_NAME: release.name, RELEASE_NAMESPACE: release.namespace},
        });
    }
    patch_without_owning(&schemas::api(client), &change.name, &patch).await.with_context(|| format!("cannot {change}"))
}

/// Helm 4 applies on the server's side, and fails on any field that it would change and another manager owns.
async fn patch_without_owning(api: &Api<DynamicObject>, name: &str, patch: &Value) -> Result<(), ApiError> {
    let params = PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() };
    let mut managers =
        api.patch(name, &params, &Patch::Merge(patch)).await?.metadata.managed_fields.unwrap_or_default();
    managers.retain(|entry| entry.manager.as_deref() != Some(FIELD_MANAGER));
    api.patch(name, &params, &Patch::Merge(&json!({"metadata": {"managedFields": managers}}))).await?;
    Ok(())
}
