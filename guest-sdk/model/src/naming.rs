use serde::{Deserialize, Serialize};

use crate::ScaleSet;

/// Asks what a child is called.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NamingInput {
    pub scale_set: ScaleSet,
    pub child: NameKind,
}

/// A kind of child whose name a policy chooses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NameKind {
    /// The whole name.
    #[default]
    Listener,
    /// A base, to which the host appends the revision.
    RunnerSet,
    /// A prefix, to which the host appends a unique part.
    Runner,
}

impl NameKind {
    pub const ALL: [Self; 3] = [Self::Listener, Self::RunnerSet, Self::Runner];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Listener => "listener",
            Self::RunnerSet => "runner-set",
            Self::Runner => "runner",
        }
    }
}

/// A DNS-1123 subdomain, which the host may still have to shorten.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NamingDecision {
    pub name: String,
}
