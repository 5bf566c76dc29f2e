//! Moves one scale set from ARC to Paddock. No runner's pod is deleted here.
//!
//! The runner sets are labelled last: until then the controller leaves the scale set alone, and a further run
//! finds it unfinished.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use kube::Client;
use paddock_api::{Kind, ObjectName, keys, meta::ObjectMeta};
use paddock_controller::cluster::{ApiError, Cluster, Patch, Query};
use serde_json::{Map, Value, json};

use super::{
    estate::{ArcListener, Estate, HASHES, list_metadata, unadopted},
    site::Site,
    wait_until,
};

const WRITES_AT_ONCE: usize = 16;
const TRIES_ON_CONFLICT: usize = 10;

pub(super) async fn take_over(
    client: &Client,
    cluster: &dyn Cluster,
    estate: &Estate,
    timeout: Duration,
) -> Result<()> {
    ensure_no_arc(client, estate).await?;
    for listener in &estate.listeners {
        retire(cluster, listener, timeout).await?;
    }
    for (kind, right) in &estate.listener_rights {
        delete(cluster, *kind, right).await?;
    }
    // A sync may have started it again while its listener was exiting.
    ensure_no_arc(client, estate).await?;
    adopt_scale_set(cluster, estate).await?;
    match estate.uid() {
        Some(uid) => adopt_children(cluster, estate, uid).await,
        None => Ok(()),
    }
}

async fn ensure_no_arc(client: &Client, estate: &Estate) -> Result<()> {
    match Site::survey(client).await?.manager(&estate.namespace, &[]) {
        Some(manager) => bail!("ARC runs again ({manager}). If a GitOps tool starts it, suspend that release"),
        None => Ok(()),
    }
}

async fn retire(cluster: &dyn Cluster, listener: &ArcListener, timeout: Duration) -> Result<()> {
    // First, so that an ARC which serves other namespaces does not start the pod again. The finalizer keeps
    // the object, by which a further run finds the rest.
    delete(cluster, Kind::Listener, &listener.metadata).await?;
    for (kind, object) in &listener.owned {
        delete(cluster, *kind, object).await?;
        if *kind == Kind::Pod {
            // As it exits it closes the scale set's one session, with the credentials that go next.
            let query = Query::new(Kind::Pod, Some(&object.namespace)).named(&object.name);
            let gone =
                async || Ok(list_metadata(cluster, query.clone()).await?.iter().all(|pod| pod.uid != object.uid));
            let remedy =
                || format!("the listener's pod {}/{} has not exited. Look at its node", object.namespace, object.name);
            wait_until(timeout, gone).await.with_context(remedy)?;
        }
    }
    amend(cluster, Kind::Listener, &listener.metadata, |listener| json!({"finalizers": listener.others_finalizers()}))
        .await
}

async fn adopt_scale_set(cluster: &dyn Cluster, estate: &Estate) -> Result<()> {
    let Some(scale_set) = &estate.scale_set else { return Ok(()) };
    if let Some(registration) = estate.unrecorded_registration() {
        // Without it, a scale set that is deleted before the controller has registered it would stay on GitHub.
        let status = json!({"scaleSet": registration}).into();
        let status = Patch::Status { uid: &scale_set.metadata.uid, version: None, status: &status };
        let written = cluster.patch(&estate.namespace, &ObjectName::new(Kind::ScaleSet, &estate.name), status).await;
        written.context("cannot write its status")?;
    }
    let hashes: Map<String, Value> = HASHES.into_iter().map(|key| (key.into(), Value::Null)).collect();
    amend(cluster, Kind::ScaleSet, &scale_set.metadata, |_| json!({"annotations": hashes})).await
}

async fn adopt_children(cluster: &dyn Cluster, estate: &Estate, uid: &str) -> Result<()> {
    let namespace = Some(estate.namespace.as_str());
    let marks = json!({"labels": {keys::SCALE_SET_UID: uid}, "annotations": {keys::OWNER_NAME: estate.name}});

    // Listed anew, as ARC went on making them after the plan.
    let mut runner_sets = list_metadata(cluster, unadopted(Kind::RunnerSet, namespace)).await?;
    runner_sets.retain(|set| set.owner(Kind::ScaleSet).is_some_and(|owner| owner.name == estate.name));
    let mut runners = list_metadata(cluster, unadopted(Kind::Runner, namespace)).await?;
    runners.retain(|runner| runner.label(keys::SCALE_SET_NAME) == Some(&estate.name));
    let owners: BTreeSet<&str> = runners.iter().map(|runner| runner.uid.as_str()).collect();
    let mut pods = list_metadata(cluster, unadopted(Kind::Pod, namespace)).await?;
    pods.retain(|pod| pod.owner(Kind::Runner).is_some_and(|owner| owners.contains(owner.uid.as_str())));

    // Pods first: the controller takes a runner without one for dead.
    for (kind, objects) in [(Kind::Pod, &pods), (Kind::Runner, &runners)] {
        let writes = objects.iter().map(|object| amend(cluster, kind, object, |_| marks.clone()));
        stream::iter(writes).buffer_unordered(WRITES_AT_ONCE).try_collect::<()>().await?;
    }
    let accounts =
        list_metadata(cluster, Query::new(Kind::ServiceAccount, namespace).named(keys::ANCHOR_ACCOUNT)).await?;
    for set in &runner_sets {
        amend(cluster, Kind::RunnerSet, set, |set| {
            let anchor = accounts.iter().filter(|anchor| !set.is_owned_by(&anchor.uid));
            let anchor = anchor.map(|anchor| anchor.as_owner(Kind::ServiceAccount));
            let mut patch = marks.clone();
            patch["ownerReferences"] = json!(set.owner_references.iter().cloned().chain(anchor).collect::<Vec<_>>());
            // One that ARC was draining goes now. Its runners' own finalizers keep them and their pods.
            patch["finalizers"] = json!(set.others_finalizers());
            patch
        })
        .await?;
    }
    Ok(())
}

async fn delete(cluster: &dyn Cluster, kind: Kind, metadata: &ObjectMeta) -> Result<()> {
    let object = ObjectName::new(kind, &metadata.name);
    let deleted = cluster.delete(&metadata.namespace, &object, &metadata.uid).await;
    deleted.map(drop).with_context(|| format!("cannot delete {object} in {}", metadata.namespace))
}

/// Patches the metadata of this very object, if it still exists. `change` sees the version that is patched.
async fn amend(
    cluster: &dyn Cluster,
    kind: Kind,
    known: &ObjectMeta,
    change: impl Fn(&ObjectMeta) -> Value,
) -> Result<()> {
    let (namespace, object) = (&known.namespace, ObjectName::new(kind, &known.name));
    let mut latest = known.clone();
    for _ in 0..TRIES_ON_CONFLICT {
        let mut metadata = change(&latest);
        metadata["resourceVersion"] = json!(latest.resource_version);
        match cluster.patch(namespace, &object, Patch::Merge(&json!({"metadata": metadata}))).await {
            Ok(_) | Err(ApiError::NotFound) => return Ok(()),
            Err(ApiError::Conflict) => {}
            Err(error) => return Err(error).with_context(|| format!("cannot patch {object} in {namespace}")),
        }
        let found = list_metadata(cluster, Query::new(kind, Some(namespace)).named(&known.name)).await?;
        match found.into_iter().find(|found| found.uid == known.uid) {
            Some(found) => latest = found,
            None => return Ok(()),
        }
    }
    bail!("{object} in {namespace} keeps changing")
}
