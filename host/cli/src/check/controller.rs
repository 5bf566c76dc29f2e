//! Which controller would serve a scale set, and with what settings.

use std::path::Path;

use paddock_api::{
    installation::{self, Account, Installation, Product},
    meta::ObjectMeta,
};
use paddock_controller::{
    cluster::ApiError,
    tenancy::{Hosts, Tenancy, VaultBindings},
};
use paddock_policy::{Chain, Options, Selector};
use serde_json::{Value, json};

use super::{
    access::Reviews,
    findings::{Finding, Topic},
    mounts::{Mounts, Unreadable},
    objects::Objects,
    policies,
};
use crate::{deployments, tenancy::TenancyFlags};

/// What the command line says in place of a Deployment.
pub(super) struct Overrides {
    account: Option<Account>,
    chain: Option<Result<Chain, Unreadable>>,
    tenancy: Tenancy,
    has_vaults: bool,
}

impl Overrides {
    pub(super) fn load(
        account: Option<Account>,
        policies: Option<&Path>,
        flags: &TenancyFlags,
    ) -> anyhow::Result<Self> {
        let chain = policies.map(|path| Chain::load(path, &Options::default()).map_err(Unreadable::from));
        Ok(Self { account, chain, tenancy: flags.load()?, has_vaults: flags.vault_config.is_some() })
    }
}

/// Where the vaults' bindings came from, and so whether their certificates are at hand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Vaults {
    Local,
    InThePod,
    Unknown,
}

pub(super) struct Controller {
    pub(super) account: Option<Account>,
    pub(super) tenancy: Tenancy,
    pub(super) vaults: Vaults,
    pub(super) chain: Result<Chain, Unreadable>,
    deployed: Option<Deployed>,
}

struct Deployed {
    name: String,
    installation: Installation,
    shard: Option<Selector>,
    /// Why it does not run, or would not start.
    defect: Option<String>,
}

pub(super) struct Controllers {
    deployed: Vec<Controller>,
    /// For a scale set that no Deployment is known to serve.
    assumed: Controller,
    /// Why the cluster's Deployments are not known.
    unseen: Option<String>,
}

impl Controllers {
    pub(super) async fn find(objects: &Objects, overrides: Overrides) -> Self {
        let live = live_deployments(objects).await;
        let mut deployed: Vec<Controller> = Vec::new();
        let declared = objects.declared("Deployment").filter(|found| is_labelled(found));
        for deployment in declared.chain(live.iter().flatten()) {
            if let Some(found) = Controller::of(deployment, objects, &overrides).await
                && deployed.iter().all(|known| known.name() != found.name())
            {
                deployed.push(found);
            }
        }
        let unknown = "The controller's policies are not known. Give them with --policy-config";
        let assumed = Controller {
            account: overrides.account,
            tenancy: overrides.tenancy,
            vaults: if overrides.has_vaults { Vaults::Local } else { Vaults::Unknown },
            chain: overrides.chain.unwrap_or(Err(Unreadable::Unknown(unknown.into()))),
            deployed: None,
        };
        Self { deployed, assumed, unseen: live.err() }
    }

    /// `None` if it cannot be told whose settings apply.
    pub(super) fn serving(&self, scale_set: &ObjectMeta) -> (Option<&Controller>, Finding) {
        let serves = |controller: &&Controller| {
            controller.deployed.as_ref().is_some_and(|Deployed { installation, shard, .. }| {
                installation.serves(&scale_set.namespace)
                    && shard.as_ref().is_none_or(|shard| shard.matches(&scale_set.labels))
            })
        };
        match self.deployed.iter().filter(serves).collect::<Vec<_>>()[..] {
            [] => (Some(&self.assumed), self.absence()),
            [only] => (Some(only), only.finding()),
            // Anyone can give a Deployment the chart's label, so none of them is believed.
            ref several => {
                let names: Vec<&str> = several.iter().filter_map(|controller| controller.name()).collect();
                let message = format!(
                    "Several Deployments would serve it: {}. Remove or confine all but one, or choose with \
                     --service-account",
                    names.join(", ")
                );
                (None, Finding::failed(Topic::Controller, message))
            }
        }
    }

    fn absence(&self) -> Finding {
        let remedy = "Install the controller's chart, or add the namespace to its watchNamespaces. \
                      If it runs outside the cluster, name its account with --service-account";
        match (&self.assumed.account, &self.unseen) {
            (Some(account), _) => {
                Finding::skipped(Topic::Controller, format!("No Deployment is known to run as {account}"))
            }
            (None, Some(cause)) => Finding::skipped(Topic::Controller, cause),
            (None, None) => Finding::failed(Topic::Controller, format!("No controller is found. {remedy}")),
        }
    }

    /// What can be said of the controllers when there is no scale set.
    pub(super) async fn check_all(&self, reviews: &Reviews<'_>) -> Vec<Finding> {
        let mut findings = Vec::new();
        if self.deployed.is_empty() {
            findings.extend([self.absence(), policies::loaded(&self.assumed)]);
        }
        for controller in &self.deployed {
            findings.extend([controller.finding(), policies::loaded(controller)]);
            findings.extend(reviews.check_controller(controller).await);
        }
        findings
    }
}

impl Controller {
    async fn of(deployment: &Value, objects: &Objects, overrides: &Overrides) -> Option<Self> {
        let (metadata, pod) = (ObjectMeta::of(deployment)?, &deployment["spec"]["template"]["spec"]);
        let installation = Installation::of(&metadata.namespace, pod)?;
        let stopped = deployment["spec"]["replicas"] == 0;
        let is_another = overrides.account.as_ref().is_some_and(|account| *account != installation.account);
        if is_another || (stopped && installation.product == Product::Arc) {
            return None;
        }
        let mounts = Mounts::new(objects, &metadata.namespace, pod);
        let mut defect = stopped.then(|| "has no replicas. Scale it up".to_owned());
        let mut refuse = |cause: String| defect = Some(format!("would not start: {cause}"));

        let mut tenancy = overrides.tenancy.clone();
        for (hosts, flag) in
            [(&mut tenancy.github_hosts, "allowed-github-host"), (&mut tenancy.proxy_hosts, "allowed-proxy-host")]
        {
            match mounts.flag(flag).iter().map(|host| host.parse()).collect() {
                Ok(listed) if hosts.0.is_empty() => *hosts = Hosts(listed),
                Ok(_) => {}
                Err(cause) => refuse(format!("--{flag}: {cause}")),
            }
        }
        let vaults = match mounts.flag("vault-config").last() {
            _ if overrides.has_vaults => Vaults::Local,
            None => Vaults::InThePod,
            Some(path) => {
                let parse = |text: Vec<u8>| VaultBindings::parse(path, &text).map_err(Unreadable::Broken);
                match mounts.read(Path::new(path)).await.and_then(parse) {
                    Ok(bindings) => {
                        tenancy.vaults = bindings;
                        Vaults::InThePod
                    }
                    Err(Unreadable::Unknown(_)) => Vaults::Unknown,
                    Err(Unreadable::Broken(cause)) => {
                        refuse(cause);
                        Vaults::Unknown
                    }
                }
            }
        };
        let chain = match &overrides.chain {
            Some(chain) => chain.clone(),
            None => mounts.chain().await,
        };
        let shard = Some(mounts.flag("shard-selector").join(",")).filter(|text| !text.is_empty());
        let deployed = Deployed {
            name: format!("{}/{}", metadata.namespace, metadata.name),
            shard: shard.and_then(|text| text.parse().ok()),
            installation,
            defect,
        };
        Some(Self {
            account: Some(deployed.installation.account.clone()),
            tenancy,
            vaults,
            chain,
            deployed: Some(deployed),
        })
    }

    fn name(&self) -> Option<&str> {
        self.deployed.as_ref().map(|deployed| deployed.name.as_str())
    }

    /// The namespaces that it watches, if that is known; empty for all.
    pub(super) fn watched(&self) -> Option<&[String]> {
        self.deployed.as_ref().map(|deployed| deployed.installation.namespaces.as_slice())
    }

    fn finding(&self) -> Finding {
        let Some(Deployed { name, installation, defect, .. }) = &self.deployed else {
            return Finding::skipped(Topic::Controller, "Its Deployment is not known");
        };
        match (installation.product, defect) {
            (Product::Arc, _) => Finding::failed(
                Topic::Controller,
                format!("Deployment {name} is ARC. To replace it, run paddock migrate"),
            ),
            (_, Some(defect)) => Finding::failed(Topic::Controller, format!("Deployment {name} {defect}")),
            (_, None) => Finding::ok(Topic::Controller, format!("Deployment {name}, as {}", installation.account)),
        }
    }
}

fn is_labelled(deployment: &Value) -> bool {
    let label = installation::SELECTOR.split_once('=');
    label.is_some_and(|(key, value)| deployment["metadata"]["labels"][key] == value)
}

async fn live_deployments(objects: &Objects) -> Result<Vec<Value>, String> {
    let client = objects.client().ok_or("It is not in the files, and --local asks no cluster")?;
    match deployments::list(client).await {
        Ok(found) => Ok(found.into_iter().map(|deployment| json!(deployment)).collect()),
        Err(ApiError::Forbidden(_)) => {
            Err("You may not list Deployments. Name its account with --service-account".into())
        }
        Err(error) => Err(format!("Cannot list Deployments: {error}")),
    }
}
