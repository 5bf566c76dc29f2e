//! GitHub's record follows the cluster's.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{
    Account, Controller, Credential, DEFAULT_GROUP, Endpoint, JobState, Kind, ManagerRole, Manifest, OWNER, SECRET,
    ScaleSet, Scenario, Tenant, Workload,
};
use serde_json::json;

use super::{replaced, serves_a_job};

#[tokio::test]
async fn a_scale_set_deleted_on_github_is_created_again_or_found_by_name() -> Result<()> {
    let s = Scenario::start("purged").await?;
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    let mut runner = s.idle_runners(1).await?.remove(0);
    for (recreated_by_hand, id) in [(false, 2), (true, 3)] {
        s.ready("ci").await?;
        // Keeps the controller from creating it first.
        s.github.go_down();
        s.github.purge(&s.github.scale_sets()[0]);
        if recreated_by_hand {
            s.github.add_scale_set(OWNER, DEFAULT_GROUP, "ci")?;
        }
        s.github.heal();
        runner = replaced(&s, &runner.name).await?;
        assert_eq!((runner.scale_set_id, s.github.scale_sets().len()), (id, 1));
    }
    serves_a_job(&s).await?;
    s.finish()
}

#[tokio::test]
async fn edits_of_labels_group_and_name_reach_the_same_scale_set() -> Result<()> {
    let s = Scenario::start("edits").await?;
    let group = s.github.add_group(OWNER, "builders");
    let mut manifest = s.manifest("ci");
    s.tenant.apply(&manifest).await?;
    s.ready("ci").await?;

    for (field, value, expected) in [
        ("runnerScaleSetLabels", json!(["gpu"]), json!([1, "ci", DEFAULT_GROUP, ["ci", "gpu"]])),
        ("runnerGroup", json!("builders"), json!([1, "ci", group, ["ci", "gpu"]])),
        ("runnerScaleSetName", json!("build"), json!([1, "build", group, ["build", "gpu"]])),
        ("runnerScaleSetLabels", json!([]), json!([1, "build", group, ["build"]])),
    ] {
        manifest = manifest.spec(field, value);
        s.tenant.apply(&manifest).await?;
        let summary = |set: &ScaleSet| json!([set.id, set.name, set.group_id, set.labels]);
        let sets = async || Ok(s.github.scale_sets().iter().map(summary).collect::<Vec<_>>());
        s.eventually(&format!("{field} to reach GitHub"), sets, |sets| *sets == [expected.clone()]).await?;
    }
    s.github.queue(1, &s.workload("build").lasting(Duration::ZERO));
    s.jobs(1, JobState::Completed).await?;
    s.finish()
}

#[tokio::test]
async fn an_edited_url_moves_the_scale_set_and_never_uses_the_old_id_there() -> Result<()> {
    let s = Scenario::start("new-url").await?;
    let stranger = s.github.add_scale_set("acme/app", DEFAULT_GROUP, "stranger")?;
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    assert_eq!(s.idle_runners(1).await?[0].scale_set_id, stranger.id);

    s.tenant.apply(&Manifest::new("ci", &s.github.url("acme/app"), SECRET)).await?;
    s.github.queue(1, &Workload::new("acme/app", "ci").lasting(Duration::ZERO));
    s.jobs(1, JobState::Completed).await?;
    s.github.release_all();
    s.jobs(2, JobState::Completed).await?;

    let left = async || Ok((s.github.scale_set(OWNER, "ci"), s.github.runners()));
    s.eventually("nothing to be left under the old URL", left, |left| *left == (None, Vec::new())).await?;
    assert_eq!(s.github.scale_set("acme/app", "stranger"), Some(stranger));
    s.finish()
}

#[tokio::test]
async fn a_scale_set_that_another_controller_listens_on_is_not_deleted() -> Result<()> {
    let s = Scenario::start("moved").await?;
    s.tenant.apply(&s.manifest("ci")).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    s.tenant.delete(Kind::SCALE_SET, "ci").await?;

    // Neither controller sees the other's namespace, so they are as far apart as two clusters.
    let namespace = format!("{}-new", s.tenant.namespace());
    let tenant = Tenant::create(&s.kube, &namespace).await?;
    let successor = Controller::install(&s.cluster, Account::new(&namespace, "paddock")).await?;
    tenant.grant(successor.account(), ManagerRole::Arc).await?;
    tenant.put_secret(SECRET, &s.token.secret_data()).await?;
    tenant.apply(&s.manifest("ci")).await?;
    s.node.serve(&namespace);
    successor.args(["--watch-namespace", &namespace]).start()?;
    s.condition(&tenant, "ci", "Ready", |ready| ready.is_true()).await?;

    s.github.release_all();
    s.gone(Kind::SCALE_SET, "ci").await?;
    assert_eq!(s.github.calls_to(Endpoint::DeleteScaleSet), []);
    serves_a_job(&s).await?;
    s.finish()
}
