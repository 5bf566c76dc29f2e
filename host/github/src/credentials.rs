//! A personal access token or a GitHub App, read from a Secret's data.

use std::{collections::BTreeMap, fmt};

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::{app_key::AppKey, typed_text};

const TOKEN: &str = "github_token";
const APP_ID: &str = "github_app_id";
const INSTALLATION_ID: &str = "github_app_installation_id";
const PRIVATE_KEY: &str = "github_app_private_key";

/// Several times the largest RSA key, in its most wasteful encoding.
const MAX_VALUE_BYTES: usize = 64 * 1024;

/// What a scale set authenticates with. `Debug` shows only which sort it is.
#[derive(Clone)]
pub struct Credentials(pub(crate) Identity);

#[derive(Clone)]
pub(crate) enum Identity {
    Token(SecretString),
    App { issuer: String, installation_id: u64, key: AppKey },
}

/// Why a Secret's data is unusable. It names keys and never quotes a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CredentialsError {
    #[error("it holds no credentials: set {TOKEN}, or {APP_ID}, {INSTALLATION_ID} and {PRIVATE_KEY}")]
    Missing,
    #[error("the key {found:?} is misspelt: rename it to {expected}")]
    Misspelt { found: String, expected: &'static str },
    #[error("the GitHub App is incomplete: set {}", .missing.join(" and "))]
    IncompleteApp { missing: Vec<&'static str> },
    #[error("it holds both {TOKEN} and a GitHub App: remove one of them")]
    Ambiguous,
    #[error("{key} {problem}: {}", remedy(.key))]
    Invalid { key: &'static str, problem: &'static str },
}

fn remedy(key: &str) -> &'static str {
    match key {
        TOKEN => "set it to the token alone, as GitHub showed it",
        APP_ID => "set it to the App ID or Client ID on the App's settings page",
        INSTALLATION_ID => "set it to the number that ends the URL of the installation's settings page",
        _ => "set it to the whole .pem file that GitHub generated for the App",
    }
}

impl Credentials {
    /// Reads `github_token`, or the three `github_app_*` keys. A blank value counts as absent.
    pub fn from_secret(data: &BTreeMap<String, Vec<u8>>) -> Result<Self, CredentialsError> {
        let app = (value(data, APP_ID)?, value(data, INSTALLATION_ID)?, value(data, PRIVATE_KEY)?);
        let identity = match (value(data, TOKEN)?, app) {
            (Some(_), (Some(_), Some(_), Some(_))) => return Err(CredentialsError::Ambiguous),
            (Some(token), _) if token.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\') => {
                Identity::Token(token.into())
            }
            (Some(_), _) => {
                return Err(invalid(TOKEN, "contains a space, a line break or another character that no token has"));
            }
            (None, (Some(id), Some(installation), Some(key))) => Identity::App {
                issuer: issuer(id).ok_or(invalid(APP_ID, "is neither a whole number nor a client id"))?,
                installation_id: whole_number(&installation)
                    .ok_or(invalid(INSTALLATION_ID, "is not a positive whole number"))?,
                key: AppKey::parse(&key).map_err(|problem| invalid(PRIVATE_KEY, problem))?,
            },
            (None, (id, installation, key)) => {
                let missing = [(APP_ID, id), (INSTALLATION_ID, installation), (PRIVATE_KEY, key)]
                    .into_iter()
                    .filter_map(|(name, value)| value.is_none().then_some(name));
                return Err(explain_missing(data, missing.collect()));
            }
        };
        Ok(Self(identity))
    }

    /// Equal exactly when the credentials are, however they were spelt. It covers the secret parts,
    /// so knowing an App's id is not enough to match it.
    pub fn fingerprint(&self) -> [u8; 32] {
        match &self.0 {
            Identity::Token(token) => Sha256::new_with_prefix("token\0").chain_update(token.expose_secret()),
            Identity::App { issuer, installation_id, key } => {
                Sha256::new_with_prefix(format!("app\0{issuer}\0{installation_id}\0")).chain_update(key.as_bytes())
            }
        }
        .finalize()
        .into()
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Identity::Token(_) => "Credentials(token)",
            Identity::App { .. } => "Credentials(app)",
        })
    }
}

fn invalid(key: &'static str, problem: &'static str) -> CredentialsError {
    CredentialsError::Invalid { key, problem }
}

fn value(data: &BTreeMap<String, Vec<u8>>, key: &'static str) -> Result<Option<String>, CredentialsError> {
    let Some(bytes) = data.get(key) else { return Ok(None) };
    if bytes.len() > MAX_VALUE_BYTES {
        return Err(invalid(key, "is longer than 64 KiB"));
    }
    let text = typed_text::decode(bytes).ok_or(invalid(key, "is not text"))?;
    // `echo "$TOKEN\n"` leaves the escape itself behind.
    let text = typed_text::unwrapped(&text).trim_end_matches("\\n").trim_end_matches("\\r");
    Ok((!text.is_empty()).then(|| text.to_owned()))
}

fn explain_missing(data: &BTreeMap<String, Vec<u8>>, missing: Vec<&'static str>) -> CredentialsError {
    let letters = |key: &str| key.replace(['_', '-', '.'], "").to_ascii_lowercase();
    for &expected in missing.iter().chain(&[TOKEN]) {
        if let Some(found) = data.keys().find(|key| *key != expected && letters(key) == letters(expected)) {
            return CredentialsError::Misspelt { found: found.clone(), expected };
        }
    }
    if missing.len() == 3 { CredentialsError::Missing } else { CredentialsError::IncompleteApp { missing } }
}

fn issuer(id: String) -> Option<String> {
    let is_client_id = id.len() <= 64
        && id.starts_with(|c: char| c.is_ascii_alphabetic())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '.');
    if is_client_id { Some(id) } else { whole_number(&id).map(|number| number.to_string()) }
}

/// Also reads `1.234567e+06`, which is how Helm prints a number from a values file.
fn whole_number(text: &str) -> Option<u64> {
    const EXACT_FLOATS: std::ops::Range<f64> = 1.0..(1u64 << f64::MANTISSA_DIGITS) as f64;
    let from_float = || {
        let float: f64 = text.parse().ok()?;
        (EXACT_FLOATS.contains(&float) && float.fract() == 0.0).then_some(float as u64)
    };
    text.parse().ok().filter(|&number| number > 0).or_else(from_float)
}
