//! One scale set's proxy settings.

use std::{fmt, net::IpAddr};

use secrecy::SecretString;
use url::Url;

use crate::{TransportError, typed_text};

/// Proxies by the scheme of the destination. A scheme without one is reached directly.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Proxy {
    pub http: Option<ProxyServer>,
    pub https: Option<ProxyServer>,
    /// Domains (with their subdomains), addresses and CIDR ranges to reach directly, or `*`.
    pub no_proxy: Vec<String>,
}

/// A proxy's address and its basic credentials, which `Debug` leaves out.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ProxyServer(Url);

impl ProxyServer {
    /// Reads `http://host:port` or `https://host:port`. With no scheme it is `http`, as for curl.
    pub fn new(url: &str) -> Result<Self, TransportError> {
        let url = typed_text::unwrapped(url);
        let parsed = if url.contains("://") { Url::parse(url) } else { Url::parse(&format!("http://{url}")) };
        let mut url = parsed.map_err(TransportError::ProxyUrl)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(TransportError::ProxyScheme);
        }
        url.set_path("");
        url.set_query(None);
        url.set_fragment(None);
        Ok(Self(url))
    }

    /// Sets the credentials from a Secret's `username` and `password`, replacing any in the URL.
    pub fn with_credentials(mut self, username: &[u8], password: &[u8]) -> Result<Self, TransportError> {
        let unusable = TransportError::ProxyCredentials;
        let username = userinfo(username).filter(|name| !name.is_empty()).ok_or(unusable("username"))?;
        let password = userinfo(password).ok_or(unusable("password"))?;
        self.0.set_username(&username).map_err(|()| unusable("username"))?;
        self.0.set_password(Some(&password)).map_err(|()| unusable("password"))?;
        Ok(self)
    }

    /// Scheme, host and port.
    pub fn address(&self) -> Url {
        let mut url = self.0.clone();
        // These fail only for a URL without a host.
        url.set_password(None).and_then(|()| url.set_username("")).ok();
        url
    }

    /// The form that a runner's `http_proxy` variable takes.
    pub fn url_with_credentials(&self) -> SecretString {
        self.0.as_str().trim_end_matches('/').into()
    }
}

impl fmt::Debug for ProxyServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ProxyServer({})", self.0.origin().ascii_serialization())
    }
}

/// Escapes everything, since `Url` would leave a literal `%` to be decoded later.
fn userinfo(bytes: &[u8]) -> Option<String> {
    let text = typed_text::decode(bytes)?;
    // Spaces may belong to a password; a final line break never does.
    let text = text.trim_end_matches(['\r', '\n']);
    Some(url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20"))
}

impl Proxy {
    /// The entries of `no_proxy` one by one, although people put several in one.
    pub fn exclusions(&self) -> impl Iterator<Item = &str> {
        let entries = self.no_proxy.iter().flat_map(|list| list.split(|c: char| c == ',' || c.is_whitespace()));
        entries.filter(|entry| !entry.is_empty())
    }

    pub fn validate(&self) -> Result<(), TransportError> {
        self.rules().map(drop)
    }

    pub(crate) fn rules(&self) -> Result<Vec<reqwest::Proxy>, TransportError> {
        let exclusions = self.exclusions().map(exclusion).collect::<Result<Vec<_>, _>>()?.join(",");
        let http = self.http.iter().map(|server| reqwest::Proxy::http(server.0.clone()));
        let https = self.https.iter().map(|server| reqwest::Proxy::https(server.0.clone()));
        http.chain(https)
            .map(|rule| {
                let rule = rule.map_err(|_| TransportError::ProxyScheme)?;
                Ok(rule.no_proxy(reqwest::NoProxy::from_string(&exclusions)))
            })
            .collect()
    }
}

/// Rewrites the spellings that Go accepts into those that reqwest does. A port is dropped.
fn exclusion(entry: &str) -> Result<&str, TransportError> {
    if entry == "*" {
        return Ok("*,0.0.0.0/0,::/0");
    }
    if let Some((address, prefix)) = entry.split_once('/')
        && let Ok(address) = address.parse::<IpAddr>()
    {
        let bits = if address.is_ipv4() { 32 } else { 128 };
        let valid = prefix.parse::<u8>().is_ok_and(|prefix| prefix <= bits);
        return if valid { Ok(entry) } else { Err(TransportError::NoProxyRange(address)) };
    }
    let host = match entry.rsplit_once(':') {
        Some((host, port)) if entry.parse::<IpAddr>().is_err() && port.parse::<u16>().is_ok() => host,
        _ => entry,
    };
    Ok(host.trim_start_matches(['*', '[']).trim_end_matches(']'))
}
