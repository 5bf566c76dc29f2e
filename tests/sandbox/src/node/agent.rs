//! The runner's process: it presents its JIT config to the simulated GitHub and waits for a job.

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;
use serde_json::Value;

use crate::github::link::{Mode, Options};

/// A connected runner. Dropping it is the death of its process.
pub struct Agent {
    response: reqwest::Response,
    unread: String,
}

/// What GitHub tells a runner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    Listening,
    JobStarted,
    JobDone,
    /// Its registration was deleted.
    Removed,
}

impl Agent {
    /// Connects a runner that has no pod.
    pub async fn connect(jit_config: &str) -> Result<Self> {
        Self::connect_with(&loopback_client()?, jit_config, Mode::Work).await
    }

    pub(super) async fn connect_with(http: &reqwest::Client, jit_config: &str, mode: Mode) -> Result<Self> {
        let config: Value = serde_json::from_slice(&BASE64_STANDARD.decode(jit_config)?)?;
        let url = Url::parse(config["url"].as_str().context("the JIT config has no URL")?)?;
        if url.host_str() != Some("127.0.0.1") {
            bail!("the JIT config is not from a simulated GitHub");
        }
        let request = http.post(url).query(&Options { mode }).body(jit_config.to_owned());
        Ok(Self { response: request.send().await?.error_for_status()?, unread: String::new() })
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<News> {
        loop {
            if let Some((line, rest)) = self.unread.split_once('\n') {
                let news = match line {
                    "listening" => News::Listening,
                    "done" => News::JobDone,
                    "removed" => News::Removed,
                    job if job.starts_with("job ") => News::JobStarted,
                    other => bail!("GitHub said {other:?}"),
                };
                self.unread = rest.to_owned();
                return Ok(news);
            }
            let chunk = self.response.chunk().await?.context("GitHub hung up")?;
            self.unread += &String::from_utf8_lossy(&chunk);
        }
    }
}

/// Uses no proxy, and loads no trust store.
pub(crate) fn loopback_client() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).build()?)
}
