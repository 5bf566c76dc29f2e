//! Keeps up with one object: by a watch where the controller has that right, and otherwise by reading it.

use std::time::Duration;

use futures::StreamExt;
use paddock_api::ObjectName;
use serde_json::Value;
use tokio::{sync::Notify, time::Instant};

use crate::cluster::{ApiError, Cluster, Query, Watched};

pub(crate) const POLL_INTERVAL: Duration = Duration::from_secs(30);
/// An object or a right that is missing is often about to be applied.
const FIRST_RETRY: Duration = Duration::from_millis(250);
const WATCH_RETRY: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reading<T> {
    Found(T),
    Missing,
    Forbidden,
}

/// Runs for ever. `hurry` cuts the wait for the next read short.
pub(crate) async fn follow(
    cluster: &dyn Cluster,
    namespace: &str,
    object: &ObjectName,
    hurry: &Notify,
    mut publish: impl FnMut(Reading<Value>),
) {
    loop {
        watch(cluster, namespace, object, &mut publish).await;
        poll(cluster, namespace, object, hurry, &mut publish).await;
    }
}

/// Returns when the watch is refused.
async fn watch(cluster: &dyn Cluster, namespace: &str, object: &ObjectName, publish: &mut impl FnMut(Reading<Value>)) {
    let mut events = cluster.watch(&Query::new(object.kind, Some(namespace)).named(&object.name));
    let mut listed = false;
    while let Some(event) = events.next().await {
        match event {
            Ok(Watched::Listing) => listed = false,
            Ok(Watched::Changed(found)) => {
                listed = true;
                publish(Reading::Found(found));
            }
            Ok(Watched::Listed) if listed => {}
            Ok(Watched::Listed | Watched::Deleted(_)) => publish(Reading::Missing),
            Err(ApiError::Forbidden(_)) => return,
            Err(error) => tracing::debug!("the watch of {object} is starting again: {error}"),
        }
    }
}

/// Returns when a watch is worth another try.
async fn poll(
    cluster: &dyn Cluster,
    namespace: &str,
    object: &ObjectName,
    hurry: &Notify,
    publish: &mut impl FnMut(Reading<Value>),
) {
    let started = Instant::now();
    let (mut pause, mut was_forbidden) = (FIRST_RETRY, false);
    loop {
        let read = cluster.get(namespace, object).await;
        let forbidden = matches!(read, Err(ApiError::Forbidden(_)));
        pause = if read.is_ok() { POLL_INTERVAL } else { POLL_INTERVAL.min(pause * 2) };
        match read {
            Ok(found) => publish(Reading::Found(found)),
            Err(ApiError::NotFound) => publish(Reading::Missing),
            Err(ApiError::Forbidden(_)) => publish(Reading::Forbidden),
            Err(error) => tracing::warn!("cannot read {object}: {error}"),
        }
        // A Role has just been bound, and may allow watching too.
        if !forbidden && (was_forbidden || started.elapsed() > WATCH_RETRY) {
            return;
        }
        was_forbidden = forbidden;
        tokio::time::timeout(pause, hurry.notified()).await.ok();
    }
}
