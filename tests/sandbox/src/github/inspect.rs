//! What a test can read from the simulated GitHub.

use super::Endpoint;
use super::GitHub;
use super::records::{Call, Job, JobId, JobState, Runner, RunnerState, ScaleSet, Session};

impl GitHub {
    pub fn scale_sets(&self) -> Vec<ScaleSet> {
        self.state().sets.values().map(|set| set.record.clone()).collect()
    }

    /// The first of the owner's scale sets with this name, in any runner group.
    pub fn scale_set(&self, owner: &str, name: &str) -> Option<ScaleSet> {
        let state = self.state();
        let mut records = state.sets_of(&owner.to_lowercase()).map(|(_, set)| &set.record);
        records.find(|record| record.name == name).cloned()
    }

    /// The sessions that would make a second one conflict.
    pub fn sessions(&self) -> Vec<Session> {
        let mut state = self.state();
        let lifetime = state.settings.session_lifetime;
        let live = state.sets.values_mut().filter_map(|set| set.live_session(lifetime));
        live.map(|session| session.record.clone()).collect()
    }

    pub fn runners(&self) -> Vec<Runner> {
        self.state().registry.runners.values().map(|runner| runner.record.clone()).collect()
    }

    pub fn idle_runners(&self) -> Vec<Runner> {
        self.runners().into_iter().filter(|runner| runner.state == RunnerState::Idle).collect()
    }

    /// Every job that was ever queued, oldest first.
    pub fn jobs(&self) -> Vec<Job> {
        self.state().board.jobs.values().map(|entry| entry.record.clone()).collect()
    }

    pub fn job(&self, id: JobId) -> Option<Job> {
        self.state().board.jobs.get(&id).map(|entry| entry.record.clone())
    }

    pub fn jobs_in(&self, wanted: JobState) -> Vec<Job> {
        let state = self.state();
        let records = state.board.jobs.values().map(|entry| &entry.record);
        records.filter(|job| job.state == wanted).cloned().collect()
    }

    /// Every call of the scale set protocol so far, in order of arrival.
    pub fn calls(&self) -> Vec<Call> {
        self.state().calls.clone()
    }

    pub fn calls_to(&self, endpoint: Endpoint) -> Vec<Call> {
        self.state().calls.iter().filter(|call| call.endpoint == endpoint).cloned().collect()
    }

    /// What no correct controller causes: a JIT config that was used twice, or never issued.
    pub fn violations(&self) -> Vec<String> {
        self.state().violations.clone()
    }

    /// Every token ever issued and a line of every App key, to search logs and objects for.
    pub fn secrets(&self) -> Vec<String> {
        self.state().keyring.secrets().to_vec()
    }
}
