//! Releases the objects that a chart protects with a finalizer for the controller's sake.
//!
//! A scale set releases those that it names as part of its deletion. The sweep releases those that none
//! names: pruned after a change of values, or left by a scale set that the controller never saw.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use paddock_api::{
    Kind, ObjectName,
    declaration::{Held, ReleaseRank},
    keys,
    meta::ObjectMeta,
};
use paddock_plan::{Failure, Notice, Outcome};
use serde_json::json;
use tokio::{sync::mpsc, time::Instant};

use crate::{
    cluster::{ApiError, Cluster, Patch, Query},
    store::SlotKey,
    supervisor::Shared,
};

/// Secrets cannot be watched, and Helm prunes one a moment after the upgrade that stopped naming it.
const SWEEP_DELAYS: [Duration; 3] = [Duration::ZERO, Duration::from_secs(3), Duration::from_secs(30)];
const SWEEP_INTERVAL: Duration = Duration::from_secs(300);

pub(crate) async fn release_for(shared: &Shared, owner: &SlotKey, object: &ObjectName) -> Result<Outcome, Failure> {
    let others = shared.store.scale_sets_in(&owner.namespace);
    let live = others.iter().filter(|other| other.metadata.uid != owner.uid && !other.metadata.is_terminating());
    if live.flat_map(|other| Held::named_by(&other.metadata)).any(|held| held.object == *object) {
        return Ok(Outcome::Done);
    }
    // With the binding go the rights that releasing anything else takes.
    if object.kind == Kind::RoleBinding {
        sweep(shared, &owner.namespace).await?;
    }
    match release(&*shared.context.cluster, &owner.namespace, object).await {
        Ok(()) => Ok(Outcome::Done),
        Err(ApiError::Forbidden(_)) => Ok(Outcome::Left(Notice::warning(
            "NotReleased",
            format!("The controller may not take the finalizer off {object}. Run paddock cleanup."),
        ))),
        Err(error) => Err(error.into()),
    }
}

pub(crate) async fn release(cluster: &dyn Cluster, namespace: &str, object: &ObjectName) -> Result<(), ApiError> {
    // Listed, because the right to get a Role is gone by the time that its turn comes.
    let query = Query::new(object.kind, Some(namespace)).named(&object.name).metadata_only();
    for held in readable(cluster, &query).await?.iter().filter(|held| held.has_finalizer(keys::HELD_FINALIZER)) {
        let others: Vec<&String> = held.finalizers.iter().filter(|name| *name != keys::HELD_FINALIZER).collect();
        let patch = json!({"metadata": {"resourceVersion": held.resource_version, "finalizers": others}});
        match cluster.patch(namespace, object, Patch::Merge(&patch)).await {
            Ok(_) | Err(ApiError::NotFound) => tracing::debug!(namespace, "released {object}"),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

async fn readable(cluster: &dyn Cluster, query: &Query) -> Result<Vec<ObjectMeta>, ApiError> {
    match cluster.list(query).await {
        Ok(objects) => Ok(objects.iter().filter_map(ObjectMeta::of).collect()),
        Err(ApiError::Forbidden(_)) => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

/// Sweeps each namespace that it is told of, and all of them now and then.
pub(crate) async fn keep_sweeping(shared: Shared, mut requests: mpsc::UnboundedReceiver<String>) {
    let mut due: BTreeMap<(Duration, String), Instant> = BTreeMap::new();
    let mut everywhere = tokio::time::interval_at(Instant::now() + SWEEP_INTERVAL, SWEEP_INTERVAL);
    loop {
        let next = due.values().min().copied().unwrap_or_else(|| Instant::now() + SWEEP_INTERVAL);
        tokio::select! {
            biased;
            Some(namespace) = requests.recv() => {
                due.extend(SWEEP_DELAYS.map(|delay| ((delay, namespace.clone()), Instant::now() + delay)));
            }
            _ = everywhere.tick() => {
                let namespaces = shared.store.namespaces_with_held_objects();
                due.extend(namespaces.into_iter().map(|namespace| ((Duration::ZERO, namespace), Instant::now())));
            }
            () = tokio::time::sleep_until(next) => {
                let now = Instant::now();
                let namespaces: BTreeSet<String> = due.extract_if(.., |_, at| *at <= now).map(|((_, name), _)| name).collect();
                for namespace in namespaces {
                    if let Err(error) = sweep(&shared, &namespace).await {
                        tracing::warn!(namespace, "cannot release objects that no scale set needs: {error}");
                    }
                }
            }
        }
    }
}

pub(crate) async fn sweep(shared: &Shared, namespace: &str) -> Result<(), ApiError> {
    // Without a held Role, no chart grants the right to list Secrets here.
    if shared.store.place(namespace).held.is_empty() {
        return Ok(());
    }
    for stray in find_strays(shared, namespace).await? {
        match release(&*shared.context.cluster, namespace, &stray.object).await {
            Err(ApiError::Forbidden(cause)) => tracing::warn!(namespace, "cannot release {}: {cause}", stray.object),
            other => other?,
        }
    }
    Ok(())
}

/// The held Secrets, which the store lacks.
pub(crate) async fn secrets(cluster: &dyn Cluster, namespace: Option<&str>) -> Result<Vec<ObjectMeta>, ApiError> {
    let of_charts = format!("{},!{}", keys::SCALE_SET_NAME, keys::SCALE_SET_UID);
    let mut secrets =
        readable(cluster, &Query::new(Kind::Secret, namespace).labelled(of_charts).metadata_only()).await?;
    secrets.retain(|secret| secret.has_finalizer(keys::HELD_FINALIZER));
    Ok(secrets)
}

pub(crate) async fn find_strays(shared: &Shared, namespace: &str) -> Result<Vec<Held>, ApiError> {
    let cluster = &*shared.context.cluster;
    let mut held = shared.store.place(namespace).held.clone();
    let secrets = secrets(cluster, Some(namespace)).await?;
    held.extend(secrets.into_iter().map(|secret| (ObjectName::new(Kind::Secret, &secret.name), secret)));

    let cached = shared.store.scale_sets_in(namespace);
    if strays(&held, cached.iter().map(|scale_set| &scale_set.metadata)).is_empty() {
        return Ok(Vec::new());
    }
    // The cache may lack a scale set that has just been created.
    let scale_sets = cluster.list(&Query::new(Kind::ScaleSet, Some(namespace)).metadata_only()).await?;
    let scale_sets: Vec<ObjectMeta> = scale_sets.iter().filter_map(ObjectMeta::of).collect();
    Ok(strays(&held, scale_sets.iter()))
}

/// The held objects to release now, in order.
pub(crate) fn strays<'a>(
    held: &BTreeMap<ObjectName, ObjectMeta>,
    scale_sets: impl Iterator<Item = &'a ObjectMeta>,
) -> Vec<Held> {
    let named: BTreeSet<ObjectName> = scale_sets.flat_map(Held::named_by).map(|held| held.object).collect();
    let unnamed = || held.iter().filter(|(object, _)| !named.contains(object));
    let rank = |metadata: &ObjectMeta| match metadata.label(keys::COMPONENT) {
        Some("manager-role-binding") => ReleaseRank::ManagerBinding,
        Some("manager-role") => ReleaseRank::ManagerRole,
        _ => ReleaseRank::Ordinary,
    };
    // When a release's rights go, its other objects could never be released, whenever they are deleted.
    let losing_rights: BTreeSet<&str> = unnamed()
        .filter(|(_, metadata)| metadata.is_terminating() && rank(metadata) != ReleaseRank::Ordinary)
        .filter_map(|(_, metadata)| metadata.label(keys::SCALE_SET_NAME))
        .collect();
    let mut strays: Vec<Held> = unnamed()
        .filter(|(_, metadata)| {
            metadata.is_terminating()
                || metadata.label(keys::SCALE_SET_NAME).is_some_and(|name| losing_rights.contains(name))
        })
        .map(|(object, metadata)| Held { rank: rank(metadata), object: object.clone() })
        .collect();
    strays.sort();
    strays
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held(deleted: &[&str]) -> BTreeMap<ObjectName, ObjectMeta> {
        let objects = [
            (Kind::Role, "manager", "manager-role"),
            (Kind::RoleBinding, "binding", "manager-role-binding"),
            (Kind::Secret, "secret", ""),
            (Kind::Role, "kube-mode", ""),
        ];
        let held = objects.map(|(kind, name, component)| {
            let labels = [(keys::SCALE_SET_NAME.into(), "ci".into()), (keys::COMPONENT.into(), component.into())];
            let deletion_timestamp = deleted.contains(&name).then(jiff::Timestamp::default);
            (
                ObjectName::new(kind, name),
                ObjectMeta { labels: labels.into(), deletion_timestamp, ..Default::default() },
            )
        });
        held.into()
    }

    fn names(strays: Vec<Held>) -> Vec<String> {
        strays.into_iter().map(|stray| stray.object.name).collect()
    }

    #[test]
    fn a_pruned_object_is_released_and_a_named_one_is_not() {
        let annotations = [("actions.github.com/cleanup-github-secret-name".into(), "secret".into())].into();
        let scale_set = ObjectMeta { annotations, ..Default::default() };
        assert_eq!(names(strays(&held(&["secret", "kube-mode"]), [&scale_set].into_iter())), ["kube-mode"]);
    }

    #[test]
    fn a_release_that_loses_its_rights_is_released_whole_with_the_rights_last() {
        assert_eq!(names(strays(&held(&["manager"]), [].into_iter())), ["secret", "kube-mode", "binding", "manager"]);
    }
}
