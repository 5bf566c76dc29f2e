//! One controller serves a whole cluster without cluster-wide access to Secrets or pods.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{Credential, JobState, Kind, ManagerRole, Manifest, SECRET, Scenario, Setup, Workload};

#[tokio::test]
async fn an_unconfined_controller_serves_every_namespace_that_grants_it_a_role() -> Result<()> {
    let setup = Setup { own_control_plane: true, ..Setup::default() };
    let s = Scenario::prepare("unconfined", setup).await?;
    for (verb, resource) in [("get", "secrets"), ("list", "secrets"), ("create", "pods")] {
        assert!(!s.kube.can(s.controller.account(), "default", verb, "", resource).await?);
    }
    s.controller.start()?;
    s.tenant.apply(&s.manifest("ci")).await?;
    s.ready("ci").await?;

    let later = s.add_tenant("later", Some(ManagerRole::Watching)).await?;
    later.put_secret(SECRET, &s.github.token("globex").secret_data()).await?;
    later.apply(&Manifest::new("ci", &s.github.url("globex"), SECRET)).await?;
    s.github.queue(3, &s.workload("ci").lasting(Duration::ZERO));
    s.github.queue(3, &Workload::new("globex", "ci").lasting(Duration::ZERO));
    s.jobs(6, JobState::Completed).await?;
    s.finish()
}

#[tokio::test]
async fn a_confined_controller_leaves_other_namespaces_alone() -> Result<()> {
    let s = Scenario::start("confined").await?;
    // Added after the start, so the running controller was not told to watch it.
    let outside = s.add_tenant("outside", Some(ManagerRole::Arc)).await?;
    outside.put_secret(SECRET, &s.token.secret_data()).await?;
    let untouched = outside.apply(&s.manifest("outside").min(1)).await?;

    s.tenant.apply(&s.manifest("ci")).await?;
    s.ready("ci").await?;
    s.empty_polls(2).await?;
    assert_eq!(outside.require(Kind::SCALE_SET, "outside").await?, untouched);
    assert_eq!(s.github.scale_sets().len(), 1);
    s.finish()
}
