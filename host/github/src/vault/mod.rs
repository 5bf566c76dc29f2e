//! Reads secrets from Azure Key Vault, as an application that signs in with a client certificate.
//!
//! It speaks to the authority and the vault of its [`Settings`] and to nothing else: it follows neither a
//! discovery document nor the vault's challenge, and has no other way of signing in.

mod certificate;
mod refusal;
mod secret;

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use reqwest::{
    RequestBuilder,
    header::{ACCEPT, CONTENT_TYPE},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::{fs, time::Instant};
use url::Url;

use self::certificate::ClientCertificate;
pub use self::secret::Secret;
use crate::{
    Proxy, Transport, diagnosis,
    http::below,
    json::{self, Object},
};

const API_VERSION: &str = "7.4";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// A secret holds at most 25 KB.
const MAX_REPLY_BYTES: usize = 256 * 1024;
const MAX_FILE_BYTES: u64 = 1024 * 1024;
const LONGEST_TOKEN_LIFE: i64 = 24 * 3600;
const TRUST_REMEDY: &str = "ask the controller's operator to give the CA's certificate as the vault's caPath";

#[derive(Clone, Debug)]
pub struct Settings {
    pub url: Url,
    pub authority: Url,
    pub tenant_id: String,
    pub client_id: String,
    pub certificate_path: PathBuf,
    /// CAs to trust beside the system's. Whoever chooses these and `proxy` together can read the traffic.
    pub ca_path: Option<PathBuf>,
    pub proxy: Option<Proxy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The certificate's file or the CAs' is unusable.
    Files,
    /// The authority, the vault, a proxy or TLS says no.
    Refused,
    /// The vault has no such secret.
    Missing,
    /// The secret is not a JSON object.
    Malformed,
    /// It may pass by itself.
    Unavailable,
}

/// Fit for a status: it gives cause and remedy, and quotes no reply and no file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub fault: Fault,
    message: String,
}

impl Error {
    fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into() }
    }
}

pub struct Vault {
    settings: Settings,
    identity: Option<Identity>,
}

/// What one state of the files gives.
struct Identity {
    files: [u8; 32],
    certificate: ClientCertificate,
    transport: Transport,
    token: Option<(SecretString, Instant)>,
}

struct Reply {
    status: u16,
    body: Value,
}

impl Vault {
    pub fn new(settings: Settings) -> Self {
        Self { settings, identity: None }
    }

    /// The secret's current version. The files are read each time, and a changed one means a new sign-in.
    pub async fn secret(&mut self, name: &str) -> Result<Secret, Error> {
        let identity = Identity::current(self.identity.take(), &self.settings).await?;
        let identity = self.identity.insert(identity);
        let mut url = below(&self.settings.url, ["secrets", name]);
        url.query_pairs_mut().append_pair("api-version", API_VERSION);
        loop {
            let held = identity.token.take().filter(|(_, renew_at)| Instant::now() < *renew_at);
            let is_fresh = held.is_none();
            let token = match held {
                Some(token) => token,
                None => identity.sign_in(&self.settings).await?,
            };
            let (token, _) = identity.token.insert(token);
            let request = identity.transport.pool.get(url.clone()).bearer_auth(token.expose_secret());
            let reply = send(request, &url).await?;
            match reply.status {
                200 => return Secret::decode(&reply.body),
                401 if !is_fresh => identity.token = None,
                status => return Err(refusal::of_vault(status)),
            }
        }
    }
}

impl Identity {
    async fn current(last: Option<Self>, settings: &Settings) -> Result<Self, Error> {
        let unusable = |path: &Path, cause: String| {
            Error::new(Fault::Files, format!("the controller's file {} {cause}", path.display()))
        };
        let read = async |path: &Path| {
            let cause = |error| format!("cannot be read: {error}; ask the controller's operator to check its mount");
            read_file(path).await.map_err(|error| unusable(path, cause(error)))
        };
        let pem = read(&settings.certificate_path).await?;
        let ca = match &settings.ca_path {
            Some(path) => Some(read(path).await?),
            None => None,
        };
        let files = Sha256::new_with_prefix(&pem).chain_update(ca.as_deref().unwrap_or_default()).finalize().into();
        if let Some(last) = last.filter(|last| last.files == files) {
            return Ok(last);
        }
        let certificate =
            ClientCertificate::parse(&pem).map_err(|cause| unusable(&settings.certificate_path, cause))?;
        let transport = Transport::new(settings.proxy.as_ref(), ca.as_deref())
            .map_err(|error| Error::new(Fault::Files, format!("the vault's caPath is unusable: {error}")))?;
        Ok(Self { files, certificate, transport, token: None })
    }

    /// Gives a token, and when to get the next.
    async fn sign_in(&self, settings: &Settings) -> Result<(SecretString, Instant), Error> {
        let url = below(&settings.authority, [settings.tenant_id.as_str(), "oauth2", "v2.0", "token"]);
        let assertion = (self.certificate.assertion(&settings.client_id, &url, Timestamp::now()))
            .ok_or_else(|| Error::new(Fault::Files, "the certificate's key cannot sign; replace it"))?;
        let form = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", "client_credentials")
            .append_pair("client_id", &settings.client_id)
            .append_pair("scope", &scope(&settings.url))
            .append_pair("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
            .append_pair("client_assertion", assertion.expose_secret())
            .finish();
        let request = self.transport.pool.post(url.clone()).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let reply = send(request.body(form), &url).await?;
        let body = Object::new(&reply.body);
        match body.and_then(|body| body.text("access_token")).filter(|_| reply.status == 200) {
            Some(token) => {
                let life = body.and_then(|body| body.integer("expires_in")).unwrap_or_default();
                let usable = Duration::from_secs(life.clamp(0, LONGEST_TOKEN_LIFE).unsigned_abs()).mul_f64(0.9);
                Ok((token.into(), Instant::now() + usable))
            }
            None => Err(refusal::of_authority(reply.status, body)),
        }
    }
}

/// Each of Azure's clouds has an audience of its own, which is the domain of its vaults.
fn scope(vault: &Url) -> String {
    let parent = vault.domain().and_then(|host| host.split_once('.')).map(|(_, parent)| parent);
    format!("https://{}/.default", parent.filter(|parent| parent.starts_with("vault.")).unwrap_or("vault.azure.net"))
}

async fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would block for ever.
    match fs::metadata(path).await? {
        found if !found.is_file() => Err(io::Error::other("it is not a regular file")),
        found if found.len() > MAX_FILE_BYTES => Err(io::Error::other("it is larger than 1 MiB")),
        _ => fs::read(path).await,
    }
}

async fn send(request: RequestBuilder, url: &Url) -> Result<Reply, Error> {
    let exchange = async {
        let mut response = request.header(ACCEPT, "application/json").send().await?;
        let mut body = Vec::new();
        while body.len() <= MAX_REPLY_BYTES
            && let Some(chunk) = response.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(Reply { status: response.status().as_u16(), body: json::parse(&body).unwrap_or_default() })
    };
    match tokio::time::timeout(REQUEST_TIMEOUT, exchange).await {
        Ok(Ok(reply)) => Ok(reply),
        Ok(Err(error)) => {
            let (kind, explanation) = diagnosis::unreached(url, &error, TRUST_REMEDY);
            Err(Error::new(
                if kind == crate::ErrorKind::Transient { Fault::Unavailable } else { Fault::Refused },
                explanation,
            ))
        }
        Err(_) => Err(Error::new(Fault::Unavailable, diagnosis::unanswered(url, REQUEST_TIMEOUT))),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_scope_follows_the_vaults_cloud() {
        let scope = |url: &str| super::scope(&url.parse().unwrap());
        assert_eq!(scope("https://ci.vault.azure.cn"), "https://vault.azure.cn/.default");
        assert_eq!(scope("https://ci.vault.usgovcloudapi.net"), "https://vault.usgovcloudapi.net/.default");
        assert_eq!(scope("https://secrets.corp.example"), "https://vault.azure.net/.default");
    }
}
