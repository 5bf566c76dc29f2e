//! Bad input gives `Ready=False` with the field and a remedy. Other scale sets go on, and
//! correcting the input is enough to recover.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{Credential, JobState, ManagerRole, Manifest, OWNER, Scenario, Setup};

/// A message offers a remedy if it tells its reader to do one of these.
const REMEDIES: [&str; 11] =
    ["add", "check", "correct", "create", "lower", "name", "raise", "remove", "rename", "set", "use"];

/// With the Role that lets the controller see a changed Secret at once.
async fn scenario(name: &str) -> Result<Scenario> {
    let setup = Setup { role: Some(ManagerRole::Watching), ..Setup::default() };
    let s = Scenario::prepare(name, setup).await?;
    s.controller.start()?;
    Ok(s)
}

/// Applies `bad`, a scale set named `ci`, whose status must come to mention all of `words`.
async fn is_refused(s: &Scenario, bad: &Manifest, words: &[&str]) -> Result<()> {
    s.tenant.apply(bad).await?;
    s.tenant.apply(&s.manifest("neighbour")).await?;
    s.github.queue(1, &s.workload("ci").lasting(Duration::ZERO));
    s.github.queue(1, &s.workload("neighbour").lasting(Duration::ZERO));

    let message = s.not_ready("ci", words).await?.message.to_lowercase();
    let mut said = message.split(|c: char| !c.is_alphanumeric() && c != '_');
    assert!(said.any(|word| REMEDIES.contains(&word)), "no remedy in {message:?}");
    assert_eq!(s.jobs(1, JobState::Completed).await?[0].runs_on, "neighbour");
    assert_eq!(s.node.history().len(), 1, "the bad scale set must start no pod");
    Ok(())
}

async fn recovers(s: Scenario) -> Result<()> {
    s.ready("ci").await?;
    s.jobs(2, JobState::Completed).await?;
    assert!(!s.tenant.condition("ci", "Stalled").await?.is_some_and(|stalled| stalled.is_true()));
    s.finish()
}

#[tokio::test]
async fn a_missing_secret_is_reported_until_it_is_created() -> Result<()> {
    let s = scenario("no-secret").await?;
    let bad = s.manifest("ci").spec("githubConfigSecret", "comes-later");
    is_refused(&s, &bad, &["githubConfigSecret", "comes-later"]).await?;
    s.tenant.put_secret("comes-later", &s.token.secret_data()).await?;
    recovers(s).await
}

#[tokio::test]
async fn an_incomplete_secret_is_reported_until_it_is_completed() -> Result<()> {
    let s = scenario("half-secret").await?;
    let complete = s.github.app(OWNER)?.secret_data();
    let mut partial = complete.clone();
    partial.remove("github_app_installation_id");
    s.tenant.put_secret("app", &partial).await?;
    let bad = s.manifest("ci").spec("githubConfigSecret", "app");
    is_refused(&s, &bad, &["github_app_installation_id"]).await?;
    s.tenant.put_secret("app", &complete).await?;
    recovers(s).await
}

#[tokio::test]
async fn a_bad_url_is_reported_until_it_is_corrected() -> Result<()> {
    let s = scenario("bad-url").await?;
    let bad = s.manifest("ci").spec("githubConfigUrl", s.github.url("acme/app/tree/main"));
    is_refused(&s, &bad, &["githubConfigUrl"]).await?;
    s.tenant.apply(&s.manifest("ci")).await?;
    recovers(s).await
}

#[tokio::test]
async fn an_unknown_runner_group_is_reported_until_it_is_corrected() -> Result<()> {
    let s = scenario("bad-group").await?;
    s.github.add_group(OWNER, "builders");
    let bad = s.manifest("ci").spec("runnerGroup", "biulders");
    is_refused(&s, &bad, &["runnerGroup", "biulders"]).await?;
    s.tenant.apply(&bad.spec("runnerGroup", "builders")).await?;
    recovers(s).await
}

#[tokio::test]
async fn a_template_without_a_runner_container_is_reported_until_it_has_one() -> Result<()> {
    let s = scenario("no-runner").await?;
    is_refused(&s, &s.manifest("ci").runner("name", "main"), &["containers", "runner"]).await?;
    s.tenant.apply(&s.manifest("ci")).await?;
    recovers(s).await
}

#[tokio::test]
async fn a_minimum_above_the_maximum_is_reported_until_it_is_lowered() -> Result<()> {
    let s = scenario("min-max").await?;
    let bad = s.manifest("ci").min(3).max(2);
    is_refused(&s, &bad, &["minRunners", "maxRunners"]).await?;
    s.tenant.apply(&bad.min(0)).await?;
    recovers(s).await
}
