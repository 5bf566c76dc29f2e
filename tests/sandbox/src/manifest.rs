//! An AutoscalingRunnerSet as a user would write it.

use serde_json::{Value, json};

use crate::Kind;

/// Builds the JSON of an AutoscalingRunnerSet. [`Tenant::apply`](crate::Tenant::apply) adds the
/// namespace.
#[derive(Clone, Debug)]
pub struct Manifest(Value);

impl Manifest {
    /// With the runner template that ARC's chart renders by default.
    pub fn new(name: &str, github_url: &str, secret: &str) -> Self {
        Self(json!({
            "apiVersion": Kind::SCALE_SET.api_version,
            "kind": Kind::SCALE_SET.name,
            "metadata": {"name": name},
            "spec": {
                "githubConfigUrl": github_url,
                "githubConfigSecret": secret,
                "template": {"spec": {
                    "restartPolicy": "Never",
                    "containers": [{
                        "name": "runner",
                        "image": "actions-runner:simulated",
                        "command": ["/home/runner/run.sh"],
                    }],
                }},
            },
        }))
    }

    #[must_use]
    pub fn min(self, runners: usize) -> Self {
        self.spec("minRunners", runners)
    }

    #[must_use]
    pub fn max(self, runners: usize) -> Self {
        self.spec("maxRunners", runners)
    }

    #[must_use]
    pub fn label(self, key: &str, value: &str) -> Self {
        self.edit(|set| set["metadata"]["labels"][key] = value.into())
    }

    #[must_use]
    pub fn annotation(self, key: &str, value: &str) -> Self {
        self.edit(|set| set["metadata"]["annotations"][key] = value.into())
    }

    /// Sets a field of `spec`.
    #[must_use]
    pub fn spec(self, field: &str, value: impl Into<Value>) -> Self {
        self.edit(|set| set["spec"][field] = value.into())
    }

    /// Sets a field of the template's pod spec.
    #[must_use]
    pub fn pod(self, field: &str, value: impl Into<Value>) -> Self {
        self.edit(|set| set["spec"]["template"]["spec"][field] = value.into())
    }

    /// Sets a field of the template's first container.
    #[must_use]
    pub fn runner(self, field: &str, value: impl Into<Value>) -> Self {
        self.edit(|set| set["spec"]["template"]["spec"]["containers"][0][field] = value.into())
    }

    #[must_use]
    pub fn edit(mut self, change: impl FnOnce(&mut Value)) -> Self {
        change(&mut self.0);
        self
    }

    pub fn json(&self) -> &Value {
        &self.0
    }
}
