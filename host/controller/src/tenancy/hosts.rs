//! Lists of allowed hosts.

use std::{fmt, str::FromStr};

use paddock_plan::Problem;
use url::{Host, Url};

/// Empty for any host.
#[derive(Clone, Debug, Default)]
pub struct Hosts(pub Vec<HostPattern>);

/// Without a port, any port. Names are compared as written and never resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostPattern {
    Exact(Host, Option<u16>),
    /// Every name under a domain, but not the domain itself.
    Below(String, Option<u16>),
    /// Matches nothing, so that a list of only this allows no host.
    None,
}

impl Hosts {
    pub(super) fn admit(&self, url: &Url, field: &str, flag: &str) -> Result<(), Problem> {
        if self.0.is_empty() || self.0.iter().any(|pattern| pattern.matches(url)) {
            return Ok(());
        }
        let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
        let allowed = self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let message = format!(
            "{field} names {host}, and the controller allows {allowed}. \
             Change that field, or ask the controller's operator to add the host to {flag}."
        );
        Err(Problem::stalled("HostNotAllowed", message))
    }
}

impl HostPattern {
    fn matches(&self, url: &Url) -> bool {
        let at = |port: &Option<u16>| port.is_none() || *port == url.port_or_known_default();
        match self {
            Self::Exact(host, port) => at(port) && url.host().is_some_and(|found| found.to_owned() == *host),
            Self::Below(domain, port) => {
                at(port) && url.domain().and_then(|name| name.strip_suffix(domain)).is_some_and(|l| l.ends_with('.'))
            }
            Self::None => false,
        }
    }
}

impl FromStr for HostPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "write HOST, HOST:PORT, *.DOMAIN or none, with no scheme or path";
        let text = text.trim();
        if text == "none" {
            return Ok(Self::None);
        }
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| FORM)?)),
            None => (text, None),
        };
        let below = name.strip_prefix("*.");
        match (Host::parse(below.unwrap_or(name)).map_err(|_| FORM)?, below) {
            (Host::Domain(name), _) if name.contains(['*', ',']) || name.starts_with('.') => Err(FORM),
            (Host::Domain(domain), Some(_)) => Ok(Self::Below(domain, port)),
            (_, Some(_)) => Err(FORM),
            (host, None) => Ok(Self::Exact(host, port)),
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, port) = match self {
            Self::Exact(host, port) => (host.to_string(), *port),
            Self::Below(domain, port) => (format!("*.{domain}"), *port),
            Self::None => ("none".into(), None),
        };
        f.write_str(&name)?;
        port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_labels_and_its_port() {
        for (pattern, url, expected) in [
            (" Git.Example ", "https://git.example:8443/acme", true),
            ("git.example", "https://git.example.test/acme", false),
            ("git.example", "https://a.git.example/acme", false),
            ("git.example:443", "https://git.example/acme", true),
            ("git.example:443", "http://git.example/acme", false),
            ("*.corp.example", "https://a.b.corp.example/acme", true),
            ("*.corp.example", "https://corp.example/acme", false),
            ("*.corp.example", "https://notcorp.example/acme", false),
            ("[::1]", "http://[0:0::1]:3128", true),
            ("[::1]:80", "http://[::1]:3128", false),
            ("none", "http://none", false),
        ] {
            let matches = pattern.parse::<HostPattern>().unwrap().matches(&url.parse().unwrap());
            assert_eq!(matches, expected, "{pattern} {url}");
        }
    }

    #[test]
    fn what_could_never_match_is_refused() {
        for text in ["", "*", "https://git.example", "git.example/acme", ".example", "a.*.example", "a:port", "::1"] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }
}
