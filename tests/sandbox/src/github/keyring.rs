//! Every credential and token that the simulator has issued, and what each is good for.

use std::collections::HashMap;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};
use uuid::Uuid;

use super::credentials::{App, AppKey, CredentialId, Token};

/// GitHub refuses an App's JWT that expires further ahead than this.
const MAX_JWT_SECONDS: i64 = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    Personal,
    Installation,
    Registration,
    Admin,
    Queue,
}

/// What a token allows.
#[derive(Clone, Debug)]
pub(super) struct Grant {
    pub kind: TokenKind,
    /// The credential at the start of the chain that led to this token.
    pub root: CredentialId,
    pub owner: String,
    pub expires: Option<Timestamp>,
}

impl Grant {
    /// An organisation's credential also covers its repositories.
    pub(super) fn covers(&self, owner: &str) -> bool {
        owner.strip_prefix(&self.owner).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

struct Installation {
    app: App,
    owner: String,
}

#[derive(Default)]
pub(super) struct Keyring {
    credentials: usize,
    grants: HashMap<String, Grant>,
    /// One entry for each key that is still valid.
    installations: Vec<Installation>,
    secrets: Vec<String>,
}

impl Keyring {
    pub(super) fn add_token(&mut self, owner: &str, expires: Option<Timestamp>) -> Token {
        let root = self.next_credential();
        let grant = Grant { kind: TokenKind::Personal, root, owner: owner.to_lowercase(), expires };
        Token { credential: root, value: self.issue(grant) }
    }

    pub(super) fn add_app(&mut self, owner: &str, key: AppKey) -> App {
        let serial = self.credentials as u64;
        let app = App {
            credential: self.next_credential(),
            app_id: 1_234_567 + serial,
            client_id: format!("Iv23li{serial:014}"),
            installation_id: 45_678_901 + serial,
            key,
        };
        self.install(app, owner.to_lowercase())
    }

    /// Fails if every key of the App has been revoked.
    pub(super) fn add_key(&mut self, app: &App, key: AppKey) -> Option<App> {
        let owner = self.installations.iter().find(|i| i.app.app_id == app.app_id)?.owner.clone();
        let app = App { credential: self.next_credential(), key, ..app.clone() };
        Some(self.install(app, owner))
    }

    fn install(&mut self, app: App, owner: String) -> App {
        // A line from the middle of the key, which no other key shares.
        self.secrets.extend(app.key.pkcs1_pem().lines().nth(10).map(str::to_owned));
        self.secrets.extend(app.key.pkcs8_pem().lines().nth(10).map(str::to_owned));
        self.installations.push(Installation { app: app.clone(), owner });
        app
    }

    fn next_credential(&mut self) -> CredentialId {
        self.credentials += 1;
        CredentialId(self.credentials)
    }

    /// Issues a token that descends from the same credential as `parent`.
    pub(super) fn derive(
        &mut self,
        parent: &Grant,
        kind: TokenKind,
        owner: &str,
        lifetime: Duration,
    ) -> (String, Timestamp) {
        let expires = Timestamp::now().checked_add(lifetime).unwrap_or(Timestamp::MAX);
        let grant = Grant { kind, root: parent.root, owner: owner.to_owned(), expires: Some(expires) };
        (self.issue(grant), expires)
    }

    fn issue(&mut self, grant: Grant) -> String {
        let random = Uuid::new_v4().simple().to_string();
        let token = match grant.kind {
            TokenKind::Personal => format!("ghp_{random}"),
            TokenKind::Installation => format!("ghs_{random}"),
            TokenKind::Registration => random.to_uppercase(),
            // Clients read `exp` and cannot verify the signature, so it is only random.
            TokenKind::Admin | TokenKind::Queue => {
                let header = json!({"typ": "JWT", "alg": "RS256"});
                let claims = json!({"exp": grant.expires.map(Timestamp::as_second)});
                [header.to_string(), claims.to_string(), random]
                    .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part))
                    .join(".")
            }
        };
        self.secrets.push(token.clone());
        self.grants.insert(token.clone(), grant);
        token
    }

    pub(super) fn grant(&self, token: &str, kinds: &[TokenKind]) -> Option<Grant> {
        let grant = self.grants.get(token)?;
        let live = grant.expires.is_none_or(|expires| expires > Timestamp::now());
        (live && kinds.contains(&grant.kind)).then(|| grant.clone())
    }

    /// Returns the App's installation id and what that installation may do.
    pub(super) fn verify_app_jwt(&self, jwt: &str) -> Result<(u64, Grant), &'static str> {
        const UNDECODABLE: &str = "A JSON web token could not be decoded";
        let claims: Value = jsonwebtoken::dangerous::insecure_decode_claims(jwt).map_err(|_| UNDECODABLE)?;
        let issuer = match &claims["iss"] {
            Value::String(issuer) => issuer.clone(),
            other => other.to_string(),
        };
        let mut signature_only = Validation::new(Algorithm::RS256);
        signature_only.validate_exp = false;
        let signer = self
            .installations
            .iter()
            .filter(|i| i.app.app_id.to_string() == issuer || i.app.client_id == issuer)
            .find(|i| {
                let key = DecodingKey::from_rsa_der(&i.app.key.public);
                jsonwebtoken::decode::<Value>(jwt, &key, &signature_only).is_ok()
            })
            .ok_or(UNDECODABLE)?;

        let now = Timestamp::now().as_second();
        if claims["iat"].as_i64().is_none_or(|issued| issued > now) {
            return Err("'Issued at' claim ('iat') must be a time in the past");
        }
        if claims["exp"].as_i64().is_none_or(|exp| exp <= now || exp > now + MAX_JWT_SECONDS) {
            return Err("'Expiration time' claim ('exp') must be within the next ten minutes");
        }
        let grant = Grant {
            kind: TokenKind::Installation,
            root: signer.app.credential,
            owner: signer.owner.clone(),
            expires: None,
        };
        Ok((signer.app.installation_id, grant))
    }

    /// Ends the credential itself. Tokens obtained with it live on.
    pub(super) fn revoke(&mut self, credential: CredentialId) {
        self.installations.retain(|i| i.app.credential != credential);
        self.forget(|grant| grant.root == credential && grant.kind == TokenKind::Personal);
    }

    pub(super) fn forget(&mut self, doomed: impl Fn(&Grant) -> bool) {
        self.grants.retain(|_, grant| !doomed(grant));
    }

    pub(super) fn secrets(&self) -> &[String] {
        &self.secrets
    }
}
