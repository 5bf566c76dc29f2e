//! How a scale set reaches GitHub: its proxy and the CAs that it trusts.

use std::{
    collections::HashMap,
    fmt,
    net::IpAddr,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use reqwest::redirect;
use sha2::{Digest, Sha256};

use crate::{Proxy, tls::Trust};

const USER_AGENT: &str = concat!("paddock/", env!("CARGO_PKG_VERSION"));
const MAX_REDIRECTS: usize = 5;

/// A validated proxy and CA bundle, with a pool of connections that its clones share.
///
/// Building one reads no file, and equal bundles are parsed and stored once.
#[derive(Clone)]
pub struct Transport {
    pub(crate) pool: Arc<reqwest::Client>,
}

/// The transports in use, one for each distinct proxy and CA bundle.
///
/// With a pool for each scale set, each would keep its own spare connections. Sharing is safe: tokens go with
/// requests, a proxy's credentials are part of the key, and no request waits for another's connection.
#[derive(Default)]
pub struct Transports(Mutex<HashMap<Route, Weak<reqwest::Client>>>);

#[derive(PartialEq, Eq, Hash)]
struct Route {
    proxy: Option<Proxy>,
    ca_digest: Option<[u8; 32]>,
}

/// Why proxy or CA settings are unusable. It never quotes a URL, which may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TransportError {
    #[error("the proxy URL is invalid ({0}): write it as http://host:port")]
    ProxyUrl(url::ParseError),
    #[error("the proxy URL's scheme is not supported: use http:// or https://")]
    ProxyScheme,
    #[error("the proxy's {0} is missing or is not text: correct that key of its Secret")]
    ProxyCredentials(&'static str),
    #[error("the noProxy range at {0} has an invalid prefix length: write it like 10.0.0.0/8")]
    NoProxyRange(IpAddr),
    #[error("the CA bundle holds no certificate: give PEM, which starts with -----BEGIN CERTIFICATE-----")]
    NoCertificate,
    #[error("certificate {0} of the CA bundle is cut short or damaged: replace or remove it")]
    DamagedCertificate(usize),
    #[error("cannot set up an HTTP client: {0}")]
    Setup(String),
}

impl Transport {
    /// With no `proxy`, the process's `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` apply. Every
    /// certificate of `extra_ca_pem` is trusted beside the system's, of which there may be none.
    pub fn new(proxy: Option<&Proxy>, extra_ca_pem: Option<&[u8]>) -> Result<Self, TransportError> {
        let trust = extra_ca_pem.map_or_else(|| Ok(Trust::system()), Trust::with_bundle)?;
        let tls = trust.client_config().map_err(|error| TransportError::Setup(error.to_string()))?;
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            // Over HTTP/2, long polls would use up one connection's streams, and a connection that
            // died in silence would be used again after each timeout.
            .http1_only()
            // Shorter than the minute after which load balancers commonly drop a connection.
            .pool_idle_timeout(Duration::from_secs(45))
            .user_agent(USER_AGENT)
            .referer(false)
            .redirect(redirect::Policy::custom(within_origin));
        if let Some(proxy) = proxy {
            builder = proxy.rules()?.into_iter().fold(builder.no_proxy(), reqwest::ClientBuilder::proxy);
        }
        let pool = builder.build().map_err(|error| TransportError::Setup(error.to_string()))?;
        Ok(Self { pool: Arc::new(pool) })
    }
}

impl Transports {
    /// As [`Transport::new`], unless an equal one is in use.
    pub fn get(&self, proxy: Option<&Proxy>, extra_ca_pem: Option<&[u8]>) -> Result<Transport, TransportError> {
        let route = Route { proxy: proxy.cloned(), ca_digest: extra_ca_pem.map(|pem| Sha256::digest(pem).into()) };
        let mut pools = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pool) = pools.get(&route).and_then(Weak::upgrade) {
            return Ok(Transport { pool });
        }
        let transport = Transport::new(proxy, extra_ca_pem)?;
        pools.retain(|_, pool| pool.strong_count() > 0);
        pools.insert(route, Arc::downgrade(&transport.pool));
        Ok(transport)
    }
}

/// GitHub redirects within its host for a renamed repository. Nothing is sent anywhere else.
fn within_origin(attempt: redirect::Attempt<'_>) -> redirect::Action {
    let same_origin = attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
    if same_origin && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").finish_non_exhaustive()
    }
}
