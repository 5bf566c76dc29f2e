//! Reads from a cluster under the user's own kubeconfig. Nothing here writes.

use anyhow::{Context, Result, anyhow};
use kube::api::{Api, ApiResource, DynamicObject, ListParams};
use paddock_api::meta::ObjectMeta;
use paddock_api::{Kind, ObjectName};
use serde_json::{Value, json};

pub(crate) struct Cluster(kube::Client);

impl Cluster {
    pub(crate) async fn connect(context: Option<&str>) -> Result<Self> {
        Ok(Self(paddock_controller::connect(context).await?))
    }

    /// The namespace that was asked for, or else the context's.
    pub(crate) fn namespace<'a>(&'a self, asked: Option<&'a str>) -> &'a str {
        asked.unwrap_or(self.0.default_namespace())
    }

    fn api(&self, kind: Kind, namespace: Option<&str>) -> Api<DynamicObject> {
        let (group, version) = kind.api_version().rsplit_once('/').unwrap_or(("", kind.api_version()));
        let resource = ApiResource {
            group: group.into(),
            version: version.into(),
            api_version: kind.api_version().into(),
            kind: kind.name().into(),
            plural: kind.plural(),
        };
        match namespace {
            Some(namespace) => Api::namespaced_with(self.0.clone(), namespace, &resource),
            None => Api::all_with(self.0.clone(), &resource),
        }
    }

    /// Without a namespace, in all of them.
    pub(crate) async fn list(&self, kind: Kind, namespace: Option<&str>, selector: &str) -> Result<Vec<Value>> {
        let list = self.api(kind, namespace).list(&ListParams::default().labels(selector)).await;
        let list = list.map_err(refusal).with_context(|| format!("cannot list {}", kind.plural()))?;
        Ok(list.items.into_iter().map(|object| json!(object)).collect())
    }

    /// Asks for the metadata alone, so that no Secret's content is fetched.
    pub(crate) async fn metadata(&self, namespace: Option<&str>, object: &ObjectName) -> Result<Option<ObjectMeta>> {
        let found = self.api(object.kind, namespace).get_metadata_opt(&object.name).await;
        let found = found.map_err(refusal).with_context(|| format!("cannot read {object}"))?;
        Ok(found.and_then(|found| ObjectMeta::of(&json!({"metadata": found.metadata}))))
    }
}

fn refusal(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) if status.code == 404 => anyhow!("this cluster does not have Paddock's CRDs"),
        kube::Error::Api(status) => anyhow!(status.message),
        other => anyhow!("{other}; check that kubectl reaches the cluster"),
    }
}
