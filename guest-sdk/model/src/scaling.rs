use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{ScaleSet, is_default};

/// Asks how many spare runners to keep and how much capacity to advertise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ScalingInput {
    pub scale_set: ScaleSet,
    /// Jobs that GitHub has given to this scale set, running ones included.
    pub assigned_jobs: u32,
    pub running_jobs: u32,
    pub min_runners: u32,
    /// By default, [`ScalingInput::UNLIMITED`].
    pub max_runners: u32,
    pub runners: RunnerCounts,
    pub now: Timestamp,
}

impl ScalingInput {
    /// The maximum of a scale set that declares none.
    pub const UNLIMITED: u32 = i32::MAX.unsigned_abs();
}

impl Default for ScalingInput {
    fn default() -> Self {
        Self {
            scale_set: ScaleSet::default(),
            assigned_jobs: 0,
            running_jobs: 0,
            min_runners: 0,
            max_runners: Self::UNLIMITED,
            runners: RunnerCounts::default(),
            now: Timestamp::default(),
        }
    }
}

/// The scale set's runners, by state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct RunnerCounts {
    pub starting: u32,
    pub idle: u32,
    pub busy: u32,
}

/// Both counts are at most the input's `max_runners`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ScalingDecision {
    pub spare_runners: u32,
    /// How many jobs GitHub is told that the scale set can hold.
    pub capacity: u32,
    /// When to ask again even if nothing changes; always after the input's `now`.
    #[serde(skip_serializing_if = "is_default")]
    pub ask_again_at: Option<Timestamp>,
}
