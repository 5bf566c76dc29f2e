//! Demand is counted right in any order of events.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{Assignment, Behaviour, Endpoint, Fault, JobState, Kind, Object, Scenario};

use super::{called, registrations};

async fn advertises(s: &Scenario, capacity: usize) -> Result<()> {
    let advertised = async || Ok(s.github.scale_sets().pop().map(|set| set.capacity));
    s.eventually(&format!("a capacity of {capacity}"), advertised, |now| *now == Some(capacity)).await.map(drop)
}

#[tokio::test]
async fn empty_polls_leave_a_starting_runner_alone() -> Result<()> {
    let s = Scenario::start("empty-polls").await?;
    s.node.behave(Behaviour::Unschedulable);
    s.tenant.apply(&s.manifest("ci")).await?;
    s.github.queue(1, &s.workload("ci").lasting(Duration::ZERO));
    let pod = s.children(1, Kind::POD, "ci").await?.remove(0);
    s.empty_polls(3).await?;

    s.node.unblock(pod.name()).await?;
    assert_eq!(s.jobs(1, JobState::Completed).await?[0].runner.as_deref(), Some(pod.name()));
    assert_eq!(registrations(&s), 1);
    s.finish()
}

#[tokio::test]
async fn a_maximum_of_0_advertises_and_acquires_nothing_until_it_is_raised() -> Result<()> {
    let s = Scenario::start("max-0").await?;
    s.github.configure(|github| (github.assignment, github.respect_capacity) = (Assignment::AcquireFirst, false));
    s.tenant.apply(&s.manifest("ci").max(0)).await?;
    s.github.queue(1, &s.workload("ci").lasting(Duration::ZERO));
    s.jobs(1, JobState::Available).await?;
    s.empty_polls(2).await?;
    advertises(&s, 0).await?;
    assert_eq!((s.github.calls_to(Endpoint::AcquireJobs).len(), registrations(&s)), (0, 0));

    s.tenant.apply(&s.manifest("ci").max(1)).await?;
    s.jobs(1, JobState::Completed).await?;
    s.finish()
}

#[tokio::test]
async fn an_exit_before_or_after_its_jobs_completion_causes_no_surplus_runner() -> Result<()> {
    let s = Scenario::start("exit-order").await?;
    let gap = Duration::from_secs(2);
    s.node.behave_next(1, Behaviour::ExitsBeforeCompletion(gap));
    s.node.behave_next(1, Behaviour::ExitsAfterCompletion(gap));
    s.tenant.apply(&s.manifest("ci")).await?;
    s.github.queue(2, &s.workload("ci"));
    s.jobs(2, JobState::Running).await?;
    s.empty_polls(1).await?;

    s.github.release_all();
    s.jobs(2, JobState::Completed).await?;
    s.children(0, Kind::RUNNER, "ci").await?;
    s.empty_polls(1).await?;
    assert_eq!(registrations(&s), 2);
    s.finish()
}

#[tokio::test]
async fn a_message_that_comes_again_after_a_crash_adds_no_runner() -> Result<()> {
    let s = Scenario::start("redelivery").await?;
    s.tenant.apply(&s.manifest("ci")).await?;
    s.ready("ci").await?;
    s.quiet().await?;
    s.github.fail(Endpoint::Acknowledge, Fault::Hang);
    s.github.queue(2, &s.workload("ci"));
    called(&s, 1, Endpoint::Acknowledge).await?;
    s.jobs(2, JobState::Running).await?;

    s.controller.kill().await?;
    s.github.heal();
    s.controller.start()?;
    called(&s, 2, Endpoint::Acknowledge).await?;
    s.quiet().await?;
    s.github.release_all();
    s.jobs(2, JobState::Completed).await?;
    s.children(0, Kind::RUNNER, "ci").await?;
    assert_eq!(registrations(&s), 2);
    s.finish()
}

#[tokio::test]
async fn a_paused_scale_set_finishes_its_jobs_and_takes_no_more() -> Result<()> {
    let s = Scenario::start("paused").await?;
    let manifest = s.manifest("ci").min(1).max(5);
    s.tenant.apply(&manifest).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    s.idle_runners(1).await?;

    s.tenant.apply(&manifest.clone().annotation("paddock/paused", "true")).await?;
    s.condition(&s.tenant, "ci", "Ready", |ready| ready.is_true() && ready.reason == "Paused").await?;
    advertises(&s, 0).await?;
    s.children(1, Kind::POD, "ci").await?;
    s.github.queue(1, &s.workload("ci"));
    s.github.release_all();
    s.children(0, Kind::POD, "ci").await?;
    s.empty_polls(1).await?;
    let states: Vec<_> = s.github.jobs().iter().map(|job| job.state).collect();
    assert_eq!(states, [JobState::Completed, JobState::Queued]);

    s.tenant.apply(&manifest).await?;
    s.jobs(2, JobState::Completed).await?;
    s.finish()
}
