//! What came of an action.

use jiff::SignedDuration;
use paddock_api::scale_set::Registration;

use crate::{Notice, Problem, Severity};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Failed(Failure),
    /// Of `Create`: the name belongs to something else.
    NameTaken(String),
    /// Of `Register`.
    Registered(Registration),
    /// Of `Register`: another object, `namespace/name`, holds the scale set with this id.
    HeldBy {
        holder: String,
        id: i64,
    },
    /// Of `Launch`.
    Launched {
        runner_id: i64,
    },
    /// Of `Launch` and `StartPod`: the API server definitely created no pod, so the JIT config is unused.
    PodRefused {
        runner_id: Option<i64>,
        failure: Failure,
    },
    /// Of `Deregister`: the runner has a job.
    Busy,
    /// Of `Verify`: GitHub does not know the runner.
    Forgotten,
    /// Of `RemoveScaleSet` and `Release`: it was left as it is, and trying again will not help.
    Left(Notice),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub class: FailureClass,
    pub message: String,
    pub retry_after: Option<SignedDuration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureClass {
    /// What the plan rested on no longer holds, or not yet.
    Stale,
    /// Someone else wrote to the object first.
    Conflict,
    /// The API server may or may not have carried out the request.
    ApiUnavailable,
    /// The API server turned the request away, and said for how long.
    ApiThrottled,
    ApiForbidden,
    ApiInvalid,
    QuotaExceeded,
    NoCredentials,
    CredentialsRefused,
    UnknownRunnerGroup,
    ScaleSetGone,
    SessionConflict,
    RateLimited,
    /// The controller holds a registration back, which GitHub would refuse.
    Paced,
    GitHubUnavailable,
    GitHubRefused,
}

impl Failure {
    pub fn new(class: FailureClass, message: impl Into<String>) -> Self {
        Self { class, message: message.into(), retry_after: None }
    }

    /// The problem to report after `failures` in a row, if any: a blip is not worth a status write.
    pub(crate) fn problem(&self, failures: u32) -> Option<Problem> {
        use FailureClass as C;
        let (severity, reason, tolerated) = match self.class {
            C::Stale | C::Conflict | C::NoCredentials => return None,
            C::ApiUnavailable => (Severity::Waiting, "KubernetesUnavailable", 2),
            C::ApiThrottled => (Severity::Waiting, "KubernetesThrottling", 2),
            C::ApiForbidden => (Severity::Waiting, "Forbidden", 0),
            C::ApiInvalid => (Severity::Stalled, "InvalidSpec", 0),
            C::QuotaExceeded => (Severity::Waiting, "QuotaExceeded", 0),
            C::CredentialsRefused => (Severity::Stalled, "CredentialsRefused", 0),
            C::UnknownRunnerGroup => (Severity::Stalled, "UnknownRunnerGroup", 0),
            C::ScaleSetGone => (Severity::Waiting, "ScaleSetGone", 1),
            C::SessionConflict => (Severity::Waiting, "SessionConflict", 0),
            C::RateLimited => (Severity::Waiting, "RateLimited", 0),
            C::Paced => (Severity::Waiting, "RegistrationLimit", 0),
            C::GitHubUnavailable => (Severity::Waiting, "GitHubUnavailable", 1),
            C::GitHubRefused => (Severity::Waiting, "GitHubRefused", 0),
        };
        (failures > tolerated).then(|| Problem { severity, reason, message: self.message.clone() })
    }

    /// How long a server has told the controller to stay away.
    pub(crate) fn ordered_pause(&self) -> Option<SignedDuration> {
        self.retry_after.filter(|_| matches!(self.class, FailureClass::ApiThrottled | FailureClass::RateLimited))
    }

    /// Whether the registration can no longer be taken for granted.
    pub(crate) fn casts_doubt(&self) -> bool {
        matches!(self.class, FailureClass::CredentialsRefused | FailureClass::ScaleSetGone)
    }
}
