use serde::{Deserialize, Serialize};

use crate::{Metadata, ScaleSet, is_default};

/// Asks which labels and annotations a child carries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct LabelsInput {
    pub scale_set: ScaleSet,
    pub child: ChildKind,
    /// The runner's job, once one has started.
    #[serde(skip_serializing_if = "is_default")]
    pub job: Option<Job>,
}

/// A kind of object that Paddock makes for a scale set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChildKind {
    Listener,
    RunnerSet,
    Runner,
    #[default]
    Pod,
    Secret,
}

impl ChildKind {
    pub const ALL: [Self; 5] = [Self::Listener, Self::RunnerSet, Self::Runner, Self::Pod, Self::Secret];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Listener => "listener",
            Self::RunnerSet => "runner-set",
            Self::Runner => "runner",
            Self::Pod => "pod",
            Self::Secret => "secret",
        }
    }
}

/// A workflow job that a runner has taken.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Job {
    /// As `owner/name`.
    pub repository: String,
    pub workflow_ref: String,
    pub display_name: String,
    pub event: String,
    pub run_id: u64,
}

/// Valid for Kubernetes, and free of reserved keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct LabelsDecision {
    pub labels: Metadata,
    pub annotations: Metadata,
}
