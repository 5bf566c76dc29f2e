//! What ARC's chart rendered, as input.

use std::path::PathBuf;

use anyhow::{Context, Result};
use paddock_sandbox::github::Credential;
use paddock_sandbox::{Object, parse_manifests};
use serde_json::{Value, json};

use crate::Scenario;

/// Stand for GitHub in the manifests.
const PLACEHOLDER_URLS: [&str; 2] = ["http://127.0.0.1:9", "https://127.0.0.1:9"];

/// `$PADDOCK_ARC_DIR`. Tests that read it sit behind the feature `arc`.
pub fn arc_folder() -> Result<PathBuf> {
    std::env::var_os("PADDOCK_ARC_DIR").map(PathBuf::from).context("PADDOCK_ARC_DIR is not set")
}

impl Scenario {
    /// The objects of `manifests/{file}` in [`arc_folder`], pointed at this scenario's namespace,
    /// GitHub, token and controller account, and not yet applied.
    pub fn arc_manifests(&self, file: &str) -> Result<Vec<Value>> {
        let path = arc_folder()?.join("manifests").join(file);
        let text = std::fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let mut objects = parse_manifests(&text)?;
        let account = self.controller.account();
        for object in &mut objects {
            object["metadata"]["namespace"] = self.tenant.namespace().into();
            if let Some(url) = object["spec"]["githubConfigUrl"].as_str() {
                let path = PLACEHOLDER_URLS.iter().find_map(|placeholder| url.strip_prefix(placeholder));
                let path = path.with_context(|| format!("{file} names a GitHub other than the placeholder"))?;
                object["spec"]["githubConfigUrl"] = format!("{}{path}", self.github.base_url()).into();
            } else if object.secret_value("github_token").is_some() {
                object["data"] = json!({});
                object["stringData"] = json!(self.token.secret_data());
            } else if object["kind"] == "RoleBinding" && object.name().contains("-manager") {
                object["subjects"][0]["namespace"] = account.namespace.clone().into();
            } else if object["kind"] == "RoleBinding" {
                object["subjects"][0]["namespace"] = self.tenant.namespace().into();
            }
        }
        Ok(objects)
    }
}
