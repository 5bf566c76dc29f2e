//! Whether a controller serves a scale set. An idle one writes nothing but its Lease, so a status cannot tell.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use paddock_api::{Kind, ObjectName, keys, listener::ListenerStatus, names};
use paddock_controller::cluster::{ApiError, Cluster};
use serde_json::Value;

use super::objects::Family;

/// Times from the cluster are compared with this machine's.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Liveness {
    Running,
    /// With the evidence, as a sentence.
    Stopped(String),
    /// No controller has ever reported on the scale set.
    Unclaimed,
    Arc,
    /// It holds no Lease, so nothing would tell of a crash.
    Unknown,
    /// Its Lease, and why that cannot be read.
    Unreadable(String, ApiError),
}

/// What each Lease says, read once however many scale sets name it.
#[derive(Default)]
pub(super) struct Leases(BTreeMap<String, Liveness>);

impl Leases {
    pub(super) async fn liveness(&mut self, cluster: &dyn Cluster, family: &Family<'_>) -> Liveness {
        let (metadata, status) = (&family.scale_set.metadata, &family.scale_set.status);
        if status.conditions.is_empty() {
            // Paddock sets the same finalizer, a moment before its first conditions.
            let settled = Timestamp::now().duration_since(metadata.creation_timestamp) > CLOCK_SKEW;
            let touched = metadata.annotation(keys::GITHUB_ID).is_some()
                || (settled && metadata.has_finalizer(keys::SCALE_SET_FINALIZER));
            return if touched { Liveness::Arc } else { Liveness::Unclaimed };
        }
        // After a move back to ARC, Paddock's last conditions stay in the status.
        let arcs = family.runners.iter().any(|runner| runner.metadata.label(keys::SCALE_SET_UID).is_none());
        if arcs && family.listener.is_none() {
            return Liveness::Arc;
        }
        let Some(lease) = &status.controller_lease else {
            let left = family.listener.is_some_and(|listener| listener.status.state == ListenerStatus::UNATTENDED);
            return if left { Liveness::Stopped("It has shut down.".into()) } else { Liveness::Unknown };
        };
        if let Some(known) = self.0.get(lease) {
            return known.clone();
        }
        let valid = |(namespace, name): &(&str, &str)| names::is_subdomain(namespace) && names::is_subdomain(name);
        let Some((namespace, name)) = lease.split_once('/').filter(valid) else { return Liveness::Unknown };
        let liveness = match cluster.get(namespace, &ObjectName::new(Kind::Lease, name)).await {
            Ok(found) => judge(lease, &found["spec"], Timestamp::now()),
            Err(ApiError::NotFound) => Liveness::Stopped(format!("Its Lease {lease} is gone, as after an uninstall.")),
            Err(error) => Liveness::Unreadable(lease.clone(), error),
        };
        self.0.insert(lease.clone(), liveness.clone());
        liveness
    }
}

fn judge(lease: &str, spec: &Value, now: Timestamp) -> Liveness {
    let held = spec["holderIdentity"].as_str().is_some_and(|holder| !holder.is_empty());
    let renewed = spec["renewTime"].as_str().and_then(|time| time.parse::<Timestamp>().ok()).filter(|_| held);
    let duration = SignedDuration::from_secs(spec["leaseDurationSeconds"].as_i64().unwrap_or_default());
    match renewed {
        None => Liveness::Stopped(format!("No one holds its Lease {lease}.")),
        Some(renewed) if now.duration_since(renewed) > duration.saturating_add(CLOCK_SKEW) => {
            Liveness::Stopped(format!("Its Lease {lease} was last renewed at {renewed:.0}."))
        }
        Some(_) => Liveness::Running,
    }
}
