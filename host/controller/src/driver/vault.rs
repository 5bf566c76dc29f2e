//! The secrets that one scale set keeps in a vault, kept current.

use std::{sync::Arc, time::Duration};

use paddock_api::{
    Kind, digest,
    meta::ObjectMeta,
    vault::{KeyVault, is_secret_name},
};
use paddock_github::vault::{self, Fault, Vault};
use paddock_plan::Problem;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{
    login::{Resolver, Unresolved, VaultSecrets, invalid},
    proxies,
    references::Content,
};
use crate::{follow::POLL_INTERVAL, store::Slot};

/// Between two reads, however often GitHub refuses. Doubled after each failure.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// So many passing failures in a row go unreported while there are secrets to go on with.
const TOLERATED: u32 = 2;
const UNAVAILABLE: &str = "VaultUnavailable";

/// What to read from where, as the operator allows it.
pub(super) struct Order {
    settings: vault::Settings,
    names: Vec<String>,
    identity: String,
}

impl Resolver<'_> {
    pub(super) fn order(&self, vault: &KeyVault, secret_name: &str) -> Result<Order, Unresolved> {
        let mut names = vec![secret_name];
        names.extend(self.connection.proxy.iter().flat_map(proxies::secret_names));
        names.dedup();
        if !names.iter().all(|name| is_secret_name(name)) {
            let message = "With spec.vaultConfig, each credentialSecretRef of spec.proxy names a secret of the vault. \
                           Use only letters, digits and hyphens.";
            return Err(invalid("InvalidSpec", message.into()));
        }
        let binding = self.tenancy.admit_vault(self.namespace, vault, &names)?;
        let declared = self.connection.vault().and_then(|vault| vault.proxy.as_ref());
        let route = self
            .proxy(declared, "spec.vaultConfig.proxy", "Secret", &|name, field| self.read(Kind::Secret, name, field))?;
        // Hosts, files and trust are the operator's. With its own CA as well as its own proxy, a tenant
        // could read the assertion and the token.
        let settings = vault::Settings {
            url: binding.url.clone(),
            authority: binding.authority.clone(),
            certificate_path: binding.certificate_path.clone(),
            ca_path: binding.ca_path.clone(),
            tenant_id: vault.tenant_id.clone(),
            client_id: vault.client_id.clone(),
            proxy: route.proxy,
        };
        let identity = digest([format!("{vault:?} {names:?}"), route.digest]);
        Ok(Order { settings, names: names.into_iter().map(Into::into).collect(), identity })
    }
}

impl Order {
    pub(super) fn client(&self) -> Vault {
        Vault::new(self.settings.clone())
    }

    pub(super) async fn read(&self, client: &mut Vault) -> Result<VaultSecrets, Problem> {
        let mut secrets = VaultSecrets::new();
        for name in &self.names {
            let secret = client.secret(name).await.map_err(|error| self.problem(name, &error))?;
            // The version is random, and so does for a salt what a Secret's UID does.
            let parts = secret.data.iter().flat_map(|(key, value)| [key.as_bytes(), value]);
            let digest = digest([secret.version.as_bytes()].into_iter().chain(parts));
            let metadata = ObjectMeta { resource_version: secret.version, ..ObjectMeta::default() };
            secrets.insert(name.clone(), Arc::new(Content { metadata, data: secret.data, digest }));
        }
        Ok(secrets)
    }

    fn problem(&self, name: &str, error: &vault::Error) -> Problem {
        let message =
            format!("Cannot read the secret {name} of {}: {error}.", self.settings.url.origin().ascii_serialization());
        match error.fault {
            Fault::Files => Problem::stalled("InvalidVaultCertificate", message),
            Fault::Refused => Problem::stalled("VaultRefused", message),
            Fault::Malformed => Problem::stalled("InvalidCredentials", message),
            Fault::Missing => Problem::waiting("SecretNotFound", message),
            Fault::Unavailable => Problem::waiting(UNAVAILABLE, message),
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Latest {
    /// From the last read that succeeded.
    pub(super) secrets: Option<VaultSecrets>,
    /// Why a later one did not.
    pub(super) trouble: Option<Problem>,
}

/// Reads until it is dropped.
pub(super) struct Follower {
    identity: String,
    latest: watch::Receiver<Latest>,
    hurry: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

impl Follower {
    pub(super) fn start(order: Order, slot: Arc<Slot>) -> Self {
        let (sender, latest) = watch::channel(Latest::default());
        let (identity, hurry) = (order.identity.clone(), Arc::new(Notify::new()));
        let task = Arc::clone(&slot).guard(follow(order, sender, Arc::clone(&hurry), slot));
        Self { identity, latest, hurry, _task: AbortOnDropHandle::new(tokio::spawn(task.in_current_span())) }
    }

    pub(super) fn follows(&self, order: &Order) -> bool {
        self.identity == order.identity
    }

    pub(super) fn has_changed(&self) -> bool {
        self.latest.has_changed().unwrap_or_default()
    }

    pub(super) fn take(&mut self) -> Latest {
        self.latest.borrow_and_update().clone()
    }

    pub(super) fn hurry(&self) {
        self.hurry.notify_one();
    }
}

async fn follow(order: Order, sender: watch::Sender<Latest>, hurry: Arc<Notify>, slot: Arc<Slot>) {
    let (mut client, mut latest, mut failures) = (order.client(), Latest::default(), 0_u32);
    loop {
        match order.read(&mut client).await {
            Ok(secrets) => (latest, failures) = (Latest { secrets: Some(secrets), trouble: None }, 0),
            Err(problem) => {
                failures = failures.saturating_add(1);
                if latest.secrets.is_none() || problem.reason != UNAVAILABLE || failures > TOLERATED {
                    latest.trouble = Some(problem);
                }
            }
        }
        if *sender.borrow() != latest {
            latest.trouble.iter().for_each(|problem| tracing::warn!("{}", problem.message));
            sender.send_replace(latest.clone());
            slot.wake();
        }
        let pause = match failures {
            0 => POLL_INTERVAL,
            _ => POLL_INTERVAL.min(SHORTEST_PAUSE * (1 << (failures - 1).min(5))),
        };
        tokio::time::sleep(SHORTEST_PAUSE).await;
        tokio::time::timeout(pause - SHORTEST_PAUSE, hurry.notified()).await.ok();
    }
}
