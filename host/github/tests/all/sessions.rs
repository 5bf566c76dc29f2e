use std::time::Duration;

use paddock_github::{ErrorKind, Limits};
use serde_json::json;
use tokio::sync::watch;

use crate::server::*;

const NEXT_ID: &str = "7c9e6679-7425-40de-944b-e07fc1f90ae7";

#[tokio::test]
async fn a_session_polls_acquires_acknowledges_and_closes() {
    let server = Server::start().await;
    let mut session = server.session(&server.client()).await;
    assert_eq!(server.last().body, json!({ "ownerName": "controller-0" }));
    assert_eq!((session.id().to_string(), session.statistics().unwrap().assigned_jobs), (SESSION_ID.into(), 4));
    assert!(!format!("{session:?}").contains("-secret"));

    let body = json!([{ "messageType": "JobAvailable", "runnerRequestId": 5_000_000_000_i64 }]).to_string();
    let message = json!({ "messageId": 12, "messageType": "RunnerScaleSetJobMessages", "body": body });
    server.on("GET /queue", [ok(message), status(202)]);
    server.on("/acquirejobs", [list(json!([5_000_000_000_i64]))]);
    server.on("DELETE", [status(204)]);

    let message = session.poll(0, u32::MAX).await.unwrap().unwrap();
    assert_eq!(server.last().line, "GET /queue?sig=query-secret");
    assert_eq!(server.last().header("x-scalesetmaxcapacity"), "2147483647");
    assert_eq!(server.last().header("accept"), "application/json; api-version=6.0-preview");

    assert_eq!(session.acquire(&message.available_jobs()).await.unwrap(), [5_000_000_000]);
    assert!(server.last().line.starts_with("POST /tenant/_apis/runtime/runnerscalesets/7/acquirejobs?"));
    assert_eq!(server.last().body, json!([5_000_000_000_i64]));
    assert_eq!(server.last().header("authorization"), "Bearer queue-secret");
    assert!(session.acquire(&[]).await.unwrap().is_empty());
    assert_eq!(server.count("/acquirejobs"), 1);

    session.ack(message.id).await.unwrap();
    assert_eq!(server.last().line, "DELETE /queue/12?sig=query-secret");
    assert_eq!(session.poll(message.id, 0).await.unwrap(), None);
    assert_eq!(server.last().line, "GET /queue?sig=query-secret&lastMessageId=12");
    assert_eq!(server.last().header("x-scalesetmaxcapacity"), "0");

    session.close().await.unwrap();
    assert!(server.last().line.contains(&format!("/7/sessions/{SESSION_ID}?")));
    assert_eq!(server.last().header("authorization"), "Bearer admin-secret");
}

#[tokio::test]
async fn each_queue_call_renews_an_expired_token() {
    let server = Server::start().await;
    let mut session = server.session(&server.client()).await;
    server.on("PATCH", ["a", "b", "c"].map(|token| server.queue(NEXT_ID, token)));
    server.on("GET /queue", [status(401), status(202)]);
    server.on("DELETE /queue", [status(401), status(204)]);
    server.on("/acquirejobs", [status(401), list(json!([]))]);

    session.poll(0, 1).await.unwrap();
    assert_eq!(server.last().header("authorization"), "Bearer a");
    session.ack(1).await.unwrap();
    assert_eq!(server.last().header("authorization"), "Bearer b");
    session.acquire(&[1]).await.unwrap();
    assert_eq!(server.last().header("authorization"), "Bearer c");
    assert_eq!(session.id().to_string(), NEXT_ID);
}

#[tokio::test]
async fn a_session_that_cannot_be_renewed_is_gone() {
    let server = Server::start().await;
    let mut session = server.session(&server.client()).await;
    server.on("GET /queue", [status(401)]);
    server.on(
        "PATCH",
        [server.queue(SESSION_ID, "useless"), status(404), exception(400, "TaskAgentSessionExpiredException")],
    );
    for renewals in 1..=3 {
        assert_eq!(session.poll(0, 1).await.unwrap_err().kind(), ErrorKind::SessionGone);
        assert_eq!(server.count("PATCH"), renewals);
    }
}

#[tokio::test]
async fn a_second_session_is_a_conflict() {
    let server = Server::start().await;
    server.on("/sessions", [status(409)]);
    assert_eq!(server.client().open_session(7, "me").await.unwrap_err().kind(), ErrorKind::SessionConflict);
    assert_eq!(server.count("/sessions"), 1);
}

#[tokio::test]
async fn a_poll_that_is_cut_off_or_empty_brings_no_news() {
    let server = Server::start().await;
    let mut session = server.session(&server.client()).await;
    for answer in [status(200), status(200).body("\u{feff}\r\n"), status(200).body("null"), status(200).cut()] {
        server.on("GET /queue", [answer, status(202)]);
        assert_eq!(session.poll(3, 1).await.unwrap(), None);
    }
    assert!(server.seen("GET /queue").iter().all(|seen| seen.line.ends_with("lastMessageId=3")));
}

#[tokio::test]
async fn a_silent_poll_ends_at_its_own_deadline() {
    let server = Server::start().await;
    let client = server.client_with(Limits { poll_timeout: Duration::from_millis(50), ..limits() });
    let mut session = server.session(&client).await;
    let gate = watch::Sender::new(false);
    server.on("GET /queue", [status(202).behind(&gate)]);
    assert_eq!(soon(session.poll(0, 1)).await.unwrap_err().kind(), ErrorKind::Transient);
}

#[tokio::test]
async fn acknowledging_twice_is_harmless() {
    let server = Server::start().await;
    let mut session = server.session(&server.client()).await;
    server.on("DELETE /queue", [status(404)]);
    session.ack(1).await.unwrap();
}
