//! The REST calls that lead from a credential to an admin token.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::Url;
use serde::Deserialize;
use serde_json::json;

use super::endpoint::{Request, tenant_segment};
use super::keyring::TokenKind;
use super::reply::{Outcome, Reply};
use super::state::State;

const REST_TOKEN_LIFETIME: Duration = Duration::from_secs(3600);

impl State {
    pub(super) fn installation_token(&mut self, request: &Request) -> Outcome {
        let verified = self.keyring.verify_app_jwt(request.token("Bearer"));
        let (installation, grant) = verified.map_err(|why| Reply::message(401, why))?;
        if request.id(0).ok() != Some(installation) {
            return Err(Reply::message(404, "Not Found"));
        }
        let (token, expires) = self.keyring.derive(&grant, TokenKind::Installation, &grant.owner, REST_TOKEN_LIFETIME);
        Ok(Reply::json(201, &json!({"token": token, "expires_at": expires})))
    }

    pub(super) fn registration_token(&mut self, request: &Request) -> Outcome {
        let kinds = [TokenKind::Personal, TokenKind::Installation];
        let grant = self.keyring.grant(request.token("Bearer"), &kinds).ok_or_else(refused)?;
        if !grant.covers(&request.owner) {
            return Err(Reply::message(403, "Resource not accessible with this credential"));
        }
        let (token, expires) =
            self.keyring.derive(&grant, TokenKind::Registration, &request.owner, REST_TOKEN_LIFETIME);
        let reply = Reply::json(201, &json!({"token": token, "expires_at": expires}))
            .header("x-ratelimit-resource", "core")
            .header("x-ratelimit-limit", "5000")
            .header("x-ratelimit-remaining", self.settings.rate_limit_remaining.to_string())
            .header("x-ratelimit-reset", (Timestamp::now().as_second() + 3600).to_string());
        Ok(match (grant.kind, grant.expires) {
            (TokenKind::Personal, Some(expires)) => reply.header(
                "github-authentication-token-expiration",
                expires.strftime("%Y-%m-%d %H:%M:%S UTC").to_string(),
            ),
            _ => reply,
        })
    }

    pub(super) fn runner_registration(&mut self, request: &Request) -> Outcome {
        #[derive(Deserialize)]
        struct Body {
            url: String,
            runner_event: String,
        }

        let grant = self.keyring.grant(request.token("RemoteAuth"), &[TokenKind::Registration]);
        let grant = grant.ok_or_else(refused)?;
        let body: Body = request.json()?;
        if body.runner_event != "register" {
            return Err(Reply::message(422, "runner_event must be register"));
        }
        let owner = Url::parse(&body.url).map(|url| url.path().trim_matches('/').to_lowercase());
        if owner.as_ref() != Ok(&grant.owner) {
            return Err(Reply::message(404, "Not Found"));
        }
        let lifetime = self.settings.admin_token_lifetime;
        let (token, _) = self.keyring.derive(&grant, TokenKind::Admin, &grant.owner, lifetime);
        let url = format!("{}/_services/{}/", self.base_url, tenant_segment(&grant.owner));
        Ok(Reply::json(200, &json!({"url": url, "token": token, "token_schema": "OAuthAccessToken"})))
    }
}

fn refused() -> Reply {
    Reply::message(401, "Bad credentials")
}
