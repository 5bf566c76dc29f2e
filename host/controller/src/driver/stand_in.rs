//! Stands in for a scale set whose object has gone before its children, so that they can be drained.
//!
//! That happens when someone removes its finalizer, or restores a backup under a new UID.

use jiff::Timestamp;
use paddock_api::{
    Kind, ObjectName, keys,
    meta::ObjectMeta,
    scale_set::{ScaleSet, ScaleSetStatus},
};
use paddock_plan::Children;

use crate::{
    cluster::{ApiError, Cluster},
    store::SlotKey,
};

/// From the object as it was last seen.
pub(super) fn of_last_seen(last: &ScaleSet, now: Timestamp) -> ScaleSet {
    let mut stand_in = last.clone();
    stand_in.status = ScaleSetStatus::default();
    stand_in.metadata.finalizers.clear();
    stand_in.metadata.deletion_timestamp.get_or_insert(now);
    // Its held objects may be a successor's by now. The sweep releases them if they are not.
    stand_in.metadata.annotations.retain(|key, _| !key.starts_with("actions.github.com/cleanup-"));
    stand_in
}

/// From what the children record, once the API server confirms that the object is not merely late in the cache.
pub(super) async fn of_children(
    cluster: &dyn Cluster,
    key: &SlotKey,
    children: &Children,
    now: Timestamp,
) -> Result<Option<ScaleSet>, ApiError> {
    let runner_sets =
        children.runner_sets.values().map(|set| (&set.metadata, &set.spec.ephemeral_runner_spec.connection));
    let runners = children.runners.values().map(|runner| (&runner.metadata, &runner.spec.connection));
    let listeners = children.listeners.values().map(|listener| (&listener.metadata, &listener.spec.connection));
    let mut named = runner_sets.chain(runners).chain(listeners).filter_map(|(child, connection)| {
        Some((child.annotation(keys::OWNER_NAME).filter(|name| paddock_api::names::is_subdomain(name))?, connection))
    });
    let Some((name, connection)) = named.next() else { return Ok(None) };

    match cluster.get(&key.namespace, &ObjectName::new(Kind::ScaleSet, name)).await {
        Ok(found) if found["metadata"]["uid"] == key.uid => return Ok(None),
        Ok(_) | Err(ApiError::NotFound) => {}
        Err(error) => return Err(error),
    }
    let mut stand_in = ScaleSet::default();
    stand_in.spec.connection = connection.clone();
    stand_in.metadata = ObjectMeta {
        name: name.into(),
        namespace: key.namespace.clone(),
        uid: key.uid.clone(),
        deletion_timestamp: Some(now),
        ..ObjectMeta::default()
    };
    Ok(Some(stand_in))
}
