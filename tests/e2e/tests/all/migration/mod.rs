//! `paddock migrate`, and how `paddock run` lives beside ARC.

pub(crate) mod arc;
mod guards;
#[cfg(feature = "arc")]
mod takeover;

use std::path::Path;

use anyhow::{Result, ensure};
use paddock_e2e::{Kind, Scenario, Setup, paddock_binary, printed};
use tokio::process::Command;

/// ARC's controller is found in any namespace, so each test needs a cluster of its own.
async fn prepare(name: &str) -> Result<Scenario> {
    Scenario::prepare(name, Setup { role: None, own_control_plane: true, ..Setup::default() }).await
}

pub(crate) fn command(kubeconfig: &Path, flags: &[&str]) -> Result<Command> {
    let mut command = Command::new(paddock_binary()?);
    command.arg("migrate").args(flags).env_clear().env("KUBECONFIG", kubeconfig).kill_on_drop(true);
    Ok(command)
}

/// Checks the exit code, and that it says all of `phrases`, in this order.
async fn expect(s: &Scenario, mut command: Command, code: i32, phrases: &[&str]) -> Result<()> {
    let text = printed(&mut command, code).await?;
    let unread = phrases.iter().try_fold(text.as_str(), |rest, phrase| Some(rest.split_once(phrase)?.1));
    ensure!(unread.is_some(), "expected {phrases:#?} in:\n{text}");
    ensure!(!text.contains(&s.token.value), "it printed the token");
    Ok(())
}

async fn migrate(s: &Scenario, flags: &[&str], code: i32, phrases: &[&str]) -> Result<()> {
    expect(s, command(&s.cluster.admin_kubeconfig(), flags)?, code, phrases).await
}

/// The version of everything that a takeover would write to.
async fn versions(s: &Scenario) -> Result<Vec<String>> {
    let mut versions = Vec::new();
    for kind in
        [Kind::CRD, arc::DEPLOYMENT, Kind::SCALE_SET, Kind::LISTENER, Kind::RUNNER_SET, Kind::RUNNER, Kind::SECRET]
    {
        let objects = s.kube.list(kind, "", "").await?;
        let metadata = objects.iter().map(|object| &object["metadata"]);
        versions.extend(metadata.map(|metadata| format!("{} {}", metadata["name"], metadata["resourceVersion"])));
    }
    Ok(versions)
}

/// Waits for an Event in the tenant's namespace that holds these words.
async fn told(s: &Scenario, words: &str) -> Result<()> {
    let messages =
        async || Ok(s.tenant.list(Kind::EVENT).await?.iter().map(|event| event["message"].to_string()).collect());
    s.eventually(words, messages, |messages: &Vec<String>| messages.iter().any(|message| message.contains(words)))
        .await?;
    Ok(())
}
