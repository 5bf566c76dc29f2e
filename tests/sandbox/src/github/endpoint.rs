//! Which call a request is, and what it carries.

use std::collections::HashMap;
use std::str::FromStr;

use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use super::reply::Reply;

/// A call of the scale set protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Endpoint {
    InstallationToken,
    RegistrationToken,
    /// Trades a registration token for the service's URL and an admin token.
    RunnerRegistration,
    FindGroup,
    FindScaleSet,
    GetScaleSet,
    CreateScaleSet,
    UpdateScaleSet,
    DeleteScaleSet,
    GenerateJitConfig,
    GetRunner,
    FindRunner,
    RemoveRunner,
    CreateSession,
    RefreshSession,
    DeleteSession,
    AcquireJobs,
    Poll,
    Acknowledge,
}

pub(super) struct Request {
    pub endpoint: Endpoint,
    /// The organisation, repository or enterprise in the path; empty where there is none.
    pub owner: String,
    /// The path's variable segments, in order.
    ids: Vec<String>,
    query: HashMap<String, String>,
    headers: HeaderMap,
    body: Bytes,
}

/// An owner as one segment of the service's and the queue's URLs.
pub(super) fn tenant_segment(owner: &str) -> String {
    owner.replace('/', "~")
}

impl Request {
    pub(super) fn parse(parts: Parts, body: Bytes) -> Option<Self> {
        let path: Vec<_> = parts.uri.path().split('/').skip(1).collect();
        let (endpoint, owner, ids) = route(parts.method.as_str(), &path)?;
        Some(Self {
            endpoint,
            owner: owner.replace('~', "/").to_lowercase(),
            ids: ids.into_iter().map(str::to_owned).collect(),
            query: axum::extract::Query::try_from_uri(&parts.uri).ok()?.0,
            headers: parts.headers,
            body,
        })
    }

    pub(super) fn id<T: FromStr>(&self, position: usize) -> Result<T, Reply> {
        let id = self.ids.get(position).and_then(|id| id.parse().ok());
        id.ok_or_else(|| Reply::bad_request("The path holds a malformed id."))
    }

    pub(super) fn query(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The token presented under `scheme`; empty if there is none.
    pub(super) fn token(&self, scheme: &str) -> &str {
        let presented = self.header("authorization").and_then(|value| value.split_once(' '));
        presented.filter(|(s, _)| s.eq_ignore_ascii_case(scheme)).map_or("", |(_, token)| token)
    }

    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T, Reply> {
        if !self.header("content-type").is_some_and(|kind| kind.starts_with("application/json")) {
            return Err(Reply::exception(415, "UnsupportedMediaTypeException", "Send JSON."));
        }
        serde_json::from_slice(&self.body).map_err(|error| Reply::bad_request(&error.to_string()))
    }
}

fn route<'a>(method: &str, path: &[&'a str]) -> Option<(Endpoint, String, Vec<&'a str>)> {
    use Endpoint::*;
    Some(match (method, path) {
        ("POST", ["api", "v3", "app", "installations", id, "access_tokens"]) => {
            (InstallationToken, String::new(), vec![id])
        }
        ("POST", ["api", "v3", "actions", "runner-registration"]) => (RunnerRegistration, String::new(), vec![]),
        ("POST", ["api", "v3", scope @ .., "actions", "runners", "registration-token"]) => {
            let owner = match scope {
                ["orgs", owner @ ..] if owner.len() == 1 => owner,
                ["repos", owner @ ..] if owner.len() == 2 => owner,
                ["enterprises", _] => scope,
                _ => return None,
            };
            (RegistrationToken, owner.join("/"), vec![])
        }
        ("GET", ["_queues", owner, set, session]) => (Poll, (*owner).into(), vec![set, session]),
        ("DELETE", ["_queues", owner, set, session, message]) => {
            (Acknowledge, (*owner).into(), vec![set, session, message])
        }
        (_, ["_services", owner, "_apis", rest @ ..]) => {
            let (endpoint, ids) = route_service(method, rest)?;
            (endpoint, (*owner).into(), ids)
        }
        _ => return None,
    })
}

fn route_service<'a>(method: &str, path: &[&'a str]) -> Option<(Endpoint, Vec<&'a str>)> {
    use Endpoint::*;
    Some(match path.strip_suffix(&[""]).unwrap_or(path) {
        ["runtime", "runnergroups"] if method == "GET" => (FindGroup, vec![]),
        ["runtime", "runnerscalesets", rest @ ..] => match (method, rest) {
            ("GET", []) => (FindScaleSet, vec![]),
            ("POST", []) => (CreateScaleSet, vec![]),
            ("GET", [set]) => (GetScaleSet, vec![set]),
            ("PATCH", [set]) => (UpdateScaleSet, vec![set]),
            ("DELETE", [set]) => (DeleteScaleSet, vec![set]),
            ("POST", [set, "generatejitconfig"]) => (GenerateJitConfig, vec![set]),
            ("POST", [set, "acquirejobs"]) => (AcquireJobs, vec![set]),
            ("POST", [set, "sessions"]) => (CreateSession, vec![set]),
            ("PATCH", [set, "sessions", session]) => (RefreshSession, vec![set, session]),
            ("DELETE", [set, "sessions", session]) => (DeleteSession, vec![set, session]),
            _ => return None,
        },
        ["distributedtask", "pools", "0", "agents", rest @ ..] => match (method, rest) {
            ("GET", []) => (FindRunner, vec![]),
            ("GET", [runner]) => (GetRunner, vec![runner]),
            ("DELETE", [runner]) => (RemoveRunner, vec![runner]),
            _ => return None,
        },
        _ => return None,
    })
}
