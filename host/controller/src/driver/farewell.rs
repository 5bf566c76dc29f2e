//! Leaves word that a listener has stopped with its process, where no Lease tells of that.

use paddock_api::{Kind, ObjectName, listener::ListenerStatus};
use serde_json::json;

use crate::{Context, cluster::Patch, store::Slot};

/// The session stays in the record, as it may not have been closed.
pub(super) async fn leave(context: &Context, slot: &Slot) {
    if context.lease.is_some() {
        return;
    }
    for listener in slot.snapshot().1.listeners.values() {
        let status = json!(ListenerStatus {
            state: ListenerStatus::UNATTENDED.into(),
            message: "The controller has stopped.".into(),
            ..listener.status.clone()
        });
        let (object, uid) = (ObjectName::new(Kind::Listener, &listener.metadata.name), &listener.metadata.uid);
        let written = context
            .cluster
            .patch(&slot.key.namespace, &object, Patch::Status { uid, version: None, status: &status.into() })
            .await;
        if let Err(error) = written {
            tracing::debug!("cannot record that the listener has stopped: {error}");
        }
    }
}
