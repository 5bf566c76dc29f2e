//! A pod's status, as a kubelet reports it for `restartPolicy: Never`.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::items;

pub(super) const RUNNER: &str = "runner";

pub(super) struct PodStatus {
    containers: Vec<Container>,
    start_time: String,
    /// Set when the pod as a whole has failed, whatever its containers say.
    failure: Option<Failure>,
}

enum Failure {
    Init,
    Evicted,
}

struct Container {
    name: String,
    image: Value,
    role: Role,
    state: Value,
    last_state: Value,
    restarts: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Init,
    /// An init container with `restartPolicy: Always`.
    NativeSidecar,
    Main,
}

fn now() -> String {
    Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

impl Container {
    fn is_running(&self) -> bool {
        self.state["running"].is_object()
    }

    fn exit_code(&self) -> Option<i64> {
        self.state["terminated"]["exitCode"].as_i64()
    }

    fn wait(&mut self, reason: &str, message: &str) {
        self.state = json!({"waiting": {"reason": reason, "message": message}});
    }

    fn run(&mut self) {
        self.state = json!({"running": {"startedAt": now()}});
    }

    fn exit(&mut self, code: i32) {
        self.state = json!({"terminated": {
            "exitCode": code,
            "reason": if code == 0 { "Completed" } else { "Error" },
            "startedAt": self.state["running"]["startedAt"],
            "finishedAt": now(),
        }});
    }

    fn to_json(&self) -> Value {
        let completed_init = self.role == Role::Init && self.exit_code() == Some(0);
        json!({
            "name": self.name,
            "image": self.image,
            "imageID": "",
            "state": self.state,
            "lastState": self.last_state,
            "restartCount": self.restarts,
            "started": self.is_running(),
            "ready": self.is_running() || completed_init,
        })
    }
}

impl PodStatus {
    pub(super) fn creating(pod: &Value) -> Self {
        let init = items(&pod["spec"]["initContainers"])
            .map(|spec| (spec, if spec["restartPolicy"] == "Always" { Role::NativeSidecar } else { Role::Init }));
        let main = items(&pod["spec"]["containers"]).map(|spec| (spec, Role::Main));
        let containers = init.chain(main).map(|(spec, role)| Container {
            name: spec["name"].as_str().unwrap_or_default().to_owned(),
            image: spec["image"].clone(),
            role,
            state: json!({"waiting": {"reason": "ContainerCreating"}}),
            last_state: json!({}),
            restarts: 0,
        });
        Self { containers: containers.collect(), start_time: now(), failure: None }
    }

    pub(super) fn runner_waits(&mut self, reason: &str, message: &str) {
        let runner = self.containers.iter_mut().filter(|container| container.name == RUNNER);
        runner.for_each(|container| container.wait(reason, message));
    }

    pub(super) fn start(&mut self) {
        for container in &mut self.containers {
            container.run();
            if container.role == Role::Init {
                container.exit(0);
            }
        }
    }

    /// Returns whether the pod has an init container to fail.
    pub(super) fn fail_init(&mut self) -> bool {
        self.containers.iter_mut().for_each(|container| container.wait("PodInitializing", ""));
        let Some(init) = self.containers.iter_mut().find(|c| c.role == Role::Init) else {
            return false;
        };
        init.run();
        init.exit(1);
        self.failure = Some(Failure::Init);
        true
    }

    /// A native sidecar is restarted, and is stopped once the last main container has ended.
    pub(super) fn exit(&mut self, name: &str, code: i32) {
        let found = self.containers.iter_mut().find(|c| c.name == name && c.is_running());
        let Some(container) = found else { return };
        container.exit(code);
        if container.role == Role::NativeSidecar {
            container.last_state = container.state.take();
            container.restarts += 1;
            container.run();
        }
        if self.main().all(|container| container.exit_code().is_some()) {
            self.containers.iter_mut().filter(|c| c.is_running()).for_each(|c| c.exit(0));
        }
    }

    /// Ends every container that has not ended.
    pub(super) fn kill(&mut self, code: i32) {
        self.containers.iter_mut().filter(|c| c.exit_code().is_none()).for_each(|c| c.exit(code));
    }

    pub(super) fn evict(&mut self) {
        self.kill(137);
        self.failure = Some(Failure::Evicted);
    }

    pub(super) fn has_ended(&self) -> bool {
        matches!(self.phase(), "Succeeded" | "Failed")
    }

    fn main(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().filter(|container| container.role == Role::Main)
    }

    fn phase(&self) -> &'static str {
        if self.failure.is_some() {
            "Failed"
        } else if self.main().any(Container::is_running) {
            "Running"
        } else if self.main().any(|container| container.exit_code().is_none()) {
            "Pending"
        } else if self.main().all(|container| container.exit_code() == Some(0)) {
            "Succeeded"
        } else {
            "Failed"
        }
    }

    pub(super) fn to_json(&self) -> Value {
        let condition = |kind: &str, holds: bool| {
            let status = if holds { "True" } else { "False" };
            json!({"type": kind, "status": status, "lastTransitionTime": now()})
        };
        let init = || self.containers.iter().filter(|container| container.role != Role::Main);
        let ready = self.main().all(Container::is_running);
        let mut conditions = vec![
            condition("Initialized", init().all(|c| c.is_running() || c.exit_code() == Some(0))),
            condition("ContainersReady", ready),
            condition("Ready", ready),
        ];
        let mut status = json!({
            "phase": self.phase(),
            "startTime": self.start_time,
            "initContainerStatuses": init().map(Container::to_json).collect::<Vec<_>>(),
            "containerStatuses": self.main().map(Container::to_json).collect::<Vec<_>>(),
        });
        if matches!(self.failure, Some(Failure::Evicted)) {
            status["reason"] = "Evicted".into();
            status["message"] = "The node was low on resource: memory.".into();
            let mut disruption = condition("DisruptionTarget", true);
            disruption["reason"] = "TerminationByKubelet".into();
            conditions.push(disruption);
        }
        status["conditions"] = conditions.into();
        status
    }
}
