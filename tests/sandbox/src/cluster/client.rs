//! An administrator's client that deals in JSON, as a person with kubectl would.

use anyhow::{Context, Result};
use kube::api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, PropagationPolicy};
use kube::core::Request;
use serde_json::{Value, json};

use super::Kind;
use crate::{Object, eventually};

const FIELD_MANAGER: &str = "sandbox";

/// Belongs to the async runtime that made it. An empty namespace means the whole cluster.
#[derive(Clone)]
pub struct Kube(pub(super) kube::Client);

impl Kube {
    /// For what the methods here do not cover.
    pub fn client(&self) -> kube::Client {
        self.0.clone()
    }

    /// Server-side apply: a field that an earlier call set and this one lacks is removed.
    pub async fn apply(&self, object: &Value) -> Result<Value> {
        let params = PatchParams::apply(FIELD_MANAGER).force();
        let request = collection_of(object).patch(object.name(), &params, &Patch::Apply(object))?;
        let applied = self.0.request(request).await;
        applied.with_context(|| format!("applying {} {}", object["kind"], object.name()))
    }

    pub async fn create(&self, object: &Value) -> Result<Value> {
        let body = serde_json::to_vec(object)?;
        let request = collection_of(object).create(&PostParams::default(), body)?;
        let created = self.0.request(request).await;
        created.with_context(|| format!("creating {} {}", object["kind"], object.name()))
    }

    pub async fn get(&self, kind: Kind<'_>, namespace: &str, name: &str) -> Result<Option<Value>> {
        let request = Request::new(kind.path(namespace)).get(name, &GetParams::default())?;
        unless_missing(self.0.request(request).await)
    }

    /// `selector` is a label selector; an empty one matches everything.
    pub async fn list(&self, kind: Kind<'_>, namespace: &str, selector: &str) -> Result<Vec<Value>> {
        let params = ListParams::default().labels(selector);
        let mut list: Value = self.0.request(Request::new(kind.path(namespace)).list(&params)?).await?;
        let mut items: Vec<Value> = serde_json::from_value(list["items"].take())?;
        // The items of built-in kinds come without these.
        for item in &mut items {
            item["apiVersion"] = kind.api_version.into();
            item["kind"] = kind.name.into();
        }
        Ok(items)
    }

    /// How many there are in the whole cluster, without fetching them.
    pub async fn count(&self, kind: Kind<'_>) -> Result<usize> {
        let first: Value = self.0.request(Request::new(kind.path("")).list(&ListParams::default().limit(1))?).await?;
        let remaining = first["metadata"]["remainingItemCount"].as_u64().unwrap_or_default();
        Ok(crate::items(&first["items"]).count() + usize::try_from(remaining)?)
    }

    /// Like `kubectl get --raw`.
    pub async fn raw(&self, path: &str) -> Result<Option<Value>> {
        unless_missing(self.0.request(axum::http::Request::get(path).body(Vec::new())?).await)
    }

    /// A JSON merge patch of the status.
    pub async fn patch_status(&self, object: &Value, status: &Value) -> Result<Value> {
        let (params, patch) = (PatchParams::default(), Patch::Merge(json!({"status": status})));
        let request = collection_of(object).patch_subresource("status", object.name(), &params, &patch)?;
        self.0.request(request).await.with_context(|| format!("patching the status of {}", object.name()))
    }

    /// A JSON merge patch.
    pub async fn patch(&self, kind: Kind<'_>, namespace: &str, name: &str, patch: &Value) -> Result<Value> {
        let (params, patch) = (PatchParams::default(), Patch::Merge(patch));
        let request = Request::new(kind.path(namespace)).patch(name, &params, &patch)?;
        self.0.request(request).await.with_context(|| format!("patching {} {name}", kind.name))
    }

    /// Asks for deletion and does not wait for it. A missing object is no error.
    pub async fn delete(&self, kind: Kind<'_>, namespace: &str, name: &str, cascade: PropagationPolicy) -> Result<()> {
        let params = DeleteParams { propagation_policy: Some(cascade), ..DeleteParams::default() };
        let request = Request::new(kind.path(namespace)).delete(name, &params)?;
        unless_missing(self.0.request(request).await).map(drop)
    }

    /// Posts to a subresource, such as a pod's `eviction`.
    pub async fn post(
        &self,
        kind: Kind<'_>,
        namespace: &str,
        name: &str,
        subresource: &str,
        body: &Value,
    ) -> Result<Value> {
        let (params, body) = (PostParams::default(), serde_json::to_vec(body)?);
        let request = Request::new(kind.path(namespace)).create_subresource(subresource, name, &params, body)?;
        Ok(self.0.request(request).await?)
    }

    /// Returns once pods can be created in it.
    pub async fn create_namespace(&self, name: &str) -> Result<()> {
        self.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})).await?;
        let account = async || self.get(Kind::SERVICE_ACCOUNT, name, "default").await;
        eventually("the default ServiceAccount", account, Option::is_some).await.map(drop)
    }

    /// Returns once their kinds are served.
    pub async fn install_crds(&self, crds: &[Value]) -> Result<()> {
        for crd in crds {
            self.apply(crd).await?;
        }
        for crd in crds {
            let established = async || {
                let live = self.get(Kind::CRD, "", crd.name()).await?;
                Ok(live.and_then(|live| live.condition("Established")))
            };
            eventually(crd.name(), established, |c| c.as_ref().is_some_and(|c| c.is_true())).await?;
        }
        Ok(())
    }
}

fn collection_of(object: &Value) -> Request {
    Request::new(Kind::of(object).path(object.namespace()))
}

fn unless_missing(result: kube::Result<Value>) -> Result<Option<Value>> {
    match result {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(None),
        other => Ok(Some(other?)),
    }
}
