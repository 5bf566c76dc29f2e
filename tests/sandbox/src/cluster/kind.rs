//! The kinds of object that tests handle.

use kube::core::{ApiResource, GroupVersionKind};
use serde_json::Value;

/// An API version and kind. Make one of your own for a kind that is not listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind<'a> {
    pub api_version: &'a str,
    pub name: &'a str,
}

const ACTIONS: &str = "actions.github.com/v1alpha1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

impl<'a> Kind<'a> {
    pub const SCALE_SET: Self = Self::new(ACTIONS, "AutoscalingRunnerSet");
    pub const LISTENER: Self = Self::new(ACTIONS, "AutoscalingListener");
    pub const RUNNER_SET: Self = Self::new(ACTIONS, "EphemeralRunnerSet");
    pub const RUNNER: Self = Self::new(ACTIONS, "EphemeralRunner");
    pub const POD: Self = Self::new("v1", "Pod");
    pub const SECRET: Self = Self::new("v1", "Secret");
    pub const CONFIG_MAP: Self = Self::new("v1", "ConfigMap");
    pub const SERVICE_ACCOUNT: Self = Self::new("v1", "ServiceAccount");
    pub const EVENT: Self = Self::new("v1", "Event");
    pub const NAMESPACE: Self = Self::new("v1", "Namespace");
    pub const ROLE: Self = Self::new(RBAC, "Role");
    pub const ROLE_BINDING: Self = Self::new(RBAC, "RoleBinding");
    pub const LEASE: Self = Self::new("coordination.k8s.io/v1", "Lease");
    pub const CRD: Self = Self::new("apiextensions.k8s.io/v1", "CustomResourceDefinition");

    pub const fn new(api_version: &'a str, name: &'a str) -> Self {
        Self { api_version, name }
    }

    pub fn of(object: &'a Value) -> Self {
        let text = |field: &str| object[field].as_str().unwrap_or_default();
        Self::new(text("apiVersion"), text("kind"))
    }

    /// The collection's path. An empty namespace means the whole cluster.
    pub(crate) fn path(self, namespace: &str) -> String {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let plural = ApiResource::from_gvk(&GroupVersionKind::gvk("", "", self.name)).plural;
        match namespace {
            "" => format!("/{root}/{}/{plural}", self.api_version),
            _ => format!("/{root}/{}/namespaces/{namespace}/{plural}", self.api_version),
        }
    }
}
