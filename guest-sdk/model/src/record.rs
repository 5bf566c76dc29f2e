use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Failure, Hook, Input, is_default};

/// A chain's answer to one hook.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome<D> {
    /// The checked decision, or the failure that stopped the chain.
    pub result: Result<D, Failure>,
    pub record: Record,
    /// What the policies logged. The engine has already passed it to `tracing`.
    pub logs: Vec<LogLine>,
}

impl<D> Outcome<D> {
    pub fn map<T>(self, convert: impl FnOnce(D) -> T) -> Outcome<T> {
        Outcome { result: self.result.map(convert), record: self.record, logs: self.logs }
    }
}

/// One line that a policy logged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogLine {
    pub policy: String,
    /// `debug`, `info` or `warn`.
    pub level: String,
    pub message: String,
}

/// How a decision came about. It holds no secret, and is at most [`Record::MAX_BYTES`] of JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub hook: Hook,
    /// The hook's input as the policies saw it.
    pub input: Value,
    /// The policies that match the scale set and have this hook, as far as the chain got.
    #[serde(default)]
    pub policies: Vec<PolicyRecord>,
    /// The final decision, unless the chain failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub decision: Option<Value>,
    /// The failure that stopped the chain.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failure: Option<Failure>,
    /// Whether parts were cut to fit, so that `input` may not reproduce the decision.
    #[serde(default, skip_serializing_if = "is_default")]
    pub truncated: bool,
}

impl Record {
    pub const MAX_BYTES: usize = 16 * 1024;

    /// The input, ready to be asked again or saved as a test case.
    pub fn typed_input(&self) -> Result<Input, serde_json::Error> {
        Input::from_value(self.hook, self.input.clone())
    }

    /// The last enforced policy that changed the decision, or else the first that gave a reason.
    pub fn decided_by(&self) -> Option<&PolicyRecord> {
        let reasoned = || self.policies.iter().filter(|p| p.mode == Mode::Enforce && p.reason.is_some());
        reasoned().rfind(|policy| !policy.changes.is_empty()).or_else(|| reasoned().next())
    }

    /// The reason that [`Record::decided_by`] gave.
    pub fn reason(&self) -> Option<&str> {
        self.decided_by()?.reason.as_deref()
    }

    /// The failures that did not stop the chain: those in shadow mode or under `Ignore`.
    pub fn tolerated_failures(&self) -> impl Iterator<Item = &Failure> {
        let tolerated = |p: &&PolicyRecord| p.mode == Mode::Shadow || p.failure_policy == FailurePolicy::Ignore;
        self.policies.iter().filter(tolerated).filter_map(|policy| policy.failure.as_ref())
    }

    /// Whether storing `other` in place of this record would tell a reader nothing new: the same
    /// policies decided the same, for the same reasons, about the same scale set and changes.
    /// The time, the input's counts and job, the time to ask again and usage are left out.
    pub fn same_verdict(&self, other: &Self) -> bool {
        self.verdict() == other.verdict()
    }

    fn verdict(&self) -> Self {
        let mut verdict = self.clone();
        if let Some(input) = verdict.input.as_object_mut() {
            input.retain(|key, _| matches!(key.as_str(), "scaleSet" | "child" | "changes"));
        }
        if let Some(Value::Object(decision)) = &mut verdict.decision {
            decision.remove("askAgainAt");
        }
        verdict.policies.iter_mut().for_each(|policy| policy.usage = Usage::default());
        verdict
    }
}

/// One policy's part in a decision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PolicyRecord {
    pub name: String,
    /// The SHA-256 of its module, in hex.
    pub digest: String,
    pub mode: Mode,
    #[serde(skip_serializing_if = "is_default")]
    pub failure_policy: FailurePolicy,
    /// `None` if it left the decision alone or failed.
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// What it changed or, in shadow mode, would have changed; one line each.
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Option<Failure>,
    pub usage: Usage,
}

/// What one call cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    pub fuel: u64,
    pub memory_bytes: u64,
}

/// Whether a policy's decisions count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Enforce,
    /// Evaluated and recorded; nothing is applied, and a failure stops nothing.
    Shadow,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Shadow => "shadow",
        }
    }
}

/// What a policy's failure does to its chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum FailurePolicy {
    /// The hook gives no decision.
    #[default]
    Fail,
    /// The chain goes on as if the policy were not there.
    Ignore,
}
