//! The credentials that a person would put in a Secret.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::prelude::{BASE64_STANDARD, Engine};

/// The keys and values of a Secret.
pub type SecretData = BTreeMap<String, String>;

/// Names one token or one App key within its simulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CredentialId(pub(super) usize);

/// A [`Token`] or an [`App`].
pub trait Credential {
    fn id(&self) -> CredentialId;
    /// The Secret that `githubConfigSecret` would name.
    fn secret_data(&self) -> SecretData;
}

/// A personal access token.
#[derive(Clone, Debug)]
pub struct Token {
    pub(super) credential: CredentialId,
    pub value: String,
}

impl Credential for Token {
    fn id(&self) -> CredentialId {
        self.credential
    }

    fn secret_data(&self) -> SecretData {
        [("github_token".to_owned(), self.value.clone())].into()
    }
}

/// An App with one installation, and one of its private keys.
#[derive(Clone, Debug)]
pub struct App {
    pub(super) credential: CredentialId,
    pub app_id: u64,
    pub client_id: String,
    pub installation_id: u64,
    pub key: AppKey,
}

impl Credential for App {
    fn id(&self) -> CredentialId {
        self.credential
    }

    fn secret_data(&self) -> SecretData {
        [
            ("github_app_id".to_owned(), self.app_id.to_string()),
            ("github_app_installation_id".to_owned(), self.installation_id.to_string()),
            ("github_app_private_key".to_owned(), self.key.pkcs1_pem()),
        ]
        .into()
    }
}

/// A 2048-bit RSA key.
#[derive(Clone, Debug)]
pub struct AppKey {
    pkcs1: Vec<u8>,
    pkcs8: Vec<u8>,
    pub(super) public: Vec<u8>,
}

impl AppKey {
    /// At this key size, PKCS#8 is PKCS#1 behind a header of fixed length.
    const PKCS8_HEADER: usize = 26;

    /// Makes a key that belongs to no App.
    pub fn generate() -> Result<Self> {
        let pair = KeyPair::generate(KeySize::Rsa2048).context("generating an RSA key")?;
        let pkcs8 = pair.as_der().context("encoding an RSA key")?.as_ref().to_vec();
        let pkcs1 = pkcs8.get(Self::PKCS8_HEADER..).context("the RSA key is too short")?.to_vec();
        Ok(Self { pkcs1, pkcs8, public: pair.public_key().as_ref().to_vec() })
    }

    /// The form in which GitHub hands keys out.
    pub fn pkcs1_pem(&self) -> String {
        pem("RSA PRIVATE KEY", &self.pkcs1)
    }

    pub fn pkcs8_pem(&self) -> String {
        pem("PRIVATE KEY", &self.pkcs8)
    }
}

fn pem(label: &str, der: &[u8]) -> String {
    let lines: Vec<_> = der.chunks(48).map(|line| BASE64_STANDARD.encode(line)).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}
