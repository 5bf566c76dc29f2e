//! The protocol's calls, and what sets each apart.

use reqwest::Method;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    InstallationToken,
    RegistrationToken,
    ServiceToken,
    FindRunnerGroup,
    FindScaleSet,
    GetScaleSet,
    CreateScaleSet,
    UpdateScaleSet,
    DeleteScaleSet,
    GenerateJitConfig,
    FindRunner,
    GetRunner,
    RemoveRunner,
    OpenSession,
    RefreshSession,
    DeleteSession,
    Poll,
    Acknowledge,
    Acquire,
}

use Operation::*;

impl Operation {
    /// Completes "cannot …".
    pub(crate) fn purpose(self) -> &'static str {
        match self {
            InstallationToken => "sign in as the GitHub App",
            RegistrationToken => "get a runner registration token",
            ServiceToken => "sign in to the Actions service",
            FindRunnerGroup => "look up the runner group",
            FindScaleSet | GetScaleSet => "look up the scale set",
            CreateScaleSet => "create the scale set",
            UpdateScaleSet => "update the scale set",
            DeleteScaleSet => "delete the scale set",
            GenerateJitConfig => "register a runner",
            FindRunner | GetRunner => "look up a runner",
            RemoveRunner => "remove a runner",
            OpenSession => "open a message session",
            RefreshSession => "renew the message session",
            DeleteSession => "close the message session",
            Poll => "poll for jobs",
            Acknowledge => "acknowledge a message",
            Acquire => "acquire jobs",
        }
    }

    /// Public, as the value of a metric's label.
    pub(crate) fn name(self) -> &'static str {
        match self {
            InstallationToken => "installation_token",
            RegistrationToken => "registration_token",
            ServiceToken => "service_token",
            FindRunnerGroup => "get_runner_group",
            FindScaleSet | GetScaleSet => "get_scale_set",
            CreateScaleSet => "create_scale_set",
            UpdateScaleSet => "update_scale_set",
            DeleteScaleSet => "delete_scale_set",
            GenerateJitConfig => "register_runner",
            FindRunner | GetRunner => "get_runner",
            RemoveRunner => "remove_runner",
            OpenSession => "open_session",
            RefreshSession => "renew_session",
            DeleteSession => "close_session",
            Poll => "poll",
            Acknowledge => "acknowledge",
            Acquire => "acquire_jobs",
        }
    }

    pub(crate) fn method(self) -> Method {
        match self {
            FindRunnerGroup | FindScaleSet | GetScaleSet | FindRunner | GetRunner | Poll => Method::GET,
            InstallationToken | RegistrationToken | ServiceToken | CreateScaleSet | GenerateJitConfig | OpenSession
            | Acquire => Method::POST,
            UpdateScaleSet | RefreshSession => Method::PATCH,
            DeleteScaleSet | RemoveRunner | DeleteSession | Acknowledge => Method::DELETE,
        }
    }

    pub(crate) fn content_type(self) -> &'static str {
        match self {
            InstallationToken => "application/vnd.github+json",
            RegistrationToken => "application/vnd.github.v3+json",
            _ => "application/json",
        }
    }

    /// A repeat of the others would collide with a first attempt whose reply was lost.
    pub(crate) fn is_repeatable(self) -> bool {
        !matches!(self, CreateScaleSet | GenerateJitConfig | OpenSession)
    }

    pub(crate) fn is_sign_in(self) -> bool {
        matches!(self, InstallationToken | RegistrationToken | ServiceToken)
    }
}
