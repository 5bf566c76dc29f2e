use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::is_default;

/// Labels or annotations.
pub type Metadata = BTreeMap<String, String>;

/// The AutoscalingRunnerSet that a decision is for. By default, `example` in `default`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ScaleSet {
    pub name: String,
    pub namespace: String,
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Metadata,
    #[serde(skip_serializing_if = "is_default")]
    pub annotations: Metadata,
    /// The scale set's name on GitHub. Empty means the same as `name`.
    #[serde(skip_serializing_if = "is_default")]
    pub github_name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub scope: Scope,
    /// `None` where the controller may not read the Namespace.
    #[serde(skip_serializing_if = "is_default")]
    pub namespace_labels: Option<Metadata>,
}

impl Default for ScaleSet {
    fn default() -> Self {
        Self::new("default", "example")
    }
}

impl ScaleSet {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self {
            name: name.into(),
            namespace: namespace.into(),
            labels: Metadata::new(),
            annotations: Metadata::new(),
            github_name: String::new(),
            scope: Scope::default(),
            namespace_labels: None,
        }
    }

    #[must_use]
    pub fn with_label(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.into(), value.into());
        self
    }

    #[must_use]
    pub fn with_annotation(mut self, key: &str, value: &str) -> Self {
        self.annotations.insert(key.into(), value.into());
        self
    }

    #[must_use]
    pub fn with_namespace_label(mut self, key: &str, value: &str) -> Self {
        self.namespace_labels.get_or_insert_default().insert(key.into(), value.into());
        self
    }
}

/// Where on GitHub the runners register.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Scope {
    /// By default, `github.com`.
    pub host: String,
    #[serde(skip_serializing_if = "is_default")]
    pub enterprise: Option<String>,
    /// The organisation, or the owner of `repository`.
    #[serde(skip_serializing_if = "is_default")]
    pub organization: Option<String>,
    /// Without its owner.
    #[serde(skip_serializing_if = "is_default")]
    pub repository: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub runner_group: Option<String>,
}

impl Default for Scope {
    fn default() -> Self {
        Self { host: "github.com".into(), enterprise: None, organization: None, repository: None, runner_group: None }
    }
}
