//! An application's certificate and key, and the assertions that they sign.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, Header};
use rustls::{crypto::aws_lc_rs::sign::any_supported_type, pki_types::PrivatePkcs1KeyDer};
use secrecy::SecretString;
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;
use uuid::Uuid;

use crate::{app_key::AppKey, typed_text};

const REMEDY: &str = "it has to hold the certificate and its unencrypted RSA key, both in PEM";

pub(super) struct ClientCertificate {
    key: AppKey,
    /// Tells the authority which of the application's certificates to verify with.
    thumbprint: String,
}

impl ClientCertificate {
    /// Takes the blocks in any order, with or without a chain. The error completes a sentence about the file.
    pub(super) fn parse(file: &[u8]) -> Result<Self, String> {
        let text = typed_text::decode(file).unwrap_or_else(|| String::from_utf8_lossy(file).into_owned());
        if is_pkcs12(file) || typed_text::base64(&text).is_some_and(|decoded| is_pkcs12(&decoded)) {
            return Err("is PKCS#12; convert it with `openssl pkcs12 -legacy -nodes -in FILE.pfx -out FILE.pem`".into());
        }
        let key = AppKey::parse(&text).map_err(|problem| format!("{problem}; {REMEDY}"))?;
        let signer = any_supported_type(&PrivatePkcs1KeyDer::from(key.as_bytes()).into()).ok();
        let public = signer.as_ref().and_then(|signer| signer.public_key());
        // A search for the encoded key also serves certificates that are too old or odd for a TLS library.
        let is_of_key = |certificate: &Vec<u8>| {
            public.as_deref().is_some_and(|public| certificate.windows(public.len()).any(|part| part == public))
        };
        let blocks = typed_text::pem_blocks(&text).filter(|(label, _)| *label == "CERTIFICATE");
        let certificate = blocks.filter_map(|(_, der)| der).find(is_of_key);
        let certificate = certificate.ok_or(format!("holds no certificate for its private key; {REMEDY}"))?;
        Ok(Self { key, thumbprint: BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(certificate)) })
    }

    /// Good at one endpoint for ten minutes, of which the first has passed, for clock drift.
    pub(super) fn assertion(&self, client_id: &str, endpoint: &Url, now: Timestamp) -> Option<SecretString> {
        let start = now.as_second() - 60;
        let header = Header { x5t_s256: Some(self.thumbprint.clone()), ..Header::new(Algorithm::PS256) };
        let claims = json!({
            "aud": endpoint.as_str(),
            "iss": client_id,
            "sub": client_id,
            "jti": Uuid::new_v4().to_string(),
            "nbf": start,
            "exp": start + 10 * 60,
        });
        self.key.sign_claims(&header, &claims)
    }
}

/// A sequence, of either form of length, that starts with the version number 3.
fn is_pkcs12(bytes: &[u8]) -> bool {
    matches!(bytes, [0x30, 0x82, _, _, 2, 1, 3, ..] | [0x30, 0x80, 2, 1, 3, ..])
}
