//! Leader election on a Lease.
//!
//! Every write carries the version that it was based on, and expiry is measured on this process's own
//! monotonic clock, so neither a race nor clock skew between nodes gives two leaders.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use paddock_api::{Kind, ObjectName};
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout, timeout_at},
};

use crate::cluster::{ApiError, Cluster, Patch};

const STANDBY_POLL: Duration = Duration::from_millis(500);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

/// Until when this process may act.
#[derive(Clone, Debug)]
pub struct Term(watch::Receiver<Option<Instant>>);

impl Term {
    pub fn is_running(&self) -> bool {
        self.0.borrow().is_some_and(|end| Instant::now() < end)
    }
}

pub struct Election {
    cluster: Arc<dyn Cluster>,
    namespace: String,
    lease: ObjectName,
    identity: String,
    duration: Duration,
    term: watch::Sender<Option<Instant>>,
    last_complaint: Option<String>,
}

impl Election {
    /// `identity` must differ between any two processes.
    pub fn new(cluster: Arc<dyn Cluster>, namespace: &str, name: &str, identity: String, duration: Duration) -> Self {
        let (namespace, lease) = (namespace.into(), ObjectName::new(Kind::Lease, name));
        Self { cluster, namespace, lease, identity, duration, term: watch::Sender::new(None), last_complaint: None }
    }

    /// `namespace/name`.
    pub fn lease(&self) -> String {
        format!("{}/{}", self.namespace, self.lease.name)
    }

    pub fn term(&self) -> Term {
        Term(self.term.subscribe())
    }

    /// Returns once this process leads. `standing_by` is called whenever another is seen to.
    pub async fn win(&mut self, standing_by: impl Fn()) {
        let mut seen: Option<(Value, Instant)> = None;
        loop {
            let attempt = match self.cluster.get(&self.namespace, &self.lease).await {
                Ok(lease) => {
                    let earlier = seen.take();
                    if earlier
                        .as_ref()
                        .is_none_or(|(spec, _)| spec["holderIdentity"] != lease["spec"]["holderIdentity"])
                    {
                        tracing::info!(holder = holder(&lease), "standing by for {}", self.lease);
                    }
                    let unchanged = earlier.filter(|(spec, _)| *spec == lease["spec"]);
                    let (_, since) = seen.insert(unchanged.unwrap_or_else(|| (lease["spec"].clone(), Instant::now())));
                    let promised =
                        lease["spec"]["leaseDurationSeconds"].as_u64().map_or(self.duration, Duration::from_secs);
                    if holder(&lease).is_none_or(|holder| holder == self.identity) || since.elapsed() >= promised {
                        self.write(Some(&lease)).await
                    } else {
                        standing_by();
                        Err(ApiError::Conflict)
                    }
                }
                Err(ApiError::NotFound) => self.write(None).await,
                Err(error) => Err(error),
            };
            match attempt {
                Ok(()) => return tracing::info!("leading, by {}", self.lease),
                Err(error) => self.report(&error),
            }
            sleep(STANDBY_POLL).await;
        }
    }

    /// Renews the Lease, and returns once this process no longer leads.
    pub async fn hold(&mut self) {
        loop {
            let Some(end) = *self.term.borrow() else { return };
            let renewal = async {
                sleep(self.duration / 8).await;
                match self.cluster.get(&self.namespace, &self.lease).await {
                    Ok(lease) if holder(&lease) == Some(&self.identity) => {
                        self.write(Some(&lease)).await.map(|()| true)
                    }
                    // A standby may already have created a deleted one again.
                    Ok(_) | Err(ApiError::NotFound) => Ok(false),
                    Err(error) => Err(error),
                }
            };
            match timeout_at(end, renewal).await {
                Ok(Ok(true)) => self.last_complaint = None,
                Ok(Err(error)) => self.report(&error),
                Ok(Ok(false)) | Err(_) => drop(self.term.send_replace(None)),
            }
        }
    }

    /// Lets a standby lead at once. To be called only after this process has stopped acting.
    pub async fn resign(self) {
        self.term.send_replace(None);
        let release = async {
            let lease = self.cluster.get(&self.namespace, &self.lease).await?;
            if holder(&lease) == Some(&self.identity) {
                self.amend(&lease, json!({"holderIdentity": null})).await?;
            }
            Ok::<(), ApiError>(())
        };
        if !matches!(timeout(RELEASE_TIMEOUT, release).await, Ok(Ok(()))) {
            tracing::warn!("cannot release {}; a standby will lead when it expires", self.lease);
        }
    }

    /// Takes or renews the Lease.
    async fn write(&self, lease: Option<&Value>) -> Result<(), ApiError> {
        let (sent, now) = (Instant::now(), format!("{:.6}", Timestamp::now()));
        let mut spec =
            json!({"holderIdentity": self.identity, "leaseDurationSeconds": self.duration.as_secs(), "renewTime": now});
        if lease.and_then(holder) != Some(&self.identity) {
            let transitions = lease.map(|lease| lease["spec"]["leaseTransitions"].as_i64().unwrap_or(0) + 1);
            (spec["acquireTime"], spec["leaseTransitions"]) = (json!(now), json!(transitions.unwrap_or(0)));
        }
        if let Some(lease) = lease {
            self.amend(lease, spec).await?;
        } else {
            let metadata = json!({"name": self.lease.name});
            let manifest = json!({"apiVersion": Kind::Lease.api_version(), "kind": Kind::Lease.name(), "metadata": metadata, "spec": spec});
            self.cluster.create(&self.namespace, Kind::Lease, &manifest, false).await?;
        }
        // The last third is for requests under way to land before anyone else may act.
        self.term.send_replace(Some(sent + self.duration * 2 / 3));
        Ok(())
    }

    async fn amend(&self, lease: &Value, spec: Value) -> Result<Value, ApiError> {
        let patch = json!({"metadata": {"resourceVersion": lease["metadata"]["resourceVersion"]}, "spec": spec});
        self.cluster.patch(&self.namespace, &self.lease, Patch::Merge(&patch)).await
    }

    fn report(&mut self, error: &ApiError) {
        if let Some(complaint) = complaint(error).filter(|new| self.last_complaint.as_ref() != Some(new)) {
            tracing::error!("cannot use {} in {}: {complaint}", self.lease, self.namespace);
            self.last_complaint = Some(complaint);
        }
    }
}

/// `None` for a race that another process won.
fn complaint(error: &ApiError) -> Option<String> {
    let remedy = match error {
        ApiError::Conflict | ApiError::AlreadyExists => return None,
        ApiError::Forbidden(_) => ". The controller needs get, create and patch on it",
        ApiError::NotFound => ". Check --leader-election-namespace",
        ApiError::Throttled { .. } => ". If this lasts, send its Leases to the priority level leader-election",
        ApiError::Invalid(_) | ApiError::Unavailable(_) => "",
    };
    Some(format!("{error}{remedy}"))
}

fn holder(lease: &Value) -> Option<&str> {
    lease["spec"]["holderIdentity"].as_str().filter(|holder| !holder.is_empty())
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    #[test]
    fn only_a_refusal_of_rights_is_blamed_on_rights() {
        let blames_rights = |error| complaint(&error).unwrap().contains("needs get, create and patch");
        assert!(blames_rights(ApiError::Forbidden("leases is forbidden".into())));
        assert!(!blames_rights(ApiError::Throttled { retry_after: SignedDuration::from_secs(1) }));
        assert!(!blames_rights(ApiError::Unavailable("the request timed out".into())));
    }
}
