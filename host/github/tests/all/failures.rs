use std::time::Duration;

use paddock_github::{ErrorKind::*, Limits};
use serde_json::json;
use tokio::sync::watch;

use crate::{calls::spec, server::*};

#[tokio::test]
async fn an_exception_decides_the_kind_whatever_the_status() {
    let server = Server::start().await;
    let client = server.client();
    for (answer, kind) in [
        (exception(400, "JobStillRunningException"), JobStillRunning),
        (exception(500, "JobStillRunningException"), JobStillRunning),
        (exception(400, "AgentExistsException"), NameTaken),
        (exception(400, "RunnerScaleSetSessionConflictException"), SessionConflict),
        (exception(400, "RunnerScaleSetNotFoundException"), ScaleSetGone),
        (exception(400, "UnheardOfException"), Rejected),
        (status(400).body("JobStillRunningException"), Rejected),
        (status(409), NameTaken),
        (status(403), CredentialsRefused),
        (status(407), Proxy),
        (status(501), Rejected),
        (status(502), Transient),
        (status(200).body("<html>Sign in</html>"), BadReply),
        (ok(json!({ "runner": { "id": 9 }, "encodedJITConfig": "" })), BadReply),
    ] {
        server.on("/generatejitconfig", [answer]);
        assert_eq!(client.generate_jit_config(7, "r", "").await.unwrap_err().kind(), kind);
    }
}

#[tokio::test]
async fn an_errors_text_is_stable_and_holds_no_secret() {
    let server = Server::start().await;
    let client = server.client();
    let echo = json!({ "typeName": "body-secret", "message": "body-secret", "id": "body-secret" });
    for answer in [status(400), status(403), status(500), status(200), status(200).cut()] {
        let identified = |id| answer.clone().body(&echo).header("ActivityId", id).header("X-GitHub-Request-Id", "gh");
        server.on("/generatejitconfig", [identified("first"), identified("second")]);
        let first = client.generate_jit_config(7, "r", "").await.unwrap_err();
        let second = client.generate_jit_config(7, "r", "").await.unwrap_err();

        assert_eq!(first.to_string(), second.to_string());
        assert!(first.to_string().starts_with("cannot register a runner: "), "{first}");
        assert!(!format!("{first} {first:?}").contains("-secret"), "{first:?}");
        if first.status().is_some() {
            assert_eq!(second.request_ids().activity_id.as_deref(), Some("second"));
            assert_eq!(second.request_ids().github_request_id.as_deref(), Some("gh"));
        }
    }
}

#[tokio::test]
async fn only_calls_that_cannot_collide_with_themselves_are_repeated() {
    for failure in [status(503), status(200).cut()] {
        let server = Server::start().await;
        server.on("/tenant/", [failure]);
        let client = server.client();

        assert!(client.generate_jit_config(7, "r", "").await.unwrap_err().may_have_taken_effect());
        assert!(client.open_session(7, "me").await.unwrap_err().may_have_taken_effect());
        assert!(client.create_scale_set(&spec()).await.unwrap_err().may_have_taken_effect());
        assert_eq!(server.count("/tenant/"), 3);
        assert_eq!(client.remove_runner(9).await.unwrap_err().kind(), Transient);
        assert_eq!(server.count("/agents/"), 3);
    }
}

#[tokio::test]
async fn a_failed_sign_in_cannot_have_registered_a_runner_and_is_not_remembered() {
    let server = Server::start().await;
    server.on(EXCHANGE, [status(502), status(502), status(502), server.grant("admin")]);
    let client = server.client();
    let error = client.generate_jit_config(7, "r", "").await.unwrap_err();
    assert_eq!((error.kind(), error.may_have_taken_effect()), (Transient, false));
    client.authenticate().await.unwrap();
}

#[tokio::test]
async fn a_rate_limit_is_respected_for_as_long_as_github_says() {
    // The server's clock is years behind ours.
    let dated = |code| status(code).header("date", "Sun, 09 Sep 2001 01:46:40 GMT");
    let used_up = dated(403).header("x-ratelimit-remaining", 0);
    for (answer, seconds) in [
        (status(429).header("retry-after", 900), 900),
        (status(403).header("retry-after", 900), 900),
        (dated(429).header("retry-after", "Sun, 09 Sep 2001 02:01:40 GMT"), 900),
        (used_up.header("x-ratelimit-reset", 1_000_000_900), 900),
        (status(429).header("retry-after", u64::MAX), 3600),
    ] {
        for part in [REGISTRATION, "/agents/"] {
            let server = Server::start().await;
            server.on(part, [answer.clone()]);
            let client = server.client_with(Limits { refusal_memory: Duration::ZERO, ..limits() });
            for id in 0..3 {
                let error = client.remove_runner(id).await.unwrap_err();
                assert_eq!(error.kind(), RateLimited);
                assert!((seconds - 300..=seconds).contains(&error.retry_after().unwrap().as_secs()));
            }
            assert_eq!(server.count(part), 1);
        }
    }
}

#[tokio::test]
async fn a_403_is_a_rate_limit_only_when_it_says_so() {
    let with_budget = status(403).header("x-ratelimit-remaining", 10).header("x-ratelimit-reset", i32::MAX);
    let secondary = status(403).body(json!({ "message": "You have exceeded a secondary rate limit." }));
    for (answer, kind) in [(with_budget, CredentialsRefused), (secondary, RateLimited)] {
        let server = Server::start().await;
        server.on(REGISTRATION, [answer]);
        let error = server.client().authenticate().await.unwrap_err();
        assert_eq!((error.kind(), error.retry_after()), (kind, None));
    }
}

#[tokio::test]
async fn a_request_that_hangs_ends_at_its_deadline() {
    let server = Server::start().await;
    let gate = watch::Sender::new(false);
    server.on(REGISTRATION, [status(201).behind(&gate)]);
    let client = server.client_with(Limits { request_timeout: Duration::from_millis(50), ..limits() });
    let error = soon(client.authenticate()).await.unwrap_err();
    assert_eq!(error.kind(), Transient);
    assert!(error.to_string().contains("did not answer within 50ms"), "{error}");
}

#[tokio::test]
async fn a_reply_is_bounded_in_size() {
    let server = Server::start().await;
    let padded = |size: usize| format!("{:size$}", r#"{"id":9}"#);
    server.on(
        "/agents/",
        [status(200).body(padded(1000)), status(200).body(padded(1001)), status(502).body(padded(5000))],
    );
    let client = server.client_with(Limits { max_reply_bytes: 1000, ..limits() });
    client.get_runner(9).await.unwrap();
    assert!(client.get_runner(9).await.unwrap_err().to_string().contains("larger than 1000 bytes"));
    assert_eq!(client.get_runner(9).await.unwrap_err().kind(), Transient);
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_its_origin() {
    let (server, other) = (Server::start().await, Server::start().await);
    let redirect = |origin: &str, path: &str| [status(307).header("location", format!("{origin}{path}"))];

    server.on("/orgs/acme/", redirect(&server.origin, "/renamed/registration-token"));
    server.client().authenticate().await.unwrap();
    assert_eq!(server.seen("/renamed/")[0].header("authorization"), "Bearer pat-secret");

    for (origin, path) in [(&other.origin, REGISTRATION), (&server.origin, "/orgs/acme/loop")] {
        server.on("/orgs/acme/", redirect(origin, path));
        assert_eq!(server.client().authenticate().await.unwrap_err().kind(), BadReply);
    }
    assert_eq!(other.count(""), 0);
}
