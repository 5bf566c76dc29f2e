//! What an operator sees: `paddock status`, kubectl's columns and Events.

mod controller;
mod kubectl;
mod runs;
mod why;

use std::path::Path;

use anyhow::{Result, ensure};
use paddock_e2e::{Scenario, items, paddock_binary, printed};
use serde_json::Value;
use tokio::process::Command;

/// Would clear the screen, twice, and reverse what follows.
const UNRULY: &str = "build \u{1b}[2J\u{9b}2J\u{202e}é";

fn is_plain(text: &str) -> bool {
    !text.contains(['\u{1b}', '\u{9b}', '\u{202e}'])
}

/// Runs `paddock status` under a kubeconfig, and gives all that it printed.
async fn status_as(kubeconfig: &Path, arguments: &str, code: i32) -> Result<String> {
    let mut command = Command::new(paddock_binary()?);
    command.arg("status").args(arguments.split_whitespace()).env_clear().env("KUBECONFIG", kubeconfig);
    let text = printed(&mut command, code).await?;
    ensure!(is_plain(&text), "{text:?}");
    Ok(text)
}

/// The same as an administrator, in the tenant's namespace and any that `arguments` add.
async fn status(s: &Scenario, arguments: &str, code: i32) -> Result<String> {
    status_as(&s.cluster.admin_kubeconfig(), &format!("-n {} {arguments}", s.tenant.namespace()), code).await
}

async fn summaries(s: &Scenario, arguments: &str) -> Result<Vec<Value>> {
    let document: Value = serde_json::from_str(&status(s, &format!("-o json {arguments}"), 0).await?)?;
    Ok(items(&document["scaleSets"]).cloned().collect())
}

/// `name State Reason,Reason`.
fn verdict(summary: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let reasons: Vec<String> = items(&summary["why"]).map(|why| text(&why["reason"])).collect();
    format!("{} {} {}", text(&summary["name"]), text(&summary["state"]), reasons.join(",")).trim().to_owned()
}

/// Waits until these are the verdicts, in any order.
async fn verdicts(s: &Scenario, arguments: &str, expected: &[&str]) -> Result<()> {
    let probe = async || Ok(summaries(s, arguments).await?.iter().map(verdict).collect::<Vec<_>>());
    let is =
        |found: &String, wanted: &str| has_row(found, wanted) && found.split(' ').count() == wanted.split(' ').count();
    let all = |found: &Vec<String>| {
        found.len() == expected.len() && expected.iter().all(|wanted| found.iter().any(|one| is(one, wanted)))
    };
    s.eventually(&format!("{expected:?}"), probe, all).await.map(drop)
}

/// Whether some line starts with these words, of which `*` stands for any.
fn has_row(text: &str, row: &str) -> bool {
    text.lines().any(|line| {
        let mut words = line.split_whitespace();
        row.split(' ').all(|wanted| words.next().is_some_and(|word| wanted == "*" || wanted == word))
    })
}
