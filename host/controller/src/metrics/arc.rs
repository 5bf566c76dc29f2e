//! The metrics of ARC's controller and listeners, under ARC's names.

use super::exposition::{Metric, counter, gauge, histogram};

pub(super) const PENDING: Metric = gauge("gha_controller_pending_ephemeral_runners", "Runners that are starting.");
pub(super) const RUNNING: Metric = gauge("gha_controller_running_ephemeral_runners", "Runners that have started.");
pub(super) const FAILED: Metric = gauge("gha_controller_failed_ephemeral_runners", "Failed runners that are kept.");
pub(super) const LISTENERS: Metric = gauge("gha_controller_running_listeners", "1 while the listener gets answers.");

pub(super) const ASSIGNED_JOBS: Metric = gauge("gha_assigned_jobs", "Jobs that wait or run, by GitHub's count.");
pub(super) const RUNNING_JOBS: Metric = gauge("gha_running_jobs", "Jobs that run, by GitHub's count.");
pub(super) const REGISTERED_RUNNERS: Metric = gauge("gha_registered_runners", "Runners that GitHub knows.");
pub(super) const BUSY_RUNNERS: Metric = gauge("gha_busy_runners", "Runners with a job, by GitHub's count.");
pub(super) const IDLE_RUNNERS: Metric = gauge("gha_idle_runners", "Runners without a job, by GitHub's count.");
pub(super) const MIN_RUNNERS: Metric = gauge("gha_min_runners", "The scale set's minRunners.");
pub(super) const MAX_RUNNERS: Metric = gauge("gha_max_runners", "The scale set's maxRunners.");
pub(super) const DESIRED_RUNNERS: Metric = gauge("gha_desired_runners", "Runners that jobs and limits call for.");

pub(super) const STARTED: Metric = counter("gha_started_jobs_total", "Jobs that a runner took.");
pub(super) const COMPLETED: Metric = counter("gha_completed_jobs_total", "Jobs that ended on a runner.");
pub(super) const STARTUP: Metric =
    histogram("gha_job_startup_duration_seconds", "From a job's assignment to the scale set until its start.");
pub(super) const EXECUTION: Metric =
    histogram("gha_job_execution_duration_seconds", "From a job's start until its end.");

/// What `spec.listenerMetrics` chooses from.
pub(super) const OF_LISTENER: [Metric; 12] = [
    ASSIGNED_JOBS,
    RUNNING_JOBS,
    REGISTERED_RUNNERS,
    BUSY_RUNNERS,
    IDLE_RUNNERS,
    MIN_RUNNERS,
    MAX_RUNNERS,
    DESIRED_RUNNERS,
    STARTED,
    COMPLETED,
    STARTUP,
    EXECUTION,
];

pub(super) const BUCKETS: &[f64] = &[
    0.01, 0.05, 0.1, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 12.0, 15.0, 18.0, 20.0, 25.0, 30.0, 40.0,
    50.0, 60.0, 70.0, 80.0, 90.0, 100.0, 110.0, 120.0, 150.0, 180.0, 210.0, 240.0, 300.0, 360.0, 420.0, 480.0, 540.0,
    600.0, 900.0, 1200.0, 1800.0, 2400.0, 3000.0, 3600.0,
];
