//! The scale set protocol, spoken by hand: to test the simulator, and to play another controller.

use std::borrow::Borrow;

use anyhow::{Context, Result, ensure};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::github::{GitHub, Workload};
use crate::{Agent, News};

pub const SETS: &str = "runtime/runnerscalesets";
pub const AGENTS: &str = "distributedtask/pools/0/agents";

pub fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}

pub fn http() -> Result<reqwest::Client> {
    Ok(builder().build()?)
}

/// The status, and the body if it is JSON.
pub async fn send(request: RequestBuilder) -> Result<(u16, Value)> {
    let response = request.send().await?;
    let status = response.status().as_u16();
    Ok((status, serde_json::from_slice(&response.bytes().await?).unwrap_or_default()))
}

pub fn text(value: &Value) -> Result<String> {
    Ok(value.as_str().with_context(|| format!("{value} is no string"))?.to_owned())
}

/// `scope` is `orgs/NAME` or the like.
pub fn registration_url(github: &GitHub, scope: &str) -> String {
    format!("{}/api/v3/{scope}/actions/runners/registration-token", github.base_url())
}

pub struct Admin {
    pub url: String,
    pub token: String,
}

impl Admin {
    pub async fn sign_in(github: &GitHub, organisation: &str, token: &str) -> Result<Self> {
        let url = registration_url(github, &format!("orgs/{organisation}"));
        let (_, registration) = send(http()?.post(url).bearer_auth(token)).await?;
        let request = http()?
            .post(format!("{}/api/v3/actions/runner-registration", github.base_url()))
            .header("authorization", format!("RemoteAuth {}", text(&registration["token"])?))
            .json(&json!({"url": github.url(organisation), "runner_event": "register"}));
        let (_, service) = send(request).await?;
        Ok(Self { url: text(&service["url"])?, token: text(&service["token"])? })
    }

    pub fn request(&self, method: Method, path: &str) -> Result<RequestBuilder> {
        let request = http()?.request(method, format!("{}_apis/{path}", self.url));
        Ok(request.query(&[("api-version", "6.0-preview")]))
    }

    pub async fn call(&self, method: Method, path: &str, body: Value) -> Result<(u16, Value)> {
        send(self.request(method, path)?.bearer_auth(&self.token).json(&body)).await
    }
}

/// A GitHub on which `acme` has scale set 1, named `ci`, with an open session.
pub struct Listening<G = GitHub> {
    pub github: G,
    pub admin: Admin,
    pub session: Value,
}

impl Listening {
    pub async fn start() -> Result<Self> {
        let github = GitHub::start().await?;
        github.configure(|github| github.poll_hold = std::time::Duration::from_millis(10));
        Self::on(github).await
    }

    pub fn jobs() -> Workload {
        Workload::new("acme", "ci")
    }
}

impl<G: Borrow<GitHub>> Listening<G> {
    /// On a GitHub that has no scale set yet.
    pub async fn on(github: G) -> Result<Self> {
        let admin = Admin::sign_in(github.borrow(), "acme", &github.borrow().token("acme").value).await?;
        admin.call(Method::POST, SETS, json!({"name": "ci", "runnerGroupId": 1})).await?;
        let mut this = Self { github, admin, session: Value::Null };
        this.session = this.open_session().await?.1;
        Ok(this)
    }

    pub async fn open_session(&self) -> Result<(u16, Value)> {
        self.admin.call(Method::POST, &format!("{SETS}/1/sessions"), json!({"ownerName": "t"})).await
    }

    pub async fn on_session(&self, method: Method) -> Result<(u16, Value)> {
        let path = format!("{SETS}/1/sessions/{}", text(&self.session["sessionId"])?);
        self.admin.call(method, &path, Value::Null).await
    }

    pub async fn close_session(&self) -> Result<()> {
        let (status, _) = self.on_session(Method::DELETE).await?;
        ensure!(status == 204, "closing the session gave {status}");
        Ok(())
    }

    pub fn queue_token(&self) -> Result<String> {
        text(&self.session["messageQueueAccessToken"])
    }

    pub async fn poll(&self, cursor: u64, capacity: usize) -> Result<(u16, Value)> {
        let request = http()?
            .get(text(&self.session["messageQueueUrl"])?)
            .query(&[("lastMessageId", cursor)])
            .header("x-scalesetmaxcapacity", capacity)
            .bearer_auth(self.queue_token()?);
        send(request).await
    }

    pub async fn acknowledge(&self, message: &Value) -> Result<()> {
        let url = text(&self.session["messageQueueUrl"])?;
        let url = url.replace('?', &format!("/{}?", message["messageId"]));
        let (status, _) = send(http()?.delete(url).bearer_auth(self.queue_token()?)).await?;
        ensure!(status == 204, "acknowledging gave {status}");
        Ok(())
    }

    /// Polls and acknowledges. Returns the events and the statistics.
    pub async fn receive(&self, capacity: usize) -> Result<(Vec<Value>, Value)> {
        let (_, message) = self.poll(0, capacity).await?;
        self.acknowledge(&message).await?;
        Ok((serde_json::from_str(&text(&message["body"])?)?, message["statistics"].clone()))
    }

    pub async fn register(&self, name: &str) -> Result<(u16, Value)> {
        let path = format!("{SETS}/1/generatejitconfig");
        self.admin.call(Method::POST, &path, json!({"name": name, "workFolder": ""})).await
    }

    pub async fn jit_config(&self, name: &str) -> Result<String> {
        text(&self.register(name).await?.1["encodedJITConfig"])
    }

    pub async fn connect_runner(&self, name: &str) -> Result<Agent> {
        let mut agent = Agent::connect(&self.jit_config(name).await?).await?;
        ensure!(agent.next().await? == News::Listening);
        Ok(agent)
    }

    pub async fn remove_runner(&self, id: u64) -> Result<(u16, Value)> {
        self.admin.call(Method::DELETE, &format!("{AGENTS}/{id}"), Value::Null).await
    }
}
