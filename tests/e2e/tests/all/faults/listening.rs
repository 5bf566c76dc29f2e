//! No error from GitHub or the network stops a listener for good.

use anyhow::{Context, Result};
use paddock_e2e::{Credential, Endpoint, Fault, Kind, ManagerRole, Port, SECRET, Scenario, Setup};
use serde_json::json;

use super::{called, registrations, replaced, serves_a_job};

/// A scale set with one spare runner, whose session is stored. Gives the session's id.
async fn listening(s: &Scenario) -> Result<String> {
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    s.idle_runners(1).await?;
    s.ready("ci").await?;
    let records = async || s.tenant.children(Kind::LISTENER, "ci").await;
    let stored = |found: &Vec<serde_json::Value>| found.iter().any(|record| record["status"]["session"].is_object());
    s.eventually("the session to be stored", records, stored).await?;
    session(s)
}

fn session(s: &Scenario) -> Result<String> {
    Ok(s.github.sessions().pop().context("there is no session")?.id)
}

#[tokio::test]
async fn the_session_of_a_killed_controller_is_closed_by_its_stored_id() -> Result<()> {
    let s = Scenario::start("killed").await?;
    s.github.configure(|github| github.session_lifetime *= 12);
    let old = listening(&s).await?;
    s.controller.kill().await?;
    s.controller.start()?;
    serves_a_job(&s).await?;
    serves_a_job(&s).await?;
    s.empty_polls(1).await?;
    assert_ne!(session(&s)?, old);
    assert!(s.github.calls_to(Endpoint::CreateSession).iter().all(|call| call.status == Some(200)));
    s.finish()
}

#[tokio::test]
async fn a_session_with_an_unknown_id_is_waited_out_while_runners_are_looked_after() -> Result<()> {
    let s = Scenario::start("conflict").await?;
    s.github.fail_next(1, Endpoint::CreateSession, Fault::LoseReply);
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    s.not_ready("ci", &["another listener"]).await?;
    let runner = s.idle_runners(1).await?.remove(0).name;
    s.node.evict(&runner).await?;
    replaced(&s, &runner).await?;

    s.github.expire_sessions();
    s.ready("ci").await?;
    serves_a_job(&s).await?;
    s.finish()
}

#[tokio::test]
async fn polls_that_are_cut_off_empty_or_garbled_are_retried_in_the_same_session() -> Result<()> {
    let s = Scenario::start("bad-polls").await?;
    let id = listening(&s).await?;
    let garbled = Fault::Reply { status: 200, headers: Vec::new(), body: "<html>".into() };
    for fault in [Fault::Cut, Fault::EmptyOk, Fault::LoseReply, garbled, Fault::Status(502)] {
        s.github.fail_next(1, Endpoint::Poll, fault);
    }
    serves_a_job(&s).await?;
    s.empty_polls(1).await?;
    s.quiet().await?;
    assert_eq!((session(&s)?, registrations(&s)), (id, 2));
    s.finish()
}

#[tokio::test]
async fn the_last_good_poll_is_a_metric_for_as_long_as_its_scale_set_exists() -> Result<()> {
    let (s, port) = (Scenario::prepare("last-poll", Setup::default()).await?, Port::reserve()?);
    s.controller.args(["--metrics-addr", &port.to_string()]).start()?;
    listening(&s).await?;
    let labels = format!(r#"{{namespace="{}",name="ci"}}"#, s.tenant.namespace());
    let series = format!("paddock_last_good_poll_timestamp_seconds{labels} ");
    let polled = async || Ok(s.metrics(&port).await?.lines().find_map(|line| line.strip_prefix(&series)?.parse().ok()));
    let first: Option<i64> = s.eventually("a poll to be counted", polled, Option::is_some).await?;
    s.eventually("a later poll", polled, |later| *later > first).await?;
    s.tenant.delete(Kind::SCALE_SET, "ci").await?;
    s.eventually("the series to end", polled, Option::is_none).await?;
    s.finish()
}

#[tokio::test]
async fn a_dead_session_is_replaced_however_github_reports_it() -> Result<()> {
    let s = Scenario::start("dead-session").await?;
    let mut id = listening(&s).await?;
    let body = json!({"typeName": "GitHub.Actions.Runtime.WebApi.RunnerAdminException", "message": "Not found"});
    let not_found = Fault::Reply { status: 404, headers: Vec::new(), body: body.to_string() };
    for (fault, status) in [(None, 400), (Some(not_found), 404)] {
        if let Some(fault) = fault {
            s.github.fail(Endpoint::RefreshSession, fault);
        }
        s.github.expire_sessions();
        id = s.eventually("a new session", async || session(&s), |new| *new != id).await?;
        assert_eq!(s.github.calls_to(Endpoint::RefreshSession).pop().and_then(|call| call.status), Some(status));
        serves_a_job(&s).await?;
        serves_a_job(&s).await?;
    }
    s.finish()
}

#[tokio::test]
async fn an_outage_is_reported_and_outlived() -> Result<()> {
    let s = Scenario::start("outage").await?;
    listening(&s).await?;
    s.github.go_down();
    assert_eq!(s.not_ready("ci", &[]).await?.reason, "GitHubUnavailable");
    s.github.heal();
    s.ready("ci").await?;
    serves_a_job(&s).await?;
    s.finish()
}

#[tokio::test]
async fn scale_sets_that_share_a_revoked_token_share_their_sign_ins() -> Result<()> {
    let s = Scenario::prepare("revoked", Setup { role: Some(ManagerRole::Watching), ..Setup::default() }).await?;
    s.controller.start()?;
    let sets = ["ci", "two", "three"];
    for set in sets {
        s.tenant.apply(&s.manifest(set)).await?;
        s.ready(set).await?;
    }
    assert_eq!(s.github.calls_to(Endpoint::RegistrationToken).len(), 1);

    s.github.revoke_with_descendants(&s.token);
    for set in sets {
        s.not_ready(set, &["refused the token"]).await?;
    }
    // A refusal is remembered for 5 s. These are lower bounds, which no load on the machine can break.
    called(&s, 3, Endpoint::RegistrationToken).await?;
    let calls = s.github.calls_to(Endpoint::RegistrationToken);
    assert!(calls[2].at.duration_since(calls[1].at).as_secs() >= 4);

    s.tenant.put_secret(SECRET, &s.github.token(paddock_e2e::OWNER).secret_data()).await?;
    serves_a_job(&s).await?;
    s.finish()
}

#[tokio::test]
async fn a_rate_limit_is_reported_and_waited_out() -> Result<()> {
    let s = Scenario::start("rate-limit").await?;
    s.github.fail_next(1, Endpoint::GenerateJitConfig, Fault::RetryAfter { status: 429, seconds: 4 });
    s.tenant.apply(&s.manifest("ci").min(1)).await?;
    super::degraded(&s, &["RateLimited"]).await?;
    s.idle_runners(1).await?;
    let calls = s.github.calls_to(Endpoint::GenerateJitConfig);
    assert!(calls[1].at.duration_since(calls[0].at).as_secs() >= 4);
    s.finish()
}

#[tokio::test]
async fn a_hung_removal_holds_up_no_new_runner() -> Result<()> {
    let s = Scenario::start("hung-removal").await?;
    s.tenant.apply(&s.manifest("ci").min(1).max(1)).await?;
    let runner = s.idle_runners(1).await?.remove(0).name;
    s.github.fail(Endpoint::RemoveRunner, Fault::Hang);
    s.node.evict(&runner).await?;
    called(&s, 1, Endpoint::RemoveRunner).await?;
    serves_a_job(&s).await?;
    serves_a_job(&s).await?;

    s.github.heal();
    replaced(&s, &runner).await?;
    s.children(1, Kind::RUNNER, "ci").await?;
    s.finish()
}
