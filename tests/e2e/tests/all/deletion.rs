//! Deleting a scale set leaves nothing in Kubernetes or on GitHub.

use anyhow::Result;
use paddock_e2e::{JobState, Kind, Scenario};

/// Waits until the namespace holds what it did `before`, and checks that GitHub holds nothing.
pub(crate) async fn nothing_is_left(s: &Scenario, before: &[String]) -> Result<()> {
    let inventory = async || s.tenant.inventory().await;
    s.eventually("the scale set's objects to go", inventory, |now| now == before).await?;
    assert_eq!(s.github.scale_sets(), []);
    assert_eq!(s.github.runners(), []);
    Ok(())
}

#[tokio::test]
async fn deletion_waits_for_a_running_job_and_then_leaves_nothing() -> Result<()> {
    let s = Scenario::start("delete-busy").await?;
    let before = s.tenant.inventory().await?;
    s.tenant.apply(&s.manifest("ci").min(2).max(5)).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    s.idle_runners(2).await?;

    s.tenant.delete(Kind::SCALE_SET, "ci").await?;
    s.children(1, Kind::POD, "ci").await?;
    assert_eq!(s.github.jobs_in(JobState::Running).len(), 1);
    assert!(s.tenant.get(Kind::SCALE_SET, "ci").await?.is_some());

    s.github.release_all();
    nothing_is_left(&s, &before).await?;
    assert_eq!(s.github.jobs_in(JobState::Completed).len(), 1);
    s.finish()
}

#[tokio::test]
async fn deleting_one_scale_set_leaves_its_neighbour_alone() -> Result<()> {
    let s = Scenario::start("delete-one").await?;
    s.tenant.apply(&s.manifest("stays").min(1)).await?;
    let spare = s.idle_runners(1).await?;
    s.ready("stays").await?;
    let before = s.tenant.inventory().await?;
    s.tenant.apply(&s.manifest("goes").min(1)).await?;
    s.idle_runners(2).await?;

    s.tenant.delete(Kind::SCALE_SET, "goes").await?;
    let inventory = async || s.tenant.inventory().await;
    s.eventually("only the neighbour's objects to remain", inventory, |now| *now == before).await?;
    assert_eq!(s.github.runners(), spare);
    let names: Vec<_> = s.github.scale_sets().into_iter().map(|set| set.name).collect();
    assert_eq!(names, ["stays"]);
    s.finish()
}
