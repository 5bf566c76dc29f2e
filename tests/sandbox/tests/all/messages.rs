use std::time::Duration;

use anyhow::{Context, Result};
use paddock_sandbox::eventually;
use paddock_sandbox::github::{Assignment, Endpoint, JobState};
use reqwest::Method;
use serde_json::json;

use crate::client::{Listening, SETS, assert_exception, send};

#[tokio::test]
async fn a_scale_set_has_one_session_until_that_is_deleted_or_abandoned() -> Result<()> {
    let l = Listening::start().await?;
    assert_exception(l.open_session().await?, 409, "RunnerScaleSetSessionConflictException");

    assert_eq!(l.on_session(Method::DELETE).await?.0, 204);
    assert_eq!(l.poll(0, 1).await?.0, 401);
    assert_exception(l.on_session(Method::PATCH).await?, 400, "SessionExpiredException");
    assert_eq!(l.open_session().await?.0, 200);

    l.github.configure(|github| github.session_lifetime = Duration::ZERO);
    assert_eq!(l.open_session().await?.0, 200);
    Ok(())
}

#[tokio::test]
async fn refreshing_a_session_replaces_its_queue_token() -> Result<()> {
    let mut l = Listening::start().await?;
    let (_, refreshed) = l.on_session(Method::PATCH).await?;
    assert_eq!(l.poll(0, 1).await?.0, 401);
    l.session = refreshed;
    assert_eq!(l.poll(0, 1).await?.0, 202);
    l.github.expire_queue_tokens();
    assert_eq!(l.poll(0, 1).await?.0, 401);
    Ok(())
}

#[tokio::test]
async fn a_held_poll_keeps_its_session_and_is_answered_when_a_job_arrives() -> Result<()> {
    let l = Listening::start().await?;
    l.github.configure(|github| github.poll_hold = Duration::from_secs(3600));
    let meanwhile = async {
        let capacity = async || Ok(l.github.scale_sets()[0].capacity);
        eventually("the poll", capacity, |capacity| *capacity == 1).await?;
        l.github.configure(|github| github.session_lifetime = Duration::ZERO);
        l.github.queue(1, &Listening::jobs());
        Ok(l.github.calls_to(Endpoint::Poll).len())
    };
    let ((status, message), polls) = tokio::try_join!(l.poll(0, 1), meanwhile)?;
    assert_eq!((status, polls), (200, 1));
    assert_eq!(message["statistics"]["totalAssignedJobs"], 1);
    Ok(())
}

#[tokio::test]
async fn a_message_comes_again_until_acknowledged_even_in_a_new_session() -> Result<()> {
    let mut l = Listening::start().await?;
    l.github.queue(1, &Listening::jobs());
    let (_, message) = l.poll(0, 5).await?;
    assert_eq!(l.poll(0, 5).await?, (200, message.clone()));
    assert_eq!(l.poll(message["messageId"].as_u64().context("no id")?, 5).await?.0, 202);

    l.github.expire_sessions();
    l.session = l.open_session().await?.1;
    assert_eq!(l.poll(0, 5).await?, (200, message.clone()));
    l.acknowledge(&message).await?;
    assert_eq!(l.poll(0, 5).await?.0, 202);
    Ok(())
}

#[tokio::test]
async fn a_message_has_at_most_fifty_events_but_complete_statistics() -> Result<()> {
    let l = Listening::start().await?;
    l.github.queue(70, &Listening::jobs());
    let (events, statistics) = l.receive(100).await?;
    assert_eq!((events.len(), &statistics["totalAssignedJobs"]), (50, &json!(70)));
    assert_eq!(l.receive(100).await?.0.len(), 20);
    Ok(())
}

#[tokio::test]
async fn no_more_jobs_are_assigned_than_the_poll_has_capacity_for() -> Result<()> {
    let l = Listening::start().await?;
    l.github.queue(5, &Listening::jobs());
    assert_eq!(l.poll(0, 0).await?.0, 202);
    assert_eq!(l.receive(2).await?.1["totalAssignedJobs"], 2);
    assert_eq!(l.poll(0, 1 << 31).await?.0, 400);

    l.github.configure(|github| github.respect_capacity = false);
    assert_eq!(l.receive(2).await?.1["totalAssignedJobs"], 5);
    l.github.cancel_unstarted_jobs();
    let (events, statistics) = l.receive(2).await?;
    assert_eq!((&events[4]["result"], &statistics["totalAssignedJobs"]), (&json!("canceled"), &json!(0)));
    Ok(())
}

#[tokio::test]
async fn an_offered_job_is_assigned_only_once_acquired_with_the_queue_token() -> Result<()> {
    let l = Listening::start().await?;
    l.github.configure(|github| github.assignment = Assignment::AcquireFirst);
    l.github.queue(1, &Listening::jobs());
    let (events, statistics) = l.receive(5).await?;
    assert_eq!(events[0]["messageType"], "JobAvailable");
    assert_eq!(statistics["totalAssignedJobs"], 0);

    let (path, id) = (format!("{SETS}/1/acquirejobs"), &events[0]["runnerRequestId"]);
    assert_eq!(l.admin.call(Method::POST, &path, json!([id])).await?.0, 401);
    let request = l.admin.request(Method::POST, &path)?.bearer_auth(l.queue_token()?);
    assert_eq!(send(request.json(&json!([id, 999]))).await?.1["value"], json!([id]));
    assert_eq!(l.receive(5).await?.0[0]["messageType"], "JobAssigned");
    Ok(())
}

#[tokio::test]
async fn a_purged_scale_set_is_not_found_and_its_jobs_wait_for_the_next() -> Result<()> {
    let l = Listening::start().await?;
    l.github.queue(2, &Listening::jobs());
    l.receive(5).await?;
    l.github.purge(&l.github.scale_sets()[0]);

    assert_exception(l.poll(0, 5).await?, 404, "RunnerScaleSetNotFoundException");
    assert_exception(l.register("a").await?, 404, "RunnerScaleSetNotFoundException");
    assert_eq!(l.github.jobs_in(JobState::Queued).len(), 2);
    assert_eq!(l.github.add_scale_set("acme", 1, "ci")?.id, 2);
    Ok(())
}

#[tokio::test]
async fn a_name_is_unique_within_a_group_that_exists() -> Result<()> {
    let l = Listening::start().await?;
    let create =
        async |group: u64| l.admin.call(Method::POST, SETS, json!({"name": "CI", "runnerGroupId": group})).await;
    assert_exception(create(1).await?, 400, "RunnerScaleSetExistsException");
    assert_exception(create(l.github.add_group("globex", "gpu")).await?, 404, "RunnerGroupNotFound");
    let group = l.github.add_group("acme", "gpu");
    assert_eq!(create(group).await?.1["runnerGroupName"], "gpu");
    let path = format!("{SETS}/1");
    let moved = l.admin.call(Method::PATCH, &path, json!({"runnerGroupId": group}));
    assert_exception(moved.await?, 400, "RunnerScaleSetExistsException");
    Ok(())
}
