//! The scale set protocol, spoken by hand.

use anyhow::{Context, Result, ensure};
use paddock_sandbox::github::{GitHub, Workload};
use paddock_sandbox::{Agent, News};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

pub(crate) const SETS: &str = "runtime/runnerscalesets";
pub(crate) const AGENTS: &str = "distributedtask/pools/0/agents";

pub(crate) fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}

pub(crate) fn http() -> Result<reqwest::Client> {
    Ok(builder().build()?)
}

/// The status, and the body if it is JSON.
pub(crate) async fn send(request: RequestBuilder) -> Result<(u16, Value)> {
    let response = request.send().await?;
    let status = response.status().as_u16();
    Ok((status, serde_json::from_slice(&response.bytes().await?).unwrap_or_default()))
}

pub(crate) fn text(value: &Value) -> Result<String> {
    Ok(value.as_str().with_context(|| format!("{value} is no string"))?.to_owned())
}

/// `scope` is `orgs/NAME` or the like.
pub(crate) fn registration_url(github: &GitHub, scope: &str) -> String {
    format!("{}/api/v3/{scope}/actions/runners/registration-token", github.base_url())
}

pub(crate) struct Admin {
    pub url: String,
    pub token: String,
}

impl Admin {
    pub(crate) async fn sign_in(github: &GitHub, organisation: &str, token: &str) -> Result<Self> {
        let url = registration_url(github, &format!("orgs/{organisation}"));
        let (_, registration) = send(http()?.post(url).bearer_auth(token)).await?;
        let request = http()?
            .post(format!("{}/api/v3/actions/runner-registration", github.base_url()))
            .header("authorization", format!("RemoteAuth {}", text(&registration["token"])?))
            .json(&json!({"url": github.url(organisation), "runner_event": "register"}));
        let (_, service) = send(request).await?;
        Ok(Self { url: text(&service["url"])?, token: text(&service["token"])? })
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> Result<RequestBuilder> {
        let request = http()?.request(method, format!("{}_apis/{path}", self.url));
        Ok(request.query(&[("api-version", "6.0-preview")]))
    }

    pub(crate) async fn call(&self, method: Method, path: &str, body: Value) -> Result<(u16, Value)> {
        send(self.request(method, path)?.bearer_auth(&self.token).json(&body)).await
    }
}

/// A GitHub on which `acme` has scale set 1, named `ci`, with an open session.
pub(crate) struct Listening {
    pub github: GitHub,
    pub admin: Admin,
    pub session: Value,
}

impl Listening {
    pub(crate) async fn start() -> Result<Self> {
        let github = GitHub::start().await?;
        github.configure(|github| github.poll_hold = std::time::Duration::from_millis(10));
        let admin = Admin::sign_in(&github, "acme", &github.token("acme").value).await?;
        admin.call(Method::POST, SETS, json!({"name": "ci", "runnerGroupId": 1})).await?;
        let mut this = Self { github, admin, session: Value::Null };
        this.session = this.open_session().await?.1;
        Ok(this)
    }

    pub(crate) fn jobs() -> Workload {
        Workload::new("acme", "ci")
    }

    pub(crate) async fn open_session(&self) -> Result<(u16, Value)> {
        self.admin.call(Method::POST, &format!("{SETS}/1/sessions"), json!({"ownerName": "t"})).await
    }

    pub(crate) async fn on_session(&self, method: Method) -> Result<(u16, Value)> {
        let path = format!("{SETS}/1/sessions/{}", text(&self.session["sessionId"])?);
        self.admin.call(method, &path, Value::Null).await
    }

    pub(crate) fn queue_token(&self) -> Result<String> {
        text(&self.session["messageQueueAccessToken"])
    }

    pub(crate) async fn poll(&self, cursor: u64, capacity: usize) -> Result<(u16, Value)> {
        let request = http()?
            .get(text(&self.session["messageQueueUrl"])?)
            .query(&[("lastMessageId", cursor)])
            .header("x-scalesetmaxcapacity", capacity)
            .bearer_auth(self.queue_token()?);
        send(request).await
    }

    pub(crate) async fn acknowledge(&self, message: &Value) -> Result<()> {
        let url = text(&self.session["messageQueueUrl"])?;
        let url = url.replace('?', &format!("/{}?", message["messageId"]));
        let (status, _) = send(http()?.delete(url).bearer_auth(self.queue_token()?)).await?;
        ensure!(status == 204, "acknowledging gave {status}");
        Ok(())
    }

    /// Polls and acknowledges. Returns the events and the statistics.
    pub(crate) async fn receive(&self, capacity: usize) -> Result<(Vec<Value>, Value)> {
        let (_, message) = self.poll(0, capacity).await?;
        self.acknowledge(&message).await?;
        Ok((serde_json::from_str(&text(&message["body"])?)?, message["statistics"].clone()))
    }

    pub(crate) async fn register(&self, name: &str) -> Result<(u16, Value)> {
        let path = format!("{SETS}/1/generatejitconfig");
        self.admin.call(Method::POST, &path, json!({"name": name, "workFolder": ""})).await
    }

    pub(crate) async fn jit_config(&self, name: &str) -> Result<String> {
        text(&self.register(name).await?.1["encodedJITConfig"])
    }

    pub(crate) async fn connect_runner(&self, name: &str) -> Result<Agent> {
        let mut agent = Agent::connect(&self.jit_config(name).await?).await?;
        ensure!(agent.next().await? == News::Listening);
        Ok(agent)
    }

    pub(crate) async fn remove_runner(&self, id: u64) -> Result<(u16, Value)> {
        self.admin.call(Method::DELETE, &format!("{AGENTS}/{id}"), Value::Null).await
    }
}

pub(crate) fn assert_exception((status, body): (u16, Value), expected: u16, name: &str) {
    assert_eq!(status, expected, "{body}");
    assert!(body["typeName"].as_str().is_some_and(|full| full.contains(name)), "{body}");
}
