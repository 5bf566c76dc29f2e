use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures::future::join_all;
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use paddock_github::{Client, ErrorKind, Limits};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::{credentials::app, keys::APP_KEY, server::*};

const EXPIRY: &str = "github-authentication-token-expiration";

fn registered() -> Answer {
    status(201).body(json!({ "token": "registration-secret" }))
}

#[tokio::test]
async fn a_token_signs_in_at_each_scope() {
    for (path, scope) in [("acme", "orgs/acme"), ("acme/app", "repos/acme/app"), ("enterprises/big", "enterprises/big")]
    {
        let server = Server::start().await;
        let url = format!("{}/{path}", server.origin);
        Client::new(url.parse().unwrap(), token(), &direct()).authenticate().await.unwrap();

        let [registration, exchange] = &server.seen("")[..] else { panic!("two requests are due") };
        assert_eq!(registration.line, format!("POST /api/v3/{scope}/actions/runners/registration-token"));
        assert_eq!(registration.header("authorization"), "Bearer pat-secret");
        assert_eq!(registration.header("content-type"), "application/vnd.github.v3+json");
        assert_eq!(registration.header("content-length"), "0");
        assert_eq!(exchange.line, "POST /api/v3/actions/runner-registration");
        assert_eq!(exchange.header("authorization"), "RemoteAuth registration-secret");
        assert_eq!(exchange.body, json!({ "url": url, "runner_event": "register" }));
    }
}

#[tokio::test]
async fn an_app_signs_in_with_a_verifiable_jwt() {
    for (id, issuer) in [("1.234567e+06", "1234567"), ("Iv23liAbC", "Iv23liAbC")] {
        let server = Server::start().await;
        server.on(REGISTRATION, [registered().header(EXPIRY, "2030-01-31 09:00:00 UTC")]);
        let url = format!("{}/acme", server.origin).parse().unwrap();
        let client = Client::new(url, app(id, "42", &APP_KEY.pkcs8).unwrap(), &direct());
        client.authenticate().await.unwrap();

        let seen = server.seen("");
        assert_eq!(seen[0].line, "POST /api/v3/app/installations/42/access_tokens");
        let jwt = seen[0].header("authorization").strip_prefix("Bearer ").unwrap();
        let key = DecodingKey::from_rsa_der(&APP_KEY.public_der);
        let claims: Value = jsonwebtoken::decode(jwt, &key, &Validation::new(Algorithm::RS256)).unwrap().claims;
        let issued = claims["iat"].as_i64().unwrap();
        assert_eq!(claims, json!({ "iss": issuer, "iat": issued, "exp": issued + 540 }));
        assert!(issued <= Timestamp::now().as_second() - 60);
        assert_eq!(seen[1].header("authorization"), "Bearer installation-secret");
        assert_eq!(client.credential_expiry(), None, "an installation token's hour is not the App's end");
    }
}

#[tokio::test]
async fn a_tokens_expiry_is_reported() {
    for header in ["2030-01-31 09:00:00 UTC", "2030-01-31 10:00:00 +0100", "2030-01-31T09:00:00Z"] {
        let server = Server::start().await;
        server.on(REGISTRATION, [registered().header(EXPIRY, header)]);
        let client = server.client();
        client.authenticate().await.unwrap();
        assert_eq!(client.credential_expiry(), Some("2030-01-31T09:00:00Z".parse().unwrap()), "{header}");
    }
}

#[tokio::test]
async fn concurrent_calls_share_one_sign_in_and_one_renewal() {
    let server = Server::start().await;
    let gate = watch::Sender::new(false);
    server.on(EXCHANGE, [server.grant("old"), server.grant("new")]);
    server.on("/agents/", vec![status(401).behind(&gate); 20].into_iter().chain([status(204)]));
    let client = server.client();

    let (results, ()) = tokio::join!(join_all((0..20).map(|id| client.remove_runner(id))), async {
        server.wait_for(20, "/agents/").await;
        gate.send_replace(true);
    });

    assert!(results.iter().all(Result::is_ok));
    assert_eq!(server.count(REGISTRATION), 2);
    assert!(server.seen("/agents/")[20..].iter().all(|seen| seen.header("authorization") == "Bearer new"));
}

#[tokio::test]
async fn a_sign_in_outlives_the_call_that_began_it() {
    let server = Server::start().await;
    let gate = watch::Sender::new(false);
    server.on(REGISTRATION, [registered().behind(&gate)]);
    let client = server.client();
    tokio::select! {
        _ = client.authenticate() => panic!("the gate is shut"),
        () = server.wait_for(1, REGISTRATION) => {}
    }
    gate.send_replace(true);
    server.wait_for(1, EXCHANGE).await;
    client.authenticate().await.unwrap();
    assert_eq!(server.count(REGISTRATION), 1);
}

#[tokio::test]
async fn a_token_near_its_end_is_renewed_without_a_refusal() {
    // On a busy machine the token may arrive already expired, which is another case.
    let (server, client) = loop {
        let server = Server::start().await;
        let expiry = Timestamp::now().as_second() + 2;
        let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({ "exp": expiry }).to_string());
        server.on(EXCHANGE, [server.grant(&format!("h.{claims}.s")), server.grant("new")]);
        let client = server.client();
        client.authenticate().await.unwrap();
        if Timestamp::now().as_second() < expiry {
            break (server, client);
        }
    };
    soon(async {
        while server.count(EXCHANGE) < 2 {
            client.authenticate().await.unwrap();
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_refusal_is_remembered_and_is_never_taken_for_a_missing_runner() {
    for refusal in [status(401), status(403), status(404), exception(404, "AgentNotFoundException")] {
        let server = Server::start().await;
        server.on(REGISTRATION, [refusal]);
        let client = server.client();
        for id in 0..5 {
            assert_eq!(client.remove_runner(id).await.unwrap_err().kind(), ErrorKind::CredentialsRefused);
        }
        assert_eq!(server.count(""), 1);
    }
}

#[tokio::test]
async fn a_refusal_is_forgotten() {
    let server = Server::start().await;
    server.on(REGISTRATION, [status(401), registered()]);
    let client = server.client_with(Limits { refusal_memory: Duration::ZERO, ..limits() });
    client.authenticate().await.unwrap_err();
    client.authenticate().await.unwrap();
}

#[tokio::test]
async fn a_service_that_refuses_a_fresh_token_is_left_alone() {
    let server = Server::start().await;
    server.on("/agents/", [status(401)]);
    let client = server.client();
    for id in 0..5 {
        assert_eq!(client.get_runner(id).await.unwrap_err().kind(), ErrorKind::CredentialsRefused);
    }
    assert_eq!((server.count(REGISTRATION), server.count("/agents/")), (2, 2));
}

#[tokio::test]
async fn a_registration_token_that_is_not_yet_known_is_offered_again() {
    let server = Server::start().await;
    server.on(EXCHANGE, [status(401), status(403), server.grant("admin")]);
    server.client().authenticate().await.unwrap();
}

#[tokio::test]
async fn an_unusable_grant_is_a_bad_reply() {
    for grant in [
        json!({ "url": "", "token": "t" }),
        json!({ "url": "ftp://localhost/", "token": "t" }),
        json!({ "url": "http://localhost/" }),
    ] {
        let server = Server::start().await;
        server.on(EXCHANGE, [ok(grant)]);
        assert_eq!(server.client().authenticate().await.unwrap_err().kind(), ErrorKind::BadReply);
    }
}
