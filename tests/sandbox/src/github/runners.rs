//! Runner registrations and their JIT configs.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::endpoint::Request;
use super::link::{Link, Order};
use super::records::{Runner, RunnerState};
use super::reply::{Outcome, Reply};
use super::scale_sets::SetKey;
use super::state::State;

#[derive(Default)]
pub(super) struct Registry {
    pub runners: BTreeMap<u64, Registration>,
    /// Runner ids by owner and name.
    names: HashMap<(String, String), u64>,
    pub jit_configs: HashMap<String, JitConfig>,
    /// When each owner's runners were registered, within the limit's window.
    recent: HashMap<String, VecDeque<Instant>>,
    last_id: u64,
}

pub(super) struct Registration {
    pub record: Runner,
    pub link: Option<Link>,
}

impl Registration {
    pub(super) fn set_key(&self) -> SetKey {
        (self.record.owner.clone(), self.record.scale_set_id)
    }

    pub(super) fn send(&self, order: Order) {
        if let Some(link) = &self.link {
            // A runner that has just hung up is dealt with when its link is dropped.
            let _ = link.orders.send(order);
        }
    }

    fn describe(&self) -> Value {
        let Runner { id, name, scale_set_id, state, .. } = &self.record;
        let status = if *state == RunnerState::Offline { "offline" } else { "online" };
        json!({"id": id, "name": name, "runnerScaleSetId": scale_set_id, "status": status})
    }
}

pub(super) struct JitConfig {
    pub runner_id: u64,
    pub runner_name: String,
    pub used: bool,
}

impl State {
    pub(super) fn generate_jit_config(&mut self, request: &Request) -> Outcome {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Body {
            name: String,
            work_folder: Option<String>,
        }

        let Body { name, work_folder } = request.json()?;
        let (key, _) = self.addressed_set(request)?;
        if name.is_empty() || name.len() > 64 {
            return Err(Reply::bad_request("A runner's name must have 1 to 64 characters."));
        }
        let owned_name = (key.0.clone(), name.clone());
        if self.registry.names.contains_key(&owned_name) {
            let message = format!("A runner with the name {name} already exists.");
            return Err(Reply::exception(409, "AgentExistsException", &message));
        }
        self.count_registration(&key.0)?;

        let (_, set) = self.addressed_set(request)?;
        set.registered_runners += 1;
        set.record.peak_runners = set.record.peak_runners.max(set.registered_runners);
        self.registry.last_id += 1;
        let id = self.registry.last_id;
        let record = Runner {
            id,
            name: name.clone(),
            owner: key.0,
            scale_set_id: key.1,
            work_folder: work_folder.unwrap_or_default(),
            state: RunnerState::Offline,
        };
        let registration = Registration { record, link: None };
        let config = json!({"url": self.runner_url, "name": name, "secret": Uuid::new_v4()});
        let config = BASE64_STANDARD.encode(config.to_string());
        let reply = json!({"runner": registration.describe(), "encodedJITConfig": config});
        let issued = JitConfig { runner_id: id, runner_name: name, used: false };
        self.registry.jit_configs.insert(config, issued);
        self.registry.names.insert(owned_name, id);
        self.registry.runners.insert(id, registration);
        Ok(Reply::json(200, &reply))
    }

    fn count_registration(&mut self, owner: &str) -> Result<(), Reply> {
        let Some(limit) = self.settings.registration_limit else { return Ok(()) };
        let recent = self.registry.recent.entry(owner.to_owned()).or_default();
        recent.retain(|at| at.elapsed() < limit.window);
        if recent.len() >= limit.count {
            let oldest = recent.front().map(Instant::elapsed).unwrap_or_default();
            let wait = limit.window.saturating_sub(oldest).as_secs() + 1;
            let reply = Reply::exception(429, "RequestBlockedException", "Too many registrations.");
            return Err(reply.header("retry-after", wait.to_string()));
        }
        recent.push_back(Instant::now());
        Ok(())
    }

    pub(super) fn get_runner(&mut self, request: &Request) -> Outcome {
        let registration = self.registry.runners.get(&request.id(0)?);
        let registration = registration.filter(|r| r.record.owner == request.owner);
        Ok(Reply::json(200, &registration.ok_or_else(not_found)?.describe()))
    }

    pub(super) fn find_runner(&mut self, request: &Request) -> Outcome {
        let name = request.query("agentName");
        let found = self.registry.runners.values().filter(|Registration { record, .. }| {
            record.owner == request.owner && name.is_none_or(|name| record.name == name)
        });
        Ok(Reply::list(found.map(Registration::describe)))
    }

    pub(super) fn remove_runner(&mut self, request: &Request) -> Outcome {
        let id = request.id(0)?;
        match self.registry.runners.get(&id).map(|registration| &registration.record) {
            None if (1..=self.registry.last_id).contains(&id) => Ok(Reply::empty(204)),
            None => Err(not_found()),
            Some(runner) if runner.owner != request.owner => Err(not_found()),
            Some(Runner { state: RunnerState::Busy(_), name, .. }) => {
                let message = format!("Runner {name} is still running a job.");
                Err(Reply::exception(400, "JobStillRunningException", &message))
            }
            Some(_) => {
                if let Some(registration) = self.deregister(id) {
                    registration.send(Order::Removed);
                }
                Ok(Reply::empty(204))
            }
        }
    }

    pub(super) fn deregister(&mut self, id: u64) -> Option<Registration> {
        self.take_offline(id);
        let registration = self.registry.runners.remove(&id)?;
        let Runner { owner, name, .. } = &registration.record;
        self.registry.names.remove(&(owner.clone(), name.clone()));
        if let Some(set) = self.sets.get_mut(&registration.set_key()) {
            set.registered_runners -= 1;
        }
        Some(registration)
    }

    pub(super) fn take_offline(&mut self, id: u64) {
        let Some(registration) = self.registry.runners.get_mut(&id) else { return };
        registration.record.state = RunnerState::Offline;
        if let Some(set) = self.sets.get_mut(&registration.set_key()) {
            set.idle_runners.retain(|idle| *idle != id);
        }
    }
}

fn not_found() -> Reply {
    Reply::exception(404, "AgentNotFoundException", "No such runner.")
}
