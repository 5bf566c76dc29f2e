//! The flags that say what scale sets may reach.

use std::path::PathBuf;

use clap::Args;
use paddock_controller::tenancy::{HostPattern, Hosts, Tenancy, VaultBindings};

#[derive(Args)]
pub(crate) struct TenancyFlags {
    /// Refuse a githubConfigUrl on any other host: HOST, HOST:PORT or *.DOMAIN; can be repeated [default: any]
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    pub(crate) allowed_github_host: Vec<HostPattern>,
    /// The same for the proxies that scale sets name; `none` allows no proxy [default: any]
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    pub(crate) allowed_proxy_host: Vec<HostPattern>,
    /// The vaults and client certificates that each namespace may use [default: none]
    #[arg(long, value_name = "FILE")]
    pub(crate) vault_config: Option<PathBuf>,
}

impl TenancyFlags {
    pub(crate) fn load(&self) -> anyhow::Result<Tenancy> {
        let vaults = self.vault_config.as_deref().map(VaultBindings::read).transpose();
        Ok(Tenancy {
            github_hosts: Hosts(self.allowed_github_host.clone()),
            proxy_hosts: Hosts(self.allowed_proxy_host.clone()),
            vaults: vaults.map_err(|cause| anyhow::anyhow!("--vault-config {cause}"))?.unwrap_or_default(),
            ..Tenancy::default()
        })
    }
}
