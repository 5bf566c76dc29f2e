use std::time::Duration;

use anyhow::Result;
use paddock_sandbox::github::{JobState, RunnerState};
use paddock_sandbox::{Behaviour, ControlPlane, Kind, Node, Object, Tenant, eventually};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::client::Listening;

const POD: &str = "pod";
const FOR_EVER: Duration = Duration::from_secs(3600);
const EXIT_CODE: &str = "/containerStatuses/0/state/terminated/exitCode";
const WAITING: &str = "/containerStatuses/0/state/waiting/reason";

static PLANE: OnceCell<ControlPlane> = OnceCell::const_new();

/// One pod, with a JIT config and a held job waiting for it.
struct Rig {
    node: Node,
    listening: Listening,
    tenant: Tenant,
}

impl Rig {
    async fn start(behaviour: Behaviour, edit: impl FnOnce(&mut Value)) -> Result<Self> {
        let kube = PLANE.get_or_try_init(|| ControlPlane::start(&[])).await?.cluster().admin().await?;
        let tenant = Tenant::create(&kube, &format!("node-{}", fastrand::u64(..))).await?;
        let node = Node::new(&kube)?;
        node.behave_next(1, behaviour);
        node.serve(tenant.namespace());
        let listening = Listening::start().await?;
        listening.github.queue(1, &Listening::jobs());
        listening.receive(1).await?;
        let config = [("token".to_owned(), listening.jit_config(POD).await?)].into();
        tenant.put_secret("jit", &config).await?;
        let mut spec = json!({"restartPolicy": "Never", "containers": [{
            "name": "runner",
            "image": "runner",
            "env": [{
                "name": "ACTIONS_RUNNER_INPUT_JITCONFIG",
                "valueFrom": {"secretKeyRef": {"name": "jit", "key": "token"}},
            }],
        }]});
        edit(&mut spec);
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": POD}, "spec": spec});
        tenant.apply_json(&pod).await?;
        Ok(Self { node, listening, tenant })
    }

    async fn plain(behaviour: Behaviour) -> Result<Self> {
        Self::start(behaviour, |_| {}).await
    }

    /// Waits for a value at a JSON pointer into the pod's status, and returns the status.
    async fn status(&self, pointer: &str, expected: impl Into<Value>) -> Result<Value> {
        let expected = expected.into();
        let status = async || Ok(self.tenant.require(Kind::POD, POD).await?["status"].take());
        eventually(pointer, status, |status| status.pointer(pointer) == Some(&expected)).await
    }

    async fn job(&self, expected: JobState) -> Result<()> {
        let state = async || Ok(self.listening.github.jobs()[0].state);
        eventually("the job", state, |state| *state == expected).await.map(drop)
    }

    async fn run_job(&self) -> Result<()> {
        self.job(JobState::Running).await?;
        self.listening.github.release_all();
        Ok(())
    }

    async fn delete(&self) -> Result<()> {
        self.tenant.delete(Kind::POD, POD).await?;
        let pod = async || self.tenant.get(Kind::POD, POD).await;
        eventually("the pod to go", pod, Option::is_none).await.map(drop)
    }
}

#[tokio::test]
async fn a_pod_is_bound_runs_its_job_and_succeeds() -> Result<()> {
    let rig = Rig::plain(Behaviour::SlowStart(Duration::from_millis(10))).await?;
    rig.status("/phase", "Running").await?;
    let pod = rig.tenant.require(Kind::POD, POD).await?;
    assert!(pod["spec"]["nodeName"].is_string());
    assert!(pod.condition("Ready").is_some_and(|ready| ready.is_true()));
    rig.run_job().await?;
    assert_eq!(rig.status(EXIT_CODE, 0).await?["phase"], "Succeeded");
    rig.job(JobState::Completed).await
}

#[tokio::test]
async fn deletion_eviction_and_a_lost_node_each_interrupt_the_job() -> Result<()> {
    let deleted = Rig::plain(Behaviour::Normal).await?;
    deleted.job(JobState::Running).await?;
    deleted.delete().await?;
    deleted.job(JobState::Interrupted).await?;

    let evicted = Rig::plain(Behaviour::Normal).await?;
    evicted.job(JobState::Running).await?;
    evicted.node.evict(POD).await?;
    assert_eq!(evicted.status("/reason", "Evicted").await?["phase"], "Failed");
    evicted.job(JobState::Interrupted).await?;

    let lost = Rig::plain(Behaviour::Normal).await?;
    lost.job(JobState::Running).await?;
    lost.node.lose(POD).await?;
    lost.job(JobState::Interrupted).await?;
    lost.tenant.delete(Kind::POD, POD).await?;
    let pod = lost.tenant.require(Kind::POD, POD).await?;
    assert!(pod.is_deleting() && pod["status"]["phase"] == "Running");
    Ok(())
}

#[tokio::test]
async fn a_blocked_pod_says_why_and_starts_once_unblocked() -> Result<()> {
    for (behaviour, pointer, reason) in [
        (Behaviour::NeverStarts, WAITING, "ContainerCreating"),
        (Behaviour::ImagePullFails, WAITING, "ImagePullBackOff"),
        (Behaviour::Unschedulable, "/conditions/0/reason", "Unschedulable"),
    ] {
        let rig = Rig::plain(behaviour).await?;
        assert_eq!(rig.status(pointer, reason).await?["phase"], "Pending");
        rig.node.unblock(POD).await?;
        rig.job(JobState::Running).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_pod_whose_secret_is_missing_waits_and_can_be_deleted() -> Result<()> {
    let rig = Rig::start(Behaviour::Normal, |spec| {
        spec["containers"][0]["env"][0]["valueFrom"]["secretKeyRef"]["name"] = "absent".into();
    });
    let rig = rig.await?;
    rig.status(WAITING, "CreateContainerConfigError").await?;
    rig.delete().await
}

#[tokio::test]
async fn a_failed_init_container_fails_the_pod() -> Result<()> {
    let init = json!([{"name": "init", "image": "init"}]);
    let rig = Rig::start(Behaviour::InitContainerFails, |spec| spec["initContainers"] = init).await?;
    let status = rig.status("/initContainerStatuses/0/state/terminated/exitCode", 1).await?;
    assert_eq!(status["phase"], "Failed");
    Ok(())
}

#[tokio::test]
async fn a_runner_that_exits_early_takes_no_job_and_stays_listed() -> Result<()> {
    for (code, phase) in [(0, "Succeeded"), (7, "Failed")] {
        let rig = Rig::plain(Behaviour::Exits(code)).await?;
        assert_eq!(rig.status(EXIT_CODE, code).await?["phase"], phase);
        assert_eq!(rig.listening.github.runners()[0].state, RunnerState::Offline);
        rig.job(JobState::Assigned).await?;
    }
    Ok(())
}

#[tokio::test]
async fn the_exit_can_show_before_the_completion_after_it_or_never() -> Result<()> {
    let before = Rig::plain(Behaviour::ExitsBeforeCompletion(FOR_EVER)).await?;
    before.run_job().await?;
    before.status(EXIT_CODE, 0).await?;
    before.job(JobState::Running).await?;

    let soon = Rig::plain(Behaviour::ExitsBeforeCompletion(Duration::from_millis(10))).await?;
    soon.run_job().await?;
    soon.job(JobState::Completed).await?;

    for behaviour in [Behaviour::ExitsAfterCompletion(FOR_EVER), Behaviour::HangsAfterJob] {
        let after = Rig::plain(behaviour).await?;
        after.run_job().await?;
        after.job(JobState::Completed).await?;
        after.node.exit(POD, "runner", 3).await?;
        after.status(EXIT_CODE, 3).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_plain_sidecar_outlives_the_runner_and_a_native_one_is_restarted() -> Result<()> {
    let rig = Rig::start(Behaviour::Normal, |spec| {
        spec["containers"] = json!([spec["containers"][0], {"name": "plain", "image": "plain"}]);
        spec["initContainers"] = json!([{"name": "native", "image": "n", "restartPolicy": "Always"}]);
    });
    let rig = rig.await?;
    rig.job(JobState::Running).await?;
    rig.node.exit(POD, "native", 1).await?;
    rig.status("/initContainerStatuses/0/restartCount", 1).await?;
    rig.run_job().await?;
    assert_eq!(rig.status(EXIT_CODE, 0).await?["phase"], "Running");
    rig.node.exit(POD, "plain", 1).await?;
    rig.status("/phase", "Failed").await.map(drop)
}
