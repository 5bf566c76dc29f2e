//! What ARC has made for each scale set, and Paddock has yet to take over.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fmt,
};

use anyhow::{Context, Result};
use paddock_api::{
    Kind, keys,
    listener::Listener,
    meta::ObjectMeta,
    runner::Runner,
    scale_set::{Registration, ScaleSet},
};
use paddock_controller::cluster::{Cluster, Query};
use serde_json::Value;

use crate::scope::Namespaces;

/// On the Role and RoleBinding that ARC gives a listener. They are in another namespace, and so have no owner.
const LISTENER_LABEL: &str = "auto-scaling-listener-name";
/// ARC's notes to itself on a scale set. `values-hash` is the chart's, and stays.
pub(super) const HASHES: [&str; 2] = ["actions.github.com/change-hash", "actions.github.com/integrity-hash"];

#[derive(Default)]
pub(super) struct Estate {
    pub(super) namespace: String,
    pub(super) name: String,
    /// `None` if the object has gone before its children.
    pub(super) scale_set: Option<ScaleSet>,
    pub(super) listeners: Vec<ArcListener>,
    pub(super) listener_rights: Vec<(Kind, ObjectMeta)>,
    pub(super) runner_sets: Vec<ObjectMeta>,
    pub(super) runners: Vec<Runner>,
}

/// A listener in ARC's namespace, with its pod first, and then its account and its copies of the credentials.
pub(super) struct ArcListener {
    pub(super) metadata: ObjectMeta,
    pub(super) owned: Vec<(Kind, ObjectMeta)>,
}

impl fmt::Display for Estate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

impl Estate {
    /// The UID under which the controller is to find the children. It drains those of a scale set that has gone.
    pub(super) fn uid(&self) -> Option<&str> {
        let of_children = || self.runner_sets.iter().find_map(|set| Some(set.owner(Kind::ScaleSet)?.uid.as_str()));
        self.scale_set.as_ref().map(|scale_set| scale_set.metadata.uid.as_str()).or_else(of_children)
    }

    /// The scale set that ARC registered on GitHub, unless the status already tells the controller of it.
    pub(super) fn unrecorded_registration(&self) -> Option<Registration> {
        let ScaleSet { metadata, spec, status, .. } = self.scale_set.as_ref()?;
        let unrecorded = status.scale_set.is_none() && status.conditions.is_empty();
        Some(Registration {
            id: metadata.annotation(keys::GITHUB_ID)?.parse().ok().filter(|id| unrecorded && *id > 0)?,
            url: spec.connection.github_config_url.clone(),
            name: metadata.annotation(keys::GITHUB_NAME).unwrap_or(&metadata.name).into(),
            runner_group: metadata.annotation(keys::GITHUB_GROUP).unwrap_or_default().into(),
            claimed_at: metadata.creation_timestamp,
        })
    }

    pub(super) fn has_hashes(&self) -> bool {
        self.scale_set.iter().any(|scale_set| HASHES.iter().any(|key| scale_set.metadata.annotation(key).is_some()))
    }

    /// What a takeover does, in order. Empty if nothing is left of ARC's.
    pub(super) fn steps(&self) -> Vec<String> {
        let mut steps = Vec::new();
        for ArcListener { metadata, owned } in &self.listeners {
            steps.push(format!("retire the listener {}/{}", metadata.namespace, metadata.name));
            steps.extend(
                owned.iter().map(|(kind, owned)| format!("delete {kind}/{} in {}", owned.name, owned.namespace)),
            );
        }
        steps.extend(self.listener_rights.iter().map(|(kind, right)| format!("delete {kind}/{}", right.name)));
        if let Some(Registration { name, id, url, .. }) = self.unrecorded_registration() {
            steps.push(format!("adopt the scale set {name:?} (id {id}) on {url}"));
        }
        if self.has_hashes() {
            steps.push("remove ARC's hashes from its annotations".into());
        }
        if !self.runners.is_empty() && self.uid().is_some() {
            let busy = self.runners.iter().filter(|runner| runner.status.has_job()).count();
            let others = self.runners.len() - busy;
            steps.push(format!("adopt its runners: {busy} with a job to finish, {others} to be replaced"));
        }
        steps.extend(self.runner_sets.iter().map(|set| format!("adopt {}/{}", Kind::RunnerSet, set.name)));
        steps
    }
}

/// Selects the objects that are not Paddock's.
pub(super) fn unadopted(kind: Kind, namespace: Option<&str>) -> Query {
    Query::new(kind, namespace).labelled(format!("!{}", keys::SCALE_SET_UID))
}

pub(super) async fn list(cluster: &dyn Cluster, query: Query) -> Result<Vec<Value>> {
    cluster.list(&query).await.with_context(|| format!("cannot list {}", query.kind.plural()))
}

pub(super) async fn list_metadata(cluster: &dyn Cluster, query: Query) -> Result<Vec<ObjectMeta>> {
    Ok(list(cluster, query.metadata_only()).await?.iter().filter_map(ObjectMeta::of).collect())
}

#[derive(Default)]
struct Estates(BTreeMap<(String, String), Estate>);

impl Estates {
    fn of(&mut self, namespace: &str, name: &str) -> &mut Estate {
        let estate = || Estate { namespace: namespace.into(), name: name.into(), ..Estate::default() };
        self.0.entry((namespace.into(), name.into())).or_insert_with(estate)
    }

    async fn add_namespace(&mut self, cluster: &dyn Cluster, namespace: Option<&str>) -> Result<()> {
        for scale_set in list(cluster, Query::new(Kind::ScaleSet, namespace)).await?.iter().filter_map(ScaleSet::decode)
        {
            let ObjectMeta { namespace, name, .. } = scale_set.metadata.clone();
            self.of(&namespace, &name).scale_set = Some(scale_set);
        }
        for set in list_metadata(cluster, unadopted(Kind::RunnerSet, namespace)).await? {
            if let Some(scale_set) = set.owner(Kind::ScaleSet) {
                self.of(&set.namespace, &scale_set.name).runner_sets.push(set.clone());
            }
        }
        for runner in list(cluster, unadopted(Kind::Runner, namespace)).await?.iter().filter_map(Runner::decode) {
            if let Some(name) = runner.metadata.label(keys::SCALE_SET_NAME) {
                self.of(&runner.metadata.namespace, name).runners.push(runner.clone());
            }
        }
        for kind in [Kind::RoleBinding, Kind::Role] {
            for right in list_metadata(cluster, Query::new(kind, namespace).labelled(LISTENER_LABEL)).await? {
                if let Some(name) = right.label(keys::SCALE_SET_NAME) {
                    self.of(&right.namespace, name).listener_rights.push((kind, right.clone()));
                }
            }
        }
        Ok(())
    }

    async fn add_listeners(&mut self, cluster: &dyn Cluster, namespaces: &Namespaces) -> Result<()> {
        let mut homes: BTreeMap<String, Vec<(Kind, ObjectMeta)>> = BTreeMap::new();
        let listeners = list(cluster, unadopted(Kind::Listener, None)).await?;
        for Listener { metadata, spec, .. } in listeners.iter().filter_map(Listener::decode) {
            if !namespaces.contains(&spec.autoscaling_runner_set_namespace)
                || spec.autoscaling_runner_set_name.is_empty()
            {
                continue;
            }
            let home = match homes.entry(metadata.namespace.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(contents(cluster, &metadata.namespace).await?),
            };
            let owned = home.iter().filter(|(_, object)| object.is_owned_by(&metadata.uid)).cloned().collect();
            let estate = self.of(&spec.autoscaling_runner_set_namespace, &spec.autoscaling_runner_set_name);
            estate.listeners.push(ArcListener { metadata, owned });
        }
        Ok(())
    }
}

async fn contents(cluster: &dyn Cluster, namespace: &str) -> Result<Vec<(Kind, ObjectMeta)>> {
    let mut contents = Vec::new();
    for kind in [Kind::Pod, Kind::Secret, Kind::ServiceAccount] {
        let objects = list_metadata(cluster, Query::new(kind, Some(namespace))).await?;
        contents.extend(objects.into_iter().map(|object| (kind, object)));
    }
    Ok(contents)
}

/// The estates in which something is left of ARC's.
pub(super) async fn survey(cluster: &dyn Cluster, namespaces: &Namespaces) -> Result<Vec<Estate>> {
    let mut estates = Estates::default();
    for namespace in namespaces.queries() {
        estates.add_namespace(cluster, namespace).await?;
    }
    estates.add_listeners(cluster, namespaces).await?;
    Ok(estates.0.into_values().filter(|estate| !estate.steps().is_empty()).collect())
}
