//! Reading Kubernetes objects that are held as JSON.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;

/// What is missing reads as empty, so that assertions fail with a comparison.
pub trait Object {
    fn name(&self) -> &str;
    fn namespace(&self) -> &str;
    fn uid(&self) -> &str;
    fn label(&self, key: &str) -> Option<&str>;
    fn annotation(&self, key: &str) -> Option<&str>;
    fn is_deleting(&self) -> bool;
    fn is_owned_by(&self, owner: &Value) -> bool;
    fn condition(&self, kind: &str) -> Option<Condition>;
    /// A pod's container.
    fn container(&self, name: &str) -> Option<&Value>;
    /// A container's entry in `env`.
    fn env(&self, name: &str) -> Option<&Value>;
    /// A Secret's value, decoded.
    fn secret_value(&self, key: &str) -> Option<String>;
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub status: String,
    pub reason: String,
    pub message: String,
    pub observed_generation: Option<i64>,
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    pub fn is_false(&self) -> bool {
        self.status == "False"
    }
}

/// The elements of what may be an array.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The documents of a YAML stream, less the empty ones.
pub fn parse_manifests(yaml: &str) -> Result<Vec<Value>> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(yaml).context("parsing manifests")?;
    Ok(documents.into_iter().filter(|document| !document.is_null()).collect())
}

impl Object for Value {
    fn name(&self) -> &str {
        self["metadata"]["name"].as_str().unwrap_or_default()
    }

    fn namespace(&self) -> &str {
        self["metadata"]["namespace"].as_str().unwrap_or_default()
    }

    fn uid(&self) -> &str {
        self["metadata"]["uid"].as_str().unwrap_or_default()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    fn is_deleting(&self) -> bool {
        self["metadata"]["deletionTimestamp"].is_string()
    }

    fn is_owned_by(&self, owner: &Value) -> bool {
        items(&self["metadata"]["ownerReferences"]).any(|reference| reference["uid"] == owner.uid())
    }

    fn condition(&self, kind: &str) -> Option<Condition> {
        let found = items(&self["status"]["conditions"]).find(|c| c["type"] == kind)?;
        Condition::deserialize(found).ok()
    }

    fn container(&self, name: &str) -> Option<&Value> {
        items(&self["spec"]["containers"]).find(|container| container["name"] == name)
    }

    fn env(&self, name: &str) -> Option<&Value> {
        // Of several entries with one name, the last counts.
        items(&self["env"]).filter(|entry| entry["name"] == name).last()
    }

    fn secret_value(&self, key: &str) -> Option<String> {
        String::from_utf8(BASE64_STANDARD.decode(self["data"][key].as_str()?).ok()?).ok()
    }
}
