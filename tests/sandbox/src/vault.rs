//! A simulated Azure Key Vault and its sign-in authority, each on real HTTPS.
//!
//! The authority verifies a client assertion as Microsoft's libraries make it: PS256 under a registered
//! certificate's SHA-256 thumbprint, for this endpoint and client, short-lived and used once.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use axum::extract::{Path, Query, State as Shared};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use rcgen::{CertificateParams, KeyPair};
use reqwest::Url;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::github::AppKey;
use crate::{PrivateCa, WebServer};

/// In every refusal, as a server's own text must reach no status.
const ERROR_TEXT: &str = "words of the simulated vault";

/// Stops listening when dropped.
pub struct KeyVault {
    state: Arc<Mutex<State>>,
    authority: WebServer,
    vault: WebServer,
}

#[derive(Default)]
struct State {
    authority_url: String,
    /// Public keys, by thumbprint.
    certificates: HashMap<String, Vec<u8>>,
    used_assertions: HashSet<String>,
    tokens: HashSet<String>,
    /// Version and value, by name.
    secrets: HashMap<String, (String, String)>,
    confidential: Vec<String>,
    sign_ins: Vec<String>,
    requests: usize,
    outage: Option<StatusCode>,
}

/// A self-signed certificate and its key.
pub struct ClientCertificate {
    pub key: AppKey,
    pub certificate_pem: String,
    pub thumbprint: String,
    public_key: Vec<u8>,
}

impl ClientCertificate {
    pub fn generate() -> Result<Self> {
        let key = AppKey::generate()?;
        let pair = KeyPair::from_pem(&key.pkcs8_pem())?;
        let certificate = CertificateParams::default().self_signed(&pair)?;
        let thumbprint = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, certificate.der()));
        Ok(Self { key, certificate_pem: certificate.pem(), thumbprint, public_key: pair.public_key_raw().to_vec() })
    }

    /// The key and then the certificate, as Key Vault exports them.
    pub fn pem(&self) -> String {
        self.key.pkcs8_pem() + &self.certificate_pem
    }
}

impl KeyVault {
    pub const TENANT_ID: &str = "11111111-2222-3333-4444-555555555555";
    pub const CLIENT_ID: &str = "66666666-7777-8888-9999-000000000000";

    pub async fn start(ca: &PrivateCa) -> Result<Self> {
        let state = Arc::new(Mutex::new(State { confidential: vec![ERROR_TEXT.into()], ..State::default() }));
        let authority = Router::new().route("/{tenant}/oauth2/v2.0/token", post(token)).with_state(state.clone());
        let vault = Router::new().route("/secrets/{name}", get(secret)).with_state(state.clone());
        let (authority, vault) =
            (WebServer::start(authority, Some(ca)).await?, WebServer::start(vault, Some(ca)).await?);
        lock(&state).authority_url = authority.url().to_owned();
        Ok(Self { state, authority, vault })
    }

    pub fn url(&self) -> &str {
        self.vault.url()
    }

    pub fn authority(&self) -> &str {
        self.authority.url()
    }

    /// Lets the application sign in with a certificate.
    pub fn register(&self, certificate: &ClientCertificate) {
        let mut state = lock(&self.state);
        state.certificates.insert(certificate.thumbprint.clone(), certificate.public_key.clone());
        state.confidential.extend(certificate.key.pkcs8_pem().lines().nth(5).map(String::from));
    }

    /// Also ends every token, so that it shows at once.
    pub fn revoke(&self, certificate: &ClientCertificate) {
        let mut state = lock(&self.state);
        state.certificates.remove(&certificate.thumbprint);
        state.tokens.clear();
    }

    /// Adds a version of a secret, and gives its id.
    pub fn set(&self, name: &str, value: impl ToString) -> String {
        let version = Uuid::new_v4().simple().to_string();
        lock(&self.state).secrets.insert(name.to_lowercase(), (version.clone(), value.to_string()));
        version
    }

    /// Has the vault answer every read with this status, or again as it should.
    pub fn fail(&self, status: Option<u16>) {
        lock(&self.state).outage = status.and_then(|status| StatusCode::from_u16(status).ok());
    }

    /// The thumbprint of each sign-in that succeeded.
    pub fn sign_ins(&self) -> Vec<String> {
        lock(&self.state).sign_ins.clone()
    }

    /// How many requests the authority and the vault have had.
    pub fn requests(&self) -> usize {
        lock(&self.state).requests
    }

    /// Every assertion and token, a line of every key, and the text of refusals: to search logs and objects for.
    pub fn confidential(&self) -> Vec<String> {
        lock(&self.state).confidential.clone()
    }
}

type Reply = (StatusCode, Json<Value>);

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn token(Shared(state): Shared<Arc<Mutex<State>>>, Path(tenant): Path<String>, body: String) -> Reply {
    let form = Url::parse(&format!("form:?{body}")).map(|url| url.query_pairs().into_owned().collect());
    let mut state = lock(&state);
    state.requests += 1;
    match state.sign_in(&tenant, &form.unwrap_or_default()) {
        Ok(token) => (StatusCode::OK, Json(json!({"token_type": "Bearer", "expires_in": 3599, "access_token": token}))),
        Err(code) => {
            let body = json!({"error": "invalid_client", "error_description": ERROR_TEXT, "error_codes": [code]});
            (StatusCode::UNAUTHORIZED, Json(body))
        }
    }
}

impl State {
    /// The error is an AADSTS code.
    fn sign_in(&mut self, tenant: &str, form: &HashMap<String, String>) -> Result<String, u32> {
        const MALFORMED: u32 = 50_027;
        const BAD_SIGNATURE: u32 = 700_027;
        let field = |name: &str| form.get(name).map_or("", String::as_str);
        let require = |holds: bool, code: u32| if holds { Ok(()) } else { Err(code) };
        require(tenant == KeyVault::TENANT_ID, 90_002)?;
        require(field("client_id") == KeyVault::CLIENT_ID, 700_016)?;
        require(field("grant_type") == "client_credentials", 70_003)?;
        require(field("scope") == "https://vault.azure.net/.default", 70_011)?;
        require(field("client_assertion_type") == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer", MALFORMED)?;

        let assertion = field("client_assertion");
        let thumbprint = jsonwebtoken::decode_header(assertion).ok().and_then(|header| header.x5t_s256);
        let thumbprint = thumbprint.ok_or(MALFORMED)?;
        self.confidential.push(assertion.to_owned());
        let key = DecodingKey::from_rsa_der(self.certificates.get(&thumbprint).ok_or(BAD_SIGNATURE)?);
        let mut rules = Validation::new(Algorithm::PS256);
        rules.set_required_spec_claims(&["aud", "iss", "sub", "nbf", "exp"]);
        rules.set_audience(&[format!("{}/{tenant}/oauth2/v2.0/token", self.authority_url)]);
        rules.set_issuer(&[KeyVault::CLIENT_ID]);
        (rules.sub, rules.validate_nbf) = (Some(KeyVault::CLIENT_ID.into()), true);
        let claims = jsonwebtoken::decode::<Value>(assertion, &key, &rules).or(Err(BAD_SIGNATURE))?.claims;
        let life = claims["exp"].as_i64().zip(claims["nbf"].as_i64()).map(|(end, start)| end - start);
        require(life.is_some_and(|seconds| seconds <= 600), 700_024)?;
        require(claims["jti"].as_str().is_some_and(|id| self.used_assertions.insert(id.into())), MALFORMED)?;

        let token = Uuid::new_v4().to_string();
        self.tokens.insert(token.clone());
        self.confidential.push(token.clone());
        self.sign_ins.push(thumbprint);
        Ok(token)
    }
}

async fn secret(
    Shared(state): Shared<Arc<Mutex<State>>>,
    Path(name): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Reply {
    let mut state = lock(&state);
    state.requests += 1;
    let token = headers.get("authorization").and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
    let status = match (state.outage, state.secrets.get(&name.to_lowercase())) {
        (Some(status), _) => status,
        _ if !token.is_some_and(|token| state.tokens.contains(token)) => StatusCode::UNAUTHORIZED,
        _ if !query.contains_key("api-version") => StatusCode::BAD_REQUEST,
        (None, None) => StatusCode::NOT_FOUND,
        (None, Some((version, value))) => {
            let id = format!("https://vault.invalid/secrets/{name}/{version}");
            return (StatusCode::OK, Json(json!({"id": id, "value": value, "attributes": {"enabled": true}})));
        }
    };
    (status, Json(json!({"error": {"code": status.canonical_reason(), "message": ERROR_TEXT}})))
}
