use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, from_value, json};

use crate::{
    DeletionDecision, DeletionInput, LabelsDecision, LabelsInput, NamingDecision, NamingInput, RolloutDecision,
    RolloutInput, ScaleSet, ScalingDecision, ScalingInput,
};

/// A question that the controller puts to its policies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hook {
    Labels,
    Naming,
    Rollout,
    Deletion,
    Scaling,
}

impl Hook {
    pub const ALL: [Self; 5] = [Self::Labels, Self::Naming, Self::Rollout, Self::Deletion, Self::Scaling];

    /// Also the name of the hook's WIT interface.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Labels => "labels",
            Self::Naming => "naming",
            Self::Rollout => "rollout",
            Self::Deletion => "deletion",
            Self::Scaling => "scaling",
        }
    }
}

impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The input of any hook, serialised under the hook's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Input {
    Labels(LabelsInput),
    Naming(NamingInput),
    Rollout(RolloutInput),
    Deletion(DeletionInput),
    Scaling(ScalingInput),
}

impl Input {
    /// Reads a hook's bare input, as a [`Record`](crate::Record) holds it.
    pub fn from_value(hook: Hook, input: Value) -> Result<Self, serde_json::Error> {
        from_value(json!({ hook.as_str(): input }))
    }

    /// The bare input, without the hook's name around it.
    pub fn to_value(&self) -> Value {
        json!(self)[self.hook().as_str()].take()
    }

    pub fn hook(&self) -> Hook {
        match self {
            Self::Labels(_) => Hook::Labels,
            Self::Naming(_) => Hook::Naming,
            Self::Rollout(_) => Hook::Rollout,
            Self::Deletion(_) => Hook::Deletion,
            Self::Scaling(_) => Hook::Scaling,
        }
    }

    pub fn scale_set(&self) -> &ScaleSet {
        match self {
            Self::Labels(input) => &input.scale_set,
            Self::Naming(input) => &input.scale_set,
            Self::Rollout(input) => &input.scale_set,
            Self::Deletion(input) => &input.scale_set,
            Self::Scaling(input) => &input.scale_set,
        }
    }
}

/// The decision of any hook, serialised under the hook's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Labels(LabelsDecision),
    Naming(NamingDecision),
    Rollout(RolloutDecision),
    Deletion(DeletionDecision),
    Scaling(ScalingDecision),
}

impl Decision {
    /// The bare decision, without the hook's name around it.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Labels(decision) => json!(decision),
            Self::Naming(decision) => json!(decision),
            Self::Rollout(decision) => json!(decision),
            Self::Deletion(decision) => json!(decision),
            Self::Scaling(decision) => json!(decision),
        }
    }
}
