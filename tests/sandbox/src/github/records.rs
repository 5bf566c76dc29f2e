//! Snapshots of the simulator's state, for tests to assert on.

use jiff::Timestamp;

use super::{CredentialId, Endpoint};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScaleSet {
    /// Unique for one owner only, as on GitHub.
    pub id: u64,
    pub owner: String,
    pub name: String,
    pub group_id: u64,
    pub labels: Vec<String>,
    /// What the last poll advertised; 0 before the first.
    pub capacity: usize,
    /// The most runners that were ever registered at once.
    pub peak_runners: usize,
    /// The most jobs that ever ran at once.
    pub peak_running_jobs: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub id: String,
    pub owner: String,
    pub scale_set_id: u64,
    /// The name that the client gave itself.
    pub client: String,
    /// The credential behind the current queue token.
    pub credential: CredentialId,
}

/// A runner's registration. It ends with the runner's job, or when someone removes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runner {
    pub id: u64,
    pub name: String,
    pub owner: String,
    pub scale_set_id: u64,
    pub work_folder: String,
    pub state: RunnerState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunnerState {
    /// Not yet connected, or no longer.
    Offline,
    Idle,
    Busy(JobId),
}

/// Also the job's `runnerRequestId`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId(pub u64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub id: JobId,
    pub owner: String,
    pub runs_on: String,
    pub workflow_run_id: u64,
    pub state: JobState,
    /// The name of the runner that took the job, which is also its pod's.
    pub runner: Option<String>,
    pub queued_at: Timestamp,
    pub assigned_at: Option<Timestamp>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    /// No scale set has room for it.
    Queued,
    /// Offered to a scale set, which has yet to acquire it.
    Available,
    /// Waiting for one of a scale set's runners.
    Assigned,
    Running,
    Completed,
    /// Its runner went away while it ran.
    Interrupted,
    /// Cancelled before it started.
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub endpoint: Endpoint,
    /// The owner in the call's path; empty where there is none.
    pub owner: String,
    pub at: Timestamp,
    /// What the reply gives as `X-GitHub-Request-Id` and `ActivityId`.
    pub request_id: String,
    /// Absent while the call is in progress, and if it never got an answer.
    pub status: Option<u16>,
}
