//! Releases of the scale set chart, by real Helm.

use std::process::Stdio;

use anyhow::{Result, ensure};
use paddock_e2e::{Kind, OWNER, Object, Scenario, Setup, Tenant, parse_manifests};
use serde_json::{Value, json};
use tokio::process::Command;

pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// A scenario in which the controller has no rights but those that a release brings.
pub(crate) async fn prepare(name: &str) -> Result<Scenario> {
    Scenario::prepare(name, Setup { role: None, ..Setup::default() }).await
}

/// The arguments that name the chart and give it a token, one spare runner and then `more`.
pub(crate) fn chart(s: &Scenario, more: &Value) -> Result<Vec<String>> {
    let account = s.controller.account();
    let values = json!({
        "githubConfigUrl": s.github.url(OWNER),
        "githubConfigSecret": {"github_token": s.token.value},
        "controllerServiceAccount": {"namespace": account.namespace, "name": account.name},
        "minRunners": 1,
    });
    Ok(vec![format!("{ROOT}/charts/paddock-scale-set"), values_file(s, &values)?, values_file(s, more)?])
}

pub(crate) fn values_file(s: &Scenario, values: &Value) -> Result<String> {
    let file = s.controller.files().write(&format!("values-{}.json", fastrand::u64(..)), values.to_string())?;
    Ok(format!("--values={}", file.display()))
}

/// Runs `command`, such as `helm3 install ci`, in a tenant's namespace. It must succeed.
pub(crate) async fn helm(s: &Scenario, tenant: &Tenant, command: &str, chart: &[String]) -> Result<String> {
    let mut words = command.split(' ');
    let mut helm = Command::new(words.next().unwrap_or_default());
    helm.args(words).args(chart).args(["--namespace", tenant.namespace()]);
    helm.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    helm.env("HOME", s.controller.files().path()).env("KUBECONFIG", s.cluster.admin_kubeconfig());
    let output = helm.stdin(Stdio::null()).kill_on_drop(true).output().await?;
    ensure!(output.status.success(), "`{command}` failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// The objects of a release, in the order of installation.
pub(crate) async fn render(s: &Scenario, tenant: &Tenant, name: &str, more: &Value) -> Result<Vec<Value>> {
    parse_manifests(&helm(s, tenant, &format!("helm4 template {name}"), &chart(s, more)?).await?)
}

pub(crate) async fn apply(tenant: &Tenant, objects: &[Value]) -> Result<()> {
    for object in objects {
        tenant.apply_json(object).await?;
    }
    Ok(())
}

/// As Helm does it, the scale set goes last and nothing is waited for.
pub(crate) async fn delete(tenant: &Tenant, objects: &[Value]) -> Result<()> {
    let (scale_sets, others): (Vec<_>, Vec<_>) = objects.iter().partition(|object| Kind::of(object) == Kind::SCALE_SET);
    for object in others.into_iter().rev().chain(scale_sets) {
        tenant.delete(Kind::of(object), object.name()).await?;
    }
    Ok(())
}

/// Waits until a namespace holds nothing that is named for the release.
pub(crate) async fn gone(s: &Scenario, tenant: &Tenant, name: &str) -> Result<()> {
    let left = async || {
        let mut all = tenant.inventory().await?;
        all.retain(|object| object.contains(&format!("/{name}")));
        Ok(all)
    };
    s.eventually(&format!("the release {name} to go"), left, Vec::is_empty).await.map(drop)
}
