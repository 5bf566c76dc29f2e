//! The kinds of object that Paddock reads or writes.

use std::fmt;

/// The API version of Paddock's four resources.
pub const API_VERSION: &str = "actions.github.com/v1alpha1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    ScaleSet,
    Listener,
    RunnerSet,
    Runner,
    Pod,
    Secret,
    ConfigMap,
    ServiceAccount,
    RoleBinding,
    Role,
    Namespace,
    Event,
    Lease,
}

impl Kind {
    pub const CUSTOM: [Self; 4] = [Self::ScaleSet, Self::Listener, Self::RunnerSet, Self::Runner];

    /// The name in an object's `kind` field.
    pub fn name(self) -> &'static str {
        match self {
            Self::ScaleSet => "AutoscalingRunnerSet",
            Self::Listener => "AutoscalingListener",
            Self::RunnerSet => "EphemeralRunnerSet",
            Self::Runner => "EphemeralRunner",
            Self::Pod => "Pod",
            Self::Secret => "Secret",
            Self::ConfigMap => "ConfigMap",
            Self::ServiceAccount => "ServiceAccount",
            Self::RoleBinding => "RoleBinding",
            Self::Role => "Role",
            Self::Namespace => "Namespace",
            Self::Event => "Event",
            Self::Lease => "Lease",
        }
    }

    pub fn api_version(self) -> &'static str {
        match self {
            Self::ScaleSet | Self::Listener | Self::RunnerSet | Self::Runner => API_VERSION,
            Self::Role | Self::RoleBinding => "rbac.authorization.k8s.io/v1",
            Self::Lease => "coordination.k8s.io/v1",
            Self::Pod | Self::Secret | Self::ConfigMap | Self::ServiceAccount | Self::Namespace | Self::Event => "v1",
        }
    }

    pub fn plural(self) -> String {
        format!("{}s", self.name().to_ascii_lowercase())
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// An object in a namespace that the context gives. Shown as kubectl takes it: `Kind/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectName {
    pub kind: Kind,
    pub name: String,
}

impl ObjectName {
    pub fn new(kind: Kind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into() }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}
