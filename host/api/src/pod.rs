//! What a runner's pod tells about the runner.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::{keys, meta::ObjectMeta, template::RUNNER_CONTAINER};

const MAX_MESSAGE: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod {
    pub metadata: ObjectMeta,
    pub state: PodState,
    /// Whether the container hooks may have created pods and Secrets for this runner's job.
    pub uses_hooks: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodState {
    /// The runner container has not started, for the given cause if something is wrong.
    Waiting(Option<Cause>),
    Running {
        since: Timestamp,
        dead_sidecar: Option<Cause>,
    },
    /// The runner container exited with 0. Sidecars may live on.
    Succeeded,
    /// The cluster ended the pod, which is no fault of the template.
    Disrupted(Cause),
    Failed(Cause),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cause {
    pub reason: String,
    pub message: String,
    pub exit_code: Option<i32>,
}

impl Cause {
    pub fn new(reason: &str, message: &str) -> Self {
        let message = message.chars().map(|c| if c.is_control() { ' ' } else { c }).take(MAX_MESSAGE).collect();
        Self { reason: reason.into(), message, exit_code: None }
    }
}

/// Whether any of a pod's containers runs its jobs through the container hooks.
pub fn uses_hooks(containers: &Value) -> bool {
    let has_variable = |env: &Value| env.as_array().into_iter().flatten().any(|entry| entry["name"] == HOOKS_VARIABLE);
    containers.as_array().into_iter().flatten().any(|container| has_variable(&container["env"]))
}

impl Pod {
    pub fn decode(object: &Value) -> Option<Self> {
        let metadata = ObjectMeta::of(object)?;
        let status = Status::deserialize(&object["status"]).unwrap_or_default();
        let uses_hooks = uses_hooks(&object["spec"]["containers"]);
        Some(Self { state: status.state(metadata.creation_timestamp), metadata, uses_hooks })
    }

    pub fn runner_id(&self) -> Option<i64> {
        self.metadata.annotation(keys::RUNNER_ID)?.parse().ok()
    }
}

const HOOKS_VARIABLE: &str = "ACTIONS_RUNNER_CONTAINER_HOOKS";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    reason: String,
    message: String,
    conditions: Vec<Condition>,
    init_container_statuses: Vec<Container>,
    container_statuses: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    name: String,
    state: ContainerState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerState {
    waiting: Option<Detail>,
    running: Option<Detail>,
    terminated: Option<Detail>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Detail {
    reason: String,
    message: String,
    exit_code: i32,
    started_at: Option<Timestamp>,
}

impl Status {
    fn state(&self, created: Timestamp) -> PodState {
        let runner = self.container_statuses.iter().find(|container| container.name == RUNNER_CONTAINER);
        let exit = runner.and_then(|runner| runner.state.terminated.as_ref());
        if self.phase == "Succeeded" || exit.is_some_and(|exit| exit.exit_code == 0) {
            return PodState::Succeeded;
        }
        if self.phase == "Failed" || exit.is_some() {
            if let Some(cause) = self.disruption() {
                return PodState::Disrupted(cause);
            }
            let crash = runner.into_iter().chain(&self.init_container_statuses).find_map(Container::crash);
            let reason = if self.reason.is_empty() { "PodFailed" } else { &self.reason };
            return PodState::Failed(crash.unwrap_or_else(|| Cause::new(reason, &self.message)));
        }
        let running = runner.and_then(|runner| runner.state.running.as_ref());
        if running.is_some() || (runner.is_none() && self.phase == "Running") {
            return PodState::Running {
                since: running.and_then(|running| running.started_at).unwrap_or(created),
                dead_sidecar: self.container_statuses.iter().find_map(Container::crash),
            };
        }
        // Under `restartPolicy: Never` a failed init container fails the pod; a native sidecar is restarted.
        PodState::Waiting(self.obstacle())
    }

    fn disruption(&self) -> Option<Cause> {
        if matches!(self.reason.as_str(), "Evicted" | "Preempting" | "Terminated" | "NodeShutdown" | "NodeLost") {
            return Some(Cause::new(&self.reason, &self.message));
        }
        self.condition("DisruptionTarget", "True")
    }

    fn obstacle(&self) -> Option<Cause> {
        let stuck = self.init_container_statuses.iter().chain(&self.container_statuses).find_map(|container| {
            let waiting = container.state.waiting.as_ref()?;
            // The kubelet alternates between the two, which would rewrite the status each time.
            let reason = if waiting.reason == "ErrImagePull" { "ImagePullBackOff" } else { &waiting.reason };
            let routine = matches!(reason, "" | "ContainerCreating" | "PodInitializing");
            (!routine).then(|| Cause::new(reason, &format!("container {}: {}", container.name, waiting.message)))
        });
        stuck.or_else(|| self.condition("PodScheduled", "False"))
    }

    fn condition(&self, kind: &str, status: &str) -> Option<Cause> {
        let condition = self.conditions.iter().find(|found| found.r#type == kind && found.status == status)?;
        Some(Cause::new(&condition.reason, &condition.message))
    }
}

impl Container {
    fn crash(&self) -> Option<Cause> {
        let exit = self.state.terminated.as_ref().filter(|exit| exit.exit_code != 0)?;
        // The termination message is left out: a job can write it, secrets and all.
        let message = format!("container {} exited with code {}", self.name, exit.exit_code);
        let reason = if exit.reason.is_empty() { "Error" } else { &exit.reason };
        Some(Cause { exit_code: Some(exit.exit_code), ..Cause::new(reason, &message) })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn state(status: Value) -> PodState {
        Pod::decode(&json!({"metadata": {"name": "r"}, "status": status})).unwrap().state
    }

    fn exited(name: &str, code: i32) -> Value {
        json!({"name": name, "state": {"terminated": {"exitCode": code}}})
    }

    #[test]
    fn a_clean_exit_is_success_whatever_the_sidecars_do() {
        for phase in ["Running", "Failed"] {
            let containers = [exited("dind", 137), exited("runner", 0)];
            assert_eq!(state(json!({"phase": phase, "containerStatuses": containers})), PodState::Succeeded);
        }
    }

    #[test]
    fn an_eviction_is_not_the_runners_failure() {
        let evicted = json!({"phase": "Failed", "reason": "Evicted", "containerStatuses": [exited("runner", 137)]});
        assert!(matches!(state(evicted), PodState::Disrupted(cause) if cause.reason == "Evicted"));
    }

    #[test]
    fn a_failed_init_container_is_named_with_its_exit_code() {
        let PodState::Failed(cause) = state(json!({"phase": "Failed", "initContainerStatuses": [exited("copy", 3)]}))
        else {
            panic!("not failed");
        };
        assert_eq!((cause.message.as_str(), cause.exit_code), ("container copy exited with code 3", Some(3)));
    }

    #[test]
    fn a_crashed_sidecar_is_seen_beside_a_running_runner() {
        let containers = [json!({"name": "runner", "state": {"running": {}}}), exited("dind", 1)];
        let running = state(json!({"phase": "Running", "containerStatuses": containers}));
        assert!(matches!(running, PodState::Running { dead_sidecar: Some(_), .. }));
    }

    #[test]
    fn only_an_unusual_wait_has_a_cause() {
        let waiting = |reason| {
            state(json!({"containerStatuses": [{"name": "runner", "state": {"waiting": {"reason": reason}}}]}))
        };
        assert_eq!(waiting("ContainerCreating"), PodState::Waiting(None));
        assert!(
            matches!(waiting("ErrImagePull"), PodState::Waiting(Some(cause)) if cause.reason == "ImagePullBackOff")
        );
    }
}
