//! What ARC's chart renders runs unchanged, under only the Role that it brings.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use paddock_e2e::{Credential, JobState, Kind, Object, PrivateCa, Proxy, Scenario, Setup, Workload, arc_folder, items};
use serde_json::{Value, json};

use crate::network::proxy_login;

/// GitHub's ids, by owner and name.
type Groups = BTreeMap<(String, String), u64>;

/// The files of the folder that do, or do not, name a private CA.
fn files(with_ca: bool) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(arc_folder()?.join("manifests"))? {
        let entry = entry?;
        if std::fs::read_to_string(entry.path())?.contains("githubServerTLS:") == with_ca {
            files.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    ensure!(!files.is_empty(), "there is no such manifest");
    files.sort();
    Ok(files)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Makes what a site has before it installs the chart, and points the spec at the proxy.
async fn provide(s: &Scenario, spec: &mut Value, owner: &str, ca: &PrivateCa, proxy: &Proxy) -> Result<()> {
    let secret = text(&spec["githubConfigSecret"]);
    if !secret.ends_with("-github-secret") {
        s.tenant.put_secret(secret, &s.github.token(owner).secret_data()).await?;
    }
    if let Some(source) = spec.pointer("/githubServerTLS/certificateFrom/configMapKeyRef") {
        let (metadata, data) = (json!({"name": source["name"]}), json!({text(&source["key"]): ca.pem()}));
        s.tenant
            .apply_json(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}))
            .await?;
    }
    for scheme in ["http", "https"] {
        let Some(server) = spec.pointer_mut(&format!("/proxy/{scheme}")) else { continue };
        server["url"] = proxy.url().into();
        let login = proxy_login("ci", "p@ss");
        s.tenant.put_secret(text(&server["credentialSecretRef"]), &login).await?;
    }
    Ok(())
}

/// Older charts put a `runnerScaleSetName` such as `x86_64` into objects' names, which Kubernetes refuses under
/// any controller. Such a release gets the names that later charts give it.
async fn with_valid_names(s: &Scenario, release: Vec<Value>) -> Result<Vec<Value>> {
    let refused = |object: &&Value| Kind::of(object) == Kind::SCALE_SET && object.name().contains('_');
    let Some(set) = release.iter().find(refused) else { return Ok(release) };
    ensure!(s.kube.apply(set).await.is_err_and(|error| format!("{error:#}").contains("metadata.name: Invalid")));
    let (name, valid) = (set.name(), set.name().replace('_', "-"));
    let on_github = |name: &str| format!("\"runnerScaleSetName\":\"{name}\"");
    let renamed = json!(release).to_string().replace(name, &valid).replace(&on_github(&valid), &on_github(name));
    Ok(serde_json::from_str(&renamed)?)
}

async fn runs_jobs_and_uninstalls(s: &Scenario, file: &str, ca: &PrivateCa, groups: &mut Groups) -> Result<()> {
    let mut release = with_valid_names(s, s.arc_manifests(file)?).await?;
    let proxy = Proxy::start().await?;
    proxy.require("ci", "p@ss");
    let set = release.iter_mut().find(|object| Kind::of(object) == Kind::SCALE_SET).context("no scale set")?;
    let owner = text(&set["spec"]["githubConfigUrl"]).replace(s.github.base_url(), "").trim_matches('/').to_owned();
    provide(s, &mut set["spec"], &owner, ca, &proxy).await?;
    let (name, spec) = (set.name().to_owned(), set["spec"].clone());
    let group = spec["runnerGroup"]
        .as_str()
        .filter(|group| *group != "default")
        .map(|group| *groups.entry((owner.clone(), group.into())).or_insert_with(|| s.github.add_group(&owner, group)));

    let (before, pods, jobs) = (s.tenant.inventory().await?, s.node.history().len(), s.github.jobs().len());
    for object in &release {
        s.kube.apply(object).await?;
    }
    let workload =
        Workload::new(&owner, spec["runnerScaleSetName"].as_str().filter(|name| !name.is_empty()).unwrap_or(&name));
    let workload = group.into_iter().fold(workload, Workload::in_group);
    s.github.queue(2, &workload.lasting(Duration::ZERO));
    s.jobs(jobs + 2, JobState::Completed).await?;
    s.ready(&name).await?;
    s.condition(&s.tenant, &name, "Degraded", |degraded| degraded.is_false()).await?;

    let (pod, template) = (&s.node.history()[pods]["spec"], &spec["template"]["spec"]);
    for list in ["initContainers", "containers"] {
        let images =
            |spec: &Value| items(&spec[list]).map(|found| json!([found["name"], found["image"]])).collect::<Vec<_>>();
        ensure!(images(pod) == images(template), "{list} differ: {pod:#}");
    }
    ensure!(pod["serviceAccountName"] == template["serviceAccountName"]);
    ensure!(proxy.requests().iter().any(|request| request.refusal.is_none()) == spec["proxy"].is_object());
    let status = s.tenant.require(Kind::SCALE_SET, &name).await?["status"].take();
    let reported = items(&status["ignoredFields"]).any(|field| field == "spec.listenerTemplate");
    ensure!(reported == spec["listenerTemplate"].is_object(), "{status:#}");

    for object in release.iter().rev() {
        s.tenant.delete(Kind::of(object), object.name()).await?;
    }
    crate::deletion::nothing_is_left(s, &before).await
}

/// One after the other, so that none profits from another's Role.
async fn try_each(name: &str, with_ca: bool) -> Result<()> {
    let ca = PrivateCa::generate()?;
    let s =
        Scenario::prepare(name, Setup { role: None, github_ca: with_ca.then_some(&ca), ..Setup::default() }).await?;
    s.controller.start()?;
    let mut groups = Groups::new();
    for file in files(with_ca)? {
        runs_jobs_and_uninstalls(&s, &file, &ca, &mut groups).await.context(file)?;
    }
    s.finish()
}

#[tokio::test]
async fn each_release_in_each_container_mode_runs_jobs_and_uninstalls() -> Result<()> {
    try_each("arc-chart", false).await
}

#[tokio::test]
async fn so_does_each_with_a_private_ca_and_a_proxy() -> Result<()> {
    try_each("arc-chart-ca", true).await
}
