//! The flags that say which of several controllers acts, and on which scale sets.

use std::{sync::Arc, time::Duration};

use clap::Args;
use paddock_api::names;
use paddock_controller::{Election, cluster::kubernetes::Kubernetes};
use paddock_policy::Selector;

#[derive(Args)]
pub(crate) struct Leadership {
    /// Act only while holding a Lease, so that other replicas can stand by
    #[arg(long, num_args = 0..=1, require_equals = true, default_value_t = false, default_missing_value = "true", value_name = "BOOL", action = clap::ArgAction::Set)]
    enable_leader_election: bool,
    /// The Lease's name; with --shard-selector, a digest of the selector is appended
    #[arg(long, value_name = "NAME", default_value = "paddock")]
    leader_election_id: String,
    /// The Lease's namespace [default: the controller's own]
    #[arg(long, value_name = "NAMESPACE", env = "CONTROLLER_MANAGER_POD_NAMESPACE")]
    leader_election_namespace: Option<String>,
    /// How long a standby waits for a leader that has stopped renewing
    #[arg(long, value_name = "SECONDS", default_value_t = 15, value_parser = clap::value_parser!(u64).range(3..=3600))]
    lease_duration: u64,
    /// Serve only the scale sets whose labels match, as kubectl spells selectors
    #[arg(long, value_name = "SELECTOR")]
    shard_selector: Option<String>,
}

impl Leadership {
    pub(crate) fn shard(&self) -> anyhow::Result<Option<Selector>> {
        let selector = self.shard_selector.as_deref().map(str::parse::<Selector>).transpose();
        selector.map_err(|error| anyhow::anyhow!("--shard-selector: {error}"))
    }

    pub(crate) fn election(&self, client: &kube::Client, instance: &str) -> anyhow::Result<Option<Election>> {
        if !self.enable_leader_election {
            return Ok(None);
        }
        let id = &self.leader_election_id;
        anyhow::ensure!(
            names::is_subdomain(id),
            "--leader-election-id {id:?} is not a valid name; use a-z, 0-9 and dashes"
        );
        let name = match self.shard_selector.as_deref() {
            Some(selector) => names::unique_name(id, &selector.split_whitespace().collect::<Vec<_>>()),
            None => id.clone(),
        };
        let namespace = self.leader_election_namespace.as_deref().unwrap_or(client.default_namespace());
        // A restarted container has its predecessor's host name.
        let identity = format!("{instance}_{:08x}", fastrand::u32(..));
        // Its own queue, so that a burst of runners cannot delay a renewal.
        let cluster = Arc::new(Kubernetes::new(client.clone()));
        Ok(Some(Election::new(cluster, namespace, &name, identity, Duration::from_secs(self.lease_duration))))
    }
}
