//! Paddock's own metrics. Names, labels and buckets are public, and `docs/monitoring.md` lists them.

use super::exposition::{Metric, counter, gauge, histogram};

pub(super) const BUILD: Metric = gauge("paddock_build_info", "Always 1, with the version as a label.");
pub(super) const LEADER: Metric = gauge("paddock_leader", "1 on the replica that acts, and 0 on a standby.");
pub(super) const TASK_RESTARTS: Metric = counter("paddock_task_restarts_total", "Restarts of a scale set's task.");

pub(super) const POLICY_CALLS: Metric = counter("paddock_policy_calls_total", "Calls of a policy's hook.");
pub(super) const POLICY_FUEL: Metric = counter("paddock_policy_fuel_total", "Fuel that a policy's hook has used.");
pub(super) const POLICY_SECONDS: Metric = counter("paddock_policy_seconds_total", "Time spent running policies.");
pub(super) const POLICY_FAILURES: Metric = counter("paddock_policy_failures_total", "Failed calls of a policy's hook.");
pub(super) const POLICY_REFUSALS: Metric =
    counter("paddock_policy_refusals_total", "Policy configs that were refused.");
pub(super) const POLICIES_REFUSED: Metric = gauge("paddock_policies_refused", "1 while the policy files are refused.");

pub(super) const READY: Metric = gauge("paddock_scale_set_ready", "1 while the scale set's Ready condition is true.");
pub(super) const PROBLEM: Metric =
    gauge("paddock_scale_set_problem", "1 for each of Reconciling, Stalled and Degraded that is true.");
pub(super) const RUNNERS: Metric = gauge("paddock_runners", "Runners that are starting, idle or busy.");
pub(super) const MAX_RUNNERS: Metric = gauge("paddock_max_runners", "The scale set's maxRunners, if it has one.");
pub(super) const RUNNER_FAILURES: Metric = counter("paddock_runner_failures_total", "Runners that failed.");
pub(super) const LAST_GOOD_POLL: Metric =
    gauge("paddock_last_good_poll_timestamp_seconds", "When GitHub last answered a scale set's poll.");
pub(super) const OVERFLOWS: Metric =
    counter("paddock_metric_overflows_total", "Observations that a job metric's limit put in its overflow series.");

pub(super) const QUEUED_JOBS: Metric = gauge("paddock_queued_jobs", "Assigned jobs that wait for a runner.");
pub(super) const OLDEST_QUEUED_JOB: Metric =
    gauge("paddock_oldest_queued_job_timestamp_seconds", "When the job that has waited longest was assigned.");
pub(super) const JOB_WAIT: Metric =
    histogram("paddock_job_wait_seconds", "From when a job was queued on GitHub until a runner took it.");
pub(super) const JOB_TO_POD: Metric =
    histogram("paddock_job_to_pod_seconds", "From a job's assignment until the pod that ran it was created.");
pub(super) const WAIT_BUCKETS: &[f64] =
    &[0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 20.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0, 7200.0];

pub(super) const REQUESTS: Metric = counter("paddock_github_requests_total", "Requests to GitHub, repeats included.");
pub(super) const REQUEST_DURATION: Metric =
    histogram("paddock_github_request_duration_seconds", "How long requests to GitHub took, other than polls.");
pub(super) const REQUEST_BUCKETS: &[f64] = &[0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0];
pub(super) const RATE_LIMITED: Metric =
    counter("paddock_github_rate_limited_total", "Requests that GitHub refused for a rate limit.");
pub(super) const RATE_LIMIT: Metric = gauge("paddock_github_rate_limit", "Requests that GitHub allows in one window.");
pub(super) const RATE_LIMIT_REMAINING: Metric =
    gauge("paddock_github_rate_limit_remaining", "Requests left in the window, as GitHub last said.");
pub(super) const RATE_LIMIT_RESET: Metric =
    gauge("paddock_github_rate_limit_reset_timestamp_seconds", "When that window ends.");
