//! A scale set is created on GitHub, or adopted if it is already there.

use std::time::Duration;

use anyhow::{Context, Result};
use paddock_e2e::{Credential, DEFAULT_GROUP, Endpoint, JobState, Kind, Manifest, OWNER, Object, Scenario, Workload};
use serde_json::json;

#[tokio::test]
async fn a_scale_set_that_exists_on_github_is_adopted() -> Result<()> {
    let s = Scenario::start("adopt").await?;
    s.github.add_scale_set(OWNER, DEFAULT_GROUP, "other")?;
    let existing = s.github.add_scale_set(OWNER, DEFAULT_GROUP, "ci")?;
    s.github.queue(2, &s.workload("ci").lasting(Duration::ZERO));

    s.tenant.apply(&s.manifest("ci")).await?;
    s.jobs(2, JobState::Completed).await?;
    s.ready("ci").await?;
    assert_eq!(s.github.calls_to(Endpoint::CreateScaleSet), []);
    let listening: Vec<_> = s.github.sessions().iter().map(|session| session.scale_set_id).collect();
    assert_eq!(listening, [existing.id]);
    s.finish()
}

#[tokio::test]
async fn name_group_and_labels_reach_github() -> Result<()> {
    let s = Scenario::start("register").await?;
    let group = s.github.add_group(OWNER, "Linux builders");
    let manifest = s
        .manifest("ci")
        .spec("runnerScaleSetName", "linux_x64")
        .spec("runnerGroup", "Linux builders")
        .spec("runnerScaleSetLabels", json!(["docker"]));
    let declared = s.tenant.apply(&manifest).await?;
    s.ready("ci").await?;

    let mut set = s.github.scale_set(OWNER, "linux_x64").context("not registered")?;
    set.labels.sort();
    assert_eq!(set.group_id, group);
    assert_eq!(set.labels, ["docker", "linux_x64"]);
    s.github.queue(1, &s.workload("docker").lasting(Duration::ZERO));
    s.jobs(1, JobState::Completed).await?;

    let live = s.tenant.require(Kind::SCALE_SET, "ci").await?;
    assert_eq!((live.uid(), &live["spec"]), (declared.uid(), &declared["spec"]));
    s.finish()
}

#[tokio::test]
async fn repositories_and_enterprises_have_scale_sets_too() -> Result<()> {
    let s = Scenario::start("scopes").await?;
    for (name, owner) in [("repository", "acme/app"), ("enterprise", "enterprises/big")] {
        s.tenant.put_secret(name, &s.github.token(owner).secret_data()).await?;
        s.tenant.apply(&Manifest::new(name, &s.github.url(owner), name)).await?;
        s.github.queue(1, &Workload::new(owner, name).lasting(Duration::ZERO));
    }
    s.jobs(2, JobState::Completed).await?;
    s.finish()
}
