//! The scale sets to compare, each with the objects around it that bear on a decision.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use futures::{StreamExt, stream};
use paddock_api::declaration::{Declaration, Held};
use paddock_api::meta::ObjectMeta;
use paddock_api::runner_set::{Applied, RunnerSet};
use paddock_api::scale_set::ScaleSet;
use paddock_api::{Kind, ObjectName, keys};
use serde_json::Value;

use crate::cluster::Cluster;
use crate::documents;
use crate::report::note;

const READS_AT_ONCE: usize = 16;

pub(crate) struct Member {
    pub(crate) scale_set: ScaleSet,
    pub(crate) declaration: Declaration,
    /// Its Namespace and the objects that its chart holds, as far as they are known.
    pub(crate) neighbours: BTreeMap<ObjectName, ObjectMeta>,
    /// What its current runner set reflects.
    pub(crate) applied: Option<Applied>,
}

impl Member {
    pub(super) fn name(&self) -> String {
        format!("{}/{}", self.scale_set.metadata.namespace, self.scale_set.metadata.name)
    }

    pub(super) fn namespace(&self) -> Option<&ObjectMeta> {
        self.neighbours.get(&ObjectName::new(Kind::Namespace, &self.scale_set.metadata.namespace))
    }
}

/// An object's namespace, which is empty for a Namespace, and its name.
type Address = (String, ObjectName);

#[derive(Default)]
struct Objects {
    scale_sets: Vec<ScaleSet>,
    runner_sets: Vec<RunnerSet>,
    others: BTreeMap<Address, ObjectMeta>,
}

fn neighbours_of(scale_set: &ObjectMeta) -> impl Iterator<Item = Address> {
    let held = Held::named_by(scale_set).into_iter().map(|held| (scale_set.namespace.clone(), held.object));
    held.chain([(String::new(), ObjectName::new(Kind::Namespace, &scale_set.namespace))])
}

impl Objects {
    fn into_members(mut self) -> Vec<Member> {
        self.scale_sets.sort_by_key(|set| (set.metadata.namespace.clone(), set.metadata.name.clone()));
        let members = self.scale_sets.into_iter().map(|scale_set| {
            let metadata = &scale_set.metadata;
            let current = (self.runner_sets.iter())
                .filter(|set| set.metadata.label(keys::SCALE_SET_UID) == Some(&metadata.uid))
                .filter(|set| !set.metadata.is_terminating() && set.undecodable.is_none())
                .max_by_key(|set| set.spec.revision.number);
            let known = |address: Address| self.others.get(&address).map(|found| (address.1, found.clone()));
            Member {
                declaration: Declaration::of(&scale_set),
                neighbours: neighbours_of(metadata).filter_map(known).collect(),
                applied: current.map(|set| set.spec.revision.applied.clone()),
                scale_set,
            }
        });
        let members: Vec<_> = members.collect();
        for member in &members {
            for mistake in member.declaration.mistakes() {
                note(format_args!("warning: {}: {mistake}", member.name()));
            }
        }
        members
    }

    fn add(&mut self, object: Value, namespace: &str) -> Result<()> {
        use Kind::{Namespace, Role, RoleBinding, Secret, ServiceAccount};
        let relevant = [Kind::ScaleSet, Kind::RunnerSet, Namespace, Secret, ServiceAccount, Role, RoleBinding];
        let Some(kind) = relevant.into_iter().find(|known| object["kind"] == known.name()) else { return Ok(()) };

        let mut metadata = documents::metadata_of(&object)?;
        if kind == Namespace {
            // As the API server does.
            metadata.labels.insert("kubernetes.io/metadata.name".into(), metadata.name.clone());
            metadata.namespace.clear();
        } else if metadata.namespace.is_empty() {
            metadata.namespace = namespace.into();
        }
        match kind {
            Kind::ScaleSet => {
                let scale_set = ScaleSet { metadata, ..ScaleSet::decode(&object).unwrap_or_default() };
                if let Some(cause) = &scale_set.undecodable {
                    bail!("{cause}; correct that field");
                }
                self.scale_sets.push(scale_set);
            }
            Kind::RunnerSet => self.runner_sets.extend(RunnerSet::decode(&object)),
            _ => {
                drop(self.others.insert((metadata.namespace.clone(), ObjectName::new(kind, &metadata.name)), metadata))
            }
        }
        Ok(())
    }
}

/// `namespace` is for objects that name none.
pub(super) fn from_files(paths: &[PathBuf], namespace: &str) -> Result<Vec<Member>> {
    let mut objects = Objects::default();
    for (place, object) in documents::read_manifests(paths)? {
        objects.add(object, namespace).context(place)?;
    }
    let members = objects.into_members();
    if let Some(member) = members.iter().find(|member| member.namespace().is_none()) {
        let namespace = &member.scale_set.metadata.namespace;
        note(format_args!("note: policies see no labels of a Namespace that is not in the files, such as {namespace}"));
    }
    Ok(members)
}

/// Without a namespace, from all of them.
pub(super) async fn from_cluster(cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<Member>> {
    let scale_sets = cluster.list(Kind::ScaleSet, namespace, "").await?;
    let runner_sets = cluster.list(Kind::RunnerSet, namespace, keys::SCALE_SET_UID).await?;
    let mut objects = Objects {
        scale_sets: scale_sets.iter().filter_map(ScaleSet::decode).collect(),
        runner_sets: runner_sets.iter().filter_map(RunnerSet::decode).collect(),
        others: BTreeMap::new(),
    };
    let wanted: BTreeSet<Address> = objects.scale_sets.iter().flat_map(|set| neighbours_of(&set.metadata)).collect();
    let reads = stream::iter(wanted).map(|address| async move {
        let namespace = Some(address.0.as_str()).filter(|namespace| !namespace.is_empty());
        (cluster.metadata(namespace, &address.1).await, address)
    });
    for (found, address) in reads.buffered(READS_AT_ONCE).collect::<Vec<_>>().await {
        match found {
            Ok(found) => objects.others.extend(found.map(|metadata| (address, metadata))),
            Err(error) => note(format_args!("warning: {error:#}; policies see none of its metadata")),
        }
    }
    Ok(objects.into_members())
}
