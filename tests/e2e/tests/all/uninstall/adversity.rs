//! Deletion without a credential, GitHub, a namespace or an unbroken controller.

use anyhow::Result;
use paddock_e2e::{Cascade, Endpoint, Fault, JobState, Kind, SECRET, Scenario};
use serde_json::json;

use crate::releases;

const TIMEOUT: &str = "paddock/cleanup-timeout";

async fn left_on_github(s: &Scenario, name: &str) -> Result<()> {
    let messages = async || {
        let events = s.tenant.list(Kind::EVENT).await?.into_iter().filter(|event| event["reason"] == "LeftOnGitHub");
        Ok(events.map(|event| event["message"].as_str().unwrap_or_default().to_owned()).collect::<String>())
    };
    s.eventually("an Event on what stays", messages, |all| all.contains(&format!("scale set {name:?}"))).await.map(drop)
}

#[tokio::test]
async fn a_credential_that_goes_first_is_remembered_or_given_up_on() -> Result<()> {
    let s = Scenario::start("no-secret").await?;
    s.tenant.apply(&s.manifest("remembered").min(1)).await?;
    s.tenant.apply(&s.manifest("forgotten").min(1).annotation(TIMEOUT, "1s")).await?;
    s.tenant.apply(&s.manifest("never").spec("githubConfigSecret", "absent")).await?;
    s.idle_runners(2).await?;
    s.ready("forgotten").await?;
    s.not_ready("never", &["Secret absent"]).await?;

    s.tenant.delete(Kind::SECRET, SECRET).await?;
    for name in ["remembered", "never"] {
        s.tenant.delete(Kind::SCALE_SET, name).await?;
        releases::gone(&s, &s.tenant, name).await?;
    }
    assert_eq!((s.github.scale_sets().len(), s.github.runners().len()), (1, 1));

    s.controller.restart().await?;
    s.tenant.delete(Kind::SCALE_SET, "forgotten").await?;
    releases::gone(&s, &s.tenant, "forgotten").await?;
    left_on_github(&s, "forgotten").await?;
    s.finish()
}

#[tokio::test]
async fn without_github_deletion_waits_for_a_while_and_still_spares_jobs() -> Result<()> {
    let s = Scenario::start("github-down").await?;
    s.tenant.apply(&s.manifest("patient").min(1)).await?;
    s.tenant.apply(&s.manifest("hasty").min(1).annotation(TIMEOUT, "1s")).await?;
    s.github.queue(1, &s.workload("hasty"));
    s.jobs(1, JobState::Running).await?;
    s.idle_runners(2).await?;
    let busy = async || Ok(s.tenant.require(Kind::SCALE_SET, "hasty").await?["status"]["busyRunners"].take());
    s.eventually("word of the job", busy, |busy| *busy == 1).await?;

    s.github.go_down();
    for name in ["patient", "hasty"] {
        s.tenant.delete(Kind::SCALE_SET, name).await?;
    }
    s.not_ready("patient", &["GitHub to be reachable"]).await?;
    s.children(1, Kind::POD, "hasty").await?;
    s.not_ready("hasty", &["1 running job"]).await?;
    s.github.release_all();
    releases::gone(&s, &s.tenant, "hasty").await?;
    left_on_github(&s, "hasty").await?;

    s.github.heal();
    releases::gone(&s, &s.tenant, "patient").await?;
    assert_eq!(s.github.scale_sets().into_iter().map(|set| set.name).collect::<Vec<_>>(), ["hasty"]);
    s.finish()
}

#[tokio::test]
async fn a_deleted_namespace_goes_and_takes_its_scale_set_off_github() -> Result<()> {
    let s = releases::prepare("namespace").await?;
    s.controller.start()?;
    releases::apply(&s.tenant, &releases::render(&s, &s.tenant, "ci", &json!({})).await?).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    s.idle_runners(1).await?;

    s.kube.delete(Kind::NAMESPACE, "", s.tenant.namespace(), Cascade::Background).await?;
    let namespace = async || s.kube.get(Kind::NAMESPACE, "", s.tenant.namespace()).await;
    s.eventually("the namespace to go", namespace, Option::is_none).await?;
    assert_eq!((s.github.scale_sets(), s.github.runners()), (vec![], vec![]));
    // Kubernetes itself deletes the pods.
    s.finish_with_interrupted(1)
}

#[tokio::test]
async fn a_controller_that_is_killed_at_each_stage_still_finishes() -> Result<()> {
    let s = releases::prepare("killed").await?;
    s.controller.start()?;
    let release = releases::render(&s, &s.tenant, "ci", &json!({})).await?;
    releases::apply(&s.tenant, &release).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    s.idle_runners(1).await?;
    s.quiet().await?;

    let stages = [Endpoint::DeleteSession, Endpoint::RemoveRunner, Endpoint::DeleteScaleSet];
    stages.iter().for_each(|stage| s.github.fail_next(1, *stage, Fault::Hang));
    releases::delete(&s.tenant, &release).await?;
    for stage in stages {
        if stage == Endpoint::DeleteScaleSet {
            s.not_ready("ci", &["1 running job"]).await?;
            s.github.release_all();
        }
        s.eventually(&format!("a call to {stage:?}"), async || Ok(s.github.calls_to(stage).len()), |n| *n > 0).await?;
        s.controller.kill().await?;
        s.controller.start()?;
    }
    releases::gone(&s, &s.tenant, "ci").await?;
    assert_eq!((s.github.scale_sets(), s.github.runners()), (vec![], vec![]));
    s.finish()
}

#[tokio::test]
async fn a_release_that_came_and_went_unseen_is_released() -> Result<()> {
    let s = releases::prepare("unseen").await?;
    let release = releases::render(&s, &s.tenant, "ci", &json!({})).await?;
    releases::apply(&s.tenant, &release).await?;
    releases::delete(&s.tenant, &release).await?;
    s.controller.start()?;
    releases::gone(&s, &s.tenant, "ci").await?;
    s.finish()
}
