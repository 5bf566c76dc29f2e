//! A real Prometheus that scrapes one controller, and promtool.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::node::loopback_client;
use crate::{Port, Process, Scratch, eventually};

/// Killed when dropped.
pub struct Prometheus {
    _process: Process,
    http: reqwest::Client,
    port: Port,
    _scratch: Scratch,
}

impl Prometheus {
    /// Returns once it has scraped `target`, as the chart's ServiceMonitor would have it do.
    pub async fn start(target: &Port, rules: &Value) -> Result<Self> {
        let (scratch, port) = (Scratch::new()?, Port::reserve()?);
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [scratch.write("rules.yaml", rules.to_string())?],
            "scrape_configs": [{
                "job_name": "paddock",
                "honor_labels": true,
                "static_configs": [{"targets": [target.to_string()], "labels": {"namespace": "paddock-system"}}],
            }],
        });
        scratch.write("prometheus.yml", config.to_string())?;
        let mut command = Command::new("prometheus");
        command.args(["--config.file=prometheus.yml", &format!("--web.listen-address={port}")]);
        let process = scratch.spawn("prometheus", command.current_dir(scratch.path()))?;
        let started = Self { _process: process, http: loopback_client()?, port, _scratch: scratch };
        eventually("Prometheus's first scrape", async || started.query("up == 1").await, |up| !up.is_empty()).await?;
        Ok(started)
    }

    /// The labels and the value of each series that the expression gives now.
    pub async fn query(&self, expression: &str) -> Result<Vec<(Value, f64)>> {
        let data = self.get("query", &[("query", expression)]).await?;
        let sample = |found: &Value| Some((found["metric"].clone(), found["value"][1].as_str()?.parse().ok()?));
        crate::items(&data["result"]).map(|found| sample(found).with_context(|| format!("reading {found}"))).collect()
    }

    /// The `data` of an endpoint below `/api/v1`.
    pub async fn get(&self, endpoint: &str, query: &[(&str, &str)]) -> Result<Value> {
        let reply = self.http.get(format!("http://{}/api/v1/{endpoint}", self.port)).query(query).send().await?;
        let mut reply: Value = reply.json().await?;
        ensure!(reply["status"] == "success", "Prometheus refused {query:?}: {}", reply["error"]);
        Ok(reply["data"].take())
    }
}

/// Runs promtool, which has to succeed.
pub fn promtool(arguments: &[&str], input: &str) -> Result<()> {
    let mut command = Command::new("promtool");
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("starting promtool; `make test` provides it")?;
    let written = child.stdin.take().context("promtool has no input")?.write_all(input.as_bytes());
    let output = child.wait_with_output()?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "promtool {arguments:?} ended with {}:\n{said}", output.status);
    Ok(written?)
}
