//! The way into a running control plane, from this process or another.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};

use super::{Account, Audit, Kube};

pub(super) const ADMIN_KUBECONFIG: &str = "admin.kubeconfig";
pub(super) const AUDIT_LOG: &str = "audit.log";

/// A control plane, known by its folder.
#[derive(Clone, Debug)]
pub struct Cluster {
    folder: PathBuf,
}

impl Cluster {
    /// Takes the folder of a [`ControlPlane`](super::ControlPlane), which may be another process's.
    pub fn attach(folder: impl Into<PathBuf>) -> Result<Self> {
        let cluster = Self { folder: folder.into() };
        ensure!(
            cluster.admin_kubeconfig().exists(),
            "no control plane is running in {}; `make cluster` starts one",
            cluster.folder.display()
        );
        Ok(cluster)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// For kubectl and Helm.
    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.folder.join(ADMIN_KUBECONFIG)
    }

    pub async fn admin(&self) -> Result<Kube> {
        connect(Kubeconfig::read_from(self.admin_kubeconfig())?).await
    }

    pub async fn client_for(&self, account: &Account) -> Result<Kube> {
        connect(Kubeconfig::from_yaml(&self.kubeconfig_for(account).await?)?).await
    }

    /// The text of a kubeconfig for an account that exists.
    pub async fn kubeconfig_for(&self, account: &Account) -> Result<String> {
        let token = self.admin().await?.account_token(account).await?;
        let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(self.admin_kubeconfig())?)?;
        kubeconfig["users"][0]["user"]["token"] = token.into();
        kubeconfig["contexts"][0]["context"]["namespace"] = account.namespace.clone().into();
        Ok(kubeconfig.to_string())
    }

    /// Follows the requests that an [`Account::user`] makes from now on.
    pub fn audit(&self, user: &str) -> Result<Audit> {
        Audit::from_now(self.folder.join(AUDIT_LOG), user).context("opening the audit log")
    }
}

async fn connect(kubeconfig: Kubeconfig) -> Result<Kube> {
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    // One from the environment would take this traffic off the machine.
    config.proxy_url = None;
    Ok(Kube(config.try_into()?))
}

pub(super) fn kubeconfig(server: &str, ca_pem: &str, token: &str) -> String {
    let cluster = json!({"server": server, "certificate-authority-data": BASE64_STANDARD.encode(ca_pem)});
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "sandbox",
        "clusters": [{"name": "sandbox", "cluster": cluster}],
        "users": [{"name": "sandbox", "user": {"token": token}}],
        "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
    })
    .to_string()
}
