use std::net::TcpStream;
use std::process::Command;

use anyhow::{Context, Result};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::Request;
use paddock_sandbox::{
    Account, Cascade, Cluster, ControlPlane, Kind, ManagerRole, Object, Scratch, Signal, Tenant, eventually,
};
use serde_json::json;

#[tokio::test]
async fn an_account_has_only_its_rights_and_the_audit_log_shows_what_it_did() -> Result<()> {
    let plane = ControlPlane::start(&[]).await?;
    let (cluster, account) = (plane.cluster(), Account::new("system", "tester"));
    let admin = cluster.admin().await?;
    admin.create_account(&account).await?;
    Tenant::create(&admin, "team").await?.grant(&account, ManagerRole::Arc).await?;
    let kubeconfig = Kubeconfig::from_yaml(&cluster.kubeconfig_for(&account).await?)?;
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    let client = kube::Client::try_from(config)?;
    let secrets = |namespace| Request::new(format!("/api/v1/namespaces/{namespace}/secrets"));
    let create = async |namespace| {
        let body = json!({"metadata": {"name": "one"}}).to_string().into_bytes();
        anyhow::Ok(client.request_text(secrets(namespace).create(&Default::default(), body)?).await?)
    };

    let audit = cluster.audit(&account.user())?;
    let bystander = cluster.audit(&Account::new("system", "test").user())?;
    create("team").await?;
    assert!(create("default").await.is_err());
    client.request_text(secrets("team").get("one", &Default::default())?).await?;
    eventually("three requests", async || audit.requests(), |requests| requests.len() == 3).await?;

    let mut writes: Vec<_> = audit.writes()?.into_iter().map(|w| (w.namespace, w.status)).collect();
    writes.sort();
    assert_eq!(writes, [("default".to_owned(), 403), ("team".to_owned(), 201)]);
    assert_eq!(bystander.requests()?, []);
    Ok(())
}

#[tokio::test]
async fn objects_and_garbage_collection_survive_an_api_server_restart() -> Result<()> {
    let mut plane = ControlPlane::start(&[]).await?;
    let kube = plane.cluster().admin().await?;
    let config_map = |name: &str, owners| {
        let metadata = json!({"namespace": "default", "name": name, "ownerReferences": owners});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    };
    let owner = kube.create(&config_map("owner", json!([]))).await?;
    let owners = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner.uid()}]);
    kube.create(&config_map("child", owners)).await?;
    let child = async || kube.get(Kind::CONFIG_MAP, "default", "child").await;

    plane.stop_api_server();
    assert!(child().await.is_err());
    plane.start_api_server().await?;
    assert!(child().await?.is_some());
    kube.delete(Kind::CONFIG_MAP, "default", "owner", Cascade::Background).await?;
    eventually("the child to be collected", child, Option::is_none).await.map(drop)
}

#[tokio::test]
async fn nothing_outlives_a_sandbox_that_is_killed() -> Result<()> {
    let scratch = Scratch::new()?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_paddock-sandbox"));
    command.args(["cluster", "--crds"]).arg(scratch.write("none.yaml", "")?);
    let mut sandbox = scratch.spawn("sandbox", &mut command)?;
    let announced = async || {
        let output = std::fs::read_to_string(scratch.log_path("sandbox"))?;
        let folder = output.lines().find_map(|line| line.strip_prefix("export PADDOCK_CLUSTER="));
        Cluster::attach(folder.context(output.clone())?)
    };
    let cluster = eventually("the control plane", announced, |_| true).await?;
    let kubeconfig = Kubeconfig::read_from(cluster.admin_kubeconfig())?;
    let server = kubeconfig.clusters[0].cluster.clone().and_then(|c| c.server).context("no server")?;
    let listening = async || Ok(TcpStream::connect(server.trim_start_matches("https://")).is_ok());
    assert!(listening().await?);

    sandbox.signal(Signal::SIGKILL)?;
    eventually("the API server to die", listening, |listening| !listening).await?;
    eventually("the folder to go", async || Ok(cluster.folder().exists()), |exists| !exists).await?;
    Ok(())
}
