//! Decides what moves, and checks that Paddock will be able to run it. Nothing here writes.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use kube::{Client, ResourceExt};
use paddock_api::installation::{Account, Product};
use paddock_controller::cluster::kubernetes::Kubernetes;

use super::{
    estate::{self, Estate},
    handover::{CrdChange, RELEASE_NAME, RELEASE_NAMESPACE},
    site::{Release, Site},
};
use crate::{
    deployments::Deployment,
    rights,
    schemas::{self, Definition},
    scope::Namespaces,
    terminal::{list, say},
};

pub(super) struct Wishes {
    pub(super) namespaces: Namespaces,
    pub(super) stop_arc: bool,
    pub(super) account: Option<Account>,
    pub(super) release: Option<Release>,
}

pub(super) struct Plan {
    pub(super) site: Site,
    pub(super) to_stop: Vec<Deployment>,
    pub(super) crds: Vec<CrdChange>,
    pub(super) release: Option<Release>,
    pub(super) moving: Vec<Estate>,
    /// Those that a live ARC manages, with what shows it.
    pub(super) staying: Vec<(Estate, String)>,
    pub(super) lacking: Vec<Lack>,
}

/// Rights that Paddock would not have in one namespace.
pub(super) struct Lack {
    pub(super) namespace: String,
    pub(super) account: Account,
    pub(super) of_scale_set: Vec<String>,
    pub(super) of_controller: Vec<String>,
}

impl Plan {
    pub(super) async fn make(client: &Client, wishes: &Wishes) -> Result<Self> {
        let definitions = schemas::definitions(client).await?;
        if let Some(absent) = definitions.iter().find(|definition| definition.installed.is_none()) {
            bail!("this cluster has no CRD {}, so there is no ARC to take over. Check the context", absent.name);
        }
        let site = Site::survey(client).await?;
        let to_stop = if wishes.stop_arc { stoppable(&site, &wishes.namespaces)? } else { Vec::new() };
        let (mut moving, mut staying) = (Vec::new(), Vec::new());
        for estate in estate::survey(&Kubernetes::new(client.clone()), &wishes.namespaces).await? {
            match site.manager(&estate.namespace, &to_stop) {
                Some(manager) => staying.push((estate, manager.to_owned())),
                None => moving.push(estate),
            }
        }

        let mut lacking = Vec::new();
        let in_use = moving.iter().filter(|estate| estate.uid().is_some());
        for namespace in in_use.map(|estate| estate.namespace.as_str()).collect::<BTreeSet<_>>() {
            lacking.extend(lack(client, &site, wishes.account.as_ref(), namespace).await?);
        }
        let release = wishes.release.clone().or_else(|| successor(&site, &wishes.namespaces));
        let untouched = moving.is_empty() && !staying.is_empty();
        let changes = definitions.into_iter().filter_map(|definition| crd_change(definition, release.as_ref(), wishes));
        let crds = changes.filter(|_| !untouched).collect();
        Ok(Self { site, to_stop, crds, release, moving, staying, lacking })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.to_stop.is_empty() && self.crds.is_empty() && self.moving.is_empty()
    }

    pub(super) fn print(&self, wishes: &Wishes) {
        let stops = self.to_stop.iter().map(|arc| format!("scale Deployment {}/{} to zero", arc.namespace, arc.name));
        list("ARC's controller:", &stops.collect::<Vec<_>>());
        list("CRDs:", &self.crds.iter().map(ToString::to_string).collect::<Vec<_>>());
        if self.release.is_none() && !self.crds.is_empty() {
            say("  They are not marked for Helm. To install the chart with them, add --release NAMESPACE/NAME.");
        }
        for estate in &self.moving {
            list(&format!("{estate}:"), &estate.steps());
        }
        for (estate, manager) in &self.staying {
            say(&format!(
                "{estate} is left alone: a live ARC manages it ({manager}). Add --stop-arc, or confine ARC to other namespaces."
            ));
        }
        if self.moving.is_empty() && self.staying.is_empty() {
            say(&format!("No scale set in {} is ARC's.", wishes.namespaces));
        }
        for Lack { namespace, account, of_scale_set, of_controller } in &self.lacking {
            list(&format!("In {namespace}, the account {account} may not:"), of_scale_set.iter().chain(of_controller));
        }
    }
}

/// Stopping an ARC that also serves other namespaces would leave their scale sets with no controller.
fn stoppable(site: &Site, chosen: &Namespaces) -> Result<Vec<Deployment>> {
    let mut stoppable = Vec::new();
    for arc in site.deployments(Product::Arc).filter(|arc| site.runs(&arc.installation) && concerns(arc, chosen)) {
        ensure!(
            is_replaced(arc, chosen),
            "ARC's Deployment {}/{} serves more than {chosen}, so --stop-arc would strand the rest. Use -A, or \
             confine ARC to another namespace with its value flags.watchSingleNamespace",
            arc.namespace,
            arc.name
        );
        stoppable.push(arc.clone());
    }
    Ok(stoppable)
}

fn concerns(deployment: &Deployment, chosen: &Namespaces) -> bool {
    chosen.names().is_empty() || chosen.names().iter().any(|name| deployment.installation.serves(name))
}

fn is_replaced(arc: &Deployment, chosen: &Namespaces) -> bool {
    let served = &arc.installation.namespaces;
    chosen.names().is_empty() || (!served.is_empty() && served.iter().all(|name| chosen.contains(name)))
}

/// Paddock's release or, before there is one, the only ARC release that it replaces.
fn successor(site: &Site, chosen: &Namespaces) -> Option<Release> {
    let replaced: Vec<&Deployment> = site.deployments(Product::Arc).filter(|arc| is_replaced(arc, chosen)).collect();
    let only = replaced.first().copied().filter(|_| replaced.len() == 1);
    Release::of(site.deployments(Product::Paddock).next().or(only)?)
}

fn crd_change(definition: Definition, release: Option<&Release>, wishes: &Wishes) -> Option<CrdChange> {
    let annotations = definition.installed.as_ref()?.annotations();
    let owner = annotations.get(RELEASE_NAME).zip(annotations.get(RELEASE_NAMESPACE));
    let owner = owner.map(|(name, namespace)| Release { namespace: namespace.clone(), name: name.clone() });
    // A release that has the CRDs loses them only on request.
    let mark = release
        .filter(|release| owner.as_ref().is_none_or(|owner| owner != *release && wishes.release.is_some()))
        .cloned();
    let spec = definition.missing_field().map(|_| definition.wanted["spec"].clone());
    (spec.is_some() || mark.is_some()).then_some(CrdChange { name: definition.name, spec, mark })
}

async fn lack(client: &Client, site: &Site, given: Option<&Account>, namespace: &str) -> Result<Option<Lack>> {
    let accounts_of = |product| -> Vec<&Account> {
        site.serving(product, namespace).map(|deployment| &deployment.installation.account).collect()
    };
    let installed = accounts_of(Product::Paddock);
    let candidates = match given {
        Some(account) => vec![account],
        None if installed.is_empty() => accounts_of(Product::Arc),
        None => installed.clone(),
    };
    ensure!(
        !candidates.is_empty(),
        "no controller's Deployment serves {namespace}, so Paddock's account is unknown. \
         Name it with --service-account NAMESPACE/NAME"
    );
    let mut lack = None;
    // Of several shards, one has to be able to.
    for account in candidates {
        // Until Paddock is installed, its chart has not granted these.
        let granted = if installed.contains(&account) { rights::OF_CONTROLLER } else { &[] };
        let of_scale_set = rights::missing(client, account, namespace, rights::OF_SCALE_SET).await?;
        let of_controller = rights::missing(client, account, namespace, granted).await?;
        if of_scale_set.is_empty() && of_controller.is_empty() {
            return Ok(None);
        }
        lack = Some(Lack { namespace: namespace.into(), account: account.clone(), of_scale_set, of_controller });
    }
    Ok(lack)
}
