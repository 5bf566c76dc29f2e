//! The runner's process: it presents its JIT config to the simulated GitHub and waits for a job.

use anyhow::{Context, Result, bail, ensure};
use axum::body::Bytes;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use reqwest::Url;
use serde_json::Value;

use crate::github::link::{Mode, Options, Switchboard};

/// A connected runner. Dropping it is the death of its process.
pub struct Agent {
    chunks: BoxStream<'static, Result<Bytes>>,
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

/// How a runner reaches GitHub.
#[derive(Clone)]
pub(super) enum Route {
    Http(reqwest::Client),
    Direct(Switchboard),
}

impl Agent {
    /// Connects a runner that has no pod.
    pub async fn connect(jit_config: &str) -> Result<Self> {
        Self::connect_with(&Route::Http(loopback_client()?), jit_config, Mode::Work).await
    }

    pub(super) async fn connect_with(route: &Route, jit_config: &str, mode: Mode) -> Result<Self> {
        let chunks = match route {
            Route::Http(http) => {
                let config: Value = serde_json::from_slice(&BASE64_STANDARD.decode(jit_config)?)?;
                let url = Url::parse(config["url"].as_str().context("the JIT config has no URL")?)?;
                ensure!(url.host_str() == Some("127.0.0.1"), "the JIT config is not from a simulated GitHub");
                let response = http.post(url).query(&Options { mode }).body(jit_config.to_owned()).send().await?;
                let next =
                    async |mut response: reqwest::Response| Ok(response.chunk().await?.map(|chunk| (chunk, response)));
                stream::try_unfold(response.error_for_status()?, next).boxed()
            }
            Route::Direct(switchboard) => {
                let response = switchboard.connect(jit_config, mode).await;
                ensure!(response.status().is_success(), "GitHub answered {}", response.status());
                response.into_body().into_data_stream().err_into().boxed()
            }
        };
        Ok(Self { chunks, unread: String::new() })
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
            let chunk = self.chunks.try_next().await?.context("GitHub hung up")?;
            self.unread += &String::from_utf8_lossy(&chunk);
        }
    }
}

/// Uses no proxy, and loads no trust store.
pub(crate) fn loopback_client() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).build()?)
}
