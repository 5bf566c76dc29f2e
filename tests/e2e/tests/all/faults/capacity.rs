//! Only a runner that can take a job counts as capacity. Each scale set here has a single slot.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{Behaviour, Endpoint, JobState, Kind, Manifest, Scenario, items};
use serde_json::json;

use super::{failures, healthy, replaced, serves_a_job};

fn one_slot(s: &Scenario) -> Manifest {
    s.manifest("ci").min(1).max(1)
}

fn with_sidecar(s: &Scenario) -> Manifest {
    one_slot(s).pod("containers", json!([{"name": "runner", "image": "a"}, {"name": "dind", "image": "b"}]))
}

/// Applies the scale set, and gives its runner's name.
async fn spare(s: &Scenario, manifest: &Manifest) -> Result<String> {
    s.tenant.apply(manifest).await?;
    Ok(s.idle_runners(1).await?.remove(0).name)
}

/// The same, once the controller knows that the runner has a job.
async fn busy(s: &Scenario, manifest: &Manifest) -> Result<String> {
    let runner = spare(s, manifest).await?;
    s.github.queue(1, &s.workload("ci"));
    let set = async || s.tenant.require(Kind::SCALE_SET, "ci").await;
    s.eventually("a busy runner", set, |set| set["status"]["busyRunners"] == 1).await?;
    Ok(runner)
}

#[tokio::test]
async fn evictions_of_idle_runners_hold_no_slot_and_brake_nothing() -> Result<()> {
    let s = Scenario::start("evictions").await?;
    let mut runner = spare(&s, &one_slot(&s)).await?;
    for _ in 0..6 {
        s.node.evict(&runner).await?;
        runner = replaced(&s, &runner).await?.name;
    }
    s.children(1, Kind::RUNNER, "ci").await?;
    s.quiet().await?;
    assert!(s.tenant.condition("ci", "Degraded").await?.is_some_and(|degraded| degraded.is_false()));
    assert_eq!(failures(&s, "Evicted").await?.len(), 5);
    serves_a_job(&s).await?;
    s.finish()
}

#[tokio::test]
async fn a_failure_is_kept_with_its_exit_code_after_the_pod_and_the_controller_are_gone() -> Result<()> {
    let s = Scenario::start("failures").await?;
    let first = spare(&s, &one_slot(&s)).await?;
    s.node.exit(&first, "runner", 137).await?;
    let second = replaced(&s, &first).await?.name;
    s.gone(Kind::POD, &first).await?;
    failures(&s, "Error").await?;

    s.controller.restart().await?;
    s.node.evict(&second).await?;
    let kept = failures(&s, "Evicted").await?;
    let kept: Vec<_> = kept.iter().map(|failure| json!([failure["runner"], failure["exitCode"]])).collect();
    assert_eq!(kept, [json!([second, null]), json!([first, 137])]);
    s.finish()
}

#[tokio::test]
async fn a_pod_drained_mid_job_frees_its_slot_before_github_notices() -> Result<()> {
    let s = Scenario::start("drained").await?;
    s.github.configure(|github| github.lost_runner_timeout = Duration::from_secs(3600));
    let runner = busy(&s, &one_slot(&s)).await?;
    s.tenant.delete(Kind::POD, &runner).await?;

    assert_ne!(s.idle_runners(1).await?[0].name, runner);
    assert_eq!(failures(&s, "PodLost").await?[0]["runner"], runner);
    s.finish_with_interrupted(1)
}

#[tokio::test]
async fn a_pod_whose_node_vanished_holds_no_slot_although_it_never_goes() -> Result<()> {
    let s = Scenario::start("spot").await?;
    let runner = busy(&s, &one_slot(&s)).await?;
    s.node.lose(&runner).await?;
    s.jobs(1, JobState::Interrupted).await?;
    // As Kubernetes does for the pods of a node that has gone silent.
    s.tenant.delete(Kind::POD, &runner).await?;

    replaced(&s, &runner).await?;
    serves_a_job(&s).await?;
    s.tenant.require(Kind::POD, &runner).await?;
    s.finish_with_interrupted(1)
}

#[tokio::test]
async fn a_runner_that_github_forgot_is_replaced_once_a_job_waits() -> Result<()> {
    let s = Scenario::start("forgotten").await?;
    let runner = spare(&s, &one_slot(&s).annotation("paddock/registration-check", "1s")).await?;
    s.github.forget_runner(s.github.runners()[0].id)?;
    s.empty_polls(2).await?;
    assert_eq!(s.github.calls_to(Endpoint::GetRunner), [], "nothing is checked while no job waits");

    serves_a_job(&s).await?;
    s.gone(Kind::POD, &runner).await?;
    s.finish()
}

#[tokio::test]
async fn a_runner_that_hangs_after_its_job_is_removed() -> Result<()> {
    let s = Scenario::start("hangs").await?;
    s.node.behave_next(1, Behaviour::HangsAfterJob);
    let runner = spare(&s, &one_slot(&s).annotation("paddock/exit-grace", "1s")).await?;
    serves_a_job(&s).await?;
    s.gone(Kind::POD, &runner).await?;
    serves_a_job(&s).await?;
    s.finish()
}

#[tokio::test]
async fn a_runner_that_exits_0_is_finished_although_its_sidecar_lives() -> Result<()> {
    let s = Scenario::start("sidecar-lives").await?;
    let runner = spare(&s, &with_sidecar(&s)).await?;
    serves_a_job(&s).await?;
    s.gone(Kind::POD, &runner).await?;
    replaced(&s, &runner).await?;
    s.quiet().await?;
    let set = s.tenant.require(Kind::SCALE_SET, "ci").await?;
    assert_eq!(items(&set["status"]["recentFailures"]).count(), 0);
    s.finish()
}

#[tokio::test]
async fn a_dead_sidecar_retires_an_idle_runner_and_never_a_busy_one() -> Result<()> {
    let s = Scenario::start("sidecar-dies").await?;
    let idle = spare(&s, &with_sidecar(&s)).await?;
    s.node.exit(&idle, "dind", 1).await?;
    replaced(&s, &idle).await?;
    assert_eq!(failures(&s, "Error").await?[0]["message"], "container dind exited with code 1");

    let working = busy(&s, &with_sidecar(&s)).await?;
    s.node.exit(&working, "dind", 1).await?;
    s.quiet().await?;
    s.github.release_all();
    s.jobs(1, JobState::Completed).await?;
    healthy(&s).await?;
    s.finish()
}
