use serde::{Deserialize, Serialize};

use crate::{Metadata, ScaleSet, is_default};

/// The values of [`DeletionStep::kind`].
pub mod step_kind {
    pub const STOP_LISTENING: &str = "stop-listening";
    pub const DRAIN_RUNNERS: &str = "drain-runners";
    pub const REMOVE_RUNNER_SETS: &str = "remove-runner-sets";
    pub const REMOVE_SCALE_SET: &str = "remove-scale-set";
    pub const REMOVE_LISTENER: &str = "remove-listener";
    /// Lets go of one held Secret, ServiceAccount, Role or RoleBinding.
    pub const RELEASE: &str = "release";
}

/// Asks how a scale set is taken down.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct DeletionInput {
    pub scale_set: ScaleSet,
    /// The steps that remain, in the host's safe order.
    pub steps: Vec<DeletionStep>,
    /// The host's hard constraints, as `(before, after)` ids. One that names a step that no
    /// longer remains is ignored.
    #[serde(skip_serializing_if = "is_default")]
    pub constraints: Vec<(String, String)>,
    pub busy_runners: u32,
    pub elapsed_seconds: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub namespace_terminating: bool,
}

/// One thing that deletion has to do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DeletionStep {
    /// Opaque to policies, and unique in the input.
    pub id: String,
    /// One of [`step_kind`]. Empty means the same as `id`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub object: Option<ObjectMetadata>,
}

/// The object that a step acts on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ObjectMetadata {
    pub kind: String,
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Metadata,
    #[serde(skip_serializing_if = "is_default")]
    pub annotations: Metadata,
}

/// How a scale set is taken down.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct DeletionDecision {
    /// Every step's id, once: the host's order, changed only as far as the constraints require.
    pub order: Vec<String>,
    /// Seconds from the start of deletion after which running jobs are ended.
    #[serde(skip_serializing_if = "is_default")]
    pub drain_deadline_seconds: Option<u64>,
    /// Whether the scale set stays registered on GitHub.
    pub keep_on_github: bool,
}
