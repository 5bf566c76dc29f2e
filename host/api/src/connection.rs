//! The fields that say how to reach GitHub, which all of ARC's resources repeat.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Connection {
    /// The repository, organisation or enterprise whose jobs are run.
    pub github_config_url: String,
    /// The Secret, in this namespace, that holds a token or a GitHub App's ids and key.
    pub github_config_secret: String,
    /// The proxy through which the controller and the runners reach GitHub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy: Option<Proxy>,
    /// Certificates to trust, besides the system's, when the controller connects to GitHub.
    #[serde(rename = "githubServerTLS", skip_serializing_if = "Option::is_none")]
    pub github_server_tls: Option<ServerTls>,
    /// A vault that holds the credentials in place of a Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vault_config: Option<Vault>,
}

impl Connection {
    /// As in ARC, a `vaultConfig` with no type is none.
    pub fn vault(&self) -> Option<&Vault> {
        self.vault_config.as_ref().filter(|vault| !vault.r#type.trim().is_empty())
    }

    /// What messages call the thing that `githubConfigSecret` names.
    pub fn secret_noun(&self) -> &'static str {
        if self.vault().is_some() { "Vault secret" } else { "Secret" }
    }

    /// Without any proxy, whose URL may hold a password.
    #[must_use]
    pub fn without_proxies(&self) -> Self {
        let vault_config = self.vault().map(|vault| Vault { proxy: None, ..vault.clone() });
        Self { proxy: None, vault_config, ..self.clone() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Proxy {
    pub http: Option<ProxyServer>,
    pub https: Option<ProxyServer>,
    /// Hosts, domains and CIDR ranges that are reached directly.
    pub no_proxy: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ProxyServer {
    pub url: String,
    /// A Secret with the keys `username` and `password`.
    pub credential_secret_ref: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerTls {
    pub certificate_from: Option<CertificateSource>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CertificateSource {
    pub config_map_key_ref: Option<ConfigMapKey>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ConfigMapKey {
    pub name: String,
    pub key: String,
    pub optional: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Vault {
    pub r#type: String,
    pub azure_key_vault: Option<AzureKeyVault>,
    pub proxy: Option<Proxy>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AzureKeyVault {
    pub url: String,
    pub tenant_id: String,
    pub client_id: String,
    pub certificate_path: String,
}
