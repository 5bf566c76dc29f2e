//! EphemeralRunnerSet: one revision of the runner template, with the policies' decisions for it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Resource,
    meta::{Marks, StringMap},
    runner::RunnerSpec,
    scale_set::RunnerCounts,
};

pub type RunnerSet = Resource<RunnerSetSpec, RunnerSetStatus>;

/// One revision of a scale set's runner template.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RunnerSetSpec {
    pub ephemeral_runner_spec: RunnerSpec,
    pub revision: Revision,
    /// Unused, but ARC's schema requires it.
    #[serde(rename = "patchID")]
    pub patch_id: i64,
}

/// The fields that only ARC's runner sets have, kept in the schema so that its objects stay whole.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) struct ArcRunnerSetFields {
    replicas: i64,
    ephemeral_runner_metadata: Marks,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Revision {
    /// New runners come from the runner set with the highest number.
    pub number: i64,
    /// How many idle runners of earlier revisions are replaced at once. Unset, all.
    pub replace_batch: Option<i64>,
    pub applied: Applied,
    pub decided: Decided,
}

impl Revision {
    /// ARC's runner sets have no number and no decisions. They only keep their runners until those finish.
    pub fn is_adopted(&self) -> bool {
        self.number == 0
    }
}

/// Digests of the inputs that this revision reflects. The rollout hook is asked about what differs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Applied {
    pub template: String,
    pub min_runners: i64,
    pub max_runners: i64,
    pub credentials: String,
    pub proxy: String,
    pub ca: String,
    /// By the key of each label of the scale set.
    pub labels: StringMap,
    /// By the key of each annotation of the scale set.
    pub annotations: StringMap,
    /// By `Kind/name` of each readable Secret and ConfigMap that the template refers to.
    pub references: StringMap,
}

/// What the labels and naming hooks decided. It stands for as long as they fail.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Decided {
    pub names: ChildNames,
    pub marks: ChildMarks,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ChildNames {
    pub listener: String,
    pub runner_set: String,
    pub runner: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ChildMarks {
    pub listener: Marks,
    pub runner_set: Marks,
    pub runner: Marks,
    pub pod: Marks,
    pub secret: Marks,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RunnerSetStatus {
    pub current_replicas: i64,
    #[serde(flatten)]
    pub counts: RunnerCounts,
    /// Running, Outdated, or Superseded while the runners of an earlier revision finish.
    pub phase: String,
}
