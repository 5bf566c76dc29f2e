//! Everything that the simulated GitHub knows, behind one lock that is never held across an await.

use std::collections::{BTreeMap, HashMap};

use super::faults::Faults;
use super::jobs::Board;
use super::keyring::{Grant, Keyring, TokenKind};
use super::records::Call;
use super::reply::{Outcome, Reply};
use super::runners::Registry;
use super::scale_sets::{Group, Set, SetKey};
use super::{Endpoint, Settings, endpoint::Request};

#[derive(Default)]
pub(super) struct State {
    /// Where clients reach the simulator.
    pub base_url: String,
    /// Where runners reach it: always plain HTTP, so that they need no trust store.
    pub runner_url: String,
    pub settings: Settings,
    pub faults: Faults,
    pub keyring: Keyring,
    pub groups: Vec<Group>,
    pub sets: BTreeMap<SetKey, Set>,
    pub last_set_ids: HashMap<String, u64>,
    pub registry: Registry,
    pub board: Board,
    pub calls: Vec<Call>,
    pub violations: Vec<String>,
}

impl State {
    /// Answers at once. For a poll that means 202 if there is no message; the server holds it.
    pub(super) fn handle(&mut self, request: &Request) -> Outcome {
        use Endpoint::*;
        match request.endpoint {
            InstallationToken => self.installation_token(request),
            RegistrationToken => self.registration_token(request),
            RunnerRegistration => self.runner_registration(request),
            FindGroup => self.as_admin(request, Self::find_group),
            FindScaleSet => self.as_admin(request, Self::find_scale_set),
            GetScaleSet => self.as_admin(request, Self::get_scale_set),
            CreateScaleSet => self.as_admin(request, Self::create_scale_set),
            UpdateScaleSet => self.as_admin(request, Self::update_scale_set),
            DeleteScaleSet => self.as_admin(request, Self::delete_scale_set),
            GenerateJitConfig => self.as_admin(request, Self::generate_jit_config),
            GetRunner => self.as_admin(request, Self::get_runner),
            FindRunner => self.as_admin(request, Self::find_runner),
            RemoveRunner => self.as_admin(request, Self::remove_runner),
            CreateSession => self.as_admin(request, Self::create_session),
            RefreshSession => self.as_admin(request, Self::refresh_session),
            DeleteSession => self.as_admin(request, Self::delete_session),
            AcquireJobs => self.acquire_jobs(request),
            Poll => self.poll(request),
            Acknowledge => self.acknowledge(request),
        }
    }

    fn as_admin(&mut self, request: &Request, handler: fn(&mut Self, &Request) -> Outcome) -> Outcome {
        self.admin_grant(request)?;
        require_api_version(request)?;
        handler(self, request)
    }

    pub(super) fn admin_grant(&self, request: &Request) -> Result<Grant, Reply> {
        let grant = self.keyring.grant(request.token("Bearer"), &[TokenKind::Admin]);
        match grant {
            None => Err(Reply::unauthorized()),
            Some(grant) if grant.owner == request.owner => Ok(grant),
            Some(_) => Err(Reply::exception(403, "AccessDeniedException", "The token is another owner's.")),
        }
    }

    /// Makes held polls look at the state again.
    pub(super) fn wake_polls(&self) {
        self.sets.values().for_each(|set| set.queue.wake());
    }
}

pub(super) fn require_api_version(request: &Request) -> Result<(), Reply> {
    match request.query("api-version") {
        Some("6.0-preview") => Ok(()),
        _ => Err(Reply::bad_request("The api-version must be 6.0-preview.")),
    }
}
