//! A simulated GitHub Enterprise Server that speaks the runner scale set protocol over real HTTP.
//!
//! [`GitHub`] is a test's handle. Behind it, `server` takes requests and applies `faults`, and
//! `state` hands each to its handler in `sign_in`, `scale_sets`, `sessions`, `queue` or `runners`.
//! `jobs` moves work between those, and `link` is where simulated runners connect.
//!
//! An *owner* is the path of a config URL: `acme`, `acme/app` or `enterprises/acme`.

mod credentials;
mod endpoint;
mod faults;
mod inspect;
mod jobs;
mod keyring;
pub(crate) mod link;
mod queue;
mod records;
mod reply;
mod runners;
mod scale_sets;
mod server;
mod sessions;
mod settings;
mod sign_in;
mod state;
mod workload;

use std::net::Ipv4Addr;
use std::sync::{Arc, MutexGuard};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;

pub use credentials::{App, AppKey, Credential, CredentialId, SecretData, Token};
pub use endpoint::Endpoint;
pub use faults::Fault;
pub use records::{Call, Job, JobId, JobState, Runner, RunnerState, ScaleSet, Session};
pub use scale_sets::DEFAULT_GROUP;
pub use settings::{Assignment, RegistrationLimit, Settings};
pub use workload::Workload;

use crate::{PrivateCa, WebServer};
use faults::Faults;
use keyring::TokenKind;
use server::{RUNNER_PATH, Service};
use state::State;

/// A running simulator. It stops listening when dropped.
pub struct GitHub {
    service: Arc<Service>,
    clients: WebServer,
    _runners: WebServer,
}

impl GitHub {
    /// Serves plain HTTP on a free loopback port.
    pub async fn start() -> Result<Self> {
        Self::start_on(Ipv4Addr::LOCALHOST).await
    }

    /// Serves plain HTTP on another address, for real pods, which have a loopback of their own.
    pub async fn start_on(host: Ipv4Addr) -> Result<Self> {
        Self::serve(host, None).await
    }

    /// Serves HTTPS with a certificate from `ca`.
    pub async fn start_tls(ca: &PrivateCa) -> Result<Self> {
        Self::serve(Ipv4Addr::LOCALHOST, Some(ca)).await
    }

    async fn serve(host: Ipv4Addr, ca: Option<&PrivateCa>) -> Result<Self> {
        let service = Arc::new(Service::default());
        let clients = WebServer::start_on(host, service.client_routes(), ca).await?;
        let runners = WebServer::start_on(host, service.runner_routes(), None).await?;
        service.lock().base_url = clients.url().to_owned();
        service.lock().runner_url = format!("{}{RUNNER_PATH}", runners.url());
        Ok(Self { service, clients, _runners: runners })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.service.lock()
    }

    pub(crate) fn switchboard(&self) -> link::Switchboard {
        link::Switchboard(self.service.clone())
    }

    /// Scheme, host and port.
    pub fn base_url(&self) -> &str {
        self.clients.url()
    }

    /// The `githubConfigUrl` of an owner. Every owner exists, with a runner group `Default`.
    pub fn url(&self, owner: &str) -> String {
        format!("{}/{owner}", self.base_url())
    }

    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.state().settings);
    }

    /// A personal access token for this owner alone, and for an organisation's repositories.
    pub fn token(&self, owner: &str) -> Token {
        self.state().keyring.add_token(owner, None)
    }

    /// A token whose expiry GitHub announces in a header, and then enforces.
    pub fn expiring_token(&self, owner: &str, expires: Timestamp) -> Token {
        self.state().keyring.add_token(owner, Some(expires))
    }

    /// A new App, installed for this owner alone.
    pub fn app(&self, owner: &str) -> Result<App> {
        let key = AppKey::generate()?;
        Ok(self.state().keyring.add_app(owner, key))
    }

    /// The same App with a further key. The old key works until it is revoked.
    pub fn add_key(&self, app: &App) -> Result<App> {
        let key = AppKey::generate()?;
        self.state().keyring.add_key(app, key).context("add the new key before revoking the last")
    }

    /// Ends a token or key. The admin and queue tokens obtained with it last until they expire.
    pub fn revoke(&self, credential: &impl Credential) {
        self.state().keyring.revoke(credential.id());
    }

    /// Ends a token or key and every token obtained with it, so that a listener fails at once.
    pub fn revoke_with_descendants(&self, credential: &impl Credential) {
        let mut state = self.state();
        state.keyring.revoke(credential.id());
        state.keyring.forget(|grant| grant.root == credential.id());
        state.wake_polls();
    }

    pub fn expire_admin_tokens(&self) {
        self.state().keyring.forget(|grant| grant.kind == TokenKind::Admin);
    }

    pub fn expire_queue_tokens(&self) {
        let mut state = self.state();
        state.keyring.forget(|grant| grant.kind == TokenKind::Queue);
        state.wake_polls();
    }

    /// Ends every message session, as if each had been left unused for too long.
    pub fn expire_sessions(&self) {
        let mut state = self.state();
        state.sets.values_mut().for_each(|set| set.session = None);
        state.wake_polls();
    }

    /// Returns the group's id.
    pub fn add_group(&self, owner: &str, name: &str) -> u64 {
        self.state().add_group(owner, name)
    }

    /// A scale set that exists before any controller asks for it.
    pub fn add_scale_set(&self, owner: &str, group_id: u64, name: &str) -> Result<ScaleSet> {
        let added = self.state().add_set(&owner.to_lowercase(), group_id, name, None);
        added.map_err(|refusal| anyhow!("adding scale set {name}: {}", refusal.body))
    }

    /// Deletes a scale set behind its controller's back. Its waiting jobs are queued again.
    pub fn purge(&self, set: &ScaleSet) {
        self.state().drop_set(&(set.owner.clone(), set.id));
    }

    /// Drops the registration of a runner that has no job, without telling its process.
    pub fn forget_runner(&self, id: u64) -> Result<()> {
        let mut state = self.state();
        let runner = &state.registry.runners.get(&id).context("no such runner")?.record;
        ensure!(!matches!(runner.state, RunnerState::Busy(_)), "runner {} is busy", runner.name);
        state.deregister(id);
        Ok(())
    }

    /// Queues jobs, whether or not their scale set exists yet.
    pub fn queue(&self, count: usize, workload: &Workload) -> Vec<JobId> {
        self.state().queue_jobs(workload, count)
    }

    /// Lets a job complete: now if it runs, otherwise as soon as it starts.
    pub fn release(&self, job: JobId) {
        self.state().release(job);
    }

    /// Releases every job queued so far.
    pub fn release_all(&self) {
        let mut state = self.state();
        let jobs: Vec<_> = state.board.jobs.keys().copied().collect();
        jobs.into_iter().for_each(|job| state.release(job));
    }

    /// Cancels every job that no runner has taken.
    pub fn cancel_unstarted_jobs(&self) {
        self.state().cancel_unstarted();
    }

    /// Applies a fault to every call of an endpoint, until [`Self::heal`].
    pub fn fail(&self, endpoint: Endpoint, fault: Fault) {
        self.fail_next(usize::MAX, endpoint, fault);
    }

    /// Applies a fault to an endpoint's next `times` calls.
    pub fn fail_next(&self, times: usize, endpoint: Endpoint, fault: Fault) {
        self.state().faults.add(endpoint, fault, times);
    }

    /// Breaks every call and held poll until [`Self::heal`]. Runners and their jobs go on.
    pub fn go_down(&self) {
        let mut state = self.state();
        state.faults.down = true;
        state.wake_polls();
    }

    /// Removes all faults, and breaks the connections of the calls that hang.
    pub fn heal(&self) {
        self.state().faults = Faults::default();
        self.service.healed.notify_waiters();
    }
}
