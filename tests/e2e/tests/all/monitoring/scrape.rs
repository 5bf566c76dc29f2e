//! Reading the controller's metrics as a scraper does.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use paddock_e2e::{Port, Scenario};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

#[derive(Debug)]
pub(super) struct Scrape {
    pub(super) head: String,
    pub(super) body: String,
}

#[derive(Debug, PartialEq)]
pub(super) struct Sample {
    /// With the values as they are written.
    pub(super) labels: BTreeMap<String, String>,
    pub(super) value: f64,
}

impl Scrape {
    pub(super) async fn of(port: &Port, accept: &str) -> Result<Self> {
        let mut stream = TcpStream::connect(port.to_string()).await?;
        stream.write_all(format!("GET /metrics HTTP/1.0\r\nAccept: {accept}\r\n\r\n").as_bytes()).await?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await?;
        let (head, body) = reply.split_once("\r\n\r\n").context("the reply has no body")?;
        Ok(Self { head: head.into(), body: body.into() })
    }

    pub(super) async fn until(s: &Scenario, port: &Port, what: &str, accept: impl Fn(&Self) -> bool) -> Result<Self> {
        s.eventually(what, async || Self::of(port, "*/*").await, accept).await
    }

    /// Those of one scale set, or of its listener.
    pub(super) fn samples(&self, metric: &str, scale_set: &str) -> Vec<Sample> {
        let parse = |line: &str| {
            let (labels, value) = line.strip_prefix(metric)?.strip_prefix('{')?.rsplit_once("\"} ")?;
            let labels = labels.split("\",").filter_map(|pair| pair.split_once("=\""));
            let labels: BTreeMap<String, String> = labels.map(|(name, value)| (name.into(), value.into())).collect();
            let name = labels.get("actions_github_com_scale_set_name").or(labels.get("name"))?;
            (name == scale_set).then_some(Sample { value: value.parse().ok()?, labels })
        };
        self.body.lines().filter_map(parse).collect()
    }

    /// `None` if there is no series.
    pub(super) fn sum(&self, metric: &str, scale_set: &str) -> Option<f64> {
        self.samples(metric, scale_set).iter().map(|sample| sample.value).reduce(|sum, value| sum + value)
    }

    /// One label's value for each series, with that series' value.
    pub(super) fn by(&self, label: &str, metric: &str, scale_set: &str) -> Vec<(String, f64)> {
        let samples = self.samples(metric, scale_set).into_iter();
        samples.map(|mut sample| (sample.labels.remove(label).unwrap_or_default(), sample.value)).collect()
    }

    /// What the `# TYPE` lines name.
    pub(super) fn metrics(&self) -> BTreeSet<&str> {
        self.body.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()).collect()
    }
}
