//! A job's way from the backlog to a scale set, a runner and its end.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use super::link::Order;
use super::records::{Job, JobId, JobState, RunnerState};
use super::scale_sets::SetKey;
use super::state::State;
use super::{Assignment, Workload};

/// Owner, label in lower case, and the runner group if the job insists on one.
type Lane = (String, String, Option<u64>);

#[derive(Default)]
pub(super) struct Board {
    pub jobs: BTreeMap<JobId, Entry>,
    backlog: HashMap<Lane, BTreeSet<JobId>>,
}

pub(super) struct Entry {
    pub record: Job,
    workload: Workload,
    uuid: Uuid,
    set: Option<SetKey>,
    runner_id: Option<u64>,
    /// The work is over, and only the runner's report of it is outstanding.
    pub done: bool,
}

impl Entry {
    fn lane(&self) -> Lane {
        let Workload { owner, runs_on, group, .. } = &self.workload;
        (owner.clone(), runs_on.to_lowercase(), *group)
    }

    fn event(&self, kind: &str) -> Value {
        let Self { record, workload, .. } = self;
        let time = |at: Option<Timestamp>| at.map_or(json!("0001-01-01T00:00:00Z"), |at| json!(at));
        let (owner, repository) = workload.repository.split_once('/').unwrap_or_default();
        let mut event = json!({
            "messageType": kind,
            "runnerRequestId": record.id.0,
            "workflowRunId": record.workflow_run_id,
            "jobId": self.uuid,
            "ownerName": owner,
            "repositoryName": repository,
            "jobWorkflowRef": format!("{owner}/{repository}/.github/workflows/ci.yml@refs/heads/main"),
            "jobDisplayName": workload.display_name,
            "eventName": "push",
            "requestLabels": [workload.runs_on],
            "queueTime": record.queued_at,
            "scaleSetAssignTime": time(record.assigned_at),
            "runnerAssignTime": time(record.started_at),
            "finishTime": time(record.finished_at),
        });
        if let (Some(id), Some(name)) = (self.runner_id, &record.runner) {
            event["runnerId"] = json!(id);
            event["runnerName"] = json!(name);
        }
        match record.state {
            JobState::Completed => event["result"] = json!("succeeded"),
            JobState::Interrupted => event["result"] = json!("failed"),
            JobState::Cancelled => event["result"] = json!("canceled"),
            _ => {}
        }
        event
    }
}

impl State {
    pub(super) fn queue_jobs(&mut self, workload: &Workload, count: usize) -> Vec<JobId> {
        let first = self.board.jobs.len() as u64 + 1;
        let ids: Vec<_> = (first..).take(count).map(JobId).collect();
        for &id in &ids {
            let record = Job {
                id,
                owner: workload.owner.clone(),
                runs_on: workload.runs_on.clone(),
                // Beyond 32 bits, as real ones are.
                workflow_run_id: 20_000_000_000 + id.0,
                state: JobState::Queued,
                runner: None,
                queued_at: Timestamp::now(),
                assigned_at: None,
                started_at: None,
                finished_at: None,
            };
            let (workload, uuid) = (workload.clone(), Uuid::new_v4());
            let entry = Entry { record, workload, uuid, set: None, runner_id: None, done: false };
            self.board.jobs.insert(id, entry);
        }
        self.requeue(ids.iter().copied());
        self.dispatch_owner(&workload.owner);
        ids
    }

    pub(super) fn requeue(&mut self, ids: impl Iterator<Item = JobId>) {
        for id in ids {
            let Some(entry) = self.board.jobs.get_mut(&id) else { continue };
            entry.record.state = JobState::Queued;
            entry.set = None;
            self.board.backlog.entry(entry.lane()).or_default().insert(id);
        }
    }

    pub(super) fn dispatch_owner(&mut self, owner: &str) {
        let keys: Vec<_> = self.sets_of(owner).map(|(key, _)| key.clone()).collect();
        keys.iter().for_each(|key| self.dispatch(key));
    }

    /// Fills a scale set from the backlog, and its idle runners from its waiting jobs.
    pub(super) fn dispatch(&mut self, key: &SetKey) {
        while let Some(id) = self.take_from_backlog(key) {
            match self.settings.assignment {
                Assignment::Direct => self.assign(key, id),
                Assignment::AcquireFirst => self.offer(key, id),
            }
        }
        while self.start_next(key).is_some() {}
    }

    fn take_from_backlog(&mut self, key: &SetKey) -> Option<JobId> {
        let set = self.sets.get(key)?;
        let load = set.assigned_jobs() + set.available_jobs.len();
        if self.settings.respect_capacity && load >= set.record.capacity {
            return None;
        }
        let labels = set.record.labels.iter().chain([&set.record.name]);
        let groups = [Some(set.record.group_id), None];
        labels
            .flat_map(|label| groups.map(|group| (key.0.clone(), label.to_lowercase(), group)))
            .find_map(|lane| self.board.backlog.get_mut(&lane)?.pop_first())
    }

    fn offer(&mut self, key: &SetKey, id: JobId) {
        if let (Some(set), Some(entry)) = (self.sets.get_mut(key), self.board.jobs.get_mut(&id)) {
            entry.set = Some(key.clone());
            entry.record.state = JobState::Available;
            set.available_jobs.insert(id);
            set.queue.push(entry.event("JobAvailable"));
        }
    }

    pub(super) fn assign(&mut self, key: &SetKey, id: JobId) {
        if let (Some(set), Some(entry)) = (self.sets.get_mut(key), self.board.jobs.get_mut(&id)) {
            entry.set = Some(key.clone());
            entry.record.state = JobState::Assigned;
            entry.record.assigned_at = Some(Timestamp::now());
            set.waiting_jobs.push_back(id);
            set.queue.push(entry.event("JobAssigned"));
        }
    }

    fn start_next(&mut self, key: &SetKey) -> Option<()> {
        let set = self.sets.get_mut(key).filter(|set| !set.waiting_jobs.is_empty())?;
        let runner = self.registry.runners.get_mut(&set.idle_runners.pop_front()?)?;
        let entry = self.board.jobs.get_mut(&set.waiting_jobs.pop_front()?)?;
        runner.record.state = RunnerState::Busy(entry.record.id);
        runner.send(Order::Job { id: entry.record.id, duration: entry.workload.duration });
        entry.runner_id = Some(runner.record.id);
        entry.record.runner = Some(runner.record.name.clone());
        entry.record.state = JobState::Running;
        entry.record.started_at = Some(Timestamp::now());
        set.running_jobs += 1;
        set.record.peak_running_jobs = set.record.peak_running_jobs.max(set.running_jobs);
        set.queue.push(entry.event("JobStarted"));
        Some(())
    }

    /// Ends a job's work: now if it runs, otherwise as soon as it starts.
    pub(super) fn release(&mut self, id: JobId) {
        let Some(entry) = self.board.jobs.get_mut(&id) else { return };
        entry.workload.duration = Some(std::time::Duration::ZERO);
        if entry.record.state != JobState::Running || entry.done {
            return;
        }
        entry.done = true;
        let Some(runner) = entry.runner_id.and_then(|id| self.registry.runners.get(&id)) else {
            return;
        };
        runner.send(Order::Done);
        if !runner.link.as_ref().is_some_and(|link| link.reports_on_hangup) {
            self.conclude(id, JobState::Completed);
        }
    }

    /// Frees a started job's slot. Only a completed job takes its runner's registration with it.
    pub(super) fn conclude(&mut self, id: JobId, outcome: JobState) {
        let Some(entry) = self.board.jobs.get_mut(&id) else { return };
        let (Some(key), Some(runner)) = (entry.set.take(), entry.runner_id) else { return };
        entry.record.state = outcome;
        entry.record.finished_at = Some(Timestamp::now());
        if let Some(set) = self.sets.get_mut(&key) {
            set.running_jobs -= 1;
            set.queue.push(entry.event("JobCompleted"));
        }
        self.take_offline(runner);
        if outcome == JobState::Completed {
            self.deregister(runner);
        }
        self.dispatch(&key);
    }

    pub(super) fn cancel_unstarted(&mut self) {
        self.board.backlog.clear();
        for entry in self.board.jobs.values_mut() {
            if entry.record.started_at.is_some() || entry.record.state == JobState::Cancelled {
                continue;
            }
            entry.record.state = JobState::Cancelled;
            entry.record.finished_at = Some(Timestamp::now());
            if let Some(set) = entry.set.take().and_then(|key| self.sets.get_mut(&key)) {
                set.available_jobs.clear();
                set.waiting_jobs.clear();
                set.queue.push(entry.event("JobCompleted"));
            }
        }
    }
}
