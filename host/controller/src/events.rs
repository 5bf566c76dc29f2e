//! Events on a scale set.

use paddock_api::{API_VERSION, Kind, meta::ObjectMeta};
use paddock_plan::Notice;
use serde_json::json;

use crate::Context;

const MAX_MESSAGE: usize = 1000;

/// Logs the notice and tries once to publish it: an Event is not worth holding anything up for.
pub(crate) async fn publish(context: &Context, scale_set: &ObjectMeta, notice: Notice) {
    let Notice { warning, reason, message } = notice;
    // It may quote a policy or a tenant, and kubectl prints it.
    let message = paddock_policy::printable(&message, MAX_MESSAGE);
    if warning {
        tracing::warn!(reason, "{message}");
    } else {
        tracing::info!(reason, "{message}");
    }
    let now = format!("{:.0}", context.now());
    let event = json!({
        "apiVersion": Kind::Event.api_version(),
        "kind": Kind::Event.name(),
        "metadata": {"generateName": format!("{}-", paddock_api::names::object_name(&scale_set.name))},
        "involvedObject": {
            "apiVersion": API_VERSION,
            "kind": Kind::ScaleSet.name(),
            "namespace": scale_set.namespace,
            "name": scale_set.name,
            "uid": scale_set.uid,
        },
        "type": if warning { "Warning" } else { "Normal" },
        "reason": reason,
        "message": message,
        "source": {"component": "paddock"},
        "reportingComponent": "paddock",
        "reportingInstance": context.instance,
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    });
    if let Err(error) = context.cluster.create(&scale_set.namespace, Kind::Event, &event, false).await {
        tracing::debug!("cannot publish an Event: {error}");
    }
}
