//! What a failure means and what to do about it, in words that are ours and not the server's.

use std::{error::Error as StdError, io, iter, time::Duration};

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use rustls::CertificateError;
use url::{Position, Url};

use crate::{
    Error,
    ErrorKind::{self, *},
    http::Reply,
    json::{self, Object},
    operation::Operation::{self, *},
};

/// GitHub's longest rate limit window. A header that asks for more is wrong.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Parts of an error's `typeName`, which decide its meaning whatever the status.
const EXCEPTIONS: [(&str, ErrorKind); 9] = [
    ("AgentExistsException", NameTaken),
    ("RunnerScaleSetExistsException", NameTaken),
    ("AgentNotFoundException", NotFound),
    ("RunnerGroupNotFoundException", NotFound),
    ("JobStillRunningException", JobStillRunning),
    ("SessionConflictException", SessionConflict),
    ("SessionExpiredException", SessionGone),
    ("SessionNotFoundException", SessionGone),
    ("RunnerScaleSetNotFoundException", ScaleSetGone),
];

/// Explains a reply whose status is not 2xx.
pub(crate) fn refusal(reply: &Reply) -> Error {
    let body = json::parse(&reply.body);
    let field = |name| body.as_ref().and_then(Object::new).and_then(|body| body.text(name)).unwrap_or_default();
    let (operation, status) = (reply.operation, reply.status.as_u16());
    let wait = requested_wait(reply);

    // A caller takes "not found" for "already gone", which a failed sign-in must never suggest.
    let named = EXCEPTIONS.iter().find(|(name, _)| !operation.is_sign_in() && field("typeName").contains(name));
    let throttled = status == 429 || (status == 403 && (wait.is_some() || field("message").contains("rate limit")));
    let kind = match named {
        Some(&(_, kind)) => kind,
        None if throttled => RateLimited,
        None => kind_of_status(operation, status),
    };
    let (cause, remedy) = wording(kind, operation, status);
    reply
        .error(kind, format!("{cause} (HTTP {status}); {remedy}"))
        .lasting(wait.filter(|_| matches!(kind, RateLimited | Transient)))
}

fn kind_of_status(operation: Operation, status: u16) -> ErrorKind {
    match (operation, status) {
        (_, 407) => Proxy,
        (_, 501) => Rejected,
        (_, 408 | 500..) => Transient,
        (_, ..=399) => BadReply,
        (Poll | Acknowledge | Acquire, 401 | 403 | 404 | 410)
        | (RefreshSession, 400 | 404 | 409 | 410)
        | (DeleteSession, 404 | 410) => SessionGone,
        // GitHub answers 404 for what the credentials may not see.
        (_, 401 | 403) | (InstallationToken | RegistrationToken | ServiceToken, 404) => CredentialsRefused,
        (GetScaleSet | UpdateScaleSet | DeleteScaleSet | GenerateJitConfig | OpenSession, 404) => ScaleSetGone,
        (_, 404) => NotFound,
        (CreateScaleSet | UpdateScaleSet | GenerateJitConfig, 409) => NameTaken,
        (RemoveRunner, 409) => JobStillRunning,
        (OpenSession, 409) => SessionConflict,
        _ => Rejected,
    }
}

fn wording(kind: ErrorKind, operation: Operation, status: u16) -> (&'static str, &'static str) {
    match (kind, operation, status) {
        (CredentialsRefused, InstallationToken, 401) => (
            "GitHub refused the App's signature",
            "check that github_app_private_key is a current key of github_app_id, and that this machine's clock is right",
        ),
        (CredentialsRefused, InstallationToken, _) => (
            "the App has no such installation, or it is suspended",
            "check github_app_installation_id, and that the App is installed where githubConfigUrl points",
        ),
        (CredentialsRefused, RegistrationToken, 401) => {
            ("GitHub refused the token", "it is wrong, expired or revoked, so replace it in the Secret")
        }
        (CredentialsRefused, RegistrationToken, 404) => (
            "githubConfigUrl does not exist, or the credentials cannot see it",
            "check its spelling, and give the token or App access to it",
        ),
        (CredentialsRefused, ..) => (
            "GitHub denied the credentials access",
            "let them manage self-hosted runners at githubConfigUrl, and check that Actions is enabled there and any single sign-on or IP allow list admits them",
        ),
        (NotFound, GetRunner | RemoveRunner, _) => ("GitHub has no such runner", "it needs a new registration"),
        (NotFound, ..) => {
            ("GitHub does not know the runner group, or has no scale sets", "check runnerGroup and githubConfigUrl")
        }
        (ScaleSetGone, ..) => ("the scale set no longer exists on GitHub", "it has to be registered again"),
        (NameTaken, GenerateJitConfig, _) => {
            ("GitHub already has a runner of that name", "remove it or use another name")
        }
        (NameTaken, ..) => {
            ("the runner group already has a scale set of that name", "choose another runnerScaleSetName")
        }
        (JobStillRunning, ..) => ("a job is still running", "wait for it to end"),
        (SessionConflict, ..) => (
            "another listener holds the scale set's session",
            "stop any other controller that serves this scale set, or wait for an abandoned session to expire",
        ),
        (SessionGone, ..) => ("the message session has ended", "a new one has to be opened"),
        (RateLimited, ..) => {
            ("GitHub's rate limit is used up", "wait for it to reset, or use credentials that less else shares")
        }
        (Transient, ..) => ("GitHub or a gateway before it failed", "if this lasts, check GitHub's status"),
        (Proxy | Tls, ..) => ("the proxy asks for credentials", "check the proxy's credentialSecretRef"),
        (BadReply, ..) => {
            ("the server redirects to another host, or without end", "set githubConfigUrl to the server's own address")
        }
        (Rejected, ..) => (
            "GitHub rejected the request",
            "check the scale set's name, labels and runner group, and that the server supports scale sets",
        ),
    }
}

/// Reads `Retry-After`, or else the reset time of a used-up rate limit.
fn requested_wait(reply: &Reply) -> Option<Duration> {
    let date = |text: &str| DateTimeParser::new().parse_timestamp(text).ok();
    // By the server's clock, so that drift in ours does not matter.
    let now = reply.header("date").and_then(date).unwrap_or_else(Timestamp::now);
    let until = |time: Timestamp| Duration::try_from(time.duration_since(now)).unwrap_or_default();

    let retry_after = reply
        .header("retry-after")
        .and_then(|text| text.parse().ok().map(Duration::from_secs).or_else(|| date(text).map(until)));
    let reset = || {
        reply.header("x-ratelimit-remaining").filter(|&left| left == "0")?;
        Timestamp::from_second(reply.header("x-ratelimit-reset")?.parse().ok()?).ok().map(until)
    };
    retry_after.or_else(reset).map(|wait| wait.min(LONGEST_WAIT))
}

pub(crate) fn timeout(operation: Operation, url: &Url, deadline: Duration) -> Error {
    Error::new(Transient, operation, unanswered(url, deadline))
}

pub(crate) fn unanswered(url: &Url, deadline: Duration) -> String {
    format!("{} did not answer within {deadline:?}; {CHECK_NETWORK}", authority(url))
}

const CHECK_NETWORK: &str = "if this lasts, check the network, firewall and proxy";
/// The same number on Linux and macOS. `io::ErrorKind` has no stable name for it.
const EMFILE: i32 = 24;

pub(crate) fn network(operation: Operation, url: &Url, error: &reqwest::Error) -> Error {
    let (kind, explanation) = unreached(url, error, "give the CA's certificate in githubServerTLS");
    let failure = Error::new(kind, operation, explanation);
    if error.is_connect() { failure.unsent() } else { failure }
}

/// Explains a request that got no whole reply. The library's own text would quote the URL.
pub(crate) fn unreached(url: &Url, error: &reqwest::Error, trust_remedy: &str) -> (ErrorKind, String) {
    let host = authority(url);
    let causes = || iter::successors(Some(error as &(dyn StdError + 'static)), |&cause| underlying(cause));
    // hyper-util does not export the type of these errors.
    let tunnel = |what: &str| {
        causes()
            .any(|cause| cause.to_string().strip_prefix("tunnel error: ").is_some_and(|rest| rest.starts_with(what)))
    };
    let tls = causes().find_map(|cause| cause.downcast_ref::<rustls::Error>()).filter(|_| error.is_connect());

    if causes().any(|cause| cause.downcast_ref().and_then(io::Error::raw_os_error) == Some(EMFILE)) {
        (Transient, format!("this process has too many open files to connect to {host}; raise its hard limit on them"))
    } else if let Some(tls) = tls {
        (Tls, handshake(host, tls, trust_remedy))
    } else if tunnel("proxy authorization") {
        (Proxy, "the proxy asks for credentials (HTTP 407); check the proxy's credentialSecretRef".to_owned())
    } else if tunnel("unsuccessful") {
        (Proxy, format!("the proxy would not connect to {host}; allow that host there, or add it to noProxy"))
    } else if tunnel("") {
        (Transient, format!("the proxy for {host} cannot be reached; check the proxy's URL"))
    } else if error.is_dns() {
        (Transient, format!("the name of {host}, or of its proxy, does not resolve; check its spelling and DNS"))
    } else if error.is_connect() {
        (Transient, format!("{host}, or its proxy, accepts no connection; {CHECK_NETWORK}"))
    } else {
        (Transient, format!("the connection to {host} was cut; {CHECK_NETWORK}"))
    }
}

/// `io::Error::source` skips the error that it wraps.
fn underlying<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}

fn handshake(host: &str, error: &rustls::Error, trust_remedy: &str) -> String {
    use CertificateError::*;

    let rustls::Error::InvalidCertificate(error) = error else {
        return format!(
            "the TLS handshake with {host} failed; check that it, and any https:// proxy, speaks TLS 1.2 or later on that port"
        );
    };
    let problem = match error {
        Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. } => {
            "has expired or is not valid yet; renew it, or correct this machine's clock"
        }
        NotValidForName | NotValidForNameContext { .. } => {
            "is for another name; use a name that is among its subject alternative names"
        }
        _ => &format!("is not signed by a trusted CA; {trust_remedy}"),
    };
    format!("the certificate of {host} {problem}")
}

fn authority(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

#[cfg(test)]
mod tests {
    use reqwest::dns::{Name, Resolve, Resolving};

    use super::*;

    struct OutOfFiles;

    impl Resolve for OutOfFiles {
        fn resolve(&self, _: Name) -> Resolving {
            Box::pin(async { Err(io::Error::from_raw_os_error(EMFILE).into()) })
        }
    }

    #[tokio::test]
    async fn running_out_of_files_is_not_blamed_on_the_network() {
        let url = Url::parse("http://github.invalid").unwrap();
        let client = reqwest::Client::builder().no_proxy().dns_resolver(OutOfFiles).build().unwrap();
        let error = client.get(url.clone()).send().await.unwrap_err();

        let (kind, explanation) = unreached(&url, &error, "");
        assert_eq!(kind, Transient);
        assert!(explanation.contains("too many open files"), "{explanation}");
    }
}
