//! [`Cluster`] on a real API server.

use std::{error::Error, fmt::Debug, iter, path::Path, time::Duration};

use async_trait::async_trait;
use futures::{StreamExt, stream::BoxStream};
use kube::{
    Api, Client, Config, Resource,
    api::{
        ApiResource, DeleteParams, DynamicObject, GetParams, ListParams, PartialObjectMeta, PostParams, Preconditions,
    },
    client::ClientBuilder,
    config::{KubeConfigOptions, Kubeconfig},
    core::{Request, Status, request},
    runtime::{WatchStreamExt, watcher},
};
use paddock_api::{Kind, ObjectName};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tower::util::MapResultLayer;

use super::{
    ApiError, Cluster, Patch, Query, Watched,
    throttling::{self, Pauses},
};
use crate::Term;

const FIELD_MANAGER: &str = "paddock";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Requests in flight, watches aside. Callers queue in order, and one scale set can fill only part of it.
const CONCURRENCY: usize = 128;

type Built = Result<http::Request<Vec<u8>>, request::Error>;

#[derive(Debug, thiserror::Error)]
#[error("cannot connect to Kubernetes: {0}. Set KUBECONFIG, or run in a pod with a ServiceAccount")]
pub struct ConnectError(String);

/// A client for the given context or, without one, for `KUBECONFIG` or the pod's own account.
pub async fn connect(context: Option<&str>) -> Result<Client, ConnectError> {
    let failed = |error: &dyn std::error::Error| ConnectError(error.to_string());
    let config = match context {
        Some(context) => {
            let options = KubeConfigOptions { context: Some(context.into()), ..KubeConfigOptions::default() };
            Config::from_kubeconfig(&options).await.map_err(|error| failed(&error))?
        }
        None => Config::infer().await.map_err(|error| failed(&error))?,
    };
    client(config)
}

/// A client for the current context of this kubeconfig file.
pub async fn connect_by(kubeconfig: &Path) -> Result<Client, ConnectError> {
    let config = async {
        Config::from_custom_kubeconfig(Kubeconfig::read_from(kubeconfig)?, &KubeConfigOptions::default()).await
    };
    client(config.await.map_err(|error| ConnectError(error.to_string()))?)
}

/// Unlike kube's own, it repeats no request and keeps the `Retry-After` of a 429.
pub fn client(mut config: Config) -> Result<Client, ConnectError> {
    config.default_retry = false;
    let builder = ClientBuilder::try_from(config).map_err(|error| ConnectError(error.to_string()))?;
    Ok(builder.with_layer(&MapResultLayer::new(throttling::keep_retry_after)).build())
}

pub struct Kubernetes {
    client: Client,
    turns: Semaphore,
    pauses: Pauses,
    term: Option<Term>,
}

impl Kubernetes {
    pub fn new(client: Client) -> Self {
        Self { client, turns: Semaphore::new(CONCURRENCY), pauses: Pauses::default(), term: None }
    }

    /// Sends no write outside the term. A process that was frozen wakes with work queued, and with no word yet
    /// that another has taken over.
    #[must_use]
    pub fn during(self, term: Option<Term>) -> Self {
        Self { term, ..self }
    }

    async fn send(&self, request: Built) -> Result<Value, ApiError> {
        self.send_for("", request).await
    }

    /// `name` tells apart the requests that share a URL.
    async fn send_for(&self, name: &str, request: Built) -> Result<Value, ApiError> {
        let request = request.map_err(|error| ApiError::Invalid(error.to_string()))?;
        self.pauses.obey(format!("{} {} {name}", request.method(), request.uri()), self.send_in_turn(request)).await
    }

    async fn send_in_turn(&self, request: http::Request<Vec<u8>>) -> Result<Value, ApiError> {
        let _turn = self.turns.acquire().await;
        if request.method() != http::Method::GET && self.term.as_ref().is_some_and(|term| !term.is_running()) {
            return Err(ApiError::Unavailable("this process no longer leads".into()));
        }
        let reply = tokio::time::timeout(REQUEST_TIMEOUT, self.exchange(request)).await;
        reply.map_err(|_| ApiError::Unavailable("the request timed out".into()))?
    }

    async fn exchange(&self, request: http::Request<Vec<u8>>) -> Result<Value, ApiError> {
        let (head, body) = self.client.send(request.map(Into::into)).await?.into_parts();
        let body = body.collect_bytes().await?;
        if head.status.is_client_error() || head.status.is_server_error() {
            let plain = |_| Status::failure(String::from_utf8_lossy(&body).trim(), "").with_code(head.status.as_u16());
            return Err(serde_json::from_slice(&body).unwrap_or_else(plain).into());
        }
        // Decoded here, as kube would log a reply that it cannot decode, and that may be a Secret.
        serde_json::from_slice(&body).map_err(|_| ApiError::Unavailable("its reply is not JSON".into()))
    }

    fn follow<K>(&self, query: &Query) -> BoxStream<'static, Result<Watched, ApiError>>
    where
        K: Resource<DynamicType = ApiResource, Scope = kube::core::DynamicResourceScope>,
        K: Clone + Debug + Serialize + DeserializeOwned + Send + 'static,
    {
        let (client, resource) = (self.client.clone(), resource(query.kind));
        let api = match query.namespace.as_deref().filter(|_| query.kind != Kind::Namespace) {
            Some(namespace) => Api::<K>::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        let ListParams { label_selector, field_selector, .. } = selection(query);
        let config = watcher::Config { label_selector, field_selector, ..watcher::Config::default() };
        let plain = |mut object: K| {
            object.meta_mut().managed_fields = None;
            json!(object)
        };
        let events = watcher(api, config).default_backoff().map(move |event| match event {
            Ok(watcher::Event::Init) => Ok(Watched::Listing),
            Ok(watcher::Event::InitDone) => Ok(Watched::Listed),
            Ok(watcher::Event::InitApply(object) | watcher::Event::Apply(object)) => {
                Ok(Watched::Changed(plain(object)))
            }
            Ok(watcher::Event::Delete(object)) => Ok(Watched::Deleted(plain(object))),
            Err(watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error)) => {
                Err(error.into())
            }
            Err(watcher::Error::WatchError(status)) => Err(ApiError::from(*status)),
            Err(other) => Err(unavailable(&other)),
        });
        throttling::pausing(events.boxed()).boxed()
    }
}

#[async_trait]
impl Cluster for Kubernetes {
    async fn get(&self, namespace: &str, object: &ObjectName) -> Result<Value, ApiError> {
        self.send(collection(object.kind, Some(namespace)).get(&object.name, &GetParams::default())).await
    }

    async fn list(&self, query: &Query) -> Result<Vec<Value>, ApiError> {
        let (request, params) = (collection(query.kind, query.namespace.as_deref()), selection(query));
        let request = if query.metadata_only { request.list_metadata(&params) } else { request.list(&params) };
        match self.send(request).await?.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => Ok(items),
            _ => Ok(Vec::new()),
        }
    }

    fn watch(&self, query: &Query) -> BoxStream<'static, Result<Watched, ApiError>> {
        if query.metadata_only {
            self.follow::<PartialObjectMeta<DynamicObject>>(query)
        } else {
            self.follow::<DynamicObject>(query)
        }
    }

    async fn create(&self, namespace: &str, kind: Kind, manifest: &Value, dry_run: bool) -> Result<Value, ApiError> {
        let params = PostParams { dry_run, field_manager: Some(FIELD_MANAGER.into()) };
        let request = collection(kind, Some(namespace)).create(&params, manifest.to_string().into_bytes());
        self.send_for(manifest["metadata"]["name"].as_str().unwrap_or_default(), request).await
    }

    async fn patch(&self, namespace: &str, object: &ObjectName, patch: Patch<'_>) -> Result<Value, ApiError> {
        let replace = |uid: &str, version: Option<&str>, path: &str, value: Value| {
            let step = |op: &str, path: &str, value: Value| json!({"op": op, "path": path, "value": value});
            let mut steps = vec![step("test", "/metadata/uid", uid.into()), step("add", path, value)];
            // Set, not tested, so that the API server calls a mismatch a conflict.
            steps.extend(version.map(|version| step("replace", "/metadata/resourceVersion", version.into())));
            Value::Array(steps).to_string()
        };
        let (subresource, media, body) = match patch {
            Patch::Merge(patch) => ("", "merge-patch", patch.to_string()),
            Patch::Spec { uid, spec } => ("", "json-patch", replace(uid, None, "/spec", spec.clone())),
            Patch::Status { uid, version, status } => {
                ("/status", "json-patch", replace(uid, version, "/status", status.unpack()))
            }
        };
        let path = collection(object.kind, Some(namespace)).url_path;
        let request = http::Request::patch(format!("{path}/{}{subresource}?fieldManager={FIELD_MANAGER}", object.name))
            .header(http::header::CONTENT_TYPE, format!("application/{media}+json"))
            .body(body.into_bytes());
        self.send(request.map_err(request::Error::BuildRequest)).await
    }

    async fn delete(&self, namespace: &str, object: &ObjectName, uid: &str) -> Result<Option<Value>, ApiError> {
        let params =
            DeleteParams::background().preconditions(Preconditions { uid: Some(uid.into()), resource_version: None });
        match self.send(collection(object.kind, Some(namespace)).delete(&object.name, &params)).await {
            Ok(left) => {
                let metadata = &left["metadata"];
                let held =
                    metadata["finalizers"].is_array() || metadata["deletionGracePeriodSeconds"].as_i64() > Some(0);
                Ok(held.then_some(left))
            }
            // A conflict means that the name has passed to another object.
            Err(ApiError::NotFound | ApiError::Conflict) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn resource(kind: Kind) -> ApiResource {
    let (group, version) = kind.api_version().split_once('/').unwrap_or(("", kind.api_version()));
    ApiResource {
        group: group.into(),
        version: version.into(),
        api_version: kind.api_version().into(),
        kind: kind.name().into(),
        plural: kind.plural(),
    }
}

fn collection(kind: Kind, namespace: Option<&str>) -> Request {
    Request::new(DynamicObject::url_path(&resource(kind), namespace.filter(|_| kind != Kind::Namespace)))
}

fn selection(query: &Query) -> ListParams {
    let field_selector = query.name.as_ref().map(|name| format!("metadata.name={name}"));
    ListParams { label_selector: query.labels.clone(), field_selector, ..ListParams::default() }
}

/// kube's own text stops short of why a connection failed.
fn unavailable(error: &dyn Error) -> ApiError {
    let text = error.to_string();
    let root = iter::successors(error.source(), |&cause| cause.source()).last().map(ToString::to_string);
    ApiError::Unavailable(match root {
        Some(root) if !text.contains(&root) => format!("{text}: {root}"),
        _ => text,
    })
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::from(*status),
            other => unavailable(&other),
        }
    }
}

impl From<Status> for ApiError {
    fn from(status: Status) -> Self {
        match status.code {
            404 => Self::NotFound,
            409 if status.is_already_exists() => Self::AlreadyExists,
            409 => Self::Conflict,
            429 => throttling::throttled(status.details.map(|details| details.retry_after_seconds)),
            403 => Self::Forbidden(status.message),
            // An admission webhook's refusal, unlike a malformed object, may be lifted.
            400 | 422 if status.message.contains("denied") => Self::Forbidden(status.message),
            400 | 413 | 422 => Self::Invalid(status.message),
            _ => Self::Unavailable(status.message),
        }
    }
}
