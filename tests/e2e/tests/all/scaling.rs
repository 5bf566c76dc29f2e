//! The number of runners is `min(minRunners + assigned jobs, maxRunners)`.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use paddock_e2e::{Assignment, Credential, Endpoint, JobState, Kind, OWNER, Object, SECRET, Scenario, Setup};

const SHORT: Duration = Duration::from_millis(50);

/// Spares before, the maximum during, spares again after, and nothing once deleted.
async fn serves_a_burst(s: Scenario) -> Result<()> {
    let before = s.tenant.inventory().await?;
    s.tenant.apply(&s.manifest("ci").min(1).max(4)).await?;
    s.ready("ci").await?;
    s.idle_runners(1).await?;

    s.github.queue(12, &s.workload("ci"));
    s.jobs(4, JobState::Running).await?;
    s.empty_polls(1).await?;
    assert_eq!(s.tenant.list(Kind::POD).await?.len(), 4);

    s.github.release_all();
    let jobs = s.jobs(12, JobState::Completed).await?;
    let runners: BTreeSet<_> = jobs.iter().filter_map(|job| job.runner.as_ref()).collect();
    assert_eq!(runners.len(), 12);
    assert_eq!(s.github.scale_set(OWNER, "ci").context("no scale set")?.peak_runners, 4);
    s.children(1, Kind::RUNNER, "ci").await?;
    s.children(1, Kind::POD, "ci").await?;
    s.idle_runners(1).await?;

    s.tenant.delete(Kind::SCALE_SET, "ci").await?;
    crate::deletion::nothing_is_left(&s, &before).await?;
    s.finish()
}

#[tokio::test]
async fn a_burst_is_served_with_a_token() -> Result<()> {
    serves_a_burst(Scenario::start("token").await?).await
}

#[tokio::test]
async fn a_burst_is_served_with_an_app() -> Result<()> {
    let s = Scenario::start("app").await?;
    s.github.revoke(&s.token);
    s.tenant.put_secret(SECRET, &s.github.app(OWNER)?.secret_data()).await?;
    serves_a_burst(s).await
}

#[tokio::test]
async fn the_maximum_holds_when_github_assigns_more_than_was_advertised() -> Result<()> {
    let s = Scenario::start("maximum").await?;
    s.github.configure(|github| github.respect_capacity = false);
    s.tenant.apply(&s.manifest("ci").max(3)).await?;
    s.github.queue(10, &s.workload("ci"));

    s.jobs(3, JobState::Running).await?;
    s.empty_polls(2).await?;
    assert_eq!(s.github.jobs_in(JobState::Assigned).len(), 7);
    assert_eq!(s.node.history().len(), 3);

    s.github.release_all();
    s.jobs(10, JobState::Completed).await?;
    let set = s.github.scale_set(OWNER, "ci").context("no scale set")?;
    assert_eq!((set.capacity, set.peak_runners), (3, 3));
    s.finish()
}

#[tokio::test]
async fn spare_runners_are_kept_beside_busy_ones() -> Result<()> {
    let s = Scenario::start("spares").await?;
    s.tenant.apply(&s.manifest("ci").min(2).max(10)).await?;
    s.idle_runners(2).await?;

    s.github.queue(3, &s.workload("ci"));
    s.jobs(3, JobState::Running).await?;
    s.idle_runners(2).await?;
    s.empty_polls(1).await?;
    assert_eq!(s.node.history().len(), 5);

    s.github.release_all();
    s.children(2, Kind::POD, "ci").await?;
    s.quiet().await?;
    assert_eq!(s.github.idle_runners().len(), 2);
    assert_eq!(s.node.history().len(), 5, "a finished job must not cause a surplus runner");
    s.finish()
}

#[tokio::test]
async fn scaling_down_removes_idle_runners_and_spares_busy_ones() -> Result<()> {
    let s = Scenario::start("scale-down").await?;
    s.tenant.apply(&s.manifest("ci").min(3).max(5)).await?;
    s.github.queue(2, &s.workload("ci"));
    let jobs = s.jobs(2, JobState::Running).await?;
    s.idle_runners(3).await?;

    // Even a maximum below the number of running jobs ends none.
    s.tenant.apply(&s.manifest("ci").min(0).max(1)).await?;
    let pods = s.children(2, Kind::POD, "ci").await?;
    s.quiet().await?;
    let kept: BTreeSet<_> = pods.iter().map(Object::name).collect();
    assert_eq!(kept, jobs.iter().filter_map(|job| job.runner.as_deref()).collect());
    assert_eq!(s.github.runners().len(), 2);

    s.github.release_all();
    s.jobs(2, JobState::Completed).await?;
    s.children(0, Kind::POD, "ci").await?;
    s.finish()
}

#[tokio::test]
async fn jobs_that_must_be_acquired_first_are_served() -> Result<()> {
    let s = Scenario::start("acquire").await?;
    s.github.configure(|github| {
        github.assignment = Assignment::AcquireFirst;
        github.byte_order_mark = true;
    });
    s.tenant.apply(&s.manifest("ci").max(3)).await?;
    s.github.queue(6, &s.workload("ci").lasting(SHORT));

    s.jobs(6, JobState::Completed).await?;
    assert!(!s.github.calls_to(Endpoint::AcquireJobs).is_empty());
    s.finish()
}

/// Each poll and each watch holds a connection.
#[tokio::test]
async fn more_scale_sets_are_served_than_the_soft_limit_on_files_has_room_for() -> Result<()> {
    const LIMIT: usize = 20;
    let s = Scenario::prepare("files", Setup::default()).await?;
    s.controller.open_files(LIMIT).start()?;
    for name in (0..LIMIT).map(|index| format!("ci{index}")) {
        s.tenant.apply(&s.manifest(&name)).await?;
        s.github.queue(1, &s.workload(&name));
    }

    s.jobs(LIMIT, JobState::Running).await?;
    s.finish()
}
