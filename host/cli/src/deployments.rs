//! The controllers that are installed in a cluster, ARC's and Paddock's.

use anyhow::Context;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams},
};
use paddock_api::installation::{self, Installation};
use paddock_controller::cluster::ApiError;

#[derive(Clone, Debug)]
pub(crate) struct Deployment {
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) installation: Installation,
    pub(crate) replicas: i64,
    /// The name and namespace of its Helm release.
    pub(crate) release: Option<(String, String)>,
}

pub(crate) fn resource() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", "Deployment"))
}

/// Those of all namespaces that carry the charts' label.
pub(crate) async fn list(client: &Client) -> Result<Vec<DynamicObject>, ApiError> {
    let api = Api::<DynamicObject>::all_with(client.clone(), &resource());
    Ok(api.list(&ListParams::default().labels(installation::SELECTOR)).await?.items)
}

pub(crate) async fn find(client: &Client) -> anyhow::Result<Vec<Deployment>> {
    Ok(list(client).await.context("cannot list Deployments")?.into_iter().filter_map(read).collect())
}

fn read(DynamicObject { metadata, data, .. }: DynamicObject) -> Option<Deployment> {
    let (namespace, spec) = (metadata.namespace?, &data["spec"]);
    let (mut labels, mut annotations) = (metadata.labels?, metadata.annotations.unwrap_or_default());
    // Argo CD renders the chart without Helm's annotations.
    let release =
        annotations.remove("meta.helm.sh/release-name").or_else(|| labels.remove("app.kubernetes.io/instance"));
    let home = annotations.remove("meta.helm.sh/release-namespace").unwrap_or_else(|| namespace.clone());
    Some(Deployment {
        installation: Installation::of(&namespace, &spec["template"]["spec"])?,
        name: metadata.name?,
        replicas: spec["replicas"].as_i64().unwrap_or(1),
        release: release.map(|name| (name, home)),
        namespace,
    })
}
