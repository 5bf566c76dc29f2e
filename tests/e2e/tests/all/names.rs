//! Scale sets of one name never cross, and two claims on one scale set never fight.

use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{
    AppKey, Condition, Credential, Endpoint, JobState, Kind, ManagerRole, Manifest, OWNER, Object, SECRET, Scenario,
    Setup, Workload,
};

const NAME: &str = "dev-small-x64";

#[tokio::test]
async fn report_one_name_in_two_organisations() -> Result<()> {
    let s = Scenario::prepare("two-orgs", Setup::default()).await?;
    let second = s.add_tenant("org2", Some(ManagerRole::Arc)).await?;
    let sides = [("org1", &s.tenant, s.github.app("org1")?), ("org2", &second, s.github.app("org2")?)];
    for (owner, tenant, app) in &sides {
        tenant.put_secret(SECRET, &app.secret_data()).await?;
        tenant.apply(&Manifest::new(NAME, &s.github.url(owner), SECRET).spec("runnerScaleSetName", NAME)).await?;
        s.github.queue(2, &Workload::new(owner, NAME));
    }
    s.controller.start()?;
    let jobs = s.jobs(4, JobState::Running).await?;

    for (owner, tenant, app) in &sides {
        s.condition(tenant, NAME, "Ready", Condition::is_true).await?;
        for job in jobs.iter().filter(|job| job.owner == *owner) {
            tenant.require(Kind::POD, job.runner.as_deref().unwrap_or_default()).await?;
        }
        let session = s.github.sessions().into_iter().find(|session| session.owner == *owner);
        assert_eq!(session.map(|session| session.credential), Some(app.id()));
        let listener = tenant.require(Kind::LISTENER, "dev-small-x64-listener").await?;
        assert_eq!(listener.label("actions.github.com/organization"), Some(*owner));
    }
    assert!(s.github.calls().iter().all(|call| !matches!(call.status, Some(401 | 403))));

    second.delete(Kind::SCALE_SET, NAME).await?;
    s.github.release_all();
    let owners = async || Ok(s.github.scale_sets().into_iter().map(|set| set.owner).collect::<Vec<_>>());
    s.eventually("only the first scale set to remain", owners, |owners| *owners == ["org1"]).await?;
    s.finish()
}

#[tokio::test]
async fn one_name_works_in_two_runner_groups() -> Result<()> {
    let s = Scenario::start("two-groups").await?;
    let mut queued = Vec::new();
    for group in ["red", "blue"] {
        let id = s.github.add_group(OWNER, group);
        s.tenant.apply(&s.manifest(group).spec("runnerScaleSetName", NAME).spec("runnerGroup", group)).await?;
        queued.push((group, s.github.queue(1, &s.workload(NAME).in_group(id))[0]));
    }
    s.jobs(2, JobState::Running).await?;
    for (group, job) in queued {
        let runner = s.github.job(job).and_then(|job| job.runner).unwrap_or_default();
        assert!(runner.starts_with(group), "the job for {group} ran on {runner}");
    }
    s.finish()
}

#[tokio::test]
async fn a_later_claim_names_the_holder_and_leaves_its_scale_set_alone() -> Result<()> {
    let s = Scenario::start("claims").await?;
    let claim = |name: &str| s.manifest(name).spec("runnerScaleSetName", NAME).min(1);
    s.tenant.apply(&claim("holder")).await?;
    let spare = s.idle_runners(1).await?;
    s.ready("holder").await?;
    let holder = format!("{}/holder", s.tenant.namespace());
    // These sort first, so that a restart which went by name would favour them.
    for name in ["a-rival", "an-heir"] {
        s.tenant.apply(&claim(name)).await?;
        assert_eq!(s.not_ready(name, &[&holder]).await?.reason, "ScaleSetInUse");
    }
    s.controller.restart().await?;
    s.tenant.delete(Kind::SCALE_SET, "a-rival").await?;
    s.gone(Kind::SCALE_SET, "a-rival").await?;
    s.quiet().await?;
    s.ready("holder").await?;
    s.not_ready("an-heir", &[&holder]).await?;
    assert_eq!(s.github.runners(), spare);
    assert_eq!(s.github.calls_to(Endpoint::DeleteScaleSet), []);
    assert!(s.github.calls_to(Endpoint::CreateSession).iter().all(|call| call.status != Some(409)));

    s.tenant.delete(Kind::SCALE_SET, "holder").await?;
    s.gone(Kind::SCALE_SET, "holder").await?;
    s.github.queue(1, &s.workload(NAME).lasting(Duration::ZERO));
    s.jobs(1, JobState::Completed).await?;
    s.ready("an-heir").await?;
    s.finish()
}

#[tokio::test]
async fn quoting_an_apps_ids_without_its_key_gets_nothing() -> Result<()> {
    let s = Scenario::start("quoted-ids").await?;
    let app = s.github.app(OWNER)?;
    s.tenant.put_secret(SECRET, &app.secret_data()).await?;
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    let spare = s.idle_runners(1).await?;
    s.ready("ci").await?;
    let sessions = s.github.sessions();

    let mut quoted = app.secret_data();
    quoted.insert("github_app_private_key".into(), AppKey::generate()?.pkcs1_pem());
    s.tenant.put_secret("quoted", &quoted).await?;
    for (name, on_github) in [("same-name", "ci"), ("own-name", "own")] {
        let manifest = s.manifest(name).min(1).spec("githubConfigSecret", "quoted");
        s.tenant.apply(&manifest.spec("runnerScaleSetName", on_github)).await?;
        assert_eq!(s.not_ready(name, &["Secret quoted"]).await?.reason, "CredentialsRefused");
        s.tenant.delete(Kind::SCALE_SET, name).await?;
        s.gone(Kind::SCALE_SET, name).await?;
    }
    assert_eq!((s.github.runners(), s.github.sessions(), s.github.scale_sets().len()), (spare, sessions, 1));
    s.finish()
}
