//! A node: starts each pod's runner with the JIT config in its Secret, and reports as a kubelet does.

use std::collections::{BTreeMap, BTreeSet};

use paddock_api::Kind;
use serde_json::{Value, json};

use crate::{
    objects::{Key, is_terminating, items, text, uid},
    world::World,
};

#[derive(Default)]
pub(crate) struct Node {
    /// By the pod's UID.
    pods: BTreeMap<String, Bound>,
    spent_configs: BTreeSet<i64>,
    /// Pods whose runner lives on after its job.
    pub(crate) hung: BTreeSet<Key>,
}

struct Bound {
    key: Key,
    /// The registration of its runner, for as long as that could run a job.
    runner: Option<i64>,
}

fn status(phase: &str, state: Value) -> Value {
    json!({"status": {"phase": phase, "containerStatuses": [{"name": "runner", "state": state}]}})
}

impl World {
    pub(crate) fn run_pods(&mut self) {
        let pods = self.objects.stored.iter().filter(|(key, pod)| key.kind == Kind::Pod && !is_terminating(pod));
        let wanted: BTreeMap<String, Key> = pods.map(|(key, pod)| (uid(pod).into(), key.clone())).collect();
        let deleted: Vec<(String, Bound)> = self.node.pods.extract_if(.., |id, _| !wanted.contains_key(id)).collect();
        for (id, Bound { key, runner }) in deleted {
            if runner.is_some_and(|runner| self.runner_died(runner)) {
                self.audit_ended_job(&key);
            }
            let delay = self.millis(50..3_000);
            self.after(delay, move |world| {
                if world.get(&key).is_ok_and(|pod| uid(&pod) == id) {
                    world.erase(&key);
                }
            });
        }
        for (id, key) in wanted {
            if !self.node.pods.contains_key(&id) {
                self.edit(&key, &status("Pending", json!({"waiting": {"reason": "ContainerCreating"}})));
                self.node.pods.insert(id.clone(), Bound { key, runner: None });
                let delay = self.millis(200..4_000);
                self.after(delay, move |world| world.start_runner(&id));
            }
        }
    }

    fn start_runner(&mut self, id: &str) {
        let Some(key) = self.node.pods.get(id).map(|bound| bound.key.clone()) else { return };
        let Some(pod) = self.get(&key).ok().filter(|pod| pod["status"]["phase"] == "Pending") else { return };
        let variables = items(&pod["spec"]["containers"][0]["env"]);
        let variable = variables.iter().find(|variable| variable["name"] == "ACTIONS_RUNNER_INPUT_JITCONFIG").unwrap();
        let source = &variable["valueFrom"]["secretKeyRef"];
        let Ok(secret) = self.get(&Key::new(Kind::Secret, &key.namespace, text(&source["name"]))) else { return };
        let runner: i64 = text(&secret["stringData"][text(&source["key"])]).parse().unwrap();
        let spent = !self.node.spent_configs.insert(runner);
        if spent || pod["spec"]["restartPolicy"] != "Never" {
            self.violate(format!("guarantee 3: the JIT config of {} can start a second runner", key.name));
        }
        let fails = spent || self.chance(self.weather.failing_pods);
        self.note(format_args!("{} runner {runner} starts in {}; fails: {fails}", key.namespace, key.name));
        match self.github.runners.get_mut(&runner).filter(|_| !fails) {
            Some(registration) => {
                registration.online = true;
                self.node.pods.get_mut(id).unwrap().runner = Some(runner);
                self.edit(&key, &status("Running", json!({"running": {"startedAt": format!("{:.0}", self.now())}})));
            }
            None => self.edit(&key, &status("Failed", json!({"terminated": {"exitCode": 1}}))),
        }
    }

    pub(crate) fn job_done_on(&mut self, runner: i64) {
        let bound = self.node.pods.values_mut().find(|bound| bound.runner == Some(runner)).unwrap();
        bound.runner = None;
        let (key, delay) = (bound.key.clone(), self.millis(0..1_500));
        if self.chance(self.weather.hanging_runners) {
            self.node.hung.insert(key.clone());
            return self.note(format_args!("{} hangs after its job", key.name));
        }
        self.after(delay, move |world| world.edit(&key, &status("Succeeded", json!({"terminated": {"exitCode": 0}}))));
    }

    /// By a drain, by the kubelet, or by the loss of the machine.
    pub(crate) fn evict(&mut self, namespace: &str) {
        let candidates: Vec<&mut Bound> =
            self.node.pods.values_mut().filter(|bound| bound.key.namespace == namespace).collect();
        let Some(bound) = self.rng.choice(candidates) else { return };
        let (key, runner) = (bound.key.clone(), bound.runner.take());
        self.note(format_args!("{} is evicted", key.name));
        if let Some(runner) = runner {
            self.runner_died(runner);
        }
        match self.rng.u8(..3) {
            0 => self.erase(&key),
            1 => {
                self.delete(&key, false);
                self.run_pods();
            }
            _ => {
                self.edit(&key, &json!({"status": {"phase": "Failed", "reason": "Evicted", "containerStatuses": null}}))
            }
        }
    }
}
