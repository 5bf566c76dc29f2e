//! Runner groups and scale sets.

use std::collections::{BTreeSet, VecDeque};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::endpoint::Request;
use super::queue::Queue;
use super::records::{JobId, ScaleSet};
use super::reply::{Outcome, Reply};
use super::sessions::OpenSession;
use super::state::State;

/// The id of the group that every owner has.
pub const DEFAULT_GROUP: u64 = 1;

/// A scale set's owner and id.
pub(super) type SetKey = (String, u64);

pub(super) struct Group {
    owner: String,
    id: u64,
    name: String,
}

pub(super) struct Set {
    pub record: ScaleSet,
    created: Timestamp,
    pub session: Option<OpenSession>,
    pub queue: Queue,
    pub available_jobs: BTreeSet<JobId>,
    /// Assigned, and not yet taken by a runner.
    pub waiting_jobs: VecDeque<JobId>,
    pub running_jobs: usize,
    pub registered_runners: usize,
    pub idle_runners: VecDeque<u64>,
}

impl Set {
    pub(super) fn assigned_jobs(&self) -> usize {
        self.waiting_jobs.len() + self.running_jobs
    }

    pub(super) fn statistics(&self) -> Value {
        json!({
            "totalAvailableJobs": self.available_jobs.len(),
            "totalAcquiredJobs": self.assigned_jobs(),
            "totalAssignedJobs": self.assigned_jobs(),
            "totalRunningJobs": self.running_jobs,
            "totalRegisteredRunners": self.registered_runners,
            "totalBusyRunners": self.running_jobs,
            "totalIdleRunners": self.idle_runners.len(),
        })
    }
}

/// The body of a create or an update. Go clients send zero values for what they leave alone.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    name: Option<String>,
    runner_group_id: Option<u64>,
    labels: Option<Vec<Label>>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl Fields {
    fn labels(&self) -> Option<Vec<String>> {
        let labels = self.labels.as_ref().filter(|labels| !labels.is_empty())?;
        Some(labels.iter().map(|label| label.name.clone()).collect())
    }
}

impl State {
    pub(super) fn add_group(&mut self, owner: &str, name: &str) -> u64 {
        let id = DEFAULT_GROUP + 1 + self.groups.len() as u64;
        self.groups.push(Group { owner: owner.to_lowercase(), id, name: name.to_owned() });
        id
    }

    fn groups_of(&self, owner: &str) -> impl Iterator<Item = (u64, &str)> {
        let added = self.groups.iter().filter(move |group| group.owner == owner);
        [(DEFAULT_GROUP, "Default")].into_iter().chain(added.map(|g| (g.id, g.name.as_str())))
    }

    pub(super) fn find_group(&mut self, request: &Request) -> Outcome {
        let wanted = request.query("groupName").unwrap_or_default();
        let found = self.groups_of(&request.owner).filter(|(_, n)| n.eq_ignore_ascii_case(wanted));
        Ok(Reply::list(
            found.map(|(id, name)| json!({"id": id, "name": name, "size": 0, "isDefaultGroup": id == DEFAULT_GROUP})),
        ))
    }

    pub(super) fn sets_of<'a>(&'a self, owner: &str) -> impl Iterator<Item = (&'a SetKey, &'a Set)> + use<'a> {
        self.sets.range((owner.to_owned(), 0)..=(owner.to_owned(), u64::MAX))
    }

    /// The scale set that the request's path names.
    pub(super) fn addressed_set(&mut self, request: &Request) -> Result<(SetKey, &mut Set), Reply> {
        let key = (request.owner.clone(), request.id(0)?);
        let set = self.sets.get_mut(&key).ok_or_else(|| {
            let message = format!("No runner scale set found with identifier {}.", key.1);
            Reply::exception(404, "RunnerScaleSetNotFoundException", &message)
        })?;
        Ok((key, set))
    }

    pub(super) fn describe_set(&self, key: &SetKey) -> Value {
        let Some(set @ Set { record, .. }) = self.sets.get(key) else { return Value::Null };
        let group = self.groups_of(&record.owner).find(|(id, _)| *id == record.group_id);
        let labels = record.labels.iter().map(|name| json!({"type": "System", "name": name}));
        json!({
            "id": record.id,
            "name": record.name,
            "runnerGroupId": record.group_id,
            "runnerGroupName": group.map(|(_, name)| name),
            "labels": labels.collect::<Vec<_>>(),
            "RunnerSetting": {"disableUpdate": true},
            "createdOn": set.created,
            "statistics": set.statistics(),
        })
    }

    pub(super) fn find_scale_set(&mut self, request: &Request) -> Outcome {
        let group = request.query("runnerGroupId").and_then(|id| id.parse().ok());
        let group: u64 = group.ok_or_else(|| Reply::bad_request("runnerGroupId is required."))?;
        let name = request.query("name");
        let found = self.sets_of(&request.owner).filter(|(_, Set { record, .. })| {
            record.group_id == group && name.is_none_or(|n| record.name.eq_ignore_ascii_case(n))
        });
        Ok(Reply::list(found.map(|(key, _)| self.describe_set(key))))
    }

    pub(super) fn get_scale_set(&mut self, request: &Request) -> Outcome {
        let (key, _) = self.addressed_set(request)?;
        Ok(Reply::json(200, &self.describe_set(&key)))
    }

    pub(super) fn create_scale_set(&mut self, request: &Request) -> Outcome {
        let fields: Fields = request.json()?;
        let name = fields.name.as_deref().unwrap_or_default();
        let group = fields.runner_group_id.unwrap_or_default();
        let record = self.add_set(&request.owner, group, name, fields.labels())?;
        Ok(Reply::json(200, &self.describe_set(&(record.owner, record.id))))
    }

    pub(super) fn add_set(
        &mut self,
        owner: &str,
        group_id: u64,
        name: &str,
        labels: Option<Vec<String>>,
    ) -> Result<ScaleSet, Reply> {
        self.check_place(owner, group_id, name, None)?;
        let id = self.last_set_ids.entry(owner.to_owned()).or_default();
        *id += 1;
        let record = ScaleSet {
            id: *id,
            owner: owner.to_owned(),
            name: name.to_owned(),
            group_id,
            labels: labels.unwrap_or_else(|| vec![name.to_owned()]),
            capacity: 0,
            peak_runners: 0,
            peak_running_jobs: 0,
        };
        let set = Set {
            record: record.clone(),
            created: Timestamp::now(),
            session: None,
            queue: Queue::default(),
            available_jobs: BTreeSet::new(),
            waiting_jobs: VecDeque::new(),
            running_jobs: 0,
            registered_runners: 0,
            idle_runners: VecDeque::new(),
        };
        self.sets.insert((owner.to_owned(), record.id), set);
        Ok(record)
    }

    /// Checks that the group exists, and that no scale set in it but `own_id` has the name.
    fn check_place(&self, owner: &str, group: u64, name: &str, own_id: Option<u64>) -> Result<(), Reply> {
        if name.is_empty() {
            return Err(Reply::bad_request("A runner scale set needs a name."));
        }
        if !self.groups_of(owner).any(|(id, _)| id == group) {
            let message = format!("No runner group found with identifier {group}.");
            return Err(Reply::exception(404, "RunnerGroupNotFoundException", &message));
        }
        let taken = self.sets_of(owner).any(|(_, Set { record, .. })| {
            Some(record.id) != own_id && record.group_id == group && record.name.eq_ignore_ascii_case(name)
        });
        if taken {
            let message = format!("The runner scale set {name} already exists.");
            return Err(Reply::exception(400, "RunnerScaleSetExistsException", &message));
        }
        Ok(())
    }

    pub(super) fn update_scale_set(&mut self, request: &Request) -> Outcome {
        let fields: Fields = request.json()?;
        let mut record = self.addressed_set(request)?.1.record.clone();
        record.labels = fields.labels().unwrap_or(record.labels);
        record.name = fields.name.filter(|name| !name.is_empty()).unwrap_or(record.name);
        record.group_id = fields.runner_group_id.filter(|id| *id > 0).unwrap_or(record.group_id);
        self.check_place(&record.owner, record.group_id, &record.name, Some(record.id))?;
        let (key, set) = self.addressed_set(request)?;
        set.record = record;
        self.dispatch(&key);
        Ok(Reply::json(200, &self.describe_set(&key)))
    }

    pub(super) fn delete_scale_set(&mut self, request: &Request) -> Outcome {
        let (key, set) = self.addressed_set(request)?;
        if set.running_jobs > 0 {
            let message = "The runner scale set is still running a job.";
            return Err(Reply::exception(400, "JobStillRunningException", message));
        }
        self.drop_set(&key);
        Ok(Reply::empty(204))
    }

    /// Registrations stay behind, so that tests see a client that fails to remove them.
    pub(super) fn drop_set(&mut self, key: &SetKey) {
        let Some(set) = self.sets.remove(key) else { return };
        self.requeue(set.waiting_jobs.into_iter().chain(set.available_jobs));
        self.dispatch_owner(&key.0);
    }
}
