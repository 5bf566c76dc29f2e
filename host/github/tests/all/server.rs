//! A server that signs anyone in, records requests and otherwise answers as it is told.

use std::{
    collections::VecDeque,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{ConnectInfo, State},
    http::{HeaderMap, Method, Uri},
    response::Response,
};
use paddock_github::{Client, Credentials, Limits, Session, Transport};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch};

pub(crate) const REGISTRATION: &str = "/registration-token";
pub(crate) const EXCHANGE: &str = "/runner-registration";
pub(crate) const SESSION_ID: &str = "0b5f3c1e-8f4a-4c57-9d52-6a1f0e7b2c3d";

#[derive(Clone, Debug)]
pub(crate) struct Seen {
    /// The method, then the path and query.
    pub(crate) line: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
    pub(crate) peer: SocketAddr,
}

impl Seen {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

#[derive(Clone, Default)]
pub(crate) struct Answer {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
    gate: Option<watch::Receiver<bool>>,
    cut: bool,
}

pub(crate) fn status(status: u16) -> Answer {
    Answer { status, ..Answer::default() }
}

pub(crate) fn ok(body: Value) -> Answer {
    status(200).body(body)
}

pub(crate) fn list(items: Value) -> Answer {
    ok(json!({ "count": items.as_array().unwrap().len(), "value": items }))
}

pub(crate) fn exception(code: u16, name: &str) -> Answer {
    let type_name = format!("GitHub.DistributedTask.WebApi.{name}, GitHub.DistributedTask.WebApi");
    status(code).body(format!("\u{feff}{}", json!({ "typeName": type_name, "message": "no" })))
}

impl Answer {
    pub(crate) fn body(self, body: impl ToString) -> Self {
        Self { body: body.to_string(), ..self }
    }

    pub(crate) fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// Is held back until the gate is opened.
    pub(crate) fn behind(self, gate: &watch::Sender<bool>) -> Self {
        Self { gate: Some(gate.subscribe()), ..self }
    }

    /// Breaks the connection in place of a body.
    pub(crate) fn cut(self) -> Self {
        Self { cut: true, ..self }
    }
}

type Script = (String, VecDeque<Answer>);

#[derive(Clone)]
pub(crate) struct Server {
    pub(crate) origin: String,
    scripts: Arc<Mutex<Vec<Script>>>,
    seen: watch::Sender<Vec<Seen>>,
}

impl Server {
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { origin, scripts: Arc::default(), seen: watch::Sender::default() };
        server.on("/access_tokens", [status(201).body(json!({ "token": "installation-secret" }))]);
        server.on(REGISTRATION, [status(201).body(json!({ "token": "registration-secret" }))]);
        server.on(EXCHANGE, [server.grant("admin-secret")]);
        let router = Router::new().fallback(answer).with_state(server.clone());
        tokio::spawn(async { axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>()).await });
        server
    }

    /// Answers requests whose line contains `part`, repeating the last answer. Later scripts win.
    pub(crate) fn on(&self, part: &str, answers: impl IntoIterator<Item = Answer>) {
        self.scripts.lock().unwrap().push((part.to_owned(), answers.into_iter().collect()));
    }

    pub(crate) fn grant(&self, token: &str) -> Answer {
        ok(json!({ "url": format!("{}/tenant/?sig=query-secret", self.origin), "token": token }))
    }

    pub(crate) fn queue(&self, session_id: &str, token: &str) -> Answer {
        ok(json!({
            "sessionId": session_id,
            "messageQueueUrl": format!("{}/queue?sig=query-secret", self.origin),
            "messageQueueAccessToken": token,
            "statistics": { "totalAssignedJobs": 4 },
        }))
    }

    pub(crate) fn seen(&self, part: &str) -> Vec<Seen> {
        self.seen.borrow().iter().filter(|seen| seen.line.contains(part)).cloned().collect()
    }

    pub(crate) fn count(&self, part: &str) -> usize {
        self.seen(part).len()
    }

    pub(crate) fn last(&self) -> Seen {
        self.seen("").pop().unwrap()
    }

    pub(crate) async fn wait_for(&self, count: usize, part: &str) {
        let enough = |seen: &Vec<Seen>| seen.iter().filter(|seen| seen.line.contains(part)).count() >= count;
        soon(self.seen.subscribe().wait_for(enough)).await.unwrap();
    }

    pub(crate) fn client(&self) -> Client {
        self.client_with(limits())
    }

    pub(crate) fn client_with(&self, limits: Limits) -> Client {
        Client::with_limits(format!("{}/acme", self.origin).parse().unwrap(), token(), &direct(), limits)
    }

    pub(crate) async fn session(&self, client: &Client) -> Session {
        self.on("/7/sessions?", [self.queue(SESSION_ID, "queue-secret")]);
        client.open_session(7, "controller-0").await.unwrap()
    }
}

async fn answer(
    State(server): State<Server>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let line = format!("{method} {uri}");
    let answer = {
        let mut scripts = server.scripts.lock().unwrap();
        match scripts.iter_mut().rfind(|(part, _)| line.contains(part)) {
            Some((_, answers)) if answers.len() > 1 => answers.pop_front().unwrap(),
            Some((_, answers)) => answers[0].clone(),
            None => status(418),
        }
    };
    let body = serde_json::from_slice(&body).unwrap_or_default();
    server.seen.send_modify(|seen| seen.push(Seen { line, headers, body, peer }));
    if let Some(mut gate) = answer.gate {
        let _ = gate.wait_for(|open| *open).await;
    }
    let head = answer
        .headers
        .into_iter()
        .fold(Response::builder().status(answer.status), |head, (name, value)| head.header(name, value));
    let broken = futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("cut"))]);
    head.body(if answer.cut { Body::from_stream(broken) } else { answer.body.into() }).unwrap()
}

/// Turns a hang into a failure.
pub(crate) async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(25), future).await.expect("it never happened")
}

/// Pauses that no test waits for, and a memory that no test outlasts.
pub(crate) fn limits() -> Limits {
    Limits { retry_pause: Duration::from_millis(1), refusal_memory: Duration::from_secs(3600), ..Limits::default() }
}

/// Ignores any proxy in the environment of whoever runs the tests.
pub(crate) fn direct() -> Transport {
    Transport::new(Some(&Default::default()), None).unwrap()
}

pub(crate) fn token() -> Credentials {
    Credentials::from_secret(&[("github_token".into(), b"pat-secret".into())].into()).unwrap()
}
