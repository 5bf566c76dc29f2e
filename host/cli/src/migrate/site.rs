//! The controllers in the cluster: which ARC still acts, and what takes its place.

use std::{fmt, str::FromStr};

use anyhow::Result;
use kube::Client;
use paddock_api::{
    Kind,
    installation::{self, Account, Installation, Product},
};
use paddock_controller::cluster::{Query, kubernetes::Kubernetes};

use super::estate;
use crate::deployments::{self, Deployment};

/// A Helm release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Release {
    pub(super) namespace: String,
    pub(super) name: String,
}

impl Release {
    pub(super) fn of(deployment: &Deployment) -> Option<Self> {
        deployment.release.clone().map(|(name, namespace)| Self { namespace, name })
    }
}

impl FromStr for Release {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(|Account { namespace, name }| Self { namespace, name })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

pub(super) struct Site {
    deployments: Vec<Deployment>,
    /// ARC's controllers that run or are about to, each with the object that shows it.
    live: Vec<(String, Installation)>,
}

impl Site {
    pub(super) async fn survey(client: &Client) -> Result<Self> {
        let deployments = deployments::find(client).await?;
        let query = Query::new(Kind::Pod, None).labelled(installation::SELECTOR);
        let pods = estate::list(&Kubernetes::new(client.clone()), query).await?;

        let wanted = deployments.iter().filter(|deployment| deployment.replicas > 0);
        let wanted =
            wanted.map(|found| (format!("Deployment {}/{}", found.namespace, found.name), found.installation.clone()));
        let running = pods.iter().filter_map(|pod| {
            let found = Installation::of_live_pod(pod)?;
            Some((format!("pod {}/{}", found.account.namespace, pod["metadata"]["name"].as_str()?), found))
        });
        let live = wanted.chain(running).filter(|(_, found)| found.product == Product::Arc).collect();
        Ok(Self { deployments, live })
    }

    pub(super) fn deployments(&self, product: Product) -> impl Iterator<Item = &Deployment> {
        self.deployments.iter().filter(move |deployment| deployment.installation.product == product)
    }

    pub(super) fn serving<'a>(&'a self, product: Product, namespace: &'a str) -> impl Iterator<Item = &'a Deployment> {
        self.deployments(product).filter(move |deployment| deployment.installation.serves(namespace))
    }

    /// Whether this ARC, or an earlier version of it with other flags, still runs.
    pub(super) fn runs(&self, arc: &Installation) -> bool {
        self.live.iter().any(|(_, live)| live.account == arc.account)
    }

    /// What shows that a live ARC manages the namespace, other than those that are about to be stopped.
    pub(super) fn manager(&self, namespace: &str, stopping: &[Deployment]) -> Option<&str> {
        let stays = |live: &Installation| stopping.iter().all(|arc| arc.installation.account != live.account);
        self.live.iter().find(|(_, live)| live.serves(namespace) && stays(live)).map(|(shown_by, _)| shown_by.as_str())
    }
}
