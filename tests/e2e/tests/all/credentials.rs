//! Changed credentials take effect by themselves, and are found nowhere but in their Secret.

use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use paddock_e2e::{
    Condition, Credential, Endpoint, JobState, Kind, ManagerRole, OWNER, Object, Port, SECRET, Scenario, Setup,
};
use serde_json::Value;

async fn start(name: &str, role: ManagerRole) -> Result<Scenario> {
    let s = Scenario::prepare(name, Setup { role: Some(role), ..Setup::default() }).await?;
    s.controller.start()?;
    s.tenant.apply(&s.manifest("ci")).await?;
    s.ready("ci").await?;
    Ok(s)
}

/// Ends a credential, and waits until the status names its Secret.
async fn expire(s: &Scenario, credential: &impl Credential) -> Result<()> {
    s.github.revoke_with_descendants(credential);
    assert_eq!(s.not_ready("ci", &["Secret github"]).await?.reason, "CredentialsRefused");
    Ok(())
}

/// Waits until the status says that older credentials can be revoked, and GitHub's session uses the new one.
async fn accepted(s: &Scenario, secret: &Value, credential: &impl Credential) -> Result<()> {
    let shown = async || Ok(s.tenant.require(Kind::SCALE_SET, "ci").await?["status"]["credentials"].take());
    let current = |shown: &Value| {
        shown["secretName"] == secret.name() && shown["resourceVersion"] == secret["metadata"]["resourceVersion"]
    };
    s.eventually("the status to show the Secret's version", shown, current).await?;
    let used = async || Ok(s.github.sessions().iter().map(|session| session.credential).collect::<Vec<_>>());
    s.eventually("a session with the new credential", used, |used| *used == [credential.id()]).await.map(drop)
}

/// Queues a job, writes the Secret and waits for the job.
async fn mend(s: &Scenario, credential: &impl Credential, what: &str) -> Result<()> {
    let done = s.github.jobs_in(JobState::Completed).len();
    s.github.queue(1, &s.workload("ci"));
    let written = Instant::now();
    let secret = s.tenant.put_secret(SECRET, &credential.secret_data()).await?;
    s.jobs(1, JobState::Running).await?;
    println!("measured: {what}: the job started after {:.1?}", written.elapsed());
    s.github.release_all();
    s.jobs(done + 1, JobState::Completed).await?;
    accepted(s, &secret, credential).await?;
    s.ready("ci").await.map(drop)
}

async fn recovers_from_every_expiry(name: &str, role: ManagerRole) -> Result<()> {
    let s = start(name, role).await?;
    let (token, app, last) = (s.github.token(OWNER), s.github.app(OWNER)?, s.github.token(OWNER));
    let new_key = s.github.add_key(&app)?;

    expire(&s, &s.token).await?;
    mend(&s, &token, &format!("{role:?}, a new token")).await?;
    expire(&s, &token).await?;
    mend(&s, &app, &format!("{role:?}, from token to App")).await?;
    expire(&s, &app).await?;
    mend(&s, &new_key, &format!("{role:?}, a new key")).await?;

    s.tenant.delete(Kind::SECRET, SECRET).await?;
    s.github.revoke_with_descendants(&new_key);
    s.not_ready("ci", &["Secret github", "does not exist"]).await?;
    mend(&s, &last, &format!("{role:?}, re-created with a token")).await?;
    s.finish()
}

#[tokio::test]
async fn report_stale_listener_config_under_arcs_role() -> Result<()> {
    recovers_from_every_expiry("stale-arc", ManagerRole::Arc).await
}

#[tokio::test]
async fn report_stale_listener_config_with_a_watched_secret() -> Result<()> {
    recovers_from_every_expiry("stale-watched", ManagerRole::Watching).await
}

#[tokio::test]
async fn report_a_changed_token_does_not_roll_out() -> Result<()> {
    let s = Scenario::prepare("rotate", Setup { role: Some(ManagerRole::Watching), ..Setup::default() }).await?;
    let audit = s.controller.audit()?;
    s.controller.start()?;
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    let spare = s.idle_runners(1).await?;
    accepted(&s, &s.tenant.require(Kind::SECRET, SECRET).await?, &s.token).await?;

    // The old token still works, so no refusal tells the controller to look.
    let token = s.github.token(OWNER);
    accepted(&s, &s.tenant.put_secret(SECRET, &token.secret_data()).await?, &token).await?;
    let mut reads = audit.requests()?;
    reads.retain(|request| request.resource == "secrets" && request.name == SECRET);
    assert!(reads.iter().any(|read| read.verb == "watch" && read.status == 200), "{reads:?}");
    assert!(reads.iter().all(|read| read.verb != "get"), "it was polled: {reads:?}");

    s.github.revoke_with_descendants(&s.token);
    s.empty_polls(2).await?;
    assert_eq!(s.github.runners(), spare);
    s.github.queue(2, &s.workload("ci").lasting(Duration::ZERO));
    s.jobs(2, JobState::Completed).await?;
    assert!(s.github.calls().iter().all(|call| call.status != Some(401)), "revoking was not safe");
    s.finish()
}

#[tokio::test]
async fn scale_sets_share_the_watch_of_a_secret_and_it_outlives_the_first() -> Result<()> {
    let s = Scenario::prepare("one-watch", Setup { role: Some(ManagerRole::Watching), ..Setup::default() }).await?;
    let audit = s.controller.audit()?;
    s.controller.start()?;
    for name in ["first", "ci"] {
        s.tenant.apply(&s.manifest(name)).await?;
        s.ready(name).await?;
    }
    s.tenant.delete(Kind::SCALE_SET, "first").await?;
    s.eventually("the first to go", async || s.tenant.get(Kind::SCALE_SET, "first").await, Option::is_none).await?;

    let token = s.github.token(OWNER);
    accepted(&s, &s.tenant.put_secret(SECRET, &token.secret_data()).await?, &token).await?;
    let mut watches = audit.requests()?;
    watches.retain(|request| request.verb == "watch" && request.name == SECRET && request.status == 200);
    assert_eq!(watches.len(), 1, "{watches:?}");
    s.finish()
}

#[tokio::test]
async fn under_arcs_role_a_change_is_found_without_any_refusal() -> Result<()> {
    let s = start("reread", ManagerRole::Arc).await?;
    let (token, written) = (s.github.token(OWNER), Instant::now());
    accepted(&s, &s.tenant.put_secret(SECRET, &token.secret_data()).await?, &token).await?;
    println!("measured: Arc, edited just after a read: in use after {:.1?}", written.elapsed());
    s.finish()
}

#[tokio::test]
async fn a_job_outlives_the_secret_that_it_started_with() -> Result<()> {
    let s = start("repoint", ManagerRole::Arc).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;

    let token = s.github.token(OWNER);
    let secret = s.tenant.put_secret("second", &token.secret_data()).await?;
    s.tenant.delete(Kind::SECRET, SECRET).await?;
    s.github.revoke_with_descendants(&s.token);
    s.tenant.apply(&s.manifest("ci").spec("githubConfigSecret", "second")).await?;
    accepted(&s, &secret, &token).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(2, JobState::Running).await?;

    s.github.release_all();
    s.jobs(2, JobState::Completed).await?;
    s.children(0, Kind::RUNNER, "ci").await?;
    assert_eq!(s.github.runners(), []);
    s.finish()
}

#[tokio::test]
async fn bad_credentials_cause_no_writes_and_are_never_shown_as_accepted() -> Result<()> {
    let s = start("no-churn", ManagerRole::Watching).await?;
    let good = s.tenant.require(Kind::SECRET, SECRET).await?;
    let revoked = s.github.token(OWNER);
    s.github.revoke(&revoked);
    s.tenant.put_secret(SECRET, &revoked.secret_data()).await?;
    s.condition(&s.tenant, "ci", "Stalled", Condition::is_true).await?;

    let attempts = async || Ok(s.github.calls_to(Endpoint::RegistrationToken).len());
    let writes = async || {
        let (audit, before) = (s.controller.audit()?, attempts().await?);
        s.eventually("two more refusals", attempts, |now| *now >= before + 2).await?;
        audit.writes()
    };
    s.eventually("retries that write nothing", writes, Vec::is_empty).await?;
    let set = s.tenant.require(Kind::SCALE_SET, "ci").await?;
    assert_eq!(set["status"]["credentials"]["resourceVersion"], good["metadata"]["resourceVersion"]);
    s.finish()
}

#[tokio::test]
async fn an_expiry_is_announced_until_the_token_is_replaced() -> Result<()> {
    let s = start("expiry", ManagerRole::Watching).await?;
    let token = s.github.expiring_token(OWNER, (SystemTime::now() + Duration::from_hours(48)).try_into()?);
    s.tenant.put_secret(SECRET, &token.secret_data()).await?;
    let warning = s.condition(&s.tenant, "ci", "Degraded", Condition::is_true).await?;
    assert_eq!(warning.reason, "CredentialsExpiring");
    let set = s.tenant.require(Kind::SCALE_SET, "ci").await?;
    assert!(set["status"]["credentials"]["expiresAt"].is_string(), "{set}");
    s.ready("ci").await?;

    s.tenant.put_secret(SECRET, &s.token.secret_data()).await?;
    s.condition(&s.tenant, "ci", "Degraded", Condition::is_false).await?;
    s.finish()
}

#[tokio::test]
async fn no_credential_reaches_another_object_an_event_a_metric_or_the_debug_log() -> Result<()> {
    let s = Scenario::prepare("no-copy", Setup { role: Some(ManagerRole::Watching), ..Setup::default() }).await?;
    let (port, app) = (Port::reserve()?, s.github.app(OWNER)?);
    s.controller.args(["--log-level", "debug", "--metrics-addr", &port.to_string()]).start()?;
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    s.ready("ci").await?;
    expire(&s, &s.token).await?;
    let mut torn = app.secret_data();
    torn.entry("github_app_private_key".into()).and_modify(|key| key.truncate(key.len() / 2));
    s.tenant.put_secret(SECRET, &torn).await?;
    s.not_ready("ci", &["github_app_private_key"]).await?;
    mend(&s, &app, "Watching, with a spare runner").await?;
    s.idle_runners(1).await?;

    let mut seen = s.metrics(&port).await?;
    for kind in [Kind::SCALE_SET, Kind::LISTENER, Kind::RUNNER_SET, Kind::RUNNER, Kind::POD, Kind::EVENT, Kind::SECRET]
    {
        for object in s.tenant.list(kind).await?.iter().filter(|object| object.name() != SECRET) {
            let keys = object["data"].as_object().into_iter().flat_map(|data| data.keys());
            seen.extend(keys.filter_map(|key| object.secret_value(key)).chain([object.to_string()]));
        }
    }
    assert!(["paddock_policy_calls", "CredentialsRefused", "jitToken"].iter().all(|word| seen.contains(word)));
    assert_eq!(s.github.secrets().into_iter().find(|secret| seen.contains(secret)), None);
    s.finish()
}
