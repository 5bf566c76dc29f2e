//! The cluster as it would be once the manifests are applied. Nothing here writes.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::Client;
use paddock_api::{Kind, ObjectName, installation::Installation, meta::ObjectMeta, names};
use paddock_controller::cluster::{ApiError, Cluster, Query, kubernetes::Kubernetes};
use serde_json::Value;

use crate::scope::{Namespaces, Scope};

pub(super) struct Objects {
    /// `None` without `-f`.
    manifests: Option<Vec<Value>>,
    cluster: Option<Live>,
}

struct Live {
    client: Client,
    reader: Kubernetes,
    namespaces: Namespaces,
}

impl Objects {
    pub(super) async fn open(scope: &Scope, paths: &[PathBuf], local: bool) -> Result<Self> {
        let cluster = if local { None } else { Some(Live::connect(scope, !paths.is_empty()).await?) };
        if paths.is_empty() {
            return Ok(Self { manifests: None, cluster });
        }
        ensure!(scope.given().len() <= 1, "with -f, give one namespace: that of the objects which name none");
        let of_context = cluster.as_ref().map(|live| live.client.default_namespace());
        let namespace = scope.given().first().map(String::as_str).or(of_context).unwrap_or("default");
        let manifests = paddock_authoring::read_manifests(paths)?;
        let manifests = manifests.into_iter().map(|(place, object)| as_stored(object, namespace).context(place));
        Ok(Self { manifests: Some(manifests.collect::<Result<_>>()?), cluster })
    }

    pub(super) fn client(&self) -> Option<&Client> {
        self.cluster.as_ref().map(|live| &live.client)
    }

    pub(super) fn scope(&self) -> String {
        match (&self.manifests, &self.cluster) {
            (None, Some(live)) => live.namespaces.to_string(),
            _ => "these files".into(),
        }
    }

    /// The manifests' objects of a kind. Of two with one name, the later comes first, as it would stand.
    pub(super) fn declared<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.manifests.iter().flatten().rev().filter(move |object| object["kind"] == kind)
    }

    pub(super) fn holds_a_controller(&self) -> bool {
        self.declared("Deployment").any(|found| Installation::of("", &found["spec"]["template"]["spec"]).is_some())
    }

    /// Those of the manifests if there are any, and otherwise the cluster's.
    pub(super) async fn scale_sets(&self) -> Result<Vec<Value>> {
        let mut found: Vec<Value> = self.declared(Kind::ScaleSet.name()).cloned().collect();
        if let (None, Some(live)) = (&self.manifests, &self.cluster) {
            for namespace in live.namespaces.queries() {
                match live.reader.list(&Query::new(Kind::ScaleSet, namespace)).await {
                    // The CRD is missing, which is a finding of its own.
                    Err(ApiError::NotFound) => {}
                    listed => found.extend(listed.context("cannot list scale sets")?),
                }
            }
        }
        let name = |set: &Value| ObjectMeta::of(set).map(|metadata| (metadata.namespace, metadata.name));
        found.sort_by_cached_key(name);
        found.dedup_by_key(|set| name(set));
        Ok(found)
    }

    /// The error says why it is not known whether the object exists.
    pub(super) async fn get(&self, namespace: &str, object: &ObjectName) -> Result<Option<Value>, String> {
        let is_it = |found: &&Value| {
            let metadata = &found["metadata"];
            metadata["name"] == object.name && (object.kind == Kind::Namespace || metadata["namespace"] == namespace)
        };
        if let Some(found) = self.declared(object.kind.name()).find(is_it) {
            return Ok(Some(found.clone()));
        }
        let live =
            self.cluster.as_ref().ok_or(format!("{object} is not in the files. Add it, or leave out --local"))?;
        if !names::is_subdomain(namespace) || !names::is_path_segment(&object.name) {
            return Ok(None);
        }
        match live.reader.get(namespace, object).await {
            Ok(found) => Ok(Some(found)),
            Err(ApiError::NotFound) => Ok(None),
            Err(ApiError::Forbidden(_)) => {
                Err(format!("You may not read {object} in {namespace}. Use an account that may"))
            }
            Err(error) => Err(format!("Cannot read {object} in {namespace}: {error}")),
        }
    }
}

impl Live {
    async fn connect(scope: &Scope, has_files: bool) -> Result<Self> {
        let other_way = if has_files { ", or add --local to check the files alone" } else { "" };
        let (client, namespaces) = scope.connect().await.map_err(|error| anyhow!("{error}{other_way}"))?;
        (client.apiserver_version().await.map_err(ApiError::from))
            .map_err(|error| anyhow!("{error}; check that kubectl reaches the cluster{other_way}"))?;
        Ok(Self { reader: Kubernetes::new(client.clone()), client, namespaces })
    }
}

/// Does to a manifest what the API server would.
fn as_stored(mut object: Value, namespace: &str) -> Result<Value> {
    let is_checked = [Kind::ScaleSet, Kind::Secret, Kind::ConfigMap].iter().any(|kind| object["kind"] == kind.name());
    // Such as a Kustomization, which names nothing.
    if !is_checked && object["metadata"]["name"].is_null() {
        return Ok(object);
    }
    let metadata = paddock_authoring::metadata_of(&object)?;
    if metadata.namespace.is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    if object["kind"] == Kind::Namespace.name() {
        object["metadata"]["labels"]["kubernetes.io/metadata.name"] = metadata.name.into();
    } else if object["kind"] == Kind::Secret.name() {
        let entries = |field: &str| object[field].as_object().cloned().unwrap_or_default();
        let mut data = entries("data");
        for (key, value) in &mut data {
            let text = value.as_str().map(|text| text.replace(['\r', '\n'], ""));
            let text = text.filter(|text| BASE64_STANDARD.decode(text).is_ok());
            *value = text.with_context(|| format!("data.{key} is not base64; encode it, or use stringData"))?.into();
        }
        for (key, value) in entries("stringData") {
            let text = value.as_str().with_context(|| format!("stringData.{key} is not text; put it in quotes"))?;
            data.insert(key, BASE64_STANDARD.encode(text).into());
        }
        object["data"] = data.into();
    }
    Ok(object)
}
