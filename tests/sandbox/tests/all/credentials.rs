use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use paddock_sandbox::github::{AppKey, GitHub};
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::{Admin, Listening, SETS, http, registration_url, send, text};

async fn registration_status(github: &GitHub, scope: &str, token: &str) -> Result<u16> {
    Ok(send(http()?.post(registration_url(github, scope)).bearer_auth(token)).await?.0)
}

/// `times` are the JWT's `iat` and `exp`, in seconds from now.
async fn installation_token(
    github: &GitHub,
    installation: u64,
    issuer: &str,
    pem: &str,
    times: (i64, i64),
) -> Result<(u16, Value)> {
    let now = Timestamp::now().as_second();
    let claims = json!({"iss": issuer, "iat": now + times.0, "exp": now + times.1});
    let key = EncodingKey::from_rsa_pem(pem.as_bytes())?;
    let jwt = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key)?;
    let url = format!("{}/api/v3/app/installations/{installation}/access_tokens", github.base_url());
    send(http()?.post(url).bearer_auth(jwt)).await
}

async fn admin_status(admin: &Admin) -> Result<u16> {
    Ok(admin.call(Method::GET, &format!("{SETS}?runnerGroupId=1"), Value::Null).await?.0)
}

#[tokio::test]
async fn a_token_is_good_only_for_its_owner_and_that_owners_repositories() -> Result<()> {
    let github = GitHub::start().await?;
    let token = github.token("acme").value;
    for (scope, expected) in [
        ("orgs/acme", 201),
        ("orgs/ACME", 201),
        ("repos/acme/app", 201),
        ("orgs/acme2", 403),
        ("enterprises/acme", 403),
    ] {
        assert_eq!(registration_status(&github, scope, &token).await?, expected, "{scope}");
    }
    assert_eq!(registration_status(&github, "orgs/acme", "ghp_unknown").await?, 401);
    Ok(())
}

#[tokio::test]
async fn an_expiry_is_announced_and_then_enforced() -> Result<()> {
    let github = GitHub::start().await?;
    let token = github.expiring_token("acme", "2999-01-02T03:04:05Z".parse()?);
    let request = http()?.post(registration_url(&github, "orgs/acme")).bearer_auth(token.value);
    let reply = request.send().await?;
    assert_eq!(reply.headers()["github-authentication-token-expiration"], "2999-01-02 03:04:05 UTC");

    let expired = github.expiring_token("acme", Timestamp::UNIX_EPOCH);
    assert_eq!(registration_status(&github, "orgs/acme", &expired.value).await?, 401);
    Ok(())
}

#[tokio::test]
async fn an_apps_jwt_is_checked_for_key_issuer_times_and_installation() -> Result<()> {
    let github = GitHub::start().await?;
    let app = github.app("acme")?;
    let (id, installation) = (app.app_id.to_string(), app.installation_id);
    let (pkcs1, pkcs8) = (app.key.pkcs1_pem(), app.key.pkcs8_pem());
    let stranger = AppKey::generate()?.pkcs1_pem();
    for (case, installation, issuer, key, times, expected) in [
        ("app id", installation, id.as_str(), &pkcs1, (-60, 480), 201),
        ("client id", installation, &app.client_id, &pkcs8, (-60, 480), 201),
        ("wrong key", installation, &id, &stranger, (-60, 480), 401),
        ("wrong issuer", installation, "1", &pkcs1, (-60, 480), 401),
        ("expired", installation, &id, &pkcs1, (-600, -1), 401),
        ("too long", installation, &id, &pkcs1, (-60, 3600), 401),
        ("from the future", installation, &id, &pkcs1, (400, 500), 401),
        ("wrong installation", 1, &id, &pkcs1, (-60, 480), 404),
    ] {
        let (status, _) = installation_token(&github, installation, issuer, key, times).await?;
        assert_eq!(status, expected, "{case}");
    }
    Ok(())
}

#[tokio::test]
async fn a_rotated_key_outlives_the_revoked_one_and_keeps_to_its_owner() -> Result<()> {
    let github = GitHub::start().await?;
    let old = github.app("acme")?;
    let new = github.add_key(&old)?;
    github.revoke(&old);
    let sign_in =
        async |pem: String| installation_token(&github, old.installation_id, &old.client_id, &pem, (-60, 480)).await;
    assert_eq!(sign_in(old.key.pkcs1_pem()).await?.0, 401);
    let token = text(&sign_in(new.key.pkcs1_pem()).await?.1["token"])?;
    assert_eq!(registration_status(&github, "orgs/acme", &token).await?, 201);
    assert_eq!(registration_status(&github, "orgs/globex", &token).await?, 403);
    Ok(())
}

#[tokio::test]
async fn admin_tokens_survive_a_revocation_unless_it_takes_them_along() -> Result<()> {
    let github = GitHub::start().await?;
    let token = github.token("acme");
    let admin = Admin::sign_in(&github, "acme", &token.value).await?;

    github.revoke(&token);
    assert_eq!(registration_status(&github, "orgs/acme", &token.value).await?, 401);
    assert_eq!(admin_status(&admin).await?, 200);
    github.revoke_with_descendants(&token);
    assert_eq!(admin_status(&admin).await?, 401);
    Ok(())
}

#[tokio::test]
async fn the_service_takes_only_a_live_admin_token_of_the_same_owner() -> Result<()> {
    let l = Listening::start().await?;
    let personal = l.github.token("acme").value;
    let foreign = Admin::sign_in(&l.github, "globex", &l.github.token("globex").value).await?.token;
    l.github.configure(|github| github.admin_token_lifetime = Duration::ZERO);
    let expired = Admin::sign_in(&l.github, "acme", &personal).await?.token;
    let claims: Value = jsonwebtoken::dangerous::insecure_decode_claims(&expired)?;
    assert!(claims["exp"].as_i64().is_some_and(|exp| exp <= Timestamp::now().as_second()));

    for (token, expected) in [(personal, 401), (l.queue_token()?, 401), (expired, 401), (foreign, 403)] {
        assert_eq!(admin_status(&Admin { url: l.admin.url.clone(), token }).await?, expected);
    }
    Ok(())
}
