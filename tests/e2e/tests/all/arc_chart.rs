//! What ARC's chart renders runs unchanged, under only the Role that it brings.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{JobState, Kind, Object, Scenario, Setup};

#[tokio::test]
async fn a_default_release_runs_jobs_and_uninstalls() -> Result<()> {
    let s = Scenario::prepare("arc-chart", Setup { role: None, ..Setup::default() }).await?;
    let before = s.tenant.inventory().await?;
    let release = s.arc_manifests("0.14.2-default.yaml")?;
    for object in &release {
        s.kube.apply(object).await?;
    }
    s.controller.start()?;
    s.github.queue(3, &s.workload("ci").lasting(Duration::ZERO));
    s.jobs(3, JobState::Completed).await?;

    for object in release.iter().rev() {
        s.tenant.delete(Kind::of(object), object.name()).await?;
    }
    crate::deletion::nothing_is_left(&s, &before).await?;
    s.finish()
}
