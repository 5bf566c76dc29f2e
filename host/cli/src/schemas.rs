//! Whether the CRDs in a cluster can hold what Paddock stores.

use anyhow::Context;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use paddock_controller::cluster::ApiError;
use serde_json::Value;

/// One of Paddock's CRDs, beside the cluster's.
pub(crate) struct Definition {
    pub(crate) name: String,
    pub(crate) wanted: Value,
    pub(crate) installed: Option<DynamicObject>,
}

impl Definition {
    /// The first field that the API server would drop. A later Paddock's CRD lacks none.
    pub(crate) fn missing_field(&self) -> Option<String> {
        let schema = |crd: &Value| crd.pointer("/spec/versions/0/schema/openAPIV3Schema").cloned().unwrap_or_default();
        missing_field(&schema(&self.wanted), &schema(&self.installed.as_ref()?.data))
    }
}

pub(crate) fn api(client: &Client) -> Api<DynamicObject> {
    let kind = GroupVersionKind::gvk("apiextensions.k8s.io", "v1", "CustomResourceDefinition");
    Api::all_with(client.clone(), &ApiResource::from_gvk(&kind))
}

pub(crate) async fn definitions(client: &Client) -> anyhow::Result<Vec<Definition>> {
    let mut definitions = Vec::new();
    for wanted in paddock_api::crds::all() {
        let name = wanted["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        let installed = api(client).get_opt(&name).await.map_err(ApiError::from);
        let installed = installed.with_context(|| format!("cannot read the CRD {name}"))?;
        definitions.push(Definition { name, wanted, installed });
    }
    Ok(definitions)
}

fn missing_field(wanted: &Value, installed: &Value) -> Option<String> {
    if let Some(items) = wanted.get("items") {
        return missing_field(items, &installed["items"]);
    }
    wanted["properties"].as_object()?.iter().find_map(|(name, schema)| match installed["properties"].get(name) {
        Some(present) => missing_field(schema, present).map(|inner| format!("{name}.{inner}")),
        None => Some(name.clone()),
    })
}

/// Whether the API server goes by ARC's schemas, which drop Paddock's fields from every write.
///
/// The controller may not read CRDs, but any account may read the OpenAPI document. In doubt the answer is no.
pub(crate) async fn are_arcs(client: &Client) -> bool {
    let path = format!("/openapi/v3/apis/{}", paddock_api::API_VERSION);
    let Ok(request) = http::Request::get(path).body(Vec::new()) else { return false };
    let reply = tokio::time::timeout(std::time::Duration::from_secs(30), client.request::<Value>(request)).await;
    let Ok(Ok(document)) = reply else { return false };
    let marks = [
        ("EphemeralRunnerSet", "spec", "revision"),
        ("AutoscalingRunnerSet", "status", "scaleSet"),
        ("AutoscalingListener", "status", "session"),
    ];
    marks.into_iter().any(|(kind, part, field)| {
        let schema = &document["components"]["schemas"][format!("com.github.actions.v1alpha1.{kind}")];
        schema.is_object() && schema["properties"][part]["properties"][field].is_null()
    })
}

/// Under ARC's schemas no write would ever seem to have taken effect, and each would be made again.
pub(crate) async fn await_upgrade(client: &Client) {
    if are_arcs(client).await {
        tracing::error!("the CRDs are ARC's, so nothing is done until they are upgraded. Run paddock migrate");
        while are_arcs(client).await {
            tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        }
    }
}
