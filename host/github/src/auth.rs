//! Signing in: from a user's credentials to the Actions service's URL and token.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use paddock_api::{ConfigUrl, Scope};
use secrecy::SecretString;
use serde_json::json;
use tokio::time::Instant;
use url::Url;

use crate::{
    Credentials, Error, ErrorKind,
    credentials::Identity,
    http::{self, Http, Reply, Request},
    json::{self, Object},
    operation::Operation,
};

const RENEWAL_MARGIN: Duration = Duration::from_secs(60);
/// For a token with no believable expiry. If it ends sooner, a 401 renews it.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(10 * 60);
const LONGEST_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// Access to the Actions service.
pub(crate) struct Grant {
    pub(crate) service_url: Url,
    pub(crate) token: SecretString,
    pub(crate) renew_at: Instant,
}

pub(crate) struct SignIn {
    http: Http,
    config_url: ConfigUrl,
    rest_base: Url,
    credentials: Credentials,
    credential_expiry: Mutex<Option<Timestamp>>,
}

impl SignIn {
    pub(crate) fn new(http: Http, config_url: ConfigUrl, credentials: Credentials) -> Self {
        let force_ghes = std::env::var_os("GITHUB_ACTIONS_FORCE_GHES").is_some();
        let rest_base = rest_base(config_url.url(), force_ghes);
        Self { http, config_url, rest_base, credentials, credential_expiry: Mutex::default() }
    }

    pub(crate) fn credential_expiry(&self) -> Option<Timestamp> {
        *self.credential_expiry.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn run(&self) -> Result<Grant, Error> {
        let registration = match &self.credentials.0 {
            Identity::Token(token) => {
                let reply = self.request_registration(token).await?;
                // For an App this header would give the hour that its installation token lasts.
                let expiry = reply.header("github-authentication-token-expiration").and_then(parse_expiry);
                *self.credential_expiry.lock().unwrap_or_else(PoisonError::into_inner) = expiry;
                reply
            }
            Identity::App { issuer, installation_id, key } => {
                let operation = Operation::InstallationToken;
                let jwt = key.sign(issuer, Timestamp::now()).ok_or_else(|| {
                    Error::new(
                        ErrorKind::CredentialsRefused,
                        operation,
                        "github_app_private_key cannot sign; replace it",
                    )
                })?;
                let url = http::below(
                    &self.rest_base,
                    ["app", "installations", &installation_id.to_string(), "access_tokens"],
                );
                let installation = self.http.send(Request::new(operation, url, &jwt)).await?;
                self.request_registration(&installation.decode(token)?).await?
            }
        };
        self.exchange(&registration.decode(token)?).await
    }

    async fn request_registration(&self, token: &SecretString) -> Result<Reply, Error> {
        let scope = match self.config_url.scope() {
            Scope::Enterprise(name) => http::below(&self.rest_base, ["enterprises", name]),
            Scope::Organization(name) => http::below(&self.rest_base, ["orgs", name]),
            Scope::Repository { owner, name } => http::below(&self.rest_base, ["repos", owner, name]),
        };
        let url = http::below(&scope, ["actions", "runners", "registration-token"]);
        self.http.send(Request::new(Operation::RegistrationToken, url, token)).await
    }

    async fn exchange(&self, registration: &SecretString) -> Result<Grant, Error> {
        let url = http::below(&self.rest_base, ["actions", "runner-registration"]);
        let body = json!({ "url": self.config_url.url().as_str(), "runner_event": "register" });
        let request = Request { body: Some(&body), ..Request::new(Operation::ServiceToken, url, registration) };
        self.http.send(request).await?.decode(|reply| {
            Some(Grant {
                service_url: http::onward_url(reply.text("url")?, &self.rest_base)?,
                token: token(reply)?,
                renew_at: Instant::now() + usable_for(reply.text("token")?, Timestamp::now()),
            })
        })
    }
}

fn token(reply: Object<'_>) -> Option<SecretString> {
    reply.text("token").map(Into::into)
}

/// Where the REST API of a config URL's server is. Scheme and port are kept.
fn rest_base(config_url: &Url, force_ghes: bool) -> Url {
    let mut base = config_url.clone();
    let api_host = match config_url.host_str().unwrap_or_default() {
        _ if force_ghes => None,
        "github.com" | "www.github.com" => Some("api.github.com".to_owned()),
        host if host == "github.localhost" || host.ends_with(".ghe.com") => Some(format!("api.{host}")),
        _ => None,
    };
    let hosted = api_host.is_some_and(|host| base.set_host(Some(&host)).is_ok());
    base.set_path(if hosted { "" } else { "api/v3" });
    base
}

/// How long to use a service token. Even a short-lived one serves for half its life, so that it is
/// not renewed for every call.
fn usable_for(jwt: &str, now: Timestamp) -> Duration {
    let stated = || {
        let claims = BASE64_URL_SAFE_NO_PAD.decode(jwt.split('.').nth(1)?.trim_end_matches('=')).ok()?;
        let expiry = Timestamp::from_second(Object::new(&json::parse(&claims)?)?.integer("exp")?).ok()?;
        Duration::try_from(expiry.duration_since(now)).ok()
    };
    let lifetime = stated().unwrap_or(ASSUMED_LIFETIME).min(LONGEST_LIFETIME);
    lifetime - RENEWAL_MARGIN.min(lifetime / 2)
}

/// GitHub writes `2030-01-31 09:00:00 UTC`, or the same with an offset such as `+0100`.
fn parse_expiry(text: &str) -> Option<Timestamp> {
    Timestamp::strptime("%Y-%m-%d %H:%M:%S %z", text.replace("UTC", "+0000")).or_else(|_| text.parse()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_base_follows_the_kind_of_host() {
        for (config_url, force_ghes, expected) in [
            ("https://github.com/acme", false, "https://api.github.com/"),
            ("https://WWW.GitHub.com/acme/app", false, "https://api.github.com/"),
            ("https://acme.ghe.com/enterprises/acme", false, "https://api.acme.ghe.com/"),
            ("http://github.localhost:8080/acme", false, "http://api.github.localhost:8080/"),
            ("https://git.example.com:8443/acme", false, "https://git.example.com:8443/api/v3"),
            ("https://notghe.com/acme", false, "https://notghe.com/api/v3"),
            ("https://acme.ghe.com/acme", true, "https://acme.ghe.com/api/v3"),
        ] {
            assert_eq!(rest_base(&config_url.parse().unwrap(), force_ghes).as_str(), expected);
        }
    }

    #[test]
    fn a_token_is_renewed_before_its_end_but_never_at_once() {
        let now = Timestamp::from_second(1_000_000).unwrap();
        let seconds = |exp: i64| {
            let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({ "exp": now.as_second() + exp }).to_string());
            usable_for(&format!("h.{claims}.s"), now).as_secs()
        };
        assert_eq!(seconds(3600), 3540);
        assert_eq!(seconds(30), 15);
        assert_eq!(seconds(-500), 540, "our clock is ahead");
        assert_eq!(usable_for("opaque", now).as_secs(), 540);
    }
}
