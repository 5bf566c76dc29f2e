//! What ARC's chart rendered, as input.

use std::path::PathBuf;

use anyhow::{Context, Result};
use paddock_sandbox::github::Credential;
use paddock_sandbox::{Object, parse_manifests};
use serde_json::{Value, json};

use crate::Scenario;

/// Stands for GitHub in the manifests.
const PLACEHOLDER_URL: &str = "http://127.0.0.1:9";

impl Scenario {
    /// The objects of `$PADDOCK_ARC_DIR/manifests/{file}`, pointed at this scenario's namespace,
    /// GitHub, token and controller account, and not yet applied. Tests that call this sit behind
    /// the feature `arc`.
    pub fn arc_manifests(&self, file: &str) -> Result<Vec<Value>> {
        let folder = std::env::var_os("PADDOCK_ARC_DIR").context("PADDOCK_ARC_DIR is not set")?;
        let path = PathBuf::from(folder).join("manifests").join(file);
        let text = std::fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let mut objects = parse_manifests(&text)?;
        let account = self.controller.account();
        for object in &mut objects {
            object["metadata"]["namespace"] = self.tenant.namespace().into();
            if let Some(url) = object["spec"]["githubConfigUrl"].as_str() {
                let url = url.replace(PLACEHOLDER_URL, self.github.base_url());
                object["spec"]["githubConfigUrl"] = url.into();
            } else if object.secret_value("github_token").is_some() {
                object["data"] = json!({});
                object["stringData"] = json!(self.token.secret_data());
            } else if object["kind"] == "RoleBinding" && object.name().ends_with("-manager") {
                object["subjects"][0]["namespace"] = account.namespace.clone().into();
            } else if object["kind"] == "RoleBinding" {
                object["subjects"][0]["namespace"] = self.tenant.namespace().into();
            }
        }
        Ok(objects)
    }
}
