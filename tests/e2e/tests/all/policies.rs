//! Site policies in a running controller.

mod authoring;
mod hooks;
mod mount;
mod reload;
mod tutorial;

use anyhow::Result;
use paddock_e2e::{Kind, Object, Scenario, Setup, paddock_binary, printed};
use serde_json::{Value, json};
use tokio::process::Command;

/// A site policy that does what its settings say, in every hook.
pub(crate) const PUPPET: &[u8] = include_bytes!("../../../../host/policy/tests/puppet/puppet.wasm");
const CONFIG: &str = "mounted/policies.yaml";

/// A config with that one policy, and these further keys in its entry.
fn config(mut entry: Value) -> String {
    entry["name"] = "site".into();
    entry["module"] = "site.wasm".into();
    json!({"policies": [entry]}).to_string()
}

fn deploy(s: &Scenario, entry: Value, module: &[u8]) -> Result<()> {
    let files = [("policies.yaml".into(), config(entry).into_bytes()), ("site.wasm".into(), module.to_vec())];
    mount::project(&s.controller.files().path().join("mounted"), &files.into())
}

async fn prepare(name: &str, entry: Value) -> Result<Scenario> {
    let s = Scenario::prepare(name, Setup::default()).await?;
    deploy(&s, entry, PUPPET)?;
    s.controller.args(["--policy-config", CONFIG]);
    Ok(s)
}

async fn start(name: &str, entry: Value) -> Result<Scenario> {
    let s = prepare(name, entry).await?;
    s.controller.start()?;
    Ok(s)
}

/// Waits until `ci` has this many children of a kind, and all have the label `centre`.
async fn labelled(s: &Scenario, count: usize, kind: Kind<'_>, centre: &str) -> Result<()> {
    let centres = async || {
        let children = s.tenant.children(kind, "ci").await?;
        Ok(children.iter().map(|child| child.label("centre").unwrap_or_default().to_owned()).collect::<Vec<_>>())
    };
    let what = format!("{count} of kind {} with centre={centre}", kind.name);
    s.eventually(&what, centres, |found| *found == vec![centre; count]).await.map(drop)
}

/// Runs `paddock` as an administrator among the controller's files, and gives all that it printed.
async fn paddock(s: &Scenario, arguments: &str, code: i32) -> Result<String> {
    let mut command = Command::new(paddock_binary()?);
    command.args(arguments.split(' ')).current_dir(s.controller.files().path());
    printed(command.env("KUBECONFIG", s.cluster.admin_kubeconfig()), code).await
}

/// Waits until `paddock explain` says all of this about `ci`.
async fn explained(s: &Scenario, phrases: &[&str]) -> Result<String> {
    let arguments = format!("explain ci -n {}", s.tenant.namespace());
    let explain = async || paddock(s, &arguments, 0).await;
    s.eventually(&format!("explain to say {phrases:?}"), explain, |text| phrases.iter().all(|p| text.contains(p))).await
}
