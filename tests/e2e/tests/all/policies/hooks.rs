//! A site policy changes the outcome of each hook, unless it is in shadow mode or fails.

use anyhow::Result;
use paddock_e2e::{Condition, JobState, Kind, Object, Port};
use serde_json::json;

use super::{explained, labelled, prepare, start};

#[tokio::test]
async fn a_site_policy_labels_every_kind_of_child() -> Result<()> {
    let s = start("hook-labels", json!({"settings": {"labels": [["centre", "4711"]]}})).await?;
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    for kind in [Kind::LISTENER, Kind::RUNNER_SET, Kind::RUNNER, Kind::POD, Kind::SECRET] {
        labelled(&s, 1, kind, "4711").await?;
    }
    s.finish()
}

#[tokio::test]
async fn a_site_policy_names_the_children() -> Result<()> {
    let s = start("hook-naming", json!({"settings": {"name": "stable"}})).await?;
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    assert!(s.idle_runners(1).await?[0].name.starts_with("stable-"));
    assert_eq!(s.children(1, Kind::LISTENER, "ci").await?[0].name(), "stable");
    assert!(s.children(1, Kind::RUNNER_SET, "ci").await?[0].name().starts_with("stable-"));
    s.finish()
}

#[tokio::test]
async fn a_site_policy_replaces_runners_for_a_change_that_default_only_patches() -> Result<()> {
    let s = start("hook-rollout", json!({"match": {"labels": "strict"}, "settings": {"replace": true}})).await?;
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    let first = s.idle_runners(1).await?;
    s.tenant.apply(&s.manifest("ci").min(1).label("centre", "a")).await?;
    labelled(&s, 1, Kind::RUNNER_SET, "a").await?;
    s.quiet().await?;
    assert_eq!(s.github.runners(), first);

    s.tenant.apply(&s.manifest("ci").min(1).label("centre", "a").label("strict", "true")).await?;
    let idle = async || Ok(s.github.idle_runners());
    s.eventually("the runner to be replaced", idle, |now| now.len() == 1 && *now != first).await?;
    s.finish()
}

#[tokio::test]
async fn a_site_policy_ends_a_job_at_its_deadline_and_keeps_the_scale_set_on_github() -> Result<()> {
    let s = start("hook-deletion", json!({"settings": {"drainDeadline": "1s", "keepOnGithub": true}})).await?;
    s.tenant.apply(&s.manifest("ci")).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;

    s.tenant.delete(Kind::SCALE_SET, "ci").await?;
    s.gone(Kind::SCALE_SET, "ci").await?;
    s.jobs(1, JobState::Interrupted).await?;
    assert_eq!(s.github.scale_sets().len(), 1);
    s.finish_with_interrupted(1)
}

#[tokio::test]
async fn a_site_policy_sets_spare_runners_and_capacity_within_the_maximum() -> Result<()> {
    let s = start("hook-scaling", json!({"settings": {"spare": 9, "capacity": 2}})).await?;
    s.tenant.apply(&s.manifest("ci").max(3)).await?;
    s.idle_runners(3).await?;
    s.quiet().await?;
    let set = s.github.scale_sets().remove(0);
    assert_eq!((set.capacity, set.peak_runners), (2, 3));
    s.finish()
}

#[tokio::test]
async fn a_shadow_policy_is_reported_and_changes_nothing() -> Result<()> {
    let settings = json!({"labels": [["centre", "4711"]], "name": "stable", "spare": 3});
    let s = start("shadow", json!({"mode": "shadow", "settings": settings})).await?;
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    explained(&s, &["shadow: not applied", "labels[centre]: (unset) -> 4711", "spareRunners: 1 -> 3"]).await?;
    assert!(s.idle_runners(1).await?[0].name.starts_with("ci-runner-"));
    s.quiet().await?;
    assert_eq!(s.children(1, Kind::POD, "ci").await?[0].label("centre"), None);
    assert_eq!(s.github.scale_sets()[0].peak_runners, 1);
    s.finish()
}

#[tokio::test]
async fn a_failing_policy_is_counted_and_explained_and_jobs_still_run() -> Result<()> {
    let s = prepare("failing", json!({"match": {"labels": "cursed"}, "settings": {"then": "loop"}})).await?;
    let port = Port::reserve()?;
    s.controller.args(["--metrics-addr", &port.to_string()]).start()?;
    s.tenant.apply(&s.manifest("ci")).await?;
    s.ready("ci").await?;

    s.tenant.apply(&s.manifest("ci").label("cursed", "true")).await?;
    let names_it = |c: &Condition| c.is_true() && c.message.contains("policy site failed");
    s.condition(&s.tenant, "ci", "Degraded", names_it).await?;
    explained(&s, &["Degraded: ", "failed (fuel)"]).await?;
    s.github.queue(2, &s.workload("ci"));
    s.jobs(2, JobState::Running).await?;

    let metrics = s.metrics(&port).await?;
    for hook in ["labels", "naming", "rollout", "scaling"] {
        let series = format!(r#"paddock_policy_failures_total{{policy="site",hook="{hook}",kind="fuel"}} "#);
        let count = metrics.lines().find_map(|line| line.strip_prefix(&series)?.parse::<u32>().ok());
        assert!(count >= Some(1), "{series}is not counted in:\n{metrics}");
    }
    s.finish()
}
