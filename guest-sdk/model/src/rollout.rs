use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{ScaleSet, is_default};

/// Asks what follows from a change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct RolloutInput {
    pub scale_set: ScaleSet,
    pub changes: Changes,
    pub now: Timestamp,
}

/// What differs from the state that was last applied.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Changes {
    #[serde(skip_serializing_if = "is_default")]
    pub template: bool,
    /// Keys of the scale set's labels that were added, changed or removed.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: BTreeSet<String>,
    /// The same for its annotations.
    #[serde(skip_serializing_if = "is_default")]
    pub annotations: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub limits: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub credentials: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub proxy: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub ca: bool,
    /// Changed Secrets and ConfigMaps that the template refers to.
    #[serde(skip_serializing_if = "is_default")]
    pub references: BTreeSet<Reference>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        is_default(self)
    }
}

/// A Secret or ConfigMap in the scale set's namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub kind: String,
    pub name: String,
}

/// What becomes of the runners.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RolloutAction {
    #[default]
    Nothing,
    /// New runners use the change; existing ones stay.
    Patch,
    /// Idle runners are replaced; busy ones finish first.
    Replace,
}

impl RolloutAction {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Nothing => "nothing",
            Self::Patch => "patch",
            Self::Replace => "replace",
        }
    }
}

/// What follows from a change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct RolloutDecision {
    pub action: RolloutAction,
    /// How many idle runners are replaced at once; `None` is all. Never zero, and set only with
    /// [`RolloutAction::Replace`].
    #[serde(skip_serializing_if = "is_default")]
    pub batch_size: Option<u32>,
    /// Whether the listener opens a new session with GitHub.
    pub reconnect: bool,
    /// Holds the action until this time, which is always after the input's `now`.
    #[serde(skip_serializing_if = "is_default")]
    pub wait_until: Option<Timestamp>,
}
