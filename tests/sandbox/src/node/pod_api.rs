//! The API calls of a scheduler and a kubelet for one pod.

use std::time::Duration;

use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::Request;
use serde_json::{Value, json};

use super::NODE_NAME;
use crate::{Kind, Kube, Object};

const JIT_VARIABLE: &str = "ACTIONS_RUNNER_INPUT_JITCONFIG";
const RETRY_PAUSE: Duration = Duration::from_millis(250);

type HttpRequest = Result<axum::http::Request<Vec<u8>>, kube::core::request::Error>;

/// Every write names the pod's UID, so none can land on a successor with the same name.
pub(super) struct PodApi {
    pub kube: Kube,
    pub pod: Value,
}

impl PodApi {
    pub(super) async fn bind(&self) {
        if self.pod["spec"]["nodeName"].is_string() {
            return;
        }
        let binding = json!({
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": self.pod.name(), "uid": self.pod.uid()},
            "target": {"kind": "Node", "name": NODE_NAME},
        });
        let (params, body) = (PostParams::default(), binding.to_string().into_bytes());
        self.send(|pods, name| pods.create_subresource("binding", name, &params, body.clone())).await;
    }

    pub(super) async fn report(&self, status: Value) {
        // Strategic, so that conditions set by others stay.
        let patch = Patch::Strategic(json!({"metadata": {"uid": self.pod.uid()}, "status": status}));
        let params = PatchParams::default();
        self.send(|pods, name| pods.patch_subresource("status", name, &params, &patch)).await;
    }

    pub(super) async fn finish_deletion(&self) {
        let uid = Some(self.pod.uid().to_owned());
        let params =
            DeleteParams::default().grace_period(0).preconditions(Preconditions { uid, resource_version: None });
        self.send(|pods, name| pods.delete(name, &params)).await;
    }

    /// Outlasts an API server that is down or overloaded.
    async fn send(&self, build: impl Fn(&Request, &str) -> HttpRequest) {
        let pods = Request::new(Kind::POD.path(self.pod.namespace()));
        while let Ok(request) = build(&pods, self.pod.name()) {
            match self.kube.client().request_text(request).await {
                Ok(_) => return,
                // The pod is gone or going, and the watch will say so.
                Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => return,
                Err(kube::Error::Api(status)) if matches!(status.code, 400 | 422) => {
                    return eprintln!("simulated node: pod {}: {}", self.pod.name(), status.message);
                }
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
    }

    /// The value that the runner's process would find in its environment, or why the kubelet
    /// could not make the container.
    pub(super) async fn jit_config(&self) -> Result<String, String> {
        let runner = self.pod.container(super::status::RUNNER);
        let Some(variable) = runner.and_then(|runner| runner.env(JIT_VARIABLE)) else {
            return Ok(String::new());
        };
        let source = &variable["valueFrom"]["secretKeyRef"];
        let (Some(name), Some(key)) = (source["name"].as_str(), source["key"].as_str()) else {
            return Ok(variable["value"].as_str().unwrap_or_default().to_owned());
        };
        let secret = self.kube.get(Kind::SECRET, self.pod.namespace(), name).await;
        let secret = secret.map_err(|error| error.to_string())?;
        let secret = secret.ok_or_else(|| format!("secret {name:?} not found"))?;
        secret.secret_value(key).ok_or_else(|| format!("couldn't find key {key} in Secret {name}"))
    }
}
