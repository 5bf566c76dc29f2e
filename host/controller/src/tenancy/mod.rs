//! What the operator lets scale sets reach. Their authors share this process, and its files and network.

mod hosts;
mod vaults;

use paddock_api::{ConfigUrl, vault::KeyVault};
use paddock_github::ProxyServer;
use paddock_plan::Problem;

use self::vaults::VaultBinding;
pub use self::{
    hosts::{HostPattern, Hosts},
    vaults::VaultBindings,
};

/// By default any host, no vault, and GitHub's own limit.
#[derive(Clone, Debug, Default)]
pub struct Tenancy {
    pub github_hosts: Hosts,
    pub proxy_hosts: Hosts,
    pub vaults: VaultBindings,
    pub registration_limit: crate::RegistrationLimit,
}

impl Tenancy {
    pub(crate) fn admit_github(&self, url: &ConfigUrl) -> Result<(), Problem> {
        self.github_hosts.admit(url.url(), "spec.githubConfigUrl", "--allowed-github-host")
    }

    pub(crate) fn admit_proxy(&self, server: &ProxyServer, field: &str) -> Result<(), Problem> {
        self.proxy_hosts.admit(&server.address(), field, "--allowed-proxy-host")
    }

    /// The refusal is the same whether or not the file exists, and tells nothing of other namespaces.
    pub(crate) fn admit_vault(
        &self,
        namespace: &str,
        vault: &KeyVault,
        secrets: &[&str],
    ) -> Result<&VaultBinding, Problem> {
        let bound = self.vaults.of(namespace, vault);
        let lacks = |binding: &VaultBinding| secrets.iter().copied().find(|secret| !binding.allows(secret));
        if let Some(binding) = bound.iter().find(|binding| lacks(binding).is_none()) {
            return Ok(binding);
        }
        let (url, path) = (vault.url.origin().ascii_serialization(), &vault.certificate_path);
        let message = match bound.first().and_then(|binding| lacks(binding)) {
            Some(secret) => format!(
                "Namespace {namespace} may not read the secret {secret} of {url}. Name another, or ask the \
                 controller's operator to add it to that vault's secrets."
            ),
            None => format!(
                "spec.vaultConfig names {url} with the certificate {path:?}, which the controller does not bind to \
                 namespace {namespace}. Correct it, or ask the controller's operator to add the pair to --vault-config \
                 (the chart's vaults)."
            ),
        };
        Err(Problem::stalled("VaultNotAllowed", message))
    }
}
