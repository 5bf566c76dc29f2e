//! EphemeralRunner: one registration, one JIT Secret, one pod, one job.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{
    Resource,
    connection::Connection,
    crds::{Anything, Opaque},
    meta::Marks,
};

/// The id of a job that GitHub has told of only by refusing to remove its runner.
const UNKNOWN_JOB: &str = "unknown";

pub type Runner = Resource<RunnerSpec, RunnerStatus>;

/// One runner, which takes at most one job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RunnerSpec {
    #[serde(flatten)]
    pub connection: Connection,
    pub runner_scale_set_id: i64,
    /// The pod template's metadata. Paddock keeps the template on the runner set alone.
    #[serde(skip_serializing_if = "Opaque::is_empty")]
    pub metadata: Opaque,
    /// The pod template's spec. Paddock keeps the template on the runner set alone.
    #[serde(skip_serializing_if = "Opaque::is_empty")]
    pub spec: Opaque,
    /// Set by ARC only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy_secret_ref: Option<String>,
    /// Set by ARC only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ephemeral_runner_config_secret_metadata: Option<Marks>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RunnerStatus {
    /// Pending or Running.
    pub phase: String,
    pub ready: bool,
    /// Why the pod has not started.
    pub reason: Option<String>,
    pub message: Option<String>,
    #[serde(deserialize_with = "unless_zero")]
    pub runner_id: Option<i64>,
    pub runner_name: Option<String>,
    #[serde(deserialize_with = "unless_zero")]
    pub job_id: Option<String>,
    pub job_request_id: Option<i64>,
    pub workflow_run_id: Option<i64>,
    pub job_repository_name: Option<String>,
    pub job_workflow_ref: Option<String>,
    pub job_display_name: Option<String>,
    pub job_event_name: Option<String>,
}

/// The fields that only ARC's runners have, kept in the schema so that its objects stay whole.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) struct ArcRunnerStatusFields {
    /// Set by ARC only: `true` for each failed pod before 0.12, and a time since.
    failures: BTreeMap<String, Anything>,
    /// Set by ARC only, before 0.13. It is a credential, which Paddock never reads.
    #[serde(rename = "runnerJITConfig")]
    runner_jit_config: String,
}

/// ARC is written in Go, where `0` and `""` stand for a value that is not known.
fn unless_zero<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default + PartialEq,
{
    Ok(Option::deserialize(deserializer)?.filter(|value| *value != T::default()))
}

/// The job that a runner has taken.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    pub id: String,
    pub request_id: i64,
    pub workflow_run_id: i64,
    /// `owner/name`.
    pub repository: String,
    pub workflow_ref: String,
    pub display_name: String,
    pub event: String,
}

impl RunnerStatus {
    /// Before 0.13 ARC marks a busy runner by the request id alone.
    pub fn has_job(&self) -> bool {
        self.job_id.is_some() || self.job_request_id.is_some_and(|id| id != 0)
    }

    pub fn job(&self) -> Option<Job> {
        self.has_job().then(|| Job {
            id: self.job_id.clone().filter(|id| id != UNKNOWN_JOB).unwrap_or_default(),
            request_id: self.job_request_id.unwrap_or_default(),
            workflow_run_id: self.workflow_run_id.unwrap_or_default(),
            repository: self.job_repository_name.clone().unwrap_or_default(),
            workflow_ref: self.job_workflow_ref.clone().unwrap_or_default(),
            display_name: self.job_display_name.clone().unwrap_or_default(),
            event: self.job_event_name.clone().unwrap_or_default(),
        })
    }

    pub fn set_job(&mut self, job: &Job) {
        self.job_id = Some(if job.id.is_empty() { UNKNOWN_JOB.into() } else { job.id.clone() });
        self.job_request_id = Some(job.request_id);
        self.workflow_run_id = Some(job.workflow_run_id);
        self.job_repository_name = Some(job.repository.clone());
        self.job_workflow_ref = Some(job.workflow_ref.clone());
        self.job_display_name = Some(job.display_name.clone());
        self.job_event_name = Some(job.event.clone());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(status: Value) -> RunnerStatus {
        Runner::decode(&json!({"metadata": {"name": "r"}, "status": status})).unwrap().status
    }

    #[test]
    fn gos_zero_values_mean_neither_a_registration_nor_a_job() {
        let status = read(json!({"phase": "Pending", "runnerId": 0, "jobId": "", "jobRequestId": 0}));
        assert_eq!((status.phase.as_str(), status.runner_id, status.job()), ("Pending", None, None));
    }

    #[test]
    fn a_job_of_which_nothing_is_known_is_stored_as_a_job() {
        let mut status = RunnerStatus::default();
        status.set_job(&Job::default());
        let stored = read(json!(status));
        assert_eq!((stored.job(), stored), (Some(Job::default()), status));
    }
}
