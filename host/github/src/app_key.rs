//! An application's private key, and the JWTs that it signs.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::SecretString;
use serde_json::{Value, json};

use crate::typed_text;

/// An RSA key that is known to sign.
#[derive(Clone)]
pub(crate) struct AppKey(EncodingKey);

impl AppKey {
    /// Reads PKCS#1 or PKCS#8. The error completes a sentence about the key.
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        // A file that was already base64-encoded for `data`, then put under `stringData`.
        let decoded = typed_text::base64(text).and_then(|bytes| typed_text::decode(&bytes));
        let text = decoded.as_deref().unwrap_or(text);

        let mut keys = typed_text::pem_blocks(text).filter(|(label, _)| label.ends_with("PRIVATE KEY"));
        let (label, der) = keys.next().ok_or("holds no PEM private key")?;
        if keys.next().is_some() {
            return Err("holds more than one private key");
        }
        if label.starts_with("ENCRYPTED") || text.contains("Proc-Type:") {
            return Err("is protected by a passphrase");
        }
        if !matches!(label, "PRIVATE KEY" | "RSA PRIVATE KEY") {
            return Err("is not an RSA key in PKCS#1 or PKCS#8 form");
        }
        let body = BASE64_STANDARD.encode(der.ok_or("is cut short or damaged")?);
        let pem = format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n");
        EncodingKey::from_rsa_pem(pem.as_bytes())
            .ok()
            .map(Self)
            // Parsing looks only at the envelope; signing checks the numbers.
            .filter(|key| key.sign("0", Timestamp::UNIX_EPOCH).is_some())
            .ok_or("is not a sound RSA key of at least 2048 bits")
    }

    /// A JWT that is backdated a minute, for clock drift, and within GitHub's ten-minute limit.
    pub(crate) fn sign(&self, issuer: &str, now: Timestamp) -> Option<SecretString> {
        let issued = now.as_second() - 60;
        let claims = json!({ "iss": issuer, "iat": issued, "exp": issued + 9 * 60 });
        self.sign_claims(&Header::new(Algorithm::RS256), &claims)
    }

    pub(crate) fn sign_claims(&self, header: &Header, claims: &Value) -> Option<SecretString> {
        jsonwebtoken::encode(header, claims, &self.0).ok().map(Into::into)
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}
