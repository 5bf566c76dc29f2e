//! The pods and Secrets that the container hooks make for a job go with its runner.

use anyhow::Result;
use paddock_e2e::{JobState, Kind, Object, Scenario};
use serde_json::json;

/// What the hooks create, as their runner would. No node takes the pod.
async fn start_job_container(s: &Scenario, runner: &str) -> Result<()> {
    let metadata = json!({"name": format!("{runner}-workflow"), "labels": {"runner-pod": runner}});
    let spec = json!({"containers": [{"name": "job", "image": "job:simulated"}]});
    s.tenant.apply_json(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).await?;
    s.tenant.apply_json(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})).await.map(drop)
}

/// Waits until exactly these runners have their pod and Secret left.
async fn only_left(s: &Scenario, runners: &[&str]) -> Result<()> {
    let mut expected: Vec<_> =
        runners.iter().flat_map(|runner| ["Pod", "Secret"].map(|kind| format!("{kind}/{runner}-workflow"))).collect();
    expected.sort();
    let left = async || {
        let mut all = s.tenant.inventory().await?;
        all.retain(|name| name.ends_with("-workflow"));
        all.sort();
        Ok(all)
    };
    s.eventually(&format!("only {expected:?} to be left"), left, |left| *left == expected).await.map(drop)
}

#[tokio::test]
async fn they_go_with_their_own_runner_even_one_that_was_lost_unseen() -> Result<()> {
    let s = Scenario::start("hooks").await?;
    let hooks = json!([{"name": "ACTIONS_RUNNER_CONTAINER_HOOKS", "value": "/home/runner/k8s/index.js"}]);
    s.tenant.apply(&s.manifest("ci").runner("env", hooks)).await?;
    s.github.queue(3, &s.workload("ci"));
    s.jobs(3, JobState::Running).await?;
    let runners = s.children(3, Kind::RUNNER, "ci").await?;
    let [crashed, lost, finished] = [0, 1, 2].map(|nth| runners[nth].name());
    for runner in [crashed, lost, finished, "stranger"] {
        start_job_container(&s, runner).await?;
    }

    s.node.exit(crashed, "runner", 137).await?;
    only_left(&s, &[lost, finished, "stranger"]).await?;

    s.controller.terminate().await?;
    s.tenant.delete(Kind::POD, lost).await?;
    s.gone(Kind::POD, lost).await?;
    s.controller.start()?;
    only_left(&s, &[finished, "stranger"]).await?;

    s.github.release_all();
    only_left(&s, &["stranger"]).await?;
    s.finish_with_interrupted(2)
}
