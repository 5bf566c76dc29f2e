//! What a poll delivers: statistics, and events about jobs.

use jiff::Timestamp;
use serde_json::Value;

use crate::json::{self, Object};

/// A scale set's counts. Unlike a message's events, they are always complete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub available_jobs: u32,
    pub acquired_jobs: u32,
    /// Jobs that wait or run: the demand to scale on.
    pub assigned_jobs: u32,
    pub running_jobs: u32,
    pub registered_runners: u32,
    pub busy_runners: u32,
    pub idle_runners: u32,
}

/// One delivery, which comes again until it is acknowledged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub id: i64,
    /// `None` means no news, not no demand.
    pub statistics: Option<Statistics>,
    pub events: Vec<Event>,
    /// How many events were unknown or unreadable. A whole body that is so counts as one.
    pub skipped: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// The job is on offer, and has to be acquired.
    Available(Job),
    Assigned(Job),
    Started {
        job: Job,
        runner: JobRunner,
    },
    /// A job that was cancelled before it started has no runner.
    Completed {
        job: Job,
        runner: Option<JobRunner>,
        result: String,
    },
}

/// The runner that an event names: by id, by name or by both. What is absent is 0 or empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct JobRunner {
    pub id: i64,
    pub name: String,
}

/// What is absent is 0, empty or `None`. Workflow authors choose several of these strings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Job {
    pub runner_request_id: i64,
    pub workflow_run_id: i64,
    pub job_id: String,
    pub owner_name: String,
    pub repository_name: String,
    pub workflow_ref: String,
    pub display_name: String,
    pub event_name: String,
    pub request_labels: Vec<String>,
    pub queue_time: Option<Timestamp>,
    pub scale_set_assign_time: Option<Timestamp>,
    pub runner_assign_time: Option<Timestamp>,
    pub finish_time: Option<Timestamp>,
}

impl Statistics {
    /// Reads the `statistics` field. A count that is there but unreadable spoils them all, since
    /// taking it for zero would scale down.
    pub(crate) fn within(parent: Object<'_>) -> Option<Self> {
        let statistics = parent.object("statistics")?;
        let count = |key| match statistics.get(key) {
            Some(value) => Some(u32::try_from(json::integer(value)?.max(0)).unwrap_or(u32::MAX)),
            None => Some(0),
        };
        Some(Self {
            available_jobs: count("totalAvailableJobs")?,
            acquired_jobs: count("totalAcquiredJobs")?,
            assigned_jobs: count("totalAssignedJobs")?,
            running_jobs: count("totalRunningJobs")?,
            registered_runners: count("totalRegisteredRunners")?,
            busy_runners: count("totalBusyRunners")?,
            idle_runners: count("totalIdleRunners")?,
        })
    }
}

impl Message {
    /// The request ids to pass to [`Session::acquire`](crate::Session::acquire).
    pub fn available_jobs(&self) -> Vec<i64> {
        let offered = |event: &Event| match event {
            Event::Available(job) => Some(job.runner_request_id),
            _ => None,
        };
        self.events.iter().filter_map(offered).collect()
    }

    /// Needs only the id: a message that could not be acknowledged would block its queue for ever.
    pub(crate) fn decode(message: Object<'_>) -> Option<Self> {
        let (events, skipped) = match entries(message) {
            Some(entries) => {
                let events: Vec<_> = entries.iter().filter_map(|entry| Event::decode(Object::new(entry)?)).collect();
                let skipped = entries.len() - events.len();
                (events, skipped)
            }
            None => (Vec::new(), 1),
        };
        Some(Self { id: message.integer("messageId")?, statistics: Statistics::within(message), events, skipped })
    }
}

/// The body is a string that is empty or holds a JSON array.
fn entries(message: Object<'_>) -> Option<Vec<Value>> {
    message.text("messageType").filter(|kind| kind.eq_ignore_ascii_case("RunnerScaleSetJobMessages"))?;
    let body = match message.get("body") {
        Some(Value::String(text)) if !text.trim().is_empty() => json::parse(text.as_bytes())?,
        Some(Value::String(_)) | None => Value::Null,
        Some(inline) => inline.clone(),
    };
    match body {
        Value::Array(entries) => Some(entries),
        Value::Null => Some(Vec::new()),
        _ => None,
    }
}

impl Event {
    pub fn job(&self) -> &Job {
        match self {
            Self::Available(job) | Self::Assigned(job) | Self::Started { job, .. } | Self::Completed { job, .. } => job,
        }
    }

    fn decode(event: Object<'_>) -> Option<Self> {
        let job = Job::decode(event);
        let runner = JobRunner { id: event.id("runnerId").unwrap_or(0), name: event.string("runnerName") };
        let runner = (runner != JobRunner::default()).then_some(runner);
        match event.text("messageType")?.to_ascii_lowercase().as_str() {
            "jobavailable" if job.runner_request_id != 0 => Some(Self::Available(job)),
            "jobassigned" => Some(Self::Assigned(job)),
            "jobstarted" => Some(Self::Started { job, runner: runner? }),
            "jobcompleted" => Some(Self::Completed { job, runner, result: event.string("result") }),
            _ => None,
        }
    }
}

impl Job {
    fn decode(event: Object<'_>) -> Self {
        Self {
            runner_request_id: event.integer("runnerRequestId").unwrap_or(0),
            workflow_run_id: event.integer("workflowRunId").unwrap_or(0),
            job_id: event.string("jobId"),
            owner_name: event.string("ownerName"),
            repository_name: event.string("repositoryName"),
            workflow_ref: event.string("jobWorkflowRef"),
            display_name: event.string("jobDisplayName"),
            event_name: event.string("eventName"),
            request_labels: event.items("requestLabels").iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            queue_time: event.time("queueTime"),
            scale_set_assign_time: event.time("scaleSetAssignTime"),
            runner_assign_time: event.time("runnerAssignTime"),
            finish_time: event.time("finishTime"),
        }
    }
}
