//! A controller with nothing to do writes nothing.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{Endpoint, JobState, Kind, Scenario};

/// A scale set that has served a job, and now has two spare runners.
async fn idle_scenario(name: &str) -> Result<Scenario> {
    let s = Scenario::start(name).await?;
    let audit = s.controller.audit()?;
    s.tenant.apply(&s.manifest("ci").min(2).max(5)).await?;
    s.github.queue(1, &s.workload("ci").lasting(Duration::ZERO));
    s.jobs(1, JobState::Completed).await?;
    s.idle_runners(2).await?;
    s.children(2, Kind::POD, "ci").await?;
    s.ready("ci").await?;
    s.quiet().await?;
    assert_ne!(audit.writes()?, [], "the audit log must be able to show this account's writes");
    Ok(s)
}

#[tokio::test]
async fn an_idle_controller_writes_nothing_and_only_polls() -> Result<()> {
    let s = idle_scenario("idle").await?;
    let (audit, calls) = (s.controller.audit()?, s.github.calls().len());

    s.empty_polls(6).await?;
    assert_eq!(audit.writes()?, []);
    let mut others = s.github.calls().split_off(calls);
    others.retain(|call| call.endpoint != Endpoint::Poll);
    assert_eq!(others, []);
    s.finish()
}

#[tokio::test]
async fn a_restart_writes_only_the_listener_record() -> Result<()> {
    let s = idle_scenario("restart").await?;
    let (audit, spares) = (s.controller.audit()?, s.github.runners());

    s.controller.restart().await?;
    s.empty_polls(4).await?;
    let mut writes = audit.writes()?;
    writes.retain(|write| !write.resource.starts_with("autoscalinglisteners"));
    assert_eq!(writes, []);
    assert_eq!(s.github.runners(), spares);

    s.github.queue(3, &s.workload("ci").lasting(Duration::ZERO));
    s.jobs(4, JobState::Completed).await?;
    s.finish()
}
