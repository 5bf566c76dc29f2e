//! Why a scale set is not as declared, in the words of its conditions.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub severity: Severity,
    pub reason: &'static str,
    /// The cause and the remedy. It has to be the same for as long as the cause is, or status would churn.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Not ready until a person acts. Flux and Helm stop waiting.
    Stalled,
    /// Not ready, but it may pass.
    Waiting,
    /// Ready, with something to look into.
    Degraded,
}

impl Problem {
    pub fn stalled(reason: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Stalled, reason, message: message.into() }
    }

    pub fn waiting(reason: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Waiting, reason, message: message.into() }
    }

    pub fn degraded(reason: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Degraded, reason, message: message.into() }
    }
}
